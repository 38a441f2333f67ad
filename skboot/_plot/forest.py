"""A forest plot: one row for each metric, model, difference or coefficient."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from skboot._plot.base import Display, pyplot
from skboot._results.comparison import Comparison
from skboot._results.interval import Interval
from skboot._results.table import level_text, number


class ForestDisplay(Display):
    """Estimates with their intervals, one to a row.

    Parameters
    ----------
    intervals : mapping from name to Interval
    label : str, default="Estimate"
        The name of the axis.
    reference : float, optional
        Where to draw a line, such as 0 for differences.
    muted : collection of names, optional
        Rows to draw in grey.

    After plotting it has ``ax_``, ``figure_``, ``points_`` and ``lines_``.
    """

    def __init__(
        self,
        intervals: Mapping[Any, Interval],
        *,
        label: str = "Estimate",
        reference: float | None = None,
        muted: Any = (),
    ) -> None:
        self.intervals = intervals
        self.label = label
        self.reference = reference
        self.muted = muted

    @classmethod
    def from_report(
        cls,
        report: Mapping[Any, Interval],
        *,
        label: str = "Estimate",
        reference: float | None = None,
        ax: Any = None,
        **style: Any,
    ) -> Self:
        """Plot a Report, or any mapping to intervals. Differences get a line at 0."""
        values = list(report.values()) if isinstance(report, Mapping) else []
        if not values or not all(isinstance(each, Interval) for each in values):
            raise TypeError(
                f"report must map at least one name to an Interval, got {type(report).__name__}. "
                "For a Comparison, use from_comparison."
            )
        if reference is None and values[0].alternative:
            reference = 0
        return cls(report, label=label, reference=reference).plot(ax, **style)

    @classmethod
    def from_comparison(
        cls,
        comparison: Comparison,
        metric: str | None = None,
        *,
        against: Any = None,
        max_rows: int = 30,
        ax: Any = None,
        **style: Any,
    ) -> Self:
        """Plot the best ``max_rows`` models, or their differences from the model ``against``.

        Among scores, those of models that are worse than the best are grey.
        """
        ranking = comparison.ranking(metric)
        metric = next(iter(comparison[ranking.order[0]])) if metric is None else metric
        names, label = ranking.order[:max_rows], str(metric)
        if against is None:
            intervals = {name: comparison[name][metric] for name in names}
        else:
            against = comparison._name(against)
            label = f"{metric} minus that of {against}"
            intervals = {
                n: comparison.difference(n, against)[metric] for n in names if n != against
            }
        muted = set(names) - set(ranking.tied) if against is None else ()
        reference = None if against is None else 0
        return cls(intervals, label=label, reference=reference, muted=muted).plot(ax, **style)

    @classmethod
    def from_estimator(
        cls, estimator: Any, *, kind: str = "coef", max_rows: int = 30, ax: Any = None, **style: Any
    ) -> Self:
        """Plot a fitted BootstrapEstimator's largest "coef" or "importance" values."""
        pyplot()
        if kind not in ("coef", "importance"):
            raise ValueError(f"kind must be 'coef' or 'importance', got {kind!r}.")
        coef = kind == "coef"
        report = estimator.coef_intervals_ if coef else estimator.feature_importance_intervals_
        largest = sorted(report, key=lambda name: -abs(report[name].estimate))[:max_rows]
        intervals = {name: report[name] for name in largest}
        label = "Coefficient" if coef else "Importance"
        return cls(intervals, label=label, reference=0).plot(ax, **style)

    def plot(self, ax: Any = None, **style: Any) -> Self:
        """Draw on ``ax``; ``style`` goes to ``scatter``."""
        intervals, names = list(self.intervals.values()), [str(name) for name in self.intervals]
        width = 5.6 + 0.075 * max(map(len, names))
        ax = self._axes(ax, (width, 0.9 + 0.3 * len(names)))
        rows = np.arange(len(names))
        table = np.array([(each.low, each.estimate, each.high) for each in intervals])
        finite = np.append(
            table[np.isfinite(table)], [] if self.reference is None else self.reference
        )
        colour = style.pop("color", "C0")
        colours = ["0.6" if name in self.muted else colour for name in self.intervals]
        low, estimate, high = table.clip(finite.min(initial=np.inf), finite.max(initial=-np.inf)).T
        self.lines_ = ax.hlines(rows, low, high, colors=colours, lw=1.8)
        self.points_ = ax.scatter(
            estimate, rows, **{"color": colours, "s": 28, "zorder": 3, **style}
        )
        if self.reference is not None:
            ax.axvline(self.reference, color="0.3", lw=0.8, ls="--", zorder=0)
        ax.set_yticks(rows, names, parse_math=False)
        ax.set_ylim(len(rows) - 0.4, -0.6)
        ax.tick_params(axis="y", length=0)
        ax.spines["left"].set_visible(False)
        for row, each, values in zip(rows, intervals, table, strict=True):
            text = "{1} [{0}, {2}]".format(*(number(value, each._places) for value in values))
            ax.text(1.02, row, text, transform=ax.get_yaxis_transform(), va="center", size="small")
        self._finish(f"{self.label} ({level_text(intervals[0].confidence_level)} CI)", "")
        return self
