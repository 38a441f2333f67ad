"""The mean score over sites whose true scores differ, and the range to expect at a new one."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy import special

from skboot._inference.distributions import Clipped, Percentile
from skboot._inference.estimate import Estimate, undefined
from skboot._inference.holdout import Z95
from skboot._sampling.seeds import INFERENCE, stream
from skboot._typing import Array, Bounds

SIMULATIONS, NODES, FEWEST_SITES = 10_000, 9, 3
Transform = Callable[[Array], Array]


def _scale(bounds: Bounds, of_events: bool) -> tuple[Transform, Transform]:
    """To and from a scale on which a site's variance depends little on its score."""
    low, high = bounds
    if math.isfinite(high - low):
        return (
            lambda x: np.arcsin(np.sqrt((x - low) / (high - low))),
            lambda t: low + (high - low) * np.sin(t.clip(0, np.pi / 2)) ** 2,
        )
    if math.isfinite(low) and of_events:
        return lambda x: np.sqrt(x - low), lambda t: low + t.clip(0) ** 2
    if math.isfinite(low):
        return lambda x: np.log(x - low), lambda t: low + np.exp(t)
    if math.isfinite(high):
        return lambda x: -np.log(high - x), lambda t: high - np.exp(-t)
    return np.asarray, np.asarray


def over_sites(
    sites: Sequence[Estimate], bounds: Bounds, of_events: bool, seed: int
) -> tuple[Estimate, Estimate]:
    """The summary, and the score at a new site. ``of_events`` marks a score that counts them.

    With few sites the variance between them is hardly known, so both are averaged over its
    confidence distribution: the values at which Cochran's Q equals a chi-squared draw.
    """
    forward, back = _scale(bounds, of_events)
    table = np.array(
        [
            (e.value, e.confidence.limit(-Z95), e.confidence.limit(Z95), e.standard_error)
            for e in sites
        ]
    )
    centres, low, high = forward(table[:, :3].clip(*bounds)).T
    sides = np.where((centres == low) | (centres == high), 1, 2)  # a perfect score has one
    variances = ((high - low) / (sides * Z95)) ** 2
    used = np.isfinite(centres + variances + table[:, 3]) & (variances > 0)
    own = np.where(used, table[:, 0], np.nan)
    if used.sum() < FEWEST_SITES:
        return undefined(math.nan, own, "random effects"), undefined(math.nan, own, "prediction")
    centres, variances = centres[used], variances[used]

    between = np.append(0, (centres.var() + variances.min()) * np.geomspace(1e-5, 1e5, 400))
    weights = 1 / (variances + between[:, None])
    means = weights @ centres / weights.sum(1)
    q = (weights * (centres - means[:, None]) ** 2).sum(1)

    def at(values: Array, draws: Array | int) -> Array:
        return np.asarray(np.interp(draws, q[::-1], values[::-1]))

    rng, df = stream(seed, INFERENCE), len(centres) - 1
    drawn = rng.chisquare(df, SIMULATIONS)
    mean = at(means, drawn) + rng.standard_normal(SIMULATIONS) * at(weights.sum(1) ** -0.5, drawn)
    deviation = np.sqrt(at(between, drawn))
    new = back(mean + rng.standard_normal(SIMULATIONS) * deviation)
    nodes, masses = special.roots_hermitenorm(NODES)

    def on_own_scale(centre: Array, deviation: Array) -> Array:
        """The mean of the sites' scores, which turning back their centre would miss."""
        sites = np.asarray(centre)[..., None] + np.multiply.outer(deviation, nodes)
        return np.asarray(back(sites) @ masses / masses.sum())

    value = float(on_own_scale(at(means, df), np.sqrt(at(between, df))))  # Paule and Mandel's

    def estimate(draws: Array, method: str) -> Estimate:
        ordered = np.sort(draws)
        error = float(np.subtract(*np.quantile(ordered, [0.8413, 0.1587])) / 2)
        return Estimate(value, error, own, Clipped(Percentile(ordered), bounds, value), method)

    return estimate(on_own_scale(mean, deviation), "random effects"), estimate(new, "prediction")
