"""Check true values and predictions, and bootstrap them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from skboot._checks import MAX_RESAMPLES, check_choice, check_count
from skboot._data.arrays import as_array, as_numbers, as_weights, check_lengths, is_continuous
from skboot._evaluate.testset import evaluate_test_set
from skboot._fitting.scoring import call_scorer
from skboot._inference.classical import METHODS
from skboot._metrics.function import Function
from skboot._metrics.names import adapt, check_weighted, parse
from skboot._metrics.replay import replay
from skboot._metrics.table import INF, Metric
from skboot._metrics.target import Cases, Target, distinct, is_text
from skboot._results.assemble import Findings
from skboot._sampling.schemes import make_scheme
from skboot._sampling.seeds import root_seed
from skboot._typing import Array, Seed

_NEEDS = {"label": "y_pred", "value": "y_pred", "score": "y_score", "proba": "y_score"}


@dataclass
class Given:
    """One model's predictions as given. ``suffix`` names the model in messages."""

    pred: Any
    score: Any
    suffix: str = ""

    def read(self, y: Array) -> "Given":
        pred_name, score_name = f"y_pred{self.suffix}", f"y_score{self.suffix}"
        check_lengths(**{"y_true": y, pred_name: self.pred, score_name: self.score})
        pred = None if self.pred is None else as_array(pred_name, self.pred)
        score = None if self.score is None else as_numbers(score_name, self.score)
        if pred is not None and pred.shape != y.shape:
            raise ValueError(
                f"{pred_name} has shape {pred.shape}, but y_true has {y.shape}. If these are "
                "class probabilities, pass them as y_score."
            )
        return Given(pred, score, self.suffix)

    @property
    def has_proba(self) -> bool:
        score = self.score
        if score is None or score.min() < 0 or score.max() > 1:
            return False
        return score.ndim == 1 or bool(np.abs(score.sum(1) - 1).max() < 0.02)


def _is_regression(y: Array, models: Sequence[Given], metrics: Sequence[Metric] | None) -> bool:
    if is_text(y):
        return False
    if metrics and any(metric.classifies for metric in metrics):
        if is_continuous(y):
            raise ValueError(
                "y_true is continuous, but a classification metric was asked for. Pass class "
                "labels as y_true, or ask for a metric such as 'mean_squared_error'."
            )
        return False
    if is_continuous(y) or (metrics and any(metric.response == "value" for metric in metrics)):
        return True
    if any(model.score is not None for model in models):
        return False
    if any(is_continuous(model.pred) for model in models):
        return metrics is not None or len(np.unique(y)) > 2
    if metrics is None and y.ndim == 1 and len(distinct(y)) > max(20, len(y) / 3):
        raise ValueError(
            f"y_true has {len(distinct(y))} different whole numbers in {len(y)} rows, which could "
            "be classes or amounts. Say which through metrics, such as 'accuracy' or 'rmse'."
        )
    return False


def find_target(y: Array, models: Sequence[Given], metrics: Any, pos_label: Any) -> Target:
    regression = _is_regression(y, models, metrics)
    if regression or y.ndim > 1:
        if pos_label is not None:
            raise ValueError(f"pos_label={pos_label!r} needs two classes. Leave it out.")
        return Target("regression" if regression else "other")
    for model in models:
        if model.pred is not None and is_continuous(model.pred):
            raise ValueError(
                f"y_pred{model.suffix} must hold class labels, but has values such as "
                f"{model.pred[model.pred % 1 != 0][0]:.4g}. Pass probabilities as y_score, or "
                "threshold them, as in y_pred = proba >= 0.5."
            )
    labels = [y, *(model.pred for model in models if model.pred is not None)]
    columns = max((m.score.shape[1] for m in models if np.ndim(m.score) == 2), default=0)
    if columns > 2 and not is_text(y) and y.min() == 0 and y.max() < columns:
        labels.append(np.arange(columns))  # a class may be absent from a small test set
    return Target.of_labels(*labels, pos_label=pos_label)


def _default_metrics(target: Target, models: Sequence[Given]) -> list[str]:
    if target.kind == "regression":
        return ["root_mean_squared_error", "mean_absolute_error", "r2"]
    names = []
    if all(model.pred is not None for model in models):
        names += {
            "binary": ["accuracy", "balanced_accuracy", "precision", "recall", "specificity", "f1"],
            "multiclass": ["accuracy", "balanced_accuracy", "f1_macro"],
            "other": ["accuracy", "f1_macro"],
        }[target.kind]
    if all(model.score is not None for model in models):
        names += ["roc_auc", *["average_precision"] * (target.kind == "binary")]
        if target.kind != "other" and all(model.has_proba for model in models):
            names += ["brier_score", "log_loss"]
    return names


def read_cases(y: Array, model: Given, target: Target, metrics: Sequence[Metric]) -> Cases:
    responses, name = {}, f"y_score{model.suffix}"
    for metric in metrics:
        response = metric.response
        if response and (model.pred if _NEEDS[response] == "y_pred" else model.score) is None:
            what = "scores or probabilities" if _NEEDS[response] == "y_score" else "predictions"
            raise ValueError(
                f"{metric.name!r} needs {_NEEDS[response]}{model.suffix}, got None. "
                f"Pass the model's {what} as {_NEEDS[response]}."
            )
        if response == "proba" and not metric.base.startswith("roc") and not model.has_proba:
            raise ValueError(
                f"{metric.name!r} needs probabilities, but {name} runs from "
                f"{model.score.min():.4g} to {model.score.max():.4g}, or its rows do not sum to 1. "
                "Pass predict_proba(X)."
            )
        if not metric.kernel or response in responses:
            continue
        if _NEEDS[response] == "y_pred":
            responses[response] = target.encode(model.pred)
            continue
        assert target.classes is not None
        if model.score.ndim == 2:
            responses[response] = target.align(model.score, np.sort(target.classes), 0.0)
        elif target.kind == "multiclass":
            raise ValueError(
                f"There are {len(target.classes)} classes, but {name} has one column. Pass one "
                "column a class, as predict_proba gives them."
            )
        else:
            adapt(replace(metric, uses_pos_label=True), target)  # one column speaks for one class
            responses[response] = model.score
    return Cases(target, target.encode(y), responses)


def _call(
    metric: Metric, y: Array, model: Given, target: Target, rows: Array, weights: Any
) -> float:
    """A metric without a kernel, on some rows."""
    if metric.function:
        scores = metric.response == "score" or model.pred is None
        options = {} if weights is None else {"sample_weight": weights}
        value = metric.function(y[rows], (model.score if scores else model.pred)[rows], **options)
        if np.ndim(value):
            raise TypeError(f"{metric.name!r} returned {value!r:.60}; a metric must be one number.")
        return float(value)
    outputs = {} if model.pred is None else {"predict": model.pred[rows]}
    classes = None if target.classes is None else np.sort(target.classes)
    if model.score is not None:
        score = model.score[rows]
        if target.classes is not None and score.ndim == 1:
            score = np.column_stack([1 - score, score]).take(np.argsort(target.classes), axis=1)
        outputs["predict_proba"] = score
    if target.kind == "other":
        classes = np.arange(y.shape[1])
    return call_scorer(metric, replay(outputs, classes), rows, y[rows], sample_weight=weights)


def _with_direction(metric: Metric, y: Array, model: Given, target: Target) -> Metric:
    """A function's best value is the one that it gives to perfect predictions."""
    if metric.function and not metric.base:
        perfect, codes = Given(y, y), target.encode(y)
        if target.classes is not None and model.score is not None:
            columns = np.sort(target.classes)
            perfect.score = 1.0 * (codes if model.score.ndim == 1 else y[:, None] == columns)
        perfect.pred = None if model.pred is None else y
        with suppress(ValueError, ArithmeticError):
            best = _call(metric, y, perfect, target, np.arange(len(y)), None)
            if not np.isnan(best):
                return replace(metric, best=best)
        return replace(metric, best=-INF if metric.name.endswith(("loss", "error")) else INF)
    return metric


def row_losses(models: Sequence[Cases]) -> Array:
    """Per-row losses, whose dependence over time sets an automatic block size."""
    y, kind = models[0].y, models[0].target.kind
    columns = [y] if kind == "binary" or not models[0].responses else []
    for response, values in (item for cases in models for item in cases.responses.items()):
        if response == "value":
            columns += [np.abs(y - values), y]
        elif response == "label":
            columns.append(y != values)
        else:
            columns.append((y - values) ** 2 if values.ndim == 1 else y != values.argmax(1))
    return np.column_stack(columns).astype(float)


def evaluate_predictions(
    y_true: Any,
    given: Sequence[Given],
    *,
    metrics: Any,
    pos_label: Any,
    sample_weight: Any,
    groups: Any,
    strata: Any,
    block_size: Any,
    n_resamples: int,
    method: str,
    n_jobs: int | None,
    random_state: Seed,
) -> Findings:
    method, seed = check_choice("method", method, METHODS), root_seed(random_state)
    n_resamples = check_count("n_resamples", n_resamples, 2, MAX_RESAMPLES)
    if y_true is None or any(model.pred is None and model.score is None for model in given):
        raise ValueError("Pass y_true, and predictions as y_pred or scores as y_score.")
    n = check_lengths(y_true=y_true, sample_weight=sample_weight, groups=groups, strata=strata)
    if n < 2:
        raise ValueError(f"The bootstrap needs at least 2 rows, but y_true has {n}.")
    y, weights = as_array("y_true", y_true), as_weights(sample_weight)
    given = [model.read(y) for model in given]
    asked = None if metrics is None else parse("metrics", metrics)
    target = find_target(y, given, asked, pos_label)
    if asked is None:
        names = _default_metrics(target, given)
        if not names or (target.kind == "regression" and given[0].score is not None):
            raise ValueError(
                "Pass y_pred for every model, or y_score for every model; for a continuous "
                "y_true, only y_pred."
            )
        asked = parse("metrics", names)
    chosen = [adapt(metric, target) for metric in asked]
    for metric in chosen:
        if weights is not None:
            check_weighted(metric)
        if method == "logit" and metric.base and metric.high - metric.low == INF:
            raise ValueError(
                f"method='logit' needs a metric with two bounds, which {metric.name!r} lacks. "
                "Use method='auto'."
            )
    if method == "logit":
        chosen = [metric if metric.base else replace(metric, low=0, high=1) for metric in chosen]
    if method == "bca" and block_size is not None:
        raise ValueError(
            "method='bca' needs independent units for its jackknife, so it does not suit "
            "block_size. Use method='auto'."
        )
    models = [read_cases(y, model, target, chosen) for model in given]
    if len(given) > 1:
        chosen = [_with_direction(metric, y, given[0], target) for metric in chosen]
    scheme = make_scheme(n, groups, strata, block_size, lambda: row_losses(models))

    def function(metric: Metric, model: int) -> Function:
        score = partial(_call, metric, y, given[model], target)
        return Function(score, weights, target.kind == "binary")

    each = evaluate_test_set(
        models,
        chosen,
        function,
        scheme,
        weights,
        n_resamples=n_resamples,
        method=method,
        seed=seed,
        n_jobs=n_jobs,
    )
    description = (
        "Performance of the trained model on new data like this test set "
        f"({n_resamples:,} resamples of {scheme.description})."
    )
    return Findings(each, description, [target.note if target.positive_known else ""])
