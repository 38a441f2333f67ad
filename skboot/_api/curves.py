"""ROC, precision-recall and calibration curves with their bands, as arrays."""

import numpy as np
from scipy import sparse, special

from skboot._api.asking import metrics_for
from skboot._api.record import Record
from skboot._checks import check_choice, check_count
from skboot._data.responses import DECISION
from skboot._data.target import Task
from skboot._inference.bands import RocBand, precision_limits
from skboot._inference.distributions import jeffreys_limit, t_quantile
from skboot._inference.holdout import design_effect
from skboot._metrics.means import Mean
from skboot._metrics.sample import Sample
from skboot._sampling.batches import CACHE_CELLS, in_batches
from skboot._sampling.evidence import evidence_of
from skboot._sampling.seeds import RESAMPLES
from skboot._scoring.draws import spread
from skboot._scoring.holdout import row_losses
from skboot._scoring.resampler import Resampler
from skboot._scoring.scores import Counts, HoldoutScores, Scale
from skboot._typing import Array

Curve = tuple[Array, Array, Array, Array]  # x, y, low, high
_POINTS = 400  # thresholds for each class; more would not show


class Curves:
    """The curves of one model on a binary test set."""

    def __init__(self, record: Record, band: str) -> None:
        self.band = check_choice("band", band, ("pointwise", "simultaneous"))
        observed, design = record.observed, record.design
        if observed.target.task != Task.BINARY:
            raise ValueError(
                "y_true must hold two classes. Recode it as one class against the rest."
            )
        metrics_for(record, None)  # refuses scores that do not suit the curve
        [fits] = record.models.values()
        sample = Sample(observed, fits.predictions[0].responses)
        self.y, self.score = sample.y, sample.responses[DECISION]
        self.sample_weight, self.weights = observed.weights, observed.row_weights
        self.level, self.seed, self.n_resamples = (
            record.confidence_level,
            design.seed,
            design.n_resamples,
        )
        self.scheme = design.scheme(lambda: row_losses(sample))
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

        def work(rng: np.random.Generator, size: int, _: slice) -> Array:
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
        offsets = in_batches(work, self.n_resamples, size, (self.seed, RESAMPLES), None)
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
        resampler, kernel = Resampler(scheme, weights, self.seed), Mean(self.y.astype(float))
        draws = resampler.draw([kernel], self.n_resamples, None)[0][0]
        evidence, influence = evidence_of(scheme, weights), resampler.influence(kernel)
        scores = HoldoutScores(share, draws, Scale((0, 1)), evidence, influence)
        counts = Counts(share, True, count, share * (1 - share) / count, lambda _: draws)
        return share, count / design_effect(scores, counts, spread(draws) ** 2 / scheme.shrinkage)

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
