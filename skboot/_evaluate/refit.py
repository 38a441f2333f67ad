"""From the outcomes of refits to findings, by the method that was asked for."""

import numpy as np

from skboot._evaluate.fixed import evaluate_fixed
from skboot._evaluate.out_of_bag import OutOfBag
from skboot._evaluate.scores import Design, from_scores
from skboot._fitting.study import Fits, Study
from skboot._inference.classical import classical
from skboot._inference.contrasts import Contrasts
from skboot._inference.estimate import mean, pair_spreads
from skboot._metrics.table import Metric
from skboot._results.assemble import Finding, Findings
from skboot._typing import Array


def _percentiles(metric: Metric, scores: Array, seed: int) -> Finding:
    estimates = [
        classical("percentile", mean(own), own, (metric.low, metric.high)) for own in scores
    ]
    values, errors = np.array([(each.value, each.error) for each in estimates]).T
    span, pairs = metric.high - metric.low, pair_spreads(scores)[0]
    contrasts = Contrasts(values, errors, scores, pairs, np.inf, "percentile", span, seed)
    return Finding(metric, estimates, contrasts)


def evaluate_fits(study: Study, fits: list[Fits], n_jobs: int | None) -> Findings:
    plan, metrics = study.plan, study.metrics
    if not metrics:
        return Findings(
            [], "No scores: the estimator has no score method, and scoring is None.", []
        )
    scores = np.array([[outcome.scores for outcome in each.resamples] for each in fits])
    scores = np.ascontiguousarray(scores.transpose(2, 0, 1))
    notes = [study.job.target.note if any(metric.one_sided for metric in metrics) else ""]
    if plan.kind == "folds":
        tested, trained = np.sum(
            [(len(each.test), each.n_train) for each in fits[0].resamples], axis=0
        )
        design = Design("folds", tested / trained)
        each = [
            from_scores(m, own, design, study.seed) for m, own in zip(metrics, scores, strict=True)
        ]
        description = design.description
    elif study.method == "percentile":
        each = [_percentiles(m, own, study.seed) for m, own in zip(metrics, scores, strict=True)]
        description = Design(plan.kind).description
    elif plan.kind == "fixed":
        each = evaluate_fixed(study, fits, scores, n_jobs)
        description = (
            "Score on new data like the test set, allowing for the sampling of both the training "
            f"and the test rows ({plan.n_splits:,} refits)."
        )
    else:
        out_of_bag = OutOfBag(study, fits, scores)
        each = [out_of_bag.finding(m) for m in range(len(metrics))]
        description = (
            f"Score on new data of the model trained on all {plan.units.description} "
            f"({plan.n_splits:,} resamples)."
        )
        pairs = [
            (m, c) for m, centres in zip(metrics, out_of_bag.centres, strict=False) for c in centres
        ]
        if unpooled := {repr(m.name) for m, c in pairs if m.scorer and np.isnan(c.repeats).all()}:
            notes.append(
                f"For {', '.join(sorted(unpooled))}, predictions cannot be pooled over folds, so the "
                "estimate is the mean out-of-bag score, of models with fewer training rows."
            )
    if study.protected and not study.cross_validated and plan.kind != "folds":
        notes.append(
            "Fitted on distinct rows, since copies would leak into the estimator's own splits."
        )
    return Findings(each, description, notes, [len(each.errors) for each in fits])
