"""Differences between subgroups, from each one's own limits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from skboot._inference.contrasts import Contrasts
from skboot._inference.distributions import Clipped, ConfidenceDistribution
from skboot._inference.estimate import WHOLE_RANGE, Estimate, undefined, whole_range
from skboot._inference.holdout import Z95
from skboot._typing import Array, Bounds

METHOD = "mover"


@dataclass
class Recovered(ConfidenceDistribution):
    """The MOVER method: each limit of a difference takes the facing limits of its terms."""

    first: Estimate
    second: Estimate
    correlation: float

    def limit(self, z: float) -> float:
        # Padded limits do not close in on the estimate, so near it they are scaled instead.
        at = math.copysign(max(abs(z), Z95), z)
        a = abs(self.first.confidence.limit(at) - self.first.value) * z / at
        b = abs(self.second.confidence.limit(-at) - self.second.value) * z / at
        reach = (
            math.sqrt(max(a * a + b * b - 2 * self.correlation * a * b, 0))
            if math.isfinite(a + b)
            else math.inf
        )
        return self.first.value - self.second.value + math.copysign(reach, z)

    def z_noise(self, z: float) -> float:
        return max(self.first.confidence.z_noise(z), self.second.confidence.z_noise(-z))


@dataclass(frozen=True)
class Unpaired(Contrasts):
    """A small subgroup's limits are far from symmetric, which a standard error would lose."""

    estimates: Sequence[Estimate] = ()
    correlations: Array = field(default_factory=lambda: np.eye(1))

    @classmethod
    def of(
        cls, estimates: Sequence[Estimate], correlations: Array, bounds: Bounds, seed: int
    ) -> "Unpaired":
        values = np.array([each.value for each in estimates])
        widths = np.array([e.confidence.limit(Z95) - e.confidence.limit(-Z95) for e in estimates])
        known = np.isfinite([each.standard_error for each in estimates])
        errors = np.where(known, widths / (2 * Z95), np.nan)
        variances = errors[:, None] ** 2 + errors**2 - 2 * correlations * np.outer(errors, errors)
        pairs = np.sqrt(variances.clip(0))
        return cls(
            values,
            errors,
            np.empty(0),
            pairs,
            math.inf,
            METHOD,
            bounds,
            seed,
            estimates=estimates,
            correlations=correlations,
        )

    def difference(self, i: int, j: int) -> Estimate:
        first, second, r = self.estimates[i], self.estimates[j], float(self.correlations[i, j])
        # Each subgroup was resampled from the same seed, so unrelated draws are paired anew.
        others = second.draws if r else np.roll(second.draws, 1)
        value, draws, span = (
            first.value - second.value,
            first.draws - others,
            self.bounds[1] - self.bounds[0],
        )
        a, b = first.standard_error, second.standard_error
        if not math.isnan(value) and WHOLE_RANGE in (first.method, second.method):
            return whole_range(value, draws, (-span, span))
        if math.isnan(value + a + b):
            return undefined(value, draws, METHOD)
        error = math.sqrt(max(a * a + b * b - 2 * r * a * b, 0))
        return Estimate(
            value, error, draws, Clipped(Recovered(first, second, r), (-span, span)), METHOD
        )
