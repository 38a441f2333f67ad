"""Intervals and comparisons for models that are refitted on resamples."""

from collections.abc import Mapping
from typing import Any

from skboot._api.evaluation import Evaluation
from skboot._checks import check_models, public
from skboot._results.comparison import Comparison
from skboot._results.report import Report
from skboot._typing import (
    CV,
    Columns,
    Estimator,
    Label,
    MemoryLike,
    Metrics,
    RefitMethod,
    Rows,
    Seed,
)


@public
def bootstrap_validate(
    estimator: Estimator,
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
    metadata: Columns | None = None,
    confidence_level: float = 0.95,
    n_fits: int | None = None,
    memory: MemoryLike = None,
    verbose: int | None = None,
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
        A number of resamples, or the resamples themselves; "auto" adds its folds to them. Splits
        that are no bootstrap, such as ``KFold``'s, give the corrected t interval.
    groups : array-like of shape (n_samples,), optional
        Resample whole groups, such as patients.
    method : {"auto", "percentile", ".632", ".632+", "optimism"}, default="auto"
        "auto" centres the interval on repeated 10-fold cross-validation.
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
        Passed to ``fit``; with metadata routing on, to whatever requests them, as in
        ``cross_validate``. Values with an entry for each row are resampled with the rows.
    metadata : mapping from name to array-like, optional
        Columns with a value for each tested row, for metrics that have a parameter of that name.
    confidence_level : float, default=0.95
    n_fits : int, optional
        The budget, at least 25 under "auto". By default that makes 40 fits (two repeats of ten
        folds, and 20 resamples), and the other methods draw 200 resamples. With ``cv`` too, the
        folds get the rest.
    memory : str, path or joblib.Memory, optional
        Keeps finished fits, so that the same call resumes, and a larger one pays only for what
        is new.
    verbose : int, optional
        0 is silent, and 1 prints lines for a log file. By default a long run shows a bar in a
        terminal or a notebook, if tqdm is installed.
    n_jobs : int, optional
        Workers, through joblib. The numbers do not depend on it.
    random_state : int, RandomState or Generator, optional
        Also seeds the estimator's unset ``random_state`` parameters. A splitter keeps its own.

    Returns
    -------
    Report
        An interval for each metric. Its ``evaluation`` answers further questions without refits.

    See Also
    --------
    Evaluation : Keeps the predictions, for further questions.
    bootstrap_predictions : For a model that is already trained.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = load_iris(return_X_y=True)
    >>> accuracy = bootstrap_validate(GaussianNB(), X, y, random_state=0)["accuracy"]
    >>> 0.85 < accuracy.low < accuracy.estimate < accuracy.high < 1
    True
    """
    if isinstance(estimator, Mapping):
        raise TypeError("estimator must be one estimator. For several, use compare_estimators.")
    return Evaluation.from_estimator(
        estimator,
        X,
        y,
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
        metadata=metadata,
        confidence_level=confidence_level,
        n_fits=n_fits,
        memory=memory,
        verbose=verbose,
        n_jobs=n_jobs,
        random_state=random_state,
    ).report()


@public
def compare_estimators(
    estimators: Mapping[Any, Estimator],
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
) -> Comparison:
    """Is one model better than another, when both are trained on this data?

    Parameters
    ----------
    estimators : mapping from name to estimator
        Two or more. All are fitted on the same resamples.
    X, y, scoring, cv, groups, method, X_test, y_test, groups_test, sample_weight
        As in :func:`bootstrap_validate`.
    sample_weight_test, pos_label, params, metadata, confidence_level
        As in :func:`bootstrap_validate`.
    model_params : mapping from name to dict, optional
        Passed to the ``fit`` of that model alone.
    n_fits : int, optional
        The budget for each model. By default 70: five repeats of ten folds, and 20 resamples.
    memory, verbose, n_jobs, random_state
        As in :func:`bootstrap_validate`.

    Returns
    -------
    Comparison

    See Also
    --------
    compare_predictions : For models that are already trained.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.dummy import DummyClassifier
    >>> from sklearn.naive_bayes import GaussianNB
    >>> models = {"bayes": GaussianNB(), "guess": DummyClassifier()}
    >>> compare_estimators(models, *load_iris(return_X_y=True), scoring="accuracy").tied
    ('bayes',)
    """
    return Evaluation.from_estimator(
        check_models("estimators", estimators),
        X,
        y,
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
    ).compare()
