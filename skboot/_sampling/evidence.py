"""The one rule for how much evidence there is, under groups, weights and rare classes.

A weighted mean of units with shares h has the variance of 1 / Σh² equal ones (Kish). Resampling
shows only 1 - 2Σh³/Σh² + Σh² of that variance, since a large unit drags the mean towards itself.
"""

from dataclasses import dataclass

import numpy as np

from skboot._sampling.schemes import Blocks, Units
from skboot._typing import Array

FEWEST_DF = 0.5  # with less, one unit is nearly all there is
LONE_UNIT = 0.25  # the df and shrinkage of a class of one: too few alone, and little among many
UNEVEN = 0.95


@dataclass(frozen=True)
class Evidence:
    units: float  # equal and independent ones, among those that bear on a perfect score
    df: float
    shrinkage: float  # the share of the true variance that resampling shows
    df_of_all: float  # whatever their class, for limits that allow for small counts themselves
    n_units: float
    block: int = 1  # neighbours in time, which are resampled together

    @property
    def evenness(self) -> float:
        """The shrinkage beyond that of so many equal units, which formulas for refits allow for."""
        return min(self.shrinkage / (1 - 1 / max(self.n_units, 2)), 1.0)

    @property
    def is_uneven(self) -> bool:
        """Whether a few units are so large that resampling misjudges the shape of the error."""
        return self.evenness < UNEVEN

    @property
    def is_lacking(self) -> bool:
        return self.df < FEWEST_DF


def _kish(totals: Array) -> tuple[float, float]:
    """The effective number of units with these weights, and their shrinkage."""
    if not totals.any():
        return 1.0, 1.0
    shares = totals / totals.sum()
    squares = shares * shares
    second = squares.sum()
    return float(1 / second), float(max(1 - 2 * squares @ shares / second + second, 1e-6))


def evidence_of(
    scheme: Units,
    weights: Array | None,
    rows: Array | slice = slice(None),
    classes: Array | None = None,
) -> Evidence:
    """``rows`` are those that bear on a perfect score, and by default on its variance too.

    ``classes`` are given for a score in which each class counts alike, however few its rows.
    """
    equal = weights is None and scheme.groups is None

    def kish(among: Array | slice) -> tuple[float, float]:
        used = np.zeros(scheme.n_rows, bool)
        used[among] = True
        if equal:
            count = max(int(np.count_nonzero(used)), 1)
            return count, max(1 - 1 / count, 1e-6)
        return _kish(scheme.per_unit(used * (1.0 if weights is None else weights)))

    n, (of_all, shrinkage_of_all) = scheme.n_units, kish(slice(None))
    units, shrinkage = (of_all, shrinkage_of_all) if isinstance(rows, slice) else kish(rows)
    df = units - 1
    if classes is not None:
        counts, shrinkages = np.array(
            [kish(classes == c) for c in np.flatnonzero(np.bincount(classes))]
        ).T
        # Satterthwaite's formula, with each class's variance taken to be alike, and not estimated.
        parts = 1 / counts / (1 / counts).sum()
        df = float(1 / (parts**2 / np.maximum(counts - 1, LONE_UNIT)).sum())
        shrinkage = float(1 / (parts / np.where(counts > 1, shrinkages, LONE_UNIT)).sum())
    # Strata and blocks cost degrees of freedom of their own.
    df_of_all = scheme.df * (of_all - 1) / max(n - 1, 1)
    shrinkage = min(shrinkage, shrinkage_of_all) * scheme.shrinkage / max(1 - 1 / n, 1e-6)
    size = scheme.size if isinstance(scheme, Blocks) else 1
    return Evidence(max(units / size, 1), min(df, df_of_all), shrinkage, df_of_all, n, round(size))
