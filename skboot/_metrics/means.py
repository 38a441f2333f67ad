"""Metrics built on the mean of a per-row loss."""

import numpy as np

from skboot._metrics.kernel import SumKernel
from skboot._typing import Array

EPS = float(np.finfo(float).eps)


def squared_error(y: Array, predicted: Array) -> Array:
    return (y - predicted) ** 2


def absolute_error(y: Array, predicted: Array) -> Array:
    return np.abs(y - predicted)


def percentage_error(y: Array, predicted: Array) -> Array:
    return np.abs(y - predicted) / np.maximum(np.abs(y), EPS)


def brier(y: Array, proba: Array) -> Array:
    if proba.ndim == 1:
        return (y - proba) ** 2
    return np.einsum("ij,ij->i", proba, proba) - 2 * proba[np.arange(len(y)), y] + 1


def log_loss(y: Array, proba: Array) -> Array:
    given = np.where(y == 1, proba, 1 - proba) if proba.ndim == 1 else proba[np.arange(len(y)), y]
    return -np.log(given.clip(EPS, 1 - EPS))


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


class RSquared(SumKernel):
    def __init__(self, y: Array, predicted: Array) -> None:
        centred = (y - y.mean(0)).T  # so that the sums of squares do not cancel
        errors = squared_error(y, predicted).T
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
