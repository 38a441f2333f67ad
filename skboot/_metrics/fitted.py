"""Score one fitted model on some rows, as scikit-learn's loops ask of a scorer."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from skboot._data.arrays import as_array, as_weights
from skboot._data.predictions import Observations
from skboot._data.responses import PREDICT, Response, first_of, methods_of
from skboot._data.target import Target
from skboot._metrics.function import WEIGHTS, Adapter, named_values
from skboot._metrics.kernel import Kernels
from skboot._metrics.metric import Metric
from skboot._metrics.names import suit
from skboot._metrics.probing import bind
from skboot._metrics.sample import Sample
from skboot._typing import Array, Estimator, Label, Rows


class FittedModel:
    """Asks for each response once, however many metrics need it."""

    def __init__(
        self, estimator: Estimator, X: Rows, y: Rows | None, weights: Rows | None, pos_label: Label
    ) -> None:
        self.estimator, self.X, self.y, self.weights = estimator, X, y, weights
        self.pos_label, self._samples = pos_label, dict[str, Sample]()

    @cached_property
    def _values(self) -> Array | None:
        return None if self.y is None else as_array("y", self.y)

    @cached_property
    def _observed(self) -> Observations:
        if self._values is None:
            raise ValueError("This metric needs y, got None. Pass the targets.")
        known = getattr(self.estimator, "classes_", None)
        classes = as_array("classes_", known) if getattr(known, "ndim", 0) == 1 else None
        target = Target.of_estimator(
            self.estimator, self._values, classes, pos_label=self.pos_label
        )
        return Observations(
            target, len(self._values), target.encode(self._values), as_weights(self.weights)
        )

    def _sample(self, wanted: Sequence[str]) -> Sample:
        method = first_of(wanted, methods_of(self.estimator)) or wanted[-1]
        if method not in self._samples:
            observed = self._observed
            # A copy, since a step with copy=False overwrites its input.
            X = self.X.copy() if isinstance(self.X, np.ndarray) else self.X
            response = Response.of(self.estimator, method, X, observed.target.times)
            if method == PREDICT:
                observed = replace(observed, target=observed.target.admit(response.values))
            self._samples[method] = Sample(
                observed, {method: response.coded(observed.target)}, method=method
            )
        return self._samples[method]

    def scores(self, metric: Metric, params: Mapping[str, Any]) -> dict[Metric, float]:
        """By entry. ``params`` are what metadata routing brought for all the metrics."""
        if metric.adapter and metric.adapter.is_scorer:
            return self._of_scorer(metric, metric.adapter, params)
        scores = {}
        with np.errstate(all="ignore"):
            for suited in suit(metric, self._observed):
                sample = self._sample(suited.response) if suited.response else self._all_responses()
                entries = [suited]
                if suited.adapter:
                    columns = {
                        k: np.asarray(v) for k, v in params.items() if k in suited.adapter.requests
                    }
                    sample = replace(sample, observed=replace(sample.observed, columns=columns))
                    entries = bind(suited, sample, restate=False, resampled=False)
                for entry in entries:
                    kernel = entry.kernel_on(sample)
                    assert kernel
                    value = Kernels([kernel], sample.observed.weights).whole(sample.observed.n)
                    scores[entry] = entry.on_rows(sample.observed).factor * float(value[0])
        return scores

    def _all_responses(self) -> Sample:
        samples = [self._sample([method]) for method in methods_of(self.estimator)]
        return samples[0].with_responses({each.method: each.predicted for each in samples})

    def _of_scorer(
        self, metric: Metric, adapter: Adapter, params: Mapping[str, Any]
    ) -> dict[Metric, float]:
        requests = adapter.requests
        keywords = {name: value for name, value in params.items() if requests.get(name)}
        if self.weights is not None and requests.get(WEIGHTS) is not False:
            keywords[WEIGHTS] = self.weights
        output = adapter.function(self.estimator, self.X, self.y, **adapter.options, **keywords)
        return {
            replace(metric, name=metric.entry_name(key)): value
            for key, value in named_values(output).items()
        }

    def merits(self, metric: Metric, params: Mapping[str, Any]) -> dict[str, float]:
        """By name, and turned so that higher is better."""
        merits = {}
        for entry, value in self.scores(metric, params).items():
            ideal = entry.known_ideal
            merits[entry.name] = (
                math.copysign(1, ideal) * value if math.isinf(ideal) else -abs(value - ideal)
            )
        return merits
