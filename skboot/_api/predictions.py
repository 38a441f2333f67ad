"""Intervals and comparisons for the predictions of trained models."""

from collections.abc import Mapping
from typing import Any

from skboot._api.evaluation import Evaluation
from skboot._checks import check_models, public
from skboot._data.given import check_not_classes
from skboot._results.comparison import Comparison
from skboot._results.report import Report
from skboot._typing import BlockSize, Columns, HoldoutMethod, Label, Metrics, Rows, Seed, Shaped


@public
def bootstrap_predictions(
    y_true: Rows,
    y_pred: Rows | None = None,
    *,
    y_score: Rows | None = None,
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
) -> Report:
    """How good is a trained model, given its predictions on a test set?

    Parameters
    ----------
    y_true : array-like of shape (n_samples,) or (n_samples, n_outputs)
    y_pred : array-like, optional
        Predicted labels or values, shaped like ``y_true``.
    y_score : array-like of shape (n_samples,) or (n_samples, n_classes), optional
        Scores or probabilities: of the positive class, or one column a class. The columns are in
        sorted order, unless ``labels`` or a frame's column names say otherwise.
    metrics : str, callable, list or dict, optional
        Names, or functions ``f(y_true, y)``. Given both ``y_pred`` and ``y_score``, a function
        gets the one that its second parameter is named for ("pred" or "label"; "score" or
        "prob"), or that :func:`make_metric` declares. By default, a table that suits the task.
    metadata : mapping from name to array-like of shape (n_samples,), optional
        Columns that are resampled with the rows, for the functions that have a parameter of
        that name.
    labels : array-like of shape (n_classes,), optional
        All the classes, in the order of the columns of ``y_score``: a model's ``classes_``.
        Needed if ``y_true`` lacks a class. A frame whose columns are named for the classes is
        read by those names.
    pos_label : label, optional
        The positive class. Needed unless the labels are 0/1, -1/1, 1/2 or booleans, where it
        is the greater.
    sample_weight : array-like of shape (n_samples,), optional
        Weights that travel with their rows. They are not counts of rows.
    groups : array-like of shape (n_samples,), optional
        Resample whole groups, such as patients.
    strata : array-like of shape (n_samples,), optional
        Resample within strata. Use this only if their sizes were fixed by design.
    block_size : int or "auto", optional
        Resample a time series in blocks of this mean length.
    n_resamples : int, default=2000
    method : {"auto", "percentile", "basic", "normal", "logit", "bca"}, default="auto"
        "auto" picks, for each metric, an interval that holds on small samples.
    confidence_level : float, default=0.95
    n_jobs : int, optional
        Workers. By default built-in metrics use threads on every core when the job is large,
        and functions run in this process. The numbers do not depend on it.
    random_state : int, RandomState or Generator, optional

    Returns
    -------
    Report
        An interval for each metric. Its ``evaluation`` answers further questions.

    See Also
    --------
    bootstrap_validate : Refits the model, and needs no test set.

    Examples
    --------
    >>> recall = bootstrap_predictions([1] * 12, [1] * 12, metrics="recall")["recall"]
    >>> recall.estimate, round(recall.low, 3)
    (1.0, 0.735)
    """
    if isinstance(y_pred, Mapping) or isinstance(y_score, Mapping):
        raise TypeError(
            "y_pred and y_score must be one model's. For several, use compare_predictions."
        )
    return Evaluation.from_predictions(
        y_true,
        y_pred,
        y_score=y_score,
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
        n_jobs=n_jobs,
        random_state=random_state,
    ).report()


@public
def compare_predictions(
    y_true: Rows,
    y_pred: Mapping[Any, Rows] | Shaped | None = None,
    *,
    y_score: Mapping[Any, Rows] | Shaped | None = None,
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
) -> Comparison:
    """Is one trained model better than another on the same test set?

    Parameters
    ----------
    y_true : array-like of shape (n_samples,) or (n_samples, n_outputs)
    y_pred, y_score : mapping from model name to array-like, or a frame with a column a model
        Two or more models' predictions, scores, or both.
    metrics, metadata, labels, pos_label, sample_weight, groups, strata, block_size, n_resamples
        As in :func:`bootstrap_predictions`.
    method, confidence_level, n_jobs, random_state
        As in :func:`bootstrap_predictions`.

    Returns
    -------
    Comparison

    See Also
    --------
    compare_estimators : Also covers the variance of training.

    Examples
    --------
    >>> y = [0, 1] * 50
    >>> comparison = compare_predictions(y, {"a": y, "b": [0] * 100}, metrics="accuracy")
    >>> comparison.best, comparison.difference("a", "b")["accuracy"].pvalue < 0.001
    ('a', True)
    """
    if y_score is not None and not isinstance(y_score, Mapping):
        check_not_classes(y_true, y_score)
    return Evaluation.from_predictions(
        y_true,
        None if y_pred is None else check_models("y_pred", y_pred),
        y_score=None if y_score is None else check_models("y_score", y_score),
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
        n_jobs=n_jobs,
        random_state=random_state,
    ).compare()
