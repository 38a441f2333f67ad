"""The one table of metrics: names, kernels, ranges and directions."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from skboot._metrics import means
from skboot._metrics.calibration import Calibration
from skboot._metrics.confusion import RATIOS, Accuracy, AverageRatio, Kappa, Matthews, Ratio
from skboot._metrics.kernel import Kernel
from skboot._metrics.ranking import AveragePrecision, OverClasses, RocAuc, SortedScores
from skboot._metrics.target import Cases
from skboot._typing import Array

INF = math.inf
BINARY, CLASSES, REGRESSION = ("binary",), ("binary", "multiclass"), ("regression",)


@dataclass(frozen=True)
class Metric:
    """``low``, ``high`` and ``best`` have the natural sign; ``sign`` is -1 for a ``neg_`` name."""

    response: str = ""
    kernel: Callable[[Cases], Kernel] | None = None
    kinds: tuple[str, ...] = ()
    low: float = -INF
    high: float = INF
    best: float = INF
    per_row: bool = False  # the mean of a value for each row
    uses_pos_label: bool = False  # depends on which class is called positive
    sign: int = 1
    base: str = ""  # the name of the row in the table
    name: str = ""  # as the user gave it
    scorer: Callable[..., Any] | None = None  # scorer(estimator, X, y), where there is no kernel
    function: Callable[..., Any] | None = None  # function(y_true, y), likewise

    @property
    def is_loss(self) -> bool:
        return self.best == self.low

    @property
    def classifies(self) -> bool:
        return "binary" in self.kinds

    @property
    def ranks(self) -> bool:
        """Whether only the order of the scores matters."""
        return self.base.startswith(("roc_auc", "average_precision"))

    def widen_bounds(self, scores: Array) -> "Metric":
        """Without those bounds that ``scores`` break: a callable's are guessed from its name."""
        low = -INF if (scores < self.low - 1e-9).any() else self.low
        high = INF if (scores > self.high + 1e-9).any() else self.high
        if (low, high) == (self.low, self.high):
            return self
        best = {self.low: low, self.high: high}.get(self.best, self.best)
        return replace(self, low=low, high=high, best=best)


def _ratio(name: str, average: str, cases: Cases) -> Kernel:
    if average == "binary":
        return Ratio(cases.confusion, name)
    return AverageRatio(cases.confusion, name, average)


def _of_matrix(kind: Callable[[Any], Kernel], cases: Cases) -> Kernel:
    return kind(cases.confusion)


def _ranking(kind: type[SortedScores], response: str, average: str, cases: Cases) -> Kernel:
    y, score = cases.y, cases.responses[response]
    if score.ndim == 1:
        return kind(score, y == 1, y == 0)
    return OverClasses(kind, y, score, "ovo" in average, "weighted" in average)


def _mean(loss: Callable[..., Any], response: str, power: float, cases: Cases) -> Kernel:
    return means.Mean(loss(cases.y, cases.responses[response]), power)


def _r2(cases: Cases) -> Kernel:
    return means.RSquared(cases.y, cases.responses["value"])


def _calibration(slope: bool, cases: Cases) -> Kernel:
    return Calibration(cases.y, cases.responses["proba"], slope)


def _score(response: str, kernel: Any, kinds: Any = CLASSES, low: float = 0, **more: Any) -> Metric:
    return Metric(response, kernel, kinds, low, 1, 1, **more)


def _loss(response: str, loss: Any, high: float = INF, power: float = 1) -> Metric:
    kinds = REGRESSION if response == "value" else CLASSES
    return Metric(response, partial(_mean, loss, response, power), kinds, 0, high, 0, power == 1)


_ROWS = {
    "accuracy": _score("label", partial(_of_matrix, Accuracy), per_row=True),
    "balanced_accuracy": _score("label", partial(_ratio, "recall", "balanced")),
    "matthews_corrcoef": _score("label", partial(_of_matrix, Matthews), low=-1),
    "cohen_kappa": _score("label", partial(_of_matrix, Kappa), low=-1),
    **{
        n: _score("label", partial(_ratio, n, "binary"), BINARY, uses_pos_label=True)
        for n in RATIOS
    },
    **{
        f"{name}_{average}": _score("label", partial(_ratio, name, average))
        for name in RATIOS
        for average in ("micro", "macro", "weighted")
    },
    "roc_auc": _score("score", partial(_ranking, RocAuc, "score", "")),
    **{
        f"roc_auc_{average}": _score("proba", partial(_ranking, RocAuc, "proba", average))
        for average in ("ovr", "ovo", "ovr_weighted", "ovo_weighted")
    },
    "average_precision": _score(
        "score", partial(_ranking, AveragePrecision, "score", ""), uses_pos_label=True
    ),
    "brier_score": _loss("proba", means.brier, high=1),
    "log_loss": _loss("proba", means.log_loss),
    "calibration_slope": Metric("proba", partial(_calibration, True), BINARY, best=1),
    "calibration_intercept": Metric("proba", partial(_calibration, False), BINARY, best=0),
    "mean_squared_error": _loss("value", means.squared_error),
    "root_mean_squared_error": _loss("value", means.squared_error, power=0.5),
    "mean_absolute_error": _loss("value", means.absolute_error),
    "mean_absolute_percentage_error": _loss("value", means.percentage_error),
    "r2": _score("value", _r2, REGRESSION, low=-INF),
}
TABLE = {name: replace(metric, base=name) for name, metric in _ROWS.items()}

ALIASES = {
    "sensitivity": "recall",
    **{f"sensitivity_{a}": f"recall_{a}" for a in ("micro", "macro", "weighted")},
    "ppv": "precision",
    "mcc": "matthews_corrcoef",
    "kappa": "cohen_kappa",
    "brier": "brier_score",
    "brier_score_loss": "brier_score",
    "mse": "mean_squared_error",
    "rmse": "root_mean_squared_error",
    "mae": "mean_absolute_error",
    "mape": "mean_absolute_percentage_error",
}
