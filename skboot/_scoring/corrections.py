"""Corrections of a score taken on the training rows: .632, .632+ and Harrell's optimism."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skboot._data.predictions import SHUFFLES, Predictions, Probe, Role
from skboot._metrics.kernel import Kernel
from skboot._metrics.metric import Metric
from skboot._metrics.sample import Sample
from skboot._sampling.seeds import INFERENCE, stream
from skboot._scoring.cross_validated import is_sum, out_of_bag, to_total
from skboot._scoring.draws import mean
from skboot._scoring.evidence import evidence_behind, scale_of
from skboot._scoring.scores import RefitScores
from skboot._scoring.splits import ModelOnSplits, kernel_scores, stored_scores
from skboot._typing import Array


def point632(apparent: float, out_of_bag: float) -> float:
    return 0.368 * apparent + 0.632 * out_of_bag


def point632_plus(
    apparent: float, out_of_bag: float, no_information: float, is_loss: bool
) -> float:
    """.632, moved towards the out-of-bag score as far as the model overfits."""
    sign = 1 if is_loss else -1
    room = sign * (no_information - apparent)
    gap = min(sign * (out_of_bag - apparent), room)
    if not (room > 0 and gap > 0):
        return point632(apparent, out_of_bag)
    rate = gap / room
    return point632(apparent, out_of_bag) + sign * gap * 0.368 * 0.632 * rate / (1 - 0.368 * rate)


def corrected(model: ModelOnSplits, metrics: Sequence[Metric]) -> list[RefitScores]:
    """The score on the training rows, corrected by the design's method."""
    [final], method, each = model.fits.of(Role.FINAL), model.design.method, []
    sample, apparents = model.sample(final), model.scores(metrics, [final])[:, 0].tolist()
    gaps = _optimism(model, metrics) if method == "optimism" else None
    for m, (metric, scores) in enumerate(zip(metrics, out_of_bag(model, metrics), strict=True)):
        apparent, kernel = apparents[m], None if metric.stored else metric.kernel_on(sample)
        left_out = _leave_one_out(model, metric) if metric.per_row else scores.value
        chance = _chance(model, metric, kernel) if math.isfinite(apparent) else math.nan
        lower = metric.is_loss or (metric.ideal or 0) * metric.factor == -math.inf
        plus = point632_plus(apparent, left_out, chance, lower)
        details = {"apparent": apparent, "out_of_bag": left_out}
        if gaps is not None:
            details["optimism"] = mean(gaps[m])
            value, draws = apparent - mean(gaps[m]), apparent - gaps[m]
        else:
            value = point632(apparent, left_out)
            if method == ".632+":
                value, details["no_information"] = plus, chance
            weight = (value - apparent) / (left_out - apparent) if left_out != apparent else 0.632
            draws = apparent + weight * (scores.draws - apparent)
        best = metric.bounds[not lower]
        memorises = abs(apparent - best) < abs(left_out - best) / 2
        each.append(
            replace(
                scores,
                value=float(np.clip(value, *metric.bounds)),
                reported=draws,
                scale=scale_of(metric, kernel),
                evidence=evidence_behind(kernel, sample, model.design.units),
                details=details,
                overfit=(plus - value if lower else value - plus) if memorises else 0.0,
            )
        )
    return each


def _optimism(model: ModelOnSplits, metrics: Sequence[Metric]) -> Array:
    """Each fit's score on its own training rows, less that on all rows."""
    in_bag = model.fits.of(Role.IN_BAG)
    everywhere = [_joined(*pair) for pair in zip(in_bag, model.resamples, strict=True)]
    gaps = model.scores(metrics, in_bag) - model.scores(metrics, everywhere)
    for row, metric in zip(gaps, metrics, strict=True):
        if metric.stored:
            grows = is_sum(model, metric)
            for b, (trained, fit) in enumerate(zip(in_bag, model.resamples, strict=True)):
                own, whole = (
                    stored_scores(metric, fit, p)[0] for p in (Probe.IN_BAG, Probe.ALL_ROWS)
                )
                row[b] = own * (to_total(model, trained.rows) if grows else 1) - whole
    return gaps * _distinct_factor(model)


def _distinct_factor(model: ModelOnSplits) -> float:
    """p/q for fits on a share p = 1 - q of the rows without copies, and otherwise 1.

    Such a fit overfits 1/p times as much as one on all rows, and the q that it has not seen
    are all that sets its two scores apart.
    """
    # A splitter with unique=True has dropped the copies before any model could.
    in_bag = (fit.rows for fit in model.fits.of(Role.IN_BAG))
    if not model.fits.distinct and any(len(np.unique(rows)) < len(rows) for rows in in_bag):
        return 1.0
    p = float(np.mean([fit.n_train for fit in model.resamples])) / model.design.n_train
    return p / (1 - p)


def _joined(in_bag: Predictions, tested: Predictions) -> Predictions:
    rows, first = np.unique(np.append(in_bag.rows, tested.rows), return_index=True)
    responses = {
        method: np.concatenate([in_bag.responses[method], tested.responses[method]])[first]
        for method in in_bag.responses.keys() & tested.responses.keys()
    }
    return Predictions(Role.FINAL, tested.index, rows, responses)


def _leave_one_out(model: ModelOnSplits, metric: Metric) -> float:
    """Average each row's out-of-bag losses, then the rows."""
    totals, counts = np.zeros((2, model.observed.n))
    for fit in model.resamples:
        sample = model.sample(fit)
        weights, kernel = sample.observed.row_weights, metric.kernel_on(sample)
        if kernel is not None and weights.any():
            # The slope of a weighted mean is the row's distance from it, over the total weight.
            totals[fit.rows] += kernel(weights[None])[0] + kernel.gradient(weights) * weights.sum()
            counts[fit.rows] += 1
    rows = counts.nonzero()[0]
    weights = model.observed.row_weights[rows]
    return float(totals[rows] / counts[rows] @ weights / weights.sum())


def _chance(model: ModelOnSplits, metric: Metric, kernel: Kernel | None) -> float:
    """The no-information score, which true values and predictions get when paired at random."""
    [final] = model.fits.of(Role.FINAL)
    if kernel is None:
        return mean(stored_scores(metric, final, Probe.SHUFFLED))
    sample, rng = model.sample(final), stream(model.design.seed, INFERENCE)
    observed = sample.observed
    if (exact := kernel.chance(observed.row_weights)) is not None:
        return exact
    scores = []
    for order in (rng.permutation(observed.n) for _ in range(SHUFFLES)):
        weights = None if observed.weights is None else observed.weights * observed.weights[order]
        paired = Sample(
            replace(observed.take(order), weights=weights), sample.responses, total=sample.total
        )
        scores.append(kernel_scores([metric.kernel_on(paired)], paired).item())
    return mean(np.array(scores))
