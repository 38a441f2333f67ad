"""Check the true values and the predictions of models that are already trained."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skboot._data.arrays import as_array, as_numbers, as_sequences, check_lengths, is_continuous
from skboot._data.responses import DECISION, PREDICT, SCORE
from skboot._data.target import Target, Task, is_text
from skboot._typing import Array, Label, Rows

ROUNDING = 0.02  # how far printed probabilities may be from summing to 1


@dataclass(frozen=True)
class Output:
    """One model's ``y_pred`` and ``y_score``. ``suffix`` names the model in messages."""

    pred: Array | None
    score: Array | None
    suffix: str

    @classmethod
    def read(cls, y: Array, pred: Rows | None, score: Rows | None, suffix: str) -> "Output":
        if pred is None and score is None:
            raise ValueError("Pass y_true, and predictions as y_pred or scores as y_score.")
        pred_name, score_name = f"y_pred{suffix}", f"y_score{suffix}"
        check_lengths(**{"y_true": y, pred_name: pred, score_name: score})
        if pred is not None:
            pred = as_sequences(pred) if y.dtype == object else as_array(pred_name, pred)
        if pred is not None and pred.shape != y.shape:
            raise ValueError(
                f"{pred_name} has shape {pred.shape}, but y_true has {y.shape}. If these are "
                "class probabilities, pass them as y_score."
            )
        return cls(pred, None if score is None else as_numbers(score_name, score), suffix)

    def responses(self, target: Target) -> dict[str, Array]:
        """Coded, and named for the method of an estimator that would have given them."""
        responses = {} if self.pred is None else {PREDICT: target.encode(self.pred).copy()}
        score, name = self.score, f"y_score{self.suffix}"
        if score is None:
            return responses
        is_proba = score.min() >= 0 and score.max() <= 1
        if target.classes is not None and score.ndim == 2:
            is_proba &= np.abs(score.sum(1) - 1).max() < ROUNDING
            score = target.align(score, np.sort(target.classes), 0.0)
        elif target.task == Task.MULTICLASS:
            raise ValueError(
                f"There are {len(target.labels)} classes, but {name} has one column. Pass one "
                "column a class, as predict_proba gives them."
            )
        elif target.task == Task.BINARY:
            target.require_positive(f"One column of {name}")
        return responses | dict.fromkeys(SCORE if is_proba else [DECISION], score.copy())


def target_of(
    y: Array, outputs: Sequence[Output], pos_label: Label, amounts: bool, free: bool
) -> Target:
    """``amounts`` says that the metrics asked for allow a regression on whole numbers.

    Other whole numbers are read as classes, which metrics of amounts can still decode.
    ``free`` says that no metric needs predicted labels to be those of y, as with clusters.
    """
    predicted = [each.pred for each in outputs if each.pred is not None]
    if y.dtype.names:
        return Target.of_survival(y, pos_label)
    if y.dtype == object or (free and any(is_text(each) != is_text(y) for each in predicted)):
        return Target.without_classes(Task.OTHER, pos_label)
    fractional = [each for each in outputs if each.pred is not None and is_continuous(each.pred)]
    if not is_text(y) and (is_continuous(y) or (fractional and amounts)):
        return Target.without_classes(Task.REGRESSION, pos_label)
    if y.ndim > 1:
        return Target.of_several_labels(y, pos_label)
    for each in fractional:
        assert each.pred is not None
        raise ValueError(
            f"y_pred{each.suffix} must hold class labels, but has values such as "
            f"{each.pred[each.pred % 1 != 0][0]:.4g}. Pass probabilities as y_score, or "
            "threshold them, as in y_pred = proba >= 0.5."
        )
    tables = [each.score for each in outputs if each.score is not None and each.score.ndim == 2]
    columns = max((table.shape[1] for table in tables), default=0)
    if columns > 2 and not is_text(y) and y.min() == 0 and y.max() < columns:
        predicted.append(np.arange(columns))  # a class may be absent from a small test set
    return Target.of_labels(y, *predicted, pos_label=pos_label)
