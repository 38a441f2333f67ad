"""Metrics of a confusion matrix.

All need only three sums a class: rows that are right, that are truly in it, and that are
predicted to be in it. So their cost grows with the classes, not with their square.
"""

from typing import Any

import numpy as np
from scipy import sparse

from skboot._metrics.kernel import SumKernel
from skboot._typing import Array

# Numerator and denominator, as multiples of (right, true, predicted, all).
RATIOS = {
    "precision": ((1, 0, 0, 0), (0, 0, 1, 0)),
    "recall": ((1, 0, 0, 0), (0, 1, 0, 0)),
    "f1": ((2, 0, 0, 0), (0, 1, 1, 0)),
    "jaccard": ((1, 0, 0, 0), (-1, 1, 1, 0)),
    "specificity": ((1, -1, -1, 1), (0, -1, 0, 1)),
    "npv": ((1, -1, -1, 1), (0, 0, -1, 1)),
}
_TINY = 1e-13  # a difference of sums this small, relative to their total, is rounding


def indicators(y: Array, predicted: Array, n_classes: int) -> Any:
    """Features of shape (3 * n_classes, n)."""
    n = len(y)
    if n_classes <= 8:
        classes = np.arange(n_classes)[:, None]
        true, called = y == classes, predicted == classes
        return np.concatenate([true & called, true, called], dtype=float)
    values = np.column_stack([y == predicted, np.ones((n, 2))]).ravel()
    index = np.column_stack([y, y + n_classes, predicted + 2 * n_classes]).ravel()
    return sparse.csc_array((values, index, np.arange(0, 3 * n + 1, 3)), (3 * n_classes, n))


class Confusion(SumKernel):
    is_share = False  # whether the score is successes over trials

    def __init__(self, features: Any) -> None:
        self.features = features

    @staticmethod
    def margins(sums: Array) -> tuple[Array, Array, Array, Array]:
        right, true, called = sums.reshape(3, -1, *sums.shape[1:])
        return right, true, called, true.sum(0)

    def evidence(self, weights: Array) -> Array | slice:
        if self.features.shape[0] > 6:
            return slice(None)
        negative, positive = self.features[2:4] > 0
        return positive if positive @ weights <= negative @ weights else negative


class Accuracy(Confusion):
    is_share = True

    def finish(self, sums: Array) -> Array:
        right, _, _, total = self.margins(sums)
        return right.sum(0) / total

    def slopes(self, sums: Array) -> Array:
        right, _, _, total = self.margins(sums)
        return np.repeat([1 / total, -right.sum() / total**2, 0], len(right))

    def evidence(self, weights: Array) -> slice:
        return slice(None)


class Ratio(Confusion):
    """A ratio for the positive one of two classes."""

    def __init__(self, features: Any, name: str) -> None:
        self.features, self.is_share = features, name != "f1"
        # The numerator, the denominator and the total, as multiples of the six sums.
        terms = (*RATIOS[name], (0, 0, 0, 1))
        self.terms = np.array([(0, r, n, t + n, 0, p) for r, t, p, n in terms], dtype=float)

    def finish(self, sums: Array) -> Array:
        top, bottom, total = self.terms @ sums
        return np.where(bottom > _TINY * total, top / bottom, np.nan).clip(0, 1)

    def slopes(self, sums: Array) -> Array:
        top, bottom, _ = self.terms @ sums
        return (self.terms[0] - top / bottom * self.terms[1]) / bottom

    def evidence(self, weights: Array) -> Array:
        return self.terms[1] @ self.features > 0


class AverageRatio(Confusion):
    """A ratio averaged over classes.

    As in scikit-learn, it spans the classes that occur or are predicted, and an undefined class
    counts as 0. "balanced" spans only the classes that occur.
    """

    def __init__(self, features: Any, name: str, average: str) -> None:
        self.features, self.average = features, average
        self.terms = np.array(RATIOS[name], dtype=float)

    def _parts(self, sums: Array) -> tuple[Array, Array, Array, Array]:
        """For each class: the numerator, the denominator, its weight, and the ratio."""
        right, true, called, total = self.margins(sums)
        table = sums.reshape(3, -1)
        top, bottom = ((c[:3] @ table).reshape(right.shape) + c[3] * total for c in self.terms)
        if self.average == "weighted":
            weight = true
        else:
            weight = true > 0 if self.average == "balanced" else true + called > 0
        defined = bottom > _TINY * total
        return top, bottom * defined, weight, np.where(defined, top / bottom, 0).clip(0, 1)

    def finish(self, sums: Array) -> Array:
        top, bottom, weight, ratio = self._parts(sums)
        if self.average == "micro":
            return (top * weight).sum(0) / (bottom * weight).sum(0)
        total = weight.sum(0)
        mean = (ratio * weight).sum(0) / total
        return np.where(total > 1, mean, np.nan) if self.average == "balanced" else mean

    def slopes(self, sums: Array) -> Array:
        _, bottom, weight, ratio = self._parts(sums)
        if self.average == "micro":
            share, ratio = weight / (bottom @ weight), np.full(len(ratio), self.finish(sums))
        else:
            share = np.where(bottom > 0, weight / bottom, 0) / weight.sum()
        top_slope, bottom_slope = self.terms[:, :, None]
        slopes = share * (top_slope - ratio * bottom_slope)
        slopes[1] += slopes[3].sum()
        if self.average == "weighted":
            slopes[1] += (ratio - ratio @ weight / weight.sum()) / weight.sum()
        return slopes[:3].ravel()


class Kappa(Confusion):
    def _parts(self, sums: Array) -> tuple[Array, Array]:
        right, true, called, total = self.margins(sums)
        chance = (true * called).sum(0)
        return right.sum(0) * total - chance, total**2 - chance

    def _bottom_slopes(self, sums: Array) -> tuple[Array, Array]:
        _, true, called, total = self.margins(sums)
        return 2 * total - called, -true

    def finish(self, sums: Array) -> Array:
        top, bottom = self._parts(sums)
        return np.where(bottom > _TINY * self.margins(sums)[3] ** 2, top / bottom, np.nan)

    def slopes(self, sums: Array) -> Array:
        right, true, called, total = self.margins(sums)
        top, bottom = self._parts(sums)
        if not bottom > _TINY * total**2:
            return np.zeros(len(sums))
        by_true, by_called = self._bottom_slopes(sums)
        score = top / bottom
        parts = [np.full(len(right), total), right.sum() - called - score * by_true]
        return np.concatenate([*parts, -true - score * by_called]) / bottom


class Matthews(Kappa):
    def _spreads(self, sums: Array) -> tuple[Array, Array]:
        _, true, called, _ = self.margins(sums)
        return (true * (true.sum(0) - true)).sum(0), (called * (called.sum(0) - called)).sum(0)

    def _parts(self, sums: Array) -> tuple[Array, Array]:
        of_true, of_called = self._spreads(sums)
        return super()._parts(sums)[0], np.sqrt(of_true * of_called)

    def _bottom_slopes(self, sums: Array) -> tuple[Array, Array]:
        _, true, called, total = self.margins(sums)
        ratio = np.sqrt(np.divide(*self._spreads(sums)))
        return (total - true) / ratio, (total - called) * ratio

    def finish(self, sums: Array) -> Array:
        # A constant prediction scores 0, as in scikit-learn; a constant truth has no score.
        score = super().finish(sums)
        score = np.where(np.isnan(score), 0, score).clip(-1, 1)
        return np.where(self._spreads(sums)[0] > 0, score, np.nan)
