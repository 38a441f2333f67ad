"""How often each of n units is drawn, for a batch of resamples."""

import math

import numpy as np

from skboot._typing import Array

POISSON_UNITS = 150  # from here on, counts are drawn directly, a byte each


def tally(indices: Array, n: int) -> Array:
    """Count the indices in each row of a batch."""
    batch = len(indices)
    flat = indices + np.arange(0, batch * n, n)[:, None]
    return np.bincount(flat.ravel(), minlength=batch * n).reshape(batch, n)


def uniform_counts(rng: np.random.Generator, batch: int, n: int) -> Array:
    """Counts of n draws with replacement from n units."""
    if n < POISSON_UNITS:
        return tally(rng.integers(n, size=(batch, n), dtype=np.uint32), n)
    # Poisson counts, given their total, are multinomial. So draw a Poisson sample a little
    # short of n and add the missing draws: this needs two random bytes a unit and no scatter.
    rate = 1 - 2.5 / math.sqrt(n)
    raw = rng.bit_generator.random_raw(-(-batch * n // 4)).view(np.uint16)[: batch * n]
    counts, above = np.zeros(batch * n, np.uint8), np.empty(batch * n, bool)
    below = 0.0
    for k in range(8):  # a larger count is rarer than 16 bits can express
        below += math.exp(-rate) * rate**k / math.factorial(k)
        np.greater(raw, min(round(below * 2**16), 2**16) - 1, out=above)
        counts += above.view(np.uint8)
    table = counts.reshape(batch, n)
    missing = n - table.sum(axis=1, dtype=np.uint16 if n < 60_000 else np.uint32).astype(np.intp)
    table[missing < 0] = 0
    missing[missing < 0] = n
    extra = np.arange(0, batch * n, n).repeat(missing)
    np.add.at(counts, extra + rng.integers(n, size=len(extra), dtype=np.uint32), np.uint8(1))
    return table
