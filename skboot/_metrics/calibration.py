"""Calibration in one number: observed over expected events, and the slope and the intercept."""

from functools import cached_property

import numpy as np
from scipy.special import logit

from skboot._metrics.kernel import Kernel, SumKernel
from skboot._metrics.losses import EPS
from skboot._metrics.sample import Sample
from skboot._typing import Array


class ObservedOverExpected(SumKernel):
    def __init__(self, sample: Sample) -> None:
        self.features = np.array([sample.y, sample.predicted], dtype=float)
        self.pseudo_loss = 1 / max(self.features[1].mean(), EPS)

    def finish(self, sums: Array) -> Array:
        return sums[0] / sums[1]

    def slopes(self, sums: Array) -> Array:
        return np.array([1, -self.finish(sums)]) / sums[1]


class Calibration(Kernel):
    """A logistic regression of the outcome on the predicted logit.

    Gives the slope; or, with ``slope=False``, the intercept when the slope is held at 1.
    """

    def __init__(self, sample: Sample, slope: bool) -> None:
        y, proba = sample.y, sample.predicted.astype(float)
        self.y, self.x, self.slope = y, logit(proba.clip(EPS, 1 - EPS)), slope
        self.design = np.stack([np.ones(len(y)), self.x][: 1 + slope])
        self.products = (self.design[:, None] * self.design).reshape(-1, len(y))
        self.offset = 0 if slope else self.x

    def _solvable(self, weights: Array) -> Array:
        """A finite fit needs both classes and, for the slope, logits that overlap."""
        ends = []
        for label in 0, 1:
            x, used = self.x[self.y == label], weights[:, self.y == label] > 0
            low = np.where(used, x, np.inf).min(1, initial=np.inf)
            ends.append((low, np.where(used, x, -np.inf).max(1, initial=-np.inf)))
        (low0, high0), (low1, high1) = ends
        return (low0 < high1) & (low1 < high0) if self.slope else np.isfinite(low0 + low1)

    def _derivatives(self, coef: Array, weights: Array) -> tuple[Array, Array, Array]:
        p = 1 / (1 + np.exp(-(coef @ self.design + self.offset)))  # three times as fast as expit
        d = len(self.design)
        hessian = ((weights * p * (1 - p)) @ self.products.T).reshape(-1, d, d)
        return p, (weights * (self.y - p)) @ self.design.T, hessian

    @cached_property
    def _of_all_rows(self) -> Array:
        return self._fit(np.ones((1, len(self.y))))[0]

    def _fit(self, weights: Array) -> Array:
        solvable = self._solvable(weights)
        # Resamples start from the fit to all rows, which saves half their steps.
        start = np.nan_to_num(self._of_all_rows) if len(weights) > 1 else np.zeros(len(self.design))
        coef = np.tile(start, (len(weights), 1))
        active = np.flatnonzero(solvable)
        for _ in range(200):
            if not len(active):
                break
            _, score, hessian = self._derivatives(coef[active], weights[active])
            hessian += 1e-14 * hessian[:, :1, :1] * np.eye(len(self.design))
            step = np.linalg.solve(hessian, score[..., None])[..., 0]
            size = np.abs(step).max(1)
            # Newton's method overshoots far from the optimum, so long steps are cut short.
            coef[active] += (
                step / np.maximum(size / (1 + np.abs(coef[active]).max(1) / 2), 1)[:, None]
            )
            active = active[size > 1e-6]  # the next step would be about its square
        solvable[active] = False
        return np.where(solvable[:, None], coef, np.nan)

    def __call__(self, weights: Array) -> Array:
        return self._fit(weights)[:, -1]

    def gradient(self, weights: Array) -> Array:
        coef = self._fit(weights[None])
        if np.isnan(coef).any():
            return np.full(len(weights), np.nan)
        p, _, hessian = self._derivatives(coef, weights[None])
        return np.linalg.pinv(hessian[0])[-1] @ self.design * (self.y - p[0])
