"""Limits that hold with few events or no errors, with refits and without."""

import math
from dataclasses import replace

import numpy as np

from skboot._inference.distributions import (
    ConfidenceDistribution,
    Jeffreys,
    Percentile,
    Score,
    Wald,
)
from skboot._inference.estimate import Estimate
from skboot._scoring.draws import defined
from skboot._scoring.scores import Counts, HoldoutScores, RefitScores, Scale
from skboot._typing import Array

POSITIVE = (0, math.inf)
UNSEEN_ROWS = 1.5  # that two models may differ on, though they agree on all that were seen
UNSEEN_SHARE = 0.1  # of a misjudged row, which sets the skew where the resamples show none
MOST_SKEW = 2.0  # that of an exponential distribution; resamples show more only through outliers


def informative(influence: Array) -> float:
    """How many units carry the variance: all if they are alike, the errors if those are rare."""
    largest = np.abs(influence).max()
    if not largest > 1e-13:
        return 0.0
    squares = (influence / largest) ** 2
    return float(squares.sum() ** 2 / (squares @ squares))


def unseen_error(scores: HoldoutScores | RefitScores) -> float:
    """The least standard error of a difference between two classifiers."""
    scale = scores.scale
    if not scale.of_classes or scale.is_loss:
        return 0.0
    return UNSEEN_ROWS * (max(scale.unseen) or (scale.bounds[1] == 1) / scores.units)


def from_counts(
    value: float, counts: Counts, effect: float, scale: Scale
) -> tuple[str, ConfidenceDistribution]:
    """For a score of a confusion table, in which ``effect`` rows are worth one independent row."""
    if counts.is_share:
        return "jeffreys", Jeffreys(value, counts.rows / effect)
    if scale.bounds == POSITIVE and 0 < value < math.inf and counts.variance > 0:
        return "log", Wald(value, math.sqrt(effect * counts.variance), bounds=POSITIVE)
    return "dirichlet", Percentile(np.sort(defined(counts.posterior(effect))))


def score_interval(
    value: float,
    variance: float,
    deviations: Array,
    scale: Scale,
    df: float,
    count: float,
    jitter: float = 0.0,
) -> Score:
    """For a metric of unknown form. ``deviations`` are those of its resamples, along the last axis.

    In an exponential family the variance grows with the mean as the third cumulant over the
    second. On each side, both get a share of the unseen row that would move the score that way.
    """
    n_draws, deviations = deviations.shape[-1], deviations.ravel()
    second, third = (
        float(np.mean(deviations**power)) if len(deviations) else 0.0 for power in (2, 3)
    )
    third = float(np.clip(third, -MOST_SKEW * second**1.5, MOST_SKEW * second**1.5))
    # The skewness of B draws has a variance of 6/B, and counts as far as it stands out from that.
    third *= third**2 / (third**2 + 6 * second**3 / n_draws) if third else 0
    down, up = (
        (third + UNSEEN_SHARE * step**3) / (second + UNSEEN_SHARE * step**2)
        if second or step
        else 0.0
        for step in (-scale.unseen[0], scale.unseen[1])
    )
    return Score(value, math.sqrt(variance), df, scale.bounds, count, jitter, (down, up))


def without_errors(found: Estimate, scale: Scale, trials: float) -> Estimate:
    """The exact binomial interval for a score of classes that nothing moves off 0 or 1."""
    counted = scale.of_classes or scale.bounds[1] == found.value == 1
    if not counted or found.standard_error or any(scale.unseen) or found.value not in (0, 1):
        return found
    return replace(found, confidence=Jeffreys(found.value, trials), method="jeffreys")
