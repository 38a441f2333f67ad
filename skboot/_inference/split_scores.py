"""Intervals from split scores alone: their percentiles, or Nadeau and Bengio's corrected t."""

import math

import numpy as np

from skboot._checks import warn
from skboot._inference.classical import classical
from skboot._inference.contrasts import Contrasts, Inferred, if_equal
from skboot._inference.distributions import Clipped, Wald
from skboot._inference.estimate import Estimate, undefined, whole_range
from skboot._sampling.design import Kind
from skboot._sampling.evidence import Evidence
from skboot._scoring.draws import defined, mean, pair_spreads, spread
from skboot._typing import Array, Bounds

UNKNOWN = Evidence(math.inf, math.inf, 1.0, math.inf, math.inf)  # where only the scores are known
FEW_SCORES = 20  # below this, percentiles say nothing about a 95% range


def percentiles(scores: Array, bounds: Bounds, seed: int) -> Inferred:
    """``scores`` has shape (models, splits)."""
    estimates = [classical("percentile", mean(own), own, bounds) for own in scores]
    values, errors = np.array([(each.value, each.standard_error) for each in estimates]).T
    pairs = pair_spreads(scores)[0]
    return Inferred(
        estimates,
        Contrasts(
            values, errors, scores, pairs, np.inf, "percentile", bounds, seed, is_cautious=True
        ),
    )


def from_split_scores(
    scores: Array, bounds: Bounds, kind: Kind, ratio: float, seed: int, evidence: Evidence = UNKNOWN
) -> Inferred:
    """``ratio`` is that of the test units to the training units."""
    counts = np.isfinite(scores).sum(1)
    # With one test set, the spread is the training noise itself and needs no correction.
    ratio, weight = (1.0, 0.0) if kind == Kind.FIXED_TEST else (ratio, 1.0)
    ratio, weight = ratio / evidence.evenness, weight / evidence.evenness
    errors = np.array([spread(own) for own in scores]) * np.sqrt(weight / counts + ratio)

    def estimate(own: Array, corrected: float) -> Estimate:
        count, centre = len(defined(own)), mean(own)
        if kind != Kind.FOLDS and count >= FEW_SCORES:
            return classical("percentile", centre, own, bounds)
        method, error = "corrected t", corrected
        if kind != Kind.FOLDS:
            method, error = "t range", spread(own) * math.sqrt(1 + 1 / max(count, 1))
        if math.isnan(error):
            return undefined(centre, own, method)
        if evidence.is_lacking:
            return whole_range(centre, own, bounds)
        t = Wald(
            centre,
            error,
            min(count - 1, evidence.df),
            count=count,
            jitter=spread(own) / math.sqrt(count),
        )
        return Estimate(centre, error, own, Clipped(t, bounds), method)

    if kind == Kind.UNKNOWN and scores.shape[1] < FEW_SCORES:
        warn(
            f"{scores.shape[1]} scores are too few for percentiles, so this is a wide t range. "
            "If they come from cross-validation, pass cv= for the corrected t interval."
        )
    if kind == Kind.FIXED_TEST and len(scores) > 1:
        warn(
            "These comparisons hold for this one test set only. To include its sampling error, "
            "pass the finalists to compare_estimators."
        )
    estimates = [estimate(own, error) for own, error in zip(scores, errors, strict=True)]
    spreads, shared = pair_spreads(scores)
    values = adjusted_means(scores)
    pairs = if_equal(spreads * np.sqrt(weight / shared + ratio), values, bounds)
    df, jitter = np.maximum(shared - 1, 1).clip(max=evidence.df), spreads / np.sqrt(shared)
    return Inferred(
        estimates,
        Contrasts(
            values,
            errors,
            scores,
            pairs,
            df,
            "corrected t",
            bounds,
            seed,
            jitter=jitter,
            is_cautious=True,
        ),
    )


def adjusted_means(scores: Array) -> Array:
    """Each model's mean score, allowing for how hard the splits were that it has no score on."""
    known = np.isfinite(scores)
    values = np.where(known, scores, 0)
    own = values.sum(1) / known.sum(1)
    if (known == known[0]).all():
        return own
    ease = np.where(known, scores - own[:, None], 0).sum(0) / np.maximum(known.sum(0), 1)
    for _ in range(20):  # alternate between the models' and the splits' effects
        own = np.where(known, scores - ease, 0).sum(1) / known.sum(1)
        ease = np.where(known, scores - own[:, None], 0).sum(0) / np.maximum(known.sum(0), 1)
    return own + ease.sum() / known.any(0).sum()
