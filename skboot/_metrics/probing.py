"""Establish what a user's callable needs and does, by calling it."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from skboot._data.arrays import as_codes
from skboot._data.predictions import Observations
from skboot._data.responses import DECISION, METHODS, PREDICT, PROBA, SCORE
from skboot._metrics.direction import with_direction
from skboot._metrics.function import (
    WEIGHTS,
    Adapter,
    Called,
    Function,
    parameters_of,
    requests_of,
    with_ids,
)
from skboot._metrics.metric import Metric
from skboot._metrics.positive import with_positive
from skboot._metrics.replay import ReadsModel
from skboot._metrics.restating import restated
from skboot._metrics.sample import Sample
from skboot._metrics.trial import trial_sample
from skboot._sampling.fresh_ids import ignores_ids, is_id
from skboot._sampling.schemes import Units
from skboot._threads import undefined_metrics
from skboot._typing import Array

SHUFFLES = 5
# The documented words for a function's second parameter, the most telling first.
_WORDS = {
    "prob": (PROBA,),
    "score": SCORE,
    "decision": SCORE,
    "pred": (PREDICT,),
    "label": (PREDICT,),
}


def connect(metric: Metric, observed: Observations) -> Adapter:
    """Its adapter, with the weights and the columns that the callable takes."""
    assert metric.adapter
    function = metric.adapter.function
    parameters, requests = parameters_of(function), requests_of(function)
    free = {*list(parameters)[2:], *requests} - metric.adapter.options.keys()
    columns = {name: name for name in observed.columns if name in free}
    for name, request in requests.items():
        if request is False:
            columns.pop(name, None)
        elif request in observed.columns:
            columns[name] = request
    weighted = observed.weights is not None and requests.get(WEIGHTS) in (None, True)
    takes_any = any(p.kind == p.VAR_KEYWORD for p in parameters.values())
    if weighted and not (WEIGHTS in parameters or takes_any):
        raise ValueError(
            f"sample_weight was given, but {metric.name!r} cannot take it. Give it a "
            "sample_weight parameter."
        )
    for name in metric.adapter.requests.keys() - requests.keys() - columns.keys():
        if not (weighted and name == WEIGHTS):
            raise ValueError(
                f"{metric.name!r} needs {name!r}. Pass it as metadata={{{name!r}: column}}."
            )
    return replace(metric.adapter, columns=columns, weighted=weighted)


def reads_model(metric: Metric, observed: Observations) -> bool:
    """Whether a scorer needs more than predictions, and so must be called at the fit."""
    adapter = connect(metric, observed)
    if not adapter.is_scorer:
        return False
    if observed.y is None:
        return True
    trial = replace(trial_sample(observed, METHODS), method=PREDICT)
    try:
        with undefined_metrics("ignore"):
            values = with_positive(metric.name, adapter, trial)(trial)
    except (Exception, ReadsModel):  # if the fault is its own, that shows at the fit
        return True
    return not np.isfinite(list(values.values())).any()


def bind(metric: Metric, sample: Sample, *, restate: bool, resampled: bool) -> list[Metric]:
    """A metric with a kernel for each element of a callable's output.

    ``resampled`` says that the rows will be drawn out of their order.
    """
    adapter = connect(metric, sample.observed)
    trial = trial_sample(sample.observed, sample.responses)
    with undefined_metrics("ignore"):
        try:
            response = metric.response or _response(metric.name, adapter, sample, trial)
            reading = sample.reading(response)
            if reading is None:
                return [replace(metric, response=response)]
            trial = trial.reading(response) or reading
            adapter = with_positive(metric.name, adapter, trial)
            values = adapter(reading)
        except ReadsModel as read:
            raise ValueError(
                f"{metric.name!r} reads the model or X ({read}), which an evaluation does not "
                "keep. Name it in scoring= at the fit, or pass its columns as metadata."
            ) from None
        adapter = replace(adapter, elements=tuple(values))
        _check_rows(metric.name, adapter, reading, resampled)
        adapter = replace(adapter, sums=_sums(adapter, trial), ids=_ids(adapter, reading))
        of_classes = sample.target.is_categorical
        metric = replace(metric, response=response, adapter=adapter, of_classes=of_classes)
        entries = [
            replace(
                metric,
                name=metric.entry_name(key),
                kernel=partial(Called, adapter=adapter, index=i),
            )
            for i, key in enumerate(adapter.elements)
        ]
        for entry, value in zip(entries, values.values(), strict=True):
            if not (entry.bounds[0] - 1e-9 <= value <= entry.bounds[1] + 1e-9 or np.isnan(value)):
                raise ValueError(
                    f"{entry.name!r} is {value:.6g}, outside its bounds {entry.bounds}. Fix them."
                )
        if restate and len(entries) == 1 and (found := restated(entries[0], reading, trial)):
            return [found]
        return entries if metric.base else with_direction(entries, reading, trial)


def _response(name: str, adapter: Adapter, sample: Sample, trial: Sample) -> tuple[str, ...]:
    available = tuple(sample.responses)
    if adapter.is_scorer:
        replay = adapter.replay(trial)
        with suppress(Exception):  # the real call will say what is wrong
            adapter(trial, replay)
        return tuple(replay._used) or available
    if PREDICT not in available or not set(SCORE) & set(available):
        return (PREDICT, PROBA, DECISION)
    second = [*parameters_of(adapter.function), "", ""][1].lower()
    for word, response in _WORDS.items():
        if word in second:
            return response
    raise ValueError(
        f"{name!r} could be meant for predicted labels or for scores. Say which, as in "
        "make_metric(function, response='predict') or response='predict_proba'."
    )


def _check_rows(name: str, adapter: Adapter, sample: Sample, resampled: bool) -> None:
    """Refuse a callable whose value depends on where a row stands."""
    n, function, rng = sample.observed.n, Function(adapter, sample), np.random.default_rng(0)
    value, *resized = function.on_rows(np.arange(size) % n for size in (n, n + 1, n + 2)).T
    if np.isfinite(value).any() and np.isnan(resized).all():
        raise ValueError(
            f"{name!r} fails on any other number of rows than {n}, so it seems to use a column "
            "that is not resampled. Give it a parameter for that column, and pass the column as "
            "metadata={'name': column}."
        )
    if not resampled:
        return
    units = Units(n, None if sample.groups is None else as_codes("groups", sample.groups))
    moved = function.on_rows(units.rows(rng.permutation(units.n_units)) for _ in range(SHUFFLES))
    if np.allclose(moved.T, value, rtol=1e-9, atol=0, equal_nan=True):
        return
    # Broken ties move a value a little, and a real dependence as much as resampling does.
    drawn = function.on_rows(map(units.rows, units.indices(rng, 2 * SHUFFLES)))
    if (np.abs(moved.T - value).mean(0) > drawn.std(1) / 2).any():
        raise ValueError(
            f"{name!r} changes when the rows are reordered. If it uses a column from outside, "
            "give it a parameter for that and pass metadata={'name': column}. If it needs the "
            "order of a series, resample in blocks."
        )


def _ids(adapter: Adapter, sample: Sample) -> tuple[str, ...]:
    """The columns in which a group that is drawn twice needs two different values."""
    groups, columns = sample.groups, sample.observed.columns
    if groups is None:
        return ()
    ids = tuple(name for name in adapter.columns.values() if is_id(columns[name], groups))

    def value(rows: Array, source: Array) -> Array:
        return np.array(list(adapter(with_ids(sample.take(rows), sample, ids, source)).values()))

    return ids if ids and ignores_ids(value, groups) else ()


def _sums(adapter: Adapter, trial: Sample) -> tuple[str, ...]:
    once, twice = Function(adapter, trial)(np.ones((2, trial.observed.n)) * [[1], [2]]).T
    doubled = np.isclose(twice, 2 * once, rtol=1e-6, atol=0) & (once != 0)
    return tuple(key for key, grows in zip(adapter.elements, doubled, strict=True) if grows)
