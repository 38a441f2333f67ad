"""Summaries of scores on resamples, which are NaN where a score is undefined."""

import math

import numpy as np

from skboot._typing import Array


def defined(draws: Array) -> Array:
    return draws[np.isfinite(draws)]


def mean(draws: Array) -> float:
    """The mean of the defined draws."""
    values = defined(draws)
    return float(values.sum() / len(values)) if len(values) else math.nan


def spread(draws: Array) -> float:
    """The standard deviation of the defined draws; exactly 0 if they differ by rounding alone."""
    values = defined(draws).astype(float, copy=False)
    if len(values) < 2:
        return math.nan
    centre = values.sum() / len(values)
    values -= centre
    deviation = math.sqrt(values @ values / (len(values) - 1))
    return deviation if deviation > 1e-14 * abs(centre) else 0.0


def pair_spreads(draws: Array) -> tuple[Array, Array]:
    """For each two rows: the spread of their difference, and how many draws define it."""
    if len(draws) <= 20:
        gaps = draws[:, None] - draws
        return np.array([[spread(gap) for gap in row] for row in gaps]), np.isfinite(gaps).sum(2)
    known = np.isfinite(draws).astype(float)
    values = np.nan_to_num(draws - np.nansum(draws, 0) / known.sum(0))  # so that little cancels
    count, first, second = known @ known.T, values @ known.T, values**2 @ known.T
    squares = second + second.T - 2 * values @ values.T - (first - first.T) ** 2 / count
    squares[squares < 1e-13 * (second + second.T)] = 0
    return np.where(count > 1, np.sqrt(squares / (count - 1)), np.nan), count
