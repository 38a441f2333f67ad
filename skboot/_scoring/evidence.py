"""How many equal, independent units a score rests on."""

from dataclasses import replace

import numpy as np

from skboot._metrics.function import Called
from skboot._metrics.kernel import Kernel
from skboot._metrics.metric import Metric
from skboot._metrics.sample import Sample
from skboot._sampling.schemes import Blocks, Units
from skboot._scoring.scores import Scale
from skboot._typing import Array


def effective_units(scheme: Units, weights: Array, rows: Array | slice = slice(None)) -> float:
    """Kish's number, among some of the rows."""
    used = np.zeros(len(weights))
    used[rows] = weights[rows]
    totals = scheme.per_unit(used)
    count = totals.sum() ** 2 / (totals @ totals)
    return float(np.fmax(count / scheme.size if isinstance(scheme, Blocks) else count, 1))


def units_behind(kernel: Kernel | None, sample: Sample, scheme: Units) -> float:
    """Those that bear on a perfect score. A callable might rest on the rarest class alone."""
    weights = sample.observed.row_weights
    if kernel is not None and not isinstance(kernel, Called):
        return effective_units(scheme, weights, kernel.evidence(weights))
    if sample.target.classes is None:
        return effective_units(scheme, weights)
    counts = np.bincount(sample.y)
    rarest = np.where(counts > 0, counts, len(weights) + 1).argmin()
    return effective_units(scheme, weights, sample.y == rarest)


def scale_of(metric: Metric, kernel: Kernel | None = None) -> Scale:
    scale = Scale(metric.bounds, metric.is_loss, metric.of_classes)
    if isinstance(kernel, Called):
        return replace(scale, unseen=kernel.unseen())
    return scale if kernel is None else replace(scale, pseudo_loss=kernel.pseudo_loss)
