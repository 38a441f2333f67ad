"""A meta-estimator that predicts as usual and knows how good and how stable it is."""

import zlib
from collections.abc import Callable
from copy import deepcopy
from numbers import Real
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy import sparse, stats
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from skboot._api.evaluation import Evaluation
from skboot._api.from_estimator import RefitOptions, Refits
from skboot._api.from_predictions import ONLY_MODEL
from skboot._api.placement import check_placement
from skboot._checks import check_level, public
from skboot._data.arrays import as_array, check_lengths
from skboot._data.target import Task
from skboot._fitting.frozen import is_frozen
from skboot._fitting.loop import fit_whole
from skboot._results.report import Report
from skboot._sampling.evidence import evidence_of
from skboot._stability.attributes import read_attributes
from skboot._stability.coefficients import Stability
from skboot._stability.snapshots import Inspector, deviation_limits, response, stretch
from skboot._stability.support import Support, read_support
from skboot._typing import CV, Array, Estimator, Label, MemoryLike, Metrics, RefitMethod, Rows, Seed

RESAMPLES = 100  # the spread of a coefficient settles more slowly than a score's interval
CHECKSUM_CELLS = 2**20  # summed at a time, to bound the memory
FALSE_ALARM = 1e-6  # the chance of taking new rows for training rows
_DELEGATED = ("predict", "predict_proba", "predict_log_proba", "decision_function", "transform")


class PredictionLimits(NamedTuple):
    """Confidence limits, each shaped like the prediction."""

    low: Array
    high: Array


def _bits(values: Array) -> Array:
    """32 bits for each value, whatever its dtype. Zero has none set, as if it were not stored."""
    if values.dtype.kind in "biuf":
        # Single precision, so that a copy in it, or one read back from text, still matches.
        single = values.astype(np.float32) + np.float32(0)
        return np.where(np.isnan(single), np.float32("nan"), single).view(np.uint32)
    values = values.astype(object)
    numeric = np.vectorize(lambda each: isinstance(each, Real | np.bool_), otypes=[bool])(values)
    bits = _bits(np.where(numeric, values, 0).astype(float))
    bits[~numeric] = [zlib.crc32(ascii(str(each)).encode()) for each in values[~numeric]]
    return bits


def _terms(values: Array, columns: Array) -> Array:
    """What each value adds to its row's checksum."""
    bits = _bits(values).astype(np.uint64)
    terms = bits | (columns.astype(np.uint64) << np.uint64(32))
    for _ in range(3):  # so that every bit moves every other, and sums do not cancel
        terms *= np.uint64(0x9E3779B97F4A7C15)
        terms ^= terms >> np.uint64(29)
    return np.where(bits == 0, np.uint64(0), terms)


def _checksums(X: Any, y: Rows) -> Array:
    """One for each row with its label, in any container. Sorted, so that order is lost."""
    n = check_lengths(X=X, y=y)
    sums = _terms(as_array("y", y).reshape(n, -1)[:, 0], np.array([0]))
    if sparse.issparse(X):
        cells = X.tocoo()
        np.add.at(sums, cells.row, _terms(cells.data, cells.col + 1))
        return np.sort(sums)
    try:
        table = np.asarray(X, dtype=object if isinstance(X, list | tuple) else None).reshape(n, -1)
    except (TypeError, ValueError):  # rows that no array holds
        table = np.fromiter(X, object)[:, None]
    columns, step = np.arange(table.shape[1]) + 1, CHECKSUM_CELLS // (table.shape[1] + 1) + 1
    for start in range(0, n, step):
        sums[start : start + step] += _terms(table[start : start + step], columns).sum(1)
    return np.sort(sums)


def _mostly_among(given: Array, trained: Array) -> bool:
    """Whether over half of the rows are training rows, allowing for discrete rows that repeat.

    By Good and Turing's rule, a new row is unlike all n training rows with chance n1 / n, and
    like one that occurred once with chance 2 * n2 / n, where nk kinds of row occurred k times.
    """
    kinds, counts = np.unique(trained, return_counts=True)
    once = kinds[counts == 1]
    if np.isin(given, kinds, invert=True).mean() >= len(once) / len(trained) / 2:
        return False
    hits, by_chance = np.isin(once, given).sum(), 2 * (counts == 2).sum()
    total = len(given) + len(trained)
    return bool(stats.hypergeom.sf(hits - 1, total, hits + by_chance, len(given)) < FALSE_ALARM)


def _has(method: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), method)


def _delegate(method: str) -> Any:
    def call(self: "BootstrapEstimator", *args: Any, **params: Any) -> Any:
        check_is_fitted(self)
        return getattr(self.estimator_, method)(*args, **params)

    call.__name__, call.__doc__ = method, f"Call ``{method}`` of the model fitted on all rows."
    return available_if(_has(method))(call)


def _inner(attribute: str) -> Any:
    return property(lambda self: getattr(self.estimator_, attribute))


def _result(name: str, lack: str) -> Any:
    def get(self: "BootstrapEstimator") -> Any:
        check_is_fitted(self)
        if self._results.get(name) is None:
            raise AttributeError(
                f"There is no {name}: this {type(self.estimator_).__name__} {lack}"
            )
        return self._results[name]

    return property(get)


class BootstrapEstimator(MetaEstimatorMixin, BaseEstimator):
    """Fit an estimator on all rows, and measure on resamples how good and how stable it is.

    Parameters
    ----------
    estimator : estimator
        A classifier, regressor, transformer, pipeline or search. Wrap a whole pipeline: coming
        after a step that requires y is an error.
    scoring, cv, method, confidence_level
        As in :func:`bootstrap_validate`.
    store_estimators : bool, default=False
        Keep the resamples' fitted models, for :meth:`predict_confidence_interval`.
    n_fits : int, optional
        As in :func:`bootstrap_validate`, besides the fit on all rows. By default "auto" draws 100
        resamples, which coefficients need, and so makes 120 fits.
    n_jobs, random_state, pos_label, memory, verbose
        As in :func:`bootstrap_validate`.

    Attributes
    ----------
    estimator_ : estimator
        Fitted on all rows. Predictions, transforms and scores come from it.
    report_ : Report
        As from :func:`bootstrap_validate`; empty for a transformer that has no score.
    coef_intervals_, intercept_intervals_, feature_importance_intervals_ : Report
        By feature name; with several classes or outputs, by ``"feature[class]"``. With two
        classes, coefficients are for ``pos_label``, or else for the second of ``classes_``. Where a
        level or its baseline has a single row, the limits are NaN.
    selection_frequency_ : dict
        For each feature, the share of the fits that saw it which kept it: it passed the
        selectors and, in a linear model, has a coefficient other than 0.
    best_params_frequency_ : dict of dict
        For each parameter of a search, the share of fits that picked each value.
    prediction_instability_ : ndarray of shape (n_samples,)
        The mean absolute difference between the resampled models' predictions for a training
        row and ``estimator_``'s: of the value, of that class's probability or, with more
        classes, of the predicted class's. Without ``predict_proba``, a probability is 0 or 1.
    estimators_ : list of estimator
        Only with ``store_estimators=True``.

    See Also
    --------
    bootstrap_validate : Only the scores, from fewer fits.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = BootstrapEstimator(LinearRegression(), random_state=0).fit(X, y)
    >>> model.coef_intervals_["x2"].low > 0
    True
    """

    __metadata_request__fit: ClassVar = {"groups": True, "sample_weight": True}

    def __init__(
        self,
        estimator: Estimator,
        scoring: Metrics | None = None,
        cv: CV = None,
        method: RefitMethod = "auto",
        confidence_level: float = 0.95,
        store_estimators: bool = False,
        n_jobs: int | None = None,
        random_state: Seed = None,
        pos_label: Label = None,
        n_fits: int | None = None,
        memory: MemoryLike = None,
        verbose: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.scoring = scoring
        self.cv = cv
        self.method = method
        self.confidence_level = confidence_level
        self.store_estimators = store_estimators
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.pos_label = pos_label
        self.n_fits = n_fits
        self.memory = memory
        self.verbose = verbose

    def fit(
        self,
        X: Rows,
        y: Rows | None = None,
        sample_weight: Rows | None = None,
        groups: Rows | None = None,
        **params: Any,
    ) -> "BootstrapEstimator":
        """Fit on all rows and on resamples.

        Parameters
        ----------
        X, y, sample_weight, groups
            As in :func:`bootstrap_validate`.
        **params
            Passed to the estimator's ``fit``.

        Returns
        -------
        self
        """
        self._fit("fit", X, y, sample_weight, groups, params)
        return self

    @available_if(_has("fit_transform"))
    def fit_transform(
        self,
        X: Rows,
        y: Rows | None = None,
        sample_weight: Rows | None = None,
        groups: Rows | None = None,
        **params: Any,
    ) -> Any:
        """Fit, and return the estimator's own ``fit_transform``, which may be cross-fitted."""
        return self._fit("fit_transform", X, y, sample_weight, groups, params)

    @public
    def _fit(
        self,
        call: str,
        X: Rows,
        y: Rows | None,
        weights: Rows | None,
        groups: Rows | None,
        params: dict[str, Any],
    ) -> Any:
        level = check_level(self.confidence_level)
        if y is None and get_tags(self.estimator).target_tags.required:
            raise ValueError("This estimator requires y to be passed, but the target y is None.")
        check_placement(BootstrapEstimator)
        options = RefitOptions(
            scoring=self.scoring,
            cv=self.cv,
            groups=groups,
            method=self.method,
            sample_weight=weights,
            pos_label=self.pos_label,
            params=params,
            confidence_level=level,
            n_fits=self.n_fits,
            memory=self.memory,
            verbose=self.verbose,
            n_jobs=self.n_jobs,
            random_state=self.random_state,
            default_resamples=RESAMPLES,
        )
        refits = Refits({ONLY_MODEL: self.estimator}, X, y, options)
        job, resamples, target = refits.job, refits.plan.resamples, refits.observed.target
        whole, output = fit_whole(job, refits.plan, refits.cache, call, y)
        if call == "fit_transform" and resamples.balance:
            output = whole.transform(X)  # the fit saw extra copies of some rows
        positive = None
        if target.task == Task.BINARY:
            stated = self.pos_label, getattr(self.scoring, "pos_label", None)
            # Unless a class is named, coefficients keep the sign of the model's own.
            classes = whole.classes_ if stated == (None, None) else target.labels
            positive = np.asarray(classes).tolist()[-1]
        job.inspect = inspector = Inspector(
            whole, job.inputs, target, resamples, self.store_estimators, positive
        )
        record, snapshots = refits.run(whole)
        scale, attributes = stretch(snapshots), [each.attributes for each in snapshots]
        percentile = record.design.method == "percentile"
        own, units = read_attributes(whole), resamples.units
        support = Support()
        if own.coef is not None:
            support = read_support(whole, own.names, job.inputs, units.groups)
        stability = Stability(
            own,
            attributes,
            scale,
            evidence_of(units, job.inputs.weights),
            percentile,
            level,
            support,
            positive,
            f"resamples of {record.design.drawn_from}",
        )
        results: dict[str, Any] = {
            "coef_intervals_": stability.by_feature("coef"),
            "intercept_intervals_": stability.intercepts(),
            "feature_importance_intervals_": stability.by_feature("importances"),
            "selection_frequency_": stability.selection_frequency(),
            "best_params_frequency_": stability.param_frequency(),
            "estimators_": [each.estimator for each in snapshots]
            if self.store_estimators
            else None,
            "positive": positive,
            **inspector.summarize(snapshots, scale, level),
        }
        if y is not None and target.classes is not None and not is_frozen(self.estimator):
            results["checksums"] = _checksums(job.inputs.X, job.inputs.y)
        self.report_ = Report({}, "No scores: the estimator has no score method.")
        if record.metrics or target.task != Task.OTHER:
            self.report_ = Evaluation(record, self.n_jobs, self.verbose).report()
        self.estimator_, self._results = whole, results
        self._stretch, self._classes = scale, inspector.classes
        self._columns = [each.columns for each in snapshots] if self.store_estimators else []
        return output

    def _validation_of(self, X: Any, y: Rows) -> Evaluation | None:
        """The evaluation of these rows if they are the training rows, and None if they are new."""
        trained = self._results.get("checksums")
        if trained is None:
            return None
        names = list(getattr(self, "feature_names_in_", ()))
        if names and set(names) <= set(getattr(X, "columns", ())):
            X = X[names]  # a pipeline may pick its columns by name
        given = _checksums(X, y)
        if np.array_equal(given, trained):
            if self.report_.evaluation is None:
                raise ValueError(
                    "These are the BootstrapEstimator's training rows, on which it looks better "
                    "than it is, and its validated predictions were dropped when it was pickled "
                    "or copied. Pass new rows, fit it again, or save report_.evaluation before "
                    "pickling and use from_evaluation."
                )
            return self.report_.evaluation
        if _mostly_among(given, trained):
            raise ValueError(
                "These are mostly the BootstrapEstimator's training rows, on which it looks better "
                "than it is. Pass only new rows, or exactly the training rows for the validated "
                "result. For some of those, use from_evaluation(report_.evaluation.subset(mask))."
            )
        return None

    predict = _delegate("predict")
    predict_proba = _delegate("predict_proba")
    predict_log_proba = _delegate("predict_log_proba")
    decision_function = _delegate("decision_function")
    transform = _delegate("transform")
    inverse_transform = _delegate("inverse_transform")
    score_samples = _delegate("score_samples")
    get_support = _delegate("get_support")
    get_feature_names_out = _delegate("get_feature_names_out")

    @available_if(_has("score"))
    def score(self, X: Rows, y: Rows | None = None, **params: Any) -> float:
        """Call ``score`` of the model fitted on all rows."""
        check_is_fitted(self)
        return self.estimator_.score(X, y, **params)

    classes_ = _inner("classes_")
    n_features_in_ = _inner("n_features_in_")
    feature_names_in_ = _inner("feature_names_in_")

    coef_intervals_ = _result(
        "coef_intervals_", "has no coef_. Use a linear model, or try feature_importance_intervals_."
    )
    intercept_intervals_ = _result("intercept_intervals_", "fits no intercept_.")
    feature_importance_intervals_ = _result(
        "feature_importance_intervals_", "has no feature_importances_. Try coef_intervals_."
    )
    selection_frequency_ = _result(
        "selection_frequency_", "selects no features. Add a selector, or use a sparse linear model."
    )
    best_params_frequency_ = _result("best_params_frequency_", "holds no parameter search.")
    prediction_instability_ = _result(
        "prediction_instability_", "is not a regressor or a classifier of one label a row."
    )
    estimators_ = _result(
        "estimators_", "was wrapped without store_estimators=True. Set it, and refit."
    )

    @available_if(_has("predict"))
    def predict_confidence_interval(
        self, X: Rows, confidence_level: float | None = None
    ) -> PredictionLimits:
        """How far the prediction would move with another training sample.

        This is the spread of the prediction, not of y, and it does not include the model's
        bias. It needs ``store_estimators=True``.

        Parameters
        ----------
        X : array-like or frame, of n_samples rows
        confidence_level : float, optional
            By default this estimator's own.

        Returns
        -------
        low, high : ndarray
            Shaped like ``predict(X)``; for a classifier, like ``predict_proba(X)``.
        """
        check_is_fitted(self)
        level = check_level(self.confidence_level if confidence_level is None else confidence_level)
        if self._results["estimators_"] is None:
            raise ValueError(
                "predict_confidence_interval needs the resamples' models, but store_estimators "
                "was False. Set store_estimators=True, and fit again."
            )
        self.prediction_instability_  # noqa: B018  (raises for a model without numeric output)
        centre = response(self.estimator_, deepcopy(X), self._classes)
        others = [
            response(
                each, deepcopy(X) if columns is None else np.asarray(X)[:, columns], self._classes
            )
            for each, columns in zip(self.estimators_, self._columns, strict=True)
        ]
        limits = centre + deviation_limits(self._stretch * (np.array(others) - centre), level)
        return PredictionLimits(*(limits if self._classes is None else limits.clip(0, 1)))

    @available_if(_has("set_output"))
    def set_output(self, *, transform: str | None = None) -> "BootstrapEstimator":
        """Set the container that the wrapped transformer returns."""
        for estimator in self.estimator, vars(self).get("estimator_", self.estimator):
            estimator.set_output(transform=transform)
        return self

    def get_metadata_routing(self) -> MetadataRouter:
        """Take ``groups`` and ``sample_weight``, and route the rest to the estimator."""
        mapping = MethodMapping().add(caller="fit", callee="fit")
        for method in *_DELEGATED, "score":
            mapping.add(caller=method, callee=method)
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        return router.add(estimator=self.estimator, method_mapping=mapping)

    def __sklearn_is_fitted__(self) -> bool:
        return "estimator_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = deepcopy(get_tags(self.estimator))
        tags.array_api_support, tags.requires_fit = False, True
        return tags
