"""What a metric declares. No other code looks at a metric's name."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from skboot._data.target import Task
from skboot._metrics.function import Adapter
from skboot._metrics.kernel import Kernel
from skboot._metrics.sample import Sample
from skboot._typing import UNBOUNDED, Bounds

HIGHER, LOWER = math.inf, -math.inf


@dataclass(frozen=True)
class Metric:
    """A metric reports ``factor * score + offset``, as a ``neg_`` name does with -1 and 0."""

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
    factor: float = 1.0
    offset: float = 0.0
    base: str = ""  # its name in the catalogue
    adapter: Adapter | None = None  # of a user's callable
    stored: tuple[str, str] | None = None  # for a scorer that reads the model: name and element
    named: bool = False  # by the user, so that the entries of a mapping carry the name

    def entry_name(self, element: str) -> str:
        """For an element of a callable's output. Keys stand alone, as in scikit-learn."""
        if element[:1] in "[":
            return self.name + element
        return f"{self.name}[{element}]" if self.named else element

    def kernel_on(self, sample: Sample) -> Kernel | None:
        """None if the sample has no rows, or lacks the response."""
        assert self.kernel
        reading = sample.reading(self.response)
        return self.kernel(reading) if reading and sample.observed.n else None
