"""Scores of several parts of the rows on the same resamples, from which to read correlations."""

from collections.abc import Sequence

import numpy as np

from skboot._metrics.metric import Metric
from skboot._sampling.batches import batch_size
from skboot._sampling.seeds import INFERENCE, stream
from skboot._scoring.holdout import row_losses
from skboot._scoring.splits import ModelOnSplits, kernel_scores
from skboot._typing import Array

DRAWS = 400


def draws_together(
    parts: Sequence[tuple[ModelOnSplits, Sequence[Metric]]],
    whole: ModelOnSplits,
    positions: Sequence[Array] = (),
) -> Array:
    """Of shape (parts, metrics, draws). ``positions`` place each part's rows in the whole."""
    design, tested = whole.design, whole.pooled.rows
    scheme = design.take(tested).scheme(lambda: row_losses(whole.pooled_sample()))
    scored = []
    for i, (model, metrics) in enumerate(parts):
        sample, rows = model.pooled_sample(), model.pooled.rows
        places = tested.searchsorted(positions[i][rows] if len(positions) else rows)
        scored.append(([metric.kernel_on(sample) for metric in metrics], sample, places))
    rng, size, found = stream(design.seed, INFERENCE), batch_size(scheme.n_rows), []
    for start in range(0, DRAWS, size):
        counts = scheme.per_row(scheme.counts(rng, min(size, DRAWS - start)))
        found.append(
            [kernel_scores(kernels, sample, counts[:, at]) for kernels, sample, at in scored]
        )
    return np.concatenate(found, axis=2)
