"""How a model's coefficients, selections and tuned parameters vary over resamples."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from skboot._checks import FEW_UNITS
from skboot._inference.classical import classical
from skboot._inference.distributions import Clipped, Wald
from skboot._inference.estimate import Estimate, undefined
from skboot._results.interval import Interval
from skboot._results.report import Report
from skboot._sampling.evidence import Evidence
from skboot._scoring.draws import defined, spread
from skboot._stability.attributes import FittedAttributes
from skboot._stability.support import Support
from skboot._typing import UNBOUNDED, Array, Bounds, Label


def _sources(name: str) -> tuple[str, ...]:
    """The parts of a name that may be a feature it was derived from, as "a" in "step__a^2 b"."""
    starts = [0, *(found.end() for found in re.finditer("(?<=_)_| ", name))]
    ends = [*(found.start() for found in re.finditer("[ ^_]", name)), len(name)]
    return tuple(name[start:end] for start in starts for end in ends if start < end)


def _aligned(
    attributes: FittedAttributes,
    field: str,
    names: list[str],
    whole: FittedAttributes,
    sources: Callable[[str], tuple[str, ...]],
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
    if dropped:  # features that later steps derive from a dropped one
        absent = np.flatnonzero(at == -2).tolist()
        at[[i for i in absent if not dropped.isdisjoint(sources(names[i]))]] = -1
    for (baseline, levels), (usual, _) in zip(attributes.baselines, whole.baselines, strict=False):
        if baseline != usual:  # measured against another level
            at[[name.endswith(tuple(levels)) for name in names]] = -2
    return np.hstack([own, np.full((rows, 1), np.nan), np.zeros((rows, 1))])[:, at]


@dataclass
class Stability:
    whole: FittedAttributes
    fits: list[FittedAttributes]
    stretch: float
    evidence: Evidence
    percentile: bool
    level: float
    support: Support
    positive: Label  # of two classes, the one that coefficients are for
    resamples: str  # in words

    @property
    def _sign(self) -> int:
        """A model's own coefficients are for the second of its classes."""
        return -1 if self.positive is not None and self.whole.classes[:1] == [self.positive] else 1

    def _interval(self, value: float, fitted: Array, bounds: Bounds, units: float) -> Interval:
        draws = value + self.stretch * (fitted - value)
        error, count = spread(draws), len(defined(draws))
        if math.isnan(value + error) or (
            (units < 2 or self.evidence.is_lacking) and (value or error)
        ):
            return Interval(undefined(value, draws, "t"), self.level)
        if self.percentile and units >= FEW_UNITS and not self.evidence.is_uneven:
            return Interval(classical("percentile", value, draws, bounds), self.level)
        df, error = (
            min(self.evidence.df, max(units - 1, 1)),
            error / math.sqrt(self.evidence.evenness),
        )
        confidence = Wald(value, error, 1 / (1 / df + 1 / (count - 1)), count=count)
        return Interval(Estimate(value, error, draws, Clipped(confidence, bounds), "t"), self.level)

    def _report(
        self,
        keys: list[str],
        values: Array,
        fitted: Array,
        what: str,
        bounds: Bounds,
        units: list[float],
    ) -> Report:
        columns = fitted.reshape(len(fitted), -1).T
        rows = zip(keys, values.ravel().tolist(), columns, units, strict=True)
        intervals = {key: self._interval(value, own, bounds, k) for key, value, own, k in rows}
        notes = []
        guessable = self.positive == 1 and self.whole.classes in ([0, 1], [-1, 1])
        if self.positive is not None and what != "Importances" and not guessable:
            notes.append(f"Positive values point to the class {self.positive!r}.")
        counts = dict(zip(keys, units, strict=True))
        if lone := [key for key in keys if counts[key] < 2 and math.isnan(intervals[key].low)]:
            more = f" and {len(lone) - 5:,} more" if len(lone) > 5 else ""
            notes.append(
                f"No interval for {', '.join(map(repr, lone[:5]))}{more}: the level or its "
                "baseline has one row or group, or a few with one outcome, so resamples cannot "
                "show the noise. Merge rare levels, or make a common one the baseline."
            )
        if any(2 <= count < FEW_UNITS for count in units):
            notes.append("A level or a baseline with few rows or groups widens its intervals.")
        if any(not kept for fit in self.fits for kept in fit.selected.values()):
            notes.append("A feature that a fit did not select counts as 0 in that fit.")
        if np.isnan(fitted).any():
            notes.append("A fit in which a level or a class was absent counts as undefined.")
        description = f"{what} of the model fitted on all rows, from {len(fitted):,} refits."
        design = (
            f"{what} are those of the model fitted on all rows. Their spread came from "
            f"{len(fitted):,} refits on {self.resamples}."
        )
        if self.stretch != 1:
            design += f" It was rescaled by {self.stretch:.3g}, to that of full resamples."
        return Report(intervals, description, tuple(notes), " ".join([design, *notes]))

    def by_feature(self, field: str) -> Report | None:
        """Intervals for "coef" or "importances"; None if the model has none."""
        whole = self.whole
        if getattr(whole, field) is None:
            return None
        seen = dict.fromkeys(name for fit in [whole, *self.fits] for name in fit.names)
        names = list(seen)
        if seen.keys() <= whole.selected.keys():  # the selector's order is the user's order
            names = list(whole.selected)
        sources = cache(_sources)
        values = _aligned(whole, field, names, whole, sources)
        known = np.isfinite(values[0])
        fitted = np.array(
            [_aligned(fit, field, names, whole, sources)[:, known] for fit in self.fits]
        )
        names = [name for name, keep in zip(names, known, strict=True) if keep]
        values = values[:, known]
        outputs = whole.outputs if len(whole.outputs) == len(values) else [""]
        keys = [name + output for output in outputs for name in names]
        if field == "coef":
            units = [self.support.features.get(name, math.inf) for name in names] * len(outputs)
            values, fitted = self._sign * values, self._sign * fitted
            return self._report(keys, values, fitted, "Coefficients", UNBOUNDED, units)
        # The importances of a linear booster are its coefficients, rescaled.
        signed = whole.coef is not None or (values < 0).any() or (fitted < 0).any()
        bounds = UNBOUNDED if signed else (0, math.inf)
        return self._report(keys, values, fitted, "Importances", bounds, [math.inf] * len(keys))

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
        values, units = self._sign * whole.intercept, [self.support.intercept] * len(keys)
        return self._report(keys, values, self._sign * fitted, "Intercept", UNBOUNDED, units)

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
