"""How far each training row's prediction moves from one resample to another."""

from typing import Any, Self

import numpy as np

from skboot._plot.base import Display
from skboot._results.table import level_text
from skboot._typing import Array

_MOST_ROWS = 2000  # more lines than this only overprint


class InstabilityDisplay(Display):
    """Each row's prediction against the range of the resampled models' predictions.

    Build it with :meth:`from_estimator`. After plotting it has ``ax_``, ``figure_`` and
    ``lines_``.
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
    def from_estimator(cls, estimator: Any, *, ax: Any = None, **style: Any) -> Self:
        """Plot the training rows of a fitted BootstrapEstimator."""
        estimator.prediction_instability_  # noqa: B018  (raises if there is none)
        arrays = map(np.ravel, estimator._results["training_predictions"])
        name = "Predicted probability" if hasattr(estimator, "classes_") else "Prediction"
        positive = estimator._results["positive"]
        if positive is not None and (positive != 1 or estimator.classes_[0] not in (0, -1)):
            name = f"Probability of {positive!r}"
        display = cls(*arrays, confidence_level=estimator.confidence_level, name=name)
        return display.plot(ax, **style)

    def plot(self, ax: Any = None, **style: Any) -> Self:
        """Draw on ``ax``; ``style`` goes to ``vlines``."""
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
