"""The one rule for what is predicted, and for which class is positive."""

from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
from sklearn.base import is_classifier, is_regressor

from skboot._data.arrays import is_continuous
from skboot._typing import Array, Estimator, Label

MOST_CLASSES = 20  # more whole numbers than this may as well be amounts
CURVE_VALUES, FEWEST_TIMES, MOST_TIMES = 2**22, 50, 1000  # of survival curves, for one repeat


class Task(StrEnum):
    BINARY = "binary"
    MULTICLASS = "multiclass"
    MULTILABEL = "multilabel"
    REGRESSION = "regression"
    SURVIVAL = "survival"
    SCORES = "scores"  # given for each example, with no true values
    OTHER = "other"  # clusters, several outputs of many classes, or no y


def distinct(labels: Array) -> Array:
    """``np.unique``, without a sort for the usual 0/1 labels."""
    if labels.dtype.kind in "biu" and labels.min() == 0 and labels.max() == 1:
        return np.arange(2).astype(labels.dtype)
    return np.unique(labels)


def is_text(labels: Array) -> bool:
    return labels.dtype.kind not in "biuf"


@dataclass(frozen=True)
class Target:
    """Labels are coded by their place in ``classes``, which for two is (negative, positive)."""

    task: Task
    classes: Array | None = None
    positive_known: bool = True
    outsiders: tuple[Label, ...] = ()  # predicted labels that are no class; coded after those
    times: Array | None = None  # at which predicted survival curves are kept

    @classmethod
    def of_estimator(cls, estimator: Estimator, *ys: Array | None, pos_label: Label) -> "Target":
        """``ys`` are the true values, and any other array whose labels belong to the classes."""
        y = ys[0]
        if y is not None and y.dtype.names:
            return cls.of_survival(y, pos_label)
        if y is None or not is_classifier(estimator):
            numeric = y is not None and not is_text(y) and is_regressor(estimator)
            return cls.without_classes(Task.REGRESSION if numeric else Task.OTHER, pos_label)
        if y.ndim > 1:
            return cls.of_several_labels(y, pos_label)
        if is_continuous(y):
            raise ValueError(
                f"Unknown label type: y is continuous, but {type(estimator).__name__} is a "
                "classifier. Pass class labels, or use a regressor."
            )
        # scikit-learn's scorers call 1 positive, also beside 2.
        labels = [each for each in ys if each is not None]
        return cls.of_labels(*labels, pos_label=pos_label, prefer=1)

    @classmethod
    def without_classes(cls, task: Task, pos_label: Label) -> "Target":
        if pos_label is not None:
            raise ValueError(f"pos_label={pos_label!r} needs two classes. Leave it out.")
        return cls(task)

    @classmethod
    def of_survival(cls, y: Array, pos_label: Label) -> "Target":
        times = np.unique(y["time"][y["event"]])
        count = int(np.clip(CURVE_VALUES // len(y), FEWEST_TIMES, MOST_TIMES))
        if len(times) > count:
            times = times[np.linspace(0, len(times) - 1, count).round().astype(int)]
        return replace(cls.without_classes(Task.SURVIVAL, pos_label), times=times)

    @classmethod
    def of_several_labels(cls, y: Array, pos_label: Label) -> "Target":
        indicators = not is_text(y) and bool(((y == 0) | (y == 1)).all())
        return cls.without_classes(Task.MULTILABEL if indicators else Task.OTHER, pos_label)

    @classmethod
    def of_labels(cls, *labels: Array, pos_label: Label = None, prefer: Label = None) -> "Target":
        """``prefer`` is the label taken as positive, where it occurs, if none is named."""
        if len({is_text(each) for each in labels}) > 1:
            raise ValueError(
                "The true and the predicted labels mix text and numbers: "
                f"{[distinct(each)[:3].tolist() for each in labels]}. Spell them alike."
            )
        classes = np.unique(np.concatenate([distinct(each) for each in labels]))
        if len(classes) > 2:
            if pos_label is not None:
                raise ValueError(
                    f"pos_label={pos_label!r} needs two classes, but there are {len(classes)}. "
                    "Leave it out, or recode the labels as that class against the rest."
                )
            return cls(Task.MULTICLASS, classes)
        names = classes.tolist()
        usual = set(names) <= {0, 1} or set(names) <= {-1, 1}
        if len(names) == 1:  # name the class that this sample lacks
            if pos_label not in (None, *names) and isinstance(pos_label, str) == is_text(classes):
                names.append(pos_label)
            elif usual:
                names = sorted({*names, 0 if names[0] == 1 else 1})
            else:
                names.insert(0, "not " + names[0] if is_text(classes) else names[0] - 1)
        if pos_label is not None and pos_label not in names:
            raise ValueError(
                f"pos_label={pos_label!r} is not among the labels {classes.tolist()}. "
                "Pass one of them."
            )
        if names[0] == (prefer if pos_label is None else pos_label):
            names.reverse()
        known = pos_label is not None or usual or (set(names) == {1, 2} and len(classes) == 2)
        return cls(Task.BINARY, np.array(names), known)

    @property
    def labels(self) -> Array:
        """The label of each code."""
        assert self.classes is not None
        return np.array([*self.classes, *self.outsiders]) if self.outsiders else self.classes

    @property
    def is_categorical(self) -> bool:
        if self.classes is None:
            return self.task == Task.MULTILABEL
        return is_text(self.classes) or len(self.classes) <= MOST_CLASSES

    @property
    def note(self) -> str:
        """Names the positive class where a reader could not guess it."""
        if self.task != Task.BINARY or not self.positive_known:
            return ""
        negative, positive = self.labels[:2].tolist()
        guessable = positive == 1 and negative in (-1, 0)
        return "" if guessable else f"The positive class is {positive!r}."

    def require_positive(self, name: str) -> None:
        if not self.positive_known:
            labels = self.labels[:2].tolist()
            raise ValueError(
                f"{name} needs a positive class, and the labels are {labels}. "
                f"Name it, as in pos_label={labels[1]!r}."
            )

    def admit(self, predicted: Array) -> "Target":
        """With a code for each predicted label, such as one that marks outliers."""
        if self.classes is None:
            return self
        unknown = self.decode(self.encode(predicted)) != predicted
        if not unknown.any():
            return self
        return replace(self, outsiders=(*self.outsiders, *np.unique(predicted[unknown]).tolist()))

    def encode(self, values: Array) -> Array:
        if self.classes is None:
            return values.astype(float, copy=False) if self.task == Task.REGRESSION else values
        labels = self.labels
        if len(labels) == 2:
            return (values == labels[1]).view(np.int8)
        values, order = values.astype(np.result_type(values, labels), copy=False), labels.argsort()
        return order.take(labels[order].searchsorted(values), mode="clip").astype(np.int32)

    def decode(self, codes: Array) -> Array:
        return codes if self.classes is None else self.labels[codes]

    def align(self, scores: Array, columns: Array, missing: float) -> Array:
        """One column a class, or the positive class's alone, from a model that knows ``columns``.

        A vector is the decision function of two classes.
        """
        assert self.classes is not None
        scores = scores if scores.dtype.kind == "f" else scores.astype(float)
        if scores.ndim == 1 or scores.shape[1] == len(columns) - 1 == 1:
            scores = np.column_stack([-scores, scores])
        if scores.shape[1] != len(columns):
            raise ValueError(
                f"Got {scores.shape[1]} columns of scores for the {len(columns)} classes "
                f"{columns[:5].tolist()}. There must be one column a class, in sorted order."
            )
        if self.task == Task.BINARY:
            at = (columns == self.classes[1]).nonzero()[0]
            return scores[:, at[0]].copy() if len(at) else np.full(len(scores), missing)
        aligned = np.full((len(scores), len(self.classes)), missing, scores.dtype)
        aligned[:, self.encode(columns)] = scores
        return aligned


ZERO_ONE = Target(Task.BINARY, np.arange(2))
