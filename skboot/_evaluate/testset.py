"""Intervals for models whose predictions on a test set are fixed."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from skboot._evaluate.automatic import Automatic, effective_units
from skboot._evaluate.resampler import Resampler, merge_cells
from skboot._inference import classical
from skboot._inference.contrasts import Contrasts
from skboot._inference.distributions import Jeffreys
from skboot._inference.estimate import Estimate, pair_spreads
from skboot._metrics.function import Function
from skboot._metrics.kernel import Kernel
from skboot._metrics.table import Metric
from skboot._metrics.target import Cases
from skboot._results.assemble import Finding
from skboot._sampling.schemes import Blocks, Units
from skboot._typing import Array


def evaluate_test_set(
    models: Sequence[Cases],
    metrics: Sequence[Metric],
    function: Callable[[Metric, int], Function],
    scheme: Units,
    weights: Array | None,
    *,
    n_resamples: int,
    method: str,
    seed: int,
    n_jobs: int | None,
    jackknife: bool = True,
) -> list[Finding]:
    """``function(metric, model)`` supplies the metrics that have no kernel.

    ``jackknife=False`` spares those metrics BCa, where each call is a prediction.
    """
    if weights is not None and not np.ptp(weights) and all(m.kernel for m in metrics):
        weights = None
    cells, k = None, len(models)
    if (
        scheme.is_plain
        and weights is None
        and all(m.kernel and m.response == "label" for m in metrics)
    ):
        models, cells = merge_cells(models, None)  # one multinomial draw, whatever n is
    kernels = [
        m.kernel(c) if m.kernel else function(m, i) for m in metrics for i, c in enumerate(models)
    ]
    resampler = Resampler(kernels, scheme, weights, cells)
    values = resampler.values()
    studentized = [
        i
        for i, value in enumerate(values)
        if method == "auto"
        and metrics[i // k].kernel
        and metrics[i // k].response == "value"
        and not isinstance(scheme, Blocks)
    ]
    draws = resampler.draw(n_resamples, seed, n_jobs, studentized)
    pivots = dict(zip(studentized, draws[len(kernels) :], strict=True))
    skewed = method == "bca" or (
        method == "auto" and jackknife and not all(m.kernel for m in metrics)
    )
    influence = resampler.jackknife(seed) if skewed and not isinstance(scheme, Blocks) else None
    automatic = [Automatic(resampler, cases, seed) for cases in models]

    def estimate(metric: Metric, i: int) -> Estimate:
        value, bounds = float(values[i]), (metric.low, metric.high)
        accel = None if influence is None else float(classical.acceleration(influence[i]))
        if method != "auto":
            return classical.classical(method, value, draws[i], bounds, accel or 0.0)
        if metric.kernel:
            return automatic[i % k].estimate(metric, kernels[i], value, draws[i], pivots.get(i))
        found = classical.expanded(value, draws[i], bounds, accel, scheme.df, scheme.shrinkage)
        if found.standard_error == 0 and models[0].target.classes is not None:
            return without_errors(found, rarest_units(models[0].y, scheme))
        return found

    findings = []
    for m, metric in enumerate(metrics):
        own = slice(m * k, (m + 1) * k)
        metric = metric.widen_bounds(draws[own])
        estimates = [estimate(metric, i) for i in range(own.start, own.stop)]
        errors = np.array([each.standard_error for each in estimates]) / np.sqrt(scheme.shrinkage)
        pairs, accels = np.zeros((k, k)), None
        if k > 1:
            pairs = pair_spreads(draws[own])[0] / np.sqrt(scheme.shrinkage)
            if method == "auto" and models[0].target.classes is not None:
                pairs = np.maximum(pairs, _least_error(metric, kernels[own], resampler, pairs))
            if influence is not None:
                accels = np.array(
                    [classical.acceleration(u - influence[own]) for u in influence[own]]
                )
        label, span = "paired t" if method == "auto" else method, metric.high - metric.low
        contrasts = Contrasts(
            values[own], errors, draws[own], pairs, scheme.df, label, span, seed, accels
        )
        findings.append(Finding(metric, estimates, contrasts))
    return findings


def rarest_units(y: Array, scheme: Units) -> float:
    """The number of units that hold the rarest class."""
    counts = np.bincount(y)
    rarest = y == np.where(counts > 0, counts, len(y) + 1).argmin()
    return effective_units(Kernel(), scheme, rarest.astype(float))


def without_errors(found: Estimate, trials: float) -> Estimate:
    """The exact binomial interval for a classification score that no resample moves off 0 or 1."""
    if found.value not in (0, 1):
        return found
    return replace(found, confidence=Jeffreys(found.value, trials), method="jeffreys")


def _least_error(
    metric: Metric, kernels: Sequence[Kernel], resampler: Resampler, pairs: Array
) -> Array:
    """Models that agree on every row seen may yet differ on one row in a few times as many."""
    if metric.is_loss or metric.high != 1:
        return np.zeros_like(pairs)
    if resampler.cells is None:
        units = min(effective_units(k, resampler.scheme, resampler.base) for k in kernels)
    else:
        units = max(
            min(resampler.cells[kernel.evidence(resampler.cells)].sum() for kernel in kernels), 1
        )
    floor = 1.5 / units * (1 - np.eye(len(pairs)))
    # A ranking moves in far smaller steps than a count, so only exact agreement is suspect.
    return floor if metric.response == "label" else floor * (pairs == 0)
