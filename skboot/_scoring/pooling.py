"""A cross-validated centre that pooling cannot spoil.

Pooling the folds' predictions spoils a metric that compares rows, if the folds' models answer on
different scales. Averaging the folds' scores biases a metric that needs many rows. Mixed folds,
drawn at random from the pooled rows, suffer both; so the pooled score, plus the real folds' mean,
less the mixed folds' mean, suffers neither.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from skboot._data.predictions import Predictions, Role
from skboot._metrics.kernel import Kernel
from skboot._metrics.metric import Metric
from skboot._metrics.sample import Sample
from skboot._sampling import partition
from skboot._sampling.plan import N_FOLDS
from skboot._sampling.seeds import MIXING, stream
from skboot._scoring.draws import defined, mean
from skboot._scoring.splits import ModelOnSplits, joined, kernel_scores
from skboot._typing import Array

FEW_ROWS = 2000  # up to here, folds are scored as weights of the pooled rows, in one batch
MIXINGS, MIXINGS_OF_MANY_ROWS = 10, 4  # in each repeat
TAIL = 0.02  # of the mixed folds' scores, which a tiny fold can throw arbitrarily far
NOISE, SIGNAL = (
    2.0,
    3.5,
)  # z-scores up to which the correction is left out, and from which it is whole

_REAL, _MIXED = slice(1), slice(1, None)


class Repeat:
    """The pooled predictions of one round of folds, in the order of the data."""

    def __init__(self, model: ModelOnSplits, folds: Sequence[Predictions], number: int) -> None:
        self.model, self.number = model, number
        # A subgroup may have no rows in some folds, and all repeats must be alike in shape.
        self.n_folds = max(fold.index for fold in model.fits.of(Role.FOLD)) + 1
        pooled, of_row = joined(folds), np.empty(model.observed.n, np.intp)
        for fold in folds:
            of_row[fold.rows] = fold.index
        self.rows, self.fold, self.sample = pooled.rows, of_row[pooled.rows], model.sample(pooled)
        self.units = model.design.take(self.rows).units

    def influence(self, kernel: Kernel) -> Array:
        weights, units = self.sample.observed.row_weights, self.model.design.units
        of_rows = np.nan_to_num(kernel.gradient(weights), copy=False) * weights
        return units.per_unit(np.bincount(self.rows, of_rows, units.n_rows))

    def _partitions(self) -> Iterator[Array]:
        """Each row's real fold, and then its fold in each mixing, which keeps the class shares."""
        units, rng = self.units, stream(self.model.design.seed, MIXING, self.number)
        if self.sample.target.classes is not None:
            units = partition.stratified(units.n_rows, units.groups, self.sample.y.astype(np.intp))
        of_unit = np.empty(units.n_units, np.intp)
        of_unit[units.per_row(np.arange(units.n_units))] = self.fold
        dealt = of_unit[units.by_stratum]
        yield self.fold
        for _ in range(MIXINGS if len(self.rows) <= FEW_ROWS else MIXINGS_OF_MANY_ROWS):
            of_unit = np.empty_like(dealt)
            of_unit[partition.shuffled_by_stratum(units, rng)] = dealt
            yield units.per_row(of_unit)

    def fold_scores(self, scored: Sequence[tuple[Metric, Kernel | None]]) -> tuple[Array, Array]:
        """Scores of shape (metrics, partitions, folds), and the weight of each fold."""
        metrics, kernels = zip(*scored, strict=True)
        weights, folds = self.sample.observed.row_weights, np.arange(self.n_folds)
        if len(self.rows) <= FEW_ROWS:
            members = np.vstack([fold == folds[:, None] for fold in self._partitions()])
            scores = kernel_scores(kernels, self.sample, members.view(np.uint8))
            sizes = members @ weights
        else:
            parts = (np.flatnonzero(fold == k) for fold in self._partitions() for k in folds)
            found = [
                (_scores(metrics, self.sample.take(rows)), weights[rows].sum()) for rows in parts
            ]
            scores, sizes = np.hstack([own for own, _ in found]), np.array([w for _, w in found])
        return scores.reshape(len(metrics), -1, self.n_folds), sizes.reshape(-1, self.n_folds)


def _scores(metrics: Sequence[Metric], sample: Sample) -> Array:
    return kernel_scores([metric.kernel_on(sample) for metric in metrics], sample)


def repeats_of(model: ModelOnSplits, response: Sequence[str]) -> list[Repeat]:
    """Less the folds that lack the response, and the rounds that are left empty."""
    rounds: dict[int, list[Predictions]] = {}
    for fold in model.fits.of(Role.FOLD):
        if len(fold.rows) and fold.responses.keys() & set(response):
            rounds.setdefault(fold.repeat, []).append(fold)
    return [Repeat(model, folds, number) for number, folds in rounds.items()]


def pooling_correction(pooled: float, scores: Sequence[Array], sizes: Sequence[Array]) -> float:
    """From each repeat's fold scores, with the real partition first.

    Where pooling does no harm the correction is only noise, so it counts as far as it stands out.
    """
    real, mixed = (np.vstack([own[part] for own in scores]) for part in (_REAL, _MIXED))
    real_sizes, mixed_sizes = (np.vstack([own[part] for own in sizes]) for part in (_REAL, _MIXED))
    if not len(defined(real)) or np.isfinite(mixed).any(1).sum() < 2:
        return 0.0
    limits = np.quantile(defined(mixed), [TAIL, 1 - TAIL])
    seen, by_chance = (
        _means(real.clip(*limits), real_sizes),
        _means(mixed.clip(*limits), mixed_sizes),
    )
    noise = by_chance.std(ddof=1) * np.sqrt(1 / len(seen) + 1 / len(by_chance))
    z = abs(seen.mean() - by_chance.mean()) / noise if noise else SIGNAL
    if z <= NOISE:
        return 0.0
    # The bias of a small fold goes with the variance of its score, which vanishes at a bound.
    steadier = np.fmin(np.nanvar(real) / np.nanvar(mixed), 1)
    bias = steadier * (_means(mixed, mixed_sizes).mean() - pooled)
    correction = _means(real, real_sizes).mean() - bias - pooled
    return float(correction * min((z - NOISE) / (SIGNAL - NOISE), 1))


def mean_of_real_folds(scores: Sequence[Array], sizes: Sequence[Array]) -> float:
    return mean(_means(*(np.vstack([own[_REAL] for own in each]) for each in (scores, sizes))))


def small_fold_bias(model: ModelOnSplits, metric: Metric, out_of_bag: Array) -> float:
    """From each resample's test rows, scored in pieces of a fold's size.

    Pooling can turn a correlation round, and its bias with it, which mixed folds then get wrong.
    """
    count, gaps = max(round(model.tested * N_FOLDS), 2), []
    units = model.design.units
    piece = units.per_row(stream(model.design.seed, MIXING).permutation(units.n_units) % count)
    for fit, whole in zip(model.resamples, out_of_bag, strict=True):
        sample, members = model.sample(fit), piece[fit.rows] == np.arange(count)[:, None]
        scores = kernel_scores([metric.kernel_on(sample)], sample, members.view(np.uint8))
        gaps.append(mean(_means(scores, members.sum(1)[None])) - whole)
    # The bias goes as one over the rows, and the whole test set has some of its own.
    return float(np.nan_to_num(mean(np.array(gaps)))) * model.tested * (N_FOLDS - 1) / (count - 1)


def _means(scores: Array, sizes: Array) -> Array:
    """Of each partition, over the folds that have a score."""
    sizes = sizes * np.isfinite(scores)
    return defined((np.nan_to_num(scores) * sizes).sum(1) / sizes.sum(1))
