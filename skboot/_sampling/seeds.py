"""One root seed a call, and independent streams from it."""

from numbers import Integral

import numpy as np

from skboot._typing import Seed

# Stream names. Each use of randomness has its own, so that none shifts another.
SPLITS, HOLDOUT, FOLDS, ESTIMATORS, RESAMPLES, INFERENCE, BALANCE, MIXING, PROBES = range(9)


def root_seed(random_state: Seed) -> int:
    if random_state is None:
        random_state = np.random.default_rng()
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(16))
    if isinstance(random_state, Integral) and random_state >= 0:
        return int(random_state)
    raise ValueError(
        "random_state must be None, a non-negative int, a RandomState or a Generator, "
        f"got {random_state!r}."
    )


def stream(seed: int, *key: int) -> np.random.Generator:
    return np.random.Generator(np.random.SFC64(np.random.SeedSequence(seed, spawn_key=key)))
