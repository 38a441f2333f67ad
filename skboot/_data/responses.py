"""What an estimator answers for some rows, and those answers coded by the target."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

import numpy as np

from skboot._data.arrays import as_array, take
from skboot._data.target import Target, Task
from skboot._typing import Array, Estimator, Rows

PREDICT, PROBA, DECISION = METHODS = "predict", "predict_proba", "decision_function"
CURVES = "predict_survival_function"
ALL_METHODS = (*METHODS, CURVES)
SCORE = (DECISION, PROBA)  # either ranks the rows


def first_of(wanted: Sequence[str], available: Container[str]) -> str | None:
    return next((method for method in wanted if method in available), None)


def methods_of(estimator: Estimator) -> list[str]:
    return [method for method in ALL_METHODS if hasattr(estimator, method)]


@dataclass(frozen=True)
class Response:
    """The output of one method, with the classes that its columns stand for."""

    method: str
    values: Array
    classes: Array | None

    @classmethod
    def of(
        cls, estimator: Estimator, method: str, X: Rows, times: Array | None = None
    ) -> "Response":
        """``times`` are those at which to keep survival curves."""
        if method == CURVES:
            own = estimator.predict_survival_function(take(X, np.arange(1)))[0].x
            curves = estimator.predict_survival_function(X, return_array=True)
            curves = np.column_stack([np.ones(len(curves)), curves])
            return cls(method, curves[:, own.searchsorted(times, "right")].astype(np.float32), None)
        output, classes = getattr(estimator, method)(X), getattr(estimator, "classes_", None)
        several = isinstance(classes, list) and np.ndim(classes[0]) == 1
        if method == PROBA and several and classes and isinstance(output, list):
            # Several labels: each has its own table, which lacks the column of a class not seen.
            pairs = zip(output, classes, strict=True)
            output = np.column_stack([table[:, own == 1].sum(1) for table, own in pairs])
        values = as_array(f"The output of {type(estimator).__name__}.{method}", output)
        # Some of scikit-survival's models predict a time, and mark that only in this way.
        if times is not None and not getattr(estimator, "_predict_risk_score", True):
            values = -values
        if method == PROBA and values.ndim == 1:  # the fit saw one class
            values = values[:, None]
        return cls(method, values, None if classes is None or several else np.asarray(classes))

    def coded(self, target: Target) -> Array:
        if self.method == PREDICT:
            return target.encode(self.values)
        if target.task not in (Task.BINARY, Task.MULTICLASS):
            return self.values
        assert self.classes is not None
        return target.align(self.values, self.classes, 0.0 if self.method == PROBA else -np.inf)
