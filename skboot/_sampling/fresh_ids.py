"""A group that is drawn twice is two groups, so its copies need different ids."""

from collections.abc import Callable

import numpy as np

from skboot._typing import Array

TRIALS = 8  # a coarse function of the ids, such as a count, may survive one relabelling by chance


def is_id(column: Array, groups: Array) -> bool:
    """Whether the column has one value for each group, and no two groups share one."""
    _, first, codes = np.unique(groups, return_index=True, return_inverse=True)
    try:
        constant = column.ndim == 1 and bool((column == column[first][codes]).all())
        return constant and len(set(column[first].tolist())) == len(first)
    except (TypeError, ValueError):  # missing or unhashable values
        return False


def id_rows(groups: Array, rows: Array) -> Array:
    """For a resample ``rows`` of whole groups, in any order: the rows to take its ids from.

    A resample has no more groups than the data, so further copies take the ids of groups that
    were not drawn. That keeps the type of the ids, whatever it is.
    """
    _, first, codes = np.unique(groups, return_index=True, return_inverse=True)
    order = np.argsort(rows, kind="stable")
    copy = np.empty(len(rows), np.intp)
    copy[order] = np.arange(len(rows)) - rows[order].searchsorted(rows[order])
    again, unused = copy > 0, np.setdiff1d(np.arange(len(first)), codes[rows])
    _, fresh = np.unique((copy * len(first) + codes[rows])[again], return_inverse=True)
    source = rows.copy()
    if len(unused):
        source[again] = first[unused.take(fresh, mode="wrap")]
    return source


def ignores_ids(value: Callable[[Array, Array], Array], groups: Array) -> bool:
    """Whether ids only tell groups apart, and are not also a covariate, such as a year.

    ``value(rows, source)`` computes on ``rows``, with the ids taken from the rows ``source``.
    """
    _, first, codes = np.unique(groups, return_index=True, return_inverse=True)
    rng, compared = np.random.default_rng(0), False
    for trial in range(TRIALS):
        # On all the groups a mean of the ids would not move, so later trials leave some out.
        order = rng.permutation(len(first))
        kept = order[: max(len(first) * (2 * TRIALS - trial) // (2 * TRIALS), 1)]
        rows = np.flatnonzero(np.isin(codes, kept))
        successor = np.empty_like(order)
        successor[order] = np.roll(order, len(first) // 2)
        try:
            before = value(rows, rows)
        except Exception:  # it needs a group that was left out
            return False
        try:
            after = value(rows, first[successor[codes[rows]]])
        except Exception:  # it looks the ids up
            return False
        rounding = 1e-12 * np.abs(np.nan_to_num(before)).max()
        if not np.allclose(before, after, rtol=1e-9, atol=rounding, equal_nan=True):
            return False
        compared |= trial > 0 and bool(np.isfinite(before).any())
    return compared
