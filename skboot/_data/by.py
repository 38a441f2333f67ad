"""Read the columns that define subgroups."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from skboot._data.arrays import _is_missing, is_continuous, n_rows
from skboot._typing import Array, Label

MISSING = "missing"
MOST_SUBGROUPS = 5000  # their differences take memory by the square
MOST_FRACTIONS = 20  # more values than this, not all whole, are measurements


def read_subgroups(by: Any, n: int) -> tuple[list[Label], Array]:
    """The subgroups' names in order, and each row's place among them."""
    if isinstance(by, Mapping) or hasattr(by, "columns"):
        labels = list(getattr(by, "columns", by))
        if len(set(labels)) < len(labels):
            raise ValueError(f"by has columns of the same name: {labels}. Rename or drop one.")
        columns = [by[name] for name in labels]
    elif hasattr(by, "to_frame") and getattr(by, "nlevels", 1) > 1:
        columns = [by.get_level_values(level) for level in range(by.nlevels)]
    elif n_rows("by", by) and isinstance(next(iter(by)), list | tuple | np.ndarray):
        columns = list(np.asarray(by, None if isinstance(by, np.ndarray) else object).T)
    else:
        columns = [by]
    lengths = {n_rows("by", column) for column in columns}
    if lengths != {n}:
        length = min(lengths - {n}, default=0)
        raise ValueError(f"by has {length} rows, but {n} are scored. Pass one entry for each row.")
    levels, codes = zip(*map(_levels, columns), strict=True)
    if len(columns) == 1:
        names, place = list(levels[0]), codes[0]
    else:
        place = np.zeros(n, np.int64)
        for own, of_rows in zip(levels, codes, strict=True):
            _, first, place = np.unique(
                place * len(own) + of_rows, return_index=True, return_inverse=True
            )
        names = [tuple(own[c[row]] for own, c in zip(levels, codes, strict=True)) for row in first]
    if len(names) > MOST_SUBGROUPS:
        raise ValueError(
            f"by makes {len(names):,} subgroups; the most is {MOST_SUBGROUPS:,}. Merge some."
        )
    return names, place


def _levels(column: Any) -> tuple[list[Label], Array]:
    """Sorted, or in the order of a categorical's categories, with missing values last."""
    # NumPy would turn pandas' nullable integers into floats, and its dates into other keys.
    dtype = getattr(column, "dtype", None)
    is_dates = hasattr(column, "isna") and getattr(dtype, "kind", None) in ("m", "M")
    entries = column.astype(object) if is_dates or hasattr(dtype, "na_value") else column
    values = np.asarray(entries, object if isinstance(column, list | tuple) else None)
    if values.dtype.kind in "OT":
        index: dict[Any, int] = {}
        codes = np.array([index.setdefault(v, len(index)) for v in values.tolist()])
        seen = list(index)
    else:
        distinct, codes = np.unique(values, return_inverse=True)
        seen = list(distinct) if distinct.dtype.kind in "mM" else distinct.tolist()
    seen = [
        each.item() if isinstance(each, np.number | np.str_ | np.bool_) else each for each in seen
    ]
    present = [each for each in seen if not _is_missing(each)]
    if (
        len(present) > MOST_FRACTIONS
        and all(isinstance(v, float) for v in present)
        and is_continuous(np.array(present))
    ):
        raise ValueError(
            f"by holds {len(present):,} different measurements. Bin them first, as with pandas.cut."
        )
    order = {each: i for i, each in enumerate(getattr(dtype, "categories", ()))}
    present.sort(key=lambda each: (order.get(each, 0), isinstance(each, str), each))
    place = {each: i for i, each in enumerate(present)}
    codes = np.array([len(present) if _is_missing(each) else place[each] for each in seen])[codes]
    missing = [None if MISSING in place else MISSING] if len(present) < len(seen) else []
    return [*present, *missing], codes
