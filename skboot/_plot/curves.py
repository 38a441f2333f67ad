"""ROC, precision-recall, calibration and decision curves with confidence bands."""

from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from skboot._api.evaluation import Evaluation
from skboot._api.from_predictions import ONLY_MODEL
from skboot._checks import public
from skboot._data.responses import PROBA, SCORE
from skboot._plot.base import REFERENCE, Display, is_reference, pyplot
from skboot._plot.sources import check_evaluation, evaluation_of, name_of
from skboot._results.curve import Band, Curve, CurveKind
from skboot._results.table import level_text
from skboot._typing import Array, BlockSize, Bounds, Estimator, Label, Rows, Seed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Strategy = Literal["uniform", "quantile"]
UNIT: Bounds = (-0.02, 1.02)
STRIP = 0.12  # the share of a calibration plot's height that its histogram takes
FEWEST_SMOOTH = 25  # a line through fewer points than this shows its corners


class _BandDisplay(Display):
    _kind: ClassVar[CurveKind]
    _response: ClassVar[tuple[str, ...]] = SCORE
    _axis_names: tuple[str, str]
    _legend: ClassVar[str]
    displays_: dict[Label, Self]

    def __init__(
        self,
        x: Array,
        y: Array,
        low: Array,
        high: Array,
        *,
        band: str = "pointwise",
        confidence_level: float = 0.95,
        name: str | None = None,
        pos_label: Label = None,
        prevalence: float | None = None,
        histogram: tuple[Array, Array] | None = None,
    ) -> None:
        self.x, self.y, self.low, self.high = x, y, low, high
        self.band = band
        self.confidence_level = confidence_level
        self.name = name
        self.pos_label = pos_label
        self.prevalence = prevalence
        self.histogram = histogram

    @classmethod
    def _of(cls, curve: Curve, name: str | None) -> Self:
        return cls(
            curve.x,
            curve.estimate,
            curve.low,
            curve.high,
            band=curve.band,
            confidence_level=curve.confidence_level,
            name=name,
            pos_label=curve.pos_label,
            prevalence=curve.prevalence,
            histogram=curve.histogram,
        )

    @classmethod
    @public
    def from_evaluation(
        cls,
        evaluation: Evaluation,
        *,
        band: Band = "pointwise",
        confidence_level: float | None = None,
        horizon: float | None = None,
        n_bins: int | None = None,
        strategy: Strategy | None = None,
        name: str | None = None,
        ax: "Axes | None" = None,
        **style: Any,
    ) -> Self:
        """Plot the curve of each model of an evaluation, on one axes.

        Parameters
        ----------
        evaluation : Evaluation
            Of a test set or of refits.
        band : {"pointwise", "simultaneous"}, default="pointwise"
            Whether the band holds each point of the true curve, or the whole curve at once.
        confidence_level : float, optional
            By default the evaluation's.
        horizon : float, optional
            For a survival y, the time by which the event counts.
        n_bins : int, optional
            Bins a calibration curve, which is otherwise smooth.
        strategy : {"uniform", "quantile"}, optional
            How to place the bins; by default evenly. Without ``n_bins`` there are 5.
        name : str, optional
            The model's name in the legend. With several models, it stands before each one's own.
        ax : matplotlib Axes, optional
            Curves that are already on it stay. By default a new figure is made.
        **style
            Passed to ``ax.plot``.

        Returns
        -------
        display
            Of the first model. Its ``displays_`` maps every model's name to its display.
        """
        pyplot()
        check_evaluation(evaluation)
        displays = {}
        for model in evaluation:
            curve = evaluation[model].curve(
                cls._kind,
                band=band,
                confidence_level=confidence_level,
                horizon=horizon,
                n_bins=n_bins,
                strategy=strategy,
            )
            if len(evaluation) == 1 and (name is not None or model == ONLY_MODEL):
                label = name
            else:
                label = str(model) if name is None else f"{name}: {model}"
            displays[model] = cls._of(curve, label)
        for display in displays.values():
            ax = display.plot(ax, **style).ax_
        first = next(iter(displays.values()))
        first.displays_ = displays
        return first

    @classmethod
    @public
    def from_predictions(
        cls,
        y_true: Rows,
        y_score: Rows,
        *,
        band: Band = "pointwise",
        pos_label: Label = None,
        sample_weight: Rows | None = None,
        groups: Rows | None = None,
        block_size: BlockSize = None,
        n_resamples: int = 2000,
        confidence_level: float = 0.95,
        random_state: Seed = None,
        name: str | None = None,
        ax: "Axes | None" = None,
        **options: Any,
    ) -> Self:
        """Plot the curve of a test set's scores.

        Parameters
        ----------
        y_true : array-like of shape (n_samples,)
            Of two classes.
        y_score : array-like of shape (n_samples,) or (n_samples, 2)
            Calibration and decision curves need probabilities.
        band, name, ax
            As in :meth:`from_evaluation`.
        pos_label, sample_weight, groups, block_size, n_resamples, confidence_level, random_state
            As in :func:`bootstrap_predictions`.
        **options
            ``horizon``, ``n_bins``, ``strategy`` and the style, as in :meth:`from_evaluation`.

        Returns
        -------
        display
        """
        pyplot()
        evaluation = Evaluation.from_predictions(
            y_true,
            y_score=y_score,
            pos_label=pos_label,
            sample_weight=sample_weight,
            groups=groups,
            block_size=block_size,
            n_resamples=n_resamples,
            confidence_level=confidence_level,
            random_state=random_state,
        )
        return cls.from_evaluation(evaluation, band=band, name=name, ax=ax, **options)

    @classmethod
    @public
    def from_estimator(
        cls,
        estimator: Estimator,
        X: Rows,
        y: Rows,
        *,
        pos_label: Label = None,
        sample_weight: Rows | None = None,
        groups: Rows | None = None,
        block_size: BlockSize = None,
        n_resamples: int = 2000,
        random_state: Seed = None,
        **options: Any,
    ) -> Self:
        """Plot a fitted classifier's curve.

        Parameters
        ----------
        estimator : fitted classifier
        X, y : array-like
            Test rows. A :class:`BootstrapEstimator` also takes its own training rows, in any
            order. The curve is then the validated one of ``report_.evaluation``, with the weights,
            groups and resamples of the fit.
        pos_label : label, optional
            By default a BootstrapEstimator's own, or else the second of ``classes_``.
        sample_weight, groups, block_size, n_resamples, random_state
            As in :func:`bootstrap_predictions`.
        **options
            ``band``, ``confidence_level``, ``n_bins``, ``strategy``, ``name``, ``ax`` and the
            style, as in :meth:`from_evaluation`.

        Returns
        -------
        display

        Raises
        ------
        ValueError
            If the rows are mostly, but not exactly, a BootstrapEstimator's training rows; or if
            they are those rows and it has been pickled, which drops the validated predictions.
        """
        pyplot()
        evaluation = evaluation_of(
            estimator,
            X,
            y,
            cls._response,
            pos_label,
            sample_weight=sample_weight,
            groups=groups,
            block_size=block_size,
            n_resamples=n_resamples,
            random_state=random_state,
        )
        options.setdefault("name", name_of(estimator))
        return cls.from_evaluation(evaluation, **options)

    def plot(self, ax: "Axes | None" = None, **style: Any) -> Self:
        """Draw the curve and its band.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Curves that are already on it stay. By default a new figure is made.
        **style
            Passed to ``ax.plot``.

        Returns
        -------
        self
        """
        ax = self._axes(ax, (4.6, 4.4))
        limits = np.array(self._limits())
        if any(map(is_reference, ax.lines)):  # earlier curves must stay in view
            limits = np.sort(np.hstack([limits, [ax.get_xlim(), ax.get_ylim()]]))[:, [0, -1]]
        label = f"{level_text(self.confidence_level)} {self.band} band"
        label = label if self.name is None else f"{self.name}, {label}"
        self._draw(ax, {"label": label, **style})
        ax.set(xlim=limits[0], ylim=limits[1])
        if self.histogram is not None:  # it lies below a share of zero, where ticks mean nothing
            ticks = pyplot().MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(0, limits[1, 1])
            ax.set_yticks(ticks[ticks <= limits[1, 1]])
        ax.set_box_aspect(1)
        x_name, y_name = self._axis_names
        if self.pos_label is not None:
            x_name = f"{x_name} (positive: {self.pos_label})"
        self._finish(x_name, y_name, self._legend, self._legend_floor())
        return self

    def _legend_floor(self) -> float:
        return 0

    def _limits(self) -> tuple[Bounds, Bounds]:
        return UNIT, UNIT

    def _draw(self, ax: "Axes", style: dict[str, Any]) -> None:
        (self.line_,) = ax.plot(self.x, self.y, **style)
        colour = self.line_.get_color()
        self.band_ = ax.fill_between(self.x, self.low, self.high, color=colour, alpha=0.2, lw=0)

    def _reference(self, label: str, x: ArrayLike, y: ArrayLike, dashes: str = "--") -> None:
        """Draw a line to compare with, unless the axes have it already."""
        for line in filter(is_reference, self.ax_.lines):
            if line.get_label() == label and np.allclose(line.get_ydata(), y):
                return
        gid = f"{REFERENCE}-{len(self.ax_.lines)}"
        self.ax_.plot(x, y, color="0.4", lw=0.9, ls=dashes, zorder=1, label=label, gid=gid)


class RocBandDisplay(_BandDisplay):
    """An ROC curve with a confidence band.

    Build it with :meth:`from_evaluation`, :meth:`from_predictions` or :meth:`from_estimator`.

    Parameters
    ----------
    x : ndarray of shape (n_points,)
        False positive rates.
    y, low, high : ndarray of shape (n_points,)
        True positive rates, and their limits.
    band : str, default="pointwise"
        The kind of band, for the legend.
    confidence_level : float, default=0.95
        Its level, for the legend.
    name : str, optional
        The model's name in the legend.
    pos_label : label, optional
        The positive class, which the x axis names.
    prevalence : float, optional
        Its share of the rows. Only precision-recall and decision curves show it.
    histogram : (counts, edges), optional
        Of the predicted risks. Only a calibration curve shows it.

    Attributes
    ----------
    line_ : matplotlib Line2D
    band_ : matplotlib PolyCollection
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure
    displays_ : dict
        From a ``from_`` constructor: each model's display, by name.

    Examples
    --------
    >>> y, risk = [0, 0, 1, 0, 1] * 20, [0.1, 0.2, 0.4, 0.5, 0.8] * 20
    >>> RocBandDisplay.from_predictions(y, risk, n_resamples=200).ax_.get_xlabel()
    'False positive rate (positive: 1)'
    """

    _kind = "roc"
    _axis_names, _legend = ("False positive rate", "True positive rate"), "lower right"

    def _draw(self, ax: "Axes", style: dict[str, Any]) -> None:
        super()._draw(ax, style)
        self._reference("Chance", [0, 1], [0, 1])


class PrecisionRecallBandDisplay(_BandDisplay):
    """A precision-recall curve with a confidence band.

    Build it with :meth:`from_evaluation`, :meth:`from_predictions` or :meth:`from_estimator`.

    Parameters
    ----------
    x : ndarray of shape (n_points,)
        Recalls.
    y, low, high : ndarray of shape (n_points,)
        Precisions, and their limits.
    prevalence : float, optional
        The share of positives, drawn as the precision of chance.
    band, confidence_level, name, pos_label, histogram
        As in :class:`RocBandDisplay`.

    Attributes
    ----------
    line_, band_, ax_, figure_, displays_
        As in :class:`RocBandDisplay`.

    Examples
    --------
    >>> y, risk = [0, 0, 1, 0, 1] * 20, [0.1, 0.2, 0.4, 0.5, 0.8] * 20
    >>> PrecisionRecallBandDisplay.from_predictions(y, risk, n_resamples=200).prevalence
    0.4
    """

    _kind = "precision_recall"
    _axis_names, _legend = ("Recall", "Precision"), "best"

    def _legend_floor(self) -> float:
        """Above the line of chance, if that runs too low for a legend to fit under it."""
        return self.prevalence + 0.02 if self.prevalence and self.prevalence < 0.25 else 0

    def _draw(self, ax: "Axes", style: dict[str, Any]) -> None:
        super()._draw(ax, style)
        if self.prevalence is not None:
            self._reference("Chance", [0, 1], [self.prevalence] * 2)


class CalibrationBandDisplay(_BandDisplay):
    """A calibration curve with a confidence band, above a histogram of the predicted risks.

    Build it with :meth:`from_evaluation`, :meth:`from_predictions` or :meth:`from_estimator`. The
    curve is smooth, over the range of the risks. With ``n_bins`` or ``strategy`` it has a point
    and an interval for each bin.

    Parameters
    ----------
    x : ndarray of shape (n_points,)
        Predicted risks: an even grid for a smooth curve, or each bin's mean.
    y, low, high : ndarray of shape (n_points,)
        Observed shares of positives, and their limits.
    histogram : (counts, edges), optional
        Of the predicted risks. Counts are drawn on a log scale, so that rare risks show.
    band, confidence_level, name, pos_label, prevalence
        As in :class:`RocBandDisplay`.

    Attributes
    ----------
    histogram_ : matplotlib StepPatch or None
    line_, band_, ax_, figure_, displays_
        As in :class:`RocBandDisplay`.

    Examples
    --------
    >>> y, risk = [0, 0, 1, 0, 1] * 20, [0.1, 0.2, 0.4, 0.5, 0.8] * 20
    >>> CalibrationBandDisplay.from_predictions(y, risk, n_bins=2, n_resamples=200).y
    array([0.25, 1.  ])
    """

    _response = (PROBA,)
    _kind = "calibration"
    _legend = "upper left"

    @property
    def _smooth(self) -> bool:
        """Whether x is a fine and even grid, which the means of bins are not."""
        steps = np.diff(self.x)
        if len(self.x) < FEWEST_SMOOTH:
            return False
        return bool(np.isclose(steps, np.median(steps), atol=0).mean() > 0.5)

    def _limits(self) -> tuple[Bounds, Bounds]:
        left, right, top = 0.0, 1.0, 1.0
        if self._smooth:
            left, right = self.x[0], self.x[-1]
            top = max(right, np.max(self.high))
        margin = 0.02 * (right - left)
        below = 0.02 if self.histogram is None else 1.4 * STRIP
        return (left - margin, right + margin), (-below * top, 1.02 * top)

    def _draw(self, ax: "Axes", style: dict[str, Any]) -> None:
        if self._smooth:
            self._axis_names = "Predicted probability", "Observed share of positives"
            super()._draw(ax, style)
        else:
            self._axis_names = "Mean predicted probability", "Share of positives"
            super()._draw(ax, {"marker": "o", "markersize": 4, **style})
            ax.vlines(self.x, self.low, self.high, colors=self.line_.get_color(), lw=1)
        self._reference("Perfect calibration", [0, 1], [0, 1])
        self.histogram_ = None if self.histogram is None else self._bars(ax, *self.histogram)

    def _bars(self, ax: "Axes", counts: Array, edges: Array) -> Any:
        caption = "Rows (log scale)"
        if caption not in [text.get_text() for text in ax.texts]:
            ax.text(0.99, STRIP, caption, transform=ax.transAxes, ha="right", size="x-small")
        return ax.stairs(
            0.95 * STRIP * np.log1p(counts) / np.log1p(np.max(counts)),
            edges,
            transform=ax.get_xaxis_transform(),
            fill=True,
            color=self.line_.get_color(),
            alpha=0.4,
        )


class DecisionCurveDisplay(_BandDisplay):
    """The net benefit of acting at each threshold, beside treating all and treating none.

    Build it with :meth:`from_evaluation`, :meth:`from_predictions` or :meth:`from_estimator`.

    Parameters
    ----------
    x : ndarray of shape (n_points,)
        Thresholds of risk.
    y, low, high : ndarray of shape (n_points,)
        Net benefits, and their limits.
    prevalence : float, optional
        The share of positives, which gives the line for treating all.
    band, confidence_level, name, pos_label, histogram
        As in :class:`RocBandDisplay`.

    Attributes
    ----------
    line_, band_, ax_, figure_, displays_
        As in :class:`RocBandDisplay`.

    Examples
    --------
    >>> y, risk = [0, 0, 1, 0, 1] * 20, [0.1, 0.2, 0.4, 0.5, 0.8] * 20
    >>> display = DecisionCurveDisplay.from_predictions(y, risk, n_resamples=200)
    >>> [text.get_text() for text in display.ax_.get_legend().get_texts()]
    ['95% pointwise band', 'Treat all', 'Treat none']
    """

    _response = (PROBA,)
    _kind = "decision"
    _axis_names, _legend = ("Threshold probability", "Net benefit"), "upper right"

    def _limits(self) -> tuple[Bounds, Bounds]:
        top = max(np.max(self.high), self.prevalence or 0, 1e-6)
        # Harm has no bound, and showing all of it would flatten the part that decides.
        bottom = np.clip(1.1 * np.min(self.low), -0.3 * top, -0.08 * top)
        return (0, self.x[-1]), (bottom, 1.15 * top)

    def _draw(self, ax: "Axes", style: dict[str, Any]) -> None:
        super()._draw(ax, style)
        if self.prevalence is not None:
            thresholds = np.linspace(0, 0.995, 400)
            self._reference(
                "Treat all", thresholds, (self.prevalence - thresholds) / (1 - thresholds)
            )
        self._reference("Treat none", [0, 1], [0, 0], ":")


def display_of(curve: Curve, name: str | None) -> _BandDisplay:
    kinds = RocBandDisplay, PrecisionRecallBandDisplay, CalibrationBandDisplay, DecisionCurveDisplay
    return next(kind for kind in kinds if kind._kind == curve.kind)._of(curve, name)
