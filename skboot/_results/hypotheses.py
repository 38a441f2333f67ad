"""From the alternative and the margin of a difference to the test of each metric."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Literal

from skboot._results.report import Report
from skboot._results.table import listed

Alternative = Literal["two-sided", "greater", "less", "better", "noninferior"]
Margin = float | Mapping[str, float] | None
ALTERNATIVES = ("two-sided", "greater", "less", "better", "noninferior")


@dataclass(frozen=True)
class Hypothesis:
    side: str  # of the null value, on which the alternative lies
    null_value: float = 0.0


def hypotheses(
    alternative: str, margin: Margin, report: Report, ideals: Mapping[str, float]
) -> dict[str, Hypothesis]:
    """For each metric of the ``report``."""
    if alternative != "noninferior" and margin is not None:
        raise ValueError(
            f"margin={margin!r} has no use with alternative={alternative!r}. "
            "Pass alternative='noninferior', or leave it out."
        )
    if alternative not in ("better", "noninferior"):
        return dict.fromkeys(report, Hypothesis(alternative))
    higher = {metric: _higher_is_better(metric, ideals, alternative) for metric in report}
    margins = _margins(0.0 if alternative == "better" else margin, report)
    return {
        metric: Hypothesis("greater", 0.0 - size) if higher[metric] else Hypothesis("less", size)
        for metric, size in margins.items()
    }


def _higher_is_better(metric: str, ideals: Mapping[str, float], alternative: str) -> bool:
    if metric not in ideals:
        raise ValueError(
            f"alternative={alternative!r} needs to know whether a higher {metric!r} is better. Say "
            "so, as in make_metric(function, greater_is_better=True), or use 'greater' or 'less'."
        )
    if math.isfinite(ideals[metric]):
        raise ValueError(
            f"alternative={alternative!r} cannot test {metric!r}, which is best at "
            f"{ideals[metric]:g}: the sign of a difference does not say which is closer to that. "
            "Use 'two-sided', or compare without it, as in result.evaluation.compare(metrics)."
        )
    return ideals[metric] > 0


def _margins(margin: Margin, report: Report) -> dict[str, float]:
    given: dict[str, object] = dict.fromkeys(report, margin)
    if isinstance(margin, Mapping):
        try:
            given = {report._key(name): size for name, size in margin.items()}
        except KeyError:
            given = {}
        if not len(given) == len(margin) == len(report):
            raise ValueError(
                f"margin must name each metric once, got {list(margin)}. "
                f"Give one for each of {list(report)}."
            )
    margins = {}
    for metric in report:
        size = given[metric]
        if isinstance(size, bool) or not isinstance(size, Real) or not 0 <= float(size) < math.inf:
            raise ValueError(
                f"margin must be a number of at least 0, got {size!r}. Pass by how much "
                f"{metric!r} may be worse, in its own units, as in margin=0.01."
            )
        margins[metric] = float(size)
    return margins


def claim(alternative: str, tests: Mapping[str, Hypothesis], a: str, b: str, report: Report) -> str:
    """What a small p-value shows, in words that hold on any scale."""
    if alternative == "noninferior":
        sizes = {report._shown(m): f"{abs(test.null_value):g}" for m, test in tests.items()}
        margins = "margins of " + listed([f"{v} in {m}" for m, v in sizes.items()], len(sizes))
        if len(distinct := set(sizes.values())) == 1:
            margins = f"a margin of {distinct.pop()}"
        return f"One-sided tests of the non-inferiority of {a} to {b}, with {margins}."
    if alternative == "better":
        return f"One-sided tests that {a} is better than {b}, in each metric's own direction."
    if alternative == "two-sided":
        return "The p-values are two-sided."
    side = "higher" if alternative == "greater" else "lower"
    return f"One-sided tests that {a} has a {side} {listed(tests)} than {b}."
