"""Turn data as users hold it into plain arrays. Rows are matched by position."""

import re
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import _safe_indexing

from skboot._typing import Array, Columns, Rows


def n_rows(name: str, data: Any) -> int:
    if len(getattr(data, "shape", ())):
        return int(data.shape[0])
    if isinstance(data, str | dict | set | np.ndarray) or not hasattr(data, "__len__"):
        raise TypeError(f"{name} must be an array, a frame or a list of rows, got {data!r:.60}.")
    return len(data)


def check_lengths(**arguments: Rows | None) -> int:
    """The number of rows that all the arguments, None aside, must share."""
    lengths = {name: n_rows(name, data) for name, data in arguments.items() if data is not None}
    first, expected = next(iter(lengths.items()))
    for name, length in lengths.items():
        if length != expected:
            raise ValueError(
                f"Inconsistent lengths: {name} has {length} rows, but {first} has {expected}. "
                "Pass one entry for each row."
            )
    return expected


def take(data: Any, rows: Array) -> Any:
    """Rows of any container, in the same kind of container."""
    if data is None:
        return None
    if isinstance(data, np.ndarray):
        return data.take(rows, axis=0)
    return data.take(rows) if hasattr(data, "iloc") else _safe_indexing(data, rows)


def _is_missing(value: Any) -> bool:
    # pandas' NA compares to NA, which is neither True nor False.
    same = value == value
    return value is None or not (same is True or same is np.True_)


def _plain_number(value: object) -> object:
    """NumPy keeps exact numbers as objects, which would pass for labels."""
    if not isinstance(value, Decimal | Fraction):
        return value
    return int(value) if float(value).is_integer() and value == int(value) else float(value)


def as_array(name: str, data: Any) -> Array:
    """A dense array without missing values; a single column becomes a vector."""
    try:
        array = np.asarray(data.toarray() if sparse.issparse(data) else data)
    except ValueError as error:
        raise ValueError(f"The rows of {name} differ in length. Pass a regular array.") from error
    if array.dtype.names:
        return _as_survival(name, array)
    if array.dtype == object and array.ndim == 1 and isinstance(next(iter(array), None), tuple):
        if len({len(row) if isinstance(row, tuple) else 1 for row in array}) > 1:
            raise ValueError(f"The tuples in {name} differ in length. Pass a regular array.")
        array = np.array(array.tolist(), dtype=object)  # as from a MultiIndex
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.dtype.kind == "U" and isinstance(data, list | tuple) and "nan" in array:
        array = np.array(data, dtype=object)  # NumPy spells a NaN among strings "nan"
    if array.dtype.kind in "OT":
        values = array.ravel().tolist()
        if not {Decimal, Fraction}.isdisjoint(map(type, values)):
            values = list(map(_plain_number, values))
        bad: Array = np.zeros(1, bool)
        if any(map(_is_missing, set(values))):
            bad = np.reshape([_is_missing(value) for value in values], array.shape)
        array = np.array(values).reshape(array.shape)
    else:
        bad = np.zeros(1, bool)
    if array.dtype.kind in "fmM":
        bad = bad | ~np.isfinite(array)
    if bad.any():
        raise ValueError(
            f"{name} holds {bad.sum()} missing (NaN) or infinite value(s), the first in row "
            f"{np.argwhere(bad)[0][0]}. Drop those rows from every argument, or fill them in."
        )
    return array


def _as_survival(name: str, array: Array) -> Array:
    fields = [array[field] for field in array.dtype.names or ()]
    if len(fields) != 2 or array.ndim != 1 or not np.isin(fields[0], (0, 1)).all():
        raise ValueError(
            f"A structured {name} must hold two fields: whether the event happened (True or "
            f"False), and then the time. Got the fields {array.dtype.names}."
        )
    survival = np.empty(len(array), [("event", bool), ("time", float)])
    survival["event"], survival["time"] = fields[0], as_numbers(f"The time in {name}", fields[1])
    return survival


def is_ragged(data: Any) -> bool:
    """Whether the rows are sequences that no regular array holds, such as lists of tokens."""
    first = next(iter(data), None) if getattr(data, "ndim", 1) == 1 else None
    if not isinstance(first, list | tuple | set | np.ndarray):
        return False
    return (
        not isinstance(data, list | tuple)
        or isinstance(first, set)
        or len({len(row) for row in data}) > 1
    )


def as_sequences(data: Any) -> Array:
    return np.fromiter((row if isinstance(row, set) else list(row) for row in data), object)


def as_numbers(name: str, data: Rows) -> Array:
    array = as_array(name, data)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold numbers, got {array.ravel()[:3].tolist()}.")
    return array if array.dtype.kind == "f" else array.astype(float)


def as_weights(data: Rows | None) -> Array | None:
    if data is None:
        return None
    weights = as_numbers("sample_weight", data).astype(float, copy=False)
    if weights.ndim != 1 or weights.min() < 0 or not weights.any():
        raise ValueError(
            "sample_weight must be one non-negative number for each row, and not all zero; "
            f"got shape {weights.shape} with values from {weights.min()} to {weights.max()}."
        )
    return weights


def as_codes(name: str, labels: Rows) -> Array:
    """Number labels 0, 1, ... by first appearance, so that renaming them changes nothing."""
    array = as_array(name, labels)
    if array.ndim > 1:
        array = np.column_stack([as_codes(name, column) for column in array.T])
    axis = 0 if array.ndim > 1 else None
    _, first, codes = np.unique(array, return_index=True, return_inverse=True, axis=axis)
    return np.argsort(np.argsort(first))[codes.ravel()]


def is_continuous(values: Array) -> bool:
    return values.dtype.kind == "f" and bool((values != np.round(values)).any())


def as_columns(metadata: Columns | None, n: int) -> dict[str, Array]:
    """Copies of the columns in ``metadata``. Missing values are the metric's own business."""
    if metadata is None:
        return {}
    if not isinstance(metadata, Mapping) and not hasattr(metadata, "columns"):
        raise TypeError(
            "metadata must be a dict from name to column, as in {'amount': ...}; "
            f"got {type(metadata).__name__}."
        )
    columns = {}
    for name in getattr(metadata, "columns", metadata):
        if (length := n_rows(f"metadata[{name!r}]", metadata[name])) != n:
            raise ValueError(
                f"metadata[{name!r}] has {length} rows, but {n} are scored. Pass one entry for "
                "each row. A subset inherits the metadata that its evaluation was built with."
            )
        columns[name] = np.array(metadata[name])
    return columns


def as_times(name: str, labels: Rows) -> Array:
    """Number dates or periods 0, 1, ... in the order of time."""
    array = as_array(name, labels)
    if array.dtype.kind not in "US" and array.ndim == 1:
        return np.unique(array, return_inverse=True)[1]
    # Only ISO dates sort as text does.
    codes = as_codes(name, array)
    if array.ndim == 1 and all(
        re.fullmatch(r"\d{4}-\d\d.*", each) for each in np.unique(array).astype(str)
    ):
        return np.unique(array, return_inverse=True)[1]
    if (np.diff(codes) < 0).any():
        raise ValueError(
            f"{name} stands for the time here, but its order is not clear from values such as "
            f"{array[0].tolist()!r}. Pass dates or numbers, or sort the rows by time."
        )
    return codes
