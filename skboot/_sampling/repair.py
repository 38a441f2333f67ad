"""Mend the resamples that could not be scored, by moving draws within a stratum."""

from dataclasses import dataclass

import numpy as np

from skboot._sampling.schemes import Units
from skboot._typing import Array, Rows

SCREENED = 32  # units of a class, which nearly always show it on both sides without the others
MOST_MOVES = 100  # one is the rule; a train_size of one draw can never hold two classes


def leave_some_out(units: Units, table: Array, rng: np.random.Generator) -> None:
    """Where a whole stratum was drawn, hand one unit's draws to the others."""
    sizes = units.sizes
    starts = sizes.cumsum() - sizes
    unused = table == 0 if units.strata is None else (table == 0)[:, units.by_stratum]
    full = ~np.logical_or.reduceat(unused, starts, axis=1) & (sizes > 1)
    resample, stratum = full.nonzero()
    if len(resample):
        start, size = starts[stratum], sizes[stratum]
        position = rng.integers(size)
        freed = units.by_stratum[start + position]
        each = np.arange(len(freed)).repeat(table[resample, freed])
        table[resample, freed] = 0
        other = start[each] + (position[each] + rng.integers(1, size[each])) % size[each]
        np.add.at(table, (resample[each], units.by_stratum[other]), 1)


@dataclass(frozen=True)
class TwoClasses:
    """Keeps both classes of a binary target in train and in test."""

    units: Units
    members: list[Array]  # for each class that has two units or more, the units that hold it

    @classmethod
    def of(cls, units: Units, y: Rows | None) -> "TwoClasses | None":
        first = _in_first_class(y)
        if first is None:
            return None
        members = [units.per_unit(rows).nonzero()[0] for rows in (first, ~first)]
        return cls(units, [each for each in members if len(each) > 1])

    def suspects(self, table: Array) -> Array:
        """A mask of the resamples that may lack a class on one side."""
        found = np.zeros(len(table), bool)
        for members in self.members:
            drawn = table[:, members[:SCREENED]] > 0
            found |= drawn.all(1) == drawn.any(1)
        return found

    def repaired(self, counts: Array, rng: np.random.Generator) -> Array | None:
        """None if nothing is lacking. A move may take the other class away, hence the loop."""
        lacking = self._one_sided(counts)
        if lacking is None:
            return None
        counts = counts.copy()
        for _ in range(MOST_MOVES):
            self._change_sides(counts, lacking[rng.integers(len(lacking))], rng)
            if (lacking := self._one_sided(counts)) is None:
                return counts
        return None

    def _one_sided(self, counts: Array) -> Array | None:
        """The units of a class that is all in train or all in test."""
        for members in self.members:
            if np.count_nonzero(counts[members]) in (0, len(members)):
                return members
        return None

    def _change_sides(self, counts: Array, unit: int, rng: np.random.Generator) -> None:
        """Give an undrawn unit one draw of another, or hand a drawn unit's draws to others."""
        strata = self.units.strata
        own, counts[unit] = counts[unit], 0
        peers = counts if strata is None else counts * (strata == strata[unit])
        if not own:
            draws = peers.cumsum()
            counts[draws.searchsorted(rng.integers(draws[-1]), "right")] -= 1
            counts[unit] = 1
            return
        # Units that are drawn already, so that the test set loses none.
        takers = peers.nonzero()[0]
        if not len(takers):
            takers = np.flatnonzero(self.units.stratum == self.units.stratum[unit])
        for _ in range(own):
            counts[takers[rng.integers(len(takers))]] += 1


def _in_first_class(y: Rows | None) -> Array | None:
    """A mask of the rows with the first row's label, if there are just two labels."""
    try:
        labels = np.asarray(y)
        if labels.shape[1:] not in ((), (1,)) or not labels.ndim or labels.dtype.names:
            return None
        labels = labels.ravel()
        first = labels == labels[0]
        second = labels == labels[first.argmin()]
    except (ValueError, TypeError):  # ragged rows or missing values: no classes, and no error
        return None
    return first if (first != second).all() else None
