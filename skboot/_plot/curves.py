"""ROC, precision-recall and calibration curves with confidence bands."""

from typing import Any, Literal, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skboot._api.evaluation import Evaluation
from skboot._checks import public
from skboot._data.responses import PROBA, SCORE, first_of, methods_of
from skboot._plot.base import Display, pyplot
from skboot._results.curve import Curve
from skboot._results.table import level_text
from skboot._typing import Array, Seed


class _BandDisplay(Display):
    _kind: Any
    _response: tuple[str, ...] = SCORE
    _axis_names: tuple[str, str]
    _legend: str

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
    ) -> None:
        self.x, self.y, self.low, self.high = x, y, low, high
        self.band = band
        self.confidence_level = confidence_level
        self.name = name

    @classmethod
    @public
    def from_predictions(
        cls,
        y_true: Any,
        y_score: Any,
        *,
        band: Literal["pointwise", "simultaneous"] = "pointwise",
        pos_label: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
        block_size: int | Literal["auto"] | None = None,
        n_resamples: int = 2000,
        confidence_level: float = 0.95,
        random_state: Seed = None,
        name: str | None = None,
        ax: Any = None,
        **options: Any,
    ) -> Self:
        """Plot the curve of a test set's scores.

        Parameters
        ----------
        y_true, y_score, pos_label, sample_weight, groups, block_size
            As in :func:`bootstrap_predictions`, for two classes.
        band : {"pointwise", "simultaneous"}, default="pointwise"
            Whether the band holds each point of the true curve, or the whole curve at once.
        n_resamples, confidence_level, random_state
            As in :func:`bootstrap_predictions`.
        name : str, optional
            The model's name in the legend.
        ax : matplotlib Axes, optional
        **options
            The style of the line; for a calibration curve also ``n_bins`` and ``strategy``.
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
        bins = {key: options.pop(key) for key in ("n_bins", "strategy") if key in options}
        display = display_of(evaluation.curve(cls._kind, band=band, **bins), name)
        return display.plot(ax, **options)

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, y: Any, *, pos_label: Any = None, **options: Any
    ) -> Self:
        """Plot a fitted classifier's curve on test rows. See :meth:`from_predictions`."""
        pyplot()
        check_is_fitted(estimator)
        method = first_of(cls._response, methods_of(estimator))
        if method is None:
            needed = " or ".join(cls._response)
            raise ValueError(f"This plot needs {needed}, which {type(estimator).__name__} lacks.")
        score, classes = getattr(estimator, method)(X), np.asarray(estimator.classes_).tolist()
        if pos_label is None and len(classes) == 2:
            pos_label = classes[1]
        score = np.column_stack([-score, score]) if np.ndim(score) == 1 else score
        options.setdefault("name", type(estimator).__name__)
        return cls.from_predictions(y, score, pos_label=pos_label, **options)

    def plot(self, ax: Any = None, **style: Any) -> Self:
        """Draw on ``ax``; ``style`` goes to ``plot``."""
        ax = self._axes(ax, (4.6, 4.4))
        label = f"{level_text(self.confidence_level)} {self.band} band"
        label = label if self.name is None else f"{self.name}, {label}"
        self._draw(ax, {"label": label, **style})
        ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
        self._finish(*self._axis_names, self._legend)
        return self

    def _draw(self, ax: Any, style: dict[str, Any]) -> None:
        (self.line_,) = ax.plot(self.x, self.y, **style)
        colour = self.line_.get_color()
        self.band_ = ax.fill_between(self.x, self.low, self.high, color=colour, alpha=0.2, lw=0)

    @staticmethod
    def _diagonal(ax: Any) -> None:
        ax.plot([0, 1], [0, 1], color="0.5", lw=0.8, ls="--", zorder=0)


class RocBandDisplay(_BandDisplay):
    """An ROC curve with a confidence band.

    Build it with :meth:`from_predictions` or :meth:`from_estimator`. ``x`` holds false positive
    rates; ``y``, ``low`` and ``high`` hold true positive rates. After plotting it has ``ax_``,
    ``figure_``, ``line_`` and ``band_``.
    """

    _kind = "roc"
    _axis_names, _legend = ("False positive rate", "True positive rate"), "lower right"

    def _draw(self, ax: Any, style: dict[str, Any]) -> None:
        super()._draw(ax, style)
        self._diagonal(ax)


class PrecisionRecallBandDisplay(_BandDisplay):
    """A precision-recall curve with a confidence band.

    As :class:`RocBandDisplay`, with recall in ``x`` and precision in ``y``.
    """

    _kind = "precision_recall"
    _axis_names, _legend = ("Recall", "Precision"), "lower left"


class CalibrationBandDisplay(_BandDisplay):
    """A calibration curve with an interval for each bin.

    As :class:`RocBandDisplay`, with each bin's mean prediction in ``x`` and its share of
    positives in ``y``. ``n_bins`` (5) and ``strategy`` ("uniform" or "quantile") set the bins.
    """

    _response = (PROBA,)
    _kind = "calibration"
    _axis_names, _legend = ("Mean predicted probability", "Share of positives"), "upper left"

    def _draw(self, ax: Any, style: dict[str, Any]) -> None:
        super()._draw(ax, {"marker": "o", "markersize": 4, **style})
        ax.vlines(self.x, self.low, self.high, colors=self.line_.get_color(), lw=1)
        self._diagonal(ax)


def display_of(curve: Curve, name: str | None) -> Any:
    kinds = RocBandDisplay, PrecisionRecallBandDisplay, CalibrationBandDisplay
    kind = next(each for each in kinds if each._kind == curve.kind)
    arrays = curve.x, curve.estimate, curve.low, curve.high
    return kind(*arrays, band=curve.band, confidence_level=curve.confidence_level, name=name)
