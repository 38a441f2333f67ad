"""From ``scoring=`` and ``metrics=`` to metrics that suit the target."""

import difflib
import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from sklearn import metrics as sklearn_metrics

from skboot._data.responses import DECISION, PREDICT, PROBA
from skboot._data.target import Target, Task, is_text
from skboot._metrics.catalogue import ALIASES, CATALOGUE
from skboot._metrics.function import WEIGHTS, Adapter, SklearnScorer, parameters_of
from skboot._metrics.metric import HIGHER, LOWER, Metric
from skboot._typing import Metrics

_SKLEARN_NAMES = frozenset(sklearn_metrics.get_scorer_names())


def _find(name: str) -> Metric | None:
    plain = name.removeprefix("neg_")
    for spelling in plain, plain.removesuffix("_score"):
        for metric in CATALOGUE.get(ALIASES.get(spelling, spelling), [])[:1]:
            if plain == name:
                return replace(metric, name=name)
            if metric.is_loss:
                return replace(metric, name=name, factor=-1, ideal=HIGHER)
    return _sklearn_scorer(name, plain)


@lru_cache
def _sklearn_scorer(name: str, base: str) -> Metric | None:
    """scikit-learn's own scorer, for a name or a target that has no kernel."""
    for spelling in f"neg_{base}", base, base.removesuffix("_score"):
        if spelling in _SKLEARN_NAMES:
            adapter = Adapter(sklearn_metrics.get_scorer(spelling), True)
            if not spelling.startswith("neg_"):
                return Metric(name, adapter=adapter, base=spelling)
            negated = name.startswith("neg_")
            sign, ideal = (1, HIGHER) if negated else (-1, LOWER)
            facts: dict[str, Any] = {"bounds": (-math.inf, 0), "factor": sign, "ideal": ideal}
            return Metric(name, adapter=adapter, base=spelling, **facts)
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


def _by_callable(argument: str, function: Callable[..., Any], columns: Collection[str]) -> Metric:
    if isinstance(function, SklearnScorer):
        wrapped = re.match(r"make_scorer\((\w+)", repr(function))  # only to give it a name
        return Metric(wrapped[1] if wrapped else "score", adapter=Adapter(function, True))
    name = getattr(getattr(function, "func", function), "__name__", "metric").strip("<>")
    positional = [
        p
        for p in parameters_of(function).values()
        if p.kind <= p.VAR_POSITIONAL and p.name not in (*columns, WEIGHTS)
    ]
    if argument == "scoring":
        if len(positional) < 3 and all(p.kind != p.VAR_POSITIONAL for p in positional):
            raise ValueError(
                f"scoring takes scorers, f(estimator, X, y), but {name!r} looks like a metric, "
                "f(y_true, y_pred). Wrap it in skboot.make_metric or scikit-learn's make_scorer."
            )
        return Metric(name, adapter=Adapter(function, True))
    if any(p.default is p.empty or p.name == "y" for p in positional[2:3]):
        return Metric(name, adapter=Adapter(function, True))
    known = _find(name) if getattr(sklearn_metrics, name, None) is function else None
    return (
        known
        if known and known.kernel
        else Metric(name, ideal=None, adapter=Adapter(function, False))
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
        elif callable(item):
            given = (m for m in known if m.adapter and m.adapter.function is item)
            metric = next(given, None) or _by_callable(argument, item, columns)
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


def suit(metric: Metric, target: Target) -> Metric:
    """The declaration of a built-in metric for this target."""
    if not metric.kernel:
        return metric
    amounts = Task.REGRESSION in metric.tasks
    if amounts and target.classes is not None and is_text(target.classes):
        raise ValueError(f"{metric.name!r} needs numbers, but y holds text. Try 'accuracy'.")
    for declared in CATALOGUE[metric.base]:
        if target.task in declared.tasks:
            if declared.uses_pos_label:
                target.require_positive(repr(metric.name))
            if metric.tasks == declared.tasks:
                return metric
            return replace(declared, name=metric.name, factor=metric.factor, ideal=metric.ideal)
    if target.task == Task.MULTICLASS:
        averaged = f"{metric.base}_macro"
        fix = f"Use an average, such as {averaged!r}." if averaged in CATALOGUE else "Recode y."
        raise ValueError(f"{metric.name!r} is for two classes, but y has more. {fix}")
    scorer = _sklearn_scorer(metric.name, metric.base)
    if scorer is None or target.task == Task.REGRESSION:
        raise ValueError(
            f"{metric.name!r} needs one class label a row, but the target is "
            f"{'continuous' if target.task == Task.REGRESSION else 'of another kind'}. Choose a "
            "metric that suits it, such as 'r2' for regression or 'f1_macro' for several labels."
        )
    if metric.is_loss:
        return replace(scorer, factor=-metric.factor, ideal=metric.ideal)
    return replace(scorer, bounds=metric.bounds, of_classes=True)


def default_metrics(target: Target, methods: Collection[str], refits: bool) -> list[str]:
    """A table that suits the task. With refits, the names are those of scikit-learn's scorers."""
    labels, proba = PREDICT in methods, PROBA in methods
    scores = proba or DECISION in methods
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


def guide_for(metric: Metric, target: Target, methods: Collection[str]) -> Metric | None:
    """A metric with a gradient, whose variance is made up much like that of one without."""
    if target.task == Task.REGRESSION:
        name = "mean_absolute_error"
    elif target.classes is not None:
        name = "accuracy" if PREDICT in metric.response or metric.stored else "roc_auc"
    else:
        return None
    guide = suit(CATALOGUE[name][0], target)
    return guide if set(guide.response) & set(methods) else None
