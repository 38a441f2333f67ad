"""Point estimates from refits: cross-validated, .632, .632+ and optimism-corrected."""

import math
from dataclasses import dataclass, field

import numpy as np

from skboot._data.arrays import take
from skboot._data.inputs import Data
from skboot._evaluate.automatic import effective_units
from skboot._evaluate.folds import Repeat, repeats_of
from skboot._fitting.job import Outcome
from skboot._fitting.scoring import call_scorer
from skboot._fitting.study import N_REPEATS, Fits, Study
from skboot._inference.corrections import point632, point632_plus
from skboot._inference.estimate import mean
from skboot._metrics.chance import by_permutation, no_information
from skboot._metrics.kernel import Kernel
from skboot._metrics.table import Metric
from skboot._metrics.target import Cases
from skboot._sampling.schemes import Units
from skboot._sampling.seeds import INFERENCE, stream
from skboot._typing import Array


@dataclass
class Centre:
    """One model's estimate on one metric."""

    value: float
    draws: Array
    details: dict[str, float]
    repeats: Array = field(default_factory=lambda: np.zeros(N_REPEATS))  # their scores
    influence: Array | None = None  # shape (repeats, units)
    units: float | None = None  # that bear on a perfect score
    overfit: float = 0.0  # how much more optimistic than .632+ it is, for a model that memorises


def cross_validated(study: Study, fits: Fits, scores: Array) -> list[Centre]:
    """``scores`` has shape (metrics, resamples)."""
    repeats, centres = repeats_of(study.job, fits.folds), []
    for m, (metric, draws) in enumerate(zip(study.job.metrics, scores, strict=True)):
        centre = Centre(mean(draws), draws, {"out_of_bag": mean(draws)}, np.full(N_REPEATS, np.nan))
        if metric.kernel:
            _pool(centre, repeats, m, study.plan.units, metric.ranks)
        else:
            centre.repeats[: len(repeats)] = [repeat.replayed(m) for repeat in repeats]
        if metric.kernel or np.isfinite(centre.repeats).any():
            centre.value = mean(centre.repeats)
        if metric.scorer and metric.ranks:  # see _pool; a scorer may not accept ranks
            centre.value = float(np.fmax(centre.value, mean(draws)))
        centres.append(centre)
    return centres


def _scored(repeats: list[Repeat], m: int, ranked: bool) -> tuple[list[Kernel], Array]:
    kernels = [repeat.kernel(m, ranked) for repeat in repeats]
    pairs = zip(kernels, repeats, strict=True)
    return kernels, np.array([kernel(repeat.weights[None])[0] for kernel, repeat in pairs])


def _pool(centre: Centre, repeats: list[Repeat], m: int, units: Units, ranks: bool) -> None:
    centre.influence = influence = np.zeros((N_REPEATS, units.n_units))
    kernels, scores = _scored(repeats, m, False)
    # Folds' models may score on different scales, which spoils a pooled ranking. The sign is
    # that it falls below the out-of-bag scores, though their models had fewer rows.
    if ranks and mean(scores) < mean(centre.draws):
        kernels, scores = max(
            (kernels, scores), _scored(repeats, m, True), key=lambda each: mean(each[1])
        )
    for r, (repeat, kernel) in enumerate(zip(repeats, kernels, strict=True)):
        centre.repeats[r], weights = scores[r], repeat.weights
        if np.isfinite(centre.repeats[r]):
            influence[r] = units.per_unit(repeat.per_row(kernel.gradient(weights) * weights))
            if centre.units is None:
                marks = np.zeros(len(weights))
                marks[kernel.evidence(weights)] = 1
                centre.units = effective_units(Kernel(), units, repeat.per_row(marks * weights))
    known = np.isfinite(centre.repeats)
    if known.any():
        influence[~known] = influence[known].mean(0)


def corrected(study: Study, fits: Fits, scores: Array) -> list[Centre]:
    """The score on the training rows, corrected by ``study.method``."""
    job, final, centres = study.job, fits.final, []
    assert final
    cases, weights = Cases(job.target, job.coded, final.responses), job.data.weight(final.test)
    for m, (metric, own) in enumerate(zip(job.metrics, scores, strict=True)):
        apparent, chance = float(final.scores[m]), math.nan
        left_out = _leave_one_out(job.data, fits, m) if metric.per_row else mean(own)
        if m < len(study.metrics) and math.isfinite(apparent):
            chance = _no_information(study, final, metric, cases)
        plus = point632_plus(apparent, left_out, chance, metric.is_loss)
        details = {"apparent": apparent, "out_of_bag": left_out}
        if study.method == "optimism":
            gaps = np.array(
                [np.nan if o.optimism is None else o.optimism[m] for o in fits.resamples]
            )
            value, draws, details["optimism"] = apparent - mean(gaps), apparent - gaps, mean(gaps)
        else:
            value = point632(apparent, left_out)
            if study.method == ".632+":
                value, details["no_information"] = plus, chance
            weight = (value - apparent) / (left_out - apparent) if left_out != apparent else 0.632
            draws = apparent + weight * (own - apparent)
        centre = Centre(float(np.clip(value, metric.low, metric.high)), draws, details)
        if metric.kernel:
            centre.units = effective_units(metric.kernel(cases), study.plan.units, weights)
        best = metric.best if math.isfinite(metric.best) else 1.0
        memorises = abs(apparent - best) < abs(left_out - best) / 2
        if memorises and metric.best in (metric.low, metric.high):
            centre.overfit = plus - value if metric.is_loss else value - plus
        centres.append(centre)
    return centres


def _leave_one_out(data: Data, fits: Fits, m: int) -> float:
    """Average each row's out-of-bag losses, then the rows."""
    totals, counts = np.zeros((2, data.n))
    for outcome in fits.resamples:
        if not outcome.error and (gradient := outcome.gradients[m]) is not None:
            # The slope of a weighted mean is the row's distance from it, over the total weight.
            totals[outcome.test] += outcome.scores[m] + gradient * data.weight(outcome.test).sum()
            counts[outcome.test] += 1
    rows = counts.nonzero()[0]
    return float(totals[rows] / counts[rows] @ data.weight(rows) / data.weight(rows).sum())


def _no_information(study: Study, final: Outcome, metric: Metric, cases: Cases) -> float:
    data, rng = study.job.data, stream(study.seed, INFERENCE)
    if metric.kernel:
        return no_information(metric, cases, data.weight(final.test), rng)

    def shuffled(order: Array) -> float:
        paired = None if data.weights is None else data.weights * data.weights[order]
        X, y = take(data.X, final.test), take(data.y, order)
        return call_scorer(metric, final.estimator, X, y, sample_weight=paired)

    return by_permutation(shuffled, data.n, rng)
