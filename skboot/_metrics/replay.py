"""Stand-ins for a model and for X, which hand stored predictions to a scikit-learn scorer."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NoReturn

import numpy as np
from sklearn.utils import ClassifierTags, RegressorTags, Tags, TargetTags

from skboot._data.responses import DECISION, METHODS, PROBA
from skboot._data.target import Target, Task
from skboot._typing import Array


class ReadsModel(BaseException):
    """The scorer wants more than predictions. Its own ``except Exception`` must not hide that."""


class NoFeatures:
    def __init__(self, n: int) -> None:
        self._n = n

    def __len__(self) -> int:
        return self._n

    def __getattr__(self, name: str) -> NoReturn:
        raise ReadsModel(f"X.{name}")

    def __getitem__(self, key: object) -> NoReturn:
        raise ReadsModel("X")


class Replay:
    """``labels`` holds the label of each code, and ``order`` the codes in ``classes_``."""

    def __init__(
        self, target: Target, responses: Mapping[str, Array], labels: Array | None, order: Array
    ) -> None:
        self._target, self._responses, self._labels, self._order = target, responses, labels, order
        self._used: list[str] = []

    def __sklearn_tags__(self) -> Tags:
        tags = Tags(None, TargetTags(required=True))
        if self._target.task == Task.REGRESSION:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        elif self._labels is not None or self._target.task == Task.MULTILABEL:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        return tags

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or (name in METHODS and name not in self._responses):
            raise AttributeError(name)
        if name in METHODS:
            method = partial(self._answer, name)
            method.__name__ = name  # type: ignore[attr-defined]
            return method
        if name == "classes_" and self._labels is not None:
            return self._labels[self._order]
        if name == "classes_" and self._target.task == Task.MULTILABEL:
            return [np.arange(2)] * next(iter(self._responses.values())).shape[1]
        raise ReadsModel(name)

    def _answer(self, method: str, X: object) -> Any:
        if not isinstance(X, NoFeatures):
            raise ReadsModel("predictions for other rows")
        self._used.append(method)
        values, task = self._responses[method], self._target.task
        if method not in (PROBA, DECISION):
            return values if self._labels is None else self._labels[values]
        if task == Task.BINARY and method == PROBA:
            return np.column_stack([1 - values, values])[:, self._order]
        if task == Task.BINARY:
            return values if self._order[1] == 1 else -values
        if task == Task.MULTILABEL and method == PROBA:
            return [np.column_stack([1 - column, column]) for column in values.T]
        return values
