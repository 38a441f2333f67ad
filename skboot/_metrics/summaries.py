"""Kernels for NumPy's own summaries of one vector, which bootstrap_statistic is often given."""

from collections.abc import Callable

import numpy as np

from skboot._metrics.kernel import Kernel, SumKernel
from skboot._metrics.means import Mean
from skboot._metrics.order import Median
from skboot._metrics.table import ROUNDING
from skboot._typing import Array


class Spread(SumKernel):
    """The variance, to a power."""

    def __init__(self, values: Array, power: float) -> None:
        centred = values - values.mean()  # so that the sum of squares does not cancel
        self.features, self.power = np.array([centred, centred**2, np.ones(len(values))]), power

    def finish(self, sums: Array) -> Array:
        mean, square = sums[:2] / sums[2]
        variance = square - mean**2
        return np.where(variance > ROUNDING * square, variance, 0) ** self.power

    def sizes(self, sums: Array) -> Array:
        return np.abs(self.features).sum(1)


def kernel_for(statistic: Callable[..., object], values: Array) -> Kernel | None:
    if statistic is np.mean:
        return Mean(values)
    if statistic is np.median:
        return Median(values[None])
    if statistic is np.std or statistic is np.var:
        return Spread(values, 0.5 if statistic is np.std else 1)
    return None
