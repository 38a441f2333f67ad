"""Models that learn nothing from ``fit``, so that any rows are a test set to them."""

from sklearn.ensemble import VotingClassifier, VotingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils import get_tags

from skboot._typing import Estimator


def is_frozen(estimator: Estimator) -> bool:
    """Whether it is a FrozenEstimator, or only joins such with steps that keep no state."""
    parts = _leaves(estimator)
    learning = [part for part in parts if not _is_stateless(part)]
    return bool(learning) and all(isinstance(part, FrozenEstimator) for part in learning)


def _leaves(estimator: Estimator) -> list[Estimator]:
    """What is left without the meta-estimators that learn nothing of their own."""
    if isinstance(estimator, FixedThresholdClassifier):
        return _leaves(estimator.estimator)
    if isinstance(estimator, Pipeline):
        named = estimator.steps
    elif isinstance(estimator, FeatureUnion):
        named = estimator.transformer_list
    elif isinstance(estimator, VotingClassifier | VotingRegressor):
        named = estimator.estimators
    else:
        return [estimator]
    return [leaf for _, part in named for leaf in _leaves(part)]


def _is_stateless(part: Estimator) -> bool:
    if part is None or isinstance(part, str):  # "passthrough" or "drop"
        return True
    # A Gaussian process also predicts without a fit, but it does learn from one.
    if isinstance(part, FrozenEstimator) or hasattr(part, "predict"):
        return False
    return hasattr(part, "__sklearn_tags__") and not get_tags(part).requires_fit
