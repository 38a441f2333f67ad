"""The work on one split: fit each model, predict, and score."""

import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from skboot._data.arrays import take
from skboot._data.inputs import Data
from skboot._fitting.model import Model
from skboot._fitting.scoring import call_scorer, respond, wanted_by
from skboot._metrics.kernel import Kernels
from skboot._metrics.table import Metric
from skboot._metrics.target import Cases, Target
from skboot._typing import Array


@dataclass
class Task:
    """``role`` is "resample", "fold" or "final"."""

    role: str
    train: Array
    test: Array
    seed: int
    fitted: Any = None  # the estimator, if it has been fitted already


@dataclass
class Outcome:
    """One model on one split. Scores have their natural sign and are NaN where undefined."""

    test: Array
    scores: Array  # shape (metrics,)
    n_train: int = 0  # distinct rows
    gradients: list[Array | None] = field(default_factory=list)  # by the test rows' weights
    optimism: Array | None = None  # the score on the resample less that on all rows
    responses: dict[str, Array] = field(default_factory=dict)
    outputs: dict[str, Array] = field(default_factory=dict)  # uncoded, for scorers
    classes: Any = None
    estimator: Any = None
    extra: Any = None
    error: Exception | None = None
    scorer_errors: dict[int, Exception] = field(default_factory=dict)


@dataclass
class Job:
    models: list[Model]
    data: Data
    test_data: Data
    target: Target
    metrics: list[Metric]
    gradients: bool = False
    optimism: bool = False
    inspect: Callable[[Any, "Job", Task], Any] | None = None

    def __post_init__(self) -> None:
        values = self.test_data.values
        self.coded = np.empty(self.test_data.n) if values is None else self.target.encode(values)

    def __sizeof__(self) -> int:
        # Dask sends a large argument once, and a small one with every task.
        return max(8 * self.data.n, sys.getsizeof(self.data.X), 10_000)


def run_task(job: Job, task: Task) -> list[Outcome]:
    with np.errstate(all="ignore"):
        return [_run(job, model, task) for model in job.models]


def _run(job: Job, model: Model, task: Task) -> Outcome:
    train, test, data = task.train, task.test, job.test_data
    counts = np.bincount(train, minlength=job.data.n)
    outcome = Outcome(test, np.full(len(job.metrics), np.nan), int(np.count_nonzero(counts)))
    try:
        estimator = model.fit(job.data, train, task.seed)[0] if task.fitted is None else task.fitted
        if job.inspect and task.role == "resample":
            outcome.extra = job.inspect(estimator, job, task)
        X = partial(data.inputs, test, train, model.pairwise)
        outcome.responses = respond(estimator, X, job.target, wanted_by(job.metrics))
        if job.optimism and task.role == "resample":
            rows = np.arange(data.n)
            everything = partial(data.inputs, rows, train, model.pairwise)
            responses = respond(estimator, everything, job.target, wanted_by(job.metrics))
            both = _kernel_scores(job, rows, responses, np.stack([counts, np.ones(data.n)]))
            both[:, 0] = _scorer_scores(job, model, estimator, train, train, both[:, 0], outcome)
            both[:, 1] = _scorer_scores(job, model, estimator, rows, train, both[:, 1], outcome)
            outcome.optimism = both[:, 0] - both[:, 1]
    except Exception as error:  # the estimator's own; counted, and raised if every fit fails
        outcome.error = error
        return outcome
    if task.role == "fold":  # folds are scored later, pooled
        _keep_outputs(job, estimator, X, outcome)
    else:
        gradients = outcome.gradients if job.gradients and task.role == "resample" else None
        ones = np.ones((1, len(test)))
        outcome.scores = _kernel_scores(job, test, outcome.responses, ones, gradients)[:, 0]
    outcome.scores = _scorer_scores(job, model, estimator, test, train, outcome.scores, outcome)
    if task.role == "final":
        outcome.estimator = estimator
    elif task.role == "resample":
        outcome.responses = {}
    return outcome


def _kernel_scores(
    job: Job, rows: Array, responses: dict[str, Array], counts: Array, gradients: Any = None
) -> Array:
    cases = Cases(job.target, job.coded[rows], responses)
    weights = counts * job.test_data.weight(rows)
    kernels = {i: metric.kernel(cases) for i, metric in enumerate(job.metrics) if metric.kernel}
    scores = np.full((len(job.metrics), len(counts)), np.nan)
    scores[list(kernels)] = Kernels(list(kernels.values()))(weights)
    if gradients is not None:
        for i, score in enumerate(scores[:, 0]):
            gradients.append(kernels[i].gradient(weights[0]) if np.isfinite(score) else None)
    return scores


def _scorer_scores(
    job: Job, model: Model, estimator: Any, rows: Array, train: Array, scores: Array, out: Outcome
) -> Array:
    """``scores``, with those of the metrics that have no kernel filled in."""
    data = job.test_data
    for i, metric in enumerate(job.metrics):
        if metric.scorer:
            X = data.inputs(rows, train, model.pairwise)
            y, weights = take(data.y, rows), take(data.weights, rows)
            try:
                scores[i] = call_scorer(metric, estimator, X, y, sample_weight=weights)
            except Exception as error:  # undefined here; raised if it is undefined everywhere
                out.scorer_errors[i] = error
    return np.where(np.isfinite(scores), scores, np.nan)


def _keep_outputs(job: Job, estimator: Any, X: Callable[[], Any], outcome: Outcome) -> None:
    if any(metric.scorer for metric in job.metrics):
        outcome.classes = getattr(estimator, "classes_", None)
        for method in "predict", "predict_proba", "decision_function":
            with suppress(Exception):  # no scorer may need this method
                outcome.outputs[method] = np.asarray(getattr(estimator, method)(X()))
