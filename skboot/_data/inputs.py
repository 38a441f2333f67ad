"""The user's rows, handed to an estimator in the container that they came in."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from skboot._data.arrays import as_array, as_weights, check_lengths, take
from skboot._typing import Array


@dataclass
class Data:
    X: Any
    y: Any
    values: Array | None  # y as a plain array
    weights: Array | None
    n: int

    @classmethod
    def read(cls, X: Any, y: Any, weights: Any, groups: Any, suffix: str = "") -> "Data":
        names = [name + suffix for name in ("X", "y", "sample_weight", "groups")]
        if X is None:
            raise ValueError(f"{names[0]} is None. Pass the rows to fit on.")
        if not hasattr(X, "__len__") and hasattr(X, "__array__"):
            X = np.asarray(X)
        if y is not None and not hasattr(y, "__len__") and hasattr(y, "__array__"):
            y = np.asarray(y)
        weights = as_weights(weights)
        n = check_lengths(**dict(zip(names, (X, y, weights, groups), strict=True)))
        if n < 2:
            raise ValueError(
                f"The bootstrap needs at least 2 rows, but {names[0]} has {n} sample(s)."
            )
        values = None if y is None else as_array(names[1], y)
        if values is not None and values.ndim == 1:
            y = values  # also makes a single column a vector, once and not with every fit
        return cls(X.tocsr() if sparse.issparse(X) else X, y, values, weights, n)

    def inputs(self, rows: Array, train: Array, pairwise: bool) -> Any:
        """Rows of X. For a precomputed kernel, the columns are the training rows."""
        if not pairwise:
            return take(self.X, rows)
        matrix = self.X if sparse.issparse(self.X) else np.asarray(self.X)
        return matrix[np.ix_(rows, train)]

    def weight(self, rows: Array) -> Array:
        return np.ones(len(rows)) if self.weights is None else self.weights[rows]
