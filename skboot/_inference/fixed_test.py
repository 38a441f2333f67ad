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
    estimates = [
        _widened(replace(found, draws=own), error, max(len(defined(own)), 1), math.inf, bounds)
        for found, own, error in zip(tested.estimates, scores, trained.tolist(), strict=True)
    ]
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


def add_seeds(tested: Inferred, errors: Array, df: Array, bounds: Bounds) -> Inferred:
    """``errors`` are those of each model's mean over its training runs, which are not paired."""
    estimates = [
        _widened(found, error, math.inf, own_df, bounds)
        for found, error, own_df in zip(tested.estimates, errors.tolist(), df.tolist(), strict=True)
    ]
    paired, apart = tested.contrasts, 1 - np.eye(len(errors))
    variance = paired.pair_errors**2 + (errors[:, None] ** 2 + errors**2) * apart
    # Welch and Satterthwaite's degrees of freedom.
    noise = paired.pair_errors**4 / paired.df + (errors**4 / df)[:, None] + errors**4 / df
    pair_df = np.where(variance > 0, variance**2 / noise, paired.df)
    errors = np.hypot(paired.errors, errors)
    return Inferred(
        estimates,
        replace(paired, errors=errors, pair_errors=np.sqrt(variance), df=pair_df, method=METHOD),
    )


def _widened(found: Estimate, error: float, count: float, df: float, bounds: Bounds) -> Estimate:
    confidence = Clipped(Widened(found.confidence, found.value, error, count, df), bounds)
    details = {"train_variance": error**2, "test_variance": found.standard_error**2}
    total = math.hypot(found.standard_error, error)
    return Estimate(found.value, total, found.draws, confidence, METHOD, details)
