"""From the metrics that a question names to those that each model can be scored on."""

from dataclasses import replace

import numpy as np

from skboot._api.record import Record
from skboot._data.predictions import Fits
from skboot._data.responses import DECISION, PREDICT, PROBA, first_of
from skboot._data.target import Task
from skboot._metrics.metric import Metric
from skboot._metrics.names import check_names, default_metrics, parse, suit
from skboot._metrics.probing import bind
from skboot._metrics.restating import restated_on_splits
from skboot._sampling.design import Kind
from skboot._scoring.splits import ModelOnSplits
from skboot._typing import Label, Metrics


def metrics_for(record: Record, metrics: Metrics | None) -> list[list[Metric]]:
    """By model: a metric for each entry of the result."""
    if metrics is not None:
        asked = parse("metrics", metrics, record.observed.columns, record.metrics)
    else:
        asked = list(record.metrics) or _defaults(record)
    by_model: list[list[Metric]] = [[] for _ in record.models]
    for metric in (entry for each in asked for entry in suit(each, record.observed)):
        found = [_entries(record, name, metric, restate=True) for name in record.models]
        if len({tuple((m.base, m.factor, m.offset) for m in own) for own in found}) > 1:
            found = [_entries(record, name, metric, restate=False) for name in record.models]
        if len({tuple(m.name for m in own) for own in found}) > 1:
            raise ValueError(
                f"{metric.name!r} gives other entries for each model. Fix their names."
            )
        for same in zip(*found, strict=True):
            agreed = len({entry.ideal for entry in same}) == 1
            for kept, entry in zip(by_model, same, strict=True):
                kept.append(
                    _suited_to_method(record, entry if agreed else replace(entry, ideal=None))
                )
    check_names("metrics", by_model[0])
    if metrics is None and not record.metrics:
        return [[replace(metric, by_default=True) for metric in own] for own in by_model]
    return by_model


def _defaults(record: Record) -> list[Metric]:
    target, refits = record.observed.target, record.design.kind != Kind.TEST_SET
    if refits and target.task == Task.OTHER:
        raise ValueError("scoring is None, and the estimator has no score method. Pass scoring.")
    methods = set.intersection(*(set(fits.methods) for fits in record.models.values()))
    if not refits and methods == {PREDICT} and target.classes is not None:
        count, n = len(target.classes), record.observed.n
        if not target.is_categorical and count > n / 3:
            raise ValueError(
                f"y_true and y_pred have {count} different whole numbers in {n} rows, which could "
                "be classes or amounts. Say which through metrics, such as 'accuracy' or 'rmse'."
            )
    names = default_metrics(target, methods, refits)
    if not names or (target.task == Task.REGRESSION and methods != {PREDICT}):
        raise ValueError(
            "Pass y_pred for every model, or y_score for every model; for a continuous "
            "y_true, only y_pred."
        )
    return parse("metrics", names)


def _suited_to_method(record: Record, metric: Metric) -> Metric:
    if record.design.method != "logit" or np.isfinite(metric.bounds).all():
        return metric
    if metric.adapter and not metric.base:
        return replace(metric, bounds=(0, 1))
    raise ValueError(
        f"method='logit' needs a metric with two bounds, which {metric.name!r} lacks. "
        "Use method='auto'."
    )


def _entries(record: Record, name: Label, metric: Metric, restate: bool) -> list[Metric]:
    fits, design = record.models[name], record.design
    model = ModelOnSplits(record.observed, fits, design)
    if metric.stored:
        return _stored_entries(model, metric, restate)
    entries = [metric]
    if not metric.kernel:
        if record.observed.y is None:
            raise ValueError(
                f"{metric.name!r} needs true values, and there are none. Leave metrics out."
            )
        sample = model.pooled_sample()
        resampled = design.kind != Kind.FOLDS and design.block_size is None
        resampled &= design.kind == Kind.TEST_SET or design.method != "percentile"
        entries = bind(metric, sample, restate=restate, resampled=resampled)
    method = first_of(entries[0].response, fits.methods)
    if method is None:
        raise _lacking(record, name, fits, entries[0])
    return [
        entry if entry.response == (method,) else replace(entry, response=(method,))
        for entry in entries
    ]


def _stored_entries(model: ModelOnSplits, metric: Metric, restate: bool) -> list[Metric]:
    assert metric.stored
    name, predictions = metric.stored[0], model.fits.predictions
    elements = dict.fromkeys(key for each in predictions for key in each.scores.get(name, ()))
    if not elements:
        raise ValueError(
            f"{metric.name!r} reads the model or X, so it was scored at the fit, on all the rows. "
            "Name other metrics for a subset, or pass its columns as metadata."
        )
    metric = replace(metric, of_classes=model.observed.target.is_categorical)
    entries = [replace(metric, name=metric.entry_name(key), stored=(name, key)) for key in elements]
    if restate and len(entries) == 1 and model.observed.y is not None:
        fitted = [each for each in predictions if each.scores and each.responses]
        own = model.scores(entries, fitted)[0]
        return [restated_on_splits(entries[0], own, [model.sample(each) for each in fitted])]
    return entries


def _lacking(record: Record, name: Label, fits: Fits, metric: Metric) -> ValueError:
    if record.design.kind != Kind.TEST_SET:
        failure = next((f" It raised {each.error}" for each in fits.predictions if each.error), "")
        return ValueError(
            f"{metric.name!r} needs {' or '.join(metric.response)}, which {name!r} did not give. "
            f"Choose another metric.{failure}"
        )
    suffix = f"[{name!r}]" if len(record.models) > 1 else ""
    if PROBA in metric.response and DECISION in fits.methods:
        score = fits.predictions[0].responses[DECISION]
        return ValueError(
            f"{metric.name!r} needs probabilities, but y_score{suffix} runs from "
            f"{score.min():.4g} to {score.max():.4g}, or its rows do not sum to 1. "
            "Pass predict_proba(X)."
        )
    argument, what = (
        ("y_pred", "predictions") if metric.response[0] == PREDICT else ("y_score", "scores")
    )
    return ValueError(
        f"{metric.name!r} needs {argument}{suffix}, got None. Pass the model's {what}."
    )
