"""Which estimators split their own training data, so that copies of a row would leak."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.multioutput import ClassifierChain, RegressorChain

from skboot._typing import Estimator

AUTO_STOPPING_ROWS = 10_000  # above which HistGradientBoosting's early_stopping="auto" is on


def splits_itself(estimator: Estimator, n_rows: int) -> bool:
    """Whether it does so when it is fitted on ``n_rows``."""
    return n_rows > safe_rows(estimator)


def safe_rows(estimator: Estimator) -> float:
    """The most rows that it trains on without splitting them: 0 if it always does."""
    return min(map(_own_safe_rows, refitted_parts(estimator)), default=math.inf)


def refitted_parts(value: object) -> Iterator[Estimator]:
    """An estimator and all those in its parameters, but for the frozen ones."""
    if isinstance(value, FrozenEstimator | type):
        return
    if hasattr(value, "get_params"):
        yield value
        value = value.get_params(deep=False)
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for each in value:
            yield from refitted_parts(each)


def _own_safe_rows(part: Estimator) -> float:
    """Read from parameters and not from classes, since other libraries use the same names."""
    params = part.get_params(deep=False)
    if _cross_validates(part, params):
        return 0
    if _is_on(params.get("probability")) or _is_on(params.get("oob_score")):
        return 0
    # CatBoost. It encodes a category from the targets of other rows, which a copy would be among.
    categories = params.get("cat_features")
    if params.get("eval_fraction") or (categories is not None and len(categories)):
        return 0
    return _rows_without_validation(params)


def _cross_validates(part: Estimator, params: Mapping[str, object]) -> bool:
    if "cv" not in params or isinstance(params.get("estimator"), FrozenEstimator):
        return False
    cv = params["cv"]
    if cv is None:  # elsewhere this stands for the default folds
        return not isinstance(part, ClassifierChain | RegressorChain)
    return not (isinstance(cv, str) and cv == "prefit")


def _rows_without_validation(params: Mapping[str, object]) -> float:
    # Without a fraction to hold out, a fit stops on its training loss or on the user's eval_set.
    if params.get("validation_fraction") is None:
        unsaid = "validation_fraction" not in params
        switch = params.get("early_stopping")
        return 0 if unsaid and isinstance(switch, bool | np.bool_) and switch else math.inf
    if "early_stopping" not in params:  # then the patience is the switch
        return math.inf if params.get("n_iter_no_change") is None else 0
    if params["early_stopping"] == "auto":
        return AUTO_STOPPING_ROWS
    return 0 if _is_on(params["early_stopping"]) else math.inf


def _is_on(switch: object) -> bool:
    """The default of a switch that is being retired is the text "deprecated"."""
    return not isinstance(switch, str) and bool(switch)
