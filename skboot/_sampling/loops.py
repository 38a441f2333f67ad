"""What the scikit-learn loop that asks for splits is about to fit on them."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from sklearn.base import clone

from skboot._callers import sklearn_callers
from skboot._sampling.leaks import safe_rows
from skboot._typing import Estimator


def safe_rows_in_loop(splitter: object) -> float:
    """The most training rows that may hold copies. Outside a loop there is no limit.

    A search's candidates share their splits, so the one that leaks first decides for all.
    """
    estimator, candidates = _read_loop(splitter)
    limit = math.inf
    if estimator is not None:
        for candidate in _configured(estimator, candidates):
            limit = min(limit, safe_rows(candidate))
            if limit == 0:
                break
    return limit


def _read_loop(splitter: object) -> tuple[Estimator | None, list[Mapping[str, Any]]]:
    """The estimator, and the parameters that it will be given in turn.

    ``split`` is not told of them, but they are local variables of the loop that calls it.
    """
    for frame in sklearn_callers():
        if frame.f_code.co_name == "_fit_and_score":  # a fit or a scorer asks, and not its loop
            break
        names = frame.f_locals
        cv = names.get("cv")
        # A halving search wraps the splitter in its own.
        if any(each is splitter for each in (cv, *getattr(cv, "__dict__", {}).values())):
            # The owner of cv makes these very splits, so only what it wraps can leak.
            estimator = getattr(names.get("self"), "estimator", names.get("estimator"))
            if "param_range" in names:
                return estimator, [{names["param_name"]: each} for each in names["param_range"]]
            return estimator, names.get("candidate_params", [{}])
    return None, []


def _configured(estimator: Estimator, candidates: list[Mapping[str, Any]]) -> Iterator[Estimator]:
    for params in candidates:
        if not params:
            yield estimator
            continue
        try:
            yield clone(estimator).set_params(**clone(params, safe=False))
        except (ValueError, TypeError, AttributeError):  # the loop raises this in its own words
            yield estimator
