"""An estimator made ready for refits: seeded, given its metadata, and kept from leaks."""

import copy
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.utils import get_tags

from skboot._data.arrays import take
from skboot._data.inputs import Inputs
from skboot._fitting.frozen import is_frozen
from skboot._fitting.routing import FitParams
from skboot._sampling.leaks import AUTO_STOPPING_ROWS, splits_itself
from skboot._sampling.splitters import BaseBootstrapSplit
from skboot._typing import Array, Estimator

_global_generator = threading.RLock()
# Seconds to wait for the global generator: until a fit shows whether it is needed, and after.
_UNTRIED, _NOT_NEEDED, _NEEDED = 5.0, 0.0, -1.0


def checked_clone(estimator: Estimator) -> Estimator:
    if isinstance(estimator, type) or not hasattr(estimator, "fit"):
        raise TypeError(
            f"estimator must be a scikit-learn estimator, such as Ridge(); got {estimator!r}."
        )
    return clone(estimator)


def is_unseeded_splitter(value: object) -> bool:
    return (
        hasattr(value, "get_n_splits")
        and getattr(value, "random_state", 0) is None
        and (isinstance(value, BaseBootstrapSplit) or getattr(value, "shuffle", True))
    )


def seeded_splitter(splitter: Any, seed: int) -> Any:
    splitter = copy.copy(splitter)
    splitter.random_state = seed
    return splitter


class Model:
    def __init__(self, estimator: Estimator, inputs: Inputs, params: FitParams) -> None:
        """``estimator`` is a clone, which this keeps."""
        self.estimator, self.params = estimator, params
        # The columns of a frozen model's kernel are the rows that it was once trained on.
        self.pairwise = get_tags(estimator).input_tags.pairwise and not is_frozen(estimator)
        if self.pairwise and np.shape(inputs.X)[1:] != (inputs.n,):
            raise ValueError(
                f"A precomputed kernel must be square, but X has shape {np.shape(inputs.X)}."
            )
        parameters = estimator.get_params(deep=True)
        # Resamples must stop early as the final model does, though they have fewer rows.
        for name, value in parameters.items():
            if name.endswith("early_stopping") and value == "auto":
                estimator.set_params(**{name: inputs.n > AUTO_STOPPING_ROWS})
        self.splits_itself = splits_itself(estimator, inputs.n)
        self._unseeded = [
            name
            for name, value in parameters.items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        self._splitters = {k: v for k, v in parameters.items() if is_unseeded_splitter(v)}
        self._per_row = {k for k, v in params.values.items() if _length(v) == inputs.n}
        self._patience = _UNTRIED

    def seeded(self, seed: int) -> Estimator:
        seeds = {name: seed + i for i, name in enumerate(self._unseeded)}
        seeds |= {name: seeded_splitter(each, seed) for name, each in self._splitters.items()}
        estimator = clone(self.estimator)
        return estimator.set_params(**seeds) if seeds else estimator

    @contextmanager
    def global_seed(self, seed: int) -> Iterator[None]:
        """Seed the randomness that no parameter reaches, and restore NumPy's global generator.

        Threads share that generator, so the fits that draw from it take turns.
        """
        if not _global_generator.acquire(timeout=self._patience):
            yield
            return
        state = np.random.get_state()
        np.random.seed(seed)
        try:
            yield
        finally:
            if np.random.random() != _first_draw(seed):
                self._patience = _NEEDED
            elif self._patience == _UNTRIED:
                self._patience = _NOT_NEEDED
            np.random.set_state(state)
            _global_generator.release()

    def fit(
        self, inputs: Inputs, train: Array, seed: int, method: str = "fit"
    ) -> tuple[Estimator, Any]:
        """A fitted clone, and what ``method`` returned. Call it under ``global_seed``."""
        estimator, given = self.seeded(seed), self.params.values
        params = {k: take(v, train) if k in self._per_row else v for k, v in given.items()}
        X, y = inputs.features(train, train, self.pairwise), take(inputs.y, train)
        routed = self.params.needs_routing
        with config_context(enable_metadata_routing=True) if routed else nullcontext():
            return estimator, getattr(estimator, method)(*([X] if y is None else [X, y]), **params)


def _first_draw(seed: int) -> float:
    np.random.seed(seed)
    return np.random.random()


def _length(value: object) -> int | None:
    if isinstance(value, list | tuple):
        return len(value)
    return next(iter(getattr(value, "shape", ())), None)
