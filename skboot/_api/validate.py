"""Intervals and comparisons for models that are refitted on resamples."""

from collections.abc import Mapping
from typing import Any

from skboot._checks import check_level, check_models, public
from skboot._evaluate.refit import evaluate_fits
from skboot._fitting.model import global_state_kept
from skboot._fitting.study import Study
from skboot._results.assemble import Findings
from skboot._results.comparison import Comparison
from skboot._results.interval import Report
from skboot._typing import Seed


@global_state_kept()
def _evaluate(
    estimators: list[Any], X: Any, y: Any, n_jobs: int | None, **options: Any
) -> Findings:
    study = Study(estimators, X, y, **options)
    if not study.metrics:
        raise ValueError("scoring is None, and the estimator has no score method. Pass scoring.")
    return evaluate_fits(study, study.run(n_jobs), n_jobs)


@public
def bootstrap_validate(
    estimator: Any,
    X: Any,
    y: Any = None,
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
    confidence_level: float = 0.95,
    n_jobs: int | None = None,
    random_state: Seed = None,
) -> Report:
    """How good will the model trained on this data be on new data?

    Parameters
    ----------
    estimator : estimator
        Cloned for every fit. Put all preprocessing and tuning inside it.
    X : array-like, frame, sparse matrix or list, of n_samples rows
    y : array-like of shape (n_samples,) or (n_samples, n_outputs), optional
    scoring : str, scorer, list or dict, optional
        As in scikit-learn, and also the names that :func:`bootstrap_predictions` takes. All
        metrics share the same fits. By default, a table that suits the task.
    cv : int, splitter or iterable of splits, optional
        A number of resamples (100 for "auto", else 200), or the resamples themselves. Splits
        that are no bootstrap, such as ``KFold``'s, give the corrected t interval.
    groups : array-like of shape (n_samples,), optional
        Resample whole groups, such as patients.
    method : {"auto", "percentile", ".632", ".632+", "optimism"}, default="auto"
        "auto" centres the interval on 5 x 10-fold cross-validation, which takes 50 more fits.
    X_test, y_test : optional
        A fixed test set. "auto" then covers both the training and the test sample's variance.
    groups_test : array-like, optional
        The groups of the test rows.
    sample_weight : array-like of shape (n_samples,), optional
        Weights for both fitting and scoring. They travel with their rows.
    sample_weight_test : array-like, optional
        The weights of the test rows.
    pos_label : label, optional
        The positive class of a binary metric. By default 1, as in scikit-learn.
    params : dict, optional
        Passed to ``fit``. Values with an entry for each row are resampled with the rows.
    confidence_level : float, default=0.95
    n_jobs : int, optional
        Workers, through joblib. The numbers do not depend on it.
    random_state : int, RandomState or Generator, optional
        Also seeds the estimator's unset ``random_state`` parameters. A splitter keeps its own.

    Returns
    -------
    Report
        An interval for each metric.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = load_iris(return_X_y=True)
    >>> accuracy = bootstrap_validate(GaussianNB(), X, y, random_state=0)["accuracy"]
    >>> 0.85 < accuracy.low < accuracy.estimate < accuracy.high < 1
    True
    """
    level = check_level(confidence_level)
    return _evaluate(
        [estimator],
        X,
        y,
        n_jobs,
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
        random_state=random_state,
    ).report(level)


@public
def compare_estimators(
    estimators: Mapping[Any, Any],
    X: Any,
    y: Any = None,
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
    confidence_level: float = 0.95,
    n_jobs: int | None = None,
    random_state: Seed = None,
) -> Comparison:
    """Is one model better than another, when both are trained on this data?

    Parameters
    ----------
    estimators : mapping from name to estimator
        Two or more. All are fitted on the same resamples.
    X, y, scoring, cv, groups, method, X_test, y_test, groups_test, sample_weight
        As in :func:`bootstrap_validate`.
    sample_weight_test, pos_label, params, confidence_level, n_jobs, random_state
        As in :func:`bootstrap_validate`.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.dummy import DummyClassifier
    >>> from sklearn.naive_bayes import GaussianNB
    >>> models = {"bayes": GaussianNB(), "guess": DummyClassifier()}
    >>> compare_estimators(models, *load_iris(return_X_y=True), scoring="accuracy").tied
    ('bayes',)
    """
    level, named = check_level(confidence_level), check_models("estimators", estimators)
    return _evaluate(
        list(named.values()),
        X,
        y,
        n_jobs,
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
        random_state=random_state,
    ).comparison(list(named), level)
