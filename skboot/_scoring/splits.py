"""One model's scores on the test rows of each of its fits."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skboot._data.arrays import take
from skboot._data.predictions import Fits, Observations, Predictions, Probe, Role
from skboot._metrics.kernel import Kernel, Kernels
from skboot._metrics.metric import Metric
from skboot._metrics.sample import Sample
from skboot._sampling.design import CORRECTED, Design, Kind
from skboot._sampling.evidence import Evidence
from skboot._scoring.evidence import evidence_behind
from skboot._scoring.scores import Influence
from skboot._typing import Array


def kernel_scores(
    kernels: Sequence[Kernel | None],
    sample: Sample,
    counts: Array | None = None,
    infinite: bool = False,
) -> Array:
    """Of shape (kernels, batch); by default on all the rows, as a batch of one.

    An infinite score counts as undefined, unless it is asked for.
    """
    counts = np.ones((1, sample.observed.n)) if counts is None else counts
    present = {m: kernel for m, kernel in enumerate(kernels) if kernel is not None}
    scores = np.full((len(kernels), len(counts)), np.nan)
    scores[list(present)] = Kernels(list(present.values()), sample.observed.weights)(counts)
    return scores if infinite else np.where(np.isfinite(scores), scores, np.nan)


def stored_scores(metric: Metric, fit: Predictions, probe: Probe = Probe.TEST) -> Array:
    """What a scorer that reads the model gave at the fit."""
    assert metric.stored
    name, element = metric.stored
    scores = np.array(fit.scores.get(name, {}).get(element, {}).get(probe, [np.nan]), float)
    return np.where(np.isfinite(scores), scores, np.nan)


def joined(fits: Sequence[Predictions]) -> Predictions:
    """In the order of the data, with the first prediction for each row."""
    rows, first = np.unique(np.concatenate([fit.rows for fit in fits]), return_index=True)
    responses = {
        method: np.concatenate([fit.responses[method] for fit in fits])[first]
        for method in fits[0].responses
        if all(method in fit.responses for fit in fits)
    }
    return Predictions(Role.FINAL, 0, rows, responses)


@dataclass(frozen=True)
class ModelOnSplits:
    observed: Observations
    fits: Fits
    design: Design

    @cached_property
    def total(self) -> float | None:
        """A sum is scaled to all the rows, where the estimate is for the model trained on all."""
        scaled = self.design.cross_validated or self.design.method in CORRECTED
        return float(self.observed.row_weights.sum()) if scaled else None

    @cached_property
    def resamples(self) -> list[Predictions]:
        return self.fits.of(Role.RESAMPLE)

    def sample(self, fit: Predictions) -> Sample:
        if fit.role == Role.FINAL and len(fit.rows) == self.observed.n:
            return Sample(self.observed, fit.responses, self.design.groups, self.total)
        groups = take(self.design.groups, fit.rows)
        return Sample(self.observed.take(fit.rows), fit.responses, groups, self.total)

    @cached_property
    def pooled(self) -> Predictions:
        """Each tested row once: from the first repeat of the folds, or else its first split."""
        if self.design.kind in (Kind.TEST_SET, Kind.FIXED_TEST) and (
            final := self.fits.of(Role.FINAL)
        ):
            return final[0]
        fits = [*self.fits.of(Role.FOLD), *self.resamples]
        return joined([fit for fit in fits if len(fit.responses) == len(self.fits.methods)] or fits)

    def pooled_sample(self) -> Sample:
        return self.sample(self.pooled)

    def scores(self, metrics: Sequence[Metric], fits: Sequence[Predictions]) -> Array:
        """Of shape (metrics, fits)."""
        found = [self._scored(metrics, fit)[0] for fit in fits]
        return np.reshape(found, (len(fits), len(metrics))).T.copy()

    def _scored(
        self, metrics: Sequence[Metric], fit: Predictions
    ) -> tuple[Array, list[Kernel | None], Sample]:
        sample = self.sample(fit)
        kernels = [None if metric.stored else metric.kernel_on(sample) for metric in metrics]
        scores = kernel_scores(kernels, sample)[:, 0]
        for m, metric in enumerate(metrics):
            if metric.stored:
                scores[m] = stored_scores(metric, fit)[0]
        return scores, kernels, sample

    def out_of_bag(self, metrics: Sequence[Metric]) -> tuple[Array, list[list[Influence] | None]]:
        """The resamples' scores, and for each metric with a gradient, the units' influence."""
        scores = np.empty((len(metrics), len(self.resamples)))
        influence: list[list[Influence]] = [[] for _ in metrics]
        smooth = [False] * len(metrics)
        for b, fit in enumerate(self.resamples):
            scores[:, b], kernels, sample = self._scored(metrics, fit)
            weights, (units, place) = sample.observed.row_weights, self._units_of(fit.rows)
            for m, kernel in enumerate(kernels):
                values = None
                if kernel is not None and kernel.has_gradient:
                    smooth[m] = True
                    if np.isfinite(scores[m, b]):
                        values = np.nan_to_num(kernel.gradient(weights), copy=False) * weights
                        values = values if place is None else np.bincount(place, values)
                influence[m].append((units, values))
        return scores, [
            own if known else None for own, known in zip(influence, smooth, strict=True)
        ]

    def _units_of(self, rows: Array) -> tuple[Array, Array | None]:
        """The units of some rows in order, and each row's place among them."""
        groups = self.design.groups
        if groups is None and (rows[1:] > rows[:-1]).all():
            return rows, None
        return np.unique(rows if groups is None else groups[rows], return_inverse=True)

    @cached_property
    def tested(self) -> float:
        """The share of the units that a resample tests on."""
        counts = [len(self._units_of(fit.rows)[0]) for fit in self.resamples]
        return float(np.mean(counts)) / self.design.units.n_units

    @cached_property
    def evidence(self) -> Evidence:
        """Of the rows themselves, whatever the metric."""
        return evidence_behind(None, Sample(self.observed, {}), self.design.units)

    def n_failed(self, metric: Metric) -> int:
        failed = [each for each in self.fits.predictions if each.error]
        if metric.stored:
            return sum(not each.scores for each in failed)
        return sum(not each.responses.keys() & set(metric.response) for each in failed)
