"""From ``scoring=`` and ``metrics=`` to rows of the metric table."""

import difflib
import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from sklearn import metrics as sklearn_metrics

from skboot._metrics.table import ALIASES, CLASSES, INF, TABLE, Metric
from skboot._metrics.target import Target

_SKLEARN_NAMES = frozenset(sklearn_metrics.get_scorer_names())
_SKLEARN_SCORER = type(sklearn_metrics.get_scorer("accuracy"))


@lru_cache
def _find(name: str) -> Metric | None:
    base = name.removeprefix("neg_")
    sign = 1 if base == name else -1
    for spelling in base, base.removesuffix("_score"):
        if (row := TABLE.get(ALIASES.get(spelling, spelling))) and (sign == 1 or row.is_loss):
            return replace(row, sign=sign, name=name)
    # scikit-learn's other scorers have no kernel, but their names tell their range.
    if f"neg_{base}" in _SKLEARN_NAMES:
        kinds = CLASSES if "likelihood" in base else ()
        return Metric("", None, kinds, 0, INF, 0, sign=sign, base=base, name=name)
    for base in name, name.removesuffix("_score"):
        if base in _SKLEARN_NAMES:
            if base.startswith(("top_k", *TABLE)):
                return Metric("", None, CLASSES, 0, 1, 1, base=base, name=name)
            if "likelihood" in base:
                return Metric("", None, CLASSES, 0, base=base, name=name)
            high = INF if base == "mutual_info_score" else 1
            return Metric(high=high, best=high, base=base, name=name)
    return None


def _by_name(argument: str, name: str) -> Metric:
    if metric := _find(name):
        return metric
    close = difflib.get_close_matches(name, sorted({*TABLE, *ALIASES, *_SKLEARN_NAMES}))
    hint = f"Did you mean {' or '.join(map(repr, close))}? " if close else ""
    raise ValueError(
        f"Unknown metric {name!r} in {argument}. {hint}Pass one of scikit-learn's scorer names, "
        "'specificity', 'npv', 'calibration_slope', 'calibration_intercept', or a callable."
    )


def _by_scorer(scorer: Callable[..., Any]) -> Metric:
    sklearn_metrics.check_scoring(scoring=scorer)  # refuses a bare metric function
    wrapped = isinstance(scorer, _SKLEARN_SCORER) and re.match(r"make_scorer\((\w+)", repr(scorer))
    if not wrapped:
        return Metric(name=getattr(scorer, "__name__", "score").strip("<>"), scorer=scorer)
    # Its options are its own business, but the function's name tells the likely range.
    like = _find(wrapped[1].replace("fbeta", "f1")) or Metric()
    negated = "greater_is_better=False" in repr(scorer)
    if negated != like.is_loss:
        like = Metric()
    sign = -1 if like.is_loss else 1
    plain = replace(like, response="", kernel=None, per_row=False, uses_pos_label=False)
    return replace(plain, sign=sign, name=wrapped[1], scorer=scorer)


def _by_function(function: Callable[..., Any]) -> Metric:
    name = getattr(getattr(function, "func", function), "__name__", "metric").strip("<>")
    if isinstance(function, _SKLEARN_SCORER):
        return _by_scorer(function)
    like = None
    if getattr(sklearn_metrics, name, None) is getattr(function, "func", function):
        like = _find(name.replace("fbeta", "f1"))
    if like and like.kernel and getattr(sklearn_metrics, name) is function:
        return like
    try:
        second = [*inspect.signature(function).parameters, "", ""][1]
    except ValueError:  # some compiled functions have no signature
        second = ""
    ranks = (like and like.response in ("score", "proba")) or "score" in second or "prob" in second
    known = replace(like, kernel=None, per_row=False, uses_pos_label=False) if like else Metric()
    return replace(known, response="score" if ranks else "", name=name, function=function)


def parse(argument: str, spec: Any) -> list[Metric]:
    """The metrics that ``spec`` names. ``argument`` is "scoring" or "metrics"."""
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
            metric = _by_name(argument, item)
        elif callable(item):
            metric = _by_scorer(item) if argument == "scoring" else _by_function(item)
        else:
            raise ValueError(
                f"{argument} takes names or callables, alone, in a list or in a dict; got {item!r}."
            )
        metrics.append(metric if key is None else replace(metric, name=key))
    names = [metric.name for metric in metrics]
    if not names or len(set(names)) < len(names):
        raise ValueError(
            f"{argument} must name at least one metric, each once; got {names}. "
            "Use a dict to give each its own name."
        )
    return metrics


def adapt(metric: Metric, target: Target) -> Metric:
    """Suit a metric to the target: its kernel where that applies, else scikit-learn's scorer."""
    if metric.scorer or metric.function:
        return metric
    if metric.kernel and target.kind in metric.kinds:
        if metric.uses_pos_label and not target.positive_known:
            assert target.classes is not None
            raise ValueError(
                f"{metric.name!r} needs a positive class, and the labels are "
                f"{target.classes.tolist()}. Name it, as in "
                f"pos_label={target.classes.tolist()[1]!r}."
            )
        if target.kind == "multiclass" and metric.base == "brier_score":
            return replace(metric, high=2)
        if target.kind == "multiclass" and metric.base == "roc_auc":
            return replace(TABLE["roc_auc_ovr"], name=metric.name)
        return metric
    if target.kind == "multiclass" and metric.kinds == ("binary",):
        averaged = f"{metric.base}_macro"
        fix = f"Use an average, such as {averaged!r}." if averaged in TABLE else "Recode y as two."
        raise ValueError(f"{metric.name!r} is for two classes, but y has more. {fix}")
    name = f"neg_{metric.base}" if metric.is_loss else metric.base
    if name not in _SKLEARN_NAMES or (target.kind == "regression" and metric.classifies):
        raise ValueError(
            f"{metric.name!r} needs a classifier and one class label a row. Choose a metric that "
            "suits this target, such as 'r2' for regression or 'f1_macro' for several labels."
        )
    return replace(metric, kernel=None, per_row=False, scorer=sklearn_metrics.get_scorer(name))


def check_weighted(metric: Metric) -> None:
    if call := metric.function or metric.scorer:
        parameters = inspect.signature(call).parameters.values()
        if not any(p.name == "sample_weight" or p.kind == p.VAR_KEYWORD for p in parameters):
            raise ValueError(
                f"sample_weight was given, but {metric.name!r} cannot take it. Give it a "
                "sample_weight parameter."
            )
