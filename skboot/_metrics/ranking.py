"""Metrics of a ranking. Scores are sorted once; a resample then costs a running sum."""

from itertools import permutations

import numpy as np

from skboot._metrics.kernel import Kernel
from skboot._metrics.means import Mean
from skboot._metrics.sample import Sample
from skboot._typing import Array

SLACK = 1e-12  # so that a rate of exactly 0.9 meets a demand for 0.9


def running(weights: Array) -> Array:
    """Cumulative sums along the last axis, after a leading zero."""
    kind = float if weights.dtype.kind == "f" else np.int32
    sums = np.empty((*weights.shape[:-1], weights.shape[-1] + 1), kind)
    sums[..., 0] = 0
    np.cumsum(weights, axis=-1, dtype=kind, out=sums[..., 1:])
    return sums


def row_dot(a: Array, b: Array) -> Array:
    """``np.vecdot``, which for a small batch would keep other threads waiting."""
    return np.einsum("...i,...i->...", a, b)


def tail_sums(at: Array, values: Array, n: int) -> Array:
    """For each of n places, the sum of the values whose running sum includes that place."""
    return np.bincount(at, values, n + 1)[::-1].cumsum()[::-1][1:]


class SortedScores(Kernel):
    def __init__(self, score: Array, positive: Array, negative: Array) -> None:
        order = np.argsort(-score)
        self.positives, self.negatives = order[positive[order]], order[negative[order]]
        own, other = -score[self.positives], -score[self.negatives]
        # For each positive: how many negatives score higher, and how many at least as high.
        self.above, self.reached = other.searchsorted(own), other.searchsorted(own, "right")
        self.tied = bool((self.above != self.reached).any())
        self.own_reached = own.searchsorted(own, "right")

    def _split(self, weights: Array) -> tuple[Array, Array]:
        """The weights of the positives, and the running weight of the negatives."""
        false = running(weights.take(self.negatives, axis=-1))
        return weights.take(self.positives, axis=-1), false


class RocAuc(SortedScores):
    pseudo_loss = 0.5  # ranked at random, a row still wins half its pairs

    def _outranked(self, false: Array) -> Array:
        above = false.take(self.above, axis=-1)
        return (above + false.take(self.reached, axis=-1)) / 2 if self.tied else above

    def __call__(self, weights: Array) -> Array:
        own, false = self._split(weights)
        own = own.astype(float, copy=False)
        lost = row_dot(own, self._outranked(false).astype(float, copy=False))
        return (1 - lost / (own.sum(-1) * false[..., -1])).clip(0, 1)

    def gradient(self, weights: Array) -> Array:
        own, false = self._split(weights)
        m, n, size = own.sum(), false[-1], len(self.negatives)
        lost = self._outranked(false) / n
        mean = own @ lost / m
        beaten = (tail_sums(self.above, own, size) + tail_sums(self.reached, own, size)) / (2 * m)
        slopes = np.zeros(len(weights))
        slopes[self.positives], slopes[self.negatives] = (mean - lost) / m, (mean - beaten) / n
        return slopes

    def evidence(self, weights: Array) -> Array:
        return min(self.positives, self.negatives, key=len)

    def chance(self, weights: Array) -> float:
        return 0.5


class PartialAuc(RocAuc):
    """The area up to a false positive rate, scaled to run from 0.5 by chance to 1 (McClish)."""

    has_gradient = False

    def __init__(self, score: Array, positive: Array, negative: Array, max_fpr: float) -> None:
        super().__init__(score, positive, negative)
        self.max_fpr = max_fpr

    def __call__(self, weights: Array) -> Array:
        own, false = self._split(weights)
        reach, total = self.max_fpr, false[..., -1:]
        left = reach - false.take(self.above, axis=-1) / total
        width = left.clip(0)
        if self.tied:  # a positive that ties with negatives climbs evenly across them
            right = reach - false.take(self.reached, axis=-1) / total
            width = np.where(
                left > right, (width**2 - right.clip(0) ** 2) / (2 * (left - right)), width
            )
        area, chance = row_dot(own.astype(float, copy=False), width) / own.sum(-1), reach**2 / 2
        return ((1 + (area - chance) / (reach - chance)) / 2).clip(0, 1)


class SensitivityAt(SortedScores):
    """The best sensitivity of any threshold that has at least this specificity."""

    has_gradient = False

    def __init__(self, score: Array, positive: Array, negative: Array, specificity: float) -> None:
        super().__init__(score, positive, negative)
        self.false_share = 1 - specificity + SLACK

    def __call__(self, weights: Array) -> Array:
        own, false = self._split(weights)
        allowed = false.take(self.reached, axis=-1) <= self.false_share * false[..., -1:]
        return np.where(false[..., -1] > 0, (own * allowed).sum(-1) / own.sum(-1), np.nan)

    def evidence(self, weights: Array) -> Array:
        return self.positives


class PrecisionAt(SortedScores):
    """The best precision of any threshold that has at least this recall."""

    has_gradient = False

    def __init__(self, score: Array, positive: Array, negative: Array, recall: float) -> None:
        super().__init__(score, positive, negative)
        self.recall = recall - SLACK

    def __call__(self, weights: Array) -> Array:
        own, false = self._split(weights)
        found = running(own)
        true, total = found.take(self.own_reached, axis=-1), found[..., -1:]
        precision = true / np.maximum(true + false.take(self.reached, axis=-1), 1e-150)
        best = np.where(true >= self.recall * total, precision, 0).max(-1, initial=0)
        return np.where(total[..., 0] > 0, best, np.nan)

    def evidence(self, weights: Array) -> Array:
        return self.positives


class AveragePrecision(SortedScores):
    def _parts(self, weights: Array) -> tuple[Array, Array, Array]:
        own, false = self._split(weights)
        true = running(own).take(self.own_reached, axis=-1)
        called = np.maximum(true + false.take(self.reached, axis=-1), 1e-150)
        return own.astype(float, copy=False), true / called, called

    def __call__(self, weights: Array) -> Array:
        own, precision, _ = self._parts(weights)
        return np.minimum(row_dot(own, precision) / own.sum(-1), 1)

    def gradient(self, weights: Array) -> Array:
        own, precision, called = self._parts(weights)
        gain = tail_sums(self.own_reached, own * (1 - precision) / called, len(own))
        slopes = np.zeros(len(weights))
        slopes[self.positives] = precision + gain - own @ precision / own.sum()
        slopes[self.negatives] = -tail_sums(
            self.reached, own * precision / called, len(self.negatives)
        )
        return slopes / own.sum()

    def evidence(self, weights: Array) -> Array:
        return self.positives


class OverClasses(Kernel):
    """The average of a ranking metric over the classes, or pairs of classes, that occur."""

    def __init__(
        self, kind: type[SortedScores], y: Array, score: Array, pairs: bool, weighted: bool
    ) -> None:
        self.weighted, self.pseudo_loss = weighted, kind.pseudo_loss
        self.parts: list[tuple[Kernel, Array | slice, Array]] = []
        if y.ndim == 2:  # a column for each label
            for own, column in zip(y.T == 1, score.T, strict=True):
                self.parts.append((kind(column, own, ~own), slice(None), np.flatnonzero(own)))
            return
        classes = np.unique(y)
        for a, b in permutations(classes, 2) if pairs else zip(classes, classes, strict=True):
            members = np.flatnonzero((y == a) | (y == b))
            rows = members if pairs else slice(None)
            self.parts.append((kind(score[rows, a], y[rows] == a, y[rows] != a), rows, members))

    def _parts(self, weights: Array) -> tuple[Array, Array]:
        shape = (len(self.parts), *weights.shape[:-1])
        scores = np.reshape([kernel(weights[..., rows]) for kernel, rows, _ in self.parts], shape)
        shares = np.isfinite(scores).astype(float)
        if self.weighted:
            shares *= np.reshape([weights[..., own].sum(-1) for _, _, own in self.parts], shape)
        return np.nan_to_num(scores), shares

    def __call__(self, weights: Array) -> Array:
        scores, shares = self._parts(weights)
        return (scores * shares).sum(0) / shares.sum(0)

    def gradient(self, weights: Array) -> Array:
        scores, shares = self._parts(weights)
        mean, slopes = scores @ shares / shares.sum(), np.zeros(len(weights))
        for (kernel, rows, members), score, share in zip(self.parts, scores, shares, strict=True):
            if share:
                slopes[rows] += share * kernel.gradient(weights[rows])
                slopes[members] += self.weighted * (score - mean)
        return slopes / shares.sum()


class Pooled(Kernel):
    """One ranking of every row's score for every class: the micro average."""

    def __init__(self, kind: type[SortedScores], marks: Array, score: Array) -> None:
        self.inner = kind(score.ravel(), marks.ravel(), ~marks.ravel())
        self.n_columns, self.pseudo_loss = score.shape[1], kind.pseudo_loss

    def __call__(self, weights: Array) -> Array:
        return self.inner(weights.repeat(self.n_columns, axis=-1))

    def gradient(self, weights: Array) -> Array:
        slopes = self.inner.gradient(weights.repeat(self.n_columns))
        return slopes.reshape(-1, self.n_columns).sum(1)


def _within_rows(kind: type[SortedScores], marks: Array, score: Array) -> Kernel:
    """The mean of how well each row ranks its own labels."""
    ones = np.ones(score.shape[1])
    each = np.array([kind(row, own, ~own)(ones) for row, own in zip(score, marks, strict=True)])
    if kind is RocAuc and np.isnan(each).any():
        raise ValueError(
            "average='samples' needs a label that applies and one that does not in every row. "
            "Use average='micro'."
        )
    return Mean(np.nan_to_num(each))  # as in scikit-learn, a row without labels has no precision


def of_ranking(
    sample: Sample, kind: type[SortedScores], pairs: bool = False, average: str = "macro"
) -> Kernel:
    y, score = sample.y, sample.predicted
    if score.ndim == 1:
        return kind(score, y == 1, y == 0)
    pairs = pairs and y.ndim == 1
    if average in ("macro", "weighted"):
        return OverClasses(kind, y, score, pairs, average == "weighted")
    if pairs:
        raise ValueError(
            f"Pairs of classes have no average={average!r}. Use 'macro' or 'weighted'."
        )
    marks = y == 1 if y.ndim == 2 else y[:, None] == np.arange(score.shape[1])
    return Pooled(kind, marks, score) if average == "micro" else _within_rows(kind, marks, score)


def partial_auc(sample: Sample, max_fpr: float) -> Kernel:
    return PartialAuc(sample.predicted, sample.y == 1, sample.y == 0, max_fpr)


def sensitivity_at(sample: Sample, at_specificity: float) -> Kernel:
    return SensitivityAt(sample.predicted, sample.y == 1, sample.y == 0, at_specificity)


def specificity_at(sample: Sample, at_sensitivity: float) -> Kernel:
    return SensitivityAt(-sample.predicted, sample.y == 0, sample.y == 1, at_sensitivity)


def precision_at(sample: Sample, at_recall: float) -> Kernel:
    return PrecisionAt(sample.predicted, sample.y == 1, sample.y == 0, at_recall)
