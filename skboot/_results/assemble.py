"""From the estimates of one or more models to a Report or a Comparison."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from skboot._inference.contrasts import Inferred
from skboot._metrics.metric import Metric
from skboot._results.comparison import Comparison
from skboot._results.interval import Interval, Report, warn_if_degenerate
from skboot._typing import Label


@dataclass(frozen=True)
class Answer:
    """One metric for every model, on the scale of its kernel."""

    metric: Metric
    inferred: Inferred
    n_failed: Sequence[int] = ()


@dataclass(frozen=True)
class Answers:
    each: Sequence[Answer]
    description: str
    notes: Sequence[Sequence[str]] = field(default_factory=list)  # for each model

    def report(self, level: float, model: int = 0, quiet: bool = False) -> Report:
        intervals = {}
        for answer in self.each:
            metric, failed = answer.metric, answer.n_failed[model] if answer.n_failed else 0
            estimate = answer.inferred.estimates[model].rescaled(metric.factor, metric.offset)
            intervals[metric.name] = Interval(estimate, level, failed)
        if not quiet:
            warn_if_degenerate(intervals)
        notes = filter(None, self.notes[model] if self.notes else ())
        return Report(intervals, self.description, tuple(notes))

    def comparison(self, names: Sequence[Label], level: float) -> Comparison:
        contrasts, ideals = {}, {}
        for answer in self.each:
            metric = answer.metric
            contrasts[metric.name] = answer.inferred.contrasts.rescaled(
                metric.factor, metric.offset
            )
            ideals[metric.name] = metric.known_ideal
        reports = {name: self.report(level, i) for i, name in enumerate(names)}
        return Comparison(reports, contrasts, ideals, level, {})
