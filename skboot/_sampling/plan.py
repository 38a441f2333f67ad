"""What ``cv`` and ``groups`` ask of a call that refits."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from numbers import Integral
from typing import Any

import numpy as np

from skboot._checks import MAX_RESAMPLES, check_count
from skboot._data.arrays import as_codes
from skboot._sampling.schemes import Units
from skboot._sampling.splitters import (
    BaseBootstrapSplit,
    BlockBootstrapSplit,
    BootstrapSplit,
    GroupBootstrapSplit,
)
from skboot._typing import Array, Split


@dataclass
class Plan:
    """``kind`` is "oob" (out of bag), "fixed" (one test set) or "folds" (not a bootstrap)."""

    kind: str
    splits: Iterable[Split]
    n_splits: int
    units: Units
    pool: Array  # the rows that the final model trains on
    test: Array | None = None  # the fixed test rows, when they are rows of X
    block_size: Any = None  # for resampling those test rows
    balance: bool = False


def takes_groups(cv: Any) -> bool:
    """Whether a splitter uses ``groups``. One that cannot say is trusted to."""
    if not hasattr(cv, "get_metadata_routing"):
        return hasattr(cv, "split") and not isinstance(cv, str)
    return bool(cv.get_metadata_routing().consumes("split", ["groups"]))


def make_plan(cv: Any, n: int, X: Any, y: Any, groups: Any, seed: int, own_test: bool) -> Plan:
    """``own_test`` says that the test set comes apart from ``X``."""
    if isinstance(cv, Integral):
        count = check_count("cv", cv, 2, MAX_RESAMPLES)
        cv = (BootstrapSplit if groups is None else GroupBootstrapSplit)(count, random_state=seed)
    is_splitter = hasattr(cv, "split") and not isinstance(cv, str)
    if is_splitter and groups is not None and not takes_groups(cv):
        raise ValueError(
            f"groups were given, but cv={type(cv).__name__} would split them. Use "
            "GroupBootstrapSplit or StratifiedGroupBootstrapSplit, or pass cv as a number."
        )
    units = Units(n, None if groups is None else as_codes("groups", groups))
    if isinstance(cv, BaseBootstrapSplit):
        plan = _of_splitter(cv, units, X, y, groups)
    elif is_splitter:
        plan = _of_splits(cv.split(X, y, groups), units)
    elif isinstance(cv, Iterable) and not isinstance(cv, str):
        plan = _of_splits(cv, units)
    else:
        raise ValueError(
            f"cv must be None, a number of resamples, a splitter or a list of splits; got {cv!r}."
        )
    check_count("The number of splits in cv", plan.n_splits, 2, MAX_RESAMPLES)
    if own_test:
        if plan.kind != "oob":
            raise ValueError(
                "X_test was given, but cv holds out a test set too. Drop X_test, or pass cv as "
                "a number or as a bootstrap splitter without test_size."
            )
        plan.kind = "fixed"
    return plan


def _of_splitter(cv: BaseBootstrapSplit, units: Units, X: Any, y: Any, groups: Any) -> Plan:
    splits, rows = cv.split(X, y, groups), np.arange(units.n_rows)
    plan = Plan("oob", splits, cv.n_splits, units, rows, balance=getattr(cv, "balance", False))
    if cv.test_size is not None:
        first = next(splits)
        plan.kind, plan.splits, plan.test = "fixed", chain([first], splits), first[1]
        plan.pool = np.setdiff1d(rows, first[1], assume_unique=True)
    if isinstance(cv, BlockBootstrapSplit):
        plan.pool, plan.block_size = rows[: cv._layout(len(rows))[0]], cv.block_size
    return plan


def _of_splits(given: Iterable[Any], units: Units) -> Plan:
    n, splits = units.n_rows, []
    trained, history = np.zeros(n, bool), np.zeros(n, np.uint64)
    has_copies, covers = False, True
    for train, test in given:
        splits.append((_as_rows(train, n), _as_rows(test, n)))
        counts, marks = (np.bincount(rows, minlength=n) for rows in splits[-1])
        if (units.per_unit(counts) * units.per_unit(marks)).any():
            raise ValueError(
                f"Split {len(splits) - 1} of cv trains and tests on the same {units.noun}, which "
                "would leak. Pass splits that keep them apart, or a splitter."
            )
        has_copies |= bool(counts.max() > 1)
        covers &= bool((counts + marks).all())
        trained |= counts > 0
        history = history * np.uint64(1_000_003) + counts.astype(np.uint64)
    count = check_count("The number of splits in cv", len(splits), 2, MAX_RESAMPLES)
    if all(np.array_equal(splits[0][1], test) for _, test in splits):
        return Plan("fixed", splits, count, units, np.flatnonzero(trained), splits[0][1])
    if not (has_copies and covers):
        return Plan("folds", splits, count, units, np.arange(n))
    if units.groups is None:
        # Rows that are always drawn together are a group, and our own folds must not part
        # them. By chance, two rows have the same count in 31% of resamples.
        together = as_codes("cv", history)
        if n - 1 - together.max() > 5 * n * n * 0.31**count:
            units = Units(n, together)
    return Plan("oob", splits, count, units, np.arange(n))


def _as_rows(indices: Any, n: int) -> Array:
    rows = np.asarray(indices)
    if rows.dtype == bool and rows.shape == (n,):
        rows = np.flatnonzero(rows)
    if rows.dtype.kind not in "iu" or not len(rows) or rows.min() < 0 or rows.max() >= n:
        raise ValueError(
            f"Each split in cv must be two non-empty lists of row positions from 0 to {n - 1}; "
            f"got {rows[:5].tolist()} ({len(rows)} entries)."
        )
    return rows.astype(np.intp, copy=False)
