"""Check a call that refits, plan its fits, and run them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skboot._checks import check_choice, warn, warn_if_few
from skboot._data.arrays import as_codes
from skboot._data.inputs import Data
from skboot._fitting.choice import default_scoring, guides, read_scoring
from skboot._fitting.job import Job, Outcome, Task
from skboot._fitting.loop import run_tasks
from skboot._fitting.model import Model
from skboot._fitting.scoring import find_target
from skboot._metrics.table import Metric
from skboot._sampling import partition
from skboot._sampling.plan import Plan, make_plan
from skboot._sampling.schemes import Units
from skboot._sampling.seeds import ESTIMATORS, FOLDS, root_seed, stream
from skboot._sampling.splitters import BaseBootstrapSplit
from skboot._typing import Array, Seed

REFIT_METHODS = ("auto", "percentile", ".632", ".632+", "optimism")
CLASSICAL = REFIT_METHODS[2:]
N_FOLDS, N_REPEATS = 10, 5


@dataclass
class Fits:
    """The outcomes of one model."""

    resamples: list[Outcome]
    folds: list[Outcome]
    final: Outcome | None

    @property
    def errors(self) -> list[Exception]:
        return [outcome.error for outcome in self.resamples + self.folds if outcome.error]


class Study:
    """Everything about a call that refits which is known before the first fit."""

    def __init__(
        self,
        estimators: Sequence[Any],
        X: Any,
        y: Any,
        *,
        scoring: Any = None,
        cv: Any = None,
        groups: Any = None,
        method: str = "auto",
        X_test: Any = None,
        y_test: Any = None,
        groups_test: Any = None,
        sample_weight: Any = None,
        sample_weight_test: Any = None,
        pos_label: Any = None,
        params: Mapping[str, Any] | None = None,
        random_state: Seed = None,
    ) -> None:
        self.method = check_choice("method", method, REFIT_METHODS)
        params = dict(params or {})
        if hasattr(scoring, "aggregate"):  # a BootstrapScorer only wraps its metrics
            pos_label = scoring.pos_label if pos_label is None else pos_label
            scoring = scoring.scoring
        # As in cross_validate, weights and groups may also arrive in params.
        groups = params.get("groups") if groups is None else groups
        if sample_weight is None:
            sample_weight = params.pop("sample_weight", None)
        data = Data.read(X, y, sample_weight, groups)
        test = self._test_data(data, X_test, y_test, sample_weight_test, groups_test)
        models = [Model(estimator, data, groups, params) for estimator in estimators]
        values = [data.values] if test is data else [data.values, test.values]
        target, *others = (find_target(e, *values, pos_label=pos_label) for e in estimators)
        if any(other.kind != target.kind for other in others):
            raise ValueError("The estimators must be all classifiers or all regressors.")
        if target.classes is not None and len(np.unique(np.asarray(data.values))) < 2:
            raise ValueError("y has only one class. A classifier needs at least two.")
        scoring = default_scoring(estimators, target) if scoring is None else scoring
        asked = [] if scoring is None else read_scoring(scoring, estimators, target, test)

        inherit = random_state is None and isinstance(cv, BaseBootstrapSplit)
        self.seed = cv._seed if inherit else root_seed(random_state)
        if cv is None:
            cv = 100 if self.method == "auto" else 200
        self.plan = make_plan(cv, data.n, data.X, data.y, groups, self.seed, test is not data)
        self._check_plan(self.plan, models)
        self.test_groups = None if groups_test is None else as_codes("groups_test", groups_test)
        if groups is not None and test is not data and groups_test is None:
            warn("The test rows count as independent. If they come in groups, pass groups_test.")

        self.cross_validated = self.method == "auto" and self.plan.kind == "oob"
        self.protected = any(model.splits_itself for model in models)
        self.distinct = self.protected or (self.cross_validated and not self.plan.balance)
        inferred = self.plan.kind == "oob" and self.method != "percentile"
        metrics = asked + (guides(asked, estimators, target) if inferred else [])
        self._n_asked = len(asked)
        self.job = Job(models, data, test, target, metrics, inferred, self.method == "optimism")

    @staticmethod
    def _test_data(data: Data, X: Any, y: Any, weights: Any, groups: Any) -> Data:
        if X is None and y is None and weights is None and groups is None:
            return data
        if X is None or (y is None) != (data.y is None):
            raise ValueError("A test set needs both X_test and y_test. Pass both, or neither.")
        test = Data.read(X, y, weights, groups, "_test")
        shapes = [getattr(each.X, "shape", ())[1:] for each in (data, test)]
        if all(shapes) and shapes[0] != shapes[1]:
            raise ValueError(
                f"X_test has {test.X.shape[1]} columns, but X has {data.X.shape[1]}. "
                "Pass the same ones."
            )
        return test

    @property
    def metrics(self) -> list[Metric]:
        """Those that were asked for. The job may add guides after them."""
        return self.job.metrics[: self._n_asked]

    def _check_plan(self, plan: Plan, models: Sequence[Model]) -> None:
        if plan.kind == "folds" and self.method != "auto":
            raise ValueError(
                f"method={self.method!r} needs bootstrap resamples, but cv draws no row twice. "
                "Use a bootstrap splitter, or method='auto' for the corrected t interval."
            )
        if plan.kind == "fixed" and self.method in CLASSICAL:
            raise ValueError(
                f"method={self.method!r} corrects a score taken on the training rows, so it does "
                "not suit a fixed test set or a time series. Use method='auto'."
            )
        if plan.balance and any(model.splits_itself for model in models):
            raise ValueError(
                "balance=True copies rows, and this estimator splits its own training data, so "
                "the copies would leak. Use class_weight='balanced' instead."
            )
        warn_if_few(plan.units.n_units, plan.units.noun)

    def _class_units(self) -> Units:
        """The units, stratified by class where there are classes."""
        units, values = self.plan.units, self.job.data.values
        if values is None or self.job.target.classes is None:
            return units
        return partition.stratified(units.n_rows, units.groups, as_codes("y", values))

    def _final_rows(self, pool: Array) -> Array:
        if not self.plan.balance:
            return pool
        units, rng = self._class_units(), stream(self.seed, FOLDS, 1)
        used = units.per_unit(np.bincount(pool, minlength=units.n_rows)) > 0
        return partition.listed(units, partition.balanced(units, used.astype(np.intp), rng), rng)

    @property
    def _final_seed(self) -> int:
        return int(stream(self.seed, ESTIMATORS, 1).integers(2**30))

    def fit_whole(self, method: str, y: Any) -> tuple[Any, Any]:
        """The first model fitted on all rows, and what ``method`` returned."""
        rows = self._final_rows(np.arange(self.job.data.n))
        data = self.job.data
        if len(getattr(y, "shape", ())) == 2:  # a single column stays one, as in a plain fit
            data = replace(data, y=y)
        return self.job.models[0].fit(data, rows, self._final_seed, method)

    def _tasks(self, n_folds: int, final: bool, whole: Any) -> Iterator[Task]:
        plan, job = self.plan, self.job
        count = plan.n_splits + n_folds * N_REPEATS
        seeds = iter(stream(self.seed, ESTIMATORS).integers(2**30, size=count).tolist())
        tested = np.arange(job.test_data.n) if plan.test is None else plan.test
        for train, test in plan.splits:
            if self.distinct:
                train = _distinct(train, job.data.n)
            yield Task("resample", train, tested if plan.kind == "fixed" else test, next(seeds))
        units, rng = self._class_units(), stream(self.seed, FOLDS)
        for _ in range(N_REPEATS if n_folds else 0):
            for train, test in partition.folds(units, n_folds, rng, plan.balance):
                yield Task("fold", train, test, next(seeds))
        if final:
            fitted = whole if plan.test is None else None
            yield Task("final", self._final_rows(plan.pool), tested, self._final_seed, fitted)

    def run(self, n_jobs: int | None, whole: Any = None) -> list[Fits]:
        """Fit every model on every split. ``whole`` is the result of ``fit_whole``, if any."""
        plan, scored = self.plan, bool(self.metrics)
        final = self.method in CLASSICAL or (plan.kind == "fixed" and self.method == "auto")
        n_folds = min(N_FOLDS, plan.units.n_units) * (self.cross_validated and scored)
        total = plan.n_splits + n_folds * N_REPEATS + (final and scored)
        results = run_tasks(self.job, self._tasks(n_folds, final and scored, whole), total, n_jobs)
        fits = []
        for outcomes in map(list, zip(*results, strict=True)):
            last = outcomes.pop() if final and scored else None
            fits.append(Fits(outcomes[: plan.n_splits], outcomes[plan.n_splits :], last))
            self._check_failures(fits[-1])
        return fits

    def _check_failures(self, fits: Fits) -> None:
        if fits.final and fits.final.error:
            raise fits.final.error
        worked = [outcome for outcome in fits.resamples if not outcome.error]
        if not worked:
            raise fits.errors[0]
        for i in range(len(self.metrics)):
            if all(i in outcome.scorer_errors for outcome in worked):
                raise worked[0].scorer_errors[i]
        if errors := fits.errors:
            warn(
                f"{len(errors)} of {len(fits.resamples) + len(fits.folds)} fits failed, and the "
                f"result rests on the others. The first raised {errors[0]!r:.300}"
            )


def _distinct(train: Array, n: int) -> Array:
    """Each row once, in the order given."""
    place, order = np.empty(n, np.intp), np.arange(len(train))
    place[train] = order
    return train[place[train] == order]
