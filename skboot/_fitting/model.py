"""An estimator made ready for refits: seeded, given its metadata, and kept from leaks."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import clone
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from skboot._checks import warn
from skboot._data.arrays import take
from skboot._data.inputs import Data
from skboot._sampling.plan import takes_groups
from skboot._typing import Array

_AUTO_STOPPING_ROWS = 10_000  # where HistGradientBoosting's early_stopping="auto" switches on


def routing_enabled() -> bool:
    return bool(get_config()["enable_metadata_routing"])


@contextmanager
def global_state_kept() -> Iterator[None]:
    """Give the caller's global NumPy generator back as it was, after fits have seeded it."""
    state = np.random.get_state()
    try:
        yield
    finally:
        np.random.set_state(state)


def _splits_itself(name: str, parameters: dict[str, Any]) -> bool:
    value, (prefix, _, last) = parameters[name], name.rpartition("__")
    if last == "early_stopping":
        return value is True or (isinstance(value, str) and value == "auto")
    if last == "n_iter_no_change":  # without an early_stopping switch, this is the switch
        return value is not None and f"{prefix}__early_stopping".lstrip("_") not in parameters
    return last == "cv" or (last in ("probability", "oob_score") and value is True)


def _weight_parameter(estimator: Any) -> str | None:
    """The keyword by which ``fit`` takes weights when metadata routing is off."""
    if hasattr(estimator, "steps"):
        name, last = estimator.steps[-1]
        inner = _weight_parameter(last)
        return inner and f"{name}__{inner}"
    if not hasattr(estimator, "fit"):
        return None
    if has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    if any(has_fit_parameter(estimator, rest) for rest in ("params", "fit_params", "kwargs")):
        inner = getattr(estimator, "estimator", getattr(estimator, "regressor", None))
        return "sample_weight" if inner is None else _weight_parameter(inner)
    return None


class Model:
    def __init__(self, estimator: Any, data: Data, groups: Any, params: dict[str, Any]) -> None:
        if isinstance(estimator, type) or not hasattr(estimator, "fit"):
            raise TypeError(
                f"estimator must be a scikit-learn estimator, such as Ridge(); got {estimator!r}."
            )
        self.estimator = clone(estimator)
        self.pairwise = get_tags(estimator).input_tags.pairwise
        if self.pairwise and np.shape(data.X)[1:] != (data.n,):
            raise ValueError(
                f"A precomputed kernel must be square, but X has shape {np.shape(data.X)}."
            )
        parameters = self.estimator.get_params(deep=True)
        self.splits_itself = any(_splits_itself(name, parameters) for name in parameters)
        self.unseeded = [
            name
            for name, value in parameters.items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        self.splitters = {
            name: value
            for name, value in parameters.items()
            if hasattr(value, "get_n_splits")
            and getattr(value, "random_state", 0) is None
            and getattr(value, "shuffle", True)
        }
        # Resamples must stop early as the final model does, though they have fewer rows.
        if data.n > _AUTO_STOPPING_ROWS:
            stopping = [
                n for n, v in parameters.items() if n.endswith("early_stopping") and v == "auto"
            ]
            self.estimator.set_params(**dict.fromkeys(stopping, True))
        self.params = {**self._metadata(data.weights, groups), **params}
        self.per_row = {
            name
            for name, value in self.params.items()
            if not isinstance(value, str | dict)
            and (np.shape(value)[:1] if hasattr(value, "shape") else _length(value)) == (data.n,)
        }

    def _metadata(self, weights: Array | None, groups: Any) -> dict[str, Any]:
        estimator, metadata = self.estimator, {}
        weight_name = None
        if routing_enabled():
            routing = get_routing_for_object(estimator)
            wanted = routing.consumes("fit", ["groups"])
            if isinstance(routing, MetadataRouter):  # refuses, in its words, what nothing asked for
                weight_name = "sample_weight"
            elif routing.fit.requests.get("sample_weight") is False:
                weights = None
            else:
                weight_name = _weight_parameter(estimator)
        else:
            # A wrapped bootstrap takes groups whatever its cv is.
            wanted = takes_groups(getattr(estimator, "cv", None)) or (
                has_fit_parameter(estimator, "groups") and hasattr(estimator, "store_estimators")
            )
            weight_name = _weight_parameter(estimator)
        if groups is not None and wanted:
            metadata["groups"] = np.asarray(groups)
        if weights is not None:
            if weight_name:
                metadata[weight_name] = weights
            else:
                warn(
                    f"{type(estimator).__name__} cannot be fitted with sample_weight, so the "
                    "weights count in the scores only."
                )
        return metadata

    def fit(self, data: Data, train: Array, seed: int, method: str = "fit") -> tuple[Any, Any]:
        """A fitted clone, and what ``method`` returned."""
        np.random.seed(seed)  # for randomness that no parameter reaches; see global_state_kept
        estimator = clone(self.estimator)
        seeds = {name: seed + i for i, name in enumerate(self.unseeded)}
        for name, splitter in self.splitters.items():
            seeds[name] = splitter = copy.copy(splitter)
            splitter.random_state = seed
        if seeds:
            estimator.set_params(**seeds)
        params = {k: take(v, train) if k in self.per_row else v for k, v in self.params.items()}
        X, y = data.inputs(train, train, self.pairwise), take(data.y, train)
        return estimator, getattr(estimator, method)(*([X] if y is None else [X, y]), **params)


def _length(value: Any) -> tuple[int, ...]:
    return (len(value),) if isinstance(value, list | tuple) else ()
