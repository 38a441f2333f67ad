"""What inference hands to the report."""

import math
from dataclasses import dataclass, field

from skboot._inference.distributions import (
    Clipped,
    ConfidenceDistribution,
    Linear,
    Undefined,
    Unlimited,
)
from skboot._typing import Array, Bounds

WHOLE_RANGE = "whole range"


@dataclass(frozen=True)
class Estimate:
    value: float
    standard_error: float
    draws: Array  # NaN where undefined
    confidence: ConfidenceDistribution
    method: str
    details: dict[str, float] = field(default_factory=dict)

    def rescaled(self, factor: float, offset: float) -> "Estimate":
        if (factor, offset) == (1, 0):
            return self
        multiples = {"acceleration": math.copysign(1, factor), "optimism": factor}
        details = {}
        for key, value in self.details.items():
            if key.endswith("variance"):
                details[key] = factor**2 * value
            else:
                details[key] = (
                    multiples[key] * value if key in multiples else factor * value + offset
                )
        value, draws = factor * self.value + offset, factor * self.draws + offset
        confidence = Linear(self.confidence, factor, offset)
        return Estimate(
            value, abs(factor) * self.standard_error, draws, confidence, self.method, details
        )


def undefined(value: float, draws: Array, method: str) -> Estimate:
    return Estimate(value, math.nan, draws, Undefined(), method)


def whole_range(value: float, draws: Array, bounds: Bounds) -> Estimate:
    """For a score that rests on a single unit, whose variance nothing can show."""
    return Estimate(value, math.nan, draws, Clipped(Unlimited(), bounds), WHOLE_RANGE)
