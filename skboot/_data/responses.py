"""What an estimator answers for some rows, and those answers coded by the target."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

import numpy as np

from skboot._data.arrays import as_array
from skboot._data.target import Target, Task
from skboot._typing import Array, Estimator, Rows

PREDICT, PROBA, DECISION = METHODS = "predict", "predict_proba", "decision_function"
SCORE = (DECISION, PROBA)  # either ranks the rows


def first_of(wanted: Sequence[str], available: Container[str]) -> str | None:
    return next((method for method in wanted if method in available), None)


def methods_of(estimator: Estimator) -> list[str]:
    return [method for method in METHODS if hasattr(estimator, method)]


@dataclass(frozen=True)
class Response:
    """The output of one method, with the classes that its columns stand for."""

    method: str
    values: Array
    classes: Array | None

    @classmethod
    def of(cls, estimator: Estimator, method: str, X: Rows) -> "Response":
        output, classes = getattr(estimator, method)(X), getattr(estimator, "classes_", None)
        if method == PROBA and isinstance(output, list) and isinstance(classes, list):
            # Several labels: each has its own table, which lacks the column of a class not seen.
            pairs = zip(output, classes, strict=True)
            output = np.column_stack([table[:, own == 1].sum(1) for table, own in pairs])
        values = as_array(f"The output of {type(estimator).__name__}.{method}", output)
        if method == PROBA and values.ndim == 1:  # the fit saw one class
            values = values[:, None]
        return cls(method, values, None if isinstance(classes, list) else np.asarray(classes))

    def coded(self, target: Target) -> Array:
        if self.method == PREDICT:
            return target.encode(self.values)
        if target.task not in (Task.BINARY, Task.MULTICLASS):
            return self.values
        assert self.classes is not None
        return target.align(self.values, self.classes, 0.0 if self.method == PROBA else -np.inf)
