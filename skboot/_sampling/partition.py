"""Sampling without replacement: held-out test sets and cross-validation folds."""

import math
from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any

import numpy as np

from skboot._sampling.schemes import Units
from skboot._typing import Array, TrainTest


def check_size(name: str, size: Any) -> None:
    if size is None or (isinstance(size, Integral) and size is not True and int(size) >= 1):
        return
    most = 1 if name == "test_size" else 100
    if isinstance(size, Integral) or not (isinstance(size, Real) and 0 < float(size) < most):
        raise ValueError(
            f"{name} must be a positive count (an int) or a share between 0 and {most} "
            f"(a float), got {size!r}."
        )


def resolve_size(size: float, n: int, rounding: Any = math.ceil) -> int:
    return int(size) if isinstance(size, Integral) else max(1, rounding(round(size * n, 9)))


def allocate(name: str, total: int, sizes: Array, least: Array, most: Array) -> Array:
    """Share ``total`` among strata in proportion to ``sizes``, within the bounds."""
    if not least.sum() <= total <= most.sum():
        raise ValueError(
            f"{name} comes to {total}, but this data allows only {least.sum()} to {most.sum()} "
            f"if every class is to be trained on and tested. Change {name}."
        )
    ideal = sizes * (total / sizes.sum())
    shares = np.clip(ideal.astype(np.intp), least, most)
    while gap := int(total - shares.sum()):
        step = 1 if gap > 0 else -1
        free = np.flatnonzero(shares != (most if gap > 0 else least))
        shares[free[np.argsort(step * (shares - ideal)[free], kind="stable")[: abs(gap)]]] += step
    return shares


def shuffled_by_stratum(units: Units, rng: np.random.Generator) -> Array:
    order = rng.permutation(units.n_units)
    return order[np.argsort(units.stratum[order], kind="stable")]


def hold_out(units: Units, test_size: float, rng: np.random.Generator) -> Array:
    """A mask of the units in a fixed test set."""
    sizes, total = units.sizes, resolve_size(test_size, units.n_units)
    shares = allocate("test_size", total, sizes, np.minimum(sizes - 1, 1), sizes - 1)
    held = np.empty(units.n_units, bool)
    held[shuffled_by_stratum(units, rng)] = np.arange(units.n_units) < (
        sizes.cumsum() - sizes + shares
    ).repeat(sizes)
    return held


def balanced(units: Units, counts: Array, rng: np.random.Generator) -> Array:
    """Top each stratum up to the largest with more copies of the units already drawn."""
    drawn = np.arange(units.n_units).repeat(counts)
    pool = Units(len(drawn), strata=units.stratum[drawn])
    missing = (pool.sizes.max() - pool.sizes) * (pool.sizes > 0)
    return counts + np.bincount(drawn[pool.indices(rng, 1, missing)[0]], minlength=len(counts))


def listed(
    units: Units, counts: Array, rng: np.random.Generator, safe_rows: float = math.inf
) -> Array:
    """The training rows for these counts: units in random order, copies side by side.

    Copies then share a fold of an unshuffled inner split, and any prefix is a fair sample.
    If they would come to more than ``safe_rows``, each row is listed once.
    """
    drawn = (counts > 0).nonzero()[0]
    rng.shuffle(drawn)
    rows = units.rows(drawn)
    if safe_rows == 0:
        return rows
    copies = rows.repeat(units.per_row(counts).take(rows))
    return rows if len(copies) > safe_rows else copies


def folds(
    units: Units, n_folds: int, rng: np.random.Generator, balance: bool
) -> Iterator[TrainTest]:
    """One round of cross-validation that deals each stratum evenly over the folds."""
    fold = np.empty(units.n_units, np.intp)
    fold[shuffled_by_stratum(units, rng)] = np.arange(units.n_units) % n_folds
    for k in range(n_folds):
        counts = (fold != k).astype(np.intp)
        train = listed(units, balanced(units, counts, rng) if balance else counts, rng)
        yield train, np.flatnonzero(units.per_row(fold == k))


def stratified(n: int, groups: Array | None, classes: Array) -> Units:
    """Units stratified by class. A group counts towards the rarest class that it holds."""
    if groups is None:
        return Units(n, strata=classes)
    rarity = np.argsort(np.argsort(np.bincount(classes), kind="stable"))
    rarest = np.full(groups.max() + 1, len(rarity))
    np.minimum.at(rarest, groups, rarity[classes])
    return Units(n, groups, np.unique(rarest, return_inverse=True)[1])


def halves(units: Units, rows: Array, rng: np.random.Generator) -> list[Array]:
    """Some rows in two random halves of whole units; none if they are a single unit."""
    present, unit = np.unique(units.per_row(np.arange(units.n_units))[rows], return_inverse=True)
    first = (rng.permutation(len(present)) % 2 == 0)[unit]
    return [rows[first], rows[~first]] if len(present) > 1 else []
