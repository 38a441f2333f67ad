"""The built-in metrics. Each is one kernel and one declaration.

A kernel is built from a sample, and its other parameters are the metric's options.
"""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from sklearn import metrics as sk

from skboot._data.responses import DECISION, PREDICT, PROBA, SCORE
from skboot._data.target import Task
from skboot._metrics import (
    calibration,
    confusion,
    explained,
    losses,
    means,
    multilabel,
    order,
    ranking,
)
from skboot._metrics.function import Adapter
from skboot._metrics.kernel import Kernel
from skboot._metrics.metric import LOWER, Metric
from skboot._metrics.smooth import CalibrationError
from skboot._metrics.survival import Concordance

BINARY, MULTICLASS, MULTILABEL = (Task.BINARY,), (Task.MULTICLASS,), (Task.MULTILABEL,)
CLASSES = BINARY + MULTICLASS
AMOUNTS = (Task.REGRESSION, *CLASSES, Task.MULTILABEL, Task.OTHER)  # labels may be numbers
AVERAGES = ("micro", "macro", "weighted")

# A name has one declaration for each kind of target, or set of options, that calls for its own.
CATALOGUE: dict[str, list[Metric]] = defaultdict(list)


def declare(
    name: str, kernel: Callable[..., Kernel] | None, response: tuple[str, ...], **facts: Any
) -> None:
    """``facts`` are fields of Metric."""
    CATALOGUE[name].append(Metric(name, response, kernel, base=name, **facts))


def fixed(kernel: Callable[..., Kernel], **settings: Any) -> Callable[..., Kernel]:
    """With some parameters set for good, so that they are no options."""
    return partial(kernel, **settings)


_score = partial(declare, tasks=CLASSES, bounds=(0, 1), of_classes=True)
_loss = partial(declare, bounds=(0, math.inf), is_loss=True, ideal=LOWER, compares_rows=False)

# Labels
_of_labels = partial(_score, response=(PREDICT,))
_of_hits = partial(_of_labels, per_row=True, compares_rows=False)
_two_labels = partial(_of_labels, tasks=BINARY, uses_pos_label=True)
_of_hits("accuracy", confusion.Accuracy)
_of_hits("accuracy", multilabel.exact_match, tasks=MULTILABEL)
_of_hits(
    "hamming_loss", multilabel.hamming_loss, tasks=CLASSES + MULTILABEL, is_loss=True, ideal=LOWER
)
_of_labels(
    "balanced_accuracy",
    fixed(confusion.AverageRatio, ratio="recall", average="balanced", beta=None),
)
_of_labels("matthews_corrcoef", confusion.Matthews, bounds=(-1, 1))
_of_labels("cohen_kappa", confusion.Kappa, bounds=(-1, 1))
for name in *confusion.RATIOS, "fbeta":
    ratio = {"ratio": "f1"} if name == "fbeta" else {"ratio": name, "beta": None}
    _two_labels(name, fixed(confusion.Ratio, **ratio))
    for average in AVERAGES:
        _of_labels(f"{name}_{average}", fixed(confusion.AverageRatio, average=average, **ratio))
    for average in *AVERAGES, "samples":
        _of_labels(
            f"{name}_{average}",
            fixed(multilabel.average_ratio, average=average, **ratio),
            tasks=MULTILABEL,
        )
_likelihood = partial(_two_labels, bounds=(0, math.inf))
_likelihood("positive_likelihood_ratio", fixed(confusion.LikelihoodRatio, call=1))
_likelihood(
    "negative_likelihood_ratio", fixed(confusion.LikelihoodRatio, call=0), is_loss=True, ideal=LOWER
)
_of_labels("confusion_matrix", confusion.cell_share, compares_rows=False, ideal=None)

# Rankings
_two_ranked = partial(_score, response=SCORE, tasks=BINARY, uses_pos_label=True)
_auc = partial(fixed, ranking.of_ranking, kind=ranking.RocAuc)
_score("roc_auc", _auc(pairs=False), SCORE, tasks=BINARY + MULTILABEL)
_score("roc_auc", _auc(pairs=False), (PROBA, DECISION), tasks=MULTICLASS)
_two_ranked("roc_auc", ranking.partial_auc)
for scheme in "ovr", "ovo":
    for suffix, settled in ("", {}), ("_weighted", {"average": "weighted"}):
        kernel = _auc(pairs=scheme == "ovo", **settled)
        _score(f"roc_auc_{scheme}{suffix}", kernel, (PROBA, DECISION), tasks=CLASSES + MULTILABEL)
kernel = fixed(ranking.of_ranking, kind=ranking.AveragePrecision, pairs=False)
_two_ranked("average_precision", kernel, tasks=CLASSES + MULTILABEL)
_two_ranked("recall", ranking.sensitivity_at)
_two_ranked("specificity", ranking.specificity_at)
_two_ranked("precision", ranking.precision_at)
_of_hits("top_k_accuracy", confusion.top_k, response=SCORE)
_loss("hinge_loss", means.mean_hinge, (DECISION,), tasks=CLASSES, per_row=True, of_classes=True)
_score("concordance_index", Concordance, (DECISION, PREDICT), tasks=(Task.SURVIVAL,))

# Probabilities
_of_proba = partial(_loss, response=(PROBA,), per_row=True, of_classes=True)
_of_proba(
    "brier_score", fixed(means.ProbabilityLoss, loss=losses.brier), tasks=BINARY, bounds=(0, 1)
)
_of_proba(
    "brier_score", fixed(means.ProbabilityLoss, loss=losses.brier), tasks=MULTICLASS, bounds=(0, 2)
)
_of_proba("log_loss", fixed(means.ProbabilityLoss, loss=losses.log_loss), tasks=CLASSES)
_explained = partial(declare, bounds=(-math.inf, 1), compares_rows=False)
_explained(
    "d2_brier_score",
    fixed(explained.ExplainedProbabilityLoss, squared=True),
    (PROBA,),
    tasks=CLASSES,
)
_explained(
    "d2_log_loss_score",
    fixed(explained.ExplainedProbabilityLoss, squared=False),
    (PROBA,),
    tasks=CLASSES,
)
_of_risks = partial(
    declare, response=(PROBA,), tasks=BINARY, uses_pos_label=True, compares_rows=False
)
_of_risks(
    "calibration_slope",
    fixed(calibration.Calibration, slope=True),
    ideal=1,
    uses_pos_label=False,
    compares_rows=True,
)
_of_risks("calibration_intercept", fixed(calibration.Calibration, slope=False), ideal=0)
_of_risks(
    "oe_ratio", calibration.ObservedOverExpected, bounds=(0, math.inf), ideal=1, of_classes=True
)
_of_risks("net_benefit", confusion.NetBenefit, bounds=(-math.inf, 1), per_row=True, of_classes=True)
for name, quantile in ("ici", None), ("e90", 0.9):
    _of_risks(
        name,
        fixed(CalibrationError, quantile=quantile),
        bounds=(0, 1),
        is_loss=True,
        ideal=LOWER,
        uses_pos_label=False,
    )

# Amounts
_error = partial(_loss, response=(PREDICT,), tasks=AMOUNTS, per_row=True)
for prefix, root in ("", False), ("root_", True):
    _error(f"{prefix}mean_squared_error", fixed(means.SquaredError, root=root), per_row=not root)
    kernel = fixed(means.mean_loss, loss=losses.squared_log_error, root=root)
    _error(f"{prefix}mean_squared_log_error", kernel, per_row=not root)
_error("mean_absolute_error", fixed(means.mean_loss, loss=losses.absolute_error, root=False))
_error(
    "mean_absolute_percentage_error",
    fixed(means.mean_loss, loss=losses.percentage_error, root=False),
)
_error("mean_pinball_loss", means.mean_pinball)
_error("mean_poisson_deviance", fixed(means.mean_deviance, power=1))
_error("mean_gamma_deviance", fixed(means.mean_deviance, power=2))
_error("mean_tweedie_deviance", means.mean_deviance)
_error("median_absolute_error", order.median_error, per_row=False)
_error("max_error", None, per_row=False, adapter=Adapter(losses.largest_error, False))
_explained = partial(_explained, response=(PREDICT,), tasks=AMOUNTS)
_explained("r2", fixed(explained.RSquared, unbiased=False))
_explained("explained_variance", fixed(explained.RSquared, unbiased=True), compares_rows=True)
_explained("d2_absolute_error_score", fixed(explained.ExplainedPinball, alpha=0.5))
_explained("d2_pinball_score", explained.ExplainedPinball)
_explained("d2_tweedie_score", explained.ExplainedDeviance)
declare("pearson", order.Pearson, (PREDICT,), tasks=AMOUNTS, bounds=(-1, 1))
declare("spearman", order.Spearman, (PREDICT,), tasks=AMOUNTS, bounds=(-1, 1))

# Scores that were given for each example
_given = partial(declare, response=(PREDICT,), tasks=(Task.SCORES,))
_given("mean_score", means.mean_score)
_given("pass_rate", confusion.passed, bounds=(0, 1), of_classes=True)

# Agreement between two partitions of the rows, whose labels need not match
for name, bounds in {
    **dict.fromkeys(["adjusted_mutual_info", "adjusted_rand"], (-1, 1)),
    **dict.fromkeys(["completeness", "fowlkes_mallows", "homogeneity", "rand"], (0, 1)),
    **dict.fromkeys(["normalized_mutual_info", "v_measure"], (0, 1)),
    "mutual_info": (0, math.inf),
}.items():
    adapter = Adapter(getattr(sk, f"{name}_score"), False)
    declare(f"{name}_score", None, (PREDICT,), bounds=bounds, adapter=adapter)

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
    "pinball": "mean_pinball_loss",
    "pinball_loss": "mean_pinball_loss",
}
