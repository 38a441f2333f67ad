"""Scores of models whose predictions on a test set are fixed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from skboot._data.responses import PREDICT
from skboot._data.target import Task, is_text
from skboot._metrics.confusion import Confusion
from skboot._metrics.function import Called
from skboot._metrics.kernel import Kernel, Kernels, SumKernel
from skboot._metrics.metric import Metric
from skboot._metrics.sample import Sample
from skboot._metrics.table import Table, TwoByTwo, merge_cells
from skboot._sampling.design import Design
from skboot._sampling.evidence import Evidence
from skboot._sampling.schemes import Blocks, Units
from skboot._scoring.counts import Cells
from skboot._scoring.distance import profile_of
from skboot._scoring.evidence import evidence_behind, scale_of
from skboot._scoring.resampler import Resampler, draw_cells
from skboot._scoring.scores import Counts, HoldoutScores
from skboot._typing import Array


def row_losses(sample: Sample) -> Array:
    """Per-row losses, whose dependence over time sets an automatic block size."""
    y, target = sample.observed.y, sample.target
    if y is None:  # the scores were given
        return sample.responses[PREDICT].mean(1)
    y = y["event"].astype(float) if y.dtype.names else y
    columns = [y] if target.task != Task.MULTICLASS and not is_text(y) else []
    for method, values in sample.responses.items():
        if method == PREDICT:
            columns.append(np.abs(y - values) if target.task == Task.REGRESSION else y != values)
        elif values.shape == y.shape:
            columns.append((y - values) ** 2)
        elif target.task == Task.MULTICLASS:
            columns.append(y != values.argmax(1))
    return np.column_stack(columns).astype(float)


@dataclass
class ModelOnTestSet:
    """One model's metrics. Its scores do not depend on the other models, or on each other."""

    sample: Sample
    metrics: Sequence[Metric]
    design: Design
    scheme: Units

    def __post_init__(self) -> None:
        self.kernels: list[Kernel] = [metric.kernel_on(self.sample) for metric in self.metrics]  # type: ignore[misc]
        self.resampler = Resampler(self.scheme, self.sample.observed.weights, self.design.seed)
        self._cells: dict[Table | TwoByTwo, Cells] = {}
        auto = self.design.method == "auto"
        self.plain = auto and self.scheme.is_plain and self.sample.observed.weights is None
        reading = self.sample.reading([PREDICT])
        self.labels = (
            Table.of(reading) if reading and self.sample.target.classes is not None else None
        )
        # Only the counts of a table's cells matter to it, and those are far quicker to draw.
        self.by_cells = {
            m: kernel
            for m, kernel in enumerate(self.kernels)
            if self.plain and isinstance(kernel, Confusion) and kernel.table.base is self.labels
        }
        self.by_rows = [m for m in range(len(self.kernels)) if m not in self.by_cells]

    def cells(self, table: Table | TwoByTwo) -> Cells:
        if table not in self._cells:
            self._cells[table] = Cells.of(table, self.sample.observed, self.design)
        return self._cells[table]

    def on_cells(self, table: Table) -> list[Confusion]:
        return [kernel.on(kernel.table.rebased(table)) for kernel in self.by_cells.values()]

    @cached_property
    def influence(self) -> list[Array | None]:
        needed = [
            self.design.method == "auto"
            and kernel.has_gradient
            and not (self.plain and isinstance(kernel, Confusion))
            for kernel in self.kernels
        ]
        pairs = zip(self.kernels, needed, strict=True)
        return [self.resampler.influence(kernel) if used else None for kernel, used in pairs]

    def to_studentize(self, m: int) -> Array | None:
        smooth = isinstance(self.kernels[m], SumKernel) and not self.metrics[m].of_classes
        return self.influence[m] if smooth and not isinstance(self.scheme, Blocks) else None

    def scores(self, draws: Array, pivots: Sequence[Array | None]) -> list[HoldoutScores]:
        """``draws`` and ``pivots`` are those of the metrics that are drawn by rows."""
        design, n = self.design, self.scheme.n_rows
        values = np.empty(len(self.kernels))
        drawn = dict(zip(self.by_rows, draws, strict=True))
        by_rows = Kernels([self.kernels[m] for m in self.by_rows], self.sample.observed.weights)
        values[self.by_rows] = by_rows.whole(n) if self.by_rows else []
        if self.by_cells and self.labels:
            cells = self.cells(self.labels)
            small = self.on_cells(cells.table)
            values[list(self.by_cells)] = Kernels(small)(cells.counts[None])[:, 0]
            found = draw_cells(small, cells.counts, design.n_resamples, design.seed)
            drawn |= zip(self.by_cells, found, strict=True)
        studentized, deleted = dict(zip(self.by_rows, pivots, strict=True)), self._jackknife()
        each = []
        for m, (metric, kernel) in enumerate(zip(self.metrics, self.kernels, strict=True)):
            counts, value = None, float(values[m])
            if isinstance(kernel, Confusion):
                counts = self.cells(kernel.table).counts_of(kernel, value)
            each.append(
                HoldoutScores(
                    value,
                    drawn[m],
                    scale_of(metric, kernel),
                    self._evidence(kernel, counts),
                    self.influence[m],
                    deleted.get(m),
                    studentized.get(m),
                    counts,
                    profile_of(kernel, self.resampler.weights, self.scheme, design.seed),
                )
            )
        return each

    def _evidence(self, kernel: Kernel, counts: Counts | None) -> Evidence:
        if counts and self.plain:  # spares a pass over the rows
            n = self.scheme.n_rows
            return Evidence(counts.rows, counts.rows - 1, max(1 - 1 / counts.rows, 0.5), n - 1, n)
        return evidence_behind(kernel, self.sample, self.scheme)

    def _jackknife(self) -> dict[int, Array]:
        method = self.design.method
        skewed = [
            m
            for m, kernel in enumerate(self.kernels)
            if method == "bca" or (method == "auto" and isinstance(kernel, Called))
        ]
        if not skewed or isinstance(self.scheme, Blocks):
            return {}
        found = self.resampler.jackknife([self.kernels[m] for m in skewed])
        return dict(zip(skewed, found, strict=True))


def score_test_set(
    samples: Sequence[Sample],
    metrics: Sequence[Sequence[Metric]],
    design: Design,
    n_jobs: int | None,
) -> tuple[list[list[HoldoutScores]], list[list[HoldoutScores]], list[Units]]:
    """By model and metric: its own scores, and those on shared resamples. Each one's scheme."""
    if design.block_size == "auto":
        schemes = [design.scheme(lambda s=sample: row_losses(s)) for sample in samples]  # type: ignore[misc]
    else:
        schemes = [design.scheme(lambda: row_losses(samples[0]))] * len(samples)
    models = [
        ModelOnTestSet(sample, own, design, scheme)
        for sample, own, scheme in zip(samples, metrics, schemes, strict=True)
    ]
    longest = longest_of(schemes)
    shared = _on_shared_rows(
        [replace(m, scheme=longest) if m.scheme is not longest else m for m in models], n_jobs
    )
    own = [
        scores if model.scheme is longest else _on_shared_rows([model], n_jobs)[0]
        for model, scores in zip(models, shared, strict=True)
    ]
    if len(models) > 1 and models[0].by_cells:
        shared = _on_shared_cells(models, shared)
    return own, shared, schemes


def longest_of(schemes: Sequence[Units]) -> Units:
    """The scheme that models share: its blocks are long enough for all."""
    return max(schemes, key=lambda scheme: getattr(scheme, "size", 1))


def _on_shared_rows(
    models: Sequence[ModelOnTestSet], n_jobs: int | None
) -> list[list[HoldoutScores]]:
    first = models[0]
    kernels = [model.kernels[m] for model in models for m in model.by_rows]
    influence = [model.to_studentize(m) for model in models for m in model.by_rows]
    draws, pivots = first.resampler.draw(kernels, first.design.n_resamples, n_jobs, influence)
    spans = np.arange(len(kernels)).reshape(len(models), -1)
    return [
        model.scores(draws[span], [pivots.get(i) for i in span.tolist()])
        for model, span in zip(models, spans, strict=True)
    ]


def _on_shared_cells(
    models: Sequence[ModelOnTestSet], scores: list[list[HoldoutScores]]
) -> list[list[HoldoutScores]]:
    design, tables = models[0].design, [model.labels for model in models if model.labels]
    merged, cells = merge_cells(tables, None)
    pairs = zip(models, merged, strict=True)
    kernels = [kernel for model, table in pairs for kernel in model.on_cells(table)]
    draws = iter(draw_cells(kernels, cells, design.n_resamples, design.seed))
    return [
        [
            replace(each, draws=next(draws)) if m in model.by_cells else each
            for m, each in enumerate(own)
        ]
        for model, own in zip(models, scores, strict=True)
    ]
