"""Displays of one interval: its distribution, and how its limits settle."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from skboot._plot.base import Display
from skboot._results.interval import Interval
from skboot._results.table import level_text, number
from skboot._scoring.draws import defined

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class _IntervalDisplay(Display):
    def __init__(self, interval: Interval, *, name: str = "Value") -> None:
        self.interval = interval
        self.name = name

    @classmethod
    def from_interval(
        cls, interval: Interval, *, name: str = "Value", ax: "Axes | None" = None, **style: Any
    ) -> Self:
        """Plot an interval.

        Parameters
        ----------
        interval : Interval
            Such as ``report["roc_auc"]``.
        name : str, default="Value"
            What was estimated, for the axis.
        ax : matplotlib Axes, optional
            By default a new figure is made.
        **style
            Passed to :meth:`plot`.

        Returns
        -------
        display
        """
        if not isinstance(interval, Interval):
            raise TypeError(
                f"interval must be an Interval, got {type(interval).__name__}. "
                "Pick one from a report, as in report['roc_auc']."
            )
        if np.isnan(interval.low):
            raise ValueError("This interval is undefined, so there is nothing to plot.")
        return cls(interval, name=name).plot(ax, **style)

    def plot(self, ax: "Axes | None" = None, **style: Any) -> Self:
        raise NotImplementedError

    @property
    def _label(self) -> str:
        interval = self.interval
        low, high = (number(limit, interval._places) for limit in (interval.low, interval.high))
        return f"{level_text(interval.confidence_level)} CI [{low}, {high}], {interval.method}"


class DistributionDisplay(_IntervalDisplay):
    """The bootstrap distribution with the estimate and its interval.

    Build it with :meth:`from_interval`.

    Parameters
    ----------
    interval : Interval
    name : str, default="Value"
        What was estimated, for the axis.

    Attributes
    ----------
    bars_ : matplotlib BarContainer
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from skboot import bootstrap_statistic
    >>> mean = bootstrap_statistic(np.arange(50.0), np.mean, random_state=0)
    >>> DistributionDisplay.from_interval(mean, name="Mean").ax_.get_xlabel()
    'Mean'
    """

    def plot(self, ax: "Axes | None" = None, **style: Any) -> Self:
        """Draw the distribution.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            By default a new figure is made.
        **style
            Passed to ``ax.hist``.

        Returns
        -------
        self
        """
        ax, interval = self._axes(ax), self.interval
        draws = defined(interval.distribution)
        values = np.unique(draws.round(12))
        bins: Any = int(min(40, 1.5 * np.sqrt(len(draws)) + 1))
        if len(values) > 1 and np.ptp(values) / np.diff(values).min() < 200:
            # A count moves in steps, and bins that straddle them would look like a comb.
            step = np.diff(values).min()
            width = step * np.ceil(np.ptp(values) / step / bins)
            bins = np.arange(values[0] - step / 2, values[-1] + width, width)
        style = {"bins": bins, "color": "0.72", "edgecolor": "white", "linewidth": 0.4, **style}
        heights, _, self.bars_ = ax.hist(draws, **style)
        top = np.max(heights)
        low, high = np.nan_to_num(
            [interval.low, interval.high], neginf=draws.min(), posinf=draws.max()
        )
        ax.plot([low, high], [1.07 * top] * 2, "|-", color="C0", lw=2, ms=10, label=self._label)
        estimate = f"Estimate {number(interval.estimate, interval._places)}"
        ax.plot(interval.estimate, 1.07 * top, "o", color="C0", label=estimate)
        ax.set_ylim(0, 1.35 * top)
        self._finish(self.name, "Resamples", "upper left")
        return self


class ConvergenceDisplay(_IntervalDisplay):
    """How the limits settle as resamples are added.

    Each limit follows the running percentile on its side, scaled to end at the reported
    limit; for a percentile interval it is that percentile. Build it with
    :meth:`from_interval`.

    Parameters
    ----------
    interval : Interval
    name : str, default="Value"
        What was estimated, for the axis.

    Attributes
    ----------
    lines_ : list of matplotlib Line2D
        The lower and the upper limit.
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from skboot import bootstrap_statistic
    >>> mean = bootstrap_statistic(np.arange(50.0), np.mean, random_state=0)
    >>> ConvergenceDisplay.from_interval(mean, name="Mean").ax_.get_ylabel()
    'Mean'
    """

    def plot(self, ax: "Axes | None" = None, **style: Any) -> Self:
        """Draw the limits.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            By default a new figure is made.
        **style
            Passed to ``ax.plot``.

        Returns
        -------
        self
        """
        ax, interval = self._axes(ax), self.interval
        draws, tail = defined(interval.distribution), (1 - interval.confidence_level) / 2
        counts = np.unique(np.linspace(min(10, len(draws) // 2 + 1), len(draws), 200).astype(int))
        running = np.array([np.quantile(draws[:count], [tail, 1 - tail]) for count in counts])
        limits = np.array([interval.low, interval.high])
        ratio = np.ptp(limits) / (np.ptp(running[-1]) or np.inf) if np.isfinite(limits).all() else 1
        paths = limits + ratio * (running - running[-1])
        self.lines_ = ax.plot(counts, paths, **{"color": "C0", **style})
        self.lines_[0].set_label(self._label)
        noise = 2 * interval.monte_carlo_error
        for i, limit in enumerate(limits[np.isfinite(limits)]):
            label = "_nolegend" if i else "± 2 Monte Carlo errors"
            ax.axhspan(limit - noise, limit + noise, color="C0", alpha=0.15, lw=0, label=label)
        ax.axhline(interval.estimate, color="0.3", ls=":", label="Estimate")
        ax.margins(x=0, y=0.35)
        self._finish("Resamples", self.name, "upper right")
        return self
