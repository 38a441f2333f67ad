"""Recognise a callable that is a built-in metric, perhaps on another scale."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from skboot._metrics.catalogue import CATALOGUE
from skboot._metrics.kernel import Kernels
from skboot._metrics.metric import Metric
from skboot._metrics.options import options_of
from skboot._metrics.sample import Sample
from skboot._typing import Array

TRIALS = 6  # two fix the scale, and the rest test it
TOLERANCE = 1e-9  # of the largest value


def built_in_metrics(sample: Sample) -> Iterator[Metric]:
    """Those that suit this sample as they are."""
    for declarations in CATALOGUE.values():
        for metric in declarations:
            suits = sample.target.task in metric.tasks and sample.method in metric.response
            if (
                suits
                and metric.kernel
                and metric.ideal is not None
                and not any(options_of(metric.kernel).values())
            ):
                yield replace(metric, response=(sample.method,))


def restated(metric: Metric, sample: Sample, trial: Sample) -> Metric | None:
    """The built-in metric that agrees on resamples of made-up predictions and on the real ones.

    Its kernel is far faster, and brings a gradient, a range and a direction.
    """
    rates = np.linspace(0.5, 3, TRIALS)[:, None]
    counts = np.random.default_rng(0).poisson(rates, (TRIALS, trial.observed.n))
    own = _scores(metric, trial, counts)
    for built_in in built_in_metrics(trial):
        with suppress(ValueError):  # the kernel refuses these values
            if line := _line(own, _scores(built_in, trial, counts)):
                real, found = (_scores(each, sample)[0] for each in (metric, built_in))
                if abs(line[0] * found + line[1] - real) <= TOLERANCE * np.abs(own).max():
                    return _as_built_in(metric, built_in, *line)
    return None


def restated_on_splits(metric: Metric, own: Array, samples: Sequence[Sample]) -> Metric:
    """The same for a scorer that reads the model, such as ``score``, from its value at each fit."""
    for method in samples[0].responses if len(samples) >= TRIALS else ():
        readings = [replace(sample, method=method) for sample in samples]
        for built_in in built_in_metrics(readings[0]):
            with suppress(ValueError):  # the kernel refuses these values
                first = _scores(built_in, readings[0])[0]
                if math.isclose(abs(first), abs(own[0])):
                    theirs = np.array([_scores(built_in, each)[0] for each in readings])
                    if line := _line(own, theirs):
                        return _as_built_in(metric, built_in, *line)
    return metric


def _line(own: Array, theirs: Array) -> tuple[float, float] | None:
    """The factor and the offset that turn ``theirs`` into ``own``, if any do."""
    tolerance = TOLERANCE * np.abs(own).max()
    if not np.ptp(own) > 1000 * tolerance:
        return None
    factor = float(f"{np.ptp(own) / (theirs[own.argmax()] - theirs[own.argmin()]):.10g}")
    offset = float(f"{own[0] - factor * theirs[0]:.10g}")
    offset = offset if abs(offset) > tolerance else 0.0
    return (factor, offset) if np.abs(factor * theirs + offset - own).max() <= tolerance else None


def _as_built_in(metric: Metric, built_in: Metric, factor: float, offset: float) -> Metric:
    assert built_in.ideal is not None
    factor, offset = metric.factor * factor, metric.factor * offset
    ideal = factor * built_in.ideal + offset if metric.ideal is None else metric.ideal
    facts = {"factor": factor, "offset": offset, "ideal": ideal, "adapter": metric.adapter}
    return replace(built_in, name=metric.name, **facts)  # type: ignore[arg-type]


def _scores(metric: Metric, sample: Sample, counts: Array | None = None) -> Array:
    assert metric.kernel
    counts = np.ones((1, sample.observed.n)) if counts is None else counts
    return Kernels([metric.kernel(sample)], sample.observed.weights)(counts)[0]
