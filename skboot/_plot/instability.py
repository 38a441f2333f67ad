"""How far each training row's prediction moves from one resample to another."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from skboot._plot.base import Display
from skboot._results.table import level_text
from skboot._typing import Array, Estimator

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_ROWS = 2000  # more lines than this only overprint


class InstabilityDisplay(Display):
    """Each row's prediction against the range of the resampled models' predictions.

    Build it with :meth:`from_estimator`.

    Parameters
    ----------
    prediction : ndarray of shape (n_samples,)
        Of the model fitted on all rows.
    low, high : ndarray of shape (n_samples,)
        The range of the resampled models' predictions.
    confidence_level : float, default=0.95
        The share of them that the range holds, for the legend.
    name : str, default="Prediction"
        What is predicted, for the axes.

    Attributes
    ----------
    lines_ : matplotlib LineCollection
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from skboot import BootstrapEstimator
    >>> model = BootstrapEstimator(Ridge(), cv=20).fit(*load_diabetes(return_X_y=True))
    >>> InstabilityDisplay.from_estimator(model).prediction.shape
    (442,)
    """

    def __init__(
        self,
        prediction: Array,
        low: Array,
        high: Array,
        *,
        confidence_level: float = 0.95,
        name: str = "Prediction",
    ) -> None:
        self.prediction, self.low, self.high = prediction, low, high
        self.confidence_level = confidence_level
        self.name = name

    @classmethod
    def from_estimator(
        cls, estimator: Estimator, *, ax: "Axes | None" = None, **style: Any
    ) -> Self:
        """Plot the training rows.

        Parameters
        ----------
        estimator : fitted BootstrapEstimator
        ax : matplotlib Axes, optional
            By default a new figure is made.
        **style
            Passed to ``ax.vlines``.

        Returns
        -------
        InstabilityDisplay
        """
        estimator.prediction_instability_  # noqa: B018  (raises if there is none)
        arrays = map(np.ravel, estimator._results["training_predictions"])
        name = "Predicted probability" if hasattr(estimator, "classes_") else "Prediction"
        positive = estimator._results["positive"]
        if positive is not None and (positive != 1 or estimator.classes_[0] not in (0, -1)):
            name = f"Probability of {positive!r}"
        display = cls(*arrays, confidence_level=estimator.confidence_level, name=name)
        return display.plot(ax, **style)

    def plot(self, ax: "Axes | None" = None, **style: Any) -> Self:
        """Draw the ranges.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            By default a new figure is made.
        **style
            Passed to ``ax.vlines``.

        Returns
        -------
        self
        """
        ax = self._axes(ax, (4.6, 4.4))
        rows = np.argsort(self.prediction)[:: 1 + len(self.prediction) // _MOST_ROWS]
        label = f"{level_text(self.confidence_level)} range for one row"
        style = {"colors": "C0", "lw": 1, "alpha": max(0.15, min(0.6, 150 / len(rows))), **style}
        self.lines_ = ax.vlines(
            self.prediction[rows], self.low[rows], self.high[rows], label=label, **style
        )
        ends = [self.prediction.min(), self.prediction.max()]
        ax.plot(ends, ends, color="0.2", lw=1, label="No change")
        self._finish(
            f"{self.name}, model on all rows", f"{self.name}, resampled models", "upper left"
        )
        return self
