"""Score kernels on resamples of a test set."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse

from skboot._metrics.function import Function
from skboot._metrics.kernel import Kernel, Kernels, SumKernel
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
    if k ** len(columns) > 2**31:
        merged, cell = np.unique(np.array(columns), axis=1, return_inverse=True)
        totals = np.bincount(cell.ravel(), weights)
    else:
        few = k ** len(columns) <= 2**16
        cell = columns[0].astype(np.uint16 if few else np.int64)
        for column in columns[1:]:
            cell = cell * k + column.astype(cell.dtype)
        codes, cell = (np.arange(k ** len(columns)), cell) if few else np.unique_inverse(cell)
        totals = np.bincount(cell, weights)
        used = totals.nonzero()[0]
        merged, totals = np.array(np.unravel_index(codes[used], (k,) * len(columns))), totals[used]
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
        return folded

    @cached_property
    def base(self) -> Array:
        """The kernels' weights on the data as observed."""
        if self.cells is not None:
            return self.cells.astype(float)
        return np.ones(self.scheme.n_rows) if self.weights is None else self.weights

    def _scorer(self, pivots: Sequence[Kernel] = ()) -> Callable[[Array], Array]:
        return partial(self._score, Kernels([*self._by_unit.values(), *pivots], reused=True))

    def _score(self, summed: Kernels, counts: Array) -> Array:
        by_unit, k = self._by_unit, len(self.kernels)
        scores = np.empty((k + len(summed.kernels) - len(by_unit), len(counts)))
        scores[[*by_unit, *range(k, len(scores))]] = summed(counts)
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
        return self.scheme.centre(
            self.scheme.per_unit(np.where(np.isfinite(gradient), gradient, 0) * self.base)
        )

    def _batch(self, score: Callable[[Array], Array], rng: np.random.Generator, size: int) -> Array:
        if self.cells is None:
            return score(self.scheme.counts(rng, size))
        n = self.scheme.n_rows
        return score(rng.multinomial(n, self.cells / n, size))

    def draw(
        self, count: int, seed: int, n_jobs: int | None, studentized: Sequence[int] = ()
    ) -> Array:
        """Each kernel's scores on ``count`` resamples, then the pivots of the ``studentized``."""
        score = self._scorer([Pivot(self.influence(self.kernels[i])) for i in studentized])
        compiled = not any(isinstance(kernel, Function) for kernel in self.kernels)
        size = min(batch_size(len(self.base)), count if compiled else 20)
        work = partial(self._batch, score)
        return in_batches(work, count, size, (seed, RESAMPLES), n_jobs, compiled)

    def jackknife(self, seed: int) -> Array:
        score, cells = self._scorer(), self.cells

        def of_units(kept: Array) -> Array:
            if cells is not None:
                kept = np.add.reduceat(kept, cells.cumsum() - cells, axis=1, dtype=np.intp)
            return score(kept)

        return jackknife(of_units, self.scheme, stream(seed, INFERENCE))
