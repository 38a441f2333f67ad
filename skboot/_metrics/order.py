"""Metrics of amounts that rest on their order or their association: medians and correlations."""

import numpy as np

from skboot._metrics.kernel import Kernel, SumKernel
from skboot._metrics.ranking import row_dot, running
from skboot._metrics.sample import Sample
from skboot._metrics.table import ROUNDING
from skboot._typing import Array


def weighted_quantile(ordered: Array, weights: Array, level: float) -> Array:
    """Under each row of ``weights``. Where the level falls between two values, their mean."""
    below = running(weights)[:, 1:]
    wanted = level * below[:, -1:] * [1 - ROUNDING, 1 + ROUNDING]
    # A bisection of all the rows at once, for the first places that reach and that pass the level.
    ends, rows, last = (
        np.zeros(wanted.shape, np.intp),
        np.arange(len(below))[:, None],
        below.shape[1] - 1,
    )
    for bit in reversed(range(last.bit_length())):
        ends += (below[rows, np.minimum(ends + (1 << bit) - 1, last)] < wanted) << bit
    middle = np.broadcast_to(ordered, below.shape)[rows, ends.clip(max=last)].mean(1)
    return np.where(below[:, -1] > 0, middle, np.nan)


class Median(Kernel):
    """Of each row of ``values``, averaged."""

    has_gradient = False

    def __init__(self, values: Array) -> None:
        self.outputs = [(np.sort(own), np.argsort(own)) for own in values]

    def __call__(self, weights: Array) -> Array:
        medians = [
            weighted_quantile(own, weights.take(order, -1), 0.5) for own, order in self.outputs
        ]
        return np.mean(medians, axis=0)


def median_error(sample: Sample) -> Median:
    y, predicted = sample.amounts()
    return Median(np.abs(y - predicted).reshape(len(y), -1).T)


def _one_output(sample: Sample) -> tuple[Array, Array]:
    if sample.y.ndim > 1:
        raise ValueError("A correlation is for one output. Score each column on its own.")
    return sample.amounts()


def _correlation_slopes(a: Array, b: Array, r: float) -> Array:
    """Each row's influence on a correlation r, from its standard scores."""
    return a * b - r * (a**2 + b**2) / 2


class Pearson(SumKernel):
    def __init__(self, sample: Sample) -> None:
        a, b = (each - each.mean() for each in _one_output(sample))
        self.features = np.array([a, b, a * a, b * b, a * b, np.ones(len(a))])

    def _moments(self, sums: Array) -> tuple[Array, Array, Array]:
        means, squares, product = sums[:2] / sums[5], sums[2:4] / sums[5], sums[4] / sums[5]
        variances = squares - means**2
        spreads = np.sqrt(np.where(variances > ROUNDING * squares, variances, np.nan))
        return means, spreads, product - means[0] * means[1]

    def finish(self, sums: Array) -> Array:
        _, spreads, covariance = self._moments(sums)
        return (covariance / spreads.prod(0)).clip(-1, 1)

    def gradient(self, weights: Array) -> Array:
        sums = self.sums(weights)
        means, spreads, _ = self._moments(sums)
        a, b = (self.features[:2] - means[:, None]) / spreads[:, None]
        return _correlation_slopes(a, b, float(self.finish(sums))) / sums[5]


class Ranks:
    """Mid-ranks under any weights, from one sort."""

    def __init__(self, values: Array) -> None:
        self.order = np.argsort(values)
        ordered = values[self.order]
        self.below, self.reached = (
            ordered.searchsorted(values),
            ordered.searchsorted(values, "right"),
        )

    def centred(self, weights: Array) -> Array:
        """Twice the weight below each row, ties counting half, less the total."""
        sums = running(weights.take(self.order, axis=-1))
        ranks = sums.take(self.below, axis=-1) + sums.take(self.reached, axis=-1) - sums[..., -1:]
        return ranks.astype(float, copy=False)


class Spearman(Kernel):
    def __init__(self, sample: Sample) -> None:
        self.ranks = [Ranks(each) for each in _one_output(sample)]

    def __call__(self, weights: Array) -> Array:
        a, b = (each.centred(weights) for each in self.ranks)
        weighted = weights * a
        spreads = row_dot(weighted, a) * row_dot(weights * b, b)
        varies = spreads > (ROUNDING * weights.sum(-1, dtype=float) ** 3) ** 2
        return np.where(varies, row_dot(weighted, b) / np.sqrt(spreads), np.nan).clip(-1, 1)

    def gradient(self, weights: Array) -> Array:
        ranks = [each.centred(weights) for each in self.ranks]
        sizes = [np.sqrt(weights @ each**2) for each in ranks]
        a, b = (each / size for each, size in zip(ranks, sizes, strict=True))
        r = float(weights @ (a * b))
        slopes = _correlation_slopes(a, b, r)
        # A row also moves the ranks of the others: up for those above it, and down for the rest.
        for own, by_rank, size in zip(self.ranks, (b - r * a, a - r * b), sizes, strict=True):
            slopes -= own.centred(weights * by_rank) / size
        return slopes
