"""Intervals for fixed predictions. The default's are built to hold with few events or no errors."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skboot._inference import classical
from skboot._inference.contrasts import Contrasts, Inferred
from skboot._inference.distributions import (
    Clipped,
    ConfidenceDistribution,
    Jeffreys,
    Padded,
    PaddedLoss,
    Percentile,
    Studentized,
    Wald,
    t_quantile,
)
from skboot._inference.estimate import Estimate, undefined
from skboot._scoring.draws import defined, pair_spreads, spread
from skboot._scoring.scores import Counts, HoldoutScores
from skboot._typing import UNBOUNDED, Array

Z95 = 1.959963984540054
UNSEEN_ROWS = 1.5  # that two models may differ on, though they agree on all that were seen
DEFINED_PIVOTS = 0.95  # the share below which there are too few distinct values to studentize


def informative(influence: Array) -> float:
    """How many units carry the variance: all if they are alike, the errors if those are rare."""
    largest = np.abs(influence).max()
    if not largest > 1e-13:
        return 0.0
    squares = (influence / largest) ** 2
    return float(squares.sum() ** 2 / (squares @ squares))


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
    scale = scores[0].scale
    if (
        not scale.of_classes
        or scale.is_loss
        or not (scale.bounds[1] == 1 or math.isinf(scale.span))
    ):
        return np.zeros_like(pairs)
    floor = UNSEEN_ROWS / min(each.units for each in scores) * (1 - np.eye(len(pairs)))
    # A ranking moves in far smaller steps than a count, so only exact agreement is suspect.
    return floor if scores[0].counts else floor * (pairs == 0)


def estimate(scores: HoldoutScores, method: str) -> Estimate:
    value, draws, bounds = scores.value, scores.draws, scores.scale.bounds
    accel = None if scores.jackknife is None else float(classical.acceleration(scores.jackknife))
    if method != "auto":
        return classical.classical(method, value, draws, bounds, accel or 0.0)
    if scores.influence is None and scores.counts is None:
        found = classical.expanded(value, draws, bounds, accel, scores.df, scores.shrinkage)
        return without_errors(found, scores.units) if scores.scale.of_classes else found
    standard_error = spread(draws)
    if math.isnan(value + standard_error):
        return undefined(value, draws, "percentile")
    name, confidence = _choose(scores, standard_error**2 / scores.shrinkage)
    return Estimate(value, standard_error, draws, Clipped(confidence, bounds, value), name)


def without_errors(found: Estimate, trials: float) -> Estimate:
    """The exact binomial interval for a classification score that no resample moves off 0 or 1."""
    if found.standard_error or found.value not in (0, 1):
        return found
    return replace(found, confidence=Jeffreys(found.value, trials), method="jeffreys")


def _choose(scores: HoldoutScores, variance: float) -> tuple[str, ConfidenceDistribution]:
    value, scale, units, count = (
        scores.value,
        scores.scale,
        scores.units,
        len(defined(scores.draws)),
    )
    if counts := scores.counts:
        effect = design_effect(scores, counts, variance)
        if counts.is_share:
            return "jeffreys", Jeffreys(value, counts.rows / effect)
        return "dirichlet", Percentile(np.sort(defined(counts.posterior(effect))))
    padding = scores.df, scale.bounds, count, units, scale.pseudo_loss
    if scale.of_classes and scale.is_loss:
        return "padded gamma", PaddedLoss(value, variance, *padding)
    if scale.of_classes and math.isfinite(scale.span):
        # Resampling m positives shows only (m - 1) / m of their variance.
        return "padded beta", Padded(value, variance * units / max(units - 1, 1), *padding)
    if scores.pivots is not None and scores.influence is not None:
        pivots = np.sort(defined(scores.pivots))
        if len(pivots) >= DEFINED_PIVOTS * len(scores.pivots):
            # R² is studentized on the scale of log(1 - R²), and a loss on its own.
            bounds = scale.bounds if math.isinf(scale.bounds[0]) else UNBOUNDED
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
