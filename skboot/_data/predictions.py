"""What an evaluation keeps: the true values, and every prediction that was made."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import TypeAlias

import numpy as np

from skboot._data.arrays import take
from skboot._data.responses import ALL_METHODS
from skboot._data.target import Target
from skboot._typing import Array

SHUFFLES = 20  # for the score of a model that has no information


class Role(StrEnum):
    RESAMPLE = "resample"  # a split of cv, on its test rows
    IN_BAG = "in bag"  # the same fit, on its training rows
    FOLD = "fold"  # of the repeated cross-validation that centres the default interval
    FINAL = "final"  # the model trained on all the training rows


class Probe(StrEnum):
    """The rows on which a scorer that reads the model is called, while the model exists."""

    TEST = "test"
    HALVES = "halves"  # of the test rows
    IN_BAG = "in bag"
    ALL_ROWS = "all rows"
    SHUFFLED = "shuffled"  # X paired with y at random
    RESAMPLED = "resampled"  # of a fixed test set


# By the scorer's name, the element of its output ("" for one number), and the probe.
ModelScores: TypeAlias = Mapping[str, Mapping[str, Mapping[str, list[float]]]]


@dataclass(frozen=True)
class Predictions:
    """Those of one fit. A method that failed has no response; a fit that failed has none."""

    role: Role
    index: int
    rows: Array
    responses: Mapping[str, Array]
    repeat: int = 0
    n_train: int = 0  # distinct rows
    scores: ModelScores = field(default_factory=dict)
    error: str = ""

    def take(self, kept: Array, renumbered: Array) -> "Predictions":
        """Some of the predictions. What a scorer read from the model was for all of them."""
        responses = {method: values[kept] for method, values in self.responses.items()}
        return replace(self, rows=renumbered[self.rows[kept]], responses=responses, scores={})


@dataclass(frozen=True)
class Fits:
    """All the predictions of one model."""

    predictions: tuple[Predictions, ...]
    distinct: bool = False  # whether the resamples' copies were dropped before fitting
    frozen: bool = False  # whether fitting taught the model nothing

    def of(self, role: Role) -> list[Predictions]:
        return [each for each in self.predictions if each.role == role]

    @cached_property
    def methods(self) -> list[str]:
        return [m for m in ALL_METHODS if any(m in each.responses for each in self.predictions)]


@dataclass(frozen=True)
class Observations:
    """What is known of the rows that were predicted. ``y`` is coded by the target."""

    target: Target
    n: int
    y: Array | None
    weights: Array | None = None
    columns: Mapping[str, Array] = field(default_factory=dict)  # for metrics that ask for them

    @classmethod
    def of(
        cls,
        target: Target,
        n: int,
        y: Array | None,
        weights: Array | None,
        columns: Mapping[str, Array],
    ) -> "Observations":
        """With copies, so that the user's later changes to an array do not reach them."""
        y = None if y is None else target.encode(y).copy()
        return cls(target, n, y, None if weights is None else weights.copy(), columns)

    def take(self, rows: Array) -> "Observations":
        columns = {name: take(values, rows) for name, values in self.columns.items()}
        y, weights = take(self.y, rows), take(self.weights, rows)
        return Observations(self.target, len(rows), y, weights, columns)

    @property
    def row_weights(self) -> Array:
        return np.ones(self.n) if self.weights is None else self.weights
