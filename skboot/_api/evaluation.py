"""Evaluation: fit once, ask anything."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from skboot._api import storage
from skboot._api.answering import answer
from skboot._api.asking import metrics_for
from skboot._api.curves import curve_of
from skboot._api.frame import frame_of
from skboot._api.from_estimator import RefitOptions, Refits
from skboot._api.from_predictions import ONLY_MODEL, by_model, record_predictions, record_scores
from skboot._api.record import Record
from skboot._api.subgroups import subgroups_of
from skboot._checks import check_level, check_models, public
from skboot._data.arrays import as_array, as_columns, n_rows
from skboot._data.by import read_subgroups
from skboot._progress import verbosity
from skboot._results.assemble import Answers
from skboot._results.comparison import Comparison
from skboot._results.curve import Band, Curve, CurveKind
from skboot._results.report import Report
from skboot._results.subgroups import Subgroups
from skboot._sampling.design import Kind
from skboot._typing import (
    CV,
    BlockSize,
    Columns,
    Estimator,
    HoldoutMethod,
    Label,
    MemoryLike,
    Metrics,
    RefitMethod,
    Rows,
    Seed,
)

if TYPE_CHECKING:
    import pandas as pd


class Evaluation:
    """The true values and every prediction that was made, for one model or several.

    It holds neither X nor a fitted model, and no question needs another fit. Build it with
    :meth:`from_estimator`, :meth:`from_predictions`, :meth:`from_scores` or :meth:`load`, or take
    a result's ``evaluation``. ``evaluation[name]`` picks one model; iterating gives the names.

    Attributes
    ----------
    n_fits : int
        The fits behind each model's predictions; 0 for a test set.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> evaluation = Evaluation.from_estimator(GaussianNB(), X, y, random_state=0)
    >>> evaluation.n_fits, round(evaluation.report("roc_auc")["roc_auc"].estimate, 2)
    (40, 0.99)
    >>> small = evaluation.subset(X[:, 0] < 13)
    >>> list(small.report(["accuracy", "brier_score"]))
    ['accuracy', 'brier_score']
    """

    def __init__(
        self, record: Record, n_jobs: int | None = None, verbose: int | None = None
    ) -> None:
        self._record, self._n_jobs, self._verbose = record, n_jobs, verbose

    @classmethod
    @public
    def from_estimator(
        cls,
        estimator: Estimator | Mapping[Label, Estimator],
        X: Rows,
        y: Rows | None = None,
        *,
        scoring: Metrics | None = None,
        cv: CV = None,
        groups: Rows | None = None,
        method: RefitMethod = "auto",
        X_test: Rows | None = None,
        y_test: Rows | None = None,
        groups_test: Rows | None = None,
        sample_weight: Rows | None = None,
        sample_weight_test: Rows | None = None,
        pos_label: Label = None,
        params: Mapping[str, Any] | None = None,
        model_params: Mapping[Any, Mapping[str, Any]] | None = None,
        metadata: Columns | None = None,
        confidence_level: float = 0.95,
        n_fits: int | None = None,
        memory: MemoryLike = None,
        verbose: int | None = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> "Evaluation":
        """Refit on resamples and folds, and keep every response of every fit.

        Parameters
        ----------
        estimator : estimator, or mapping from name to estimator
            Several are fitted on the same splits.
        scoring : str, scorer, list or dict, optional
            What questions report by default. A scorer that reads the model or X must be named
            here, since it cannot be asked later.
        X, y, cv, groups, method, X_test, y_test, groups_test, sample_weight, sample_weight_test
            As in :func:`bootstrap_validate`.
        pos_label, params, metadata, confidence_level, n_fits, memory, verbose, n_jobs, random_state
            As in :func:`bootstrap_validate`.
        model_params : mapping from name to dict, optional
            As in :func:`compare_estimators`.

        Returns
        -------
        Evaluation
        """
        several = isinstance(estimator, Mapping)
        estimators = check_models("estimator", estimator, 1) if several else {ONLY_MODEL: estimator}
        options = RefitOptions(
            scoring=scoring,
            cv=cv,
            groups=groups,
            method=method,
            X_test=X_test,
            y_test=y_test,
            groups_test=groups_test,
            sample_weight=sample_weight,
            sample_weight_test=sample_weight_test,
            pos_label=pos_label,
            params=params,
            model_params=model_params,
            metadata=metadata,
            confidence_level=confidence_level,
            n_fits=n_fits,
            memory=memory,
            verbose=verbose,
            n_jobs=n_jobs,
            random_state=random_state,
        )
        record, _ = Refits(estimators, X, y, options).run()
        return cls(record, n_jobs, verbose)

    @classmethod
    @public
    def from_predictions(
        cls,
        y_true: Rows,
        y_pred: Rows | Mapping[Any, Rows] | None = None,
        *,
        y_score: Rows | Mapping[Any, Rows] | None = None,
        metrics: Metrics | None = None,
        metadata: Columns | None = None,
        labels: Rows | None = None,
        pos_label: Label = None,
        sample_weight: Rows | None = None,
        groups: Rows | None = None,
        strata: Rows | None = None,
        block_size: BlockSize = None,
        n_resamples: int = 2000,
        method: HoldoutMethod = "auto",
        confidence_level: float = 0.95,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> "Evaluation":
        """Keep the predictions of trained models on a test set.

        Parameters
        ----------
        y_pred, y_score : array-like, or mapping from model name to array-like
        metrics : str, callable, list or dict, optional
            What questions report by default.
        y_true, metadata, labels, pos_label, sample_weight, groups, strata, block_size, n_resamples
            As in :func:`bootstrap_predictions`.
        method, confidence_level, n_jobs, random_state
            As in :func:`bootstrap_predictions`.

        Returns
        -------
        Evaluation
        """
        record = record_predictions(
            y_true,
            by_model(y_pred, y_score),
            metrics=metrics,
            metadata=metadata,
            labels=labels,
            pos_label=pos_label,
            sample_weight=sample_weight,
            groups=groups,
            strata=strata,
            block_size=block_size,
            n_resamples=n_resamples,
            method=method,
            confidence_level=confidence_level,
            random_state=random_state,
        )
        return cls(record, n_jobs)

    @classmethod
    @public
    def from_scores(
        cls,
        scores: Rows | Mapping[Any, Rows],
        *,
        greater_is_better: bool,
        groups: Rows | None = None,
        strata: Rows | None = None,
        block_size: BlockSize = None,
        sample_weight: Rows | None = None,
        n_resamples: int = 2000,
        confidence_level: float = 0.95,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> "Evaluation":
        """Keep one score for each example, such as a benchmark's pass or fail.

        Questions report their mean, under the name "score".

        Parameters
        ----------
        scores : array-like of shape (n_samples,) or (n_samples, n_seeds), or a mapping to those
            With a column for each training run, intervals allow for the variance between runs.
            The runs of two models are not paired.
        greater_is_better : bool
        groups, strata, block_size, sample_weight, n_resamples, confidence_level
            As in :func:`bootstrap_predictions`.
        n_jobs, random_state
            As in :func:`bootstrap_predictions`.

        Returns
        -------
        Evaluation

        Examples
        --------
        >>> passed = [True] * 40
        >>> score = Evaluation.from_scores(passed, greater_is_better=True).report()["score"]
        >>> score.estimate, round(score.low, 2)
        (1.0, 0.91)
        """
        record = record_scores(
            by_model(scores, None),
            greater_is_better=greater_is_better,
            sample_weight=sample_weight,
            groups=groups,
            strata=strata,
            block_size=block_size,
            n_resamples=n_resamples,
            confidence_level=confidence_level,
            random_state=random_state,
        )
        return cls(record, n_jobs)

    @property
    def n_fits(self) -> int:
        return self._record.n_fits

    def __iter__(self) -> Iterator[Label]:
        return iter(self._record.models)

    def __len__(self) -> int:
        return len(self._record.models)

    def __getitem__(self, name: Label) -> "Evaluation":
        if name not in self._record.models:
            raise KeyError(f"No model is named {name!r}. Choose from {list(self)[:20]}.")
        return self._with(replace(self._record, models={name: self._record.models[name]}))

    def __repr__(self) -> str:
        design = self._record.design
        made = "a test set" if design.kind == Kind.TEST_SET else f"{self.n_fits:,} fits each"
        return f"<Evaluation of {list(self)[:20]} on {design.n_rows:,} rows: {made}>"

    def _with(self, record: Record) -> "Evaluation":
        return type(self)(record, self._n_jobs, self._verbose)

    def _described(self, metadata: Columns | None) -> Record:
        record, observed = self._record, self._record.observed
        columns = {**observed.columns, **as_columns(metadata, observed.n)}
        return replace(record, observed=replace(observed, columns=columns))

    def _answers(self, metrics: Metrics | None, metadata: Columns | None) -> Answers:
        record = self._described(metadata)
        with verbosity(self._verbose):
            return answer(record, metrics_for(record, metrics), self._n_jobs)

    def _require_one_model(self, question: str) -> None:
        if len(self) > 1:
            raise ValueError(
                f"This evaluation holds {len(self)} models. Use compare(), or pick one, as in "
                f"evaluation[{next(iter(self))!r}].{question}(...)."
            )

    def _level(self, level: float | None) -> float:
        return self._record.confidence_level if level is None else check_level(level)

    @public
    def report(
        self,
        metrics: Metrics | None = None,
        *,
        metadata: Columns | None = None,
        confidence_level: float | None = None,
    ) -> Report:
        """How good is the model?

        Parameters
        ----------
        metrics : str, callable, list or dict, optional
            Names, functions ``f(y_true, y)`` or scorers. By default those that the evaluation was
            built with, or else a table that suits the task.
        metadata : mapping from name to array-like of shape (n_samples,), optional
            Columns for the functions that have a parameter of that name.
        confidence_level : float, optional
            By default that which the evaluation was built with, 0.95.

        Returns
        -------
        Report
        """
        self._require_one_model("report")
        level = self._level(confidence_level)
        return replace(self._answers(metrics, metadata).report(level), evaluation=self)

    @public
    def compare(
        self,
        metrics: Metrics | None = None,
        *,
        metadata: Columns | None = None,
        confidence_level: float | None = None,
    ) -> Comparison:
        """Is one model better than another?

        Parameters
        ----------
        metrics, metadata, confidence_level
            As in :meth:`report`.

        Returns
        -------
        Comparison
        """
        if len(self) < 2:
            raise ValueError(
                "This evaluation holds one model. Use report(), or build it from a mapping of "
                "at least two models."
            )
        level = self._level(confidence_level)
        found = self._answers(metrics, metadata).comparison(list(self), level)
        reports = {name: replace(report, evaluation=self[name]) for name, report in found.items()}
        return replace(found, _reports=reports, evaluation=self)

    @public
    def subgroups(
        self,
        by: Rows | Columns,
        metrics: Metrics | None = None,
        *,
        metadata: Columns | None = None,
        confidence_level: float | None = None,
    ) -> Subgroups:
        """How good is the model in each subgroup, and do they differ?

        If each split of ``cv`` left out one subgroup, as ``LeaveOneGroupOut`` does with sites, the
        result also has a random-effects mean, and the range to expect at a new site. To compare
        two models within a subgroup, use :meth:`subset`.

        Parameters
        ----------
        by : array-like of shape (n_samples,), or a frame or a dict of such columns
            Several columns give their combinations, keyed by tuples. Missing values make a
            subgroup named "missing".
        metrics, metadata, confidence_level
            As in :meth:`report`.

        Returns
        -------
        Subgroups
            A :class:`Comparison`, keyed by subgroup.
        """
        self._require_one_model("subgroups")
        level, record = self._level(confidence_level), self._described(metadata)
        names, place = read_subgroups(by, record.observed.n)
        with verbosity(self._verbose):
            [chosen] = metrics_for(record, metrics)
            found, parts = subgroups_of(record, chosen, names, place, level, self._n_jobs)
        reports = {name: replace(found[name], evaluation=self._with(parts[name])) for name in found}
        return replace(found, _reports=reports, evaluation=self)

    @public
    def curve(
        self,
        kind: CurveKind,
        *,
        band: Band = "pointwise",
        confidence_level: float | None = None,
        horizon: float | None = None,
        n_bins: int | None = None,
        strategy: Literal["uniform", "quantile"] | None = None,
    ) -> Curve:
        """A curve of a model of two classes, with a band.

        Parameters
        ----------
        kind : {"roc", "precision_recall", "calibration", "decision"}
        band : {"pointwise", "simultaneous"}, default="pointwise"
            Whether the band holds each point of the true curve, or the whole curve at once.
        confidence_level : float, optional
            As in :meth:`report`.
        horizon : float, optional
            For a survival y, the time by which the event counts.
        n_bins : int, optional
            Bins a calibration curve, which is otherwise smooth.
        strategy : {"uniform", "quantile"}, optional
            How to place the bins; by default evenly. Without ``n_bins`` there are 5.

        Returns
        -------
        Curve
        """
        self._require_one_model("curve")
        bins = None
        if (n_bins, strategy) != (None, None):
            if kind != "calibration":
                raise ValueError(
                    f"n_bins and strategy suit a calibration curve, not {kind!r}. Leave them out."
                )
            bins = 5 if n_bins is None else n_bins, strategy or "uniform"
        with verbosity(self._verbose):
            return curve_of(
                self._record, kind, band, self._level(confidence_level), horizon, bins, self._n_jobs
            )

    def subset(self, mask: Rows) -> "Evaluation":
        """The same fits, scored on some of the rows.

        Parameters
        ----------
        mask : array-like of bool, of shape (n_samples,)
            With ``X_test``, an entry for each test row.

        Returns
        -------
        Evaluation
        """
        n, chosen = self._record.observed.n, as_array("mask", mask)
        if chosen.dtype != bool or chosen.shape != (n,):
            raise ValueError(
                f"mask must be True or False for each of the {n} rows, got {n_rows('mask', mask)} "
                f"of type {chosen.dtype}. Pass a condition, such as age > 65."
            )
        predictions = next(iter(self._record.models.values())).predictions
        tested = np.zeros(n, bool)
        for each in predictions:
            tested[each.rows] = True
        if (count := (chosen & tested).sum()) < 2:
            raise ValueError(f"mask keeps {count} of the tested rows, and at least 2 are needed.")
        return self._with(self._record.split(chosen.view(np.int8), [1])[0])

    def to_frame(self) -> "pd.DataFrame":
        """One row for each prediction. Needs pandas.

        Returns
        -------
        DataFrame
            With the ``model``, the fit's ``role``, ``repeat`` and ``split``, the ``row`` of the
            data, ``y_true``, and the responses ``y_pred``, ``y_proba`` and ``y_score``. The last
            two are the positive class's, or have a column for each class.
        """
        return frame_of(self._record)

    @public
    def save(self, path: str | PathLike[str]) -> None:
        """Write one file, which holds the true values and the predictions, and no code.

        Parameters
        ----------
        path : str or path
            Used as given. If the save fails, a file that was there stays whole.
        """
        storage.save(self._record, path)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Evaluation":
        """Open what :meth:`save` wrote, in this release or an earlier one, without pickle.

        Parameters
        ----------
        path : str or path

        Returns
        -------
        Evaluation

        Raises
        ------
        ValueError
            If the file is damaged, foreign, or of a later format.
        """
        return cls(storage.load(path))
