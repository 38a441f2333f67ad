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

    def evidence(self) -> Array | slice:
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


def evaluate(kernels: Sequence[Kernel], weights: Array) -> Array:
    """Scores of shape (kernels, batch). Kernels that share features share their sums."""
    sums: dict[int, Array] = {}
    scores = np.empty((len(kernels), len(weights)))
    columns = None
    for i, kernel in enumerate(kernels):
        if isinstance(kernel, SumKernel):
            if id(kernel.features) not in sums:
                columns = weights.astype(float, copy=False).T if columns is None else columns
                sums[id(kernel.features)] = kernel.features @ columns
            scores[i] = kernel.finish(sums[id(kernel.features)])
        else:
            scores[i] = kernel(weights)
    return scores
