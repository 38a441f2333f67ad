"""A curve with its band."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from skboot._results.stored import json_safe
from skboot._results.table import Table, level_text, number
from skboot._results.tabular import Tabular
from skboot._typing import Array, Label

CurveKind = Literal["roc", "precision_recall", "calibration", "decision"]
Band = Literal["pointwise", "simultaneous"]
SHOWN = 11  # points in the printed table
_ARRAYS = ("x", "estimate", "low", "high")


@dataclass(frozen=True, repr=False, eq=False)
class Curve(Tabular):
    """A curve with a confidence band, from :meth:`Evaluation.curve`.

    Attributes
    ----------
    x, estimate, low, high : ndarray of shape (n_points,)
        ``x`` rises. It is the false positive rate, the recall, the predicted risk or the
        threshold; ``estimate`` is the true positive rate, the precision, the share of events or
        the net benefit.
    kind : {"roc", "precision_recall", "calibration", "decision"}
    band : {"pointwise", "simultaneous"}
    confidence_level : float
    pos_label : label
        The positive class, or the event.
    prevalence : float
        Its share of the rows.
    histogram : (counts, edges) or None
        Of the predicted risks, for a calibration curve.
    description : str

    Examples
    --------
    >>> from skboot import Evaluation
    >>> y, risk = [0, 0, 1, 0, 1] * 40, [0.1, 0.2, 0.4, 0.5, 0.8] * 40
    >>> curve = Evaluation.from_predictions(y, y_score=risk).curve("decision")
    >>> curve.x[29].item(), curve.estimate[29].round(3).item()
    (0.3, 0.314)
    """

    kind: CurveKind
    x: Array
    estimate: Array
    low: Array
    high: Array
    band: Band
    confidence_level: float
    pos_label: Label
    prevalence: float
    description: str
    histogram: tuple[Array, Array] | None = None

    def __post_init__(self) -> None:
        for name in _ARRAYS:
            getattr(self, name).flags.writeable = False

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON. NaN and infinity become None."""
        plain = {name: list(map(json_safe, getattr(self, name).tolist())) for name in _ARRAYS}
        facts = "kind", "band", "confidence_level", "pos_label", "prevalence", "description"
        return {**plain, **{name: getattr(self, name) for name in facts}}

    def plot(self, ax: Any = None, **options: Any) -> Any:
        """Draw it with the display of its kind, and return that. Needs matplotlib.

        Parameters
        ----------
        ax : matplotlib Axes, optional
        **options
            The ``name`` for the legend, and the style of the line.
        """
        from skboot._plot.curves import display_of  # which builds on the results

        return display_of(self, options.pop("name", None)).plot(ax, **options)

    def _records(self) -> tuple[list[dict[str, Any]], list[str]]:
        rows = zip(*(getattr(self, name).tolist() for name in _ARRAYS), strict=True)
        return [dict(zip(_ARRAYS, row, strict=True)) for row in rows], []

    def _tables(self) -> list[Table]:
        shown = np.unique(self.x.searchsorted(np.linspace(self.x[0], self.x[-1], SHOWN)))
        records = self._records()[0]
        rows = [{key: number(value, 3) for key, value in records[i].items()} for i in shown]
        kind = {"roc": "ROC", "precision_recall": "Precision-recall"}.get(
            self.kind, self.kind.title()
        )
        band = f"{level_text(self.confidence_level)} {self.band} band"
        title = f"{kind} curve of {self.pos_label!r}, with a {band}"
        return [Table(title, rows, [f"{len(rows)} of {len(self.x)} points.", self.description])]
