"""Score kernels on resamples of a test set."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse

from skboot._metrics.function import Called
from skboot._metrics.kernel import Kernel, Kernels, SumKernel
from skboot._sampling.batches import batch_size, in_batches
from skboot._sampling.jackknife import jackknife
from skboot._sampling.schemes import Blocks, Units
from skboot._sampling.seeds import INFERENCE, RESAMPLES, stream
from skboot._typing import Array

CALLS = 20  # of a function, in one task for a worker
KEPT_SUMS = 2**22  # up to here, sums become scores all at once, and not batch by batch


class Summed(SumKernel):
    """Another kernel's score, from features that have been rearranged."""

    def __init__(self, kernel: SumKernel, features: Any) -> None:
        self.features, self.own_width, self.score = features, kernel.width, kernel.conclude

    def finish(self, sums: Array) -> Array:
        return self.score(sums[: self.own_width])


class Pivot(SumKernel):
    """The studentized error of a resample. The last features are the influence and its square."""

    def __init__(self, features: Array) -> None:
        self.features = features

    def finish(self, sums: Array) -> Array:
        first, second = sums[-2:]
        squares = second - first**2 / self.features.shape[1]
        return np.where(squares > 1e-12 * second, first / np.sqrt(squares), np.nan)


@dataclass(frozen=True)
class Resampler:
    """The resamples depend on the scheme and the seed alone, whichever kernels are scored."""

    scheme: Units
    sample_weight: Array | None
    seed: int

    @cached_property
    def weights(self) -> Array:
        return np.ones(self.scheme.n_rows) if self.sample_weight is None else self.sample_weight

    def influence(self, kernel: Kernel) -> Array:
        gradient = kernel.gradient(self.weights)
        of_rows = np.where(np.isfinite(gradient), gradient, 0) * self.weights
        return self.scheme.centre(self.scheme.per_unit(of_rows))

    def draw(
        self,
        kernels: Sequence[Kernel],
        count: int,
        n_jobs: int | None,
        studentize: Sequence[Array | None] = (),
    ) -> tuple[Array, dict[int, Array]]:
        """Scores of shape (kernels, count), and pivots for the kernels whose influence is given."""
        by_unit, pivots = self._by_unit(kernels), {}
        for i, influence in enumerate(studentize):
            if influence is not None:
                # One product for both costs hardly more than one for either.
                by_unit[i].features = np.vstack([by_unit[i].features, influence, influence**2])
                pivots[i] = Pivot(by_unit[i].features)
        called = [i for i, kernel in enumerate(kernels) if isinstance(kernel, Called)]
        by_row = [i for i in range(len(kernels)) if i not in by_unit and i not in called]
        scores = np.empty((len(kernels) + len(pivots), count))
        if by_unit or by_row:
            summed = Kernels([*by_unit.values(), *pivots.values()])
            others = Kernels([kernels[i] for i in by_row], self.sample_weight)
            order = [*by_unit, *range(len(kernels), len(scores)), *by_row]
            scores[order] = self._compiled(summed, others, count, n_jobs)
        if called:
            functions = Kernels([kernels[i] for i in called])
            scores[called] = self._run(partial(self._call, functions), count, n_jobs, CALLS)
        return scores[: len(kernels)], dict(zip(pivots, scores[len(kernels) :], strict=True))

    def _by_unit(self, kernels: Sequence[Kernel]) -> dict[int, Summed]:
        """Sum kernels with weights and groups folded in, so that a resample costs one product."""
        scheme, folded, found = self.scheme, dict[int, Any](), {}
        for i, kernel in enumerate(kernels):
            if isinstance(kernel, SumKernel):
                if id(kernel.features) not in folded:
                    features = kernel.features
                    if scheme.groups is not None or self.sample_weight is not None:
                        units = scheme.per_row(np.arange(scheme.n_units))
                        starts = np.arange(len(units) + 1)
                        features = features @ sparse.csr_array((self.weights, units, starts))
                    folded[id(kernel.features)] = features
                found[i] = Summed(kernel, folded[id(kernel.features)])
        return found

    def _run(self, work: Any, count: int, n_jobs: int | None, step: int | None = None) -> Array:
        size = batch_size(self.scheme.n_rows)
        return in_batches(work, count, size, (self.seed, RESAMPLES), n_jobs, step)

    def _compiled(self, summed: Kernels, others: Kernels, count: int, n_jobs: int | None) -> Array:
        late = summed.width * count <= KEPT_SUMS

        def work(rng: np.random.Generator, size: int, _: slice) -> Array:
            counts = self.scheme.counts(rng, size)
            found = summed.reduce(counts) if late else summed(counts)
            return (
                np.vstack([found, others(self.scheme.per_row(counts))]) if others.kernels else found
            )

        found = self._run(work, count, n_jobs)
        return np.vstack([summed.conclude(found), found[summed.width :]]) if late else found

    def _call(self, functions: Kernels, rng: np.random.Generator, size: int, part: slice) -> Array:
        if not isinstance(self.scheme, Blocks):
            return functions(self.scheme.per_row(self.scheme.counts(rng, size)[part]))
        # A function may rely on the order in a block.
        drawn = list(map(self.scheme.rows, self.scheme.indices(rng, size)[part]))
        passes = [kernel for kernel in functions.passes if isinstance(kernel, Called)]
        return functions.conclude(np.vstack([kernel.vector.on_rows(drawn) for kernel in passes]))

    def jackknife(self, kernels: Sequence[Kernel]) -> Array:
        together, scheme = Kernels(kernels, self.sample_weight), self.scheme
        rng = stream(self.seed, INFERENCE)
        return jackknife(lambda kept: together(scheme.per_row(kept)), scheme, rng)


def draw_cells(kernels: Sequence[Kernel], cells: Array, count: int, seed: int) -> Array:
    """The same for kernels on the cells of a table: one multinomial draw, whatever n is."""
    together, n = Kernels(kernels), int(cells.sum())

    def work(rng: np.random.Generator, size: int, _: slice) -> Array:
        return together(rng.multinomial(n, cells / n, size))

    return in_batches(work, count, batch_size(len(cells)), (seed, RESAMPLES), 1)
