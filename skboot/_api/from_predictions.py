"""Build the record of models that are already trained."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from skboot._api.record import Record
from skboot._checks import MAX_RESAMPLES, check_choice, check_count, check_level
from skboot._data.arrays import (
    as_array,
    as_columns,
    as_numbers,
    as_sequences,
    as_weights,
    check_lengths,
    is_ragged,
)
from skboot._data.given import Output, target_of
from skboot._data.labels import column_names
from skboot._data.predictions import Fits, Observations, Predictions, Role
from skboot._data.responses import PREDICT
from skboot._data.target import Target, Task
from skboot._inference.classical import METHODS
from skboot._metrics.metric import HIGHER, LOWER
from skboot._metrics.names import by_name, parse
from skboot._sampling.design import Design, Kind
from skboot._sampling.schemes import read_structure
from skboot._sampling.seeds import root_seed
from skboot._typing import Array, BlockSize, Columns, Label, Metrics, Rows, Seed

ONLY_MODEL = "model"  # the name of a model that was given none


def by_model(y_pred: Any, y_score: Any) -> dict[Label, tuple[Any, Any, str]]:
    """Each model's predictions and scores, and how messages name it."""
    if not isinstance(y_pred, Mapping) and not isinstance(y_score, Mapping):
        return {ONLY_MODEL: (y_pred, y_score, "")}
    given = [each for each in (y_pred, y_score) if each is not None]
    names = [list(each) if isinstance(each, Mapping) else [] for each in given]
    if not names[0] or set(names[0]) != set(names[-1]):
        raise ValueError(
            f"y_pred names the models {names[0]}, but y_score names {names[-1]}. "
            "Give both for the same models."
        )
    return {
        name: (y_pred and y_pred[name], y_score and y_score[name], f"[{name!r}]")
        for name in names[0]
    }


def record_predictions(
    y_true: Rows,
    models: Mapping[Label, tuple[Rows | None, Rows | None, str]],
    *,
    metrics: Metrics | None,
    metadata: Columns | None,
    labels: Rows | None,
    pos_label: Label,
    sample_weight: Rows | None,
    groups: Rows | None,
    strata: Rows | None,
    block_size: BlockSize,
    n_resamples: int,
    method: str,
    confidence_level: float,
    random_state: Seed,
) -> Record:
    if y_true is None:
        raise ValueError("Pass y_true, and predictions as y_pred or scores as y_score.")
    n = check_lengths(y_true=y_true, sample_weight=sample_weight, groups=groups, strata=strata)
    design = _design(n, groups, strata, block_size, n_resamples, method, random_state)
    ragged = any(
        map(is_ragged, [y_true, *(pred for pred, _, _ in models.values() if pred is not None)])
    )
    y = as_sequences(y_true) if ragged else as_array("y_true", y_true)
    columns = as_columns(metadata, n)
    outputs = [Output.read(y, *given, column_names(y_true)) for given in models.values()]
    asked = [] if metrics is None else parse("metrics", metrics, columns)
    # Two labels and fractions are probabilities in the wrong place, unless a metric says otherwise.
    amounts = not any(m.of_classes for m in asked) and (
        bool(asked) or ragged or bool(y.dtype.names) or not _at_most_two(y)
    )
    free = bool(asked) and all(m.adapter for m in asked)
    matched = not asked or any(m.of_classes and not m.adapter for m in asked)
    target, named = target_of(
        y, outputs, labels, pos_label, amounts=amounts, free=free, matched=matched
    )

    observed = Observations.of(target, n, y, as_weights(sample_weight), columns)
    fits = {
        name: _fits(each.responses(target), n) for name, each in zip(models, named, strict=True)
    }
    return Record(observed, design, fits, tuple(asked), check_level(confidence_level))


def record_scores(
    models: Mapping[Label, tuple[Rows, Rows | None, str]],
    *,
    greater_is_better: bool,
    sample_weight: Rows | None,
    groups: Rows | None,
    strata: Rows | None,
    block_size: BlockSize,
    n_resamples: int,
    confidence_level: float,
    random_state: Seed,
) -> Record:
    if not isinstance(greater_is_better, bool | np.bool_):
        raise ValueError(f"greater_is_better must be True or False, got {greater_is_better!r}.")
    named = {f"scores{suffix}": scores for scores, _, suffix in models.values()}
    n = check_lengths(**named, sample_weight=sample_weight, groups=groups, strata=strata)
    design = _design(n, groups, strata, block_size, n_resamples, "auto", random_state)
    tables = [as_numbers(name, scores).astype(float) for name, scores in named.items()]
    if any(table.ndim > 2 for table in tables):
        raise ValueError("scores must have the shape (examples,) or (examples, seeds).")
    passes = all(((table == 0) | (table == 1)).all() for table in tables)
    metric = by_name("scores", "pass_rate" if passes else "mean_score")
    metric = replace(metric, name="score", ideal=HIGHER if greater_is_better else LOWER)
    observed = Observations.of(Target(Task.SCORES), n, None, as_weights(sample_weight), {})
    fits = {
        name: _fits({PREDICT: table.reshape(n, -1)}, n)
        for name, table in zip(models, tables, strict=True)
    }
    return Record(observed, design, fits, (metric,), check_level(confidence_level))


def _at_most_two(y: Array) -> bool:
    others = y[y != y.flat[0]]
    return not (others != others[:1]).any()


def _fits(responses: Mapping[str, Array], n: int) -> Fits:
    return Fits((Predictions(Role.FINAL, 0, np.arange(n, dtype=np.int32), responses),))


def _design(
    n: int,
    groups: Rows | None,
    strata: Rows | None,
    block_size: BlockSize,
    n_resamples: int,
    method: str,
    random_state: Seed,
) -> Design:
    method, seed = check_choice("method", method, METHODS), root_seed(random_state)
    n_resamples = check_count("n_resamples", n_resamples, 2, MAX_RESAMPLES)
    if n < 2:
        raise ValueError(f"The bootstrap needs at least 2 rows, got {n}.")
    if method == "bca" and block_size is not None:
        raise ValueError(
            "method='bca' needs independent units for its jackknife, so it does not suit "
            "block_size. Use method='auto'."
        )
    structure = read_structure(n, groups, strata, block_size)
    return Design(Kind.TEST_SET, method, seed, n, *structure, block_size, n_resamples)
