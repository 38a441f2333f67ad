"""Get the positive class to a callable, which may know the labels, or only their order."""

import math
from dataclasses import replace

import numpy as np

from skboot._data.responses import PREDICT
from skboot._data.target import Task
from skboot._metrics.function import UNDEFINED, Adapter, SklearnScorer, parameters_of
from skboot._metrics.sample import Sample

_FOREIGN = (1_000_003, 1_000_004)  # labels that no callable knows, in rising order


def with_positive(name: str, adapter: Adapter, trial: Sample) -> Adapter:
    """A callable sees the user's labels, unless 0 and 1 are what tells it the positive class."""
    target, function = trial.target, adapter.function
    if target.task != Task.BINARY or target.labels.tolist() == [0, 1] or target.outsiders:
        return adapter
    negative, positive = target.labels.tolist()
    if isinstance(function, SklearnScorer):
        if "pos_label=" in repr(function):  # no trial can tell a stated 1 from the default
            return adapter
    elif "pos_label" in (stated := {**getattr(function, "keywords", {}), **adapter.options}):
        own = stated["pos_label"]
        if own != positive and trial.method != PREDICT:
            raise _other_class(name, own, positive)
        return adapter
    elif "labels" in stated and trial.method != PREDICT and _is_sklearns(function):
        # It would sort the labels, and take the scores for those of the last.
        return replace(adapter, labels=np.arange(2), options={**adapter.options, "labels": [0, 1]})
    elif "pos_label" in parameters_of(function):
        target.require_positive(repr(name))
        return replace(adapter, options={**adapter.options, "pos_label": positive})
    elif adapter.is_scorer:  # it picks its own column of the model's output
        return adapter

    def value(*labels: object) -> float:
        try:
            return math.fsum(replace(adapter, labels=np.array(labels))(trial).values())
        except (*UNDEFINED, TypeError, KeyError):
            return math.nan

    own, coded = value(negative, positive), value(0, 1)
    if math.isnan(coded) or math.isclose(own, coded):
        knows_labels = math.isnan(coded)
    else:
        foreign = value(*(_FOREIGN if negative < positive else _FOREIGN[::-1]))
        knows_labels = not (math.isnan(own + foreign) or math.isclose(own, foreign))
        if not knows_labels:
            target.require_positive(repr(name))
            return replace(adapter, labels=np.arange(2))
    if trial.method != PREDICT and not adapter.is_scorer:
        target.require_positive(repr(name))
    if knows_labels and trial.method != PREDICT and not math.isnan(own):
        other = "?" if isinstance(positive, str) else _FOREIGN[0]
        if not math.isclose(value(other, positive), own):
            if (negative, positive) == (1, 0):  # it computes with y, and 1 stands for the event
                return replace(adapter, labels=np.arange(2))
            if math.isclose(value(negative, other), own) and not adapter.sorts_labels:
                raise _other_class(name, negative, positive)
    return adapter


def _is_sklearns(function: object) -> bool:
    return getattr(getattr(function, "func", function), "__module__", "").startswith("sklearn.")


def _other_class(name: str, own: object, positive: object) -> ValueError:
    return ValueError(
        f"{name!r} takes {own!r} as the event, but would get the scores of {positive!r}, the "
        f"positive class. Pass pos_label={own!r}."
    )
