"""Read a fitted model's coefficients, importances, selections and tuned parameters by name."""

from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import RFE
from sklearn.pipeline import FeatureUnion
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from skboot._stability.tracing import traced_names
from skboot._typing import Array, Estimator


@dataclass
class FittedAttributes:
    names: list[str] = field(default_factory=list)  # the features that reach the last step
    outputs: list[str] = field(default_factory=list)  # a suffix for each row of coef
    coef: Array | None = None
    intercept: Array | None = None
    importances: Array | None = None
    classes: list[Any] = field(default_factory=list)
    selected: dict[str, bool] = field(default_factory=dict)  # features that a selector saw
    params: dict[str, Any] = field(default_factory=dict)
    baselines: list[tuple[Any, list[str]]] = field(default_factory=list)  # of one-hot columns


def read_attributes(estimator: Estimator) -> FittedAttributes:
    attributes = FittedAttributes()
    last, names = _walk(estimator, None, attributes, "")
    if isinstance(last, RFE):
        names, last = _transformed(last, names, attributes, ""), last.estimator_
    elif hasattr(last, "transform") and not hasattr(last, "predict"):
        names = _transformed(last, names, attributes, "")
    attributes.classes = np.asarray(getattr(last, "classes_", []), dtype=object).tolist()
    coef, importances = (getattr(last, name, None) for name in ("coef_", "feature_importances_"))
    if coef is not None:
        attributes.coef = np.atleast_2d(coef.toarray() if sparse.issparse(coef) else coef).astype(
            float
        )
        attributes.outputs = _outputs(last, attributes.classes, len(attributes.coef))
        intercept = np.ravel(getattr(last, "intercept_", ()))
        if getattr(last, "fit_intercept", True) and len(intercept) == len(attributes.coef):
            attributes.intercept = intercept.astype(float)
    if importances is not None:
        attributes.importances = np.atleast_2d(np.transpose(importances)).astype(float)
    for values in attributes.coef, attributes.importances:
        if values is not None:
            attributes.names = _fitting(names or _input_names(last), values.shape[1])
    if attributes.coef is not None:
        used = dict(
            zip(attributes.names, map(bool, np.count_nonzero(attributes.coef, axis=0)), strict=True)
        )
        attributes.selected |= {k: v for k, v in used.items() if k in (attributes.selected or used)}
    return attributes


def _outputs(model: Estimator, classes: list[Any], count: int) -> list[str]:
    if count == 1:
        return [""]
    if classes and hasattr(model, "dual_coef_"):
        return [f"[{a} vs {b}]" for a, b in combinations(classes, 2)]
    return [f"[{each}]" for each in (classes if len(classes) == count else range(count))]


def _input_names(step: Estimator) -> list[str]:
    if getattr(step, "feature_names_in_", None) is not None:
        return list(map(str, step.feature_names_in_))
    # CatBoost has its own attribute, and numbers the columns of an array.
    names = list(map(str, step.feature_names_)) if hasattr(step, "get_cat_feature_indices") else []
    return [] if names == list(map(str, range(len(names)))) else names


def _fitting(names: list[str] | None, count: int) -> list[str]:
    return names if names and len(names) == count else [f"x{i}" for i in range(count)]


def _walk(
    model: Estimator, names: Any, attributes: FittedAttributes, prefix: str
) -> tuple[Any, Any]:
    """The last step of a model, and the names of its inputs."""
    while True:
        if hasattr(model, "best_params_"):
            attributes.params |= {
                prefix + name: value for name, value in model.best_params_.items()
            }
            if not hasattr(model, "best_estimator_"):
                return model, names
            model = model.best_estimator_
        elif hasattr(model, "steps"):
            for name, step in model.steps[:-1]:
                names = _through(step, names, attributes, f"{prefix}{name}__")
            prefix, model = f"{prefix}{model.steps[-1][0]}__", model.steps[-1][1]
        elif hasattr(model, "regressor_"):
            model = model.regressor_
        elif hasattr(model, "store_estimators"):  # a nested BootstrapEstimator
            model = model.estimator_
        else:
            return model, names


def _through(step: Estimator, names: Any, attributes: FittedAttributes, prefix: str) -> Any:
    last, names = _walk(step, names, attributes, prefix)
    return _transformed(last, names, attributes, prefix)


def _transformed(step: Estimator, names: Any, attributes: FittedAttributes, prefix: str) -> Any:
    """The names of a transformer's outputs; notes on the way what selectors drop."""
    if hasattr(step, "n_features_in_"):
        names = _fitting(_input_names(step) or names, step.n_features_in_)
    if isinstance(step, ColumnTransformer | FeatureUnion):
        return _branches(step, names, attributes, prefix)
    if hasattr(step, "get_support"):
        attributes.selected |= zip(names, step.get_support().tolist(), strict=True)
    if isinstance(step, OneHotEncoder) and step.drop_idx_ is not None:
        for name, levels, drop in zip(names, step.categories_, step.drop_idx_, strict=True):
            baseline = None if drop is None else levels[drop]
            attributes.baselines.append((baseline, [f"{name}_{level}" for level in levels]))
    if not hasattr(step, "transform"):  # a sampler, or "passthrough"
        return names
    if not hasattr(step, "get_feature_names_out"):
        return names and traced_names(step, names)
    # "one-to-one" is only a promise, which a function that reorders an array breaks.
    promised = isinstance(step, FunctionTransformer) and step.feature_names_out == "one-to-one"
    traced = promised and step.func and names and traced_names(step, names)
    return traced or list(map(str, step.get_feature_names_out(names)))


def _branches(step: Estimator, names: Any, attributes: FittedAttributes, prefix: str) -> list[str]:
    columnar = isinstance(step, ColumnTransformer)
    style = step.verbose_feature_names_out
    joined = []
    for name, branch, *columns in step.transformers_ if columnar else step.transformer_list:
        own = _columns(names, columns[0]) if columnar else names
        if (isinstance(branch, str) and branch == "drop") or (columnar and not own):
            continue
        inner = FittedAttributes()
        outputs = _through(branch, own, inner, f"{prefix}{name}__") or []
        if columnar:
            span = step.output_indices_[name]
            outputs = _fitting(outputs, span.stop - span.start)
        joined += [_label(style, name, feature) for feature in outputs]
        attributes.selected |= {_label(style, name, k): v for k, v in inner.selected.items()}
        attributes.params |= inner.params
        attributes.baselines += inner.baselines
    return joined


def _columns(names: list[str], columns: Any) -> list[str]:
    if isinstance(columns, slice):
        start, stop = (
            names.index(e) if isinstance(e, str) else e for e in (columns.start, columns.stop)
        )
        return names[
            start : stop + 1 if isinstance(columns.stop, str) and stop is not None else stop
        ]
    chosen = np.atleast_1d(columns)
    return chosen.tolist() if chosen.dtype.kind not in "iub" else np.array(names)[chosen].tolist()


def _label(style: Any, branch: str, feature: str) -> str:
    if callable(style):
        return str(style(branch, feature))
    if isinstance(style, str):
        return style.format(transformer_name=branch, feature_name=feature)
    return f"{branch}__{feature}" if style else feature
