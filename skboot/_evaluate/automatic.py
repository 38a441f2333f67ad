"""Which interval "auto" gives each metric of a test set."""

import math
from dataclasses import dataclass, field

import numpy as np

from skboot._evaluate.resampler import Resampler, merge_cells
from skboot._inference import small_sample
from skboot._inference.distributions import Clipped, ConfidenceDistribution, Jeffreys, Percentile
from skboot._inference.estimate import Estimate, defined, mean, spread, undefined
from skboot._inference.small_sample import Sample
from skboot._metrics import means
from skboot._metrics.confusion import Confusion
from skboot._metrics.kernel import Kernel
from skboot._metrics.table import Metric
from skboot._metrics.target import Cases
from skboot._sampling.batches import CACHE_CELLS
from skboot._sampling.schemes import Blocks, Units
from skboot._sampling.seeds import INFERENCE, stream
from skboot._typing import Array


def effective_units(kernel: Kernel, scheme: Units, weights: Array) -> float:
    """Kish's number of equal, independent units among the rows that bear on a perfect score."""
    rows, used = kernel.evidence(weights), np.zeros(len(weights))
    used[rows] = weights[rows]
    totals = scheme.per_unit(used)
    count = totals.sum() ** 2 / (totals @ totals)
    return float(np.fmax(count / scheme.size if isinstance(scheme, Blocks) else count, 1))


def surprise_of(metric: Metric) -> float:
    """What one badly predicted row costs. Ranked at random, it still wins half its pairs."""
    return 0.5 if metric.base.startswith(("roc_auc", "brier")) else 1.0


@dataclass
class Automatic:
    """The default intervals of one model."""

    resampler: Resampler
    cases: Cases
    seed: int
    _shares: dict[float, tuple[Array, Array | None]] = field(default_factory=dict)
    _table: tuple[Cases, Array, Array] | None = None

    def estimate(
        self, metric: Metric, kernel: Kernel, value: float, draws: Array, pivots: Array | None
    ) -> Estimate:
        error, scheme, bounds = spread(draws), self.resampler.scheme, (metric.low, metric.high)
        if math.isnan(value + error):
            return undefined(value, draws, "percentile")
        confidence: ConfidenceDistribution
        if isinstance(kernel, Confusion) and scheme.is_plain and self.resampler.weights is None:
            method, confidence = self._confusion(metric, kernel, value, len(draws), None)
        else:
            influence = self.resampler.influence(kernel)
            sample = Sample(value, draws, bounds, influence, scheme.df, scheme.shrinkage)
            method, confidence = self._choose(metric, kernel, sample, pivots)
        return Estimate(value, error, draws, Clipped(confidence, bounds, value), method)

    def _choose(
        self, metric: Metric, kernel: Kernel, sample: Sample, pivots: Array | None
    ) -> tuple[str, ConfidenceDistribution]:
        if isinstance(kernel, Confusion):
            return self._confusion(metric, kernel, sample.value, len(sample.draws), sample)
        scheme, weights = self.resampler.scheme, self.resampler.base
        units = effective_units(kernel, scheme, weights)
        if metric.classifies and metric.best == metric.high:
            return "padded beta", small_sample.padded(sample, units, surprise_of(metric))
        if metric.classifies and metric.is_loss:
            return "padded gamma", small_sample.padded(sample, units, self._surprise(metric), True)
        if pivots is None:
            return "t", small_sample.wald(sample)
        return "studentized", small_sample.studentized(sample, pivots)

    def _surprise(self, metric: Metric) -> float:
        """The loss of a typical error, if outcomes follow the predicted probabilities."""
        p = self.cases.responses["proba"].clip(means.EPS, 1 - means.EPS)
        p = p[:: 1 + p.size // CACHE_CELLS]
        binary = p.ndim == 1
        p = np.column_stack([1 - p, p]) if binary else p
        squared = ((p**2).sum(1, keepdims=True) - 2 * p + 1) / (1 + binary)
        loss = -np.log(p) if metric.base == "log_loss" else squared
        return float((p * loss**2).sum() / (p * loss).sum())

    def _cells(self) -> tuple[Cases, Array, Array]:
        """The confusion table's cells, their counts, and a prior of two rows in all."""
        if self._table is None:
            [seen], counts = merge_cells([self.cases], self.resampler.base)
            counts = counts * (self.resampler.scheme.n_rows / counts.sum())
            y, labels = seen.y, seen.responses["label"]
            if seen.target.kind == "binary":
                counts, prior = np.bincount(2 * y + labels, counts, 4), np.full(4, 0.5)
                y, labels = np.divmod(np.arange(4), 2)
            else:  # each class gets an imagined hit and an imagined miss
                classes = np.unique(y)
                blank = np.zeros(2 * len(classes))
                prior = np.append(np.zeros(len(y)), blank + 1 / len(classes))
                y, counts = np.concatenate([y, classes, classes]), np.append(counts, blank)
                labels = np.concatenate([labels, classes, np.roll(classes, 1)])
            self._table = Cases(seen.target, y, {"label": labels}), counts, prior
        return self._table

    def _confusion(
        self, metric: Metric, kernel: Confusion, value: float, count: int, sample: Sample | None
    ) -> tuple[str, ConfidenceDistribution]:
        cells, counts, _ = self._cells()
        assert metric.kernel
        small = metric.kernel(cells)
        assert isinstance(small, Confusion)
        rows, effect = counts[small.evidence(counts)].sum() or 1.0, 1.0
        if sample is not None:
            units = effective_units(kernel, self.resampler.scheme, self.resampler.base)
            independent = float(small.gradient(counts) ** 2 @ counts)
            effect = small_sample.design_effect(sample, independent, rows / units)
        if small.is_share:
            return "jeffreys", Jeffreys(value, rows / effect)
        sums, seen = self._sums(effect, count)
        draws = small.finish(sums)
        if seen is not None:
            # With few rows a class, an average of ratios is biased, and its draws twice so.
            draws = draws - 2 * (mean(small.finish(seen)) - value)
        return "dirichlet", Percentile(np.sort(defined(draws)))

    def _sums(self, effect: float, count: int) -> tuple[Array, Array | None]:
        """The table's sums under Dirichlet weights; for many classes, also without the prior."""
        if effect not in self._shares:
            cells, counts, prior = self._cells()
            rng, features = stream(self.seed, INFERENCE), cells.confusion
            # More draws than this would only cost memory where there are many classes.
            count = min(max(count, 1000), max(2**21 // features.shape[0], 500))
            size = max(1, CACHE_CELLS // len(counts))

            def sums(shapes: Array) -> Array:
                used = shapes.nonzero()[0]
                sizes = [(min(size, count - at), len(used)) for at in range(0, count, size)]
                part = features[:, used]
                return np.hstack([part @ rng.standard_gamma(shapes[used], s).T for s in sizes])

            if cells.target.kind == "binary":
                self._shares = {effect: (sums(counts / effect + prior), None)}
            else:
                seen = sums(counts / effect)
                self._shares = {effect: (seen + sums(prior), seen)}
        return self._shares[effect]
