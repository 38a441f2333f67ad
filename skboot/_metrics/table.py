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

ROUNDING = 1e-13  # a difference of sums this small, relative to their total, is nothing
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

    @property
    def base(self) -> "Table":
        return self

    def rebased(self, base: "Table") -> "Table":
        return base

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


def of_hits(hits: Array) -> Table:
    """A table whose accuracy is the share of hits."""
    return Table(np.ones(len(hits), np.int8), hits.astype(np.int8), 2)


@dataclass(frozen=True, eq=False)
class Bins:
    """Rows that are counted in one of many bins, from which several tables follow."""

    y: Array
    bin: Array
    n_bins: int

    @cached_property
    def features(self) -> Any:
        n = len(self.y)
        return sparse.csc_array((np.ones(n), self.bin, np.arange(n + 1)), (self.n_bins, n))


@dataclass(frozen=True, eq=False)
class TwoByTwo:
    """A table of two classes that shares its pass over the rows with others.

    ``to_cells`` adds the base's sums up to the true and the false negatives and positives.
    """

    base: Table | Bins
    to_cells: Array  # rows in the order of TWO_BY_TWO
    positive: int = 1  # of the base's classes
    n_classes = 2

    @property
    def y(self) -> Array:
        return self.base.y == self.positive

    @property
    def features(self) -> Any:
        return self.base.features

    @cached_property
    def mix(self) -> Array:
        return TWO_BY_TWO.features @ self.to_cells

    def rebased(self, base: Table) -> "TwoByTwo":
        return TwoByTwo(base, self.to_cells, self.positive)

    def cells(self, weights: Array | None) -> tuple[Table, Array]:
        weights = np.ones(len(self.base.y)) if weights is None else weights
        totals = self.to_cells @ (self.features @ weights)
        return TWO_BY_TWO, np.where(totals > ROUNDING * totals.sum(), totals, 0)


def against_rest(table: Table, positive: int) -> TwoByTwo:
    right, true, called = np.kron(np.eye(3), np.arange(table.n_classes) == positive)
    total = np.repeat([0, 1, 0], table.n_classes)
    cells = [total - true - called + right, called - right, true - right, right]
    return TwoByTwo(table, np.array(cells), positive)


def at_threshold(sample: Sample, thresholds: tuple[float, ...], index: int) -> TwoByTwo:
    """Scores at or above one of the rising ``thresholds`` are called positive."""
    width = len(thresholds) + 1

    def binned() -> Bins:
        reached = np.array(thresholds, sample.predicted.dtype).searchsorted(
            sample.predicted, "right"
        )
        return Bins(sample.y, reached + width * sample.y.astype(np.intp), 2 * width)

    called = np.arange(width) > index
    return TwoByTwo(sample.shared(thresholds, binned), np.kron(np.eye(2), [~called, called]))


def of_cell(sample: Sample, true: int, called: int, among: str | None) -> TwoByTwo:
    """A table whose recall is one cell's share: of its "true" or "pred" class, or else of all."""
    k = len(sample.target.labels)
    bins = sample.shared(
        Bins, lambda: Bins(sample.y, k * sample.y.astype(np.intp) + sample.predicted, k * k)
    )
    rows, columns = np.divmod(np.arange(k * k), k)
    cell = (rows == true) & (columns == called)
    counted = {"true": rows == true, "pred": columns == called}.get(among or "", rows >= 0)
    return TwoByTwo(bins, np.array([~counted, np.zeros(k * k), counted & ~cell, cell]))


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
