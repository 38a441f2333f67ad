"""The automatic block length of Politis and White, with Patton's correction."""

import math

import numpy as np
from scipy import fft

from skboot._typing import Array


def block_length(series: Array, kind: str) -> float:
    """The longest length that any column of ``series`` asks for."""
    columns = series.reshape(len(series), -1).T
    return max([1.0, *(_length(x, kind) for x in columns if np.isfinite(x).all() and np.ptp(x))])


def length_for_t(length: float, n: int) -> float:
    """Longer blocks, for limits whose degrees of freedom allow for a noisy variance.

    Only the variance's bias then harms coverage, and weak but lasting dependence goes unseen.
    """
    return max(min(max(2 * length, math.sqrt(n)), n / 6), length)


def _length(x: Array, kind: str) -> float:
    n = len(x)
    quiet_run = max(5, math.ceil(math.sqrt(math.log10(n))))
    most = math.ceil(math.sqrt(n)) + quiet_run
    size = fft.next_fast_len(n + most + quiet_run)
    cov = fft.irfft(np.abs(fft.rfft(x - x.mean(), size)) ** 2, size)[: most + quiet_run + 1]
    # The window reaches twice as far as the last lag before the correlations fall quiet.
    loud = np.abs(cov[1:] / cov[0]) >= 2 * math.sqrt(math.log10(n) / n)
    quiet = np.flatnonzero(np.convolve(loud, np.ones(quiet_run), "valid") == 0)
    reach = min(2 * max(int(quiet[0]), 1), most) if len(quiet) else most
    lags = np.arange(1, reach + 1)
    tapered = np.minimum(1, 2 - 2 * lags / reach) * cov[lags]
    g, big_g = cov[0] + 2 * tapered.sum(), 2 * lags @ tapered
    d = g**2 * (2 if kind == "stationary" else 4 / 3)
    longest = min(3 * math.sqrt(n), n / 3)
    return float(min((2 * big_g**2 * n / d) ** (1 / 3), longest)) if d > 0 else longest
