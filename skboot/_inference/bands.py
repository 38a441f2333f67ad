"""Confidence bands for ROC and precision-recall curves.

Each point of the ROC curve is moved to the corners of a box of binomial limits. The bootstrap
sets the size of the boxes, on a scale where both rates have unit variance.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from skboot._inference.distributions import jeffreys_limit
from skboot._typing import Array

GRID = 200


@dataclass
class RocBand:
    """An ROC curve; ``sizes`` are the (effective) numbers of negatives and positives."""

    fpr: Array
    tpr: Array
    sizes: tuple[float, float]

    def _turned(self, fpr: Array, tpr: Array) -> tuple[Array, Array]:
        """The position along the curve, and the offset across it."""
        x, y = (
            2 * np.sqrt(n) * np.arcsin(np.sqrt(rate.clip(0, 1)))
            for rate, n in zip((fpr, tpr), self.sizes, strict=True)
        )
        return x + y, (y - x) / 2

    @property
    def _grid(self) -> Array:
        return np.linspace(0, np.pi * np.sqrt(self.sizes).sum(), GRID)

    def offsets(self, fpr: Array, tpr: Array) -> Array:
        """How far across the curve a batch of resampled curves lies, shape (GRID, batch)."""
        grid = self._grid
        own = np.interp(grid, *self._turned(self.fpr, self.tpr))
        curves = zip(*self._turned(fpr, tpr), strict=True)
        found = np.array([np.interp(grid, *curve) - own for curve in curves]).T
        return np.where(np.isfinite(fpr[:, -1] + tpr[:, -1]), found, np.nan)

    def deviates(self, offsets: Array, level: float, simultaneous: bool, inflation: float) -> Array:
        """The half-size of the box at each point of the curve, in standard errors."""
        offsets = offsets[:, np.isfinite(offsets[0])]
        z = -special.ndtri((1 - level) / 2)
        if simultaneous:
            reach = np.quantile(np.abs(offsets).max(0), level) if offsets.size else z
            return np.full(len(self.fpr), max(reach, z) * inflation)
        spread = offsets.std(1) if offsets.size else np.ones(GRID)
        local = np.interp(self._turned(self.fpr, self.tpr)[0], self._grid, spread)
        # Where a rate is 0 or 1 no resample moves it, and the box is all that is known.
        stuck = (self.fpr % 1 == 0) | (self.tpr % 1 == 0)
        return z * inflation * np.maximum(local, np.where(stuck, 1, 0.5**0.5))

    def edges(self, deviates: Array) -> tuple[Array, Array]:
        """The lower and the upper edge, each of shape (2, points): false and true rates."""
        n0, n1 = self.sizes
        low, high = (
            np.array([jeffreys_limit(self.fpr, n0, -z), jeffreys_limit(self.tpr, n1, z)])
            for z in (-deviates, deviates)
        )
        low = np.array([np.maximum.accumulate(low[0]), np.minimum.accumulate(low[1, ::-1])[::-1]])
        high = np.array(
            [np.minimum.accumulate(high[0, ::-1])[::-1], np.maximum.accumulate(high[1])]
        )
        return np.hstack([[[0], [0]], low, [[1], [1]]]), np.hstack([[[0], [0]], high, [[1], [1]]])


def precision_limits(
    recall: Array, fpr: Array, edges: tuple[Array, Array], odds: float, reach: float, whole: bool
) -> tuple[Array, Array]:
    """Precision at each recall, from the ROC band and the ``odds`` of a negative.

    ``reach`` is the half-width of the interval of the log odds, which adds in quadrature. For
    the ``whole`` curve it adds in full, since near a recall of 1 it is the only error left.
    """
    limits = []
    for side, edge in zip((1, -1), edges, strict=True):
        moved = np.interp(recall, edge[1], edge[0])
        gap = np.hypot(np.log(moved / fpr), reach)
        rate = np.where(
            (fpr > 0) & (moved > 0) & (not whole),
            fpr * np.exp(side * gap),
            moved * np.exp(side * reach),
        )
        limits.append(recall / (recall + odds * rate))
    return limits[0], limits[1]
