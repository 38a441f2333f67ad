"""All that an evaluation holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from skboot._data.predictions import Fits, Observations, Role
from skboot._metrics.metric import Metric
from skboot._sampling.design import Design, Kind
from skboot._scoring.splits import joined
from skboot._typing import Array, Label


@dataclass(frozen=True)
class Record:
    observed: Observations
    design: Design
    models: Mapping[Label, Fits]
    metrics: tuple[Metric, ...]  # named when it was built; if none, a table that suits the task
    confidence_level: float
    n_fits: int = 0
    positions: Array | None = None  # of a subset's rows in the data that it came from

    def split(self, place: Array, wanted: Sequence[int]) -> list["Record"]:
        """A record for each wanted part of the rows. ``place`` is each row's part."""

        def members(rows: Array) -> list[Array]:
            """For each wanted part, where it stands among these rows."""
            order = np.argsort(place[rows], kind="stable")
            starts, ends = (
                place[rows][order].searchsorted(wanted, side) for side in ("left", "right")
            )
            return [order[start:end] for start, end in zip(starts, ends, strict=True)]

        parts, renumbered = members(np.arange(len(place))), np.zeros(len(place), np.int32)
        for rows in parts:
            renumbered[rows] = np.arange(len(rows))
        taken = {
            name: [[p.take(kept, renumbered) for kept in members(p.rows)] for p in fits.predictions]
            for name, fits in self.models.items()
        }
        return [
            replace(
                self,
                observed=self.observed.take(rows),
                design=self.design.take(rows),
                models={
                    name: replace(fits, predictions=tuple(own[i] for own in taken[name]))
                    for name, fits in self.models.items()
                },
                positions=rows if self.positions is None else self.positions[rows],
            )
            for i, rows in enumerate(parts)
        ]

    def pooled(self) -> "Record":
        """As a test set of each row's first prediction, from the splits that every model fitted."""
        by_model = [fits.of(Role.RESAMPLE) for fits in self.models.values()]
        complete = [
            same for same in zip(*by_model, strict=True) if all(each.responses for each in same)
        ]
        if not complete:
            raise ValueError(
                "There is no split on which every model could be fitted. Score them one by one."
            )
        models = {
            name: Fits((joined(own),))
            for name, own in zip(self.models, zip(*complete, strict=True), strict=True)
        }
        design = replace(self.design, kind=Kind.TEST_SET)
        if design.units.n_units == 1:  # one site that was left out: its own rows are the units
            design = replace(design, groups=None)
        return replace(self, design=design, models=models)
