"""How many rows or groups a coefficient rests on. Resamples cannot show the noise of a few."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
from scipy import sparse
from sklearn.feature_selection import RFE

from skboot._data.arrays import take
from skboot._data.inputs import Inputs
from skboot._typing import Array, Estimator, Rows

ENOUGH_UNITS = 20  # from here on, t hardly depends on the count
AGREE_BY_CHANCE = 5  # so few rows often share one outcome, and then show no spread


@dataclass(frozen=True)
class Support:
    """The number of units behind each coefficient that has few, and behind the intercept."""

    features: dict[str, float] = field(default_factory=dict)
    intercept: float = math.inf


def read_support(
    model: Estimator, names: list[str], inputs: Inputs, groups: Array | None
) -> Support:
    """A level's coefficient compares its rows with the baseline's, so the fewer of those count.

    Levels are found in the columns that reach the last step, whoever encoded them.
    """
    try:
        design = _design(model, take(inputs.X, np.arange(inputs.n)))
        matrix = (
            sparse.csc_matrix(design)
            if sparse.issparse(design)
            else np.asarray(design, dtype=float)
        )
    except (TypeError, ValueError):  # the last step encodes its own input
        return Support()
    if matrix.shape != (inputs.n, len(names)):
        return Support()

    def count(rows: Array) -> float:
        if inputs.weights is not None:
            rows = rows[inputs.weights[rows] > 0]
        units = len(rows) if groups is None else len(np.unique(groups[rows]))
        if not 0 < units < ENOUGH_UNITS:
            return math.inf
        y = inputs.values
        if y is not None and 1 < units <= AGREE_BY_CHANCE and (y[rows] == y[rows[0]]).all():
            return 1
        return units

    counts, intercept = np.full(len(names), math.inf), math.inf
    enough_rows = (
        ENOUGH_UNITS if groups is None else np.sort(np.bincount(groups))[-ENOUGH_UNITS:].sum() + 1
    )
    # Adjacent indicators that never overlap are the levels of one variable.
    levels: deque[Array] = deque()
    covered, n_covered, from_zero = np.zeros(inputs.n, bool), 0, False
    end = (np.arange(0), False, False)
    for j, (rows, is_indicator, at_zero) in enumerate(chain(_columns(matrix), [end])):
        if levels and (not is_indicator or covered[rows].any()):
            if inputs.n - n_covered < enough_rows:
                baseline, own = count(np.flatnonzero(~covered)), slice(j - len(levels), j)
                counts[own] = np.minimum(counts[own], baseline)
                intercept = min(intercept, baseline) if from_zero else intercept
            while levels and (not is_indicator or covered[rows].any()):
                covered[levels[0]] = False
                n_covered -= len(levels.popleft())
        if is_indicator:
            levels.append(rows)
            covered[rows], n_covered, from_zero = True, n_covered + len(rows), at_zero
        if is_indicator or 0 < len(rows) < inputs.n / 2:  # a level, or a mostly empty column
            counts[j] = count(rows)
    few = np.flatnonzero(np.isfinite(counts))
    return Support({names[j]: float(counts[j]) for j in few}, intercept)


def _columns(matrix: Array | sparse.csc_matrix) -> Iterator[tuple[Array, bool, bool]]:
    """Each column's rows off its lowest value; whether they share one; whether the lowest is 0."""
    for j in range(matrix.shape[1]):
        if isinstance(matrix, np.ndarray):
            rows, values, lowest = np.arange(len(matrix)), matrix[:, j], matrix[:, j].min()
        else:
            stored = slice(matrix.indptr[j], matrix.indptr[j + 1])
            rows, values, lowest = matrix.indices[stored], matrix.data[stored], 0
        rows, values = rows[values != lowest], values[values != lowest]
        yield rows, len(rows) > 0 and bool((values == values[0]).all()), lowest == 0


def _design(model: Estimator, X: Rows) -> sparse.csr_matrix | Array:
    """The input of the step that has the coefficients."""
    if hasattr(model, "best_estimator_"):
        return _design(model.best_estimator_, X)
    if hasattr(model, "steps"):
        for _, step in model.steps[:-1]:
            X = step.transform(X) if hasattr(step, "transform") else X
        return _design(model.steps[-1][1], X)
    if hasattr(model, "regressor_"):
        return _design(model.regressor_, X)
    if hasattr(model, "store_estimators"):  # a nested BootstrapEstimator
        return _design(model.estimator_, X)
    return model.transform(X) if isinstance(model, RFE) else X
