"""How time and memory grow with ten times the size."""

from functools import partial

import numpy as np
from sklearn.naive_bayes import GaussianNB

import skboot
from benchmarks.speed.timing import data, seconds, traced


def _cost(call):
    """Timed apart, since tracing slows a call that makes many small arrays."""
    return seconds(call), traced(call)[1]


def scaling():
    def rows(n, **options):
        _, y, p = data(n, 1)
        return partial(
            skboot.bootstrap_predictions, y, p > 0.5, y_score=p, **{"n_resamples": 200, **options}
        )

    def refit(n, **options):
        return partial(
            skboot.bootstrap_validate, GaussianNB(), *data(n, 2)[:2], **{"cv": 20, **options}
        )

    def classes(k):
        rng = np.random.default_rng(0)
        y = rng.integers(k, size=20 * k)
        return partial(
            skboot.bootstrap_predictions, y, np.where(rng.random(20 * k) < 0.7, y, y[::-1])
        )

    for name, size, make in [
        ("predictions, rows", 100_000, rows),
        ("predictions, groups", 10_000, lambda g: rows(3 * g, groups=np.arange(3 * g) // 3)),
        ("predictions, classes", 100, classes),
        ("predictions, resamples", 2000, lambda b: rows(2000, n_resamples=b)),
        ("validate, groups", 10_000, lambda g: refit(2 * g, groups=np.arange(2 * g) // 2)),
        ("validate, resamples", 100, lambda b: refit(300, cv=b)),
        ("validate .632+, rows", 10_000, partial(refit, method=".632+")),
    ]:
        yield f"{name} from {size:,}", *_cost(make(size)), *_cost(make(10 * size))
    call = rows(1_000_000, n_resamples=2000, method="bca")
    yield "10 metrics, BCa, 1,000,000 rows, 2,000 resamples", *traced(call), np.nan, np.nan
