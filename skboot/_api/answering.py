"""Score a record's predictions, and infer by the method that its design calls for."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from skboot._api.describing import of_model, shared_design
from skboot._api.record import Record
from skboot._data.arrays import as_codes
from skboot._data.predictions import Probe, Role
from skboot._data.responses import PREDICT
from skboot._data.target import Task
from skboot._inference.contrasts import Inferred
from skboot._inference.fixed_test import add_seeds, add_training
from skboot._inference.holdout import infer_test_set
from skboot._inference.out_of_bag import infer_out_of_bag
from skboot._inference.split_scores import from_split_scores, percentiles
from skboot._metrics.metric import Metric
from skboot._metrics.names import guide_for
from skboot._results.assemble import Answer, Answers
from skboot._sampling.design import Design, Kind
from skboot._sampling.evidence import Evidence
from skboot._sampling.schemes import Units
from skboot._scoring.corrections import corrected
from skboot._scoring.cross_validated import cross_validated
from skboot._scoring.evidence import evidence_behind, scale_of
from skboot._scoring.holdout import longest_of, score_test_set
from skboot._scoring.scores import HoldoutScores, RefitScores
from skboot._scoring.seeds import between_runs
from skboot._scoring.splits import ModelOnSplits, stored_scores

GRADIENTS = 2**23  # held at once: with more predictions than this, metrics take turns

ByModel = Sequence[Sequence[Metric]]


def answer(record: Record, metrics: ByModel, n_jobs: int | None) -> Answers:
    design = record.design
    models = [ModelOnSplits(record.observed, fits, design) for fits in record.models.values()]
    # The folds of a part of the rows are too small to be scored one by one.
    pools = design.kind == Kind.ROLLING or (
        design.kind == Kind.FOLDS and record.positions is not None
    )
    schemes: Sequence[Units | None] = [None] * len(models)
    if pools:
        found, schemes = _pooled(record, models, metrics, n_jobs)
    elif design.kind == Kind.TEST_SET:
        found, schemes = _on_test_set(models, metrics, n_jobs)
    elif design.kind == Kind.FOLDS or design.method == "percentile":
        found = list(_from_split_scores(models, metrics))
    elif design.kind == Kind.FIXED_TEST:
        tested, schemes = _on_test_set(models, metrics, n_jobs)
        found = list(_with_training(tested, models, metrics))
    else:
        found = list(_out_of_bag(models, metrics))
    each = [
        Answer(
            same[0].on_rows(record.observed),
            inferred,
            [m.n_failed(own) for m, own in zip(models, same, strict=True)],
        )
        for inferred, same in zip(found, zip(*metrics, strict=True), strict=True)
    ]
    accounts = [
        of_model(record, model.fits, own, scheme)
        for model, own, scheme in zip(models, metrics, schemes, strict=True)
    ]
    return Answers(each, accounts, shared_design(accounts, record))


def _on_test_set(
    models: Sequence[ModelOnSplits], metrics: ByModel, n_jobs: int | None
) -> tuple[list[Inferred], list[Units]]:
    """Also how each model's rows were resampled."""
    finals = [model.fits.of(Role.FINAL)[0] for model in models]
    design = models[0].design
    if len(finals[0].rows) < design.n_rows:
        design = design.take(finals[0].rows)
    samples = [model.sample(final) for model, final in zip(models, finals, strict=True)]
    with_kernels = [[metric for metric in own if not metric.stored] for own in metrics]
    own, shared, schemes = score_test_set(samples, with_kernels, design, n_jobs)
    scored = zip(zip(*own, strict=True), zip(*shared, strict=True), strict=True)
    found = []
    for metric in metrics[0]:
        if metric.stored:
            scale, evidence = (
                scale_of(metric),
                evidence_behind(None, samples[0], longest_of(schemes)),
            )
            stored = [
                HoldoutScores(
                    stored_scores(metric, final)[0],
                    stored_scores(metric, final, Probe.RESAMPLED),
                    scale,
                    evidence,
                )
                for final in finals
            ]
        alone, together = (stored, stored) if metric.stored else next(scored)
        found.append(infer_test_set(alone, together, design.method, design.seed))
    if samples[0].target.task == Task.SCORES and any(
        s.responses[PREDICT].shape[1] > 1 for s in samples
    ):
        errors, df = np.array([between_runs(sample, design.units) for sample in samples]).T
        found = [
            add_seeds(each, errors, df, m.bounds) for each, m in zip(found, metrics[0], strict=True)
        ]
    return found, schemes


def _pooled(
    record: Record, models: Sequence[ModelOnSplits], metrics: ByModel, n_jobs: int | None
) -> tuple[list[Inferred], list[Units]]:
    """A scorer that reads the model has only its score on each split."""
    pooled = record.pooled()
    tested = [
        ModelOnSplits(pooled.observed, fits, pooled.design) for fits in pooled.models.values()
    ]
    found, schemes = _on_test_set(
        tested, [[m for m in own if not m.stored] for own in metrics], n_jobs
    )
    of_predictions = iter(found)
    of_splits = _from_split_scores(models, [[m for m in own if m.stored] for own in metrics])
    return [next(of_splits if metric.stored else of_predictions) for metric in metrics[0]], schemes


def _split_scores(models: Sequence[ModelOnSplits], metrics: ByModel) -> np.ndarray:
    """Of shape (metrics, models, splits)."""
    pairs = zip(models, metrics, strict=True)
    return np.stack([model.scores(own, model.resamples) for model, own in pairs], axis=1)


def _from_split_scores(models: Sequence[ModelOnSplits], metrics: ByModel) -> Iterator[Inferred]:
    design, fits = models[0].design, models[0].resamples
    ratio = sum(len(fit.rows) for fit in fits) / sum(fit.n_train for fit in fits)
    for metric, scores in zip(metrics[0], _split_scores(models, metrics), strict=True):
        if design.method == "auto":
            yield from_split_scores(
                scores, metric.bounds, Kind.FOLDS, ratio, design.seed, _of_folds(models, metric)
            )
        else:
            yield percentiles(scores, metric.bounds, design.seed)


def _of_folds(models: Sequence[ModelOnSplits], metric: Metric) -> Evidence:
    """The evidence of all the tested rows together."""
    sample = models[0].pooled_sample()
    kernel = None if metric.stored else metric.kernel_on(sample)
    groups = None if sample.groups is None else as_codes("groups", sample.groups)
    return evidence_behind(kernel, sample, Units(sample.observed.n, groups))


def _with_training(
    tested: Sequence[Inferred], models: Sequence[ModelOnSplits], metrics: ByModel
) -> Iterator[Inferred]:
    stretch = [_stretch(model, models[0].design) for model in models]
    for metric, inferred, scores in zip(
        metrics[0], tested, _split_scores(models, metrics), strict=True
    ):
        yield add_training(inferred, scores, stretch, metric.bounds)


def _stretch(model: ModelOnSplits, design: Design) -> float:
    """Fits on distinct rows vary less than fits on true resamples."""
    share = np.mean([fit.n_train for fit in model.resamples]) / design.n_train
    return math.sqrt(share / (1 - share)) if model.fits.distinct and share < 1 else 1.0


def _out_of_bag(models: Sequence[ModelOnSplits], metrics: ByModel) -> Iterator[Inferred]:
    design = models[0].design
    score = cross_validated if design.cross_validated else corrected
    guides: dict[tuple[int, str], RefitScores] = {}

    def guided(i: int, metric: Metric, scores: RefitScores) -> RefitScores:
        model = models[i]
        guide = None if scores.out_of_bag else guide_for(metric, model.observed, model.fits.methods)
        if guide is None:
            return scores
        if (i, guide.name) not in guides:
            guides[i, guide.name] = score(model, [guide])[0]
        return replace(scores, guide=guides[i, guide.name])

    size = sum(len(each.rows) for model in models for each in model.fits.predictions)
    step = max(GRADIENTS // size, 1)
    for start in range(0, len(metrics[0]), step):
        turn = [own[start : start + step] for own in metrics]
        by_model = [score(model, own) for model, own in zip(models, turn, strict=True)]
        for m in range(len(turn[0])):
            same = [guided(i, turn[i][m], own[m]) for i, own in enumerate(by_model)]
            yield infer_out_of_bag(same, design.method, design.seed)
        del by_model, same  # before the next turn's gradients are made
