"""The default intervals for fixed predictions, built to hold with few events or no errors."""

import math
from dataclasses import dataclass

import numpy as np

from skboot._inference.distributions import (
    UNBOUNDED,
    Bounds,
    ConfidenceDistribution,
    Padded,
    PaddedLoss,
    Studentized,
    Wald,
    t_quantile,
)
from skboot._inference.estimate import defined, spread
from skboot._typing import Array

Z95 = 1.959963984540054


def informative(influence: Array) -> float:
    """How many units carry the variance: all if they are alike, the errors if those are rare."""
    largest = np.abs(influence).max()
    if not largest > 1e-13:
        return 0.0
    squares = (influence / largest) ** 2
    return float(squares.sum() ** 2 / (squares @ squares))


@dataclass
class Sample:
    """One metric of one model on a test set."""

    value: float
    draws: Array
    bounds: Bounds
    influence: Array  # of each unit, centred
    df: float
    shrinkage: float

    @property
    def variance(self) -> float:
        return spread(self.draws) ** 2 / self.shrinkage

    @property
    def count(self) -> int:
        return len(defined(self.draws))


def design_effect(sample: Sample, independent: float, worst: float) -> float:
    """How many rows are worth one independent row, after Korn and Graubard.

    ``independent`` is the variance that such rows would give. With few errors seen the ratio
    cannot be measured, and it tends to ``worst``: every unit all right or all wrong.
    """
    effect, units = worst, informative(sample.influence)
    if independent > 0 and sample.variance > 0:
        effect *= (sample.variance / independent / worst) ** (units / (units + 0.5))
    return effect * (t_quantile(Z95, sample.df) / Z95) ** 2


def padded(
    sample: Sample, units: float, pseudo_loss: float, loss: bool = False
) -> ConfidenceDistribution:
    # Resampling m positives shows only (m - 1) / m of their variance.
    variance = sample.variance * (1 if loss else units / max(units - 1, 1))
    kind = PaddedLoss if loss else Padded
    return kind(sample.value, variance, sample.df, sample.bounds, sample.count, units, pseudo_loss)


def studentized(sample: Sample, pivots: Array) -> ConfidenceDistribution:
    """The bootstrap-t; for R², on the scale of log(1 - R²)."""
    error = math.sqrt(sample.influence @ sample.influence)
    ordered = np.sort(defined(pivots))
    if len(ordered) < 0.95 * len(pivots):  # too few distinct values to studentize
        return wald(sample)
    bounds = sample.bounds if math.isinf(sample.bounds[0]) else UNBOUNDED
    return Studentized(sample.value, error, math.inf, bounds, len(ordered), 0.0, ordered)


def wald(sample: Sample) -> ConfidenceDistribution:
    return Wald(sample.value, math.sqrt(sample.variance), sample.df, sample.bounds, sample.count)
