"""make_metric: a built-in metric with options, or a function with its needs declared."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

from skboot._checks import check_choice
from skboot._data.responses import DECISION, PREDICT, PROBA
from skboot._metrics.catalogue import AVERAGES, CATALOGUE
from skboot._metrics.function import parameters_of
from skboot._metrics.metric import HIGHER, LOWER, Metric
from skboot._metrics.names import by_callable, by_name
from skboot._metrics.options import COMMON, option_text, options_of, sklearn_function

ResponseMethod = Literal["predict", "predict_proba", "decision_function"]
MOST_THRESHOLDS = 1000


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


def _is_share(value: Any) -> bool:
    return _is_number(value) and 0 <= value <= 1


def _are_thresholds(value: Any) -> bool:
    values = np.atleast_1d(value).tolist()
    return 0 < len(values) <= MOST_THRESHOLDS and all(map(_is_number, values))


# For each option: what it must be, and the test of that.
_RULES: dict[str, tuple[str, Callable[[Any], bool]]] = {
    **dict.fromkeys(
        ["at_specificity", "at_sensitivity", "at_recall", "alpha"], ("from 0 to 1", _is_share)
    ),
    "max_fpr": ("above 0 and at most 1", lambda value: _is_share(value) and value > 0),
    "beta": ("a number of at least 0", lambda value: _is_number(value) and value >= 0),
    "k": (
        "a whole number of at least 1",
        lambda value: isinstance(value, Integral) and int(value) > 0,
    ),
    "power": ("at most 0 or at least 1", lambda value: _is_number(value) and not 0 < value < 1),
    "horizon": ("a time", _is_number),
    "threshold": (f"a number, or a list of up to {MOST_THRESHOLDS:,}", _are_thresholds),
    "average": (
        "None, 'binary', 'micro', 'macro', 'weighted' or 'samples'",
        lambda value: value in (None, "binary", "micro", "macro", "weighted", "samples"),
    ),
    "normalize": (
        "None, 'true', 'pred' or 'all'",
        lambda v: v in (None, "true", "pred", "all", True, False),
    ),
}


def make_metric(
    metric: str | Callable[..., Any],
    *,
    response: ResponseMethod | Sequence[ResponseMethod] | None = None,
    greater_is_better: bool | None = None,
    bounds: tuple[float | None, float | None] | None = None,
    name: str | None = None,
    **options: Any,
) -> Metric:
    """Give a built-in metric options, or declare what a function needs.

    Parameters
    ----------
    metric : str or callable
        A name, a function ``f(y_true, y)`` or a scorer. A callable may return a number, a vector
        or a mapping, and gets the weights and the metadata that it has parameters for.
    response : {"predict", "predict_proba", "decision_function"} or a list of them, optional
        What a function takes; of a list, the first that the model has. For two classes it gets
        the positive class's column. By default it is asked for where it is in doubt.
    greater_is_better : bool, optional
        For a callable. By default it is tried on perfect predictions, and asked for where that
        leaves doubt.
    bounds : (low, high), optional
        The range of a callable's values; None stands for no bound. Limits stay within it.
    name : str, optional
        The key in a report. The default shows the options.
    **options
        For a callable, its keyword arguments. For a name, scikit-learn's own (``beta``,
        ``max_fpr``, ``k``, ``alpha``, ``power``, ``normalize``, ...) and these:

        - ``threshold``: a metric of labels, from probabilities at or above this; or a list.
          A model without probabilities gives its decision scores.
        - ``at_specificity``, ``at_sensitivity``, ``at_recall``: the best sensitivity,
          specificity or precision of any threshold that meets this demand.
        - ``average=None``: an entry for each class against the rest.
        - ``pos_label``: that one class against the rest.
        - ``horizon``: for a survival y, a binary metric of having the event by this time.

    Returns
    -------
    Metric
        It works wherever a name does, and as a scikit-learn scorer.

    Examples
    --------
    >>> from skboot import bootstrap_predictions
    >>> y, risk = [0, 0, 0, 1, 1] * 20, [0.05, 0.1, 0.3, 0.25, 0.8] * 20
    >>> metric = make_metric("specificity", threshold=[0.1, 0.2])
    >>> report = bootstrap_predictions(y, y_score=risk, metrics=metric)
    >>> {name: round(interval.estimate, 2) for name, interval in report.items()}
    {'specificity(threshold=0.1)': 0.33, 'specificity(threshold=0.2)': 0.67}
    """
    if name is not None and not (isinstance(name, str) and name):
        raise ValueError(f"name must be text, got {name!r}.")
    if isinstance(metric, str):
        if (greater_is_better, bounds) != (None, None):
            raise ValueError(f"{metric!r} declares its own direction and bounds. Leave them out.")
        made = _with_options(by_name("make_metric", metric), options)
    elif callable(metric) and not isinstance(metric, Metric):
        made = _declared(metric, greater_is_better, bounds, options)
    else:
        raise TypeError(f"metric must be a name or a function, got {metric!r}.")
    if response is not None:
        methods = [response] if isinstance(response, str) else response
        checked = tuple(check_choice("response", m, (PREDICT, PROBA, DECISION)) for m in methods)
        if not checked or made.base or (made.adapter and made.adapter.is_scorer):
            raise ValueError(
                f"response is for a function f(y_true, y); {made.name!r} picks its own."
            )
        made = replace(made, response=checked)
    shown = [
        f"{key}={option_text(value)}"
        for key, value in options.items()
        if (key, value is None) != ("average", True) and np.size(value) <= MOST_THRESHOLDS
    ]
    default = f"{made.name}({', '.join(shown)})" if shown else made.name
    return replace(made, name=name or default, named=name is not None)


def _with_options(metric: Metric, options: dict[str, Any]) -> Metric:
    declared = CATALOGUE.get(metric.base, [])
    known = {*COMMON, *(key for each in declared for key in options_of(each.kernel))}
    if function := sklearn_function(metric.base):
        known |= set(list(parameters_of(function))[2:]) - {"sample_weight"}
    for key, value in options.items():
        if key not in known or not declared:
            raise ValueError(f"{metric.name!r} has no option {key!r}. It takes {sorted(known)}.")
        if key in _RULES and not _RULES[key][1](value):
            raise ValueError(f"{key} must be {_RULES[key][0]}, got {value!r:.60}.")
    stem, _, average = metric.base.rpartition("_")
    if "average" in options and average in (*AVERAGES, "samples"):
        raise ValueError(f"{metric.name!r} is an average already. Give {stem!r} that option.")
    if PROBA in metric.response and "threshold" in options:
        risks = np.atleast_1d(options["threshold"])
        if risks.min() < 0 or risks.max() >= 1:
            raise ValueError(
                f"threshold must be a risk from 0 to below 1, got {options['threshold']!r:.60}."
            )
    plain = {
        key: np.asarray(value).tolist() if np.ndim(value) else value
        for key, value in options.items()
    }
    return replace(metric, options=plain)


def _declared(
    function: Callable[..., Any],
    greater_is_better: bool | None,
    bounds: tuple[float | None, float | None] | None,
    options: dict[str, Any],
) -> Metric:
    metric = by_callable("make_metric", function, options)
    assert metric.adapter
    parameters = parameters_of(function)
    takes_any = any(p.kind == p.VAR_KEYWORD for p in parameters.values())
    if unknown := [key for key in options if key not in parameters and not takes_any]:
        raise ValueError(f"{metric.name!r} has no parameter {unknown[0]!r}. Leave it out.")
    metric = replace(metric, adapter=replace(metric.adapter, options=options))
    if greater_is_better is not None:
        if not isinstance(greater_is_better, bool | np.bool_):
            raise ValueError(f"greater_is_better must be True or False, got {greater_is_better!r}.")
        metric = replace(metric, ideal=HIGHER if greater_is_better else LOWER)
    if bounds is None:
        return metric
    try:
        low, high = (
            float(end if given is None else given)
            for given, end in zip(bounds, (-np.inf, np.inf), strict=True)
        )
    except (TypeError, ValueError):
        low = high = np.nan
    if not low < high:
        raise ValueError(f"bounds must be (low, high), such as (0, None); got {bounds!r}.")
    return replace(metric, bounds=(low, high))
