"""How a model's coefficients, selections and predictions vary over resamples."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from skboot._data.arrays import take
from skboot._fitting.job import Job, Task
from skboot._fitting.study import Study
from skboot._inference.classical import classical
from skboot._inference.distributions import UNBOUNDED, Clipped, Wald
from skboot._inference.estimate import Estimate, defined, spread, undefined
from skboot._results.interval import Interval, Report
from skboot._stability.attributes import FittedAttributes, read_attributes
from skboot._typing import Array


def response(estimator: Any, X: Any, classes: Array | None) -> Array:
    """A model's numeric predictions: one column a class, where there are classes."""
    if classes is None:
        values = np.asarray(estimator.predict(X), dtype=float)
        return values[:, 0] if values.shape[1:] == (1,) else values
    if not hasattr(estimator, "predict_proba"):
        return (np.asarray(estimator.predict(X)).reshape(-1, 1) == classes).astype(float)
    own = estimator.predict_proba(X)
    proba = np.zeros((len(own), len(classes)))
    proba[:, classes.searchsorted(estimator.classes_)] = own
    return proba


@dataclass
class Snapshot:
    """What is kept of one resample's fit."""

    attributes: FittedAttributes
    variance: float  # of this fit's deviations, relative to a true resample's
    predictions: Array | None = None
    estimator: Any = None
    columns: Array | None = None  # of a precomputed kernel, those that the estimator takes


class Inspector:
    """Takes snapshots in the workers, so that fitted models need not come back."""

    def __init__(self, whole: Any, study: Study, store: bool) -> None:
        job, self.pool, self.store = study.job, len(study.plan.pool), store
        self.balance = study.plan.balance
        self.classes = None if job.target.classes is None else np.asarray(whole.classes_)
        self.reference: Array | None = None
        self.column: Array | None = None
        if self.classes is not None or job.target.kind == "regression":
            rows = np.arange(job.data.n)
            values = response(whole, take(job.data.X, rows), self.classes)
            if self.classes is not None:  # follow the positive class, or the predicted one
                self.column = values.argmax(1) if len(self.classes) > 2 else np.ones_like(rows)
            self.reference = self._followed(values)

    def _followed(self, values: Array) -> Array:
        return values if self.column is None else values[np.arange(len(values)), self.column]

    def __call__(self, estimator: Any, job: Job, task: Task) -> Snapshot:
        n, drawn = job.data.n, len(task.train)
        # m distinct rows out of N vary by 1/m - 1/N; m draws with copies vary by 1/m.
        distinct = np.count_nonzero(np.bincount(task.train))
        variance = n / drawn - (n / self.pool if distinct == drawn else 0)
        snapshot = Snapshot(read_attributes(estimator), n / self.pool if self.balance else variance)
        if self.store:
            snapshot.estimator = estimator
            snapshot.columns = task.train if job.models[0].pairwise else None
        if self.reference is not None:
            X = job.data.inputs(np.arange(n), task.train, job.models[0].pairwise)
            with suppress(ValueError):  # then scoring fails too, and that is counted
                values = self._followed(response(estimator, X, self.classes))
                snapshot.predictions = (values - self.reference).astype(np.float32)
        return snapshot

    def summarize(
        self, snapshots: Sequence[Snapshot], scale: float, level: float
    ) -> dict[str, Any]:
        """Each training row's instability, and its prediction between its limits."""
        found = [each.predictions for each in snapshots if each.predictions is not None]
        if self.reference is None or not found:
            return {}
        deviations = scale * np.array(found)
        instability = np.abs(deviations).reshape(len(found), len(self.reference), -1).mean((0, 2))
        limits = self.reference + deviation_limits(deviations, level)
        if self.classes is not None:
            limits, instability = limits.clip(0, 1), instability.clip(0, 1)
        return {
            "prediction_instability_": instability.astype(float),
            "training_predictions": (self.reference, *limits),
        }


def stretch(snapshots: Sequence[Snapshot]) -> float:
    """What brings the fits' deviations to the scale of true resamples of all the rows."""
    variance = float(np.mean([each.variance for each in snapshots]))
    return variance**-0.5 if variance > 0 else 1.0


def deviation_limits(deviations: Array, level: float) -> Array:
    """Limits, shape (2, ...), of deviations from a prediction; they always hold 0."""
    tail = (1 - level) / 2
    low, high = np.quantile(deviations, [tail, 1 - tail], axis=0, method="weibull")
    return np.array([np.minimum(low, 0), np.maximum(high, 0)])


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

    def _interval(self, value: float, fitted: Array, bounds: Any) -> Interval:
        draws = value + self.stretch * (fitted - value)
        error, count = spread(draws), len(defined(draws))
        if math.isnan(value + error):
            return Interval(undefined(value, draws, "t"), self.level)
        if self.percentile:
            return Interval(classical("percentile", value, draws, bounds), self.level)
        confidence = Wald(value, error, 1 / (1 / self.df + 1 / (count - 1)), count=count)
        return Interval(Estimate(value, error, draws, Clipped(confidence, bounds), "t"), self.level)

    def _report(
        self, keys: list[str], values: Array, fitted: Array, what: str, bounds: Any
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
