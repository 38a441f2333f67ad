"""Limits that hold with few events or no errors, with refits and without."""

import math
from dataclasses import replace

import numpy as np

from skboot._inference.distributions import (
    ConfidenceDistribution,
    Jeffreys,
    Linear,
    PaddedLoss,
    Percentile,
    Score,
    Wald,
    Wider,
)
from skboot._inference.estimate import Estimate
from skboot._scoring.draws import defined
from skboot._scoring.scores import Counts, HoldoutScores, RefitScores, Scale
from skboot._typing import Array

POSITIVE = (0, math.inf)
UNSEEN_ROWS = 1.5  # that two models may differ on, though they agree on all that were seen
UNSEEN_SHARE = 0.1  # of a misjudged row, which sets the skew where the resamples show none
UNSEEN_TAIL = 1.7  # times as far out as the worst unit
PADDED_DF = 3  # empirical: what a degree of freedom of a rare class is worth after padding
MOST_SKEW = 2.0  # that of an exponential distribution; resamples show more only through outliers


def informative(influence: Array, rounding: float = 0.0) -> float:
    """How many units carry the variance: all if they are alike, the errors if those are rare."""
    largest = np.abs(influence).max()
    if not largest > rounding:
        return 0.0
    squares = (influence / largest) ** 2
    return float(squares.sum() ** 2 / (squares @ squares))


def own_df(scores: HoldoutScores | RefitScores) -> float:
    """Limits from counts allow for a rare class already, and padded ones do so in part."""
    evidence, scale = scores.evidence, scores.scale
    if scale.counted:
        return evidence.df_of_all
    relieved = (scale.padded or any(scale.unseen)) and not evidence.is_lacking
    return min(PADDED_DF * evidence.df, evidence.df_of_all) if relieved else evidence.df


def unseen_error(scores: HoldoutScores | RefitScores) -> float:
    """The least standard error of a difference between two classifiers."""
    scale = scores.scale
    if not scale.of_classes or scale.is_loss:
        return 0.0
    return UNSEEN_ROWS * (max(scale.unseen) or (scale.bounds[1] == 1) / scores.evidence.units)


def from_counts(
    value: float, counts: Counts, effect: float, scale: Scale, count: float = math.inf
) -> tuple[str, ConfidenceDistribution]:
    """For a score of a confusion table, in which ``effect`` rows are worth one independent row.

    ``count`` is the number of draws, if they gave the effect.
    """
    if counts.is_share:
        return "jeffreys", Jeffreys(value, counts.rows / effect, count)
    if scale.bounds == POSITIVE and 0 < value < math.inf and counts.variance > 0:
        return "log", Wald(value, math.sqrt(effect * counts.variance), bounds=POSITIVE, count=count)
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


def with_unseen_tail(
    confidence: ConfidenceDistribution,
    value: float,
    variance: float,
    influence: Array,
    scale: Scale,
    block: int = 1,
) -> ConfidenceDistribution:
    """For an error without an upper bound, or a share explained without a lower one.

    A sample often holds none of the large errors that make up much of their mean. So the limit
    on that side allows for one more unit, further out than the worst that was seen. Large
    errors come in runs, so a series allows for one more ``block`` as bad as its worst.
    """
    low, high = scale.bounds
    if math.isinf(low) == math.isinf(high):
        return confidence
    side, end = (1, low) if math.isinf(high) else (-1, high)
    step = UNSEEN_TAIL * float((side * influence).max())
    if block > 1:
        sums = np.append(0, side * influence).cumsum()
        step = max(step, float((sums[block:] - sums[:-block]).max(initial=0)))
    if not (step > 0 and side * (value - end) >= 0):
        return confidence
    gamma = PaddedLoss(side * (value - end), variance, math.inf, POSITIVE, math.inf, 1.0, step)
    return Wider(confidence, Linear(gamma, side, end), side)


def without_errors(found: Estimate, scale: Scale, trials: float) -> Estimate:
    """The exact binomial interval for a score of classes that nothing moves off 0 or 1."""
    counted = scale.of_classes or scale.bounds[1] == found.value == 1
    if not counted or found.standard_error or any(scale.unseen) or found.value not in (0, 1):
        return found
    return replace(found, confidence=Jeffreys(found.value, trials), method="jeffreys")
