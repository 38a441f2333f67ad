"""True values and one model's responses for the same rows: what a kernel is built on."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from skboot._data.arrays import take
from skboot._data.predictions import Observations
from skboot._data.responses import PREDICT, PROBA, first_of
from skboot._data.target import ZERO_ONE, Target
from skboot._typing import Array

T = TypeVar("T")


@dataclass(frozen=True)
class Sample:
    observed: Observations
    responses: Mapping[str, Array]
    groups: Array | None = None
    total: float | None = None  # the weight that a sum is scaled to, if these rows are a part
    method: str = ""  # whose response is scored
    _shared: dict[Hashable, Any] = field(default_factory=dict)

    @property
    def target(self) -> Target:
        return self.observed.target

    @property
    def y(self) -> Array:
        assert self.observed.y is not None
        return self.observed.y

    @property
    def predicted(self) -> Array:
        return self.responses[self.method]

    def amounts(self) -> tuple[Array, Array]:
        """The true and the predicted values as numbers, also where they are class labels."""
        y, predicted = self.target.decode(self.y), self.target.decode(self.predicted)
        return y.astype(float, copy=False), predicted.astype(float, copy=False)

    def reading(self, methods: Sequence[str]) -> "Sample | None":
        """Scored on the first of these methods that gave a response."""
        method = first_of(methods, self.responses)
        if method is None:
            return None
        return Sample(self.observed, self.responses, self.groups, self.total, method, self._shared)

    def shared(self, key: Hashable, build: Callable[[], T]) -> T:
        """Work that several metrics of one response have in common, done once."""
        if (self.method, key) not in self._shared:
            self._shared[self.method, key] = build()
        return self._shared[self.method, key]

    def take(self, rows: Array) -> "Sample":
        responses = {method: take(values, rows) for method, values in self.responses.items()}
        groups = take(self.groups, rows)
        return Sample(self.observed.take(rows), responses, groups, self.total, self.method)

    def against_rest(self, code: int) -> "Sample":
        """One class, or one of several labels, as the positive one of two."""
        y, predicted = self.y, self.predicted
        if predicted.ndim == 2:
            predicted = predicted[:, code]
        elif self.method == PREDICT:
            predicted = predicted == code
        elif code == 0:  # two classes keep only the positive one's scores
            predicted = 1 - predicted if self.method == PROBA else -predicted
        y = (y == code if y.ndim == 1 else y[:, code]).astype(np.int8)
        observed = replace(self.observed, target=ZERO_ONE, y=y)
        predicted = predicted.astype(np.int8) if self.method == PREDICT else predicted
        return Sample(observed, {self.method: predicted}, self.groups, self.total, self.method)

    def with_responses(self, responses: Mapping[str, Array]) -> "Sample":
        return replace(self, responses=responses, _shared={})
