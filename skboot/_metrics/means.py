"""Metrics built on the mean of a per-row loss."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from skboot._metrics import losses
from skboot._metrics.kernel import SumKernel
from skboot._metrics.losses import EPS
from skboot._metrics.sample import Sample
from skboot._typing import Array

TYPICAL_ROWS = 2**16  # enough to tell the size of a typical error


class Mean(SumKernel):
    """The mean loss, to a power, averaged over outputs."""

    def __init__(self, values: Array, power: float = 1) -> None:
        self.features = np.vstack([values.T, np.ones(len(values))])
        self.power = power

    def finish(self, sums: Array) -> Array:
        return ((sums[:-1] / sums[-1]) ** self.power).sum(0) / (len(sums) - 1)

    def slopes(self, sums: Array) -> Array:
        means = sums[:-1] / sums[-1]
        by_mean = self.power * np.where(means > 0, means, 1) ** (self.power - 1) / len(means)
        return np.append(by_mean, -by_mean @ means) / sums[-1]


def mean_loss(sample: Sample, loss: Callable[[Array, Array], Array], root: bool = False) -> Mean:
    return Mean(loss(*sample.amounts()), 0.5 if root else 1)


def mean_pinball(sample: Sample, alpha: float = 0.5) -> Mean:
    return Mean(losses.pinball(*sample.amounts(), alpha))


def mean_deviance(sample: Sample, power: float = 0) -> Mean:
    return Mean(losses.tweedie_deviance(*sample.amounts(), power))


def mean_hinge(sample: Sample) -> Mean:
    return Mean(losses.hinge(sample.y, sample.predicted))


def mean_score(sample: Sample) -> Mean:
    """Of scores that were given for each example, with a column for each training run."""
    return Mean(sample.predicted.mean(1))


class SquaredError(Mean):
    def __init__(self, sample: Sample, root: bool = False) -> None:
        self.y, self.predicted = sample.amounts()
        super().__init__((self.y - self.predicted) ** 2, 0.5 if root else 1)

    def chance(self, weights: Array) -> float:
        return float(np.mean(unpaired(self.y, self.predicted, weights).sum(0) ** self.power))


def unpaired(y: Array, predicted: Array, weights: Array) -> Array:
    """The two parts of the squared error over all pairs of a true value and a prediction."""
    share = weights / weights.sum()
    centre = share @ y
    return np.array([share @ (y - centre) ** 2, share @ (predicted - centre) ** 2])


class ProbabilityLoss(Mean):
    def __init__(self, sample: Sample, loss: Callable[[Array, Array], Array]) -> None:
        self.y, self.proba, self.loss = sample.y, sample.predicted, loss
        super().__init__(loss(self.y, self.proba))

    def _by_class(self, proba: Array) -> Array:
        """What each row would lose if it were of each class."""
        classes = range(2 if proba.ndim == 1 else proba.shape[1])
        return np.column_stack([self.loss(np.full(len(proba), c), proba) for c in classes])

    @cached_property
    def pseudo_loss(self) -> float:  # type: ignore[override]
        """The loss of a typical error, if outcomes follow the predicted probabilities."""
        cells = self.proba.size * self.proba[0].size
        proba = self.proba[:: 1 + cells // TYPICAL_ROWS].astype(float).clip(EPS, 1 - EPS)
        lost = self._by_class(proba)
        expected = lost * (np.column_stack([1 - proba, proba]) if proba.ndim == 1 else proba)
        return float((expected * lost).sum() / expected.sum())

    def chance(self, weights: Array) -> float:
        share, lost = weights / weights.sum(), self._by_class(self.proba)
        return float(share @ lost @ np.bincount(self.y, share, lost.shape[1]))
