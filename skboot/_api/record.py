"""All that an evaluation holds."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from skboot._data.predictions import Fits, Observations
from skboot._metrics.metric import Metric
from skboot._sampling.design import Design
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

    def subset(self, mask: Array) -> "Record":
        rows, renumbered = np.flatnonzero(mask), mask.cumsum(dtype=np.int32) - 1
        models = {
            name: replace(
                fits, predictions=tuple(p.subset(mask, renumbered) for p in fits.predictions)
            )
            for name, fits in self.models.items()
        }
        return replace(
            self,
            observed=self.observed.take(rows),
            design=self.design.take(rows),
            models=models,
            positions=rows if self.positions is None else self.positions[rows],
        )
