"""Ask a fitted estimator for its responses, each once, and score them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.utils.metadata_routing import get_routing_for_object

from skboot._data.arrays import is_continuous
from skboot._fitting.model import routing_enabled
from skboot._metrics.table import Metric
from skboot._metrics.target import Target
from skboot._typing import Array

METHODS = {
    "label": ("predict",),
    "value": ("predict",),
    "proba": ("predict_proba",),
    "score": ("decision_function", "predict_proba"),
}


def find_target(estimator: Any, *values: Any, pos_label: Any = None) -> Target:
    y = values[0]
    if y is not None and y.ndim == 1 and is_classifier(estimator):
        if is_continuous(y):
            raise ValueError(
                f"Unknown label type: y is continuous, but {type(estimator).__name__} is a "
                "classifier. Pass class labels, or use a regressor."
            )
        # scikit-learn's scorers call 1 positive, also beside 2.
        return Target.of_labels(*values, pos_label=pos_label, prefer=1)
    if pos_label is not None:
        raise ValueError(f"pos_label={pos_label!r} needs a binary classifier. Leave it out.")
    numeric = y is not None and y.dtype.kind in "biuf"
    return Target("regression" if numeric and is_regressor(estimator) else "other")


def method_for(estimator: Any, response: str) -> str | None:
    return next((name for name in METHODS[response] if hasattr(estimator, name)), None)


def respond(
    estimator: Any, rows: Callable[[], Any], target: Target, wanted: Sequence[str]
) -> dict[str, Array]:
    """The coded responses of a fitted estimator.

    Each method gets its own ``rows()``, since a step with ``copy=False`` overwrites them.
    """
    outputs: dict[str, Array] = {}
    responses = {}
    for response in wanted:
        method = method_for(estimator, response) or METHODS[response][-1]
        if method not in outputs:
            outputs[method] = np.asarray(getattr(estimator, method)(rows()))
        output = outputs[method]
        if output.dtype.kind == "f" and not np.isfinite(output).all():
            raise ValueError(f"{type(estimator).__name__}.{method} returned NaN or infinity.")
        if method == "predict":
            flat = output[:, 0] if output.shape[1:] == (1,) else output
            responses[response] = target.encode(flat)
        else:
            absent = 0.0 if method == "predict_proba" else -np.inf
            responses[response] = target.align(output, np.asarray(estimator.classes_), absent)
    return responses


def wanted_by(metrics: Sequence[Metric]) -> list[str]:
    return sorted({metric.response for metric in metrics if metric.kernel})


def call_scorer(metric: Metric, estimator: Any, X: Any, y: Any, **params: Any) -> float:
    """A scorer's value, with the metric's natural sign."""
    assert metric.scorer
    needs_both = metric.base.startswith(("roc_auc", "recall", "average_p", "balanced"))
    if needs_both and np.ndim(y) == 1 and len(np.unique(y)) < 2:
        return np.nan  # scikit-learn would warn, and may answer 0
    params = {name: value for name, value in params.items() if value is not None}
    if routing_enabled() and hasattr(metric.scorer, "get_metadata_routing"):
        refused = get_routing_for_object(metric.scorer).score.requests.get("sample_weight")
        if refused is False:
            params.pop("sample_weight", None)
    value = metric.scorer(estimator, X, y, **params)
    if np.ndim(value) or isinstance(value, dict):
        raise TypeError(
            f"The scorer {metric.name!r} returned {value!r:.60}, not one number. "
            "Pass a dict with one scorer for each number."
        )
    return -float(value) if metric.is_loss else float(value)
