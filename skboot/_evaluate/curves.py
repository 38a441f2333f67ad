"""ROC, precision-recall and calibration curves with their bands, as arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse, special

from skboot._checks import MAX_RESAMPLES, check_choice, check_count, check_level
from skboot._data.arrays import as_array, as_weights, check_lengths
from skboot._evaluate.automatic import effective_units
from skboot._evaluate.predictions import Given, find_target, read_cases, row_losses
from skboot._evaluate.resampler import Resampler
from skboot._inference import small_sample
from skboot._inference.bands import RocBand, precision_limits
from skboot._inference.distributions import jeffreys_limit, t_quantile
from skboot._metrics.kernel import Kernel
from skboot._metrics.means import Mean
from skboot._metrics.names import parse
from skboot._sampling.batches import CACHE_CELLS, in_batches
from skboot._sampling.schemes import make_scheme
from skboot._sampling.seeds import RESAMPLES, root_seed
from skboot._typing import Array, Seed

Curve = tuple[Array, Array, Array, Array]  # x, y, low, high
_POINTS = 400  # thresholds for each class; more would not show


@dataclass
class Curves:
    """A checked binary test set, and how to resample it."""

    y_true: Any
    y_score: Any
    metric: str  # whose needs the scores must meet
    band: str = "pointwise"
    pos_label: Any = None
    sample_weight: Any = None
    groups: Any = None
    block_size: Any = None
    n_resamples: int = 2000
    confidence_level: float = 0.95
    random_state: Seed = None

    def __post_init__(self) -> None:
        self.band = check_choice("band", self.band, ("pointwise", "simultaneous"))
        self.level, self.seed = check_level(self.confidence_level), root_seed(self.random_state)
        check_count("n_resamples", self.n_resamples, 2, MAX_RESAMPLES)
        n = check_lengths(y_true=self.y_true, sample_weight=self.sample_weight, groups=self.groups)
        y, metrics = as_array("y_true", self.y_true), parse("metrics", self.metric)
        given, weights = Given(None, self.y_score).read(y), as_weights(self.sample_weight)
        target = find_target(y, [given], metrics, self.pos_label) if n else None
        if target is None or target.kind != "binary":
            raise ValueError(
                "y_true must hold two classes. Recode it as one class against the rest."
            )
        cases = read_cases(y, given, target, metrics)
        self.y, self.score = cases.y, cases.responses[metrics[0].response]
        self.weights = np.ones(n) if weights is None else weights
        self.scheme = make_scheme(
            n, self.groups, None, self.block_size, lambda: row_losses([cases])
        )
        self.z = -special.ndtri((1 - self.level) / 2)

    def _roc(self) -> tuple[RocBand, Array]:
        weights, scheme = self.weights, self.scheme
        masks = [(self.y == label) & (weights > 0) for label in (0, 1)]
        if not all(mask.any() for mask in masks):
            raise ValueError("y_true holds only one class, so it has no curve. Both are needed.")
        ordered = [np.sort(-self.score[mask]) for mask in masks]
        # Thresholds crowd towards the ends, where the band's scale stretches.
        ranks = np.sin(np.linspace(0, np.pi / 2, _POINTS)) ** 2
        picks = [s if len(s) <= _POINTS else s[(ranks * (len(s) - 1)).astype(int)] for s in ordered]
        cuts = np.unique(np.concatenate(picks))
        width = len(cuts) + 1
        cell = (
            cuts.searchsorted(-self.score).clip(0, len(cuts) - 1) + 1 + width * self.y.astype(int)
        )
        units = scheme.per_row(np.arange(scheme.n_units))
        fold = sparse.csr_array((weights, (cell, units)), (2 * width, scheme.n_units))

        def rates(totals: Array) -> Array:
            sums = totals.reshape(2, width, -1).transpose(0, 2, 1).cumsum(2)
            return sums / sums[..., -1:]

        def work(rng: np.random.Generator, size: int) -> Array:
            if plain:
                totals = rng.multinomial(len(cell), observed / len(cell), size).T
            else:
                totals = fold @ scheme.counts(rng, size).T.astype(float)
            return band.offsets(*rates(totals))

        observed = np.bincount(cell, weights, 2 * width)
        plain = scheme.is_plain and self.sample_weight is None
        n0, n1 = (weights[mask].sum() ** 2 / (weights[mask] ** 2).sum() for mask in masks)
        fpr, tpr = rates(observed)[:, 0]
        band = RocBand(fpr, tpr, (n0, n1))
        size = max(CACHE_CELLS // (2 * width if plain else max(len(cell), 2 * width)), 1)
        offsets = in_batches(work, self.n_resamples, size, (self.seed, RESAMPLES), None, True)
        inflation = t_quantile(self.z, scheme.df) / self.z / np.sqrt(scheme.shrinkage)
        return band, band.deviates(offsets, self.level, self.band == "simultaneous", inflation)

    def roc(self) -> Curve:
        band, deviates = self._roc()
        low, high = band.edges(deviates)
        # The edges have corners of their own, which the curve's points alone would cut.
        x = np.sort(np.concatenate([band.fpr, np.setdiff1d([low[0], high[0]], band.fpr)]))
        y = np.interp(x, band.fpr, band.tpr)
        y[x.searchsorted(band.fpr) + np.arange(len(band.fpr)) - band.fpr.searchsorted(band.fpr)] = (
            band.tpr
        )
        lower = -np.interp(-x, -low[0, ::-1], -low[1, ::-1])
        return x, y, np.minimum(lower, y), np.maximum(np.interp(x, *high), y)

    def precision_recall(self) -> Curve:
        band, deviates = self._roc()
        share = np.average(self.y, weights=self.weights)
        odds, used = (1 - share) / share, band.tpr > 0
        _, trials = self._share(np.ones(len(self.y), bool))
        recall, fpr = band.tpr[used], band.fpr[used]
        reach = self.z / np.sqrt(trials * share * (1 - share))
        whole = self.band == "simultaneous"
        low, high = precision_limits(recall, fpr, band.edges(deviates), odds, reach, whole)
        precision = recall / (recall + odds * fpr)
        return recall, precision, np.minimum(low, precision), np.maximum(high, precision)

    def _share(self, rows: Array) -> tuple[float, float]:
        """The share of positives among some rows, and how many independent rows they are worth."""
        weights, scheme = self.weights * rows, self.scheme
        share, count = np.average(self.y, weights=weights), int(np.count_nonzero(weights))
        if scheme.is_plain and self.sample_weight is None:
            return share, count
        resampler = Resampler([Mean(self.y.astype(float))], scheme, weights)
        draws = resampler.draw(self.n_resamples, self.seed, None)[0]
        influence = resampler.influence(resampler.kernels[0])
        sample = small_sample.Sample(share, draws, (0, 1), influence, scheme.df, scheme.shrinkage)
        worst = count / effective_units(Kernel(), scheme, weights)
        return share, count / small_sample.design_effect(sample, share * (1 - share) / count, worst)

    def calibration(self, n_bins: int, strategy: str) -> Curve:
        edges = np.linspace(0, 1, check_count("n_bins", n_bins, 1, 1000) + 1)
        if check_choice("strategy", strategy, ("uniform", "quantile")) == "quantile":
            edges = np.quantile(self.score, edges)
        of_row = edges[1:-1].searchsorted(self.score)
        bins = [of_row == each for each in np.unique(of_row[self.weights > 0])]
        predicted = np.array([np.average(self.score, weights=self.weights * rows) for rows in bins])
        share, trials = np.array([self._share(rows) for rows in bins]).T
        level = self.level ** (1 / len(bins)) if self.band == "simultaneous" else self.level
        z = -special.ndtri((1 - level) / 2)
        return predicted, share, jeffreys_limit(share, trials, -z), jeffreys_limit(share, trials, z)
