"""A fixed test set: the test rows' sampling error, widened by that of the training rows."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from skboot._data.arrays import take
from skboot._evaluate.predictions import row_losses
from skboot._evaluate.testset import evaluate_test_set
from skboot._fitting.scoring import call_scorer
from skboot._fitting.study import Fits, Study
from skboot._inference.distributions import Clipped, Widened
from skboot._inference.estimate import Estimate, defined, pair_spreads, spread
from skboot._metrics.function import Function
from skboot._metrics.table import Metric
from skboot._metrics.target import Cases
from skboot._results.assemble import Finding
from skboot._sampling.schemes import make_scheme
from skboot._typing import Array


def _score(metric: Metric, estimator: Any, X: Any, y: Any, rows: Array, weights: Any) -> float:
    return call_scorer(metric, estimator, take(X, rows), take(y, rows), sample_weight=weights)


def evaluate_fixed(
    study: Study, fits: list[Fits], scores: Array, n_jobs: int | None
) -> list[Finding]:
    job, plan, data = study.job, study.plan, study.job.test_data
    finals = [each.final for each in fits if each.final]
    rows, weights = finals[0].test, take(data.weights, finals[0].test)
    models = [Cases(job.target, job.coded[rows], final.responses) for final in finals]
    groups = study.test_groups if plan.test is None else take(plan.units.groups, rows)
    scheme = make_scheme(len(rows), groups, None, plan.block_size, lambda: row_losses(models))

    def function(metric: Metric, model: int) -> Function:
        X = data.inputs(rows, plan.pool, job.models[model].pairwise)
        score = partial(_score, metric, finals[model].estimator, X, take(data.y, rows))
        return Function(score, weights, job.target.kind == "binary")

    findings = evaluate_test_set(
        models,
        study.metrics,
        function,
        scheme,
        weights,
        n_resamples=2000 if all(metric.kernel for metric in study.metrics) else 500,
        method="auto",
        seed=study.seed,
        n_jobs=n_jobs,
        jackknife=False,
    )
    # Fits on distinct rows vary less than fits on true resamples.
    share = np.mean([each.n_train for each in fits[0].resamples]) / len(plan.pool)
    stretch = math.sqrt(share / (1 - share)) if study.distinct and share < 1 else 1.0
    for finding, own in zip(findings, scores, strict=True):
        bounds, contrasts = (finding.metric.low, finding.metric.high), finding.contrasts
        trained = stretch * np.nan_to_num([spread(draws) for draws in own])
        for i, (found, error) in enumerate(zip(finding.estimates, trained.tolist(), strict=True)):
            confidence = Widened(found.confidence, found.value, error, max(len(defined(own[i])), 1))
            finding.estimates[i] = Estimate(
                found.value,
                math.hypot(found.standard_error, error),
                own[i],
                Clipped(confidence, bounds),
                "train and test",
                {"train_variance": error**2, "test_variance": found.standard_error**2},
            )
        finding.contrasts = replace(
            contrasts,
            errors=np.hypot(contrasts.errors, trained),
            draws=own,
            pair_errors=np.hypot(
                contrasts.pair_errors, stretch * np.nan_to_num(pair_spreads(own)[0])
            ),
            method="train and test",
        )
    return findings
