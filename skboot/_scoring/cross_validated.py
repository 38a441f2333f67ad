"""The default estimate with refits, and what its variance needs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skboot._data.predictions import Probe, Role
from skboot._metrics.confusion import Confusion
from skboot._metrics.kernel import Kernel
from skboot._metrics.metric import Metric
from skboot._sampling.batches import batch_size
from skboot._sampling.seeds import RESAMPLES, stream
from skboot._scoring.counts import Cells
from skboot._scoring.distance import profile_of
from skboot._scoring.draws import mean
from skboot._scoring.evidence import evidence_behind, scale_of
from skboot._scoring.pooling import (
    Repeat,
    mean_of_real_folds,
    pooling_correction,
    repeats_of,
    small_fold_bias,
)
from skboot._scoring.scores import Influence, RefitScores
from skboot._scoring.splits import ModelOnSplits, kernel_scores, stored_scores
from skboot._typing import Array

DRAWS = 400  # of the pooled rows, for a metric without a gradient
SPOILED = 0.5  # a correction of so many standard errors shows that pooling has done harm
FEWEST_FOLD_UNITS = 10  # for a scorer whose bias on a small fold must be extrapolated


def out_of_bag(model: ModelOnSplits, metrics: Sequence[Metric]) -> list[RefitScores]:
    """Centred on the mean out-of-bag score, for want of a better centre."""
    draws, influence = model.out_of_bag(metrics)
    n_units, each = model.design.units.n_units, []
    for metric, own, of_units in zip(metrics, draws, influence, strict=True):
        if metric.stored and is_sum(model, metric):
            own = own * [to_total(model, fit.rows) for fit in model.resamples]
        details = {"out_of_bag": mean(own)}
        each.append(
            RefitScores(
                mean(own),
                own,
                scale_of(metric),
                n_units,
                model.evidence,
                model.tested,
                details,
                of_units,
            )
        )
    return each


def cross_validated(model: ModelOnSplits, metrics: Sequence[Metric]) -> list[RefitScores]:
    each = out_of_bag(model, metrics)
    for response in dict.fromkeys(metric.response for metric in metrics if not metric.stored):
        own = [
            m
            for m, metric in enumerate(metrics)
            if metric.response == response and not metric.stored
        ]
        chosen = [metrics[m] for m in own]
        repeats = [
            _score_repeat(repeat, chosen, not r)
            for r, repeat in enumerate(repeats_of(model, response))
        ]
        for m, of_repeats in zip(own, zip(*repeats, strict=True), strict=False):
            each[m] = _centred(model, metrics[m], each[m], of_repeats)
    for m, metric in enumerate(metrics):
        if metric.stored:
            each[m] = replace(each[m], value=_mean_of_folds(model, metric, each[m].value))
    return each


@dataclass(frozen=True)
class OfRepeat:
    """One metric on the pooled predictions of one repeat."""

    value: float
    terms: Array | None  # of its variance
    folds: Array | None  # the scores of the real and the mixed folds, if pooling can spoil it
    sizes: Array | None  # the weights of those folds
    facts: dict[str, Any]  # fields of RefitScores that the first repeat settles


def _score_repeat(repeat: Repeat, metrics: Sequence[Metric], is_first: bool) -> list[OfRepeat]:
    kernels = [metric.kernel_on(repeat.sample) for metric in metrics]
    values = kernel_scores(kernels, repeat.sample, infinite=True)[:, 0]
    terms = _variance_terms(repeat, kernels, values)
    folds, sizes = {}, None
    if compared := [m for m, metric in enumerate(metrics) if metric.compares_rows]:
        scores, sizes = repeat.fold_scores([(metrics[m], kernels[m]) for m in compared])
        folds = dict(zip(compared, scores, strict=True))
    each = []
    for m, (metric, kernel) in enumerate(zip(metrics, kernels, strict=True)):
        facts = _facts(repeat, metric, kernel, values[m]) if is_first else {}
        each.append(OfRepeat(values[m], terms[m], folds.get(m), sizes, facts))
    return each


def _facts(repeat: Repeat, metric: Metric, kernel: Kernel | None, value: float) -> dict[str, Any]:
    observed, design, scale = repeat.sample.observed, repeat.model.design, scale_of(metric, kernel)
    counts = None
    if isinstance(kernel, Confusion) and math.isinf(scale.span):
        counts = Cells.of(kernel.table, observed, design).counts_of(kernel, value)
    return {
        "scale": scale,
        "evidence": evidence_behind(kernel, repeat.sample, repeat.units),
        "counts": counts,
        "profile": profile_of(kernel, observed.row_weights, repeat.units, design.seed),
    }


def _centred(
    model: ModelOnSplits, metric: Metric, scores: RefitScores, repeats: Sequence[OfRepeat]
) -> RefitScores:
    """Moved from the mean out-of-bag score to the repeats' centre."""
    first, value = repeats[0], mean(np.array([each.value for each in repeats]))
    if any(each.value == math.inf for each in repeats) and math.isnan(value):
        value = math.inf  # a ratio whose denominator was never seen
    scores = replace(scores, value=value, **first.facts)
    terms: Array | None = np.array([each.terms for each in repeats if each.terms is not None])
    if terms is None or len(terms) < 2:
        return scores
    if first.folds is not None:
        folds = [(each.folds, each.sizes) for each in repeats]
        correction = pooling_correction(value, *zip(*folds, strict=True))
        if correction**2 > SPOILED**2 * (terms**2).sum(1).mean():
            terms = _of_resamples(scores.out_of_bag or (), len(terms), scores.n_units)
            if model.observed.target.classes is None:
                real = mean_of_real_folds(*zip(*folds, strict=True))
                correction = real - small_fold_bias(model, metric, scores.draws) - value
        value = float(np.clip(value + correction, *scores.scale.bounds))
    return replace(scores, value=value, repeats=terms)


def _variance_terms(
    repeat: Repeat, kernels: Sequence[Kernel | None], values: Array
) -> list[Array | None]:
    terms: list[Array | None] = [None] * len(kernels)
    rough = []
    for m, kernel in enumerate(kernels):
        if kernel is not None and np.isfinite(values[m]):
            if kernel.has_gradient:
                terms[m] = repeat.influence(kernel)
            else:
                rough.append(m)
    if rough:
        design = repeat.model.design
        units, rng, size = design.units, stream(design.seed, RESAMPLES), batch_size(design.n_rows)
        batches = (units.counts(rng, min(size, DRAWS - at)) for at in range(0, DRAWS, size))
        own = [kernels[m] for m in rough]
        draws = np.hstack(
            [kernel_scores(own, repeat.sample, units.per_row(c)[:, repeat.rows]) for c in batches]
        )
        for m, found in zip(rough, draws, strict=True):
            if (count := np.isfinite(found).sum()) > 1:
                terms[m] = np.nan_to_num(found - mean(found)) / math.sqrt(count - 1)
    return terms


def _of_resamples(influence: Sequence[Influence], n_repeats: int, n_units: int) -> Array | None:
    """Stand-ins for spoiled repeats: the influence on the mean score of some of the resamples."""
    known = [(units, values) for units, values in influence if values is not None]
    if len(known) < n_repeats:
        return None
    terms = np.zeros((n_repeats, n_units))
    for r, row in enumerate(terms):
        for units, values in known[r::n_repeats]:
            row[units] += values / len(known[r::n_repeats])
    return terms


def to_total(model: ModelOnSplits, rows: Array) -> float:
    weights = model.observed.row_weights
    return float(weights.sum() / weights[rows].sum())


def is_sum(model: ModelOnSplits, metric: Metric) -> bool:
    """Whether a scorer that reads the model gave on two halves what adds up to the whole."""
    whole = model.scores([metric], model.resamples)[0]
    halves = np.array([stored_scores(metric, fit, Probe.HALVES).sum() for fit in model.resamples])
    known = np.isfinite(whole + halves)
    return bool(whole[known].any() and np.allclose(halves[known], whole[known], 1e-6, 0))


def _mean_of_folds(model: ModelOnSplits, metric: Metric, out_of_bag: float) -> float:
    """For a scorer that reads the model: the folds' mean, less its bias on so few rows."""
    folds = model.fits.of(Role.FOLD)
    scores = model.scores([metric], folds)[0]
    known = np.isfinite(scores)
    if 2 * known.sum() <= len(folds):
        return out_of_bag
    shares = np.array([1 / to_total(model, fold.rows) for fold in folds])[known]
    if is_sum(model, metric):
        return float(scores[known].sum() / shares.sum())
    whole = model.scores([metric], model.resamples)[0]
    halves = np.array([stored_scores(metric, fit, Probe.HALVES).mean() for fit in model.resamples])
    # The bias goes as one over the rows, so that of a half exceeds the whole's by the whole's.
    bias = np.nan_to_num(mean(halves - whole)) * model.tested * (1 / shares.mean() - 1)
    small = shares.mean() * model.design.units.n_units < FEWEST_FOLD_UNITS
    if small and abs(bias) > SPOILED * np.nanstd(whole):
        return out_of_bag
    return float(np.clip(np.average(scores[known], weights=shares) - bias, *metric.bounds))
