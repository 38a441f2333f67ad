"""The confusion table.

Its metrics need only three sums a class: rows that are right, that are truly in it, and that
are predicted to be in it. So their cost grows with the classes, not with their square.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from skboot._metrics.sample import Sample
from skboot._typing import Array

DENSE_CLASSES = 8  # up to here, dense features are faster


@dataclass(frozen=True, eq=False)
class Table:
    """Coded true and predicted labels."""

    y: Array
    predicted: Array
    n_classes: int
    mix = None

    @staticmethod
    def of(sample: Sample) -> "Table":
        size = len(sample.target.labels)
        return sample.shared(Table, lambda: Table(sample.y, sample.predicted, size))

    @cached_property
    def features(self) -> Any:
        """Of shape (3 * n_classes, n)."""
        y, predicted, k, n = self.y, self.predicted, self.n_classes, len(self.y)
        if k <= DENSE_CLASSES:
            classes = np.arange(k)[:, None]
            true, called = y == classes, predicted == classes
            return np.concatenate([true & called, true, called], dtype=float)
        values = np.column_stack([y == predicted, np.ones((n, 2))]).ravel()
        index = np.column_stack([y, y + k, predicted + 2 * k]).ravel()
        return sparse.csc_array((values, index, np.arange(0, 3 * n + 1, 3)), (3 * k, n))

    def cells(self, weights: Array | None) -> tuple["Table", Array]:
        """One row for each cell, and the weight in each. Two classes keep their empty cells."""
        if self.n_classes == 2:
            return TWO_BY_TWO, np.bincount(2 * self.y + self.predicted, weights, 4)
        [table], totals = merge_cells([self], weights)
        return table, totals


TWO_BY_TWO = Table(np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1]), 2)


def merge_cells(tables: Sequence[Table], weights: Array | None) -> tuple[list[Table], Array]:
    """One row for each combination of the true and the predicted labels, and its weight."""
    k, columns = tables[0].n_classes, [tables[0].y, *(table.predicted for table in tables)]
    n_cells = k ** len(columns)
    if n_cells > 2**31:
        merged, cell = np.unique(np.array(columns), axis=1, return_inverse=True)
        totals = np.bincount(cell.ravel(), weights)
    else:
        few = n_cells <= 2**16
        cell = columns[0].astype(np.uint16 if few else np.int64)
        for column in columns[1:]:
            cell = cell * k + column.astype(cell.dtype)
        codes, cell = (np.arange(n_cells), cell) if few else np.unique_inverse(cell)
        totals = np.bincount(cell, weights)
        used = totals.nonzero()[0]
        merged, totals = np.array(np.unravel_index(codes[used], (k,) * len(columns))), totals[used]
    return [Table(merged[0], labels, k) for labels in merged[1:]], totals
