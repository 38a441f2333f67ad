"""Which estimators split their own training data, so that copies of a row would leak."""

from typing import Any

from skboot._typing import Estimator


def splits_itself(estimator: Estimator) -> bool:
    parameters = estimator.get_params(deep=True)
    return any(_splits(name, parameters) for name in parameters)


def _splits(name: str, parameters: dict[str, Any]) -> bool:
    value, (prefix, _, last) = parameters[name], name.rpartition("__")
    if last == "early_stopping":
        return value is True or (isinstance(value, str) and value == "auto")
    if last == "n_iter_no_change":  # without an early_stopping switch, this is the switch
        return value is not None and f"{prefix}__early_stopping".lstrip("_") not in parameters
    return last == "cv" or (last in ("probability", "oob_score") and value is True)
