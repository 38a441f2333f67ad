"""A confusion matrix with an interval in each cell."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from skboot._api.evaluation import Evaluation
from skboot._api.make_metric import make_metric
from skboot._checks import public
from skboot._data.responses import DECISION, PREDICT, PROBA
from skboot._plot.base import Display, pyplot
from skboot._plot.sources import check_evaluation, evaluation_of
from skboot._results.table import level_text, number
from skboot._typing import Array, BlockSize, Estimator, Label, Rows, Seed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Normalize = Literal["true", "pred", "all"] | None
_MEANINGS = {
    None: "Rows",
    "true": "Share of the true class",
    "pred": "Share of the predicted class",
    "all": "Share of all rows",
}
_LUMINANCE = 0.299, 0.587, 0.114, 0  # of red, green, blue and alpha


class ConfusionIntervalDisplay(Display):
    """A confusion matrix with each cell's confidence interval.

    Build it with :meth:`from_evaluation`, :meth:`from_predictions` or :meth:`from_estimator`.

    Parameters
    ----------
    estimate, low, high : ndarray of shape (n_classes, n_predicted)
        A row for each true class, and a column for each predicted one.
    labels : sequence of length n_predicted
        The classes, and after them any label that is only predicted.
    normalize : {"true", "pred", "all"}, optional
        What the cells are shares of. By default they count rows.
    threshold : float, optional
        The score from which the last class was predicted, for the axis.
    confidence_level : float, default=0.95

    Attributes
    ----------
    im_ : matplotlib AxesImage
    text_ : ndarray of matplotlib Text, shaped like ``estimate``
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    Examples
    --------
    >>> y, called = [0, 0, 1, 1] * 25, [0, 1, 1, 0, 0] * 20
    >>> ConfusionIntervalDisplay.from_predictions(y, called, normalize="true").estimate
    array([[0.6, 0.4],
           [0.6, 0.4]])
    """

    def __init__(
        self,
        estimate: Array,
        low: Array,
        high: Array,
        *,
        labels: Sequence[Label],
        normalize: Normalize = None,
        threshold: float | None = None,
        confidence_level: float = 0.95,
    ) -> None:
        self.estimate, self.low, self.high = estimate, low, high
        self.labels = labels
        self.normalize = normalize
        self.threshold = threshold
        self.confidence_level = confidence_level

    @classmethod
    @public
    def from_evaluation(
        cls,
        evaluation: Evaluation,
        *,
        normalize: Normalize = None,
        threshold: float | None = None,
        confidence_level: float | None = None,
        ax: "Axes | None" = None,
        **style: Any,
    ) -> Self:
        """Plot the matrix of an evaluation of one model.

        Parameters
        ----------
        evaluation : Evaluation
            Pick one of several models with ``evaluation[name]``.
        normalize : {"true", "pred", "all"}, optional
            Show shares of each true class, of each predicted class or of all rows, not counts.
        threshold : float, optional
            Predict the positive class from this probability up, as in :func:`make_metric`.
        confidence_level : float, optional
            By default the evaluation's.
        ax : matplotlib Axes, optional
            By default a new figure is made.
        **style
            Passed to ``ax.imshow``.

        Returns
        -------
        ConfusionIntervalDisplay
        """
        pyplot()
        check_evaluation(evaluation)
        if len(evaluation) > 1:
            raise ValueError(
                f"A matrix shows one model, but this evaluation holds {len(evaluation)}. "
                f"Pick one, as in evaluation[{next(iter(evaluation))!r}]."
            )
        if normalize not in _MEANINGS:
            raise ValueError(f"normalize must be one of {list(_MEANINGS)}, got {normalize!r}.")
        if threshold is not None and np.ndim(threshold):
            raise ValueError(f"threshold must be one number, got {threshold!r}.")
        given: dict[str, Any] = {"normalize": normalize, "threshold": threshold}
        options = {key: value for key, value in given.items() if value is not None}
        metric = make_metric("confusion_matrix", name="cell", **options)
        report = evaluation.report(metric, confidence_level=confidence_level)
        target = evaluation._record.observed.target
        classes = target.labels.tolist()
        labels = [*classes, *target.outsiders]
        cells = [[report[f"cell[{true}, {called}]"] for called in labels] for true in classes]
        table = np.array([[(each.estimate, each.low, each.high) for each in row] for row in cells])
        display = cls(
            *table.transpose(2, 0, 1),
            labels=labels,
            confidence_level=cells[0][0].confidence_level,
            **given,
        )
        return display.plot(ax, **style)

    @classmethod
    @public
    def from_predictions(
        cls,
        y_true: Rows,
        y_pred: Rows | None = None,
        *,
        y_score: Rows | None = None,
        pos_label: Label = None,
        sample_weight: Rows | None = None,
        groups: Rows | None = None,
        block_size: BlockSize = None,
        n_resamples: int = 2000,
        random_state: Seed = None,
        **options: Any,
    ) -> Self:
        """Plot the matrix of a test set's predictions.

        Parameters
        ----------
        y_true, y_pred : array-like of shape (n_samples,)
            The true and the predicted labels.
        y_score : array-like, optional
            In place of ``y_pred``, with a ``threshold``.
        pos_label, sample_weight, groups, block_size, n_resamples, random_state
            As in :func:`bootstrap_predictions`.
        **options
            ``normalize``, ``threshold``, ``confidence_level``, ``ax`` and the style, as in
            :meth:`from_evaluation`.

        Returns
        -------
        ConfusionIntervalDisplay
        """
        pyplot()
        evaluation = Evaluation.from_predictions(
            y_true,
            y_pred,
            y_score=y_score,
            pos_label=pos_label,
            sample_weight=sample_weight,
            groups=groups,
            block_size=block_size,
            n_resamples=n_resamples,
            random_state=random_state,
        )
        return cls.from_evaluation(evaluation, **options)

    @classmethod
    @public
    def from_estimator(
        cls,
        estimator: Estimator,
        X: Rows,
        y: Rows,
        *,
        threshold: float | None = None,
        pos_label: Label = None,
        sample_weight: Rows | None = None,
        groups: Rows | None = None,
        block_size: BlockSize = None,
        n_resamples: int = 2000,
        random_state: Seed = None,
        **options: Any,
    ) -> Self:
        """Plot a fitted classifier's matrix.

        Parameters
        ----------
        estimator : fitted classifier
        X, y : array-like
            Test rows. A :class:`BootstrapEstimator` also takes its own training rows, in any
            order, and the matrix is then the validated one of ``report_.evaluation``.
        threshold : float, optional
            As in :meth:`from_evaluation`.
        pos_label, sample_weight, groups, block_size, n_resamples, random_state
            As in :meth:`RocBandDisplay.from_estimator`.
        **options
            ``normalize``, ``confidence_level``, ``ax`` and the style, as in
            :meth:`from_evaluation`.

        Returns
        -------
        ConfusionIntervalDisplay

        Raises
        ------
        ValueError
            For training rows that cannot be validated, as in :meth:`RocBandDisplay.from_estimator`.
        """
        pyplot()
        evaluation = evaluation_of(
            estimator,
            X,
            y,
            (PREDICT,) if threshold is None else (PROBA, DECISION),
            pos_label,
            sample_weight=sample_weight,
            groups=groups,
            block_size=block_size,
            n_resamples=n_resamples,
            random_state=random_state,
        )
        return cls.from_evaluation(evaluation, threshold=threshold, **options)

    def plot(self, ax: "Axes | None" = None, **style: Any) -> Self:
        """Draw the matrix.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            By default a new figure is made.
        **style
            Passed to ``ax.imshow``.

        Returns
        -------
        self
        """
        n_true, n_called = self.estimate.shape
        ax = self._axes(ax, (1.5 + 1.3 * n_called, 1.2 + 1.3 * n_true))
        scale = {} if "norm" in style else {"vmin": 0, "vmax": 1 if self.normalize else None}
        settings: dict[str, Any] = {"cmap": "Blues", **scale, **style}
        self.im_ = ax.imshow(self.estimate, **settings)
        dark = self.im_.to_rgba(np.nan_to_num(self.estimate)) @ _LUMINANCE < 0.5
        self.text_ = np.empty(self.estimate.shape, object)
        for i, j in np.ndindex(n_true, n_called):
            colour = "white" if dark[i, j] else "black"
            self.text_[i, j] = ax.text(
                j, i, self._cell(i, j), ha="center", va="center", color=colour, linespacing=1.5
            )
        names = [str(label) for label in self.labels]
        ax.set_xticks(range(n_called), names, parse_math=False)
        ax.set_yticks(range(n_true), names[:n_true], parse_math=False)
        ax.tick_params(length=0)
        ax.spines[:].set_visible(True)
        level = level_text(self.confidence_level)
        ax.set_title(f"{_MEANINGS[self.normalize]} [{level} CI]", size="medium")
        rule = "" if self.threshold is None else f" ({names[n_true - 1]} if ≥ {self.threshold:g})"
        self._finish(f"Predicted class{rule}", "True class")
        return self

    def _cell(self, i: int, j: int) -> str:
        places = 3 if self.normalize else 0
        if not self.normalize and np.nanmax(self.high, initial=0) < 10:  # as with small weights
            places = 2
        estimate, low, high = (
            number(each[i, j], places) for each in (self.estimate, self.low, self.high)
        )
        return estimate if np.isnan(self.estimate[i, j]) else f"{estimate}\n[{low}, {high}]"
