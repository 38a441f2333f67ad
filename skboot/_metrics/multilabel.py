"""Metrics of several yes-or-no labels a row."""

import numpy as np

from skboot._metrics.confusion import HitRate, terms_of
from skboot._metrics.kernel import Kernel, SumKernel
from skboot._metrics.means import Mean
from skboot._metrics.sample import Sample
from skboot._metrics.table import ROUNDING
from skboot._typing import Array


def exact_match(sample: Sample) -> Kernel:
    return HitRate((sample.y == sample.predicted).all(1))


def hamming_loss(sample: Sample) -> Kernel:
    return Mean((sample.y != sample.predicted).reshape(len(sample.y), -1).mean(1))


def _ratios(top: Array, bottom: Array, total: Array | float) -> Array:
    """As in scikit-learn, a ratio without a denominator counts as 0."""
    return np.where(bottom > ROUNDING * total, top / bottom, 0)


class OverLabels(SumKernel):
    """The features are each label's numerator, denominator and support, and then the total."""

    def __init__(self, top: Array, bottom: Array, true: Array, average: str) -> None:
        self.features, self.weighted = (
            np.vstack([top, bottom, true, np.ones(true.shape[1])]),
            average == "weighted",
        )

    def _parts(self, sums: Array) -> tuple[Array, Array, Array]:
        top, bottom, true = sums[:-1].reshape(3, -1, *sums.shape[1:])
        weight = true if self.weighted else np.ones_like(true)
        return _ratios(top, bottom, sums[-1]), bottom, weight

    def finish(self, sums: Array) -> Array:
        ratios, _, weight = self._parts(sums)
        return ((ratios * weight).sum(0) / weight.sum(0)).clip(0, 1)

    def slopes(self, sums: Array) -> Array:
        ratios, bottom, weight = self._parts(sums)
        by_top = _ratios(weight, bottom, sums[-1])
        by_true = (ratios - self.finish(sums)) * self.weighted
        return np.concatenate([by_top, -ratios * by_top, by_true, [0]]) / weight.sum()


def average_ratio(sample: Sample, ratio: str, average: str, beta: float | None = None) -> Kernel:
    true, called = sample.y.T == 1, sample.predicted.T == 1
    counts = np.array([true & called, true, called, np.ones_like(true)])
    top, bottom = np.tensordot(terms_of(ratio, beta), counts, 1)
    if average == "samples":
        return Mean(_ratios(top.sum(0), bottom.sum(0), 1))
    if average == "micro":
        return OverLabels(top.sum(0)[None], bottom.sum(0)[None], true.sum(0)[None], average)
    return OverLabels(top, bottom, true, average)
