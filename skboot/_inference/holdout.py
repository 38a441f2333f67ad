"""Intervals and differences for fixed predictions, and which interval suits each metric."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skboot._inference import classical
from skboot._inference.contrasts import Contrasts, Inferred
from skboot._inference.distributions import (
    Clipped,
    ConfidenceDistribution,
    Inverted,
    Padded,
    PaddedLoss,
    Studentized,
    Wald,
    Wider,
    t_quantile,
)
from skboot._inference.estimate import Estimate, undefined, whole_range
from skboot._inference.small_samples import (
    POSITIVE,
    from_counts,
    informative,
    own_df,
    score_interval,
    unseen_error,
    with_unseen_tail,
    without_errors,
)
from skboot._sampling.evidence import FEWEST_DF
from skboot._scoring.draws import defined, mean, pair_spreads, spread
from skboot._scoring.scores import Counts, HoldoutScores
from skboot._typing import UNBOUNDED, Array

Z95 = 1.959963984540054
ROUNDING = 1e-13  # of the influence on a score of counts
DEFINED_PIVOTS = 0.95  # the share below which there are too few distinct values to studentize


def infer_test_set(
    own: Sequence[HoldoutScores], shared: Sequence[HoldoutScores], method: str, seed: int
) -> Inferred:
    """``shared`` holds the same models' scores, on resamples that are the same for all."""
    estimates = [estimate(scores, method) for scores in own]
    first, draws = shared[0], np.array([scores.draws for scores in shared])
    values = np.array([scores.value for scores in own])
    errors, accelerations = np.array([estimates[0].standard_error]), None
    pairs: Array = np.zeros((1, 1))
    df: Array = np.ones((1, 1))
    if len(shared) > 1:
        # The textbook methods take the resamples as they are.
        shrinkage = np.array(
            [each.evidence.shrinkage if method == "auto" else 1 for each in shared]
        )
        errors = np.array([spread(each) for each in draws]) / np.sqrt(shrinkage)
        pairs = pair_spreads(draws)[0] / np.sqrt(np.minimum.outer(shrinkage, shrinkage))
        of_each = [each.evidence.df for each in shared]
        df = np.minimum.outer(of_each, of_each)
        if method == "auto":
            pairs = np.maximum(pairs, _least_error(shared, pairs))
        if method == "bca":
            deleted = np.array([scores.jackknife for scores in shared])
            accelerations = np.array([classical.acceleration(each - deleted) for each in deleted])
    label = "paired t" if method == "auto" else method
    return Inferred(
        estimates,
        Contrasts(
            values,
            errors,
            draws,
            pairs,
            df,
            label,
            first.scale.bounds,
            seed,
            accelerations,
        ),
    )


def _least_error(scores: Sequence[HoldoutScores], pairs: Array) -> Array:
    floor = max(map(unseen_error, scores)) * (1 - np.eye(len(pairs)))
    # A ranking moves in far smaller steps than a count, so only exact agreement is suspect.
    return floor if scores[0].counts else floor * (pairs == 0)


def estimate(scores: HoldoutScores, method: str) -> Estimate:
    value, draws, scale = scores.value, scores.draws, scores.scale
    accel = None if scores.jackknife is None else float(classical.acceleration(scores.jackknife))
    if method != "auto":
        return classical.classical(method, value, draws, scale.bounds, accel or 0.0)
    evidence = scores.evidence
    standard_error = math.inf if scores.counts and value == math.inf else spread(draws)
    if math.isnan(value + standard_error):
        return undefined(value, draws, "percentile")
    if (df := own_df(scores)) < FEWEST_DF:
        return whole_range(value, draws, scale.bounds)
    variance = standard_error**2 / evidence.shrinkage
    if scores.influence is not None or scores.counts or scores.profile or scale.padded:
        name, confidence = _choose(scores, variance)
        return Estimate(
            value, standard_error, draws, Clipped(confidence, scale.bounds, value), name
        )
    found = classical.expanded(value, draws, scale.bounds, accel, df, evidence.shrinkage)
    # Percentiles cannot reach past the resamples, which is far enough only for many even units.
    if scale.pseudo_loss is None or evidence.is_uneven:
        deviations = defined(draws) - mean(draws)
        skewed = score_interval(value, variance, deviations, scale, df, len(deviations))
        wider: ConfidenceDistribution = Wider(found.confidence, skewed)
        if scores.jackknife is not None and not scale.of_classes:
            wider = with_unseen_tail(wider, value, variance, scores.jackknife, scale)
        found = replace(found, confidence=Clipped(wider, scale.bounds))
    return without_errors(found, scale, evidence.units)


def _choose(scores: HoldoutScores, variance: float) -> tuple[str, ConfidenceDistribution]:
    value, scale, evidence = scores.value, scores.scale, scores.evidence
    df, count = own_df(scores), len(defined(scores.draws))
    if counts := scores.counts:
        effect = design_effect(scores, counts, variance)
        return from_counts(
            value, counts, effect, scale, math.inf if scores.influence is None else count
        )
    if scores.profile:
        inflation = t_quantile(Z95, df) / Z95 / math.sqrt(evidence.shrinkage)
        upper = Wald(value, math.sqrt(variance), df, count=count)
        return "inverted", Inverted(*scores.profile(inflation), upper)
    if scale.padded:
        padding = df, scale.bounds, count, evidence.units, scale.pseudo_loss or 1.0
        if scale.is_loss or scale.bounds == POSITIVE:
            return "padded gamma", PaddedLoss(value, variance, *padding)
        if math.isfinite(scale.span):
            return "padded beta", Padded(value, variance, *padding)
    name, confidence = "t", Wald(value, math.sqrt(variance), df, scale.bounds, count)
    if scores.influence is None:
        return name, confidence
    pivots = np.zeros(0) if scores.pivots is None else np.sort(defined(scores.pivots))
    if len(pivots) >= DEFINED_PIVOTS * len(scores.draws) and not evidence.is_uneven:
        # A loss is studentized on its own scale; R² on that of log(1 - R²).
        bounds = UNBOUNDED if scale.is_loss else scale.bounds
        error = math.sqrt(scores.influence @ scores.influence)
        name, confidence = (
            "studentized",
            Studentized(value, error, math.inf, bounds, len(pivots), 0.0, pivots),
        )
    return name, with_unseen_tail(
        confidence, value, variance, scores.influence, scale, evidence.block
    )


def design_effect(scores: HoldoutScores, counts: Counts, variance: float) -> float:
    """How many rows are worth one independent row, after Korn and Graubard.

    With few errors seen the ratio of the variances cannot be measured, and it tends to the
    worst case: every unit all right or all wrong.
    """
    if scores.influence is None:  # the rows are independent
        return 1.0
    evidence = scores.evidence
    effect, units = counts.rows / evidence.units, informative(scores.influence, ROUNDING)
    if counts.variance > 0 and variance > 0:
        effect *= (variance / counts.variance / effect) ** (units / (units + 0.5))
    return effect * (t_quantile(Z95, evidence.df_of_all) / Z95) ** 2
