"""Which metrics a call that refits computes."""

from collections.abc import Sequence
from typing import Any

from sklearn.base import is_classifier

from skboot._data.inputs import Data
from skboot._fitting.scoring import METHODS, method_for
from skboot._metrics.names import adapt, check_weighted, parse
from skboot._metrics.table import Metric
from skboot._metrics.target import Target


def _own_score(estimator: Any, X: Any, y: Any = None, **params: Any) -> float:
    return float(estimator.score(X, **params) if y is None else estimator.score(X, y, **params))


def default_scoring(estimators: Sequence[Any], target: Target) -> Any:
    if target.kind == "regression":
        return ["r2", "neg_root_mean_squared_error", "neg_mean_absolute_error"]
    if target.classes is None:
        if is_classifier(estimators[0]):
            return ["accuracy", "f1_macro"]
        return {"score": _own_score} if all(hasattr(e, "score") for e in estimators) else None
    binary = target.kind == "binary"
    extras = {"roc_auc": "score", "neg_brier_score": "proba"} if binary else {"f1_macro": "label"}
    usable = [name for name, r in extras.items() if all(method_for(e, r) for e in estimators)]
    return ["accuracy", "balanced_accuracy", *usable]


def read_scoring(
    scoring: Any, estimators: Sequence[Any], target: Target, test: Data
) -> list[Metric]:
    metrics = []
    for metric in parse("scoring", scoring):
        if test.y is None and metric.base:
            raise ValueError(f"scoring={metric.name!r} needs y, got None. Pass the targets.")
        metrics.append(metric := adapt(metric, target))
        if test.weights is not None:
            check_weighted(metric)
        for estimator in estimators:
            # A stack or a search shows some methods only once it is fitted.
            late = hasattr(estimator, "final_estimator") or hasattr(estimator, "cv")
            if metric.kernel and not late and not method_for(estimator, metric.response):
                raise ValueError(
                    f"scoring={metric.name!r} needs {' or '.join(METHODS[metric.response])}, "
                    f"which {type(estimator).__name__} lacks. Choose another metric."
                )
    return metrics


def guides(metrics: Sequence[Metric], estimators: Sequence[Any], target: Target) -> list[Metric]:
    """Kernels whose variance, which can be taken apart, calibrates that of a scorer."""
    if all(metric.kernel for metric in metrics) or target.kind == "other":
        return []
    names = ["mse", "mae", "r2"] if target.classes is None else ["accuracy", "f1_macro"]
    if target.kind == "binary" and all(method_for(e, "score") for e in estimators):
        names.append("roc_auc")
    return parse("scoring", names)
