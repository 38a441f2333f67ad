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
    values, errors = np.array([(each.value, each.standard_error) for each in estimates]).T
    span, pairs = metric.high - metric.low, pair_spreads(scores)[0]
    contrasts = Contrasts(values, errors, scores, pairs, np.inf, "percentile", span, seed)
    return Finding(metric, estimates, contrasts)


def _unpooled_note(out_of_bag: OutOfBag) -> str:
    names = [
        repr(metric.name)
        for metric, centres in zip(out_of_bag.study.metrics, out_of_bag.centres, strict=False)
        if metric.scorer and any(np.isnan(centre.repeats).all() for centre in centres)
    ]
    return bool(names) * (
        f"For {', '.join(names)}, predictions cannot be pooled over folds, so the estimate is "
        "the mean out-of-bag score, of models with fewer training rows."
    )


def evaluate_fits(study: Study, fits: list[Fits], n_jobs: int | None) -> Findings:
    plan, job, count = study.plan, study.job, len(study.metrics)
    if not count:
        return Findings([], "No scores: the estimator has no score method.", [])
    scores = np.array([[outcome.scores for outcome in each.resamples] for each in fits])
    scores = np.ascontiguousarray(scores.transpose(2, 0, 1))
    job.metrics = [
        metric.widen_bounds(own) for metric, own in zip(job.metrics, scores, strict=True)
    ]
    scored = list(zip(study.metrics, scores, strict=False))
    notes = [job.target.note if any(metric.uses_pos_label for metric in study.metrics) else ""]
    if plan.kind == "folds":
        sizes = np.sum([(len(each.test), each.n_train) for each in fits[0].resamples], axis=0)
        design = Design("folds", sizes[0] / sizes[1])
        each = [from_scores(metric, own, design, study.seed) for metric, own in scored]
        description = design.description
    elif study.method == "percentile":
        each = [_percentiles(metric, own, study.seed) for metric, own in scored]
        description = Design(plan.kind).description
    elif plan.kind == "fixed":
        each = evaluate_fixed(study, fits, scores, n_jobs)
        description = (
            "Score on new data like the test set, allowing for the sampling of both the training "
            f"and the test rows ({plan.n_splits:,} refits)."
        )
    else:
        out_of_bag = OutOfBag(study, fits, scores)
        each = [out_of_bag.finding(m) for m in range(count)]
        description = (
            f"Score on new data of the model trained on all {plan.units.description} "
            f"({plan.n_splits:,} resamples)."
        )
        notes.append(_unpooled_note(out_of_bag))
    if study.protected and not study.cross_validated and plan.kind != "folds":
        notes.append("Fitted on distinct rows: copies would leak into the estimator's own splits.")
    return Findings(each, description, notes, [len(each.errors) for each in fits])
