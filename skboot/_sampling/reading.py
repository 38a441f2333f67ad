"""The one place that reads ``cv=``: what kind of splits it makes, and of what sizes."""

import copy
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import model_selection as ms

from skboot._checks import MAX_RESAMPLES, check_count
from skboot._data.arrays import as_codes, as_times
from skboot._data.inputs import Inputs
from skboot._sampling.design import Kind
from skboot._sampling.schemes import Units
from skboot._sampling.splitters import BaseBootstrapSplit, BlockBootstrapSplit
from skboot._typing import Array, BlockSize, TrainTest

SAME_COUNT = 0.31  # the chance that two rows are drawn equally often in a resample
_PARTITIONS = (
    *(ms.KFold, ms.StratifiedKFold, ms.GroupKFold, ms.StratifiedGroupKFold),
    *(ms.LeaveOneOut, ms.LeaveOneGroupOut, Integral),
)


@dataclass(frozen=True)
class Resamples:
    """The splits of ``cv``."""

    kind: Kind
    splits: Iterable[TrainTest]
    count: int
    units: Units
    pool: Array  # the rows that the final model trains on
    test: Array | None = None  # the fixed test rows, when they are rows of X
    block_size: BlockSize = None  # for resampling those test rows
    balance: bool = False


def is_splitter(cv: object) -> bool:
    return hasattr(cv, "split") and not isinstance(cv, str)


def takes_groups(cv: Any) -> bool:
    """Whether a splitter uses ``groups``. One that cannot say is trusted to."""
    if not hasattr(cv, "get_metadata_routing"):
        return is_splitter(cv)
    return bool(cv.get_metadata_routing().split.requests.get("groups"))


def read_cv(cv: Any, inputs: Inputs, params: Mapping[str, Any]) -> Resamples:
    """``cv`` is a splitter, whose ``split`` gets ``params``, or the splits themselves."""
    groups = params.get("groups")
    if groups is not None and isinstance(cv, ms.TimeSeriesSplit):  # a panel, split by its dates
        units = Units(inputs.n, as_times("groups", groups))
        if np.asarray(groups).dtype.kind in "iuf" and (np.diff(np.asarray(groups)) < 0).any():
            raise ValueError(
                "With TimeSeriesSplit, groups are each row's time, but these numbers rise and "
                "fall along the rows, as ids do. Pass dates, or sort the rows by their period."
            )
        dates = cv.split(np.arange(units.n_units))
        return _of_splits(([units.rows(each) for each in split] for split in dates), units)
    units = Units(inputs.n, None if groups is None else as_codes("groups", groups))
    if not is_splitter(cv):
        if not isinstance(cv, Iterable) or isinstance(cv, str):
            raise ValueError(
                "cv must be None, a number of resamples, a splitter or a list of splits; "
                f"got {cv!r}."
            )
        return _of_splits(cv, units)
    if groups is not None and not takes_groups(cv):
        raise ValueError(
            f"groups were given, but cv={type(cv).__name__} would split them. Use "
            "GroupBootstrapSplit or StratifiedGroupBootstrapSplit, or pass cv as a number."
        )
    if isinstance(cv, BaseBootstrapSplit) and cv.unique == "auto":
        # Copies are dropped for each model at its fit, whatever loop this call is part of.
        cv = copy.copy(cv)
        cv.unique = False
    splits = cv.split(inputs.X, inputs.y, **params)
    if not isinstance(cv, BaseBootstrapSplit):
        return _of_splits(splits, units)
    count, rows = _checked_count(cv.n_splits), np.arange(inputs.n)
    balance = getattr(cv, "balance", False)
    if cv.test_size is None:
        return Resamples(Kind.OUT_OF_BAG, splits, count, units, rows, balance=balance)
    first = next(splits)
    pool, block_size = np.setdiff1d(rows, first[1], assume_unique=True), None
    if isinstance(cv, BlockBootstrapSplit):
        pool, block_size = rows[: cv._layout(inputs.n)[0]], cv.block_size
    splits = chain([first], splits)
    return Resamples(Kind.FIXED_TEST, splits, count, units, pool, first[1], block_size, balance)


def _checked_count(count: int) -> int:
    return check_count("The number of splits in cv", count, 2, MAX_RESAMPLES)


def _kind(splits: list[TrainTest], n: int | None = None) -> Kind:
    if all(np.array_equal(splits[0][1], test) for _, test in splits):
        return Kind.FIXED_TEST
    sizes = [(len(train), len(np.unique(train)), len(test)) for train, test in splits]
    has_copies = any(distinct < drawn for drawn, distinct, _ in sizes)
    tests_the_rest = n is None or all(distinct + tested == n for _, distinct, tested in sizes)
    return Kind.OUT_OF_BAG if has_copies and tests_the_rest else Kind.FOLDS


def _of_splits(given: Iterable[Any], units: Units) -> Resamples:
    n, splits = units.n_rows, []
    trained, history = np.zeros(n, bool), np.zeros(n, np.uint64)
    for train, test in given:
        splits.append((_as_rows(train, n), _as_rows(test, n)))
        counts, marks = (np.bincount(rows, minlength=n) for rows in splits[-1])
        if (units.per_unit(counts) * units.per_unit(marks)).any():
            raise ValueError(
                f"Split {len(splits) - 1} of cv trains and tests on the same {units.noun}, which "
                "would leak. Pass splits that keep them apart, or a splitter."
            )
        trained |= counts > 0
        history = history * np.uint64(1_000_003) + counts.astype(np.uint64)
    count = _checked_count(len(splits))
    kind = _kind(splits, n)
    if kind == Kind.FIXED_TEST:
        return Resamples(kind, splits, count, units, np.flatnonzero(trained), splits[0][1])
    if kind == Kind.FOLDS and _rolls_forward(splits, units):
        return Resamples(Kind.ROLLING, splits, count, units, np.arange(n), block_size="auto")
    if kind == Kind.OUT_OF_BAG and units.groups is None:
        # Rows that are always drawn together are a group, and our own folds must not part them.
        together = as_codes("cv", history)
        if n - 1 - together.max() > 5 * n * n * SAME_COUNT**count:
            units = Units(n, together)
    return Resamples(kind, splits, count, units, np.arange(n))


def _rolls_forward(splits: list[TrainTest], units: Units) -> bool:
    """Whether each split trains on the past alone."""
    time = units.per_row(np.arange(units.n_units))
    return all(time[train].max() < time[test].min() for train, test in splits)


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


def read_sizes(cv: Any, count: int, n_samples: int | None) -> tuple[Kind, float]:
    """Without the data: the kind of ``count`` splits, and their test over training units."""
    if cv is None:
        return Kind.UNKNOWN, 1 / math.expm1(1)
    if not is_splitter(cv) and not isinstance(cv, Integral):
        cv = list(cv)
        if not cv:
            raise ValueError("cv yields no splits; a generator is used up. Pass a list of them.")
    expected = cv if isinstance(cv, Integral) else getattr(cv, "n_splits", None)
    if isinstance(cv, list):
        expected = len(cv)
    elif hasattr(cv, "n_repeats") or isinstance(cv, ms.PredefinedSplit):
        expected = cv.get_n_splits()
    if expected not in (None, count):
        raise ValueError(
            f"cv makes {expected} splits, but there are {count} scores. Pass the cv used."
        )
    if isinstance(cv, BaseBootstrapSplit):
        draws = _share("train_size", getattr(cv, "train_size", None) or 1.0, n_samples)
        return Kind.OUT_OF_BAG if cv.test_size is None else Kind.FIXED_TEST, 1 / math.expm1(draws)
    if isinstance(cv, ms.ShuffleSplit | ms.StratifiedShuffleSplit | ms.GroupShuffleSplit):
        return Kind.FOLDS, _shuffled_ratio(cv, n_samples)
    if isinstance(cv, _PARTITIONS) or hasattr(cv, "n_repeats"):
        return Kind.FOLDS, 1 / max(count // getattr(cv, "n_repeats", 1) - 1, 1)
    splits = cv if isinstance(cv, list) else list(cv.split(np.empty((_rows(cv, n_samples), 0))))
    tested, trained = np.sum([(len(test), len(np.unique(train))) for train, test in splits], 0)
    return _kind(splits), tested / trained


def _rows(cv: Any, n_samples: int | None) -> int:
    """A number of rows that gives the splitter's real proportions."""
    if n_samples is not None:
        return n_samples
    if isinstance(cv, ms.PredefinedSplit):
        return len(cv.test_fold)
    if isinstance(cv, ms.TimeSeriesSplit) and not (cv.max_train_size or cv.test_size or cv.gap):
        return cv.n_splits + 1
    raise ValueError(
        f"The split sizes of cv={type(cv).__name__} depend on the data. Pass n_samples, the "
        "number of rows, or cv=list(cv.split(X, y))."
    )


def _shuffled_ratio(cv: Any, n_samples: int | None) -> float:
    test, train = cv.test_size, cv.train_size
    if isinstance(test, Integral) and isinstance(train, Integral):
        return int(test) / int(train)
    if test is None and train is None:
        test = 0.2 if isinstance(cv, ms.GroupShuffleSplit) else 0.1
    test = test and _share("test_size", test, n_samples)
    train = train and _share("train_size", train, n_samples)
    return (test or 1 - train) / (train or 1 - test)


def _share(name: str, size: float, n_samples: int | None) -> float:
    if not isinstance(size, Integral):
        return float(size)
    if n_samples is None:
        raise ValueError(
            f"cv has {name}={size} as a count, so its share of the data is unknown. "
            "Pass n_samples, the number of rows (or of groups, for a group splitter)."
        )
    return int(size) / n_samples
