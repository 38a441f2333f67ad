"""Refuse a BootstrapEstimator whose input a pipeline has already fitted to y."""

from inspect import signature

from sklearn.base import MetaEstimatorMixin
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils import get_tags

from skboot._callers import sklearn_callers
from skboot._typing import Estimator


def check_placement(kind: type) -> None:
    """Look in the pipelines that are being fitted for a ``kind`` after a step that requires y."""
    for frame in sklearn_callers():
        pipeline = frame.f_locals.get("self")
        if not isinstance(pipeline, Pipeline) or "fit" not in frame.f_code.co_name:
            continue
        supervised = None
        for name, step in pipeline.steps:
            # Steps may be cloned before they are fitted, so only their type can be recognized.
            if supervised and any(isinstance(part, kind) for part in _fitted_parts(step)):
                raise ValueError(
                    f"{kind.__name__} comes after the step {supervised!r}, which has seen y on "
                    "all rows, so its scores would be too good and its intervals too narrow. "
                    f"Wrap the whole pipeline instead: {kind.__name__}(make_pipeline(...))."
                )
            if any(map(_requires_y, _fitted_parts(step))):
                supervised = supervised or name


def _requires_y(step: Estimator) -> bool:
    # A pipeline's tags may repeat those of a frozen step, so only its parts count.
    if isinstance(step, Pipeline) or not hasattr(step, "__sklearn_tags__"):
        return False
    if callable(score_func := getattr(step, "score_func", None)):
        # The tags of SelectKBest allow for a function that needs no y, whichever it was given.
        second = list(signature(score_func).parameters.values())[1:2]
        return any(parameter.default is not None for parameter in second)
    try:
        return bool(get_tags(step).target_tags.required)
    except AttributeError:  # a mixin without BaseEstimator has no tags
        return False


def _fitted_parts(step: Estimator) -> list[Estimator]:
    """The step, and the estimators in it that get its y. A frozen one learns nothing."""
    if isinstance(step, FrozenEstimator):
        return []
    if isinstance(step, Pipeline):
        inner = [each[1] for each in step.steps]
    elif isinstance(step, FeatureUnion):
        inner = [each[1] for each in step.transformer_list]
    elif isinstance(step, ColumnTransformer):
        inner = [*(each[1] for each in step.transformers), step.remainder]
    elif isinstance(step, MetaEstimatorMixin) and not getattr(step, "prefit", False):
        inner = [getattr(step, "estimator", None)]
    else:
        inner = [getattr(step, "regressor", None)] if hasattr(step, "regressor") else []
    return [step, *(part for each in inner for part in _fitted_parts(each))]
