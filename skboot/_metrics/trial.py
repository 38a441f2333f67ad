"""Made-up predictions for real true values, on which to try a callable."""

from collections.abc import Collection

import numpy as np
from scipy import special

from skboot._data.predictions import Observations
from skboot._data.responses import DECISION, METHODS, PREDICT, PROBA
from skboot._data.target import Task
from skboot._metrics.sample import Sample
from skboot._typing import Array

TRIAL_ROWS = 200
CERTAIN = 20.0  # a logit that leaves next to no doubt


def trial_sample(observed: Observations, methods: Collection[str]) -> Sample:
    """Predictions of middling quality, free of ties, for a few of the rows."""
    rng, y = np.random.default_rng(0), observed.y
    assert y is not None
    rows = np.resize(rng.permutation(observed.n), TRIAL_ROWS)
    if observed.target.classes is not None:  # so that rare classes count too
        rows = np.append(rows, np.unique(y, return_index=True)[1].repeat(4))
    observed, y = observed.take(rows), y[rows]
    if observed.target.task == Task.SURVIVAL:
        order = y["time"].argsort().argsort() / len(y)
        responses = dict.fromkeys(METHODS, special.expit(rng.normal(size=len(y)) - 3 * order))
    elif observed.target.task == Task.REGRESSION:
        share = rng.uniform(0, 0.8, y.shape)  # a mixture stays within the range of y
        responses = dict.fromkeys(METHODS, (1 - share) * y + share * rng.permutation(y))
    elif observed.target.task == Task.OTHER:
        responses = {PREDICT: np.where(rng.random(y.shape) < 0.7, y, rng.permutation(y))}
    else:
        marks = _marks(observed)
        responses = _from_logits(observed, marks + rng.normal(size=marks.shape))
    return Sample(observed, {m: values for m, values in responses.items() if m in methods})


def perfect_responses(observed: Observations) -> dict[str, Array]:
    assert observed.y is not None
    if observed.target.task in (Task.BINARY, Task.MULTICLASS, Task.MULTILABEL):
        return _from_logits(observed, 2 * CERTAIN * _marks(observed))
    # A score, or a survival model's risk, could run either way.
    return {} if observed.target.task == Task.SURVIVAL else {PREDICT: observed.y}


def distorted(trial: Sample) -> list[dict[str, Array]]:
    """Good predictions that are too timid, too bold, too high or too low."""
    observed, y = trial.observed, trial.y
    if observed.target.task == Task.REGRESSION:
        centre, spread = y.mean(0), y.std(0)
        values = (y + centre) / 2, 2 * y - centre, y + spread, y - spread
        return [dict.fromkeys(METHODS, each) for each in values]
    if observed.target.task == Task.OTHER:
        return []
    marks = _marks(observed)
    logits = marks + np.random.default_rng(0).normal(0, 0.5, marks.shape)
    return [
        _from_logits(observed, each) for each in (logits / 4, 8 * logits, logits + 1, logits - 1)
    ]


def _marks(observed: Observations) -> Array:
    """A half for a row's own class, and minus a half for the others."""
    y, classes = observed.y, observed.target.classes
    assert y is not None
    if classes is None or len(classes) == 2:
        return y - 0.5
    return (y[:, None] == np.arange(len(classes))) - 0.5


def _from_logits(observed: Observations, logits: Array) -> dict[str, Array]:
    if observed.target.task == Task.MULTICLASS:
        return {PREDICT: logits.argmax(1), PROBA: special.softmax(logits, 1), DECISION: logits}
    return {PREDICT: (logits > 0).astype(np.int8), PROBA: special.expit(logits), DECISION: logits}
