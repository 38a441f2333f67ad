"""Influence values by deleting units."""

from collections.abc import Callable

import numpy as np

from skboot._sampling.batches import CACHE_CELLS
from skboot._sampling.partition import shuffled_by_stratum
from skboot._sampling.schemes import Units
from skboot._typing import Array

EXACT_UNITS = 2000
PARTS = 200


def jackknife(score: Callable[[Array], Array], units: Units, rng: np.random.Generator) -> Array:
    """Influence values of shape (values, deletions). ``score`` takes 0/1 counts of the units.

    Many units are deleted in random parts: skewness, which is what BCa needs, adds up.
    """
    n, exact = units.n_units, units.n_units <= EXACT_UNITS
    part = np.arange(n)
    if not exact:
        part[shuffled_by_stratum(units, rng)] = np.arange(n) % PARTS
    deleted = np.arange(n if exact else PARTS)
    batches = np.array_split(deleted, min(len(deleted), 1 + len(deleted) * n // CACHE_CELLS))
    values = np.hstack([score((part != batch[:, None]).view(np.uint8)) for batch in batches])
    known = np.isfinite(values)
    middle = np.where(known, values, 0).sum(1, keepdims=True) / known.sum(1, keepdims=True)
    values = np.where(known, middle - values, 0)
    if not exact:
        return values
    return np.array([units.centre(row) for row in values]) * (1 - 1 / units.sizes[units.stratum])
