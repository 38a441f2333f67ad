"""Ranking: the models of a comparison in order, and its place in a stored dict."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from skboot._inference.estimate import undefined
from skboot._results.interval import Interval
from skboot._results.stored import Entry, read_number
from skboot._typing import Label

STANDING = ("rank", "pvalue_vs_best", "tied_with_best", "corrected_estimate")


@dataclass(frozen=True)
class Ranking:
    """The models of a :class:`Comparison`, ranked on one metric.

    Attributes
    ----------
    order : tuple
        The names, best first.
    pvalues : tuple of float
        In that order, each model's p-value against the best, adjusted for the whole family.
    tied : tuple
        The best, and the models that cannot be told from it.
    corrected_best_score : float
        The best model's score, less what it gained by being picked as the best.
    corrected_best : Interval
        An interval about that score. Its limits are NaN if it comes from a dict of 0.1.0.

    Examples
    --------
    >>> from skboot import compare_predictions
    >>> y = [0, 1, 1, 0] * 25
    >>> called = {"always": [1] * 100, "model": [0, 1, 1, 1] * 25}
    >>> ranking = compare_predictions(y, called, metrics="accuracy", random_state=0).ranking()
    >>> ranking.order, ranking.tied
    (('model', 'always'), ('model',))
    """

    order: tuple[Any, ...]
    pvalues: tuple[float, ...]
    tied: tuple[Any, ...]
    corrected_best: Interval

    @property
    def corrected_best_score(self) -> float:
        return self.corrected_best.estimate


def standings(ranking: Ranking) -> Iterator[tuple[Label, Entry]]:
    for rank, (name, p) in enumerate(zip(ranking.order, ranking.pvalues, strict=True), 1):
        corrected = ranking.corrected_best_score if rank == 1 else math.nan
        yield name, dict(zip(STANDING, (rank, p, name in ranking.tied, corrected), strict=True))


def read_ranking(entries: Mapping[Label, Mapping[str, Any]]) -> Ranking:
    """From each model's entry for one metric."""
    order = tuple(sorted(entries, key=lambda name: read_number(entries[name], "rank")))
    best = entries[order[0]]
    if "corrected_best" in best:
        corrected = Interval.from_dict(best["corrected_best"])
    else:
        found = undefined(read_number(best, "corrected_estimate"), np.empty(0), best["method"])
        corrected = Interval(found, best["confidence_level"])
    pvalues = tuple(read_number(entries[name], "pvalue_vs_best") for name in order)
    tied = tuple(name for name in order if entries[name].get("tied_with_best"))
    return Ranking(order, pvalues, tied, corrected)
