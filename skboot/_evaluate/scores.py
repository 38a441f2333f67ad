"""Intervals from split scores alone, with no predictions and no further fits."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import model_selection as ms

from skboot._checks import warn
from skboot._inference.classical import classical
from skboot._inference.contrasts import Contrasts, if_equal
from skboot._inference.distributions import Clipped, Wald
from skboot._inference.estimate import Estimate, defined, mean, pair_spreads, spread, undefined
from skboot._metrics.table import Metric
from skboot._results.assemble import Finding
from skboot._sampling.splitters import BaseBootstrapSplit
from skboot._typing import Array

FEW_SCORES = 20  # below this, percentiles say nothing about a 95% range
_OUT_OF_BAG = 1 / math.expm1(1)
_PARTITIONS = (
    *(ms.KFold, ms.StratifiedKFold, ms.GroupKFold, ms.StratifiedGroupKFold),
    *(ms.LeaveOneOut, ms.LeaveOneGroupOut, ms.PredefinedSplit, Integral),
)


@dataclass
class Design:
    """``kind`` is "oob", "fixed", "folds" or "unknown"; ``ratio`` is test over training units."""

    kind: str
    ratio: float = _OUT_OF_BAG

    @property
    def description(self) -> str:
        return {
            "oob": "Range of out-of-bag scores of models trained on a resample of the rows.",
            "unknown": "Range of the scores of single splits, each model trained on its split.",
            "fixed": "Range of scores on one fixed test set as the training rows are resampled; "
            "the test set's own sampling error is not included.",
            "folds": "Expected score of a model trained on as many rows as one split has.",
        }[self.kind]


def design_of_splits(splits: Iterable[Any]) -> Design:
    sizes, tests, copies = [], set(), False
    for train, test in splits:
        sizes.append((len(test), len(np.unique(train))))
        tests.add(hash(np.asarray(test).tobytes()))
        copies |= sizes[-1][1] < len(train)
    if not sizes:
        raise ValueError("cv yields no splits; a generator is used up. Pass a list or a splitter.")
    tested, trained = np.sum(sizes, axis=0)
    return Design("fixed" if len(tests) == 1 else "oob" if copies else "folds", tested / trained)


def design_of(cv: Any, count: int, n_samples: int | None) -> Design:
    """What kind of splits gave ``count`` scores."""
    if cv is None:
        return Design("unknown")
    expected = cv if isinstance(cv, Integral) else getattr(cv, "n_splits", None)
    expected = cv.get_n_splits() if hasattr(cv, "n_repeats") else expected
    if isinstance(cv, list | tuple):
        expected = len(cv)
    if expected not in (None, count):
        raise ValueError(
            f"cv makes {expected} splits, but there are {count} scores. Pass the cv used."
        )
    if isinstance(cv, BaseBootstrapSplit):
        if cv.test_size is not None:
            return Design("fixed")
        draws = getattr(cv, "train_size", None) or 1.0
        return Design("oob", 1 / math.expm1(_share("train_size", draws, n_samples)))
    if isinstance(cv, ms.TimeSeriesSplit) and n_samples is None:
        return Design("folds", 2 / (count + 1))
    if isinstance(cv, ms.ShuffleSplit | ms.StratifiedShuffleSplit | ms.GroupShuffleSplit):
        test, train = cv.test_size, cv.train_size
        if isinstance(test, Integral) and isinstance(train, Integral):
            return Design("folds", int(test) / int(train))
        if test is None and train is None:
            test = 0.2 if isinstance(cv, ms.GroupShuffleSplit) else 0.1
        test = test and _share("test_size", test, n_samples)
        train = train and _share("train_size", train, n_samples)
        return Design("folds", (test or 1 - train) / (train or 1 - test))
    if isinstance(cv, _PARTITIONS) or hasattr(cv, "n_repeats"):
        return Design("folds", 1 / max(count // getattr(cv, "n_repeats", 1) - 1, 1))
    if not hasattr(cv, "split"):
        return design_of_splits(cv)
    if n_samples is None:
        raise ValueError(
            f"The split sizes of cv={type(cv).__name__} are unknown. Pass cv=list(cv.split(X, y))."
        )
    return design_of_splits(cv.split(np.empty((n_samples, 0))))


def _share(name: str, size: Any, n_samples: int | None) -> float:
    if not isinstance(size, Integral):
        return float(size)
    if n_samples is None:
        raise ValueError(
            f"cv has {name}={size} as a count, so its share of the data is unknown. "
            "Pass n_samples, the number of rows (or of groups, for a group splitter)."
        )
    return int(size) / n_samples


def from_scores(metric: Metric, scores: Array, design: Design, seed: int) -> Finding:
    """``scores`` has shape (models, splits) and the metric's natural sign."""
    bounds = (metric.low, metric.high)
    counts = np.isfinite(scores).sum(1)
    # With one test set, the spread is the training noise itself and needs no correction.
    ratio, weight = (1.0, 0.0) if design.kind == "fixed" else (design.ratio, 1.0)
    errors = np.array([spread(own) for own in scores]) * np.sqrt(weight / counts + ratio)

    def estimate(own: Array, corrected: float) -> Estimate:
        count, centre = len(defined(own)), mean(own)
        if design.kind != "folds" and count >= FEW_SCORES:
            return classical("percentile", centre, own, bounds)
        method, error = "corrected t", corrected
        if design.kind != "folds":
            method, error = "t range", spread(own) * math.sqrt(1 + 1 / max(count, 1))
        if math.isnan(error):
            return undefined(centre, own, method)
        confidence = Wald(
            centre, error, count - 1, count=count, jitter=spread(own) / math.sqrt(count)
        )
        return Estimate(centre, error, own, Clipped(confidence, bounds), method)

    if design.kind == "unknown" and scores.shape[1] < FEW_SCORES:
        warn(
            f"{scores.shape[1]} scores are too few for percentiles, so this is a wide t range. "
            "If they come from cross-validation, pass cv= for the corrected t interval."
        )
    if design.kind == "fixed" and len(scores) > 1:
        warn(
            "These comparisons hold for this one test set only. To include its sampling error, "
            "pass the finalists to compare_estimators."
        )
    estimates = [estimate(own, error) for own, error in zip(scores, errors, strict=True)]
    spreads, shared = pair_spreads(scores)
    values = adjusted_means(scores)
    pairs = if_equal(spreads * np.sqrt(weight / shared + ratio), values, bounds)
    contrasts = Contrasts(
        values,
        errors,
        scores,
        pairs,
        np.maximum(shared - 1, 1),
        "corrected t",
        metric.high - metric.low,
        seed,
        jitter=spreads / np.sqrt(shared),
    )
    return Finding(metric, estimates, contrasts)


def adjusted_means(scores: Array) -> Array:
    """Each model's mean score, allowing for how hard the splits were that it has no score on."""
    known = np.isfinite(scores)
    values = np.where(known, scores, 0)
    own = values.sum(1) / known.sum(1)
    if (known == known[0]).all():
        return own
    ease = np.where(known, scores - own[:, None], 0).sum(0) / np.maximum(known.sum(0), 1)
    for _ in range(20):  # alternate between the models' and the splits' effects
        own = np.where(known, scores - ease, 0).sum(1) / known.sum(1)
        ease = np.where(known, scores - own[:, None], 0).sum(0) / np.maximum(known.sum(0), 1)
    return own + ease.sum() / known.any(0).sum()
