"""Confidence limits as functions of a normal deviate z: ``limit(-1.96), limit(1.96)`` is 95%.

A result keeps its confidence distribution, so another level costs nothing, and a p-value is the
level at which a limit reaches zero. The two cannot disagree.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from skboot._typing import UNBOUNDED, Array, Bounds


def t_quantile(z: float, df: float) -> float:
    """The t deviate with the tail probability of the normal deviate z."""
    if math.isinf(df) or z == 0:
        return z
    return math.copysign(special.stdtrit(df, special.ndtr(-abs(z))), z)


def quantile(ordered: Array, p: float) -> float:
    """``np.quantile`` of sorted values, without its overhead."""
    position = p * (len(ordered) - 1)
    low = ordered[int(position)]
    return float(low + (ordered[math.ceil(position)] - low) * (position % 1))


def quantile_noise(z: float, count: int) -> float:
    """The sampling error of a quantile of ``count`` draws, in normal deviates."""
    p, density = special.ndtr(-abs(z)), math.exp(-z * z / 2) / math.sqrt(2 * math.pi)
    return math.sqrt(p * (1 - p) / count) / density


class ConfidenceDistribution:
    def limit(self, z: float) -> float:
        raise NotImplementedError

    def z_noise(self, z: float) -> float:
        """How far another seed moves this limit, in normal deviates."""
        return 0.0

    def noise(self, z: float) -> float:
        step = self.z_noise(z)
        return (self.limit(z + step) - self.limit(z - step)) / 2 if step else 0.0

    def deviate(self, side: int) -> float:
        """The evidence that the truth is above (``side=1``) or below (-1) zero, as a z."""
        inside, outside = 37.0, -37.0  # beyond 37, a tail probability underflows
        for _ in range(50):
            middle = (inside + outside) / 2
            if side * self.limit(-side * middle) > 0:
                outside = middle
            else:
                inside = middle
        return inside


class Undefined(ConfidenceDistribution):
    def limit(self, z: float) -> float:
        return math.nan


class Unlimited(ConfidenceDistribution):
    def limit(self, z: float) -> float:
        return math.copysign(math.inf, z)


@dataclass
class Percentile(ConfidenceDistribution):
    ordered: Array

    def level(self, z: float) -> float:
        return z

    def limit(self, z: float) -> float:
        return quantile(self.ordered, special.ndtr(self.level(z)))

    def z_noise(self, z: float) -> float:
        return quantile_noise(z, len(self.ordered))


@dataclass
class Bca(Percentile):
    """Efron's BCa. ``df`` and ``stretch`` widen it as a t interval widens a normal one."""

    z0: float
    acceleration: float
    df: float = math.inf
    stretch: float = 1.0

    def level(self, z: float) -> float:
        shifted = self.z0 + t_quantile(z, self.df) * self.stretch
        room = 1 - self.acceleration * shifted
        return self.z0 + shifted / room if room > 0 else math.copysign(math.inf, shifted)


@dataclass
class Wald(ConfidenceDistribution):
    """centre ± t·SE on the scale that ``bounds`` imply: logit, log or plain."""

    centre: float
    standard_error: float
    df: float = math.inf
    bounds: Bounds = UNBOUNDED
    count: float = math.inf  # of the draws behind the error
    jitter: float = 0.0  # of the centre, with the seed

    def deviation(self, z: float) -> float:
        return t_quantile(z, self.df)

    def limit(self, z: float) -> float:
        (low, high), centre = self.bounds, self.centre
        step = self.deviation(z) * self.standard_error if self.standard_error else 0.0
        above, below = centre - low, high - centre
        if not (above > 0 and below > 0) or math.isinf(min(above, below)):
            return centre + step
        if math.isinf(below):
            return low + above * math.exp(min(step / above, 500))
        if math.isinf(above):
            return high - below * math.exp(min(-step / below, 500))
        shift = step * (high - low) / (above * below)
        return low + (high - low) * float(special.expit(math.log(above / below) + shift))

    def z_noise(self, z: float) -> float:
        moved = self.jitter / self.standard_error if self.standard_error else 0.0
        return math.hypot(z / math.sqrt(2 * self.count), moved)


@dataclass
class Studentized(Wald):
    """The bootstrap-t: the deviations come from the sorted ``pivots``."""

    pivots: Array | None = None

    def deviation(self, z: float) -> float:
        assert self.pivots is not None
        return -quantile(self.pivots, special.ndtr(-z))

    def z_noise(self, z: float) -> float:
        return quantile_noise(z, int(self.count))


@dataclass
class Score(Wald):
    """Wilson's idea for any score: a limit lies t standard errors away, by its own variance.

    ``slopes`` say how the variance grows with the score, below the centre and above it.
    """

    slopes: tuple[float, float] = (0.0, 0.0)

    def limit(self, z: float) -> float:
        t = self.deviation(z)
        shift = t * self.slopes[z > 0] / 2
        return self.centre + t * (shift + math.hypot(self.standard_error, shift))

    def z_noise(self, z: float) -> float:
        return super().z_noise(z) if self.standard_error else 0.0


@dataclass
class Inverted(ConfidenceDistribution):
    """From simulations: under each of the rising ``truths``, the share that reach the estimate."""

    truths: Array
    reached: Array
    count: int
    upper: Wald  # an estimate below what noise alone gives would put that limit too close

    def limit(self, z: float) -> float:
        if z > 0:
            return self.upper.limit(z)
        shares = np.maximum.accumulate(self.reached).clip(0.5 / self.count, 1 - 0.5 / self.count)
        return float(np.interp(z, special.ndtri(shares), self.truths))

    def z_noise(self, z: float) -> float:
        return self.upper.z_noise(z) if z > 0 else quantile_noise(z, self.count)


def jeffreys_limit(share: Any, trials: Any, z: Any) -> Any:
    """A limit for a share of successes. Where all or none succeed, Clopper and Pearson's."""
    upper, tail = np.asarray(z) > 0, special.ndtr(-np.abs(z))
    hits = np.where(upper, 1 - share, share) * trials
    misses = trials - hits
    low = np.where(
        misses < 1e-9, tail ** (1 / trials), special.betaincinv(hits + 0.5, misses + 0.5, tail)
    )
    low = low * (hits > 1e-9)
    return np.where(upper, 1 - low, low)


@dataclass
class Jeffreys(ConfidenceDistribution):
    share: float
    trials: float
    count: float = math.inf  # of the draws, if the effective number of trials comes from them

    def limit(self, z: float) -> float:
        return float(jeffreys_limit(self.share, self.trials, z))

    def z_noise(self, z: float) -> float:
        return abs(z) / math.sqrt(2 * self.count)


@dataclass
class Padded(ConfidenceDistribution):
    """An estimate and its variance, with half an unseen error and half an unseen success added.

    A sample without large errors understates both the loss and its variance. One unseen unit
    among ``units`` would cost ``pseudo_loss``. The limits are those of the beta distribution with
    the resulting moments; for a share of successes, that is close to Jeffreys' interval.
    """

    value: float
    variance: float
    df: float
    bounds: Bounds
    count: float  # of the draws behind the variance
    units: float
    pseudo_loss: float = 1.0
    jitter: float = 0.0

    def moments(self) -> tuple[float, float]:
        """The mean and variance on the scale from 0 to 1."""
        (low, high), m, size = self.bounds, self.units, self.pseudo_loss
        share = (self.value - low) / (high - low)
        added = size**2 * (share**2 + (1 - share) ** 2) / 2 * m / (m + 2)
        variance = (self.variance * (m / (high - low)) ** 2 + added) / (m + 1) ** 2
        return share + size * (0.5 - share) / (m + 1), variance

    def tail(self, z: float) -> float:
        return max(special.ndtr(-abs(t_quantile(z, self.df))), 1e-300)

    def limit(self, z: float) -> float:
        (low, high), (mean, variance) = self.bounds, self.moments()
        total, near = max(mean * (1 - mean) / variance - 1, 0.5), 1 - mean if z > 0 else mean
        reach = (high - low) * special.betaincinv(near * total, (1 - near) * total, self.tail(z))
        reach = np.nan_to_num(reach)  # SciPy gives NaN for a quantile that underflows
        return float(high - reach if z > 0 else low + reach)

    def z_noise(self, z: float) -> float:
        moved = self.jitter / math.sqrt(self.moments()[1]) / (self.bounds[1] - self.bounds[0])
        return math.hypot(z / math.sqrt(2 * self.count), moved)


class PaddedLoss(Padded):
    """The same for a mean loss, with a gamma distribution.

    If the loss has no upper bound, the upper limit adds a whole error, after Fay and Feuer.
    """

    def limit(self, z: float) -> float:
        added, size = (
            1 if z > 0 and math.isinf(self.bounds[1]) else 0.5,
            self.pseudo_loss / self.units,
        )
        mean, variance = self.value + added * size, self.variance + added * size**2
        inverse = special.gammainccinv if z > 0 else special.gammaincinv
        return float(inverse(mean**2 / variance, self.tail(z)) * variance / mean)

    def z_noise(self, z: float) -> float:
        spread = math.sqrt(self.variance + (self.pseudo_loss / self.units) ** 2 / 2)
        return math.hypot(z / math.sqrt(2 * self.count), self.jitter / spread)


@dataclass
class Wrapped(ConfidenceDistribution):
    inner: ConfidenceDistribution

    def z_noise(self, z: float) -> float:
        return self.inner.z_noise(z)


@dataclass
class Linear(Wrapped):
    """The distribution of ``factor * x + offset``."""

    factor: float
    offset: float

    def limit(self, z: float) -> float:
        return self.factor * self.inner.limit(z if self.factor > 0 else -z) + self.offset


@dataclass
class Clipped(Wrapped):
    """Limits kept within ``bounds``, and on either side of ``hold`` if that is given."""

    bounds: Bounds
    hold: float | None = None

    def limit(self, z: float) -> float:
        limit = self.inner.limit(z)
        if self.hold is not None:
            limit = max(limit, self.hold) if z > 0 else min(limit, self.hold)
        return min(max(limit, self.bounds[0]), self.bounds[1])


@dataclass
class Wider(Wrapped):
    """The further of two limits, on one ``side`` (1 or -1) or on both."""

    other: ConfidenceDistribution
    side: int = 0

    def limit(self, z: float) -> float:
        if z * self.side < 0:
            return self.inner.limit(z)
        return (max if z > 0 else min)(self.inner.limit(z), self.other.limit(z))


@dataclass
class Widened(Wrapped):
    """A distribution with an independent normal error added in quadrature."""

    centre: float
    standard_error: float
    count: float
    df: float = math.inf

    def limit(self, z: float) -> float:
        added = t_quantile(z, self.df) * self.standard_error if self.standard_error else 0.0
        reach = math.hypot(self.inner.limit(z) - self.centre, added)
        return self.centre + math.copysign(reach, z)

    def z_noise(self, z: float) -> float:
        share = (
            (z * self.standard_error / (self.limit(z) - self.centre)) ** 2
            if self.standard_error
            else 0
        )
        return math.hypot(self.inner.z_noise(z), share * z / math.sqrt(2 * self.count))


@dataclass
class Extended(Wrapped):
    """Normal tails past the last draw, so that a p-value is small there but never 0."""

    count: int
    standard_error: float

    def limit(self, z: float) -> float:
        last = -special.ndtri(1 / (self.count + 1))
        inside = min(max(z, -last), last)
        return self.inner.limit(inside) + (z - inside) * self.standard_error
