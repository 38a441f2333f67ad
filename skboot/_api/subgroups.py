"""Each subgroup's report from the same predictions, and how the subgroups differ."""

from collections.abc import Sequence

import numpy as np

from skboot._api.answering import answer
from skboot._api.describing import of_sites, of_subgroups
from skboot._api.record import Record
from skboot._checks import warn
from skboot._data.predictions import Role
from skboot._data.target import Task
from skboot._inference.contrasts import Contrasts, correlations
from skboot._inference.estimate import WHOLE_RANGE
from skboot._inference.random_effects import FEWEST_SITES, over_sites
from skboot._inference.subgroups import Unpaired
from skboot._metrics.metric import Metric
from skboot._results.interval import Interval
from skboot._results.report import Report
from skboot._results.subgroups import Subgroups, label_of
from skboot._sampling.design import Kind
from skboot._scoring.splits import ModelOnSplits
from skboot._scoring.together import draws_together
from skboot._typing import Array, Label

NAMED = 8  # cells in a warning


def subgroups_of(
    record: Record,
    metrics: list[Metric],
    names: list[Label],
    place: Array,
    level: float,
    n_jobs: int | None,
) -> tuple[Subgroups, dict[Label, Record]]:
    """Also each subgroup's record. ``place`` is each row's subgroup."""
    if stored := [metric.name for metric in metrics if metric.stored]:
        raise ValueError(
            f"{stored[0]!r} reads the model or X, so it was scored at the fit, on all the rows. "
            "Name other metrics for subgroups, or pass its columns as metadata."
        )
    whole = _model(record)
    tested = whole.pooled.rows
    present = np.unique(place[tested]).tolist()
    parts = dict(zip((names[i] for i in present), record.split(place, present), strict=True))
    reports = {
        name: answer(part, [metrics], n_jobs).report(level, quiet=True)
        for name, part in parts.items()
    }
    _warn_of_gaps(reports)

    related = np.broadcast_to(np.eye(len(parts)), (len(metrics), len(parts), len(parts)))
    if _share_units(record, place):
        positions = [np.flatnonzero(place == i) for i in present]
        draws = draws_together(
            [(_model(part), metrics) for part in parts.values()], whole, positions
        )
        related = np.array([correlations(own) for own in draws.swapaxes(0, 1)])
    contrasts: dict[str, Contrasts] = {}
    for metric, own in zip(metrics, related, strict=True):
        estimates = [report[metric.name]._found for report in reports.values()]
        contrasts[metric.name] = Unpaired.of(
            estimates, own, metric.reported_bounds, record.design.seed
        )

    if _are_sites(record, place):
        overall, new_site = _over_sites(metrics, reports, level, record)
    else:
        # Subgroups are pooled over the folds, so the whole is too.
        alike = record.pooled() if record.design.kind == Kind.FOLDS else record
        overall, new_site = answer(alike, [metrics], n_jobs).report(level), None
    n_rows, n_events = (
        dict(zip(parts, counts[present].tolist(), strict=True)) if counts is not None else {}
        for counts in _counts(record, place, tested)
    )
    ideals = {metric.name: metric.ideal for metric in metrics if metric.ideal is not None}
    design = of_subgroups(overall._design, len(parts))
    found = Subgroups(
        reports,
        contrasts,
        ideals,
        level,
        {},
        overall,
        new_site,
        n_rows,
        n_events,
        _shared_design=design,
    )
    return found, parts


def _model(record: Record) -> ModelOnSplits:
    return ModelOnSplits(record.observed, next(iter(record.models.values())), record.design)


def _counts(record: Record, place: Array, tested: Array) -> tuple[Array, Array | None]:
    """Each subgroup's tested rows, and its events."""
    y, task = record.observed.y, record.observed.target.task
    rows = np.bincount(place[tested])
    if y is None or task not in (Task.BINARY, Task.SURVIVAL):
        return rows, None
    events = y["event"] if task == Task.SURVIVAL else y == 1
    return rows, np.bincount(place[tested][events[tested]], minlength=len(rows))


def _share_units(record: Record, place: Array) -> bool:
    design = record.design
    if design.groups is None:
        return design.block_size is not None
    return (
        design.block_size is not None
        or len(np.unique(design.groups * (place.max() + 1) + place)) > design.units.n_units
    )


def _are_sites(record: Record, place: Array) -> bool:
    """Whether each split left out one whole subgroup."""
    if record.design.kind != Kind.FOLDS:
        return False
    left_out = [
        np.unique(place[fit.rows]) for fit in _model(record).fits.of(Role.RESAMPLE) if len(fit.rows)
    ]
    return all(len(each) == 1 for each in left_out) and len(
        np.unique(np.concatenate(left_out))
    ) == len(left_out)


def _over_sites(
    metrics: list[Metric], reports: dict[Label, Report], level: float, record: Record
) -> tuple[Report, Report]:
    summary, new_site = {}, {}
    for metric in metrics:
        name, of_events = metric.name, metric.of_classes and not metric.is_loss
        sites = [report[name]._found for report in reports.values()]
        summary[name], new_site[name] = (
            Interval(each, level)
            for each in over_sites(sites, metric.reported_bounds, of_events, record.design.seed)
        )
        if np.isnan(summary[name].estimate):
            warn(f"{name!r} has no summary: fewer than {FEWEST_SITES} sites have an interval.")
    of_summary, of_new_site = of_sites(record, len(reports))
    return of_summary.report(summary, metrics), of_new_site.report(new_site, metrics)


def _warn_of_gaps(reports: dict[Label, Report]) -> None:
    gaps: Sequence[str] = [
        f"{metric!r} in {label_of(name)}"
        for name, report in reports.items()
        for metric, each in report.items()
        if each.method == WHOLE_RANGE or not each.low < each.high
    ]
    if gaps:
        more = f", and {len(gaps) - NAMED} more" if len(gaps) > NAMED else ""
        warn(
            f"Too few rows, groups or events for an interval of {'; '.join(gaps[:NAMED])}{more}. "
            "Those are undefined, or span the whole range."
        )
