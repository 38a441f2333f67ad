"""Differences among several models on one metric, with the family-wise error under control."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from skboot._inference.classical import METHODS, classical
from skboot._inference.distributions import (
    Clipped,
    ConfidenceDistribution,
    Extended,
    Linear,
    Wald,
    Widened,
    Wrapped,
    quantile,
    quantile_noise,
)
from skboot._inference.estimate import Estimate, undefined, whole_range
from skboot._sampling.evidence import FEWEST_DF
from skboot._scoring.draws import defined, mean, spread
from skboot._typing import Array, Bounds

SIMULATIONS = 4000
PICKING = 0.5  # of the noise, which picks; less follows the real choice closer, but scores worse
DOUBT = 0.75  # the standard error of the correction for picking, as a share of it
CONTENDERS = 3  # lie within so many standard errors of the best
PRIOR_DF = 0.2  # the weight of the stated variance, against the scatter of the contenders


@dataclass
class Simultaneous(Wrapped):
    """Limits that hold for all pairs at once. ``maxima`` are sorted draws of max |z|."""

    maxima: Array
    n_pairs: int
    sides: int

    def critical(self, z: float) -> float:
        # Either model of a pair can come first, so one-sided tests also face max |z|.
        alpha = min(self.sides * special.ndtr(-z), 1)
        bonferroni = -special.ndtri(max(alpha / (2 * self.n_pairs), 1e-300))
        if alpha < 10 / len(self.maxima):
            return bonferroni
        return min(max(quantile(self.maxima, 1 - alpha), z), max(bonferroni, z))

    def limit(self, z: float) -> float:
        return self.inner.limit(math.copysign(self.critical(abs(z)), z) if z else 0.0)

    def z_noise(self, z: float) -> float:
        return math.hypot(self.inner.z_noise(z), quantile_noise(z, 2 * len(self.maxima)))


@dataclass(frozen=True)
class Contrasts:
    """k models' estimates, with the standard error of every difference."""

    values: Array
    errors: Array  # shape (k,)
    draws: Array  # shape (k, resamples)
    pair_errors: Array  # shape (k, k)
    df: Array | float
    method: str
    bounds: Bounds  # of one model's score
    seed: int
    accelerations: Array | None = None
    jitter: Array | float = 0.0  # how far another seed moves each difference
    is_cautious: bool = False  # whether the errors may exceed the scatter of the estimates

    def difference(self, i: int, j: int) -> Estimate:
        value, draws = float(self.values[i] - self.values[j]), self.draws[i] - self.draws[j]
        span, count = self.bounds[1] - self.bounds[0], len(defined(draws))
        bounds = -span, span
        if self.method in METHODS:
            accel = 0.0 if self.accelerations is None else float(self.accelerations[i, j])
            found = classical(self.method, value, draws, bounds, accel)
            if self.method in ("normal", "logit") or math.isnan(found.standard_error):
                return found
            extended = Extended(found.confidence, count, found.standard_error)
            return replace(found, confidence=Clipped(extended, bounds))
        shape = self.pair_errors.shape
        standard_error, df, jitter = (
            float(np.broadcast_to(each, shape)[i, j])
            for each in (self.pair_errors, self.df, self.jitter)
        )
        if df < FEWEST_DF and not math.isnan(value):
            return whole_range(value, draws, bounds)
        if math.isnan(value + standard_error):
            return undefined(value, draws, self.method)
        confidence = Clipped(
            Wald(value, standard_error, df, count=max(count, 1), jitter=jitter), bounds
        )
        return Estimate(value, standard_error, draws, confidence, self.method)

    def rescaled(self, factor: float, offset: float) -> "Contrasts":
        ends = [factor * end + offset for end in self.bounds]
        size, accelerations = abs(factor), self.accelerations
        return replace(
            self,
            values=factor * self.values + offset,
            errors=size * self.errors,
            draws=factor * self.draws + offset,
            pair_errors=size * self.pair_errors,
            bounds=(min(ends), max(ends)),
            accelerations=None if accelerations is None else np.sign(factor) * accelerations,
            jitter=size * self.jitter,
        )

    @cached_property
    def usable(self) -> Array:
        return np.flatnonzero(np.isfinite(self.values + self.errors))

    def _noise(self, models: Array) -> Array:
        """Normal draws, shape (models, simulations), with the estimates' joint errors."""
        own = self.errors[models] ** 2
        pairs = self.pair_errors[np.ix_(models, models)] ** 2
        covariance = np.nan_to_num((own[:, None] + own - pairs) / 2)
        scales, axes = np.linalg.eigh(covariance)
        normal = np.random.default_rng(self.seed).standard_normal((len(models), SIMULATIONS))
        return (axes * np.sqrt(scales.clip(0))) @ axes.T @ normal

    def _running_maxima(self, models: Array) -> Array:
        """Row r holds draws of the largest |z| among the pairs of the first r + 1 models."""
        noise = self._noise(models)
        gram = noise @ noise.T / SIMULATIONS
        variance = gram.diagonal()[:, None] + gram.diagonal() - 2 * gram
        scale = np.where(variance > 1e-10 * gram.max(), variance, np.inf) ** -0.5
        unit = math.sqrt(gram.max()) or 1.0
        noise, scale = (noise / unit).astype(np.float32), (scale * unit).astype(np.float32)
        maxima = np.zeros(noise.shape, np.float32)
        for r in range(1, len(models)):
            gaps = noise[:r] - noise[r]
            gaps *= scale[r, :r, None]
            maxima[r] = np.maximum(np.abs(gaps, out=gaps).max(0), maxima[r - 1])
        return maxima

    @cached_property
    def _maxima(self) -> Array:
        by_value = self.usable[np.argsort(self.values[self.usable], kind="stable")]
        return np.sort(self._running_maxima(by_value)[-1])

    def simultaneous(
        self, confidence: ConfidenceDistribution, sides: int
    ) -> ConfidenceDistribution:
        k = len(self.usable)
        return (
            confidence if k < 3 else Simultaneous(confidence, self._maxima, k * (k - 1) // 2, sides)
        )

    def step_down(self, best: int) -> Array:
        """Adjusted p-values of each model against the best, by step-down max-t.

        The best was picked by the data, so the family is all pairs. A model that has been
        told from the best leaves the family.
        """
        pvalues = np.full(len(self.values), np.nan)
        pvalues[best] = 1
        others = self.usable[self.usable != best]
        if best not in self.usable or not len(others):
            return pvalues
        z = np.array([self._deviate(best, j) for j in others])
        order = np.argsort(z, kind="stable")
        others, z = others[order], z[order]
        alone = 2 * special.ndtr(-z)
        maxima = self._running_maxima(np.append(best, others))[1:]
        size = np.arange(2, len(others) + 2)
        bonferroni = np.minimum(alone * size * (size - 1) / 2, 1)
        exceeded = (maxima >= z[:, None]).sum(1)
        adjusted = np.where(exceeded < 10, bonferroni, exceeded / SIMULATIONS)
        adjusted = adjusted.clip(alone, bonferroni)
        pvalues[others] = np.fmax.accumulate(adjusted[::-1])[::-1]
        return pvalues

    def _deviate(self, i: int, j: int) -> float:
        found = self.difference(i, j)
        if math.isnan(found.standard_error):
            return 0.0
        side = 1 if found.value > 0 else -1
        return max(found.confidence.deviate(side), 0.0)

    def corrected_best(self, ideal: float, best: int) -> float:
        """The best model's score, less what it gained by being picked.

        Adding some noise to the estimates and subtracting more of it gives two independent
        copies of them, as the rows in and out of a bag do. One picks; the other scores.
        """
        if best not in self.usable:
            return float(self.values[best])
        models = self.usable[np.argsort(self.values[self.usable], kind="stable")]
        noise, values = self._noise(models), self.values[models, None]
        if self.is_cautious:
            noise = noise * math.sqrt(self._noise_share(models, noise, best))
        noise = np.hstack([noise, -noise])
        picked = merit(values + PICKING * noise, ideal).argmax(0)
        corrected = np.take_along_axis(values - noise / PICKING, picked[None], 0).mean()
        both = np.array([corrected, self.values[best]])
        return float(both[merit(both, ideal).argmin()])

    def _noise_share(self, models: Array, noise: Array, best: int) -> float:
        """How much of the noise's variance is real: contenders scatter at least by their noise."""
        gaps = np.abs(self.values[models] - self.values[best])
        is_near = gaps <= CONTENDERS * self.pair_errors[best, models]
        near = models[is_near]
        if not np.nan_to_num(self.pair_errors[np.ix_(near, near)]).any():
            return 1.0
        covariance = np.cov(noise[is_near] - noise[is_near].mean(0))
        df = np.trace(covariance) ** 2 / (covariance**2).sum()
        seen = len(near) * self.values[near].var() / np.trace(covariance)
        return float(min((PRIOR_DF + df * seen) / (PRIOR_DF + df), 1))


@dataclass(frozen=True)
class Inferred:
    """One metric for every model. One model is a comparison of one."""

    estimates: list[Estimate]
    contrasts: Contrasts


def _standardised(draws: Array) -> Array:
    """Rows of mean 0 and length 1, or of zeros if they do not vary."""
    deviations = np.nan_to_num(draws - np.array([[mean(own)] for own in draws]), posinf=0, neginf=0)
    varies = np.array([[spread(own) > 0] for own in draws])
    return np.where(varies, deviations / np.linalg.norm(deviations, axis=1, keepdims=True), 0)


def correlations(draws: Array) -> Array:
    found = _standardised(draws) @ _standardised(draws).T
    np.fill_diagonal(found, 1)
    return found


def simultaneous_deviate(draws: Array, level: float, seed: int) -> float:
    """The z at which the limits of all the rows of ``draws`` hold at once."""
    scales, axes = np.linalg.eigh(correlations(draws))
    normal = np.random.default_rng(seed).standard_normal((len(draws), SIMULATIONS))
    varies = _standardised(draws).any(1)
    largest = np.abs((axes * np.sqrt(scales.clip(0)) @ axes.T @ normal)[varies]).max(0, initial=0)
    return max(float(np.quantile(largest, level)), -special.ndtri((1 - level) / 2))


def after_picking(found: Estimate, corrected: float, bounds: Bounds) -> Estimate:
    """The winner's own interval, moved by the correction and widened by the doubt about that."""
    shift = corrected - found.value
    if not math.isfinite(shift):
        return found
    doubt = DOUBT * abs(shift)
    moved = Widened(Linear(found.confidence, 1, shift), corrected, doubt, math.inf)
    error = math.hypot(found.standard_error, doubt)
    confidence = Clipped(moved, bounds, corrected) if math.isfinite(error) else found.confidence
    return Estimate(corrected, error, found.draws + shift, confidence, found.method)


def if_equal(errors: Array, values: Array, bounds: Bounds) -> Array:
    """The standard errors of differences, were both models at their midpoint, as a test supposes.

    A score varies less near its bounds, so a pair that is far apart by chance looks too sure.
    """
    room = (values - bounds[0]) * (bounds[1] - values)
    gain = (values[:, None] - values) ** 2 / (2 * (room[:, None] + room))
    return errors * np.sqrt(1 + np.nan_to_num(gain).clip(0, 1))


def merit(values: Array, ideal: float) -> Array:
    """Larger is better; an undefined value is the worst."""
    merits = math.copysign(1, ideal) * values if math.isinf(ideal) else -np.abs(values - ideal)
    return np.where(np.isnan(merits), -np.inf, merits)
