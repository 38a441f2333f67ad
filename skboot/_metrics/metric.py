"""What a metric declares. No other code looks at a metric's name."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from sklearn.utils.metadata_routing import MetadataRequest

from skboot._data.predictions import Observations
from skboot._data.target import Task
from skboot._metrics.function import WEIGHTS, Adapter
from skboot._metrics.kernel import Kernel
from skboot._metrics.sample import Sample
from skboot._typing import UNBOUNDED, Bounds, Estimator, Rows

HIGHER, LOWER = math.inf, -math.inf


@dataclass(frozen=True, eq=False, repr=False)
class Metric:
    """A metric that declares what it needs. Build one with :func:`make_metric`.

    It works wherever a name does. Called as ``metric(estimator, X, y)`` it is a scikit-learn
    scorer, for which higher is better: a loss is negated, and a metric that is best at some
    value, such as a calibration slope, gives its distance from there, negated.

    Attributes
    ----------
    name : str
    response : tuple of str
        The estimator's methods that serve it, best first.
    bounds : (float, float)
    greater_is_better : bool or None
        None if that is unknown, or if the best value lies inside the range.

    Examples
    --------
    >>> from skboot import make_metric
    >>> metric = make_metric("fbeta", beta=2)
    >>> metric.name, metric.response, metric.bounds, metric.greater_is_better
    ('fbeta(beta=2)', ('predict',), (0, 1), True)
    """

    name: str
    response: tuple[str, ...] = ()  # the estimator's methods that serve, best first
    kernel: Callable[[Sample], Kernel] | None = None
    tasks: tuple[Task, ...] = tuple(Task)
    bounds: Bounds = UNBOUNDED  # of the kernel's score
    is_loss: bool = False  # whether perfect predictions put that score on its lower bound
    ideal: float | None = HIGHER  # what is best of the reported value; None if unknown
    of_classes: bool = False  # a few misjudged rows move it, so its limits allow for unseen ones
    uses_pos_label: bool = False
    per_row: bool = False  # the mean of a value for each row
    compares_rows: bool = True  # one row's prediction with another's, which pooling can spoil
    factor: float = 1.0  # it reports factor * score + offset, as a neg_ name does with -1 and 0
    offset: float = 0.0
    counts_rows: bool = False  # a share of the rows, which is reported as their number
    base: str = ""  # its name in the catalogue
    options: Mapping[str, Any] = field(default_factory=dict)
    adapter: Adapter | None = None  # of a user's callable
    stored: tuple[str, str] | None = None  # for a scorer that reads the model: name and element
    named: bool = False  # by the user, so that the entries of a mapping carry the name
    by_default: bool = False  # no metric was named, so a table may show a negated loss as positive

    def __repr__(self) -> str:
        return f"<Metric {self.name!r}>"

    @property
    def greater_is_better(self) -> bool | None:
        return {HIGHER: True, LOWER: False}.get(self.ideal)  # type: ignore[arg-type]

    @property
    def reported_bounds(self) -> Bounds:
        low, high = sorted(self.factor * end + self.offset for end in self.bounds)
        return (low, math.inf) if self.counts_rows else (low, high)

    @property
    def known_ideal(self) -> float:
        if self.ideal is None:
            raise ValueError(
                f"It is not clear whether a higher or a lower {self.name!r} is better. Say "
                "so, as in make_metric(function, greater_is_better=True)."
            )
        return self.ideal

    def __call__(
        self,
        estimator: Estimator,
        X: Rows,
        y: Rows | None = None,
        sample_weight: Rows | None = None,
        **params: Any,
    ) -> float | dict[str, float]:
        from skboot._metrics.fitted import FittedModel  # which is built on this class

        scores = FittedModel(estimator, X, y, sample_weight, None).merits(self, params)
        return scores[self.name] if list(scores) == [self.name] else scores

    def _accept_sample_weight(self) -> bool:
        return True  # searches ask this of each scorer in a dict

    def get_metadata_routing(self) -> MetadataRequest:
        """Request ``sample_weight``, and the columns that a function has parameters for."""
        request = MetadataRequest(owner=type(self).__name__)
        for name, alias in {
            WEIGHTS: True,
            **(self.adapter.requests if self.adapter else {}),
        }.items():
            request.score.add_request(param=name, alias=True if alias is None else alias)
        return request

    def entry_name(self, element: str) -> str:
        """For an element of a callable's output. Keys stand alone, as in scikit-learn."""
        if element[:1] in "[":
            return self.name + element
        return f"{self.name}[{element}]" if self.named else element

    def on_rows(self, observed: Observations) -> "Metric":
        return replace(self, factor=float(observed.row_weights.sum())) if self.counts_rows else self

    def kernel_on(self, sample: Sample) -> Kernel | None:
        """None if the sample has no rows, or lacks the response."""
        assert self.kernel
        reading = sample.reading(self.response)
        return self.kernel(reading) if reading and sample.observed.n else None
