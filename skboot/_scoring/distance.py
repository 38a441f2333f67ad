"""Simulate a calibration error under other true values, since noise alone gives it a size."""

from functools import partial

import numpy as np

from skboot._metrics.kernel import Kernel
from skboot._metrics.smooth import CalibrationError
from skboot._metrics.survival import AtHorizon
from skboot._sampling.batches import batch_size
from skboot._sampling.schemes import Units
from skboot._sampling.seeds import INFERENCE, stream
from skboot._scoring.scores import Profile
from skboot._typing import Array

SIMULATIONS, TRUTHS = 400, 9
REACH = 4  # of the smallest truth below the estimate, in sizes of the noise


def profile_of(kernel: Kernel | None, weights: Array, scheme: Units, seed: int) -> Profile | None:
    inner = kernel.inner if isinstance(kernel, AtHorizon) else kernel
    if not isinstance(inner, CalibrationError):
        return None

    def sums(counts: Array) -> Array:
        own = scheme.per_row(counts) * weights
        return inner.reduce(
            own * kernel.censoring.factors(own) if isinstance(kernel, AtHorizon) else own
        )

    rng, size = stream(seed, INFERENCE), batch_size(scheme.n_rows)
    sizes = (min(size, SIMULATIONS - at) for at in range(0, SIMULATIONS, size))
    drawn = np.hstack([sums(scheme.counts(rng, each)) for each in sizes])
    return partial(_profile, inner, sums(np.ones((1, scheme.n_units))), drawn)


def _profile(
    kernel: CalibrationError, seen: Array, drawn: Array, inflation: float
) -> tuple[Array, Array, int]:
    """Each true curve has the observed one's shape, but lies nearer to the diagonal."""
    gaps = kernel.gaps(seen)
    value, noise = kernel.size(gaps, seen).item(), inflation * (kernel.gaps(drawn) - gaps)
    reach = REACH * np.nanmean(kernel.size(noise, drawn))
    truths = np.linspace(max(value - reach, 0), value, TRUTHS)
    shape = gaps / value if value else np.ones_like(gaps)
    reached = [np.mean(kernel.size(truth * shape + noise, drawn) >= value) for truth in truths]
    return truths, np.array(reached), SIMULATIONS
