"""Score the pooled predictions of each repeat of cross-validation."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from scipy.stats import rankdata

from skboot._data.arrays import take
from skboot._fitting.job import Job, Outcome
from skboot._fitting.scoring import call_scorer
from skboot._fitting.study import N_REPEATS
from skboot._metrics.kernel import Kernel
from skboot._metrics.replay import replay
from skboot._metrics.target import Cases
from skboot._typing import Array


class Repeat:
    """The rows of one repeat, less those of folds whose fit failed."""

    def __init__(self, job: Job, folds: Sequence[Outcome]) -> None:
        self.job, self.folds = job, [fold for fold in folds if not fold.error]
        self.rows = np.concatenate([fold.test for fold in self.folds])
        self.weights = job.data.weight(self.rows)
        responses = {
            name: np.concatenate([fold.responses[name] for fold in self.folds])
            for name in self.folds[0].responses
        }
        self.cases = Cases(job.target, job.coded[self.rows], responses)

    def kernel(self, m: int, ranked: bool = False) -> Kernel:
        """``ranked`` replaces each score by its rank in its own fold, from 0 to 1."""
        metric, cases = self.job.metrics[m], self.cases
        assert metric.kernel
        if ranked:
            parts = [fold.responses[metric.response] for fold in self.folds]
            ranks = np.concatenate([(rankdata(part, axis=0) - 0.5) / len(part) for part in parts])
            cases = Cases(cases.target, cases.y, {metric.response: ranks})
        return metric.kernel(cases)

    def per_row(self, values: Array) -> Array:
        """Values of the pooled rows, in the order of the data."""
        return np.bincount(self.rows, np.nan_to_num(values), self.job.data.n)

    def replayed(self, m: int) -> float:
        """A scorer's score of the pooled predictions; NaN if it looks at more than those."""
        probes = [fold for fold in self.folds if np.isfinite(fold.scores[m])][:2]
        if all(np.isclose(self._replay(m, [fold]), fold.scores[m], atol=0) for fold in probes):
            return self._replay(m, self.folds)
        return np.nan

    def _replay(self, m: int, folds: Sequence[Outcome]) -> float:
        data, rows = self.job.data, np.concatenate([fold.test for fold in folds])
        with suppress(Exception):  # the scorer wants the model itself
            outputs = {name: self._joined(name, folds) for name in folds[0].outputs}
            classes = folds[0].classes
            if self.job.target.classes is not None:
                classes = np.sort(self.job.target.classes)
            model = replay({k: v for k, v in outputs.items() if v is not None}, classes)
            X, y, weights = (take(each, rows) for each in (data.X, data.y, data.weights))
            return call_scorer(self.job.metrics[m], model, X, y, sample_weight=weights)
        return np.nan

    def _joined(self, method: str, folds: Sequence[Outcome]) -> Array | None:
        target, parts = self.job.target, [f.outputs[method] for f in folds if method in f.outputs]
        if len(parts) < len(folds):
            return None
        if target.kind == "multiclass" and method == "predict_proba":  # a fold may lack a class
            parts = [target.align(fold.outputs[method], fold.classes, 0.0) for fold in folds]
        return np.concatenate(parts) if len({np.shape(part)[1:] for part in parts}) == 1 else None


def repeats_of(job: Job, folds: Sequence[Outcome]) -> list[Repeat]:
    size = len(folds) // N_REPEATS
    rounds = [folds[i * size : (i + 1) * size] for i in range(N_REPEATS)]
    return [Repeat(job, each) for each in rounds if any(not fold.error for fold in each)]
