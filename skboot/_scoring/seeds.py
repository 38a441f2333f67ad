"""How much a mean score owes to the training runs that happened to be made."""

import math

import numpy as np

from skboot._data.responses import PREDICT
from skboot._metrics.sample import Sample
from skboot._sampling.schemes import Units


def between_runs(sample: Sample, units: Units) -> tuple[float, int]:
    """Its standard error, and the degrees of freedom of that.

    The runs' means also differ through noise in single scores. Resampling the examples shows
    that part already, so it is taken out, as in a two-way analysis of variance.
    """
    scores, weights = sample.responses[PREDICT], sample.observed.row_weights
    share, count = weights / weights.sum(), scores.shape[1]
    if count == 1:
        return 0.0, 1
    means = share @ scores
    residuals = scores - scores.mean(1, keepdims=True) - (means - means.mean())
    noise = sum(np.sum(units.per_unit(share * column) ** 2) for column in residuals.T) / (count - 1)
    return math.sqrt(max(means.var(ddof=1) - noise, 0) / count), count - 1
