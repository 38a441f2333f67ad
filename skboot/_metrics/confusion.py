"""Metrics of a confusion table."""

import copy
from typing import Any, Self

import numpy as np

from skboot._metrics.kernel import SumKernel
from skboot._metrics.means import mean_score
from skboot._metrics.sample import Sample
from skboot._metrics.table import ROUNDING, Table, TwoByTwo, against_rest, of_cell, of_hits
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


def terms_of(ratio: str, beta: float | None = None) -> Array:
    """``beta`` makes F1 an F-beta, in which recall counts beta times as much as precision."""
    if beta is None:
        return np.array(RATIOS[ratio], dtype=float)
    return np.array([(1 + beta**2, 0, 0, 0), (0, beta**2, 1, 0)])


class Confusion(SumKernel):
    is_share = False  # whether the score is successes over trials

    def __init__(self, sample: Sample) -> None:
        self.table: Table | TwoByTwo = Table.of(sample)

    def on(self, table: Table | TwoByTwo) -> Self:
        """The same metric of another table."""
        other = copy.copy(self)
        other.table = table
        return other

    @property
    def features(self) -> Any:
        return self.table.features

    @property
    def mix(self) -> Array | None:  # type: ignore[override]
        return self.table.mix

    @staticmethod
    def margins(sums: Array) -> tuple[Array, Array, Array, Array]:
        right, true, called = sums.reshape(3, -1, *sums.shape[1:])
        return right, true, called, true.sum(0)

    def evidence(self, weights: Array) -> Array | slice:
        if self.table.n_classes > 2:
            return slice(None)
        positive = self.table.y == 1
        return positive if positive @ weights <= ~positive @ weights else ~positive

    def chance(self, weights: Array) -> float:
        _, true, called, _ = self.margins(self.sums(weights / weights.sum()))
        return float(self.finish(np.concatenate([true * called, true, called])))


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


class HitRate(Accuracy):
    """The share of the rows that count as right by some other rule than equal labels."""

    def __init__(self, hits: Array) -> None:
        self.table = of_hits(hits)

    def chance(self, weights: Array) -> None:  # type: ignore[override]
        return None


def top_k(sample: Sample, k: int = 2) -> HitRate:
    y, score = sample.y, sample.predicted
    if score.ndim == 1:
        middle = 0.5 if score.min() >= 0 and score.max() <= 1 else 0
        return HitRate(((score > middle) == y) | (k > 1))
    own = score[np.arange(len(y)), y][:, None]
    later = np.arange(score.shape[1]) > y[:, None]  # as in scikit-learn, these win a tie
    return HitRate(((score > own) | ((score == own) & later)).sum(1) < k)


def passed(sample: Sample) -> SumKernel:
    """Of passes that were given for each example, with a column for each training run."""
    return HitRate(sample.predicted[:, 0]) if sample.predicted.shape[1] == 1 else mean_score(sample)


class OfPositive(Confusion):
    """A metric of two classes. Any other predicted label, as for outliers, is not positive."""

    def __init__(self, sample: Sample) -> None:
        table = Table.of(sample)
        self.table = table if table.n_classes == 2 else against_rest(table, 1)


class Ratio(OfPositive):
    """A ratio for the positive one of two classes."""

    def __init__(self, sample: Sample, ratio: str, beta: float | None = None) -> None:
        super().__init__(sample)
        self.is_share = ratio != "f1"
        # The numerator, the denominator and the total, as multiples of the six sums.
        multiples = [*terms_of(ratio, beta), (0, 0, 0, 1)]
        self.terms = np.array([(0, r, n, t + n, 0, p) for r, t, p, n in multiples], dtype=float)

    def finish(self, sums: Array) -> Array:
        top, bottom, total = self.terms @ sums
        return np.where(bottom > ROUNDING * total, top / bottom, np.nan).clip(0, 1)

    def slopes(self, sums: Array) -> Array:
        top, bottom, _ = self.terms @ sums
        return (self.terms[0] - top / bottom * self.terms[1]) / bottom

    def evidence(self, weights: Array) -> Array:
        denominator = self.terms[1] if self.mix is None else self.terms[1] @ self.mix
        return denominator @ self.features > 0


def cell_share(sample: Sample, true: int, called: int, normalize: str | None = None) -> Ratio:
    return Ratio(sample, "recall").on(of_cell(sample, true, called, normalize))


class LikelihoodRatio(OfPositive):
    """How much more often a positive row than a negative one gets this call."""

    def __init__(self, sample: Sample, call: int) -> None:
        super().__init__(sample)
        self.call = call

    def finish(self, sums: Array) -> Array:
        right, true, _, total = self.margins(sums)
        calls = np.array(
            [right[0], true[1] - right[1]] if self.call == 0 else [true[0] - right[0], right[1]]
        )
        of_negative, of_positive = np.where(calls > ROUNDING * total, calls, 0) / true
        return of_positive / of_negative

    def slopes(self, sums: Array) -> Array:
        right, true, _, _ = self.margins(sums)
        wrong, slopes = true - right, np.zeros((3, 2))
        same, other = self.call, 1 - self.call  # the classes for which the call is right and wrong
        slopes[:2, same] = 1 / right[same], -1 / true[same]
        slopes[:2, other] = 1 / wrong[other], 1 / true[other] - 1 / wrong[other]
        return slopes.ravel() * self.finish(sums) * (1 if self.call else -1)


class NetBenefit(OfPositive):
    """True positives a row, less false ones weighed by the odds of the threshold (Vickers)."""

    def __init__(self, sample: Sample, threshold: float) -> None:
        super().__init__(sample)
        odds = threshold / (1 - threshold)
        self.gain = np.array([0, 1 + odds, 0, 0, 0, -odds])

    def finish(self, sums: Array) -> Array:
        return self.gain @ sums / self.margins(sums)[3]

    def slopes(self, sums: Array) -> Array:
        return (self.gain - self.finish(sums) * np.repeat([0, 1, 0], 2)) / self.margins(sums)[3]


class AverageRatio(Confusion):
    """A ratio averaged over classes.

    As in scikit-learn, it spans the classes that occur or are predicted, and an undefined class
    counts as 0. "balanced" spans only the classes that occur.
    """

    def __init__(self, sample: Sample, ratio: str, average: str, beta: float | None = None) -> None:
        super().__init__(sample)
        self.average, self.terms = average, terms_of(ratio, beta)

    def _parts(self, sums: Array) -> tuple[Array, Array, Array, Array]:
        """For each class: the numerator, the denominator, its weight, and the ratio."""
        right, true, called, total = self.margins(sums)
        table = sums.reshape(3, -1)
        top, bottom = ((c[:3] @ table).reshape(right.shape) + c[3] * total for c in self.terms)
        if self.average == "weighted":
            weight = true
        else:
            weight = true > 0 if self.average == "balanced" else true + called > 0
        defined = bottom > ROUNDING * total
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
        return np.where(bottom > ROUNDING * self.margins(sums)[3] ** 2, top / bottom, np.nan)

    def slopes(self, sums: Array) -> Array:
        right, true, called, total = self.margins(sums)
        top, bottom = self._parts(sums)
        if not bottom > ROUNDING * total**2:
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
