"""The user's rows, handed to an estimator in the container that they came in."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from skboot._data.arrays import as_array, as_weights, check_lengths, take
from skboot._typing import Array, Rows


@dataclass(frozen=True)
class Inputs:
    X: Any
    y: Any  # as estimators get it: a single column is a vector, made once and not with every fit
    y_given: Any  # as scorers get it
    values: Array | None  # y as a plain array
    weights: Array | None
    n: int

    @classmethod
    def read(
        cls, X: Rows, y: Rows | None, weights: Rows | None, groups: Rows | None, suffix: str = ""
    ) -> "Inputs":
        names = [name + suffix for name in ("X", "y", "sample_weight", "groups")]
        if X is None:
            raise ValueError(f"{names[0]} is None. Pass the rows to fit on.")
        X, y, weights = _indexable(X), _indexable(y), as_weights(weights)
        n = check_lengths(**dict(zip(names, (X, y, weights, groups), strict=True)))
        if n < 2:
            raise ValueError(
                f"The bootstrap needs at least 2 rows, but {names[0]} has {n} sample(s)."
            )
        values = None if y is None else as_array(names[1], y)
        plain = values if values is not None and values.ndim == 1 and not values.dtype.names else y
        return cls(X, plain, y if hasattr(y, "iloc") else plain, values, weights, n)

    def features(self, rows: Array, train: Array, pairwise: bool) -> Rows:
        """Rows of X. For a precomputed kernel, the columns are the training rows."""
        if not pairwise:
            return take(self.X, rows)
        matrix = self.X if sparse.issparse(self.X) else np.asarray(self.X)
        return matrix[np.ix_(rows, train)]


def _indexable(data: Any) -> Any:
    if sparse.issparse(data):
        return data.tocsr()
    return np.asarray(data) if hasattr(data, "__array__") and not hasattr(data, "__len__") else data
