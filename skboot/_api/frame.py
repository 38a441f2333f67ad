"""An evaluation's predictions as a pandas frame."""

from typing import TYPE_CHECKING, Any

from skboot._api.record import Record
from skboot._data.predictions import Observations, Predictions
from skboot._data.responses import CURVES, DECISION, PREDICT, PROBA
from skboot._typing import Array

if TYPE_CHECKING:
    import pandas as pd

_NAMES = {PREDICT: "y_pred", PROBA: "y_proba", DECISION: "y_score", CURVES: "survival"}


def frame_of(record: Record) -> "pd.DataFrame":
    import pandas as pd

    parts = []
    for name, fits in record.models.items():
        for fit in (each for each in fits.predictions if each.responses):
            columns = {
                "model": [name] * len(fit.rows),
                "role": fit.role.value,
                "repeat": fit.repeat,
                "split": fit.index,
                "row": fit.rows if record.positions is None else record.positions[fit.rows],
                **_values(record.observed.take(fit.rows), fit),
            }
            parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def _values(observed: Observations, fit: Predictions) -> dict[str, Any]:
    target, tables = observed.target, dict[str, Array]()
    if observed.y is not None:
        tables["y_true"] = target.decode(observed.y)
    for method, values in fit.responses.items():
        tables[_NAMES[method]] = target.decode(values) if method == PREDICT else values
    if observed.weights is not None:
        tables["sample_weight"] = observed.weights
    columns: dict[str, Any] = {}
    for name, values in tables.items():
        if values.dtype.names:
            columns |= {field: values[field] for field in values.dtype.names}
        elif values.ndim == 1:
            columns[name] = values
        else:
            named = target.classes if target.times is None else target.times
            labels = range(values.shape[1]) if named is None else named
            columns |= {
                f"{name}[{label}]": own for label, own in zip(labels, values.T, strict=True)
            }
    return columns
