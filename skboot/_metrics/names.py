"""From ``scoring=`` and ``metrics=`` to metrics that suit the target."""

import difflib
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from sklearn import metrics as sklearn_metrics

from skboot._data.predictions import Observations
from skboot._data.responses import DECISION, PREDICT, PROBA
from skboot._data.target import Target, Task
from skboot._metrics.catalogue import ALIASES, CATALOGUE
from skboot._metrics.function import WEIGHTS, Adapter, SklearnScorer, parameters_of
from skboot._metrics.metric import HIGHER, Metric
from skboot._metrics.options import entries_of
from skboot._typing import Metrics

_SKLEARN_NAMES = frozenset(sklearn_metrics.get_scorer_names())


@lru_cache
def _find(name: str) -> Metric | None:
    plain = name.removeprefix("neg_")
    for spelling in plain, plain.removesuffix("_score"), f"{plain}_score":
        for metric in CATALOGUE.get(ALIASES.get(spelling, spelling), [])[:1]:
            if plain == name:
                return replace(metric, name=name)
            if metric.is_loss:
                return replace(metric, name=name, factor=-1, ideal=HIGHER)
    if name in _SKLEARN_NAMES:  # newer than this catalogue
        return Metric(name, adapter=Adapter(sklearn_metrics.get_scorer(name), True))
    return None


def by_name(argument: str, name: str) -> Metric:
    if metric := _find(name):
        return metric
    close = difflib.get_close_matches(name, sorted({*CATALOGUE, *ALIASES, *_SKLEARN_NAMES}))
    hint = f"Did you mean {' or '.join(map(repr, close))}? " if close else ""
    raise ValueError(
        f"Unknown metric {name!r} in {argument}. {hint}Pass one of scikit-learn's scorer names, "
        "a name from skboot's reference, such as 'specificity', or a callable."
    )


def by_callable(argument: str, function: Callable[..., Any], columns: Collection[str]) -> Metric:
    """``columns`` names the parameters that will be given by keyword."""
    if isinstance(function, SklearnScorer):
        wrapped = re.match(r"make_scorer\((\w+)", repr(function))  # only to give it a name
        return Metric(wrapped[1] if wrapped else "score", adapter=Adapter(function, True))
    inner = getattr(function, "func", function)
    name = getattr(inner, "__name__", "metric").strip("<>")
    parameters = [p for p in parameters_of(function).values() if p.kind <= p.VAR_POSITIONAL]
    later = [p for p in parameters[2:] if p.name not in (*columns, WEIGHTS)]
    if argument == "scoring":
        takes_two = not later and all(p.kind != p.VAR_POSITIONAL for p in parameters)
        if takes_two or parameters[0].name.split("_")[0] == "y":
            raise ValueError(
                f"scoring takes scorers, f(estimator, X, y), but {name!r} looks like a metric, "
                "f(y_true, y_pred). Wrap it in skboot.make_metric or scikit-learn's make_scorer."
            )
        return Metric(name, adapter=Adapter(function, True))
    # A third parameter is either a scorer's y or a metric's column, and only its name can tell.
    if later and (later[0].name.startswith("y") or parameters[1].name.lower() == "x"):
        return Metric(name, adapter=Adapter(function, True))
    known = _find(name) if getattr(sklearn_metrics, name, None) is inner else None
    if known and inner is function and argument != "make_metric":
        return known
    return Metric(
        name, known.response if known else (), ideal=None, adapter=Adapter(function, False)
    )


def parse(
    argument: str,
    spec: Metrics,
    columns: Collection[str] = (),
    known: Sequence[Metric] = (),
) -> list[Metric]:
    """The metrics that ``spec`` names. ``argument`` is "scoring" or "metrics".

    ``columns`` names the metadata, and ``known`` holds the metrics that were named at the fit.
    """
    items: list[tuple[Any, Any]]
    if isinstance(spec, Mapping):
        items = list(spec.items())
    elif isinstance(spec, list | tuple | set | frozenset):
        ordered = spec if isinstance(spec, list | tuple) else sorted(spec, key=str)
        items = [(None, item) for item in ordered]
    else:
        items = [(None, spec)]
    metrics = []
    for key, item in items:
        if isinstance(item, str):
            metric = next((m for m in known if m.name == item), None) or by_name(argument, item)
        elif isinstance(item, Metric):
            metric = item
        elif callable(item):
            given = (m for m in known if m.adapter and m.adapter.function is item)
            metric = next(given, None) or by_callable(argument, item, columns)
        else:
            raise ValueError(
                f"{argument} takes names or callables, alone, in a list or in a dict; got {item!r}."
            )
        metrics.append(metric if key is None else replace(metric, name=key, named=True))
    check_names(argument, metrics)
    return metrics


def check_names(argument: str, metrics: Sequence[Metric]) -> None:
    names = [metric.name for metric in metrics]
    if not names or len(set(names)) < len(names):
        raise ValueError(
            f"{argument} must name at least one metric, each once; got {names[:20]}. "
            "Use a dict to give each its own name."
        )


def suit(metric: Metric, observed: Observations) -> list[Metric]:
    """A built-in metric's entries for this target; a callable as it is."""
    return entries_of(metric, observed) if metric.base else [metric]


def default_metrics(target: Target, methods: Collection[str], refits: bool) -> list[str]:
    """A table that suits the task. With refits, the names are those of scikit-learn's scorers."""
    labels, proba = PREDICT in methods, PROBA in methods
    scores = proba or DECISION in methods
    if target.task == Task.SURVIVAL:
        return ["concordance_index"]
    if target.task == Task.REGRESSION:
        errors = ["root_mean_squared_error", "mean_absolute_error"]
        names = ["r2", *(f"neg_{name}" for name in errors)] if refits else [*errors, "r2"]
        return names if labels else []
    binary, names = target.task == Task.BINARY, []
    if labels:
        names += ["accuracy"] if target.classes is None else ["accuracy", "balanced_accuracy"]
        if not binary:
            names += ["f1_macro"]
        elif not refits:
            names += ["precision", "recall", "specificity", "f1"]
    if scores and (binary or not refits):
        names += ["roc_auc", "average_precision"] if binary and not refits else ["roc_auc"]
    if proba and target.classes is not None and not refits:
        names += ["brier_score", "log_loss"]
    elif proba and binary:
        names += ["neg_brier_score"]
    return names


def guide_for(metric: Metric, observed: Observations, methods: Collection[str]) -> Metric | None:
    """A metric with a gradient, whose variance is made up much like that of one without."""
    of_labels = PREDICT in metric.response or metric.stored
    name = {Task.REGRESSION: "mean_absolute_error", Task.SURVIVAL: "concordance_index"}.get(
        observed.target.task
    )
    if observed.target.task in (Task.BINARY, Task.MULTICLASS, Task.MULTILABEL):
        name = "accuracy" if of_labels else "roc_auc"
    guides = suit(CATALOGUE[name][0], observed) if name else []
    return next((guide for guide in guides if set(guide.response) & set(methods)), None)
