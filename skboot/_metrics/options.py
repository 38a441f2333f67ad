"""From a built-in metric and its options to the entries that it gives on a target."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np
from sklearn import metrics as sk

from skboot._data.predictions import Observations
from skboot._data.responses import CURVES, DECISION, PREDICT, PROBA, SCORE
from skboot._data.target import ZERO_ONE, Target, Task, is_text
from skboot._metrics.catalogue import AMOUNTS, AVERAGES, CATALOGUE
from skboot._metrics.confusion import Confusion, cell_share
from skboot._metrics.function import Adapter, parameters_of
from skboot._metrics.kernel import Kernel
from skboot._metrics.metric import HIGHER, LOWER, Metric
from skboot._metrics.sample import Sample
from skboot._metrics.survival import AtHorizon
from skboot._metrics.table import Table, against_rest, at_threshold
from skboot._typing import Label

MOST_CELL_CLASSES = 30  # a confusion matrix of more has too many cells to read
COMMON = ("threshold", "horizon", "pos_label", "average")  # options that are no kernel's own
Build = Callable[[Sample], Kernel]


@cache
def options_of(kernel: Callable[..., Kernel] | None) -> dict[str, bool]:
    """Whether each of a kernel's options is required."""
    parameters = list(inspect.signature(kernel).parameters.values())[1:] if kernel else []
    settled = getattr(kernel, "keywords", {})
    return {p.name: p.default is p.empty for p in parameters if p.name not in settled}


def sklearn_function(base: str) -> Callable[..., Any] | None:
    names = base, f"{base}_score", f"{base}_loss"
    return next((getattr(sk, name) for name in names if name in sk.__all__), None)


def entries_of(metric: Metric, observed: Observations) -> list[Metric]:
    """One metric, or one for each threshold, class or cell."""
    target, options, base = observed.target, dict(metric.options), metric.base
    if "horizon" in options:
        return _at_horizon(metric, observed, options.pop("horizon"), options)
    if "pos_label" in options:
        return _for_classes(metric, observed, {"": options.pop("pos_label")}, options)
    by_class = options.get("average", "") is None or metric.kernel is cell_share
    cuts = "threshold" in options and "threshold" not in options_of(metric.kernel)
    if cuts and by_class and target.task == Task.BINARY:
        return _of_thresholded_labels(metric, observed, options.pop("threshold"), options)
    if "average" in options:
        average = options.pop("average")
        if average is None:
            labels = {f"[{label}]": label for label in sorted(_labels(metric, observed))}
            return _for_classes(metric, observed, labels, options)
        if f"{base}_{average}" in CATALOGUE:
            base = f"{base}_{average}"
        elif average != "binary":
            options["average"] = average
    if "threshold" in options:
        return _at_thresholds(metric, base, target, options)
    if metric.kernel is cell_share:
        return _cells(metric, observed, options)
    return [_declared(metric, base, target, options)]


def _labels(metric: Metric, observed: Observations) -> list[Any]:
    """In the order of their codes. Several labels a row go by their columns."""
    target = observed.target
    if target.task == Task.MULTILABEL:
        return list(range(np.shape(observed.y)[1]))  # type: ignore[arg-type]
    if target.classes is None:
        raise ValueError(f"{metric.name!r} needs classes, but the target is of type {target.task}.")
    return target.classes.tolist()


def _declared(metric: Metric, base: str, target: Target, options: Mapping[str, Any]) -> Metric:
    """The declaration that suits the target and takes these options."""
    suited, missing = [each for each in CATALOGUE[base] if target.task in each.tasks], list[str]()
    for declared in suited:
        own = options_of(declared.kernel)
        missing = [name for name, required in own.items() if required and name not in options]
        if missing or options.keys() - own.keys():
            continue
        if declared.tasks == AMOUNTS and target.classes is not None and is_text(target.classes):
            raise ValueError(f"{metric.name!r} needs numbers, but y holds text. Try 'accuracy'.")
        if declared.uses_pos_label:
            target.require_positive(repr(metric.name))
        if metric.kernel is declared.kernel and metric.tasks == declared.tasks and not options:
            return metric
        kernel = (
            partial(declared.kernel, **options) if declared.kernel and options else declared.kernel
        )
        return replace(
            declared, name=metric.name, kernel=kernel, factor=metric.factor, ideal=metric.ideal
        )
    if len(suited) == 1 and missing:
        raise ValueError(
            f"{metric.name!r} needs {missing[0]}. Pass make_metric({base!r}, {missing[0]}=...)."
        )
    if suited or target.task in (Task.MULTILABEL, Task.OTHER):
        if found := _by_sklearn(metric, (suited or CATALOGUE[base])[0], options):
            return found
        if suited:
            raise ValueError(
                f"{metric.name!r} cannot take the options {list(options)} here. Drop one."
            )
    raise ValueError(f"{metric.name!r} does not suit this target, which is {_advice(base, target)}")


def _by_sklearn(metric: Metric, declared: Metric, options: Mapping[str, Any]) -> Metric | None:
    """scikit-learn's own function, for an option or a target that no kernel takes."""
    base = declared.base
    stem, _, average = base.rpartition("_")
    function = sklearn_function(base)
    if function is None and average in (*AVERAGES, "samples") and "average" not in options:
        function, options = sklearn_function(stem), {**options, "average": average}
    if function is None or options.keys() - parameters_of(function).keys():
        return None
    is_count = not options.get("normalize", True)
    bounds = (0, np.inf) if declared.is_loss or is_count else (-np.inf, declared.bounds[1])
    adapter = Adapter(function, False, options=options)
    facts = {
        "bounds": bounds,
        "is_loss": declared.is_loss,
        "factor": metric.factor,
        "ideal": metric.ideal,
    }
    return Metric(metric.name, declared.response, adapter=adapter, base=base, **facts)  # type: ignore[arg-type]


def _advice(base: str, target: Target) -> str:
    average = f"'{base}_macro' for an average, or " if f"{base}_macro" in CATALOGUE else ""
    return {
        Task.MULTICLASS: f"of several classes. Use {average}make_metric({base!r}, average=None).",
        Task.REGRESSION: "continuous. Pass class labels as y, or use a metric such as 'r2'.",
        Task.SURVIVAL: "censored times. Use 'concordance_index', or make_metric with a horizon.",
        Task.MULTILABEL: "several labels a row. Use an average, such as 'f1_macro'.",
        Task.SCORES: "a score for each example. Leave metrics out, to get their mean.",
    }.get(target.task, f"{target.task}. See the reference for what the metric needs.")


def _as_binary(
    metric: Metric, observed: Observations, options: Mapping[str, Any], target: Target = ZERO_ONE
) -> list[tuple[Metric, Build]]:
    binary = replace(observed, target=target)
    entries = entries_of(replace(metric, options=options), binary)
    if not entries[0].kernel:
        raise ValueError(f"{metric.name!r} cannot combine the options {list(metric.options)}.")
    return [(entry, entry.kernel) for entry in entries if entry.kernel]


def _for_classes(
    metric: Metric, observed: Observations, labels: Mapping[str, Label], options: Mapping[str, Any]
) -> list[Metric]:
    """Each of some classes against the rest. ``labels`` is keyed by what the names get added."""
    known, entries = _labels(metric, observed), []
    for (suffix, label), (entry, build) in product(
        labels.items(), _as_binary(metric, observed, options)
    ):
        if label not in known:
            raise ValueError(
                f"pos_label={label!r} is not among the labels {known}. Pass one of them."
            )
        kernel = partial(_one_class, build=build, code=known.index(label))
        # One class's decision score means little apart from the others'.
        ranks_several = entry.response == SCORE and observed.target.task == Task.MULTICLASS
        response = SCORE[::-1] if ranks_several else entry.response
        entries.append(replace(entry, name=entry.name + suffix, kernel=kernel, response=response))
    return entries


def _one_class(sample: Sample, build: Build, code: int) -> Kernel:
    kernel = build(sample.shared(("class", code), lambda: sample.against_rest(code)))
    if isinstance(kernel, Confusion) and sample.method == PREDICT and sample.y.ndim == 1:
        return kernel.on(against_rest(Table.of(sample), code))  # all classes share one table
    return kernel


def _at_thresholds(
    metric: Metric, base: str, target: Target, options: dict[str, Any]
) -> list[Metric]:
    given = options.pop("threshold")
    thresholds, entries = tuple(sorted(np.atleast_1d(given).tolist())), []
    own = "threshold" in options_of(CATALOGUE[base][0].kernel)
    for threshold in np.atleast_1d(given).tolist():
        entry = _declared(
            metric, base, target, {**options, "threshold": threshold} if own else options
        )
        if not (entry.kernel and entry.of_classes and (own or entry.response == (PREDICT,))):
            raise ValueError(
                f"threshold suits a metric of predicted labels, which {base!r} is not."
            )
        if target.task not in (Task.BINARY, Task.MULTILABEL):
            raise ValueError(f"threshold needs two classes. Add average=None to {metric.name!r}.")
        target.require_positive(repr(metric.name))
        name = metric.name
        if np.ndim(given):
            name = (
                f"{name}[{threshold:g}]"
                if metric.named
                else name.replace(option_text(given), f"{threshold:g}")
            )
        kernel = partial(
            _thresholded,
            build=entry.kernel,
            thresholds=thresholds,
            index=thresholds.index(threshold),
        )
        response = entry.response if own else (PROBA, DECISION)
        entries.append(
            replace(
                entry, name=name, kernel=kernel, response=response, options={"threshold": threshold}
            )
        )
    return entries


def _of_thresholded_labels(
    metric: Metric, observed: Observations, threshold: float, options: Mapping[str, Any]
) -> list[Metric]:
    """Entries for both classes, from one decision about each row."""
    observed.target.require_positive(repr(metric.name))
    entries = _as_binary(metric, observed, options, observed.target)
    if np.ndim(threshold) or entries[0][0].response != (PREDICT,):
        raise ValueError(f"{metric.name!r} takes one threshold, for a metric of predicted labels.")
    return [
        replace(
            entry,
            kernel=partial(_relabelled, build=build, threshold=threshold),
            response=(PROBA, DECISION),
            options=metric.options,
        )
        for entry, build in entries
    ]


def _relabelled(sample: Sample, build: Build, threshold: float) -> Kernel:
    def labelled() -> Sample:
        labels = {PREDICT: (sample.predicted >= threshold).view(np.int8)}
        return replace(sample.with_responses(labels), method=PREDICT)

    return build(sample.shared((PREDICT, threshold), labelled))


def option_text(value: object) -> str:
    if np.ndim(value):  # type: ignore[arg-type]
        return f"[{', '.join(map(option_text, value))}]"  # type: ignore[call-overload]
    return f"{value:g}" if isinstance(value, float) else str(value)


def _thresholded(sample: Sample, build: Build, thresholds: tuple[float, ...], index: int) -> Kernel:
    if sample.y.ndim == 1 and isinstance(kernel := build(sample), Confusion):
        return kernel.on(at_threshold(sample, thresholds, index))
    return _relabelled(sample, build, thresholds[index])


def _cells(metric: Metric, observed: Observations, options: Mapping[str, Any]) -> list[Metric]:
    target, entries = observed.target, []
    labels = sorted(_labels(metric, observed))
    if target.classes is None or len(labels) > MOST_CELL_CLASSES:
        raise ValueError(
            f"{metric.name!r} takes one label a row, of at most {MOST_CELL_CLASSES} classes; "
            f"got {len(labels)} labels. Use make_metric('recall', average=None) instead."
        )
    code = target.labels.tolist().index
    counted = not options.get("normalize")
    for true, called in product(labels, [*labels, *target.outsiders]):
        entry = _declared(
            metric, metric.base, target, {**options, "true": code(true), "called": code(called)}
        )
        ideal = HIGHER if true == called else LOWER
        entries.append(
            replace(
                entry, name=f"{metric.name}[{true}, {called}]", counts_rows=counted, ideal=ideal
            )
        )
    return entries


def _at_horizon(
    metric: Metric, observed: Observations, horizon: float, options: Mapping[str, Any]
) -> list[Metric]:
    y = observed.y
    if observed.target.task != Task.SURVIVAL or y is None:
        raise ValueError("horizon needs a survival y: a structured array of (event, time).")
    if not horizon < y["time"].max():
        raise ValueError(
            f"horizon={horizon:g} is not before the end of follow-up, {y['time'].max():g}, so no "
            "row is known to be free of the event. Pass an earlier one."
        )
    entries = []
    for entry, build in _as_binary(metric, observed, options):
        if entry.response == (PREDICT,):
            raise ValueError(
                f"At a horizon, {metric.base!r} needs a threshold for the risk. Add one."
            )
        # An estimator's predict gives a risk, and its survival curves give probabilities.
        serves = {PROBA: (PROBA, CURVES), DECISION: (DECISION, PREDICT)}
        response = tuple(each for method in entry.response for each in serves[method])
        kernel = partial(AtHorizon, build=build, horizon=horizon)
        entries.append(replace(entry, kernel=kernel, response=response, per_row=False))
    return entries
