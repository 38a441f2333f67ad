"""Read and replace one column of any container. An index counts as a column."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from skboot._data.arrays import take
from skboot._typing import Array


@dataclass(frozen=True)
class Place:
    """A position or a field's name; None for the whole of a vector or of an index."""

    key: int | str | None
    in_index: bool = False


def columns_of(data: Any) -> Iterator[tuple[Place, Array]]:
    if hasattr(data, "iloc"):
        yield Place(None, in_index=True), np.asarray(data.index)
        for level in range(data.index.nlevels) if data.index.nlevels > 1 else ():
            yield Place(level, in_index=True), np.asarray(data.index.get_level_values(level))
    if isinstance(data, np.ndarray) and data.dtype.names:
        yield from ((Place(name), data[name]) for name in data.dtype.names)
    elif len(data.shape) == 1:
        yield Place(None), np.asarray(data)
    elif hasattr(data, "iloc") or hasattr(data, "with_columns") or isinstance(data, np.ndarray):
        table = getattr(data, "iloc", data)
        yield from ((Place(j), np.asarray(table[:, j])) for j in range(data.shape[1]))


def with_column(part: Any, data: Any, place: Place, source: Array) -> Any:
    """``part``, a copy of rows of ``data``, with one column from the rows ``source`` instead."""
    key = place.key
    if place.in_index and key is None:
        part.index = data.index.take(source)
    elif place.in_index:
        codes = data.index.codes[key].take(source)
        part.index = part.index.set_codes(codes, level=data.index.names[key] or key)
    elif key is None:
        return take(data, source).set_axis(part.index) if hasattr(data, "iloc") else data[source]
    elif hasattr(data, "iloc"):
        part.isetitem(key, data.iloc[:, key].array.take(source))
    elif hasattr(data, "with_columns"):
        return part.with_columns(data[:, key].gather(source))
    elif isinstance(key, str):
        part[key] = data[key][source]
    else:
        part[:, key] = data[source, key]
    return part
