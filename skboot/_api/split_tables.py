"""How BootstrapScorer's scores stand in scikit-learn's results, and how to read them back."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from skboot._callers import sklearn_callers
from skboot._metrics.metric import Metric
from skboot._typing import Array

_KEY = re.compile(r"(?:split\d+_)?test_(.*)", re.DOTALL)


def to_sklearn(value: float, ideal: float) -> float:
    """scikit-learn takes the highest score for the best, so a search gets a distance, negated.

    The last bit of a distance, which no ranking notices, keeps the side that the value was on.
    """
    if math.isinf(ideal):
        return math.copysign(1, ideal) * value
    if not _in_search():
        return value
    bits = np.float64(-abs(value - ideal)).view(np.int64)
    return (
        float((bits & ~1 | (value > ideal)).view(np.float64)) if math.isfinite(value) else math.nan
    )


def _in_search() -> bool:
    """A scorer is not told who calls it, but a search's fits are numbered, also in workers."""
    fits = (frame for frame in sklearn_callers() if frame.f_code.co_name == "_fit_and_score")
    return next((bool(frame.f_locals.get("candidate_progress")) for frame in fits), False)


def _from_sklearn(table: Array, metric: Metric, searched: bool) -> Array:
    ideal = metric.known_ideal
    if metric.base and metric.is_loss:  # scikit-learn's own scorer may have made it
        return metric.factor * np.abs(table)
    if math.isinf(ideal):
        return math.copysign(1, ideal) * table
    if not searched or (table > 0).any():
        return table
    return ideal + np.where(table.view(np.int64) & 1, -table, table)


def keys_of(results: Any) -> list[str]:
    is_table = isinstance(results, Mapping) or hasattr(results, "columns")
    return list(getattr(results, "columns", results)) if is_table else []


def read(results: Any, metrics: Sequence[Metric]) -> dict[Metric, Array]:
    """By entry: scores of shape (candidates, splits), as the metric was named."""
    if not keys_of(results):
        if len(metrics) > 1 or np.ndim(results) != 1:
            raise ValueError(
                "A plain array must be one metric's score on each split. For several "
                "metrics, pass the results of cross_validate."
            )
        results = {"test_score": results}
    keys, columns = keys_of(results), dict[str, list[Any]]()
    for key in keys:
        if match := _KEY.fullmatch(str(key)):
            columns.setdefault(match[1], []).append(results[key])
    by_split = any(str(key).startswith("split0_test_") for key in keys)
    tables = {}
    for metric in metrics:
        for name, key in _entries(metric, metrics, list(columns)).items():
            table = np.array(columns[key], float)
            table = np.where(np.isfinite(table), table, np.nan)
            table = table.T.copy() if by_split else table
            tables[replace(metric, name=name)] = _from_sklearn(table, metric, "params" in keys)
    return tables


def _entries(metric: Metric, metrics: Sequence[Metric], keys: list[str]) -> dict[str, str]:
    """The key in the results of each of a metric's entries."""
    if metric.name in keys or (len(metrics) == 1 and "score" in keys):
        return {metric.name: metric.name if metric.name in keys else "score"}
    free = [key for key in keys if all(key != other.name for other in metrics)]
    own = [key for key in free if _stem(key) == _stem(metric.name)]
    if not own and not metric.base:  # the keys of a mapping stand alone
        own = [key for key in free if all(_stem(key) != _stem(other.name) for other in metrics)]
    if not own:
        raise ValueError(
            f"The results hold no scores for {metric.name!r}, only for {keys[:8]}. "
            "Pass results that were made with this scorer."
        )
    return {key: key for key in own}


def _stem(name: str) -> str:
    return re.split(r"[(\[]", str(name))[0]
