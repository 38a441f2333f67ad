"""Intervals and differences around the estimates from out-of-bag resamples."""

import math
from collections.abc import Sequence

import numpy as np

from skboot._checks import warn
from skboot._inference.contrasts import Contrasts, Inferred, if_equal
from skboot._inference.distributions import (
    Clipped,
    ConfidenceDistribution,
    Inverted,
    Linear,
    Padded,
    PaddedLoss,
    Wald,
)
from skboot._inference.estimate import Estimate, undefined, whole_range
from skboot._inference.small_samples import (
    from_counts,
    informative,
    own_df,
    score_interval,
    unseen_error,
    without_errors,
)
from skboot._inference.variance import variance_of
from skboot._sampling.evidence import FEWEST_DF
from skboot._scoring.scores import RefitScores
from skboot._typing import Array

UNKNOWN_EFFECT = 2.0  # where no variance was seen: the most that the cross term can do


def infer_out_of_bag(scores: Sequence[RefitScores], method: str, seed: int) -> Inferred:
    method = "cross-validated" if method == "auto" else method
    variance, scale = variance_of(scores, method.startswith(".632")), scores[0].scale
    # The seed's noise in a variance, as the degrees of freedom of a sum of squares.
    noise, downside = (
        np.where(each > 0, 2 * variance.value**2 / each, np.inf)
        for each in (variance.noise, variance.downside)
    )
    evenness, df = np.array([(each.evidence.evenness, each.evidence.df) for each in scores]).T
    variances, jitter = (
        variance.value / np.minimum.outer(evenness, evenness),
        np.sqrt(variance.jitter),
    )
    estimates = [
        _estimate(own, method, variances[i, i], noise[i, i], jitter[i, i])
        for i, own in enumerate(scores)
    ]
    values, errors = np.array([each.value for each in scores]), np.sqrt(variances.diagonal())
    apart = ~np.eye(len(scores), dtype=bool)
    pairs = if_equal(np.sqrt(variances * apart), values, scale.bounds)
    # Two models without errors may yet differ.
    pairs[np.outer(errors == 0, errors == 0) & apart] = max(map(unseen_error, scores))
    df = 1 / (1 / np.minimum.outer(df, df) + 1 / downside)
    draws = np.array([each.draws for each in estimates])
    return Inferred(
        estimates,
        Contrasts(
            values,
            errors,
            draws,
            pairs,
            df,
            method,
            scale.bounds,
            seed,
            jitter=jitter,
            is_cautious=True,
        ),
    )


def tail_df(influence: Array) -> float:
    """Satterthwaite's degrees of freedom of a sum of squares: few, if few units dominate it."""
    n, units = len(influence), max(informative(influence), 1)
    return min(n - 1, 2 / max(1 / units - 1 / n, 1e-12))


def _estimate(
    scores: RefitScores, method: str, variance: float, seed_df: float, jitter: float
) -> Estimate:
    value, scale, error = scores.value, scores.scale, math.sqrt(variance)
    draws = scores.draws if scores.reported is None else scores.reported
    if scores.counts and value == math.inf:
        error = math.inf
    if math.isnan(value + error):
        return undefined(value, draws, method)
    if own_df(scores) < FEWEST_DF:
        return whole_range(value, draws, scale.bounds)
    if scores.overfit > 2 * error:
        warn(
            f"method={method!r} is too optimistic here: the model memorises its training "
            "rows, as its out-of-bag scores show. Use method='auto' or '.632+'."
        )
    confidence = Clipped(_limits(scores, variance, seed_df, jitter), scale.bounds, value)
    found = Estimate(value, error, draws, confidence, method, scores.details)
    return found if scale.padded else without_errors(found, scale, scores.evidence.units)


def _limits(
    scores: RefitScores, variance: float, seed_df: float, jitter: float
) -> ConfidenceDistribution:
    """On the scale that suits the metric's range."""
    value, scale, repeats = scores.value, scores.scale, scores.repeats
    df = own_df(scores)
    single = math.nan if repeats is None else float((repeats**2).sum(1).mean())
    if counts := scores.counts:
        effect = (
            float(np.fmax(variance / counts.variance, 1)) if counts.variance > 0 else UNKNOWN_EFFECT
        )
        name, confidence = from_counts(value, counts, effect, scale)
        return (
            confidence
            if name == "log" or math.isinf(value)
            else Linear(confidence, 1, value - counts.value)
        )
    if scores.profile:
        upper = Wald(value, math.sqrt(variance), df, count=seed_df, jitter=jitter)
        return Inverted(*scores.profile(math.sqrt(variance / single) if single > 0 else 1.0), upper)
    if not scores.out_of_bag and repeats is None:  # it rests on the scores' spread alone
        df = min(df, seed_df)
    if scale.padded and math.isfinite(scale.span):
        kind = PaddedLoss if scale.is_loss else Padded
        return kind(
            value,
            variance,
            df,
            scale.bounds,
            seed_df,
            scores.evidence.units,
            scale.pseudo_loss or 1.0,
            jitter,
        )
    if scores.out_of_bag:
        df = df if repeats is None else min(df, max(tail_df(repeats.mean(0)), 1))
    elif repeats is not None or any(scale.unseen):
        deviations = np.zeros(0) if repeats is None else repeats * math.sqrt(repeats.shape[1])
        return score_interval(value, variance, deviations, scale, df, seed_df, jitter)
    return Wald(value, math.sqrt(variance), df, scale.bounds, seed_df, jitter)
