"""How BootstrapScorer's scores stand in scikit-learn's results, and how to read them back."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from skboot._callers import sklearn_callers
from skboot._fitting.model import is_unseeded_splitter
from skboot._metrics.metric import Metric
from skboot._sampling.splitters import BaseBootstrapSplit
from skboot._typing import CV, Array, Label, TrainTest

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


def holds_several(results: Any) -> bool:
    """Whether it maps the names of models to their results."""
    if not isinstance(results, Mapping) or not results:
        return False
    if all(isinstance(each, Mapping) or hasattr(each, "columns") for each in results.values()):
        return True
    return not any(_KEY.fullmatch(str(key)) or key == "fit_time" for key in results)


def read_several(results: Mapping[Label, Any], metrics: Sequence[Metric]) -> dict[Metric, Array]:
    """As :func:`read`, with a row for each model."""
    by_model = {}
    for name, own in results.items():
        if hasattr(own, "fit") or "params" in keys_of(own):
            raise ValueError(
                f"results[{name!r}] is a search or an estimator, and not one model's scores. "
                "Aggregate a search by itself, or pass the results of cross_validate."
            )
        tables = read(own, metrics)
        by_model[name] = {metric.name: table for metric, table in tables.items()}
    shapes = {name: {k: v.shape[1] for k, v in own.items()} for name, own in by_model.items()}
    first = next(iter(shapes))
    for name, shape in shapes.items():
        if shape != shapes[first]:
            raise ValueError(
                f"results cannot be paired: the numbers of splits are {shapes[first]} for "
                f"{first!r}, but {shape} for {name!r}. Use one cv and one scorer for all."
            )
    return {metric: np.vstack([own[metric.name] for own in by_model.values()]) for metric in tables}


def splits_of(results: Any) -> list[TrainTest] | None:
    if "indices" not in keys_of(results):
        return None
    return list(zip(results["indices"]["train"], results["indices"]["test"], strict=True))


def shared_splits(results: Mapping[Label, Any], cv: CV) -> list[TrainTest] | None:
    """The splits that the results hold, if any. Refuses those that differ, or are bound to."""
    known = {name: splits for name, own in results.items() if (splits := splits_of(own))}
    first = next(iter(known), None)
    for name, splits in known.items():
        pairs = zip(splits, known[first], strict=True)
        if not all(np.array_equal(own[1], other[1]) for own, other in pairs):
            raise ValueError(
                f"results cannot be paired: {first!r} and {name!r} were tested on different rows. "
                "Use one cv with an integer random_state for all."
            )
    if len(known) < len(results) and _reshuffles(cv):
        raise ValueError(
            f"results cannot be paired: cv={type(cv).__name__} makes new splits on every call. "
            "Give it an integer random_state, and score the models again."
        )
    return known.get(first)


def _reshuffles(cv: CV) -> bool:
    if isinstance(cv, BaseBootstrapSplit):  # which fixes its seed when it is made
        return False
    advances = isinstance(getattr(cv, "random_state", None), np.random.RandomState)
    return advances or is_unseeded_splitter(cv)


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
