"""Score one fitted model on some rows, as scikit-learn's loops ask of a scorer."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from skboot._data.arrays import as_array, as_weights
from skboot._data.predictions import Observations
from skboot._data.responses import PREDICT, Response, first_of, methods_of
from skboot._data.target import Target
from skboot._metrics.function import WEIGHTS, named_values, requests_of
from skboot._metrics.kernel import Kernels
from skboot._metrics.metric import Metric
from skboot._metrics.names import suit
from skboot._metrics.sample import Sample
from skboot._typing import Estimator, Label, Rows


class FittedModel:
    """Asks for each response once, however many metrics need it."""

    def __init__(
        self, estimator: Estimator, X: Rows, y: Rows | None, weights: Rows | None, pos_label: Label
    ) -> None:
        self.estimator, self.X, self.y, self.weights = estimator, X, y, weights
        self.pos_label, self._samples = pos_label, dict[str, Sample]()

    @cached_property
    def _values(self) -> np.ndarray | None:
        return None if self.y is None else as_array("y", self.y)

    @cached_property
    def _target(self) -> Target:
        known = getattr(self.estimator, "classes_", None)
        classes = as_array("classes_", known) if getattr(known, "ndim", 0) == 1 else None
        return Target.of_estimator(self.estimator, self._values, classes, pos_label=self.pos_label)

    def _sample(self, method: str) -> Sample:
        if method not in self._samples:
            assert self._values is not None
            n, target = len(self._values), self._target
            # A copy, since a step with copy=False overwrites its input.
            X = self.X.copy() if isinstance(self.X, np.ndarray) else self.X
            response = Response.of(self.estimator, method, X)
            target = target.admit(response.values) if method == PREDICT else target
            observed = Observations(
                target, n, target.encode(self._values), as_weights(self.weights)
            )
            self._samples[method] = Sample(
                observed, {method: response.coded(target)}, method=method
            )
        return self._samples[method]

    def score(self, metric: Metric, params: Mapping[str, Any]) -> float:
        """``params`` are what metadata routing brought for all the metrics."""
        metric = suit(metric, self._target)
        if metric.kernel:
            method = first_of(metric.response, methods_of(self.estimator)) or metric.response[-1]
            sample = self._sample(method)
            with np.errstate(all="ignore"):
                kernels = Kernels([metric.kernel(sample)], sample.observed.weights)
                return metric.factor * float(kernels.whole(sample.observed.n)[0])
        assert metric.adapter
        requests = requests_of(metric.adapter.function)
        keywords = {name: value for name, value in params.items() if requests.get(name)}
        if self.weights is not None and requests.get(WEIGHTS) is not False:
            keywords[WEIGHTS] = self.weights
        values = named_values(metric.adapter.function(self.estimator, self.X, self.y, **keywords))
        if list(values) != [""]:
            raise TypeError(
                f"The scorer {metric.name!r} returned {len(values)} values, not one number. "
                "Pass a dict with one scorer for each number."
            )
        return metric.factor * values[""]
