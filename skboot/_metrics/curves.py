"""The points of curves, each a kernel. The points of one curve share their pass over the rows."""

import numpy as np

from skboot._metrics.confusion import Ratio
from skboot._metrics.kernel import Element, SumKernel
from skboot._metrics.losses import EPS
from skboot._metrics.sample import Sample
from skboot._metrics.smooth import Smoother, local_line
from skboot._metrics.table import Bins, TwoByTwo
from skboot._typing import Array

CUTS = 400  # thresholds for each class; more would not show


class Rates:
    """The weight of the false and the true positives at each threshold, from the highest down."""

    def __init__(self, sample: Sample) -> None:
        falling = [np.sort(-sample.predicted[sample.y == label]) for label in (0, 1)]
        ranks = np.sin(np.linspace(0, np.pi / 2, CUTS)) ** 2  # crowded towards the ends
        picks = [s if len(s) <= CUTS else s[(ranks * (len(s) - 1)).astype(int)] for s in falling]
        cuts = np.unique(np.concatenate(picks))
        place, width = cuts.searchsorted(-sample.predicted) + 1, len(cuts) + 1
        self.bins = Bins(sample.y, place + width * sample.y.astype(np.intp), 2 * width)

    @staticmethod
    def of(sample: Sample) -> "Rates":
        return sample.shared(Rates, lambda: Rates(sample))

    def __call__(self, weights: Array) -> Array:
        """Of shape (2, batch, thresholds)."""
        totals = self.bins.features.dot(weights.astype(float, copy=False).T)
        return totals.reshape(2, -1, len(weights)).transpose(0, 2, 1).cumsum(2)


class RankingCurve:
    """The true positive rate at some false positive rates, or the precision at some recalls."""

    def __init__(self, sample: Sample, x: tuple[float, ...], precision: bool) -> None:
        self.rates, self.x, self.precision, self.width = (
            Rates.of(sample),
            np.array(x),
            precision,
            len(x),
        )

    def __call__(self, weights: Array) -> Array:
        found = np.full((self.width, len(weights)), np.nan)
        for column, false, true in zip(found.T, *self.rates(weights), strict=True):
            if self.precision and true[-1]:
                hits = self.x * true[-1]
                column[:] = hits / (hits + np.interp(hits, true, false))
            elif true[-1] and false[-1]:
                column[:] = np.interp(self.x * false[-1], false, true) / true[-1]
        return found


class RankingPoint(Element):
    def __init__(self, sample: Sample, x: tuple[float, ...], index: int, precision: bool) -> None:
        super().__init__(
            sample.shared((x, precision), lambda: RankingCurve(sample, x, precision)), index
        )
        self.sample, self.recall = sample, x[index] if precision else None

    def evidence(self, weights: Array) -> Array:
        """The positives; for a precision, the rows called positive, if a threshold can be set."""
        positive, score = (self.sample.y == 1) & (weights > 0), self.sample.predicted
        if self.recall is None or np.count_nonzero(positive) < 2:
            return positive
        return score >= np.quantile(score[positive], 1 - self.recall, method="lower")


class CalibrationPoint(SumKernel):
    """The smooth calibration curve at one risk."""

    def __init__(self, sample: Sample, x: tuple[float, ...], index: int) -> None:
        smoother = Smoother.of(sample)
        window = sample.shared((Smoother, x), lambda: smoother.windows(np.array(x)))[:, index]
        self.features, self.mix = smoother.features, np.kron(np.eye(2), window)[:5]
        # What one event would add is the size of a row's typical weight in the local line.
        of_rows = smoother.mass / smoother.mass.sum() * sample.observed.n
        sums = self.mix[:3, : len(of_rows)] @ of_rows
        effects = local_line(sums[:, None], window[:2])
        self.pseudo_loss = float(np.nan_to_num(min(effects**2 @ of_rows, 0.5))) * sample.observed.n

    def finish(self, sums: Array) -> Array:
        return local_line(sums[:3], sums[3:]).clip(0, 1)

    def slopes(self, sums: Array) -> Array:
        steps = np.eye(5) * max(sums[0], EPS) * 1e-6
        ahead, behind = (
            local_line(s[:3], s[3:]) for s in (sums[:, None] + steps, sums[:, None] - steps)
        )
        return (ahead - behind) / (2 * steps[0, 0])


def share_in_bin(sample: Sample, edges: tuple[float, ...], index: int) -> Ratio:
    """The share of events among the risks of one bin, as the recall of a made-up table."""
    width = len(edges) + 1

    def binned() -> Bins:
        place = np.searchsorted(edges, sample.predicted)
        return Bins(sample.y, place + width * sample.y.astype(np.intp), 2 * width)

    inside, event = np.arange(2 * width) % width == index, np.arange(2 * width) >= width
    cells = [~inside, np.zeros(2 * width), inside & ~event, inside & event]
    return Ratio(sample, "recall").on(
        TwoByTwo(sample.shared(("bins", edges), binned), np.array(cells))
    )
