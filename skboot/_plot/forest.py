"""A forest plot: one row for each metric, model, subgroup, difference or coefficient."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from skboot._checks import check_count
from skboot._metrics.catalogue import ALIASES, CATALOGUE
from skboot._plot.base import Display, pyplot
from skboot._results.comparison import Comparison
from skboot._results.interval import Interval
from skboot._results.subgroups import NEW_SITE, OVERALL, SUMMARY, Subgroups, label_of
from skboot._results.table import level_text, number
from skboot._typing import Estimator, Label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

NEGATED = "neg_"
DIGIT_WIDTH = 0.66  # as a share of the font's size
ROW_HEIGHT = 0.3  # inches


@dataclass(frozen=True)
class _Row:
    name: str
    interval: Interval
    negated: bool = False
    muted: bool = False
    role: Literal["estimate", "summary", "range"] = "estimate"
    sizes: tuple[int, ...] = ()  # rows, and perhaps events
    panel: str = ""
    places: int | None = None  # by default the interval's own

    @property
    def values(self) -> tuple[float, float, float]:
        low, estimate, high = self.interval.low, self.interval.estimate, self.interval.high
        return (-high, -estimate, -low) if self.negated else (low, estimate, high)

    @property
    def text(self) -> str:
        places = self.interval._places if self.places is None else self.places
        low, estimate, high = (number(value, places) for value in self.values)
        if np.isnan(self.interval.estimate):
            return estimate
        limits = "[undefined]" if np.isnan(self.interval.low) else f"[{low}, {high}]"
        return limits if self.role == "range" else f"{estimate} {limits}"


def _metric_row(name: str, interval: Interval) -> _Row:
    """Scores that end at 1 share a panel. Any other metric has units of its own."""
    plain = name.removeprefix(NEGATED)
    stem = re.split(r"\W", plain)[0]
    declared = CATALOGUE.get(ALIASES.get(stem, stem))
    if not declared:
        # Only its size tells the scale of a user's metric.
        shared = plain == name and not abs(interval.estimate) > 1
    else:
        shared = not declared[0].is_loss and declared[0].bounds in ((0, 1), (-1, 1))
    return _Row(plain, interval, negated=plain != name, panel="" if shared else stem)


class ForestDisplay(Display):
    """Estimates with their intervals, one to a row.

    Build it with :meth:`from_report`, :meth:`from_comparison`, :meth:`from_subgroups` or
    :meth:`from_estimator`.

    Parameters
    ----------
    intervals : mapping from name to Interval
    label : str, default="Estimate"
        The name of the axis.
    reference : float, optional
        Where to draw a line, such as 0 for differences.
    muted : collection of names, optional
        Rows to draw in grey.

    Attributes
    ----------
    axes_ : list of matplotlib Axes
        The panels. There are several only for metrics on unlike scales.
    ax_ : matplotlib Axes
        The first panel.
    points_ : matplotlib PathCollection
        Its estimates.
    lines_ : matplotlib LineCollection
        Its intervals.
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from skboot import Evaluation
    >>> y, called, sex = [0, 1, 1, 0] * 25, [0, 1, 0, 0] * 25, ["f", "f", "m", "m"] * 25
    >>> by_sex = Evaluation.from_predictions(y, called).subgroups(sex, "accuracy")
    >>> [name.get_text() for name in ForestDisplay.from_subgroups(by_sex).ax_.get_yticklabels()]
    ['f', 'm', 'Overall']
    """

    def __init__(
        self,
        intervals: Mapping[Any, Interval],
        *,
        label: str = "Estimate",
        reference: float | None = None,
        muted: Collection[Label] = (),
    ) -> None:
        self.intervals = intervals
        self.label = label
        self.reference = reference
        self.muted = muted
        self._rows: list[_Row] | None = None  # set by a constructor that knows more about them

    @classmethod
    def from_report(
        cls,
        report: Mapping[Any, Interval],
        *,
        label: str = "Estimate",
        reference: float | None = None,
        ax: "Axes | None" = None,
        **style: Any,
    ) -> Self:
        """Plot a report. A negated loss, such as "neg_log_loss", is shown as the loss itself.

        Parameters
        ----------
        report : Report, or any mapping from name to Interval
        label : str, default="Estimate"
            The name of the axis.
        reference : float, optional
            Where to draw a line. Differences get one at 0.
        ax : matplotlib Axes, optional
            It takes all the rows. By default a new figure is made, in which metrics on unlike
            scales have a panel each.
        **style
            Passed to ``ax.scatter``.

        Returns
        -------
        ForestDisplay
        """
        values = list(report.values()) if isinstance(report, Mapping) else []
        if not values or not all(isinstance(each, Interval) for each in values):
            raise TypeError(
                f"report must map at least one name to an Interval, got {type(report).__name__}. "
                "For a Comparison, use from_comparison."
            )
        if reference is None and values[0].alternative:
            reference = values[0].null_value
        display = cls(report, label=label, reference=reference)
        if _holds_metrics(report):
            display._rows = [_metric_row(str(name), each) for name, each in report.items()]
        return display.plot(ax, **style)

    @classmethod
    def from_comparison(
        cls,
        comparison: Comparison,
        metric: str | None = None,
        *,
        against: Label = None,
        max_rows: int = 30,
        ax: "Axes | None" = None,
        **style: Any,
    ) -> Self:
        """Plot models, best first. Among scores, those that are worse than the best are grey.

        Parameters
        ----------
        comparison : Comparison
            Subgroups go to :meth:`from_subgroups`.
        metric : str, optional
            By default the first.
        against : model name, optional
            Plot the other models' differences from this one.
        max_rows : int, default=30
            The most models to show.
        ax : matplotlib Axes, optional
            By default a new figure is made.
        **style
            Passed to ``ax.scatter``.

        Returns
        -------
        ForestDisplay
        """
        if isinstance(comparison, Subgroups):
            return cls.from_subgroups(
                comparison, metric, against=against, max_rows=max_rows, ax=ax, **style
            )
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
    def from_subgroups(
        cls,
        subgroups: Subgroups,
        metric: str | None = None,
        *,
        against: Label = None,
        max_rows: int = 30,
        label: str | None = None,
        ax: "Axes | None" = None,
        **style: Any,
    ) -> Self:
        """Plot each subgroup with its rows and events, and below them the overall score.

        For sites that were left out in turn, that is the random-effects mean, and the range to
        expect at a new site follows it.

        Parameters
        ----------
        subgroups : Subgroups
            From :meth:`Evaluation.subgroups`.
        metric : str, optional
            By default the first. A negated loss is shown as the loss itself.
        against : subgroup name, optional
            Plot the other subgroups' differences from this one.
        max_rows : int, default=30
            The most subgroups to show. The largest are kept, and the axis says so.
        label : str, optional
            The metric's name on the axis.
        ax : matplotlib Axes, optional
            By default a new figure is made.
        **style
            Passed to ``ax.scatter``.

        Returns
        -------
        ForestDisplay
        """
        if not isinstance(subgroups, Subgroups):
            raise TypeError(
                f"subgroups must come from Evaluation.subgroups, got {type(subgroups).__name__}. "
                "For models, use from_comparison."
            )
        metric = next(iter(subgroups.overall)) if metric is None else metric
        overall = _metric_row(str(metric), subgroups.overall[metric])
        overall = replace(overall, places=overall.interval._places)
        label = overall.name if label is None else label
        names = [name for name in subgroups if against is None or name != against]
        if not names:
            raise ValueError(f"There is no subgroup but {against!r}. Leave against out.")
        by_size = sorted(names, key=lambda name: -subgroups.n_rows[name])
        largest = set(by_size[: check_count("max_rows", max_rows)])
        reports = {
            name: subgroups[name] if against is None else subgroups.difference(name, against)
            for name in names
            if name in largest
        }
        intervals = {name: report[metric] for name, report in reports.items()}
        sizes = {name: tuple(subgroups._sizes(name).values()) for name in subgroups}
        rows = [
            replace(overall, name=label_of(name), interval=each, sizes=sizes[name])
            for name, each in intervals.items()
        ]
        if against is None:
            totals = tuple(map(sum, zip(*sizes.values(), strict=True)))
            title = OVERALL if subgroups.new_site is None else SUMMARY
            rows.append(replace(overall, name=title.capitalize(), role="summary", sizes=totals))
            if subgroups.new_site is not None:
                new = subgroups.new_site[metric]
                rows.append(
                    replace(overall, name=NEW_SITE.capitalize(), interval=new, role="range")
                )
        else:
            label = f"{label} minus that of {label_of(against)}"
        if len(largest) < len(names):
            label = f"{label}, {len(largest)} largest of {len(names)} subgroups"
        reference = overall.values[1] if against is None else 0
        display = cls(intervals, label=label, reference=None if np.isnan(reference) else reference)
        display._rows = rows
        return display.plot(ax, **style)

    @classmethod
    def from_estimator(
        cls,
        estimator: Estimator,
        *,
        kind: Literal["coef", "importance"] = "coef",
        max_rows: int = 30,
        ax: "Axes | None" = None,
        **style: Any,
    ) -> Self:
        """Plot coefficients or importances, largest first.

        Parameters
        ----------
        estimator : fitted BootstrapEstimator
        kind : {"coef", "importance"}, default="coef"
        max_rows : int, default=30
            The most features to show.
        ax : matplotlib Axes, optional
            By default a new figure is made.
        **style
            Passed to ``ax.scatter``.

        Returns
        -------
        ForestDisplay
        """
        pyplot()
        if kind not in ("coef", "importance"):
            raise ValueError(f"kind must be 'coef' or 'importance', got {kind!r}.")
        coef = kind == "coef"
        report = estimator.coef_intervals_ if coef else estimator.feature_importance_intervals_
        largest = sorted(report, key=lambda name: -abs(report[name].estimate))[:max_rows]
        intervals = {name: report[name] for name in largest}
        label = "Coefficient" if coef else "Importance"
        return cls(intervals, label=label, reference=0).plot(ax, **style)

    def plot(self, ax: "Axes | None" = None, **style: Any) -> Self:
        """Draw the rows.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            By default a new figure is made.
        **style
            Passed to ``ax.scatter``.

        Returns
        -------
        self
        """
        rows = self._rows or [
            _Row(str(name), each, muted=name in self.muted) for name, each in self.intervals.items()
        ]
        panels: dict[str, list[_Row]] = {}
        for row in rows:
            panels.setdefault(row.panel if ax is None else "", []).append(row)
        self.axes_ = [ax] if ax is not None else _new_panels(list(panels.values()))
        drawn = [
            self._draw(panel, own, dict(style))
            for panel, own in zip(self.axes_, panels.values(), strict=True)
        ]
        self._axes(self.axes_[0])
        self.points_, self.lines_ = drawn[0]
        level = level_text(rows[0].interval.confidence_level)
        self.axes_[-1].set_xlabel(f"{self.label} ({level} CI)", parse_math=False)
        return self

    def _draw(self, ax: "Axes", rows: list[_Row], style: dict[str, Any]) -> tuple[Any, Any]:
        roles = np.array([row.role for row in rows])
        own = roles == "estimate"
        heights = np.arange(len(rows)) + np.where(own, 0, 0.4)  # a gap sets the summaries apart
        table = np.array([row.values for row in rows])
        finite = np.append(
            table[np.isfinite(table)], [] if self.reference is None else self.reference
        )
        table = table.clip(finite.min(initial=np.inf), finite.max(initial=-np.inf))
        low, estimate, high = table[own].T
        colour = style.pop("color", "C0")
        colours = ["0.6" if row.muted else colour for row in rows if row.role == "estimate"]
        lines = ax.hlines(heights[own], low, high, colors=colours, lw=1.8)
        style = {"color": colours, "s": 28, "zorder": 3, **style}
        points = ax.scatter(estimate, heights[own], **style)
        for role, y, (left, centre, right) in zip(roles, heights, table, strict=True):
            if role == "summary":
                ax.fill([left, centre, right, centre], [y, y - 0.22, y, y + 0.22], "0.15", lw=0)
            elif role == "range":
                ax.plot([left, right], [y, y], "|-", color="0.15", lw=1.2, ms=7)
        if self.reference is not None:
            ax.axvline(self.reference, color="0.3", lw=0.8, ls="--", zorder=0)
        ax.set_yticks(heights, [row.name for row in rows], parse_math=False)
        ax.set_ylim(heights[-1] + 0.6, -0.6)
        ax.tick_params(axis="y", length=0)
        ax.locator_params(axis="x", nbins=4)
        ax.spines[["left", "top", "right"]].set_visible(False)
        _write_columns(ax, rows, heights.tolist())
        return points, lines


def _holds_metrics(report: Mapping[Any, Interval]) -> bool:
    """Coefficients share a scale, and a feature's name may start as a negated loss's does."""
    description = getattr(report, "description", "")
    return not description.startswith(("Coefficients", "Importances", "Intercept", "The statistic"))


def _new_panels(panels: list[list[_Row]]) -> list["Axes"]:
    rows = [row for panel in panels for row in panel]
    width = 5.6 + 0.075 * max(len(row.name) for row in rows) + 0.6 * len(rows[0].sizes)
    height = 0.55 + 0.35 * len(panels) + ROW_HEIGHT * (len(rows) + bool(rows[0].sizes))
    _, axes = pyplot().subplots(
        len(panels),
        figsize=(width, height),
        height_ratios=[len(panel) + 0.2 for panel in panels],
        layout="constrained",
        squeeze=False,
    )
    return list(axes[:, 0])


def _write_columns(ax: "Axes", rows: list[_Row], heights: list[float]) -> None:
    """The numbers beside the plot, under headings if there is more than one column."""
    from matplotlib.font_manager import FontProperties

    columns = {
        heading: [f"{row.sizes[i]:,}" if row.sizes else "" for row in rows]
        for i, heading in enumerate(["Rows", "Events"][: len(rows[0].sizes)])
    }
    level = level_text(rows[0].interval.confidence_level)
    columns[f"Estimate [{level} CI]"] = [row.text for row in rows]
    digit, edge = DIGIT_WIDTH * FontProperties(size="small").get_size_in_points(), 0.0
    table = len(columns) > 1
    for heading, cells in columns.items():
        placed = [(y, cell, "normal") for y, cell in zip(heights, cells, strict=True)]
        if table:
            placed.append((-0.75, heading, "bold"))
        edge += digit * (1 + max(len(cell) for _, cell, _ in placed) if table else 1)
        for y, cell, weight in placed:
            ax.annotate(
                cell,
                (1, y),
                (edge, 0),
                xycoords=ax.get_yaxis_transform(),
                textcoords="offset points",
                annotation_clip=False,
                ha="right" if table else "left",
                va="center",
                size="small",
                weight=weight,
            )
