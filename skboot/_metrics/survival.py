"""Metrics of censored times: Harrell's concordance, and binary metrics at a horizon."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from skboot._data.responses import CURVES, PROBA
from skboot._data.target import ZERO_ONE
from skboot._metrics.kernel import Kernel
from skboot._metrics.ranking import row_dot, running, tail_sums
from skboot._metrics.sample import Sample
from skboot._typing import Array


def _places(y: Array) -> Array:
    """Rising with time. A row censored at the time of an event is known to outlive it."""
    return np.unique(
        2 * np.unique(y["time"], return_inverse=True)[1] + ~y["event"], return_inverse=True
    )[1]


class Concordance(Kernel):
    """Of the pairs whose order of events is known, the share that the risks put in that order.

    The places of such a pair agree down to some bit, where the earlier has a 0 and the later a
    1. So one sorted running sum for each bit counts every pair once.
    """

    pseudo_loss = 0.5  # ranked at random, a row still wins half its pairs

    def __init__(self, sample: Sample) -> None:
        place, event = _places(sample.y), sample.y["event"]
        risk = np.unique(sample.predicted, return_inverse=True)[1]
        self.events, self.order = np.flatnonzero(event), np.argsort(place)
        self.not_later = place[self.order].searchsorted(place[self.events], "right")
        self.bits = []
        for bit in range(int(place.max()).bit_length()):
            is_late, start = (place >> bit) & 1 == 1, (place >> (bit + 1)) * len(risk)
            early, late = np.flatnonzero(event & ~is_late), np.flatnonzero(is_late)
            late = late[np.argsort((start + risk)[late])]
            keys, own = (start + risk)[late], (start + risk)[early]
            ends = (
                keys.searchsorted(start[early]),
                keys.searchsorted(own),
                keys.searchsorted(own, "right"),
            )
            self.bits.append((early, late, *ends))

    def _outlived_by(self, weights: Array) -> Array:
        sums = running(weights.take(self.order, axis=-1))
        return (sums[..., -1:] - sums.take(self.not_later, axis=-1)).astype(float)

    @staticmethod
    def _safer(sums: Array, start: Array, below: Array, reached: Array) -> Array:
        """The weight of the later rows of lower risk, ties counting half."""
        return (sums.take(below, axis=-1) + sums.take(reached, axis=-1)) / 2 - sums.take(
            start, axis=-1
        )

    def __call__(self, weights: Array) -> Array:
        concordant = np.zeros(weights.shape[:-1])
        for early, late, *ends in self.bits:
            safer = self._safer(running(weights.take(late, axis=-1)), *ends)
            concordant += row_dot(weights.take(early, axis=-1).astype(float, copy=False), safer)
        own = weights.take(self.events, axis=-1).astype(float, copy=False)
        return (concordant / row_dot(own, self._outlived_by(weights))).clip(0, 1)

    def gradient(self, weights: Array) -> Array:
        n = len(weights)
        concordant, comparable = np.zeros((2, n))
        for early, late, *ends in self.bits:
            concordant[early] += self._safer(running(weights[late]), *ends)
            start, below, reached = (tail_sums(at, weights[early], len(late)) for at in ends)
            concordant[late] += (below + reached) / 2 - start
        own = weights[self.events]
        comparable[self.events] = self._outlived_by(weights)
        comparable[self.order] += own.sum() - tail_sums(self.not_later, own, n)
        pairs = weights @ comparable / 2
        return (concordant - weights @ concordant / (2 * pairs) * comparable) / pairs

    def evidence(self, weights: Array) -> Array:
        return self.events

    def chance(self, weights: Array) -> float:
        return 0.5


class Censoring:
    """Weights that let the rows whose outcome is known at a horizon stand for all.

    Each is one over the Kaplan-Meier chance of having stayed under observation for so long.
    """

    def __init__(self, y: Array, horizon: float) -> None:
        self.happened = y["event"] & (y["time"] <= horizon)
        self.known = self.happened | (y["time"] > horizon)
        place = _places(y)
        self.order, lost = np.argsort(place), np.unique(place[~self.known])
        # For each time of censoring: where its rows start and end, and how many each row passed.
        self.starts, self.ends = (
            place[self.order].searchsorted(lost, s) for s in ("left", "right")
        )
        self.passed = lost.searchsorted(place)

    def _at_risk(self, weights: Array) -> tuple[Array, Array]:
        """Before and after each time of censoring."""
        sums = running(weights.take(self.order, axis=-1))
        return sums[..., -1:] - sums.take(self.starts, axis=-1), sums[..., -1:] - sums.take(
            self.ends, axis=-1
        )

    def factors(self, weights: Array) -> Array:
        before, after = self._at_risk(weights)
        steps = np.where(after > 0, before / after, 1)
        inverse = np.concatenate([np.ones((*steps.shape[:-1], 1)), steps.cumprod(-1)], axis=-1)
        return inverse.take(self.passed, axis=-1) * self.known

    def gradient(self, weights: Array, slopes: Array) -> Array:
        """From a score's ``slopes`` by the final weights, through the censoring's own estimate."""
        direct = slopes * self.factors(weights)
        before, after = self._at_risk(weights)
        carried = tail_sums(self.passed, direct * weights, len(self.starts)) * (after > 0)
        n, through = len(weights), np.empty(len(weights))
        rises = np.bincount(self.starts, np.nan_to_num(carried / before), n + 1)
        falls = np.bincount(self.ends, np.nan_to_num(carried / after), n + 1)
        through[self.order] = (rises - falls).cumsum()[:n]
        return direct + through


def _censoring(sample: Sample, horizon: float) -> Censoring:
    return sample.shared((Censoring, horizon), lambda: Censoring(sample.y, horizon))


def binary_at(sample: Sample, horizon: float) -> Sample:
    """Whether each row had the event by the horizon, weighted for censoring, and its risk."""
    risk, method, censoring = sample.predicted, sample.method, _censoring(sample, horizon)
    if method == CURVES:
        assert sample.target.times is not None
        reached = sample.target.times.searchsorted(horizon, "right")
        risk, method = 1 - risk[:, reached - 1] if reached else np.zeros(len(risk)), PROBA
    weights = sample.observed.row_weights * censoring.factors(sample.observed.row_weights)
    observed = replace(
        sample.observed, target=ZERO_ONE, y=censoring.happened.view(np.int8), weights=weights
    )
    return Sample(observed, {method: risk.astype(float)}, sample.groups, method=method)


class AtHorizon(Kernel):
    """A binary metric of having had the event by some time."""

    def __init__(self, sample: Sample, build: Callable[[Sample], Kernel], horizon: float) -> None:
        self.censoring = _censoring(sample, horizon)
        self.inner = inner = build(
            sample.shared((Sample, horizon), lambda: binary_at(sample, horizon))
        )
        self.has_gradient, self.pseudo_loss, self.width = (
            inner.has_gradient,
            inner.pseudo_loss,
            inner.width,
        )

    @property
    def source(self) -> object:
        return self.inner.source

    def reduce(self, weights: Array) -> Array:
        return self.inner.reduce(weights * self.censoring.factors(weights))

    def conclude(self, reduced: Array) -> Array:
        return self.inner.conclude(reduced)

    def gradient(self, weights: Array) -> Array:
        slopes = self.inner.gradient(weights * self.censoring.factors(weights))
        return self.censoring.gradient(weights, slopes)

    def evidence(self, weights: Array) -> Array:
        used = np.zeros(len(weights), bool)
        used[self.inner.evidence(weights * self.censoring.factors(weights))] = True
        return used & self.censoring.known
