"""The variance of a cross-validated score, as an estimate of the final model's true score."""

import math
from dataclasses import dataclass, fields

import numpy as np

from skboot._inference.distributions import (
    Bounds,
    Clipped,
    ConfidenceDistribution,
    Padded,
    PaddedLoss,
    Wald,
)
from skboot._inference.parts import Parts
from skboot._inference.small_sample import informative
from skboot._typing import Array


@dataclass
class Components:
    """Variances, or the covariances of k models. The docs on methods give the formula."""

    pooled: Array  # over units, of their influence averaged over the repeats
    single: Array  # over units, of their influence within one repeat
    unsteady: Array  # of a unit's influence, from one repeat to another
    total: Array  # over units, of their influence within one resample
    unstable: Array  # of a unit's influence, from one resample to another
    cross: Array  # between units
    luck: Array  # of a fit's true score, from one resample to another

    @classmethod
    def of(cls, parts: Parts, scores: Array, repeats: Array | None) -> "Components":
        """``scores`` is the covariance of the out-of-bag scores. ``repeats`` holds the units'
        influence in cross-validation, with shape (models, repeats, units)."""
        p, total = parts.in_bag, parts.shared + parts.unstable
        luck = scores - (p * parts.shared + parts.unstable) / (1 - p) + parts.cross
        resampled = total, parts.unstable, parts.cross, luck
        if repeats is None:
            return cls(total, total, np.zeros_like(total), *resampled)
        mean, flat, count = repeats.mean(1), repeats.reshape(len(repeats), -1), repeats.shape[1]
        pooled, single = mean @ mean.T, flat @ flat.T / count
        return cls(pooled, single, (single - pooled) * count / (count - 1), *resampled)

    def own(self) -> "Components":
        return Components(*(getattr(self, f.name).diagonal() for f in fields(self)))

    def of_differences(self) -> "Components":
        return Components(*(differences(getattr(self, f.name)) for f in fields(self)))

    def variance(self, bagged: bool) -> Array:
        """``bagged`` says that the estimate rests on the mean out-of-bag score."""
        pooled, single, unsteady = self.pooled.clip(0), self.single.clip(0), self.unsteady.clip(0)
        cross = np.nan_to_num(self.cross / self.total).clip(0, 1)
        # Folds share the luck of a smooth learner's final fit, but not that of a chaotic one,
        # whose folds disagree nearly as much as its resamples do. Without folds, the sign is
        # that resamples agree on little.
        chaos = self.unstable / self.total if bagged else unsteady / self.unstable
        chaos = np.nan_to_num(chaos).clip(0, 1)
        return pooled + single * cross + unsteady / 5 + chaos**2 * self.luck.clip(0)


def differences(covariance: Array) -> Array:
    """The variance of each model's value minus each other's."""
    both = covariance.diagonal()[:, None] + covariance.diagonal()
    variance = both - covariance - covariance.T
    return np.where(np.abs(variance) > 1e-12 * np.abs(both), variance, 0)


def tail_df(influence: Array) -> float:
    """Satterthwaite's degrees of freedom of a sum of squares: few, if few units dominate it."""
    n, units = len(influence), max(informative(influence), 1)
    return min(n - 1, 2 / max(1 / units - 1 / n, 1e-12))


def refit_law(
    value: float,
    variance: float,
    bounds: Bounds,
    *,
    is_loss: bool,
    df: float,
    units: float,
    pseudo_loss: float,
    count: int,
    jitter: float,
) -> ConfidenceDistribution:
    """Limits on the scale that suits the metric's range; they always hold the estimate."""
    confidence: ConfidenceDistribution
    if math.isinf(bounds[1] - bounds[0]):
        confidence = Wald(value, math.sqrt(variance), df, bounds, count, jitter)
    else:
        kind = PaddedLoss if is_loss else Padded
        confidence = kind(value, variance, df, bounds, count, units, pseudo_loss, jitter)
    return Clipped(confidence, bounds, value)
