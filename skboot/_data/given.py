"""Check the true values and the predictions of models that are already trained."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from skboot._data.arrays import as_array, as_numbers, as_sequences, check_lengths, is_continuous
from skboot._data.labels import (
    check_same_coding,
    classes_named,
    classes_of_frame,
    classes_of_table,
    column_names,
    read_labels,
    shown,
    sums_to_one,
)
from skboot._data.responses import DECISION, PREDICT, SCORE
from skboot._data.target import Target, Task, distinct, is_text
from skboot._typing import Array, Label, Rows


@dataclass(frozen=True)
class Output:
    """One model's ``y_pred`` and ``y_score``. ``suffix`` names the model in messages."""

    pred: Array | None
    score: Array | None
    suffix: str
    names: Sequence[Label] | None = None  # of the columns of y_score, if that is a frame
    columns: Array | None = None  # the class of each of them

    @classmethod
    def read(
        cls,
        y: Array,
        pred: Rows | None,
        score: Rows | None,
        suffix: str,
        outputs: Sequence[Label] | None,
    ) -> "Output":
        """``outputs`` names the columns of y."""
        pred_names, names = column_names(pred), column_names(score)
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
        score = None if score is None else as_numbers(score_name, score)
        if y.ndim == 2:
            pred, score = _in_order(pred, pred_names, outputs), _in_order(score, names, outputs)
        return cls(pred, score, suffix, names)

    @property
    def table(self) -> Array | None:
        return self.score if self.score is not None and self.score.ndim == 2 else None

    def named(self, true: Array, labels: Array | None) -> "Output":
        """With the classes of its columns, where a frame or ``labels`` names them."""
        table, argument = self.table, f"y_score{self.suffix}"
        if table is None:
            return self
        if labels is None:
            own = classes_of_frame(argument, self.names, table, true) if self.names else None
            return replace(self, columns=own)
        if table.shape[1] != len(labels):
            raise ValueError(
                f"{argument} has {table.shape[1]} columns, but labels={shown(labels)} names "
                f"{len(labels)}. Pass one label for each column."
            )
        own = classes_named(self.names, labels) if self.names else None
        return replace(self, columns=labels if own is None else own)

    def responses(self, target: Target) -> dict[str, Array]:
        """Coded, and named for the method of an estimator that would have given them."""
        responses = {} if self.pred is None else {PREDICT: target.encode(self.pred).copy()}
        score, name = self.score, f"y_score{self.suffix}"
        if score is None:
            return responses
        is_proba = score.min() >= 0 and score.max() <= 1
        if target.classes is not None and score.ndim == 2:
            is_proba = sums_to_one(score)
            columns = np.sort(target.classes) if self.columns is None else self.columns
            score = target.align(score, columns, 0.0 if is_proba else -np.inf)
        elif target.task == Task.MULTICLASS:
            raise ValueError(
                f"There are {len(target.labels) - len(target.outsiders)} classes, but {name} has "
                "one column. Pass one column a class, as predict_proba gives them."
            )
        elif target.task == Task.BINARY:
            target.require_positive(f"One column of {name}")
        return responses | dict.fromkeys(SCORE if is_proba else [DECISION], score.copy())


def _in_order(
    table: Array | None, names: Sequence[Label] | None, wanted: Sequence[Label] | None
) -> Array | None:
    """Columns that bear the names of those of y are matched by name."""
    if table is None or not names or not wanted or not len(set(names)) == len(names) == len(wanted):
        return table
    return table[:, [names.index(name) for name in wanted]] if set(names) == set(wanted) else table


def target_of(
    y: Array,
    outputs: Sequence[Output],
    labels: Rows | None,
    pos_label: Label,
    *,
    amounts: bool,
    free: bool,
    matched: bool,
) -> tuple[Target, Sequence[Output]]:
    """The target, and the outputs with the classes of their columns.

    ``amounts`` says that the metrics asked for allow a regression on whole numbers. Other whole
    numbers are read as classes, which metrics of amounts can still decode. ``free`` says that they
    allow predicted labels of any type, as with clusters, and ``matched`` that one of them needs
    the predicted labels to be those of y.
    """
    target = _without_classes(y, outputs, pos_label, amounts and labels is None, free)
    if target is None:
        return _with_classes(y, outputs, labels, pos_label, matched)
    if labels is not None:
        raise ValueError(
            f"labels={labels!r:.60} needs one class a row in y_true, but the task is "
            f"{target.task.value!r}. Leave it out."
        )
    return target, outputs


def _without_classes(
    y: Array, outputs: Sequence[Output], pos_label: Label, amounts: bool, free: bool
) -> Target | None:
    predicted = {each.suffix: each.pred for each in outputs if each.pred is not None}
    if y.dtype.names:
        return Target.of_survival(y, pos_label)
    unlike = any(is_text(each) != is_text(y) for each in predicted.values())
    if y.dtype == object or (free and unlike):
        return Target.without_classes(Task.OTHER, pos_label)
    fractional = {suffix: each for suffix, each in predicted.items() if is_continuous(each)}
    if not is_text(y) and (is_continuous(y) or (fractional and amounts)):
        return Target.without_classes(Task.REGRESSION, pos_label)
    if y.ndim > 1:
        return Target.of_several_labels(y, pos_label)
    for suffix, each in fractional.items():
        raise ValueError(
            f"y_pred{suffix} must hold class labels, but has values such as "
            f"{each[each % 1 != 0][0]:.4g}. Pass probabilities as y_score, or "
            "threshold them, as in y_pred = proba >= 0.5."
        )
    return None


def _with_classes(
    y: Array, outputs: Sequence[Output], labels: Rows | None, pos_label: Label, matched: bool
) -> tuple[Target, Sequence[Output]]:
    true = distinct(y)
    listed = None if labels is None else read_labels(labels, true)
    outputs = [each.named(true, listed) for each in outputs]
    named = [each.columns for each in outputs if each.columns is not None]
    known = np.unique(np.concatenate([true, *named] if listed is None else [true, listed]))
    predicted = {each.suffix: distinct(each.pred) for each in outputs if each.pred is not None}
    Target.of_labels(known, *predicted.values())  # refuses a mix of text and numbers
    seen = np.unique(np.concatenate([known, *predicted.values()]))

    for i, each in enumerate(outputs):
        # Beside one class and two columns, the target names the class that the sample lacks.
        if each.table is None or each.columns is not None or len(seen) < each.table.shape[1] == 2:
            continue
        columns = classes_of_table(f"y_score{each.suffix}", each.table, y, true, seen)
        outputs[i] = replace(each, columns=columns)
        known = np.union1d(known, columns)
    for suffix, own in predicted.items() if matched else ():
        check_same_coding(f"y_pred{suffix}", known, own)

    # Where the classes are settled, another predicted label is a miss, and not one more class.
    scored = any(each.score is not None for each in outputs)
    settled = listed is not None or (len(known) > 1 and (scored or pos_label is not None))
    target = Target.of_labels(known if settled else seen, pos_label=pos_label)
    for own in predicted.values():
        target = target.admit(own)
    return target, outputs


def check_not_classes(y_true: Rows, y_score: Rows) -> None:
    """A frame with a column a model must not be one model's table of probabilities."""
    names = column_names(y_score)
    if y_true is None or not names or len(names) < 2:
        return
    y = as_array("y_true", y_true)
    if y.ndim > 1 or y.dtype.names or is_continuous(y):
        return
    if classes_named(names, distinct(y)) is not None and sums_to_one(
        as_numbers("y_score", y_score)
    ):
        raise ValueError(
            f"y_score has the columns {shown(names)}, which are one model's classes. Use "
            "bootstrap_predictions, or pass a dict from each model's name to its scores."
        )
