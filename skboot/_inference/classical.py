"""The textbook intervals: percentile, basic, normal, logit and BCa."""

import math

import numpy as np
from scipy import special

from skboot._inference.distributions import (
    Bca,
    Clipped,
    ConfidenceDistribution,
    Linear,
    Percentile,
    Wald,
    Wider,
)
from skboot._inference.estimate import Estimate, undefined
from skboot._scoring.draws import defined, spread
from skboot._typing import UNBOUNDED, Array, Bounds

METHODS = ("auto", "percentile", "basic", "normal", "logit", "bca")
NEAR_BOUND = 0.75  # standard errors; the draws of a smooth statistic reach further on both sides


def acceleration(influence: Array) -> Array:
    """BCa's acceleration from centred influence values along the last axis."""
    values = np.nan_to_num(influence)
    squares = values * values
    return np.nan_to_num(np.vecdot(squares, values) / (6 * squares.sum(-1) ** 1.5))


def _median_bias(value: float, draws: Array) -> float:
    """BCa's z0. Ties count half, rounding aside."""
    near = 1e-12 * max(abs(value), float(np.ptp(draws)))
    below = ((draws < value - near).sum() + (draws <= value + near).sum()) / 2
    return float(special.ndtri(min(max(below, 0.5), len(draws) - 0.5) / len(draws)))


def classical(
    method: str, value: float, draws: Array, bounds: Bounds = UNBOUNDED, accel: float = 0.0
) -> Estimate:
    ordered, standard_error = np.sort(defined(draws)), spread(draws)
    if math.isnan(value + standard_error):
        return undefined(value, draws, method)
    confidence: ConfidenceDistribution = Percentile(ordered)
    details = {}
    if method == "basic":
        confidence = Linear(confidence, -1, 2 * value)
    elif method in ("normal", "logit"):
        confidence = Wald(
            value,
            standard_error,
            math.inf,
            bounds if method == "logit" else UNBOUNDED,
            len(ordered),
        )
    elif method == "bca":
        confidence = Bca(ordered, _median_bias(value, ordered), accel)
        details["acceleration"] = accel
    return Estimate(value, standard_error, draws, Clipped(confidence, bounds), method, details)


def expanded(
    value: float, draws: Array, bounds: Bounds, accel: float | None, df: float, shrinkage: float
) -> Estimate:
    """BCa, or percentiles without ``accel``, widened for a small number of units.

    For a normal mean this gives the t interval, where the plain versions give a z interval
    with a standard error that is too small by the root of ``shrinkage``. Near a bound of the
    statistic, the interval also holds the percentiles.
    """
    method = "expanded percentile" if accel is None else "expanded bca"
    ordered, standard_error = np.sort(defined(draws)), spread(draws)
    if math.isnan(value + standard_error):
        return undefined(value, draws, method)
    z0 = 0.0 if accel is None else _median_bias(value, ordered)
    confidence: ConfidenceDistribution = Bca(ordered, z0, accel or 0.0, df, shrinkage**-0.5)
    if min(abs(value - ordered[0]), abs(ordered[-1] - value)) < NEAR_BOUND * standard_error:
        # A bound keeps the draws to one side, and BCa would take that for bias.
        confidence = Wider(confidence, Bca(ordered, 0.0, 0.0, df, shrinkage**-0.5))
    confidence = Clipped(confidence, bounds, value)
    return Estimate(
        value, standard_error, draws, confidence, method, {"acceleration": accel} if accel else {}
    )
