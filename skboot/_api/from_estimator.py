"""Check a call that refits, plan its fits, and run them into a record."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skboot._api.record import Record
from skboot._checks import check_choice, check_count, check_level, warn
from skboot._data.arrays import as_codes, as_columns
from skboot._data.inputs import Inputs
from skboot._data.predictions import Observations
from skboot._data.target import Target, Task
from skboot._fitting.cache import Cache, fingerprint
from skboot._fitting.collect import Collector
from skboot._fitting.job import Job
from skboot._fitting.loop import run_fits
from skboot._fitting.model import Model, checked_clone, is_unseeded_splitter, seeded_splitter
from skboot._fitting.routing import GROUPS, WEIGHTS, route
from skboot._metrics.function import ModelScorer
from skboot._metrics.metric import Metric
from skboot._metrics.names import parse, suit
from skboot._metrics.probing import connect, reads_model
from skboot._progress import verbosity
from skboot._sampling.design import CORRECTED, Design
from skboot._sampling.plan import CLASSICAL_RESAMPLES, COMPARISON_FITS, DEFAULT_FITS, Budget, Plan
from skboot._sampling.seeds import root_seed
from skboot._sampling.splitters import BaseBootstrapSplit
from skboot._typing import CV, Columns, Estimator, Label, MemoryLike, Metrics, Rows, Seed

REFIT_METHODS = ("auto", "percentile", *CORRECTED)


@dataclass(frozen=True, kw_only=True)
class RefitOptions:
    """The arguments of ``bootstrap_validate``, as they were given."""

    scoring: Metrics | None
    cv: CV
    groups: Rows | None
    method: str
    sample_weight: Rows | None
    pos_label: Label
    params: Mapping[str, Any] | None
    confidence_level: float
    n_fits: int | None
    memory: MemoryLike
    verbose: int | None
    n_jobs: int | None
    random_state: Seed
    metadata: Columns | None = None
    X_test: Rows | None = None
    y_test: Rows | None = None
    groups_test: Rows | None = None
    sample_weight_test: Rows | None = None
    model_params: Mapping[Label, Mapping[str, Any]] | None = None
    default_resamples: int | None = None  # under "auto", in place of the usual budget


class Refits:
    """Everything about a call that is known before its first fit."""

    def __init__(
        self, estimators: Mapping[Label, Estimator], X: Rows, y: Rows | None, options: RefitOptions
    ) -> None:
        self.names, self.options = list(estimators), options
        self.level, self.cache = check_level(options.confidence_level), Cache.open(options.memory)
        method = check_choice("method", options.method, REFIT_METHODS)
        if options.verbose not in (None, False, True):
            check_count("verbose", options.verbose, 0)
        clones = [checked_clone(estimator) for estimator in estimators.values()]
        params = _with_weights_and_groups(options)
        inputs = Inputs.read(X, y, params.get(WEIGHTS), params.get(GROUPS))
        test = _test_inputs(inputs, options)
        if inputs.weights is not None:
            params[WEIGHTS] = inputs.weights
        scoring, pos_label = _unwrapped(options)
        target = _target(clones, inputs, test, pos_label)

        columns = as_columns(options.metadata, test.n)
        asked = _asked(scoring, clones, target, test, columns)
        requested = {name: params[name] for name in _requested(asked) if name in params}
        columns |= as_columns(requested, test.n)
        self.observed = Observations.of(target, test.n, test.values, test.weights, columns)
        self.metrics = [
            replace(m, stored=(m.name, "")) if m.adapter and reads_model(m, self.observed) else m
            for m in asked
        ]

        entries = (entry for metric in self.metrics for entry in suit(metric, self.observed))
        self._needs = {entry.name: entry.response for entry in entries if entry.response}

        own_params = _own_params(self.names, options.model_params or {})
        fit_params, split_params = route(clones, options.cv, params, own_params, requested)
        models = [Model(e, inputs, own) for e, own in zip(clones, fit_params, strict=True)]
        seed, cv = self._seed(inputs)
        budget = Budget(
            options.n_fits,
            COMPARISON_FITS if len(models) > 1 else DEFAULT_FITS,
            options.default_resamples if method == "auto" else CLASSICAL_RESAMPLES,
        )
        n_test = None if test is inputs else test.n
        self.plan = Plan.make(
            cv, inputs, split_params, target, n_test=n_test, method=method, budget=budget, seed=seed
        )
        resamples = self.plan.resamples
        if resamples.balance and any(model.splits_itself for model in models):
            raise ValueError(
                "balance=True copies rows, and this estimator splits its own training data, so "
                "the copies would leak. Use class_weight='balanced' instead."
            )
        groups = resamples.units.groups
        if test is not inputs:
            if groups is not None and options.groups_test is None:
                warn(
                    "The test rows count as independent. If they come in groups, pass groups_test."
                )
            groups = (
                None
                if options.groups_test is None
                else as_codes("groups_test", options.groups_test)
            )
        design = Design(
            resamples.kind,
            method,
            seed,
            test.n,
            groups,
            block_size=resamples.block_size,
            n_train=len(resamples.pool),
        )
        scorers = {
            m.name: ModelScorer(connect(m, self.observed), self.observed)
            for m in self.metrics
            if m.stored
        }
        self.job = Job(models, inputs, test, design, resamples.balance, scorers, target.times)

    def _seed(self, inputs: Inputs) -> tuple[int, CV]:
        """The root seed, and ``cv``. With a cache, what is unseeded gets the first run's seed."""
        cv, random_state = self.options.cv, self.options.random_state
        ours = isinstance(cv, BaseBootstrapSplit)
        if random_state is None and ours and not (self.cache and is_unseeded_splitter(cv)):
            return cv._seed, cv  # type: ignore[union-attr]
        seed = root_seed(random_state)
        if self.cache and random_state is None:
            seed = self.cache.keep(fingerprint("seed", inputs.X, inputs.values), seed)
        if self.cache and is_unseeded_splitter(cv):
            cv = seeded_splitter(cv, seed % 2**32)
        return seed, cv

    def run(self, whole: Estimator = None) -> tuple[Record, list[Any]]:
        """The record, and what ``job.inspect`` took from each resample.

        ``whole`` is the model fitted on all rows, if the caller has that already.
        """
        collector = Collector(self.job, self.observed.target, self._needs)
        if len(self.plan.resamples.pool) < self.job.inputs.n:
            whole = None
        with verbosity(self.options.verbose):
            for fit, output in run_fits(
                self.job, self.plan, self.cache, self.options.n_jobs, whole
            ):
                collector.add(fit, output)
        models = dict(zip(self.names, collector.fits(), strict=True))
        for fits in models.values():
            if failed := [
                each.error for each in fits.predictions if each.error and not each.responses
            ]:
                warn(
                    f"{len(failed)} of {self.plan.n_fits} fits failed, and the result rests on "
                    f"the others. The first raised {failed[0]}"
                )
        observed = replace(self.observed, target=collector.target)
        record = Record(
            observed, self.job.design, models, tuple(self.metrics), self.level, self.plan.n_fits
        )
        return record, [collector.snapshots[i] for i in sorted(collector.snapshots)]


def _with_weights_and_groups(options: RefitOptions) -> dict[str, Any]:
    """As in ``cross_validate``, those may also arrive in ``params``."""
    params = {
        name: value
        for name, value in (options.params or {}).items()
        if value is not None or name not in (WEIGHTS, GROUPS)
    }
    for name, value in (WEIGHTS, options.sample_weight), (GROUPS, options.groups):
        if value is not None:
            if name in params and not np.array_equal(params[name], np.asarray(value)):
                raise ValueError(f"{name} was given twice, also in params. Pass it once.")
            params[name] = value
    return params


def _own_params(names: list[Label], given: Mapping[Label, Any]) -> list[Mapping[str, Any]]:
    for name, own in given.items():
        if name not in names or not isinstance(own, Mapping):
            raise ValueError(
                f"model_params must map some of the models {names} to dicts of fit parameters, "
                f"but maps {name!r} to {own!r:.60}."
            )
    return [given.get(name, {}) for name in names]


def _unwrapped(options: RefitOptions) -> tuple[Metrics | None, Label]:
    """A BootstrapScorer only wraps its metrics."""
    scoring: Any = options.scoring
    if not hasattr(scoring, "aggregate"):
        return scoring, options.pos_label
    return scoring.scoring, scoring.pos_label if options.pos_label is None else options.pos_label


def _test_inputs(inputs: Inputs, options: RefitOptions) -> Inputs:
    X, y = options.X_test, options.y_test
    if all(each is None for each in (X, y, options.sample_weight_test, options.groups_test)):
        return inputs
    if X is None or (y is None) != (inputs.y is None):
        raise ValueError("A test set needs both X_test and y_test. Pass both, or neither.")
    test = Inputs.read(X, y, options.sample_weight_test, options.groups_test, "_test")
    shapes = [getattr(each.X, "shape", ())[1:] for each in (inputs, test)]
    if all(shapes) and shapes[0] != shapes[1]:
        raise ValueError(
            f"X_test has {test.X.shape[1]} columns, but X has {inputs.X.shape[1]}. "
            "Pass the same ones."
        )
    return test


def _target(estimators: list[Estimator], inputs: Inputs, test: Inputs, pos_label: Label) -> Target:
    ys = [inputs.values] if test is inputs else [inputs.values, test.values]
    target, *others = (Target.of_estimator(e, *ys, pos_label=pos_label) for e in estimators)
    if any(other.task != target.task for other in others):
        raise ValueError("The estimators must be all classifiers or all regressors.")
    if target.classes is not None and (inputs.y == inputs.y[0]).all():
        raise ValueError("y has only one class. A classifier needs at least two.")
    return target


def _own_score(estimator: Estimator, X: Rows, y: Rows | None = None, **params: Any) -> float:
    return float(estimator.score(X, **params) if y is None else estimator.score(X, y, **params))


def _asked(
    scoring: Metrics | None,
    estimators: list[Estimator],
    target: Target,
    test: Inputs,
    columns: Columns,
) -> list[Metric]:
    if scoring is None:
        own = target.task == Task.OTHER and all(hasattr(each, "score") for each in estimators)
        return parse("scoring", {"score": _own_score}) if own else []
    metrics = parse("scoring", scoring, columns)
    for metric in metrics:
        if test.y is None and metric.base:
            raise ValueError(f"scoring={metric.name!r} needs y, got None. Pass the targets.")
    return metrics


def _requested(metrics: list[Metric]) -> set[str]:
    """The names in ``params`` that scorers have asked for, through metadata routing."""
    requests = [m.adapter.requests for m in metrics if m.adapter]
    names = {
        name if alias is True else alias
        for each in requests
        for name, alias in each.items()
        if alias
    }
    return names - {WEIGHTS}
