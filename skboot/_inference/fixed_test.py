"""A fixed test set: the test rows' sampling error, widened by that of the training rows."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skboot._inference.contrasts import Inferred
from skboot._inference.distributions import Clipped, Widened
from skboot._inference.estimate import Estimate
from skboot._scoring.draws import defined, pair_spreads, spread
from skboot._typing import Array, Bounds

METHOD = "train and test"


def add_training(
    tested: Inferred, scores: Array, stretch: Sequence[float], bounds: Bounds
) -> Inferred:
    """``scores`` are each model's over its refits, and ``stretch`` brings them to scale."""
    stretched = scores * np.array(stretch)[:, None]
    trained = np.nan_to_num([spread(own) for own in stretched])
    estimates = []
    for found, own, error in zip(tested.estimates, scores, trained.tolist(), strict=True):
        widened = Widened(found.confidence, found.value, error, max(len(defined(own)), 1))
        details = {"train_variance": error**2, "test_variance": found.standard_error**2}
        total = math.hypot(found.standard_error, error)
        estimates.append(
            Estimate(found.value, total, own, Clipped(widened, bounds), METHOD, details)
        )
    contrasts = replace(
        tested.contrasts,
        errors=np.hypot(tested.contrasts.errors, trained),
        draws=scores,
        pair_errors=np.hypot(
            tested.contrasts.pair_errors, np.nan_to_num(pair_spreads(stretched)[0])
        ),
        method=METHOD,
    )
    return Inferred(estimates, contrasts)
