"""Which way a callable is better and where it ends, as far as trials establish that."""

from dataclasses import dataclass, replace

import numpy as np

from skboot._metrics.kernel import Kernels
from skboot._metrics.metric import HIGHER, Metric
from skboot._metrics.sample import Sample
from skboot._metrics.trial import distorted, perfect_responses
from skboot._typing import Array

SHUFFLES = 5
NATURAL_ENDS = (0.0, 1.0, 100.0)
CLEARLY = 4  # standard deviations of the shuffles


@dataclass(frozen=True)
class Trials:
    """One element's values. The first three are on a few rows, and the others on all."""

    perfect: float
    shuffled: Array  # perfect predictions, given to the wrong rows
    flawed: Array
    real_perfect: float
    real: float
    real_shuffled: Array


def with_direction(entries: list[Metric], sample: Sample, trial: Sample) -> list[Metric]:
    if trial.method not in perfect_responses(trial.observed):
        return entries
    rng = np.random.default_rng(0)

    def value(own: Sample) -> Array:
        return Kernels([each.kernel(own) for each in entries if each.kernel]).whole(own.observed.n)

    def shuffles(own: Sample) -> Array:
        orders = (rng.permutation(own.observed.n) for _ in range(SHUFFLES))
        mixed = ({method: v[order] for method, v in own.responses.items()} for order in orders)
        return np.column_stack([value(own.with_responses(each)) for each in mixed])

    perfect, real_perfect = (
        s.with_responses(perfect_responses(s.observed)) for s in (trial, sample)
    )
    flawed = np.column_stack(
        [value(trial), *(value(trial.with_responses(r)) for r in distorted(trial))]
    )
    found = (
        value(perfect),
        shuffles(perfect),
        flawed,
        value(real_perfect),
        value(sample),
        shuffles(sample),
    )
    return [_settled(entry, Trials(*own)) for entry, *own in zip(entries, *found, strict=True)]


def _settled(entry: Metric, trials: Trials) -> Metric:
    """Best is what perfect predictions get. If that is a natural end, it may be a bound too."""
    gaps = trials.perfect - np.append(trials.shuffled, trials.flawed)
    rounding = 1e-6 * np.nanmax(np.abs(gaps), initial=0) + 1e-12 * abs(trials.perfect)
    sides = set(np.sign(gaps[np.abs(gaps) > rounding]))
    both = [trials.perfect, trials.real_perfect]
    end = next((end for end in NATURAL_ENDS if np.allclose(both, end, 0, rounding)), None)
    if end is not None and len(sides) == 2:  # as with a slope or a bias
        return replace(entry, ideal=end) if entry.ideal is None else entry
    lead = trials.perfect - trials.shuffled
    if end is not None and sides:
        [side] = sides
    elif abs(lead.mean()) > max(CLEARLY * lead.std(), rounding) or np.isinf(lead).all():
        side = np.sign(lead[0])
    else:
        return entry
    # A model that beats perfection, or gains from being shuffled, shows that perfection is not
    # what it was taken to be: a risk, say, runs against the time that it predicts.
    gain = side * (trials.real_shuffled.mean() - trials.real)
    if side * (trials.real - trials.real_perfect) > rounding or gain > max(
        CLEARLY * trials.real_shuffled.std(), rounding
    ):
        return entry
    low, high = entry.bounds
    if end is not None and low < end < high:
        entry = replace(entry, bounds=(low, end) if side > 0 else (end, high))
    return replace(entry, ideal=side * HIGHER) if entry.ideal is None else entry
