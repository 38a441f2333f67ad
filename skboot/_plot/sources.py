"""The evaluation behind a display of a fitted classifier."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skboot._api.estimator import BootstrapEstimator
from skboot._api.evaluation import Evaluation
from skboot._data.responses import PREDICT, first_of, methods_of
from skboot._typing import Estimator, Label, Rows


def check_evaluation(evaluation: object) -> None:
    if not isinstance(evaluation, Evaluation):
        raise TypeError(
            f"evaluation must be an Evaluation, got {type(evaluation).__name__}. Pass a result's "
            "evaluation, which is None once that result has been pickled."
        )


def name_of(estimator: Estimator) -> str:
    wrapped = isinstance(estimator, BootstrapEstimator)
    return type(estimator.estimator if wrapped else estimator).__name__


def evaluation_of(
    estimator: Estimator, X: Rows, y: Rows, wanted: Sequence[str], pos_label: Label, **options: Any
) -> Evaluation:
    """Of the first ``wanted`` response on test rows, or the validation of training rows."""
    check_is_fitted(estimator)
    method = first_of(wanted, methods_of(estimator))
    if method is None or not hasattr(estimator, "classes_"):
        raise ValueError(
            f"This plot needs a classifier with {' or '.join(wanted)}, which "
            f"{name_of(estimator)} is not."
        )
    if isinstance(estimator, BootstrapEstimator):
        validated = estimator._validation_of(X, y)
        if validated is not None:
            _check_as_fitted(validated, pos_label, options)
            return _with_positive(validated)
        pos_label = estimator.pos_label if pos_label is None else pos_label
    output, classes = getattr(estimator, method)(X), np.asarray(estimator.classes_).tolist()
    if pos_label is None and len(classes) == 2:
        pos_label = classes[1]
    if method == PREDICT:
        return Evaluation.from_predictions(y, output, pos_label=pos_label, **options)
    score = np.column_stack([-output, output]) if np.ndim(output) == 1 else output
    return Evaluation.from_predictions(y, y_score=score, pos_label=pos_label, **options)


def _with_positive(evaluation: Evaluation) -> Evaluation:
    """If the fit named no positive class, it is the second, as on test rows."""
    record = evaluation._record
    target = replace(record.observed.target, positive_known=True)
    return evaluation._with(replace(record, observed=replace(record.observed, target=target)))


def _check_as_fitted(validated: Evaluation, pos_label: Label, options: dict[str, Any]) -> None:
    """Refuse what the validation was made without, rather than ignore it."""
    observed, design = validated._record.observed, validated._record.design
    used = {
        "sample_weight": observed.weights,
        "groups": design.groups,
        "block_size": design.block_size,
    }
    lacking = [name for name in used if used[name] is None and options[name] is not None]
    if pos_label is not None and pos_label != observed.target.labels[-1]:
        lacking.append(f"pos_label={pos_label!r}")
    if lacking:
        raise ValueError(
            "These are the BootstrapEstimator's training rows, so the plot shows its validation, "
            f"which was made without {' or '.join(lacking)}. Fit it again that way, or leave "
            "that out."
        )
