"""Score kernels on resamples of a test set."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from skboot._metrics.function import Function
from skboot._metrics.kernel import Kernel, SumKernel, evaluate
from skboot._metrics.target import Cases
from skboot._sampling.batches import batch_size, in_batches
from skboot._sampling.jackknife import jackknife
from skboot._sampling.schemes import Units
from skboot._sampling.seeds import INFERENCE, RESAMPLES, stream
from skboot._typing import Array


def merge_cells(models: Sequence[Cases], weights: Array | None) -> tuple[list[Cases], Array]:
    """One row for each combination of true and predicted labels, and the weight of each."""
    target = models[0].target
    assert target.classes is not None
    k, columns = len(target.classes), [models[0].y, *(m.responses["label"] for m in models)]
    if k ** len(columns) <= 2**16:
        cell = columns[0].astype(np.uint16)
        for column in columns[1:]:
            cell = cell * np.uint16(k) + column.astype(np.uint16)
        totals = np.bincount(cell, weights)
        used = totals.nonzero()[0]
        merged, totals = np.array(np.unravel_index(used, (k,) * len(columns))), totals[used]
    else:
        merged, cell = np.unique(np.array(columns), axis=1, return_inverse=True)
        totals = np.bincount(cell.ravel(), weights)
    return [Cases(target, merged[0], {"label": labels}) for labels in merged[1:]], totals


class Pivot(SumKernel):
    """The studentized error of a resample, from the influence of its units."""

    def __init__(self, influence: Array) -> None:
        self.features, self.n = np.stack([influence, influence**2]), len(influence)

    def finish(self, sums: Array) -> Array:
        squares = sums[1] - sums[0] ** 2 / self.n
        return np.where(squares > 1e-12 * sums[1], sums[0] / np.sqrt(squares), np.nan)


@dataclass
class Resampler:
    """``cells``, if given, holds how many rows each of the kernels' rows stands for."""

    kernels: list[Kernel]
    scheme: Units
    weights: Array | None
    cells: Array | None = None
    pivots: list[SumKernel] = field(default_factory=list)

    @cached_property
    def _by_unit(self) -> dict[int, SumKernel]:
        """Sum kernels with weights and groups folded in, so that a resample costs one product."""
        scheme, folded = self.scheme, {}
        features: dict[int, Any] = {}
        for i, kernel in enumerate(self.kernels):
            if isinstance(kernel, SumKernel):
                key = id(kernel.features)
                if key not in features:
                    features[key] = kernel.features
                    if scheme.groups is not None or self.weights is not None:
                        units = scheme.per_row(np.arange(scheme.n_units))
                        fold = sparse.csr_array((self.base, units, np.arange(len(units) + 1)))
                        features[key] = kernel.features @ fold
                folded[i] = kernel = copy.copy(kernel)
                kernel.features = features[key]
        return dict(folded)

    @cached_property
    def base(self) -> Array:
        """The kernels' weights on the data as observed."""
        if self.cells is not None:
            return self.cells.astype(float)
        return np.ones(self.scheme.n_rows) if self.weights is None else self.weights

    def _prepare(self) -> None:
        """Stack a few thin feature tables: one product costs about as much as each alone."""
        self._summed = [*self._by_unit.values(), *self.pivots]
        tables = {id(kernel.features): kernel.features for kernel in self._summed}
        heights = [table.shape[0] for table in tables.values()]
        self._stack = (
            np.vstack(list(tables.values())) if len(tables) > 1 and sum(heights) <= 8 else None
        )
        ends = np.cumsum(heights).tolist()
        self._spans = {
            key: slice(end - h, end) for key, h, end in zip(tables, heights, ends, strict=True)
        }

    def _sums(self, counts: Array) -> Array:
        if self._stack is None:
            return evaluate(self._summed, counts)
        sums = self._stack @ counts.astype(float).T
        return np.array(
            [kernel.finish(sums[self._spans[id(kernel.features)]]) for kernel in self._summed]
        )

    def _score(self, counts: Array) -> Array:
        by_unit, k = self._by_unit, len(self.kernels)
        scores = np.empty((k + len(self.pivots), len(counts)))
        scores[[*by_unit, *range(k, len(scores))]] = self._sums(counts)
        if len(by_unit) < k:
            rows = self.scheme.per_row(counts)
            rows = rows if self.weights is None else rows * self.weights
            for i in set(range(k)) - set(by_unit):
                scores[i] = self.kernels[i](rows)
        return scores

    def values(self) -> Array:
        n = self.scheme.n_rows
        return np.array(
            [k.whole(n) if isinstance(k, Function) else k(self.base[None])[0] for k in self.kernels]
        )

    def influence(self, kernel: Kernel) -> Array:
        gradient = kernel.gradient(self.base)
        assert gradient is not None
        return self.scheme.centre(self.scheme.per_unit(np.nan_to_num(gradient) * self.base))

    def _batch(self, rng: np.random.Generator, size: int) -> Array:
        if self.cells is None:
            return self._score(self.scheme.counts(rng, size))
        n = self.scheme.n_rows
        return self._score(rng.multinomial(n, self.cells / n, size))

    def draw(self, count: int, seed: int, n_jobs: int | None) -> Array:
        """Scores of shape (kernels + pivots, count)."""
        self._prepare()
        size = batch_size(len(self.base))
        compiled = not any(isinstance(kernel, Function) for kernel in self.kernels)
        size = size if compiled else min(size, 20)
        return in_batches(self._batch, count, size, (seed, RESAMPLES), n_jobs, compiled)

    def jackknife(self, seed: int) -> Array:
        self._prepare()
        return jackknife(self._score_units, self.scheme, stream(seed, INFERENCE))

    def _score_units(self, counts: Array) -> Array:
        if self.cells is not None:
            counts = np.add.reduceat(
                counts, self.cells.cumsum() - self.cells, axis=1, dtype=np.intp
            )
        return self._score(counts)
