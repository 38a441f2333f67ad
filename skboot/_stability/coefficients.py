"""How a model's coefficients, selections and tuned parameters vary over resamples."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from skboot._inference.classical import classical
from skboot._inference.distributions import Clipped, Wald
from skboot._inference.estimate import Estimate, undefined
from skboot._results.interval import Interval, Report
from skboot._scoring.draws import defined, spread
from skboot._stability.attributes import FittedAttributes
from skboot._typing import UNBOUNDED, Array, Bounds


def _aligned(
    attributes: FittedAttributes, field: str, names: list[str], whole: FittedAttributes
) -> Array:
    """Values for ``names``: 0 if a selector dropped the feature, NaN if it did not exist."""
    own = getattr(attributes, field)
    rows = len(getattr(whole, field))
    # With a class missing, the remaining coefficients mean something else.
    if own is None or len(own) != rows or (field == "coef" and attributes.classes != whole.classes):
        return np.full((rows, len(names)), np.nan)
    if attributes.names == names and attributes.baselines == whole.baselines:
        return own
    position = {name: i for i, name in enumerate(attributes.names)}
    dropped = {name for name, kept in attributes.selected.items() if not kept}
    at = np.array([position.get(name, -1 if name in dropped else -2) for name in names])
    if dropped and (at == -2).any():  # features that later steps derive from a dropped one
        derived = re.compile(rf"(^|__| )({'|'.join(map(re.escape, dropped))})($|[ ^_])")
        for i in np.flatnonzero(at == -2):
            at[i] += bool(derived.search(names[i]))
    for (baseline, levels), (usual, _) in zip(attributes.baselines, whole.baselines, strict=False):
        if baseline != usual:  # measured against another level
            at[[name.endswith(tuple(levels)) for name in names]] = -2
    return np.hstack([own, np.full((rows, 1), np.nan), np.zeros((rows, 1))])[:, at]


@dataclass
class Stability:
    whole: FittedAttributes
    fits: list[FittedAttributes]
    stretch: float
    df: float
    percentile: bool
    level: float

    def _interval(self, value: float, fitted: Array, bounds: Bounds) -> Interval:
        draws = value + self.stretch * (fitted - value)
        error, count = spread(draws), len(defined(draws))
        if math.isnan(value + error):
            return Interval(undefined(value, draws, "t"), self.level)
        if self.percentile:
            return Interval(classical("percentile", value, draws, bounds), self.level)
        confidence = Wald(value, error, 1 / (1 / self.df + 1 / (count - 1)), count=count)
        return Interval(Estimate(value, error, draws, Clipped(confidence, bounds), "t"), self.level)

    def _report(
        self, keys: list[str], values: Array, fitted: Array, what: str, bounds: Bounds
    ) -> Report:
        columns = fitted.reshape(len(fitted), -1).T
        rows = zip(keys, values.ravel().tolist(), columns, strict=True)
        intervals = {key: self._interval(value, own, bounds) for key, value, own in rows}
        notes = []
        if any(not kept for fit in self.fits for kept in fit.selected.values()):
            notes.append("A feature that a fit did not select counts as 0 in that fit.")
        if np.isnan(fitted).any():
            notes.append("A fit in which a level or a class was absent counts as undefined.")
        description = f"{what} of the model fitted on all rows, from {len(fitted):,} refits."
        return Report(intervals, description, tuple(notes))

    def by_feature(self, field: str) -> Report | None:
        """Intervals for "coef" or "importances"; None if the model has none."""
        whole = self.whole
        if getattr(whole, field) is None:
            return None
        seen = dict.fromkeys(name for fit in [whole, *self.fits] for name in fit.names)
        names = list(seen)
        if seen.keys() <= whole.selected.keys():  # the selector's order is the user's order
            names = list(whole.selected)
        values = _aligned(whole, field, names, whole)
        known = np.isfinite(values[0])
        fitted = np.array([_aligned(fit, field, names, whole)[:, known] for fit in self.fits])
        names = [name for name, keep in zip(names, known, strict=True) if keep]
        coef = field == "coef"
        keys = [name + output for output in (whole.outputs if coef else [""]) for name in names]
        what, bounds = ("Coefficients", UNBOUNDED) if coef else ("Importances", (0, math.inf))
        return self._report(keys, values[:, known], fitted, what, bounds)

    def intercepts(self) -> Report | None:
        whole = self.whole
        if whole.intercept is None:
            return None
        fitted = np.full((len(self.fits), len(whole.intercept)), np.nan)
        for row, fit in zip(fitted, self.fits, strict=True):
            same = [b for b, _ in fit.baselines] == [b for b, _ in whole.baselines]
            if fit.intercept is not None and fit.classes == whole.classes and same:
                row[:] = fit.intercept
        keys = [f"intercept{output}" for output in whole.outputs]
        return self._report(keys, whole.intercept, fitted, "Intercept", UNBOUNDED)

    def selection_frequency(self) -> dict[str, float] | None:
        offered = Counter(name for fit in self.fits for name in fit.selected)
        kept = Counter(name for fit in self.fits for name, keep in fit.selected.items() if keep)
        order = dict.fromkeys([*self.whole.selected, *offered])
        return {name: kept[name] / offered[name] for name in order if offered[name]} or None

    def param_frequency(self) -> dict[str, dict[Any, float]] | None:
        picks: dict[str, Counter[Any]] = defaultdict(Counter)
        for fit in self.fits:
            for name, value in fit.params.items():
                plain = isinstance(value, Hashable) and not hasattr(value, "get_params")
                key = value.item() if isinstance(value, np.generic) else value
                picks[name][
                    key if plain and not hasattr(value, "get_n_splits") else repr(value)
                ] += 1
        return {
            name: {value: count / len(self.fits) for value, count in counts.most_common()}
            for name, counts in picks.items()
        } or None
