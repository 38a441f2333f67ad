"""Build the record of models that are already trained."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from skboot._api.record import Record
from skboot._checks import MAX_RESAMPLES, check_choice, check_count, check_level
from skboot._data.arrays import as_array, as_columns, as_weights, check_lengths
from skboot._data.given import Output, target_of
from skboot._data.predictions import Fits, Observations, Predictions, Role
from skboot._data.target import distinct
from skboot._inference.classical import METHODS
from skboot._metrics.names import parse
from skboot._sampling.design import Design, Kind
from skboot._sampling.schemes import read_structure
from skboot._sampling.seeds import root_seed
from skboot._typing import BlockSize, Columns, Label, Metrics, Rows, Seed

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
    level, method = check_level(confidence_level), check_choice("method", method, METHODS)
    n_resamples = check_count("n_resamples", n_resamples, 2, MAX_RESAMPLES)
    if y_true is None:
        raise ValueError("Pass y_true, and predictions as y_pred or scores as y_score.")
    n = check_lengths(y_true=y_true, sample_weight=sample_weight, groups=groups, strata=strata)
    if n < 2:
        raise ValueError(f"The bootstrap needs at least 2 rows, but y_true has {n}.")
    if method == "bca" and block_size is not None:
        raise ValueError(
            "method='bca' needs independent units for its jackknife, so it does not suit "
            "block_size. Use method='auto'."
        )
    y, columns = as_array("y_true", y_true), as_columns(metadata, n)
    outputs = {name: Output.read(y, *given) for name, given in models.items()}
    asked = [] if metrics is None else parse("metrics", metrics, columns)
    # Two labels and fractions are probabilities in the wrong place, unless a metric says otherwise.
    amounts = not any(m.of_classes for m in asked) and (bool(asked) or len(distinct(y)) > 2)
    target = target_of(y, list(outputs.values()), pos_label, amounts)

    weights, rows = as_weights(sample_weight), np.arange(n, dtype=np.int32)
    observed = Observations.of(target, n, y, weights, columns)
    fits = {
        name: Fits((Predictions(Role.FINAL, 0, rows, output.responses(target)),))
        for name, output in outputs.items()
    }
    structure = read_structure(groups, strata, block_size)
    design = Design(
        Kind.TEST_SET, method, root_seed(random_state), n, *structure, block_size, n_resamples
    )
    return Record(observed, design, fits, tuple(asked), level)
