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
from skboot._inference.estimate import Estimate, undefined
from skboot._inference.small_samples import (
    POSITIVE,
    from_counts,
    informative,
    score_interval,
    unseen_error,
    without_errors,
)
from skboot._scoring.draws import defined, mean, pair_spreads, spread
from skboot._scoring.scores import Counts, HoldoutScores
from skboot._typing import UNBOUNDED, Array

Z95 = 1.959963984540054
DEFINED_PIVOTS = 0.95  # the share below which there are too few distinct values to studentize


def infer_test_set(
    own: Sequence[HoldoutScores], shared: Sequence[HoldoutScores], method: str, seed: int
) -> Inferred:
    """``shared`` holds the same models' scores, on resamples that are the same for all."""
    estimates = [estimate(scores, method) for scores in own]
    first, draws = shared[0], np.array([scores.draws for scores in shared])
    errors = np.array([spread(each) for each in draws]) / math.sqrt(first.shrinkage)
    pairs, accelerations = np.zeros((1, 1)), None
    if len(shared) > 1:
        pairs = pair_spreads(draws)[0] / math.sqrt(first.shrinkage)
        if method == "auto":
            pairs = np.maximum(pairs, _least_error(shared, pairs))
        if method == "bca":
            deleted = np.array([scores.jackknife for scores in shared])
            accelerations = np.array([classical.acceleration(each - deleted) for each in deleted])
    values = np.array([scores.value for scores in own])
    label = "paired t" if method == "auto" else method
    return Inferred(
        estimates,
        Contrasts(
            values, errors, draws, pairs, first.df, label, first.scale.span, seed, accelerations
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
    standard_error = math.inf if scores.counts and value == math.inf else spread(draws)
    if math.isnan(value + standard_error):
        return undefined(value, draws, "percentile")
    variance = standard_error**2 / scores.shrinkage
    if scores.influence is not None or scores.counts or scores.profile or scale.padded:
        name, confidence = _choose(scores, variance)
        return Estimate(
            value, standard_error, draws, Clipped(confidence, scale.bounds, value), name
        )
    found = classical.expanded(value, draws, scale.bounds, accel, scores.df, scores.shrinkage)
    if scale.pseudo_loss is None:  # a callable, of which little is known
        deviations = defined(draws) - mean(draws)
        skewed = score_interval(value, variance, deviations, scale, scores.df, len(deviations))
        found = replace(found, confidence=Clipped(Wider(found.confidence, skewed), scale.bounds))
    return without_errors(found, scale, scores.units)


def _choose(scores: HoldoutScores, variance: float) -> tuple[str, ConfidenceDistribution]:
    value, scale, units, count = (
        scores.value,
        scores.scale,
        scores.units,
        len(defined(scores.draws)),
    )
    if counts := scores.counts:
        return from_counts(value, counts, design_effect(scores, counts, variance), scale)
    if scores.profile:
        inflation = t_quantile(Z95, scores.df) / Z95 / math.sqrt(scores.shrinkage)
        return "inverted", Inverted(
            *scores.profile(inflation), Wald(value, math.sqrt(variance), scores.df, count=count)
        )
    if scale.padded:
        padding = scores.df, scale.bounds, count, units, scale.pseudo_loss or 1.0
        if scale.is_loss or scale.bounds == POSITIVE:
            return "padded gamma", PaddedLoss(value, variance, *padding)
        if math.isfinite(scale.span):
            # Resampling m positives shows only (m - 1) / m of their variance.
            return "padded beta", Padded(value, variance * units / max(units - 1, 1), *padding)
    if scores.pivots is not None and scores.influence is not None:
        pivots = np.sort(defined(scores.pivots))
        if len(pivots) >= DEFINED_PIVOTS * len(scores.pivots):
            # A loss is studentized on its own scale; R² on that of log(1 - R²).
            bounds = UNBOUNDED if scale.is_loss else scale.bounds
            error = math.sqrt(scores.influence @ scores.influence)
            return "studentized", Studentized(
                value, error, math.inf, bounds, len(pivots), 0.0, pivots
            )
    return "t", Wald(value, math.sqrt(variance), scores.df, scale.bounds, count)


def design_effect(scores: HoldoutScores, counts: Counts, variance: float) -> float:
    """How many rows are worth one independent row, after Korn and Graubard.

    With few errors seen the ratio of the variances cannot be measured, and it tends to the
    worst case: every unit all right or all wrong.
    """
    if scores.influence is None:  # the rows are independent
        return 1.0
    effect, units = counts.rows / scores.units, informative(scores.influence)
    if counts.variance > 0 and variance > 0:
        effect *= (variance / counts.variance / effect) ** (units / (units + 0.5))
    return effect * (t_quantile(Z95, scores.df) / Z95) ** 2
