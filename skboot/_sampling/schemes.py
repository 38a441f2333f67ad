"""Resampling schemes. A unit is what one draw picks: a row, or a whole group."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skboot._checks import check_count, warn_if_few
from skboot._data.arrays import as_codes, as_times
from skboot._sampling.block_length import block_length, length_for_t
from skboot._sampling.counts import tally, uniform_counts
from skboot._typing import Array, BlockSize, Rows

BLOCK_KINDS = ("stationary", "circular", "moving")
Series = Callable[[], Array]  # gives the columns whose dependence sets an automatic block size


@dataclass
class Units:
    """Independent units, drawn with replacement within their strata."""

    n_rows: int
    groups: Array | None = None  # the unit of each row
    strata: Array | None = None  # the stratum of each unit

    @cached_property
    def n_units(self) -> int:
        return self.n_rows if self.groups is None else int(self.groups.max(initial=-1)) + 1

    @property
    def is_plain(self) -> bool:
        """Whether the rows are drawn one by one, with no structure."""
        return type(self) is Units and self.groups is None and self.strata is None

    @property
    def noun(self) -> str:
        return "rows" if self.groups is None else "groups"

    @property
    def description(self) -> str:
        return f"{self.n_units:,} {self.noun}" + (" within strata" * (self.strata is not None))

    @cached_property
    def stratum(self) -> Array:
        return np.zeros(self.n_units, np.intp) if self.strata is None else self.strata

    @cached_property
    def sizes(self) -> Array:
        """The number of units in each stratum."""
        return np.array([self.n_units]) if self.strata is None else np.bincount(self.strata)

    @cached_property
    def by_stratum(self) -> Array:
        return np.argsort(self.stratum, kind="stable")

    @property
    def df(self) -> float:
        return self.n_units - len(self.sizes)

    @property
    def shrinkage(self) -> float:
        """The share of the true variance that resampling shows."""
        return self.df / self.n_units

    def indices(self, rng: np.random.Generator, batch: int, draws: Array | None = None) -> Array:
        """Drawn units, shape (batch, draws). ``draws`` is a number for each stratum."""
        draws = self.sizes if draws is None else draws
        if self.strata is None:
            return rng.integers(self.n_units, size=(batch, draws[0]))
        start = (self.sizes.cumsum() - self.sizes).repeat(draws)
        offset = rng.random((batch, len(start))) * self.sizes.repeat(draws)
        return self.by_stratum[start + offset.astype(np.intp)]

    def counts(self, rng: np.random.Generator, batch: int, draws: Array | None = None) -> Array:
        if self.strata is None and draws is None:
            return uniform_counts(rng, batch, self.n_units)
        return tally(self.indices(rng, batch, draws), self.n_units)

    @cached_property
    def _members(self) -> tuple[Array, Array, Array]:
        assert self.groups is not None
        lengths = np.bincount(self.groups)
        return np.argsort(self.groups, kind="stable"), lengths.cumsum() - lengths, lengths

    def rows(self, units: Array) -> Array:
        """The rows of the given units, unit after unit."""
        if self.groups is None:
            return units
        order, starts, lengths = self._members
        lengths = lengths[units]
        shifts = (starts[units] - lengths.cumsum() + lengths).repeat(lengths)
        return order[shifts + np.arange(len(shifts))]

    def per_row(self, values: Array) -> Array:
        return values if self.groups is None else values.take(self.groups, axis=-1)

    def per_unit(self, values: Array) -> Array:
        """Sum a value for each row into a value for each unit."""
        return values if self.groups is None else np.bincount(self.groups, values)

    def centre(self, values: Array) -> Array:
        """A value for each unit, less the mean of its stratum."""
        if self.strata is None:
            return values - values.mean()
        return values - (np.bincount(self.strata, values) / self.sizes)[self.strata]


@dataclass
class Blocks(Units):
    """Runs of neighbouring rows of a series; or of its groups, whose codes rise with time."""

    size: float = 1.0
    kind: str = "stationary"

    @property
    def description(self) -> str:
        return f"{self.n_units:,} {self.noun} in blocks of {self.size:.3g}"

    @property
    def df(self) -> float:
        # The variance of a block-bootstrap variance (Politis and White), as degrees of freedom.
        return max(self.n_units / self.size * (1 if self.kind == "stationary" else 1.5) - 1, 1)

    @property
    def shrinkage(self) -> float:
        return max(1 - (2 * self.size - 1) / self.n_units, 0.5)

    def indices(self, rng: np.random.Generator, batch: int, draws: Array | None = None) -> Array:
        n, cuts = self.n_units, self._cuts(rng, batch)
        firsts, lengths = cuts[:-1], cuts[1:] - cuts[:-1]
        choices = n - round(self.size) + 1 if self.kind == "moving" else n
        starts = rng.integers(choices, size=len(firsts))
        # Each row is the one before plus 1, except where a block starts or wraps around.
        ends, steps = starts + lengths - 1, np.ones(batch * n, np.intp)
        wrapped = (ends >= n).nonzero()[0]
        ends[wrapped] -= n
        steps[firsts[wrapped] + n - starts[wrapped]] = 1 - n
        starts[1:] -= ends[:-1]
        steps[firsts] = starts
        return steps.cumsum(out=steps).reshape(batch, n)

    def _cuts(self, rng: np.random.Generator, batch: int) -> Array:
        """Where blocks start in the batch's resamples laid end to end, and where the last ends."""
        n, total = self.n_units, batch * self.n_units
        if self.kind != "stationary" or self.size == 1:
            own = np.arange(0, n, round(self.size))
            return np.append(np.arange(0, total, n)[:, None] + own, total)
        places = np.zeros(1, np.intp)
        while places[-1] < total:
            waits = rng.standard_exponential(int(1.05 * total / self.size) + 10)
            lengths = (waits * (-1 / math.log1p(-1 / self.size))).astype(np.intp) + 1
            places = np.append(places, lengths.cumsum() + places[-1])
        # Geometric lengths have no memory, so a block may be cut short where a resample ends.
        edges = np.arange(n, total + 1, n)
        at = places.searchsorted(edges)
        new = places[at] != edges
        return np.insert(places, at[new], edges[new])[: at[-1] + new[:-1].sum() + 1]

    def counts(self, rng: np.random.Generator, batch: int, draws: Array | None = None) -> Array:
        return tally(self.indices(rng, batch), self.n_units)


def make_blocks(
    units: Units, block_size: BlockSize, series: Series, kind: str = "stationary"
) -> Blocks:
    if block_size != "auto":
        return Blocks(units.n_rows, units.groups, size=float(block_size or 1), kind=kind)
    columns = series().reshape(units.n_rows, -1).T
    means = np.array([units.per_unit(each) for each in columns]) / units.per_unit(
        np.ones(units.n_rows)
    )
    return Blocks(units.n_rows, units.groups, size=block_length(means.T, kind), kind=kind)


def check_block_size(block_size: BlockSize, units: Units) -> None:
    if (
        block_size != "auto"
        and check_count("block_size (if not 'auto')", block_size) >= units.n_units
    ):
        raise ValueError(
            f"block_size={block_size} leaves nothing to resample in {units.description}. Use a "
            "smaller block_size, or 'auto'."
        )


def read_structure(
    n: int, groups: Rows | None, strata: Rows | None, block_size: BlockSize
) -> tuple[Array | None, Array | None]:
    """The checked codes of ``groups`` and ``strata``, in a call without refits."""
    if block_size is not None and strata is not None:
        raise ValueError(f"block_size={block_size!r} cannot be combined with strata. Drop one.")
    read = as_codes if block_size is None else as_times
    units = Units(n, None if groups is None else read("groups", groups))
    if units.n_units < 2:
        raise ValueError(f"The bootstrap needs at least 2 {units.noun}, got {units.n_units}.")
    if groups is not None:
        warn_if_few(units.n_units, units.noun)
    if block_size is not None:
        check_block_size(block_size, units)
    if strata is None:
        return units.groups, None
    codes = as_codes("strata", strata)
    of_unit = _of_units(units, codes)
    if (units.per_row(of_unit) != codes).any():
        raise ValueError(
            "strata vary within a group, but a group is drawn whole. Give all the rows of a "
            "group one stratum, or leave strata out."
        )
    if units.n_units == codes.max() + 1:
        raise ValueError(
            f"Each of the {units.n_units} {units.noun} is alone in its stratum, so resampling "
            "changes nothing. Use coarser strata."
        )
    return units.groups, codes


def _of_units(units: Units, of_rows: Array) -> Array:
    of_unit = np.empty(units.n_units, np.intp)
    of_unit[units.per_row(np.arange(units.n_units))] = of_rows
    return of_unit


def make_scheme(
    n: int,
    groups: Array | None,
    strata: Array | None,
    block_size: BlockSize,
    series: Series,
    method: str,
) -> Units:
    """``groups`` and ``strata`` hold a code for each row."""
    units = Units(n, groups)
    if block_size is not None and units.n_units > 1:
        blocks = make_blocks(units, block_size, series)
        if block_size != "auto" or method != "auto":
            return blocks
        size = length_for_t(blocks.size, units.n_units)
        return Blocks(n, groups, size=size, kind=blocks.kind)
    return units if strata is None else Units(n, groups, _of_units(units, strata))
