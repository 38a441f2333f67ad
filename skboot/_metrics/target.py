"""The true values and the predictions, coded the way the kernels take them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from skboot._metrics.confusion import indicators
from skboot._typing import Array


def distinct(labels: Array) -> Array:
    """``np.unique``, without a sort for the usual 0/1 labels."""
    if labels.dtype.kind in "biu" and labels.min() == 0 and labels.max() == 1:
        return np.arange(2).astype(labels.dtype)
    return np.unique(labels)


def is_text(labels: Array) -> bool:
    return labels.dtype.kind not in "biuf"


@dataclass
class Target:
    """What is predicted. ``kind`` is "binary", "multiclass", "regression" or "other"."""

    kind: str
    classes: Array | None = None  # for two classes: negative, positive
    positive_known: bool = True

    @classmethod
    def of_labels(cls, *labels: Array, pos_label: Any = None, prefer: Any = None) -> "Target":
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
            return cls("multiclass", classes)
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
        return cls("binary", np.array(names), known)

    @property
    def note(self) -> str:
        """Names the positive class where a reader could not guess it."""
        if (
            self.classes is None
            or self.kind != "binary"
            or set(self.classes.tolist()) <= {-1, 0, 1}
        ):
            return ""
        return f"The positive class is {self.classes.tolist()[1]!r}."

    def encode(self, values: Array) -> Array:
        if self.classes is None:
            return values.astype(float, copy=False) if self.kind == "regression" else values
        if self.kind == "binary":
            return (values == self.classes[1]).view(np.int8)
        return self.classes.searchsorted(values)

    def align(self, scores: Array, columns: Array, missing: float) -> Array:
        """One column a class, or the positive class's alone, from a model that knows ``columns``.

        A vector is the decision function of two classes.
        """
        assert self.classes is not None
        scores = np.asarray(scores, dtype=float)
        if scores.ndim == 1 or scores.shape[1] == len(columns) - 1 == 1:
            scores = np.column_stack([-scores, scores])
        if scores.shape[1] != len(columns):
            raise ValueError(
                f"Got {scores.shape[1]} columns of scores for the {len(columns)} classes "
                f"{columns[:5].tolist()}. There must be one column a class, in sorted order."
            )
        if self.kind == "binary":
            at = (columns == self.classes[1]).nonzero()[0]
            return scores[:, at[0]].copy() if len(at) else np.full(len(scores), missing)
        aligned = np.full((len(scores), len(self.classes)), missing)
        aligned[:, self.encode(columns)] = scores
        return aligned


@dataclass
class Cases:
    """Coded true values, and one model's responses for them.

    The responses are "label", "score" (any ranking), "proba" and "value" (regression).
    """

    target: Target
    y: Array
    responses: dict[str, Array]

    @cached_property
    def confusion(self) -> Any:
        assert self.target.classes is not None
        return indicators(self.y, self.responses["label"], len(self.target.classes))
