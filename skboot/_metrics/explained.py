"""R² and its kin: the share of the best constant prediction's loss that the model removes."""

import numpy as np
from scipy.special import xlogy

from skboot._metrics import losses
from skboot._metrics.kernel import Kernel, SumKernel
from skboot._metrics.means import unpaired
from skboot._metrics.ranking import running
from skboot._metrics.sample import Sample
from skboot._metrics.table import ROUNDING
from skboot._typing import Array


def _explained(left: Array, total: Array) -> Array:
    """The mean over outputs, along the first axis. ``total`` is 0 where an output is constant.

    As in scikit-learn such an output scores 1 if it is predicted exactly, and else 0. If all
    are constant there is nothing to explain.
    """
    each = np.where(total > 0, 1 - left / total, left == 0)
    return np.where((total > 0).any(0), each.sum(0) / len(each), np.nan)


class RSquared(SumKernel):
    """With ``unbiased``, a constant error is forgiven: that is the explained variance."""

    def __init__(self, sample: Sample, unbiased: bool = False) -> None:
        self.y, self.predicted = y, predicted = sample.amounts()
        # Centred, so that the sums of squares do not cancel.
        centred, errors = (y - y.mean(0)).T, (y - predicted).T
        errors = errors - errors.mean(-1, keepdims=True) if unbiased else errors
        rows = [errors**2, centred, centred**2, *([errors] if unbiased else [])]
        self.features, self.n_sums = np.vstack([*rows, np.ones(len(y))]), len(rows)

    def _parts(self, sums: Array) -> tuple[Array, Array, Array, Array]:
        squares, first, second, *errors = sums[:-1].reshape(self.n_sums, -1, *sums.shape[1:])
        mean, bias = first / sums[-1], errors[0] / sums[-1] if errors else np.zeros(1)
        spread = second - first * mean
        residual = squares - bias**2 * sums[-1] if errors else squares
        return residual, np.where(spread > ROUNDING * second, spread, 0), mean, bias

    def finish(self, sums: Array) -> Array:
        return _explained(*self._parts(sums)[:2])

    def slopes(self, sums: Array) -> Array:
        residual, spread, mean, bias = self._parts(sums)
        by_residual = np.where(spread > 0, -1 / spread, 0)
        by_spread = residual * by_residual**2
        parts = [by_residual, -2 * mean * by_spread, by_spread, -2 * bias * by_residual]
        by_total = (by_spread * mean**2 + by_residual * bias**2).sum()
        return np.append(parts[: self.n_sums], by_total) / len(spread)

    def chance(self, weights: Array) -> float | None:
        spread, offset = unpaired(self.y, self.predicted, weights)
        return float(np.mean(-offset / spread)) if self.n_sums == 3 else None


class ExplainedDeviance(SumKernel):
    def __init__(self, sample: Sample, power: float = 0) -> None:
        y, predicted = sample.amounts()
        if y.ndim > 1:
            raise ValueError("The explained deviance is for one output. Use 'r2'.")
        self.power, self.centre = power, y.mean()
        of_model = losses.tweedie_deviance(y, predicted, power)
        of_centre = losses.unchecked_deviance(y, self.centre, power)
        self.features = np.array([of_model, of_centre, y, np.ones(len(y))])

    def finish(self, sums: Array) -> Array:
        of_model, of_centre, total, weight = sums
        # A deviance about any constant is that about the mean, plus the mean's own deviance.
        null = of_centre - weight * losses.unchecked_deviance(
            total / weight, self.centre, self.power
        )
        return 1 - of_model / np.where(null > ROUNDING * of_centre, null, np.nan)

    def sizes(self, sums: Array) -> Array:
        return np.abs(self.features).mean(1) * sums[-1]


class ExplainedProbabilityLoss(SumKernel):
    """Against predicting the classes' shares."""

    def __init__(self, sample: Sample, squared: bool) -> None:
        y, proba, self.squared = sample.y, sample.predicted, squared
        # The Brier score of two classes counts only one of them.
        loss = losses.brier(y, proba) * (3 - proba.ndim) if squared else losses.log_loss(y, proba)
        self.features = np.vstack([loss, y == np.arange(len(sample.target.labels))[:, None]])

    def finish(self, sums: Array) -> Array:
        shares = sums[1:] / sums[1:].sum(0)
        null = sums[1:] * (1 - shares) if self.squared else -xlogy(sums[1:], shares)
        return np.where(shares.max(0) < 1, 1 - sums[0] / null.sum(0), np.nan)


class ExplainedPinball(Kernel):
    """Against predicting the quantile, which for absolute errors is the median."""

    def __init__(self, sample: Sample, alpha: float = 0.5) -> None:
        y, predicted = (each.reshape(len(each), -1).T for each in sample.amounts())
        self.alpha, self.losses = alpha, losses.pinball(y, predicted, alpha)
        self.y, self.orders = y, y.argsort(1)

    def _null_losses(self, weights: Array) -> list[Array]:
        each = []
        for y, order in zip(self.y, self.orders, strict=True):
            below = running(weights.take(order, axis=-1))
            at = (below[..., 1:] < self.alpha * below[..., -1:]).sum(-1, keepdims=True)
            each.append(losses.pinball(y, y[order][at.clip(max=len(y) - 1)], self.alpha))
        return each

    def __call__(self, weights: Array) -> Array:
        null = np.array([(own * weights).sum(-1) for own in self._null_losses(weights)])
        return _explained(self.losses @ weights.T, null)

    def gradient(self, weights: Array) -> Array:
        # The quantile minimises the null loss, so its own movement does not count.
        null = np.array(self._null_losses(weights))
        total, left = (null @ weights)[:, None], (self.losses @ weights)[:, None]
        return np.where(total > 0, (left / total * null - self.losses) / total, 0).mean(0)
