"""From the estimates of one or more models to a Report or a Comparison."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from skboot._inference.contrasts import Inferred
from skboot._metrics.metric import Metric
from skboot._results.comparison import Comparison
from skboot._results.interval import Interval, warn_if_degenerate
from skboot._results.report import NEGATED, Report
from skboot._typing import Label


@dataclass(frozen=True)
class Answer:
    """One metric for every model, on the scale of its kernel."""

    metric: Metric
    inferred: Inferred
    n_failed: Sequence[int] = ()


@dataclass(frozen=True)
class Account:
    """What a report says of itself."""

    description: str
    notes: tuple[str, ...]
    design: str

    def report(self, intervals: dict[Any, Interval], metrics: Sequence[Metric] = ()) -> Report:
        losses = {
            metric.name: metric.by_default
            for metric in metrics
            if str(metric.name).startswith(NEGATED)
            and metric.name.removeprefix(NEGATED) not in intervals
        }
        return Report(intervals, self.description, self.notes, self.design, losses)


@dataclass(frozen=True)
class Answers:
    each: Sequence[Answer]
    accounts: Sequence[Account]  # for each model
    shared_design: str  # of a difference

    def report(self, level: float, model: int = 0, quiet: bool = False) -> Report:
        intervals = {}
        for answer in self.each:
            metric, failed = answer.metric, answer.n_failed[model] if answer.n_failed else 0
            estimate = answer.inferred.estimates[model].rescaled(metric.factor, metric.offset)
            intervals[metric.name] = Interval(estimate, level, failed)
        if not quiet:
            warn_if_degenerate(intervals)
        return self.accounts[model].report(intervals, [answer.metric for answer in self.each])

    def comparison(self, names: Sequence[Label], level: float) -> Comparison:
        contrasts, ideals = {}, {}
        for answer in self.each:
            metric = answer.metric
            contrasts[metric.name] = answer.inferred.contrasts.rescaled(
                metric.factor, metric.offset
            )
            ideals[metric.name] = metric.known_ideal
        reports = {name: self.report(level, i) for i, name in enumerate(names)}
        return Comparison(reports, contrasts, ideals, level, {}, _shared_design=self.shared_design)
