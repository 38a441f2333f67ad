"""The clock, the memory gauge and the data that all parts share."""

import time
import tracemalloc
from functools import partial

import numpy as np
from scipy import special, stats

FIVE = ["accuracy", "f1", "roc_auc", "average_precision", "neg_log_loss"]


def seconds(call, budget=0.3):
    """The best of as many runs as fit in the budget."""
    times = []
    while sum(times) < budget and len(times) < 50:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def scaled(call, count, few=30):
    """The time of ``call(count)`` from a few resamples, for a slow peer that loops over them."""
    return seconds(partial(call, few)) * count / few


def scipy_seconds(function, columns, count):
    options = {"paired": True, "vectorized": False, "method": "percentile"}
    return scaled(lambda few: stats.bootstrap(columns, function, n_resamples=few, **options), count)


def traced(call):
    """The seconds of one run, and its peak in MB beyond what was held before."""
    tracemalloc.start()
    took = seconds(call, 1e-9)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return took, peak / 1e6


def data(n, p=10):
    rng = np.random.default_rng(n)
    X = rng.normal(size=(n, p))
    proba = special.expit(1.5 * X[:, 0] - 1)
    return X, (rng.random(n) < proba).astype(int), proba
