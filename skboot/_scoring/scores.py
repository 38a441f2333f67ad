"""What scoring hands to inference: one metric of one model, as plain numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from skboot._sampling.evidence import Evidence
from skboot._typing import Array, Bounds

# For one resample: its out-of-bag units in order, and their influence (None if undefined).
Influence = tuple[Array, Array | None]
# For a distance, which noise biases upwards. Given a factor for the noise: some true values, how
# often each gives an estimate as large as the observed, and the number of simulations.
Profile = Callable[[float], tuple[Array, Array, int]]


@dataclass(frozen=True)
class Scale:
    """All that inference knows of a metric."""

    bounds: Bounds
    is_loss: bool = False
    of_classes: bool = False
    pseudo_loss: float | None = None  # what one misjudged row costs a built-in metric
    unseen: tuple[float, float] = (0.0, 0.0)  # how far down and up it moves a callable
    counted: bool = False  # whether it is a score of a confusion table

    @property
    def padded(self) -> bool:
        """Whether its limits follow from adding imagined rows on its own scale."""
        return self.of_classes and self.pseudo_loss is not None

    @property
    def span(self) -> float:
        return self.bounds[1] - self.bounds[0]


@dataclass(frozen=True)
class Counts:
    """A score of a confusion table."""

    value: float
    is_share: bool
    rows: float  # that bear on it
    find_variance: Callable[[], float]
    # Its draws under a Dirichlet posterior, after the counts are divided by a design effect.
    posterior: Callable[[float], Array]

    @cached_property
    def variance(self) -> float:
        """That which independent rows would give it."""
        return self.find_variance()


@dataclass(frozen=True)
class HoldoutScores:
    """On resamples of a test set."""

    value: float
    draws: Array
    scale: Scale
    evidence: Evidence
    influence: Array | None = None  # of each unit, centred, from the gradient
    jackknife: Array | None = None  # the same, by deleting units
    pivots: Array | None = None  # studentized errors of the resamples
    counts: Counts | None = None
    profile: Profile | None = None


@dataclass(frozen=True)
class RefitScores:
    """A centre from refits, and what its variance is read from."""

    value: float
    draws: Array  # a score for each resample
    scale: Scale
    n_units: int
    evidence: Evidence
    tested: float  # the share of the units that a resample tests on
    details: dict[str, float] = field(default_factory=dict)
    out_of_bag: Sequence[Influence] | None = None
    # Row r holds terms whose squares add up to the variance of repeat r's score: the units'
    # influence, or without a gradient, the deviations of resamples that all repeats share.
    repeats: Array | None = None
    guide: "RefitScores | None" = None  # a built-in metric, for what only a gradient can show
    reported: Array | None = None  # the distribution to show, if not ``draws``
    counts: Counts | None = None  # of the first repeat
    profile: Profile | None = None  # likewise
    overfit: float = 0.0  # how much more optimistic than .632+ it is, for a model that memorises
