"""Which class each column of scores stands for, and whether predicted labels are those of y."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import numpy as np

from skboot._data.arrays import as_array
from skboot._data.target import MOST_CLASSES, is_text
from skboot._typing import Array, Label, Rows

ROUNDING = 0.02  # how far printed probabilities may be from summing to 1
NAME_THE_COLUMNS = "Name the class of each column in order, as in labels=model.classes_"


def shown(labels: Array | Sequence[Label]) -> str:
    names = labels.tolist() if isinstance(labels, np.ndarray) else list(labels)
    return str(names) if len(names) <= 10 else f"{str(names[:10])[:-1]}, ...]"


def sums_to_one(table: Array) -> bool:
    return bool(table.min() >= 0 and table.max() <= 1 and abs(table.sum(1) - 1).max() < ROUNDING)


def read_labels(labels: Rows, true: Array) -> Array:
    """The argument ``labels``, which must list each of the classes in ``true``."""
    classes = as_array("labels", labels)
    if classes.ndim != 1 or len(classes) < 2 or len(set(classes.tolist())) < len(classes):
        raise ValueError(f"labels must list two classes or more, each once; got {labels!r:.80}.")
    if not set(true.tolist()) <= set(classes.tolist()):
        raise ValueError(
            f"y_true holds {shown(true)}, but labels={shown(classes)}. "
            "List every class, spelled as in y_true."
        )
    return classes


def column_names(frame: Any) -> list[Label] | None:
    """None for an array, and for the numbering that a frame gets when it is given no names."""
    columns = getattr(frame, "columns", None)
    if columns is None:
        return None
    names, positions = list(columns), range(len(columns))
    numbered = hasattr(columns, "step") and names == list(positions)  # pandas' RangeIndex
    return None if numbered or names == [f"column_{i}" for i in positions] else names


def _spelling(label: Label) -> str | float:
    """The same for a label and for what a file's header or a change of case makes of it."""
    text = str(label).strip().casefold()
    try:
        number = float({"false": "0", "true": "1"}.get(text, text))
    except ValueError:
        return text
    return number if np.isfinite(number) else text


def _shared(texts: Sequence[str]) -> int:
    """The length of the common prefix."""
    return len(list(takewhile(lambda letters: len(set(letters)) == 1, zip(*texts, strict=False))))


def _stems(names: Sequence[Label], true: Array) -> list[list[Label]]:
    """The names without each prefix and suffix that they share, as in "p_low", barest first."""
    texts = [str(name) for name in names]
    head, tail = _shared(texts), _shared([text[::-1] for text in texts])
    if not is_text(true):  # the digits that numbers share belong to them
        head = len(texts[0][:head].rstrip("0123456789"))
    return [
        [text[start : len(text) - end] for text in texts]
        for start in range(head, -1, -1)
        for end in range(tail, -1, -1)
    ]


def classes_named(names: Sequence[Label], true: Array) -> Array | None:
    """The class that each name spells, if all the classes in ``true`` are among them."""
    exact = {label: label for label in true.tolist()}
    spelled = {_spelling(label): label for label in exact}
    classes = [exact.get(name, spelled.get(_spelling(name))) for name in names]
    if not set(exact) <= set(classes):
        return None
    for i, name in enumerate(names):
        if classes[i] is None:  # a class that this sample lacks
            number = _spelling(name)
            if is_text(true):
                classes[i] = str(name)
            elif isinstance(number, float) and number.is_integer():
                classes[i] = int(number)
            else:
                return None
    return np.array(classes) if len(set(classes)) == len(names) else None


def classes_of_frame(
    argument: str, names: Sequence[Label], table: Array, true: Array
) -> Array | None:
    """The classes of a frame's columns; None if the names say nothing against the sorted order."""
    is_proba = sums_to_one(table)
    # With two classes, one column is enough for a model.
    one_model = is_proba or len(true) > 2
    stems = _stems(names, true) if one_model else []
    for spelling in names, *stems:
        classes = classes_named(spelling, true)
        # A further column that is no probability could be anything, such as an id.
        if classes is not None and (is_proba or len(classes) == len(true)):
            return classes
    spellings = set(map(_spelling, true.tolist()))
    unrelated = not is_text(true) and spellings.isdisjoint(map(_spelling, names))
    numbered = any(list(map(_spelling, each)) == list(range(len(names))) for each in stems)
    if one_model and (unrelated or numbered):
        return None
    several = "" if one_model else " If they are models, use compare_predictions, or pass a dict."
    raise ValueError(
        f"{argument} has the columns {shown(names)}, but the classes in y_true are {shown(true)}. "
        f"{NAME_THE_COLUMNS}.{several}"
    )


def classes_of_table(argument: str, table: Array, y: Array, true: Array, seen: Array) -> Array:
    """The classes of unnamed columns, sorted. ``seen`` adds to ``true`` all other known labels."""
    count = table.shape[1]
    for classes in true, seen:
        if len(classes) == count:
            return classes
    # A small test set may lack a class, which leaves a gap in whole numbers.
    if not is_text(seen) and 2 < len(true) <= len(seen) < count:
        first, last = int(seen[0]), int(seen[-1])
        if last - first + 1 == count:
            return np.arange(first, last + 1)
        if first == 0 and last < count:
            # Classes count from 0 by custom, unless the scores suggest that they start below it.
            rows, codes = np.arange(len(y)), y.astype(np.intp)
            fits = [table[rows, codes + shift].mean() for shift in range(count - last)]
            if np.argmax(fits) == 0:
                return np.arange(count)
    raise ValueError(
        f"{argument} has {count} columns of scores, but y_true holds the {len(true)} classes "
        f"{shown(true)}. There must be one column a class. {NAME_THE_COLUMNS}."
    )


def check_same_coding(argument: str, true: Array, predicted: Array) -> None:
    """Refuse predicted labels that look like another spelling of the true ones.

    Both hold sorted, distinct labels. A further label, such as one for outliers, is no such sign.
    """
    own, theirs = set(true.tolist()), set(predicted.tolist())
    if theirs <= own or is_text(true) != is_text(predicted):
        return
    if is_text(true):
        recoded = not set(map(_spelling, own)).isdisjoint(map(_spelling, theirs - own))
    elif len(own | theirs) > MOST_CLASSES:  # these may be amounts
        return
    else:
        shifted = len(own) == len(theirs) > 1 and np.ptp(predicted.astype(float) - true) == 0
        recoded = bool(shifted)
    disjoint = own.isdisjoint(theirs) and min(len(own), len(theirs)) > 1
    if recoded or disjoint or len(own) == len(theirs) == 2:
        raise ValueError(
            f"y_true holds the labels {shown(true)}, but {argument} holds {shown(predicted)}. "
            "Spell them alike. If all of these are classes, list them in labels; if they are "
            "clusters or amounts, name metrics that suit those."
        )
