"""What inference is told of a metric: its scale, and the evidence behind its score."""

from dataclasses import replace

import numpy as np

from skboot._metrics.calibration import Calibration
from skboot._metrics.confusion import Confusion
from skboot._metrics.function import Called
from skboot._metrics.kernel import Kernel
from skboot._metrics.metric import Metric
from skboot._metrics.ranking import OverClasses, SortedScores
from skboot._metrics.sample import Sample
from skboot._sampling.evidence import Evidence, evidence_of
from skboot._sampling.schemes import Units
from skboot._scoring.scores import Scale
from skboot._typing import Array


def evidence_behind(kernel: Kernel | None, sample: Sample, scheme: Units) -> Evidence:
    """``kernel`` is None for a scorer that reads the model."""
    weights, target = sample.observed.weights, sample.target
    if kernel is not None and not isinstance(kernel, Called):
        rows = kernel.evidence(sample.observed.row_weights)
        evidence = evidence_of(scheme, weights, rows, _classes_alike(kernel, sample))
        if isinstance(kernel, Confusion):  # its own limits allow for a small count
            return replace(
                evidence, shrinkage=max(evidence.shrinkage, evidence_of(scheme, weights).shrinkage)
            )
        return evidence
    if target.classes is None or not target.is_categorical:
        return evidence_of(scheme, weights)
    counts = np.bincount(sample.y)
    rarest = sample.y == np.where(counts > 0, counts, counts.max() + 1).argmin()
    if kernel is not None and np.isnan(kernel((~rarest)[None])[0]):  # it needs that class
        return evidence_of(scheme, weights, rarest, sample.y)
    return replace(evidence_of(scheme, weights), units=evidence_of(scheme, weights, rarest).units)


def _classes_alike(kernel: Kernel, sample: Sample) -> Array | None:
    """Each row's class, for a metric that sets one class against another."""
    if isinstance(kernel, SortedScores):
        classes = np.zeros(sample.observed.n, np.intp)
        classes[kernel.positives] = 1
        return classes
    between = isinstance(kernel, OverClasses | Calibration) and sample.y.ndim == 1
    return sample.y if between else None


def scale_of(metric: Metric, kernel: Kernel | None = None) -> Scale:
    scale = Scale(metric.bounds, metric.is_loss, metric.of_classes)
    if isinstance(kernel, Called):
        return replace(scale, unseen=kernel.unseen())
    return (
        scale
        if kernel is None
        else replace(scale, pseudo_loss=kernel.pseudo_loss, counted=isinstance(kernel, Confusion))
    )
