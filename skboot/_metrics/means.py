"""Metrics built on the mean of a per-row loss."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from skboot._metrics.kernel import SumKernel
from skboot._metrics.sample import Sample
from skboot._typing import Array

EPS = float(np.finfo(float).eps)
TYPICAL_ROWS = 2**16  # enough to tell the size of a typical error


def absolute_error(y: Array, predicted: Array) -> Array:
    return np.abs(y - predicted)


def percentage_error(y: Array, predicted: Array) -> Array:
    return np.abs(y - predicted) / np.maximum(np.abs(y), EPS)


class Mean(SumKernel):
    """The mean loss, to a power, averaged over outputs."""

    def __init__(self, losses: Array, power: float = 1) -> None:
        self.features = np.vstack([losses.T, np.ones(len(losses))])
        self.power = power

    def finish(self, sums: Array) -> Array:
        return ((sums[:-1] / sums[-1]) ** self.power).sum(0) / (len(sums) - 1)

    def slopes(self, sums: Array) -> Array:
        means = sums[:-1] / sums[-1]
        by_mean = self.power * np.where(means > 0, means, 1) ** (self.power - 1) / len(means)
        return np.append(by_mean, -by_mean @ means) / sums[-1]


def mean_loss(sample: Sample, loss: Callable[..., Array]) -> Mean:
    return Mean(loss(*sample.amounts()))


class SquaredError(Mean):
    def __init__(self, sample: Sample, power: float = 1) -> None:
        self.y, self.predicted = sample.amounts()
        super().__init__((self.y - self.predicted) ** 2, power)

    def chance(self, weights: Array) -> float:
        return float(np.mean(_unpaired(self.y, self.predicted, weights).sum(0) ** self.power))


def _unpaired(y: Array, predicted: Array, weights: Array) -> Array:
    """The two parts of the squared error over all pairs of a true value and a prediction."""
    share = weights / weights.sum()
    centre = share @ y
    return np.array([share @ (y - centre) ** 2, share @ (predicted - centre) ** 2])


class ProbabilityLoss(Mean):
    def __init__(self, sample: Sample) -> None:
        self.y, self.proba = sample.y, sample.predicted
        super().__init__(self.loss(self.y, self.proba))

    @staticmethod
    def loss(y: Array, proba: Array) -> Array:
        raise NotImplementedError

    def _by_class(self, proba: Array) -> Array:
        """What each row would lose if it were of each class."""
        classes = range(2 if proba.ndim == 1 else proba.shape[1])
        return np.column_stack([self.loss(np.full(len(proba), c), proba) for c in classes])

    @cached_property
    def pseudo_loss(self) -> float:  # type: ignore[override]
        """The loss of a typical error, if outcomes follow the predicted probabilities."""
        cells = self.proba.size * self.proba[0].size
        proba = self.proba[:: 1 + cells // TYPICAL_ROWS].astype(float).clip(EPS, 1 - EPS)
        losses = self._by_class(proba)
        expected = losses * (np.column_stack([1 - proba, proba]) if proba.ndim == 1 else proba)
        return float((expected * losses).sum() / expected.sum())

    def chance(self, weights: Array) -> float:
        share, losses = weights / weights.sum(), self._by_class(self.proba)
        return float(share @ losses @ np.bincount(self.y, share, losses.shape[1]))


class Brier(ProbabilityLoss):
    @staticmethod
    def loss(y: Array, proba: Array) -> Array:
        proba = proba.astype(float, copy=False)
        if proba.ndim == 1:
            return (y - proba) ** 2
        return np.einsum("ij,ij->i", proba, proba) - 2 * proba[np.arange(len(y)), y] + 1


class LogLoss(ProbabilityLoss):
    @staticmethod
    def loss(y: Array, proba: Array) -> Array:
        rows, eps = np.arange(len(y)), np.finfo(proba.dtype).eps  # as in scikit-learn
        given = np.where(y == 1, proba, 1 - proba) if proba.ndim == 1 else proba[rows, y]
        return -np.log(given.clip(eps, 1 - eps), dtype=float)


class RSquared(SumKernel):
    def __init__(self, sample: Sample) -> None:
        self.y, self.predicted = y, predicted = sample.amounts()
        centred = (y - y.mean(0)).T  # so that the sums of squares do not cancel
        errors = (y - predicted).T ** 2
        self.features = np.vstack([errors, centred, centred**2, np.ones(len(y))])

    def _parts(self, sums: Array) -> tuple[Array, Array, Array]:
        residual, first, second = sums[:-1].reshape(3, -1, *sums.shape[1:])
        mean = first / sums[-1]
        spread = second - first * mean
        return residual, mean, np.where(spread > 1e-13 * second, spread, np.nan)

    def finish(self, sums: Array) -> Array:
        residual, _, spread = self._parts(sums)
        return 1 - (residual / spread).sum(0) / len(spread)

    def slopes(self, sums: Array) -> Array:
        residual, mean, spread = self._parts(sums)
        by_spread = residual / spread**2
        parts = [-1 / spread, -2 * mean * by_spread, by_spread, [by_spread @ mean**2]]
        return np.concatenate(parts) / len(spread)

    def chance(self, weights: Array) -> float:
        spread, offset = _unpaired(self.y, self.predicted, weights)
        return float(np.mean(-offset / spread))
