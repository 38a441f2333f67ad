"""A smooth calibration curve, and how far it lies from the diagonal (Austin and Steyerberg).

The smoother is Cleveland's local line with tricube weights over the nearest two thirds of the
rows. Rows are first spread over a grid, so that the curve is a function of weighted sums.
"""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from skboot._metrics.kernel import SumKernel
from skboot._metrics.order import weighted_quantile
from skboot._metrics.sample import Sample
from skboot._typing import Array

SPAN = 2 / 3
QUANTILE_NODES, EVEN_NODES = 61, 41
FLAT = 1e-9  # a spread of risks this small, relative to the window, fits no slope


class Smoother:
    """Its grid and its windows are set by the rows as observed, and stay for their resamples."""

    def __init__(self, sample: Sample) -> None:
        risk, n = sample.predicted.astype(float), sample.observed.n
        quantiles = np.quantile(risk, np.linspace(0, 1, QUANTILE_NODES), method="nearest")
        self.nodes = np.union1d(quantiles, np.linspace(risk.min(), risk.max(), EVEN_NODES))
        size = len(self.nodes)
        place = np.interp(risk, self.nodes, np.arange(size))
        left, right, share = place.astype(np.intp), np.ceil(place).astype(np.intp), place % 1
        values = np.column_stack([1 - share, share, (1 - share) * sample.y, share * sample.y])
        index = np.column_stack([left, right, left + size, right + size])
        # The weight of the rows at each node, and then that of the events.
        self.features: Any = sparse.csc_array(
            (values.ravel(), index.ravel(), np.arange(0, 4 * n + 1, 4)), (2 * size, n)
        )
        self.mass = (self.features @ sample.observed.row_weights)[:size]

    @staticmethod
    def of(sample: Sample) -> "Smoother":
        return sample.shared(Smoother, lambda: Smoother(sample))

    @cached_property
    def _at_nodes(self) -> Array:
        return self.windows(self.nodes)

    def windows(self, x: Array) -> Array:
        """Of shape (3, points, nodes): the tricube weights, times 1, distance and its square."""
        distance = self.nodes - x[:, None]
        order = np.abs(distance).argsort(1)
        ordered = np.take_along_axis(np.abs(distance), order, 1)
        reach = weighted_quantile(ordered, self.mass[order], SPAN)[:, None]
        # A little further, so that tied risks at the window's very edge still count.
        scaled = np.clip(np.nan_to_num(distance / (1.001 * reach)), -1, 1)
        tricube = (1 - np.abs(scaled) ** 3) ** 3
        return np.array([tricube, tricube * scaled, tricube * scaled**2])

    def curve(self, sums: Array) -> Array:
        """The fitted share of events, of shape (nodes, batch)."""
        rows, events = np.split(sums, 2)
        return local_line(self._at_nodes @ rows, self._at_nodes[:2] @ events)


def local_line(of_rows: Array, of_events: Array) -> Array:
    """Its height at distance 0, from the sums of a window over the rows and over the events."""
    total, first, second = of_rows
    mean, moment = of_events / total
    centre = first / total
    variance = second / total - centre**2
    return mean - np.where(variance > FLAT, (moment - centre * mean) / variance, 0) * centre


class CalibrationError(SumKernel):
    """The mean distance of the curve from the diagonal, or a ``quantile`` of that distance."""

    has_gradient = False

    def __init__(self, sample: Sample, quantile: float | None = None) -> None:
        self.smoother, self.quantile = Smoother.of(sample), quantile
        self.features = self.smoother.features

    def gaps(self, sums: Array) -> Array:
        """Of shape (nodes, batch); 0 where no row is near."""
        return np.nan_to_num(self.smoother.curve(sums) - self.smoother.nodes[:, None])

    def size(self, gaps: Array, sums: Array) -> Array:
        gaps, rows = np.abs(gaps).T, np.split(sums, 2)[0].T
        if self.quantile is None:
            return (gaps * rows).sum(1) / rows.sum(1)
        order = gaps.argsort(1)
        gaps, rows = (np.take_along_axis(each, order, 1) for each in (gaps, rows))
        return weighted_quantile(gaps, rows, self.quantile)

    def finish(self, sums: Array) -> Array:
        return self.size(self.gaps(sums), sums)
