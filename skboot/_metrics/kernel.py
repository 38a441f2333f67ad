"""A metric as a function of row weights.

A resample is a vector of counts, so one kernel serves out-of-bag sets, resamples of a test
set, sample weights, groups and jackknives. An undefined score is NaN.
"""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from skboot._typing import Array

STEP = 1e-6  # of a numerical derivative, as a share of the value


class Kernel:
    has_gradient = True
    takes_counts = False  # of the rows, instead of counts times sample weights
    pseudo_loss = 1.0  # what one badly predicted row would cost, on a scale of rows
    width = 1  # of what ``reduce`` returns

    def __call__(self, weights: Array) -> Array:
        """The score under each row of ``weights``, which has shape (batch, n)."""
        return self.conclude(self.reduce(weights))

    def gradient(self, weights: Array) -> Array:
        """The derivative of the score by each of the n weights."""
        raise NotImplementedError

    def evidence(self, weights: Array) -> Array | slice:
        """The rows whose number limits how surely a perfect score can be known."""
        return slice(None)

    def chance(self, weights: Array) -> float | None:
        """The score if true values and predictions pair at random, where a formula gives it."""
        return None

    @property
    def source(self) -> object:
        """Kernels of one source share their pass over the rows."""
        return self

    def reduce(self, weights: Array) -> Array:
        """That pass, of shape (width, batch)."""
        return self(weights)[None]

    def conclude(self, reduced: Array) -> Array:
        return reduced[0]


class SumKernel(Kernel):
    """A function of weighted sums of per-row features."""

    features: Any  # shape (width, n), dense or sparse
    mix: Array | None = None  # combines the features' sums, if the features serve others too

    def finish(self, sums: Array) -> Array:
        """Scores from sums of shape (d, batch)."""
        raise NotImplementedError

    def slopes(self, sums: Array) -> Array:
        """The derivative of the score by each of the d sums; by default, a numerical one."""
        sizes = self.sizes(sums)
        steps = np.diag(STEP * np.where(sizes > 0, sizes, 1))
        rise = self.finish(sums[:, None] + steps) - self.finish(sums[:, None] - steps)
        return np.where(sizes > 0, rise / (2 * steps.diagonal()), 0)

    def sizes(self, sums: Array) -> Array:
        """The scale of each sum. One that may cancel to nothing needs a scale of its own."""
        return np.abs(sums)

    @property
    def source(self) -> object:
        return self.features

    @property
    def width(self) -> int:  # type: ignore[override]
        return self.features.shape[0]

    def reduce(self, weights: Array) -> Array:
        # Unlike @, dot lets other threads run however small the result is.
        return self.features.dot(weights.astype(float, copy=False).T)

    def conclude(self, reduced: Array) -> Array:
        return self.finish(reduced if self.mix is None else self.mix @ reduced)

    def sums(self, weights: Array) -> Array:
        return self.features @ weights if self.mix is None else self.mix @ (self.features @ weights)

    def gradient(self, weights: Array) -> Array:
        slopes = self.slopes(self.sums(weights))
        return (slopes if self.mix is None else slopes @ self.mix) @ self.features


class Vector(Protocol):
    """Gives several scores in one pass, of shape (width, batch)."""

    @property
    def width(self) -> int: ...

    def __call__(self, weights: Array, /) -> Array: ...


class Element(Kernel):
    """One of the scores of a vector."""

    has_gradient = False

    def __init__(self, vector: Vector, index: int) -> None:
        self.vector, self.index, self.width = vector, index, vector.width

    @property
    def source(self) -> Vector:
        return self.vector

    def reduce(self, weights: Array) -> Array:
        return self.vector(weights)

    def conclude(self, reduced: Array) -> Array:
        return reduced[self.index]


class Kernels:
    """Kernels scored together, with one pass over the rows for each source."""

    def __init__(self, kernels: Sequence[Kernel], sample_weight: Array | None = None) -> None:
        self.kernels, self.sample_weight = kernels, sample_weight
        self.passes = list({id(kernel.source): kernel for kernel in kernels}.values())
        self.width, spans = 0, {}
        for kernel in self.passes:
            spans[id(kernel.source)] = slice(self.width, self.width + kernel.width)
            self.width += kernel.width
        self.spans = [spans[id(kernel.source)] for kernel in kernels]

    def reduce(self, counts: Array) -> Array:
        weights = counts if self.sample_weight is None else counts * self.sample_weight
        floats, parts = None, [np.empty((0, len(counts)))]
        for kernel in self.passes:
            if isinstance(kernel, SumKernel):
                floats = weights.astype(float, copy=False) if floats is None else floats
                parts.append(kernel.reduce(floats))
            else:
                parts.append(kernel.reduce(counts if kernel.takes_counts else weights))
        return np.concatenate(parts)

    def conclude(self, reduced: Array) -> Array:
        scores = np.empty((len(self.kernels), reduced.shape[1]))
        for row, kernel, span in zip(scores, self.kernels, self.spans, strict=True):
            row[:] = kernel.conclude(reduced[span])
        return scores

    def __call__(self, counts: Array) -> Array:
        """Scores of shape (kernels, batch), from how often each row counts."""
        return self.conclude(self.reduce(counts))

    def whole(self, n: int) -> Array:
        """The scores of all n rows."""
        return self(np.ones((1, n)))[:, 0]
