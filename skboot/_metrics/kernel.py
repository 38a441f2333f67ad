"""A metric as a function of row weights.

A resample is a vector of counts, so one kernel serves out-of-bag sets, resamples of a test
set, sample weights, groups and jackknives. An undefined score is NaN.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from skboot._typing import Array


class Kernel:
    def __call__(self, weights: Array) -> Array:
        """The score under each row of ``weights``, which has shape (batch, n)."""
        raise NotImplementedError

    def gradient(self, weights: Array) -> Array | None:
        """The derivative of the score by each of the n weights, if it is known."""
        return None

    def evidence(self, weights: Array) -> Array | slice:
        """The rows whose number limits how surely a perfect score can be known."""
        return slice(None)


class SumKernel(Kernel):
    """A function of weighted sums of per-row features."""

    features: Any  # shape (d, n), dense or sparse

    def finish(self, sums: Array) -> Array:
        """Scores from sums of shape (d, batch)."""
        raise NotImplementedError

    def slopes(self, sums: Array) -> Array:
        """The derivative of the score by each of the d sums."""
        raise NotImplementedError

    def __call__(self, weights: Array) -> Array:
        return self.finish(self.features @ weights.T)

    def gradient(self, weights: Array) -> Array:
        return self.slopes(self.features @ weights) @ self.features


class Kernels:
    """Kernels scored together. Those that share features share their sums.

    ``reused`` stacks a few thin feature tables, since one product costs about as much as each.
    """

    def __init__(self, kernels: Sequence[Kernel], reused: bool = False) -> None:
        self.kernels = kernels
        tables = {id(k.features): k.features for k in kernels if isinstance(k, SumKernel)}
        self.tables = list(tables.values())
        ends = np.cumsum([0, *(table.shape[0] for table in self.tables)]).tolist()
        spans = dict(zip(tables, map(slice, ends, ends[1:]), strict=True))
        self.spans = [spans[id(k.features)] if isinstance(k, SumKernel) else None for k in kernels]
        if reused and len(tables) > 1 and ends[-1] <= 8:
            self.tables = [np.vstack(self.tables)]

    def __call__(self, weights: Array) -> Array:
        """Scores of shape (kernels, batch)."""
        scores = np.empty((len(self.kernels), len(weights)))
        if self.tables:
            columns = weights.astype(float, copy=False).T
            # Unlike @, dot lets other threads run however small the result is.
            sums = np.concatenate([table.dot(columns) for table in self.tables])
        for row, kernel, span in zip(scores, self.kernels, self.spans, strict=True):
            row[:] = kernel.finish(sums[span]) if isinstance(kernel, SumKernel) else kernel(weights)
        return scores
