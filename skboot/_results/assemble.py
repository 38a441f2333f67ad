"""From the estimates of one or more models to a Report or a Comparison."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from skboot._inference.contrasts import Contrasts
from skboot._inference.estimate import Estimate
from skboot._metrics.table import Metric
from skboot._results.comparison import Comparison
from skboot._results.interval import Interval, Report, warn_if_degenerate


@dataclass
class Finding:
    """One metric for every model, with the metric's natural sign."""

    metric: Metric
    estimates: list[Estimate]
    contrasts: Contrasts


@dataclass
class Findings:
    each: list[Finding]
    description: str
    notes: list[str]
    failures: list[int] = field(default_factory=list)

    def report(self, level: float, model: int = 0) -> Report:
        failed = self.failures[model] if self.failures else 0
        intervals = {
            each.metric.name: Interval(
                each.estimates[model].signed(each.metric.sign), level, failed
            )
            for each in self.each
        }
        warn_if_degenerate(intervals)
        return Report(intervals, self.description, tuple(filter(None, self.notes)))

    def comparison(self, names: Sequence[Any], level: float) -> Comparison:
        contrasts, ideals = {}, {}
        for each in self.each:
            metric, natural = each.metric, each.contrasts
            sign, accel = metric.sign, natural.accelerations
            contrasts[metric.name] = replace(
                natural,
                values=sign * natural.values,
                draws=sign * natural.draws,
                accelerations=None if accel is None else sign * accel,
            )
            ends = {metric.low: -math.inf, metric.high: math.inf}
            ideals[metric.name] = sign * ends.get(metric.best, metric.best)
        reports = {name: self.report(level, i) for i, name in enumerate(names)}
        return Comparison(reports, contrasts, ideals, level, {})
