"""What is kept of each resample's fit, and how far its predictions move."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import get_tags

from skboot._data.arrays import take
from skboot._data.inputs import Inputs
from skboot._data.target import Target, Task
from skboot._sampling.reading import Resamples
from skboot._stability.attributes import FittedAttributes, read_attributes
from skboot._typing import Array, Estimator, Label, Rows


def response(estimator: Estimator, X: Rows, classes: Array | None) -> Array:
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
    estimator: Estimator = None
    columns: Array | None = None  # of a precomputed kernel, those that the estimator takes


class Inspector:
    """Takes snapshots in the workers, so that fitted models need not come back."""

    def __init__(
        self,
        whole: Estimator,
        inputs: Inputs,
        target: Target,
        resamples: Resamples,
        store: bool,
        positive: Label,
    ) -> None:
        """``positive`` is the one of two classes whose probability is followed."""
        self.pool, self.balance, self.store = len(resamples.pool), resamples.balance, store
        self.pairwise = get_tags(whole).input_tags.pairwise
        self.classes = None if target.classes is None else np.asarray(whole.classes_)
        self.reference: Array | None = None
        self.column: Array | None = None
        if self.classes is not None or target.task == Task.REGRESSION:
            rows = np.arange(inputs.n)
            values = response(whole, take(inputs.X, rows), self.classes)
            if self.classes is not None:  # follow the positive class, or the predicted one
                self.column = values.argmax(1)
                if positive is not None:
                    self.column[:] = int(self.classes[0] != positive)
            self.reference = self._followed(values)

    def _followed(self, values: Array) -> Array:
        return values if self.column is None else values[np.arange(len(values)), self.column]

    def __call__(self, estimator: Estimator, inputs: Inputs, train: Array) -> Snapshot:
        n, drawn = inputs.n, len(train)
        # m distinct rows out of N vary by 1/m - 1/N; m draws with copies vary by 1/m.
        distinct = np.count_nonzero(np.bincount(train))
        variance = n / drawn - (n / self.pool if distinct == drawn else 0)
        snapshot = Snapshot(read_attributes(estimator), n / self.pool if self.balance else variance)
        if self.store:
            snapshot.estimator = estimator
            snapshot.columns = train if self.pairwise else None
        if self.reference is not None:
            X = inputs.features(np.arange(n), train, self.pairwise)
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
