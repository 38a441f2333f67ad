"""Check a call that refits, plan its fits, and run them into a record."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from skboot._api.describing import training_units
from skboot._api.record import Record
from skboot._checks import MAX_RESAMPLES, check_choice, check_count, check_level, warn
from skboot._data.arrays import as_array, as_codes, as_columns
from skboot._data.inputs import Inputs
from skboot._data.predictions import Observations
from skboot._data.target import Target, Task
from skboot._fitting.cache import Cache, fingerprint
from skboot._fitting.collect import Collector
from skboot._fitting.frozen import is_frozen
from skboot._fitting.job import Job
from skboot._fitting.loop import run_fits
from skboot._fitting.model import Model, checked_clone, is_unseeded_splitter, seeded_splitter
from skboot._fitting.routing import GROUPS, WEIGHTS, FitParams, route
from skboot._metrics.function import ModelScorer
from skboot._metrics.metric import Metric
from skboot._metrics.names import parse, suit
from skboot._metrics.probing import connect, reads_model
from skboot._progress import verbosity
from skboot._sampling.design import CORRECTED, Design, Kind
from skboot._sampling.plan import CLASSICAL_RESAMPLES, COMPARISON_FITS, DEFAULT_FITS, Budget, Plan
from skboot._sampling.seeds import root_seed
from skboot._sampling.splitters import BALANCE_LEAKS, BaseBootstrapSplit
from skboot._typing import CV, Array, Columns, Estimator, Label, MemoryLike, Metrics, Rows, Seed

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
        if all(map(is_frozen, clones)):
            unused = params.keys() - {WEIGHTS, GROUPS, *requested}
            _check_frozen(options, sorted(unused.union(*own_params)))
            models = [Model(each, inputs, FitParams({})) for each in clones]
            self.plan, design = self._plan_test_set(inputs, test, params.get(GROUPS))
        else:
            fit_params, split_params = route(clones, options.cv, params, own_params, requested)
            models = [Model(e, inputs, own) for e, own in zip(clones, fit_params, strict=True)]
            self.plan, design = self._plan_refits(inputs, test, split_params, method)
        balance = self.plan.resamples.balance
        if balance and any(model.splits_itself for model in models):
            raise ValueError(BALANCE_LEAKS)
        scorers = {
            m.name: ModelScorer(connect(m, self.observed), self.observed)
            for m in self.metrics
            if m.stored
        }
        self.job = Job(models, inputs, test, design, balance, scorers, target.times)

    def _plan_refits(
        self, inputs: Inputs, test: Inputs, split_params: dict[str, Any], method: str
    ) -> tuple[Plan, Design]:
        options, target = self.options, self.observed.target
        seed, cv = self._seed(inputs)
        budget = Budget(
            options.n_fits,
            COMPARISON_FITS if len(self.names) > 1 else DEFAULT_FITS,
            options.default_resamples if method == "auto" else CLASSICAL_RESAMPLES,
        )
        n_test = None if test is inputs else test.n
        plan = Plan.make(
            cv, inputs, split_params, target, n_test=n_test, method=method, budget=budget, seed=seed
        )
        resamples = plan.resamples
        groups = resamples.units.groups
        if test is not inputs:
            groups = _test_groups(options, groups is not None)
        design = Design(
            resamples.kind,
            method,
            seed,
            test.n,
            groups,
            block_size=resamples.block_size,
            n_train=len(resamples.pool),
            drawn_from=training_units(resamples, cv, inputs.weights is not None),
        )
        return plan, design

    def _plan_test_set(
        self, inputs: Inputs, test: Inputs, groups: Rows | None
    ) -> tuple[Plan, Design]:
        """Frozen models learn nothing from any rows, so only the test rows are resampled."""
        options, (seed, cv) = self.options, self._seed(inputs)
        codes = None if groups is None else as_codes("groups", groups)
        if test is not inputs:
            warn(
                "A frozen model is not trained, so only X_test and y_test count, and not X and "
                "y or their weights and groups. Pass the test rows as X and y."
            )
            codes = _test_groups(options, groups is not None)
        design = Design(Kind.TEST_SET, options.method, seed, test.n, codes)
        if cv is not None:
            design = replace(design, n_resamples=check_count("cv", cv, 2, MAX_RESAMPLES))
        return Plan.of_test_set(inputs.n, test.n, seed), design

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
        n_fits = 0 if self.job.design.kind == Kind.TEST_SET else self.plan.n_fits
        record = Record(observed, self.job.design, models, tuple(self.metrics), self.level, n_fits)
        return record, [collector.snapshots[i] for i in sorted(collector.snapshots)]


def _check_frozen(options: RefitOptions, fit_params: list[str]) -> None:
    """Refuse the options that only refits could honour."""
    if options.default_resamples is not None:  # which only the meta-estimator sets
        raise ValueError(
            "estimator is frozen, so BootstrapEstimator has nothing to refit. Wrap the unfitted "
            "estimator, or score the frozen one with bootstrap_validate."
        )
    if options.method in CORRECTED:
        given, fix = f"method={options.method!r}", "Use method='auto' or 'percentile'."
    elif options.n_fits is not None:
        given, fix = f"n_fits={options.n_fits!r}", "Leave it out."
    elif fit_params:
        given, fix = f"the fit parameter {fit_params[0]!r}", "Drop it from params or model_params."
    elif options.cv is not None and not isinstance(options.cv, Integral):
        given = f"cv={type(options.cv).__name__}"
        fix = "Pass a number of resamples; for strata or blocks, use bootstrap_predictions."
    else:
        return
    raise ValueError(
        f"A frozen model is not refitted and the rows are its test set, so {given} has no use. "
        + fix
    )


def _test_groups(options: RefitOptions, grouped: bool) -> Array | None:
    """Of a test set that comes apart from ``X``, whose own rows may be ``grouped``."""
    if options.groups_test is not None:
        return as_codes("groups_test", options.groups_test)
    if grouped:
        warn("The test rows count as independent. If they come in groups, pass groups_test.")
    return None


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
    frozen = [each for each in estimators if is_frozen(each)]
    # A frozen classifier may know classes that these rows lack.
    known = (getattr(each, "classes_", None) for each in frozen)
    if inputs.values is not None:
        ys += [as_array("classes_", each) for each in known if getattr(each, "ndim", 0) == 1]
    target, *others = (Target.of_estimator(e, *ys, pos_label=pos_label) for e in estimators)
    if any(other.task != target.task for other in others):
        raise ValueError("The estimators must be all classifiers or all regressors.")
    refitted = len(frozen) < len(estimators)
    if refitted and target.classes is not None and (inputs.y == inputs.y[0]).all():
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
