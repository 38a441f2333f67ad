"""The Dirichlet posterior of a confusion table's cells."""

from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from skboot._data.predictions import Observations
from skboot._metrics.confusion import Confusion
from skboot._metrics.table import Table, TwoByTwo
from skboot._sampling.batches import CACHE_CELLS
from skboot._sampling.design import Design
from skboot._sampling.seeds import INFERENCE, stream
from skboot._scoring.draws import mean
from skboot._scoring.scores import Counts
from skboot._typing import Array

FEWEST_DRAWS, MOST_SUMS = 1000, 2**21


@dataclass
class Cells:
    """A table's cells, and their weights scaled to add up to the number of rows."""

    table: Table
    counts: Array
    n_draws: int
    seed: int
    _sums: dict[float, tuple[Array, Array | None]] = field(default_factory=dict)

    @classmethod
    def of(cls, table: Table | TwoByTwo, observed: Observations, design: Design) -> "Cells":
        merged, totals = table.cells(observed.weights)
        return cls(merged, totals * (observed.n / totals.sum()), design.n_resamples, design.seed)

    def counts_of(self, kernel: Confusion, value: float) -> Counts:
        kernel = kernel.on(self.table)
        rows = self.counts[kernel.evidence(self.counts)].sum() or 1.0

        def variance() -> float:
            return float(kernel.gradient(self.counts) ** 2 @ self.counts)

        return Counts(
            value, kernel.is_share, rows, variance, partial(self._posterior, kernel, value)
        )

    @cached_property
    def _with_prior(self) -> tuple[Table, Array, Array]:
        """The cells, their counts, and a prior of two rows in all."""
        table, counts = self.table, self.counts
        if table.n_classes == 2:
            return table, counts, np.full(4, 0.5)
        classes = np.unique(table.y)  # each gets an imagined hit and an imagined miss
        y = np.concatenate([table.y, classes, classes])
        predicted = np.concatenate([table.predicted, classes, np.roll(classes, 1)])
        imagined = np.arange(len(y)) >= len(counts)
        counts = np.append(counts, np.zeros(2 * len(classes)))
        return Table(y, predicted, table.n_classes), counts, imagined / len(classes)

    def _posterior(self, kernel: Confusion, value: float, effect: float) -> Array:
        if effect not in self._sums:
            self._sums = {effect: self._draw_sums(effect)}
        sums, without_prior = self._sums[effect]
        if without_prior is None:
            return kernel.finish(sums)
        # With few rows a class, an average of ratios is biased, and its draws twice so.
        return kernel.finish(sums) - 2 * (mean(kernel.finish(without_prior)) - value)

    def _draw_sums(self, effect: float) -> tuple[Array, Array | None]:
        table, counts, prior = self._with_prior
        rng, features = stream(self.seed, INFERENCE), table.features
        # More draws than this would only cost memory where there are many classes.
        most = max(MOST_SUMS // features.shape[0], FEWEST_DRAWS // 2)
        count, size = min(max(self.n_draws, FEWEST_DRAWS), most), max(1, CACHE_CELLS // len(counts))

        def sums(shapes: Array) -> Array:
            used = shapes.nonzero()[0]
            sizes = [(min(size, count - at), len(used)) for at in range(0, count, size)]
            part = features[:, used]
            return np.hstack([part @ rng.standard_gamma(shapes[used], s).T for s in sizes])

        if table.n_classes == 2:
            return sums(counts / effect + prior), None
        seen = sums(counts / effect)
        return seen + sums(prior), seen
