"""Stand-in estimators that hand stored predictions to a scikit-learn scorer."""

from typing import Any

from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

from skboot._typing import Array


class _Replay(BaseEstimator):
    def __init__(self, outputs: dict[str, Array], classes: Any = None) -> None:
        self.outputs = outputs
        self.classes = classes

    @available_if(lambda self: "predict" in self.outputs)
    def predict(self, X: Any) -> Array:
        return self.outputs["predict"]

    @available_if(lambda self: "predict_proba" in self.outputs)
    def predict_proba(self, X: Any) -> Array:
        return self.outputs["predict_proba"]

    @available_if(lambda self: "decision_function" in self.outputs)
    def decision_function(self, X: Any) -> Array:
        return self.outputs["decision_function"]


class _Classifier(ClassifierMixin, _Replay):
    @property
    def classes_(self) -> Any:
        return self.classes


class _Regressor(RegressorMixin, _Replay):
    pass


def replay(outputs: dict[str, Array], classes: Any) -> BaseEstimator:
    """An estimator whose methods return ``outputs``; a regressor if ``classes`` is None."""
    return _Regressor(outputs) if classes is None else _Classifier(outputs, classes)
