"""Any metric function as a kernel: it is called once for each resample."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning

from skboot._metrics.kernel import Kernel
from skboot._typing import Array


@dataclass
class Function(Kernel):
    """``score(rows, weights)`` scores the listed rows; ``weights`` is None without weights."""

    score: Callable[[Array, Array | None], float]
    base: Array | None  # the sample weights
    binary: bool

    def whole(self, n: int) -> float:
        """The score of all n rows. Unlike a resample, this lets the function's errors out."""
        return float(self.score(np.arange(n), self.base))

    def __call__(self, weights: Array) -> Array:
        if self.base is not None:
            weights = np.nan_to_num(weights / self.base).round()
        scores, rows = np.full(len(weights), np.nan), np.arange(weights.shape[1])
        with warnings.catch_warnings():
            # An average over classes stays defined when one class is not.
            warnings.simplefilter("error" if self.binary else "ignore", UndefinedMetricWarning)
            for i, counts in enumerate(weights.astype(np.intp)):
                drawn = rows.repeat(counts)
                try:
                    scores[i] = self.score(drawn, None if self.base is None else self.base[drawn])
                except (ValueError, ArithmeticError, UndefinedMetricWarning):
                    continue
        return np.where(np.isfinite(scores), scores, np.nan)
