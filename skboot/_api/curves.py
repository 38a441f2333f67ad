"""Curves: a metric for each point of a grid, scored and inferred like any other."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import special

from skboot._api.answering import answer
from skboot._api.asking import metrics_for
from skboot._api.record import Record
from skboot._checks import check_choice, check_count, warn
from skboot._data.predictions import Role
from skboot._data.responses import PROBA
from skboot._data.target import Task
from skboot._inference.contrasts import simultaneous_deviate
from skboot._inference.distributions import jeffreys_limit
from skboot._inference.estimate import WHOLE_RANGE
from skboot._metrics.catalogue import CATALOGUE
from skboot._metrics.curves import CalibrationPoint, RankingPoint, Rates, share_in_bin
from skboot._metrics.metric import Metric
from skboot._metrics.options import Build, entries_of
from skboot._metrics.sample import Sample
from skboot._metrics.survival import AtHorizon, binary_at
from skboot._results.curve import Band, Curve, CurveKind
from skboot._sampling.design import Kind
from skboot._sampling.evidence import evidence_of
from skboot._sampling.schemes import Units
from skboot._scoring.cross_validated import SPOILED
from skboot._scoring.splits import ModelOnSplits
from skboot._scoring.together import draws_together
from skboot._typing import Array

POINTS, HISTOGRAM_BINS = 51, 40
EDGE_ROWS = 2.5  # a rate of fewer rows than this is read from the extremes, which have no interval
TOP_ROWS = 10  # a decision curve ends where so few are still treated
# A metric that needs of a model just what the curve needs.
NEEDS = {"roc": "roc_auc", "precision_recall": "roc_auc", "calibration": "ici", "decision": "ici"}
Bins = tuple[int, str]  # their number, and "uniform" or "quantile"


def curve_of(
    record: Record,
    kind: CurveKind,
    band: Band,
    level: float,
    horizon: float | None,
    bins: Bins | None,
    n_jobs: int | None,
) -> Curve:
    kind, band = (
        check_choice("kind", kind, NEEDS),
        check_choice("band", band, ("pointwise", "simultaneous")),
    )
    record, need = _checked(record, kind, horizon)
    if kind in ("roc", "precision_recall") and record.design.cross_validated:
        record = _on_one_scale(record, need, n_jobs)
    [fits] = record.models.values()
    model = ModelOnSplits(record.observed, fits, record.design)
    sample = model.pooled_sample().reading(need.response)
    assert sample
    sample = sample if horizon is None else binary_at(sample, horizon)
    weights = sample.observed.row_weights
    prevalence = float(np.average(sample.y, weights=weights))
    if not 0 < prevalence < 1 and kind != "calibration":
        raise ValueError("y_true holds only one class, so it has no curve. Both are needed.")

    x, points = _points(kind, sample, bins)
    metrics = [
        replace(point, name=str(i), response=need.response, kernel=_at(point.kernel, horizon))
        for i, point in enumerate(points)
    ]
    answers = answer(record, [metrics], n_jobs)
    found = [each.inferred.estimates[0] for each in answers.each]
    z = -special.ndtri((1 - level) / 2)
    if band == "simultaneous":
        own = record.design.kind == Kind.TEST_SET
        draws = (
            np.array([each.draws for each in found])
            if own
            else draws_together([(model, metrics)], model)[0]
        )
        z = simultaneous_deviate(draws, level, record.design.seed)
    table = np.array(
        [
            (at, e.value, e.confidence.limit(-z), e.confidence.limit(z))
            for at, e in zip(x, found, strict=True)
        ]
    )
    if any(each.method == WHOLE_RANGE for each in found):
        warn(f"Too few rows, groups or events: the {kind} band spans the whole range in places.")
    table = table[~np.isnan(table).any(1)].T
    if not table.size:
        raise ValueError("The curve is undefined on nearly every resample. More events are needed.")
    if kind == "roc":
        table = _whole_roc(table, sample if record.design.kind == Kind.TEST_SET else None)
    elif kind == "precision_recall":
        rows = evidence_of(
            record.design.take(model.pooled.rows).units, sample.observed.weights
        ).units
        table = _to_full_recall(table, sample, float(jeffreys_limit(prevalence, rows, -z)))
    target = record.observed.target
    event = f"event by {horizon:g}" if horizon is not None else target.labels[1].item()
    risks = sample.predicted[weights > 0]
    histogram = np.histogram(risks, HISTOGRAM_BINS) if kind == "calibration" else None
    x, estimate, low, high = table
    return Curve(
        kind,
        x,
        estimate,
        low,
        high,
        band,
        level,
        event,
        prevalence,
        answers.accounts[0].description,
        histogram,
    )


def _checked(record: Record, kind: str, horizon: float | None) -> tuple[Record, Metric]:
    """The record as it is scored, and the metric whose response the curve takes."""
    target = record.observed.target
    if horizon is None and target.task != Task.BINARY:
        raise ValueError(
            "y_true must hold two classes. Recode it as one class against the rest; for censored "
            "times, pass horizon."
        )
    target.require_positive("A curve")
    options = {} if horizon is None else {"horizon": horizon}
    record = record.pooled() if record.design.kind in (Kind.FOLDS, Kind.ROLLING) else record
    [[need]] = metrics_for(
        record, replace(CATALOGUE[NEEDS[kind]][0], name=f"a {kind} curve", options=options)
    )
    return record, need


def _at(build: Build | None, horizon: float | None) -> Build | None:
    return (
        partial(AtHorizon, build=build, horizon=horizon) if build and horizon is not None else build
    )


def _on_one_scale(record: Record, auc: Metric, n_jobs: int | None) -> Record:
    """With each fold's scores standardised, if pooling them as they are spoils the AUC."""
    centred, pooled = (
        each.inferred.estimates[0]
        for each in answer(record, [[auc, replace(auc, compares_rows=False)]], n_jobs).each
    )
    if not abs(centred.value - pooled.value) > SPOILED * pooled.standard_error:
        return record
    [(name, fits)], [method] = record.models.items(), auc.response
    predictions = []
    for fit in fits.predictions:
        if fit.role == Role.FOLD and method in fit.responses and len(fit.rows):
            score = fit.responses[method].astype(float)
            fit = replace(fit, responses={method: (score - score.mean()) / (score.std() or 1)})
        predictions.append(fit)
    return replace(record, models={name: replace(fits, predictions=tuple(predictions))})


def _points(kind: str, sample: Sample, bins: Bins | None) -> tuple[Sequence[float], list[Metric]]:
    """The grid, and a metric for each of its points."""
    sample = sample.take(np.flatnonzero(sample.observed.row_weights))
    risk, observed = sample.predicted.astype(float), sample.observed
    if kind == "decision":
        top = min(np.sort(risk)[-min(TOP_ROWS, len(risk) // 2 + 1)], 0.99)
        step = next(
            step for step in (0.01, 0.005, 0.002, 0.001, 0.0002) if top >= 30 * step or step < 0.001
        )
        x = tuple((step * np.arange(1, max(top / step + 1e-9, 2) // 1 + 1)).round(4).tolist())
        return x, entries_of(
            replace(CATALOGUE["net_benefit"][0], options={"threshold": list(x)}), observed
        )
    builds: list[Build]
    if bins:
        edges = np.linspace(0, 1, check_count("n_bins", bins[0], 1, 1000) + 1)
        if check_choice("strategy", bins[1], ("uniform", "quantile")) == "quantile":
            edges = np.quantile(risk, edges)
        inner, weights = tuple(edges[1:-1].tolist()), observed.row_weights
        of_row = np.searchsorted(inner, risk)
        used = np.unique(of_row).tolist()
        x = tuple(float(np.average(risk, weights=weights * (of_row == i))) for i in used)
        builds = [partial(share_in_bin, edges=inner, index=i) for i in used]
    elif kind == "calibration":
        x = tuple(np.unique(np.linspace(risk.min(), risk.max(), POINTS)).tolist())
        builds = [partial(CalibrationPoint, x=x, index=i) for i in range(len(x))]
    else:
        precision = kind == "precision_recall"
        along = evidence_of(Units(observed.n), observed.weights, sample.y == precision).units
        edge = math.asin(math.sqrt(min(EDGE_ROWS / along, 0.25)))
        x = tuple((np.sin(np.linspace(edge, np.pi / 2 - edge, POINTS)) ** 2).tolist())
        builds = [partial(RankingPoint, x=x, index=i, precision=precision) for i in range(POINTS)]
    return x, [
        Metric("", (PROBA,), build, bounds=(0, 1), of_classes=True, compares_rows=False)
        for build in builds
    ]


def _whole_roc(table: Array, sample: Sample | None) -> Array:
    """From corner to corner; for a test set, with every step of its own curve."""
    x, estimate, low, high = table[0], *np.sort(table[1:], axis=1)
    # Beyond the grid, all that is known is that the curve rises.
    x = np.concatenate([[0, x[0] * 0.999], x, [1 - (1 - x[-1]) * 0.999, 1]])
    low, high = (
        np.concatenate([[0, 0], low, [low[-1], 1]]),
        np.concatenate([[high[0]] * 2, high, [1, 1]]),
    )
    at, estimate = x, np.interp(x, [0, *x[2:-2], 1], [0, *estimate, 1])
    if sample is not None:
        false, true = Rates.of(sample)(sample.observed.row_weights[None])[:, 0]
        false, true = false / false[-1], true / true[-1]
        extra = np.setdiff1d(x, false)
        at, estimate = np.append(false, extra), np.append(true, np.interp(extra, false, true))
        order = np.lexsort((estimate, at))
        at, estimate = at[order], estimate[order]
        # A vertical step leans by a hair, so that x rises.
        at = (at + 1e-13 * np.arange(len(at))) / (1 + 1e-13 * (len(at) - 1))
    return np.array(
        [
            at,
            estimate,
            np.minimum(np.interp(at, x, low), estimate),
            np.maximum(np.interp(at, x, high), estimate),
        ]
    )


def _to_full_recall(table: Array, sample: Sample, least_prevalence: float) -> Array:
    """Beyond the grid, precision may fall to that of calling every row positive."""
    false, true = Rates.of(sample)(sample.observed.row_weights[None])[:, 0]
    recall, precision, _, high = table[:, -1]
    last = min(true[-1] / (true[-1] + false[true.searchsorted(true[-1])]), high)
    x = np.array([1 - (1 - recall) * 0.999, 1])
    low = x * least_prevalence / (x * least_prevalence + 1 - least_prevalence)
    return np.hstack(
        [table, [x, [precision, last], np.minimum(low, [precision, last]), [high, high]]]
    )
