"""The built-in metrics. Each is one kernel and one declaration."""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from skboot._data.responses import DECISION, PREDICT, PROBA, SCORE
from skboot._data.target import Task
from skboot._metrics import confusion, means
from skboot._metrics.calibration import Calibration
from skboot._metrics.kernel import Kernel
from skboot._metrics.metric import LOWER, Metric
from skboot._metrics.ranking import AveragePrecision, RocAuc, of_ranking

BINARY, MULTICLASS = (Task.BINARY,), (Task.MULTICLASS,)
CLASSES = BINARY + MULTICLASS
AMOUNTS = (Task.REGRESSION, *CLASSES, Task.MULTILABEL, Task.OTHER)  # labels may be numbers
AVERAGES = ("micro", "macro", "weighted")

# A name has one declaration for each kind of target that calls for its own.
CATALOGUE: dict[str, list[Metric]] = defaultdict(list)


def declare(
    name: str, kernel: Callable[..., Kernel], response: tuple[str, ...], **facts: Any
) -> None:
    """``facts`` are fields of Metric."""
    CATALOGUE[name].append(Metric(name, response, kernel, base=name, **facts))


_score = partial(declare, tasks=CLASSES, bounds=(0, 1), of_classes=True)
_of_labels = partial(_score, response=(PREDICT,))
_loss = partial(declare, bounds=(0, math.inf), is_loss=True, ideal=LOWER, compares_rows=False)
_error = partial(_loss, response=(PREDICT,), tasks=AMOUNTS, per_row=True)
_of_proba = partial(_loss, response=(PROBA,), per_row=True, of_classes=True)

_of_labels("accuracy", confusion.Accuracy, per_row=True, compares_rows=False)
_of_labels("balanced_accuracy", partial(confusion.AverageRatio, ratio="recall", average="balanced"))
_of_labels("matthews_corrcoef", confusion.Matthews, bounds=(-1, 1))
_of_labels("cohen_kappa", confusion.Kappa, bounds=(-1, 1))
for ratio in confusion.RATIOS:
    _of_labels(ratio, partial(confusion.Ratio, ratio=ratio), tasks=BINARY, uses_pos_label=True)
    for average in AVERAGES:
        kernel = partial(confusion.AverageRatio, ratio=ratio, average=average)
        _of_labels(f"{ratio}_{average}", kernel)

_score("roc_auc", partial(of_ranking, kind=RocAuc), SCORE, tasks=BINARY)
_score("roc_auc", partial(of_ranking, kind=RocAuc), (PROBA, DECISION), tasks=MULTICLASS)
for average in "ovr", "ovo", "ovr_weighted", "ovo_weighted":
    _score(
        f"roc_auc_{average}", partial(of_ranking, kind=RocAuc, average=average), (PROBA, DECISION)
    )
_score("average_precision", partial(of_ranking, kind=AveragePrecision), SCORE, uses_pos_label=True)

_of_proba("brier_score", means.Brier, tasks=BINARY, bounds=(0, 1))
_of_proba("brier_score", means.Brier, tasks=MULTICLASS, bounds=(0, 2))
_of_proba("log_loss", means.LogLoss, tasks=CLASSES)
_calibration = partial(declare, response=(PROBA,), tasks=BINARY)
_calibration("calibration_slope", partial(Calibration, slope=True), ideal=1)
_calibration(
    "calibration_intercept", partial(Calibration, slope=False), ideal=0, uses_pos_label=True
)

_error("mean_squared_error", means.SquaredError)
_error("root_mean_squared_error", partial(means.SquaredError, power=0.5), per_row=False)
_error("mean_absolute_error", partial(means.mean_loss, loss=means.absolute_error))
_error("mean_absolute_percentage_error", partial(means.mean_loss, loss=means.percentage_error))
declare("r2", means.RSquared, (PREDICT,), tasks=AMOUNTS, bounds=(-math.inf, 1), compares_rows=False)

ALIASES = {
    "sensitivity": "recall",
    **{f"sensitivity_{average}": f"recall_{average}" for average in AVERAGES},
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
