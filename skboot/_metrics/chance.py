"""The no-information score: what a model earns when labels and predictions pair at random."""

from collections.abc import Callable

import numpy as np

from skboot._metrics import means
from skboot._metrics.confusion import Confusion
from skboot._metrics.table import Metric
from skboot._metrics.target import Cases
from skboot._typing import Array


def by_permutation(score: Callable[[Array], float], n: int, rng: np.random.Generator) -> float:
    """The mean of ``score(order)`` over shuffles of the true values."""
    return float(np.nanmean([score(rng.permutation(n)) for _ in range(20)]))


def no_information(metric: Metric, cases: Cases, weights: Array, rng: np.random.Generator) -> float:
    assert metric.kernel
    y, predicted = cases.y, cases.responses[metric.response]
    share = weights / weights.sum()
    if metric.base.startswith("roc_auc"):
        return 0.5
    kernel = metric.kernel(cases)
    if isinstance(kernel, Confusion):
        _, true, called, _ = kernel.margins(kernel.features @ share)
        return float(kernel.finish(np.concatenate([true * called, true, called])))
    if metric.base in ("brier_score", "log_loss"):
        proba = np.column_stack([1 - predicted, predicted]) if predicted.ndim == 1 else predicted
        prior = np.bincount(y, share, proba.shape[1])
        if metric.base == "log_loss":
            return float(-share @ np.log(proba.clip(means.EPS, 1 - means.EPS)) @ prior)
        return float(share @ ((proba**2).sum(1) - 2 * proba @ prior + 1)) / (3 - predicted.ndim)
    if metric.base in ("mean_squared_error", "root_mean_squared_error", "r2"):
        spread = share @ (y - share @ y) ** 2
        error = spread + share @ (predicted - share @ y) ** 2
        if metric.base == "r2":
            return float(np.mean(1 - error / spread))
        return float(np.mean(error if metric.per_row else np.sqrt(error)))
    build = metric.kernel

    def shuffled(order: Array) -> float:
        pairs = Cases(cases.target, y[order], cases.responses)
        return float(build(pairs)((weights * weights[order])[None])[0])

    return by_permutation(shuffled, len(y), rng)
