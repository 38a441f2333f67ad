"""Intervals and differences around the estimates from out-of-bag resamples."""

import math
from collections.abc import Sequence

import numpy as np

from skboot._checks import warn
from skboot._inference.contrasts import Contrasts, Inferred, if_equal
from skboot._inference.distributions import (
    Clipped,
    ConfidenceDistribution,
    Padded,
    PaddedLoss,
    Wald,
)
from skboot._inference.estimate import Estimate, undefined
from skboot._inference.holdout import UNSEEN_ROWS, informative, without_errors
from skboot._inference.variance import variance_of
from skboot._scoring.scores import RefitScores
from skboot._typing import Array


def infer_out_of_bag(scores: Sequence[RefitScores], method: str, seed: int) -> Inferred:
    method = "cross-validated" if method == "auto" else method
    variance, scale = variance_of(scores, method.startswith(".632")), scores[0].scale
    # The seed's noise in a variance, as the degrees of freedom of a sum of squares.
    seed_df = np.where(variance.noise > 0, 2 * variance.value**2 / variance.noise, np.inf)
    jitter = np.sqrt(variance.jitter)
    estimates = [
        _estimate(own, method, variance.value[i, i], seed_df[i, i], jitter[i, i])
        for i, own in enumerate(scores)
    ]
    values, errors = np.array([each.value for each in scores]), np.sqrt(variance.value.diagonal())
    apart = ~np.eye(len(scores), dtype=bool)
    pairs = if_equal(np.sqrt(variance.value * apart), values, scale.bounds)
    if scale.of_classes and scale.bounds[1] == 1:  # two models without errors may yet differ
        pairs[np.outer(errors == 0, errors == 0) & apart] = UNSEEN_ROWS / scores[0].units
    df = 1 / (1 / max(scores[0].n_units - 1, 1) + 1 / seed_df)
    draws = np.array([each.draws for each in estimates])
    return Inferred(
        estimates,
        Contrasts(values, errors, draws, pairs, df, method, scale.span, seed, jitter=jitter),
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
    if math.isnan(value + error):
        return undefined(value, draws, method)
    if scores.overfit > 2 * error:
        warn(
            f"method={method!r} is too optimistic here: the model memorises its training "
            "rows, as its out-of-bag scores show. Use method='auto' or '.632+'."
        )
    df: float = max(scores.n_units - 1, 1)
    if not scores.out_of_bag and scores.repeats is None:  # it rests on the scores' spread alone
        df = min(df, seed_df)
    confidence: ConfidenceDistribution
    if scale.of_classes and math.isfinite(scale.span):
        kind = PaddedLoss if scale.is_loss else Padded
        confidence = kind(
            value, variance, df, scale.bounds, seed_df, scores.units, scale.pseudo_loss, jitter
        )
    else:
        if scores.out_of_bag and scores.repeats is not None:
            df = max(tail_df(scores.repeats.mean(0)), 1)
        confidence = Wald(value, error, df, scale.bounds, seed_df, jitter)
    found = Estimate(
        value, error, draws, Clipped(confidence, scale.bounds, value), method, scores.details
    )
    return (
        without_errors(found, scores.units)
        if scale.of_classes and math.isinf(scale.span)
        else found
    )
