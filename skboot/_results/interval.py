"""Interval and Report."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from skboot._checks import check_level, warn
from skboot._inference.estimate import WHOLE_RANGE, Estimate
from skboot._results.table import (
    MAX_ROWS,
    Table,
    Tabular,
    decimals,
    json_safe,
    level_text,
    number,
    p_text,
)
from skboot._scoring.draws import mean
from skboot._typing import Array

if TYPE_CHECKING:
    from skboot._api.evaluation import Evaluation

ALTERNATIVES = ("two-sided", "greater", "less")
_FIELDS = (
    *("estimate", "low", "high", "standard_error", "bias", "confidence_level", "method"),
    *("n_resamples", "n_undefined", "n_failed", "monte_carlo_error"),
)


@dataclass(frozen=True, repr=False, eq=False)
class Interval(Tabular):
    """An estimate with its confidence limits.

    Attributes
    ----------
    estimate, low, high, standard_error : float
    bias : float
        The mean of ``distribution`` less ``estimate``.
    distribution : ndarray of shape (n_resamples,)
        The value on each resample, NaN where it is undefined. Read-only.
    confidence_level : float
    method : str
        The method that was used; never "auto".
    n_resamples, n_undefined, n_failed : int
        The resamples; those without a value; and the fits that raised an error.
    monte_carlo_error : float
        The standard deviation of the less stable limit from one seed to another.
    pvalue : float or None
        For a difference, the p-value against zero.
    details : mapping
        What else the method found, such as the parts of the variance.
    """

    _found: Estimate
    confidence_level: float
    n_failed: int = 0
    alternative: str | None = None  # set for a difference
    low: float = field(init=False)
    high: float = field(init=False)

    def __post_init__(self) -> None:
        confidence, z = self._found.confidence, self._z
        low = -math.inf if self.alternative == "less" else confidence.limit(-z)
        high = math.inf if self.alternative == "greater" else confidence.limit(z)
        object.__setattr__(self, "low", float(low) + 0.0)
        object.__setattr__(self, "high", float(high) + 0.0)

    @property
    def _z(self) -> float:
        sides = 2 if self.alternative in (None, "two-sided") else 1
        return float(-special.ndtri((1 - self.confidence_level) / sides))

    @property
    def estimate(self) -> float:
        return float(self._found.value) + 0.0

    @property
    def standard_error(self) -> float:
        return float(self._found.standard_error)

    @property
    def method(self) -> str:
        return self._found.method

    @property
    def distribution(self) -> Array:
        view = self._found.draws.view()
        view.flags.writeable = False
        return view

    @property
    def details(self) -> Mapping[str, float]:
        return MappingProxyType({k: float(v) for k, v in self._found.details.items()})

    @property
    def bias(self) -> float:
        return mean(self._found.draws) - self.estimate

    @property
    def n_resamples(self) -> int:
        return len(self._found.draws)

    @property
    def n_undefined(self) -> int:
        return int(np.count_nonzero(~np.isfinite(self._found.draws)))

    @property
    def monte_carlo_error(self) -> float:
        if math.isnan(self.low + self.high) and self.alternative in (None, "two-sided"):
            return math.nan
        return float(max(self._found.confidence.noise(z) for z in (-self._z, self._z)))

    @property
    def pvalue(self) -> float | None:
        if self.alternative is None:
            return None
        if math.isnan(self.standard_error):
            return math.nan
        if self.estimate == 0 and not np.nan_to_num(self._found.draws).any():
            return 1.0
        sides = {"greater": [1], "less": [-1]}.get(self.alternative, [1, -1])
        deviate = max(self._found.confidence.deviate(side) for side in sides)
        return float(min(len(sides) * special.ndtr(-deviate), 1))

    def at_level(self, confidence_level: float) -> "Interval":
        """The same interval at another confidence level, with no new resamples."""
        return replace(self, confidence_level=check_level(confidence_level))

    def to_dict(self, distribution: bool = False) -> dict[str, Any]:
        """Plain values for JSON. NaN and infinity become None."""
        plain = {key: json_safe(value) for key, value in self._record().items()}
        if distribution:
            plain["distribution"] = [json_safe(value) for value in self.distribution.tolist()]
        return plain

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Interval) and self.to_dict(True) == other.to_dict(True)

    def __hash__(self) -> int:
        return hash(tuple(self.to_dict().items()))

    def _record(self) -> dict[str, Any]:
        tested = {"pvalue": self.pvalue, "alternative": self.alternative}
        record = {name: getattr(self, name) for name in _FIELDS}
        return {**record, **(tested if self.alternative else {}), **self.details}

    def _records(self) -> tuple[list[dict[str, Any]], list[str]]:
        return [self._record()], []

    @property
    def _places(self) -> int | None:
        return decimals(self.low, self.estimate, self.high)

    def _text(self, places: int | None) -> str:
        estimate, low, high = (
            number(each, places) for each in (self.estimate, self.low, self.high)
        )
        return f"{estimate} [{low}, {high}]"

    def _cells(self, places: int | None) -> dict[str, str]:
        limits = f"[{number(self.low, places)}, {number(self.high, places)}]"
        pvalue, details = self.pvalue, self._found.details
        parts = {
            f"{part} SE": number(math.sqrt(details[key]), places) if key in details else ""
            for part, key in (("training", "train_variance"), ("test", "test_variance"))
        }
        return {
            "estimate": number(self.estimate, places),
            f"{level_text(self.confidence_level)} CI": "" if math.isnan(self.low) else limits,
            "SE": "" if math.isnan(self.standard_error) else number(self.standard_error, places),
            **parts,
            "p": "" if pvalue is None else p_text(pvalue),
            "method": self.method,
            "undefined": f"{self.n_undefined}/{self.n_resamples}" if self.n_undefined else "",
            "failed fits": str(self.n_failed or ""),
        }

    def _tables(self) -> list[Table]:
        return [Table("", [self._cells(self._places)], [])]


@dataclass(frozen=True, repr=False, eq=False)
class Evaluated(Tabular):
    """A result that remembers its evaluation, but never takes those private rows along."""

    evaluation: "Evaluation | None" = field(default=None, kw_only=True)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "evaluation": None}


@dataclass(frozen=True, repr=False, eq=False)
class Report(Evaluated, Mapping[Any, Interval]):
    """A mapping from name to :class:`Interval`.

    Attributes
    ----------
    description : str
        What the intervals are for.
    notes : tuple of str
        What a reader should know about how they were made.
    evaluation : Evaluation or None
        The predictions behind it, for further questions. Pickles and dicts leave it out.
    """

    _intervals: dict[Any, Interval]
    description: str
    notes: tuple[str, ...] = ()

    def __getitem__(self, name: Any) -> Interval:
        if name not in self._intervals:
            raise KeyError(f"No result is named {name!r}. Choose from {list(self)[:20]}.")
        return self._intervals[name]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._intervals)

    def __len__(self) -> int:
        return len(self._intervals)

    def at_level(self, confidence_level: float) -> "Report":
        """The same report at another confidence level, with no new resamples."""
        moved = {name: each.at_level(confidence_level) for name, each in self.items()}
        return replace(self, _intervals=moved)

    def to_dict(self, distribution: bool = False) -> dict[str, dict[str, Any]]:
        """Each name's :meth:`Interval.to_dict`."""
        return {str(name): each.to_dict(distribution) for name, each in self.items()}

    def _records(self) -> tuple[list[dict[str, Any]], list[str]]:
        return [{"name": name, **each._record()} for name, each in self.items()], ["name"]

    def _tables(self) -> list[Table]:
        items = list(self.items())
        if len(items) > MAX_ROWS:  # features that no fit selects must not crowd out the others
            items.sort(key=lambda item: item[1].low == item[1].high == 0)
        rows = [{"name": str(name), **each._cells(each._places)} for name, each in items]
        return [Table(self.description, rows, list(self.notes))]


def warn_if_degenerate(intervals: Mapping[Any, Interval]) -> None:
    def names(test: Any) -> str:
        return ", ".join([repr(name) for name, each in intervals.items() if test(each)][:10])

    if missing := names(lambda each: math.isnan(each.low)):
        warn(
            f"No interval for {missing}: undefined on this data, or on nearly every resample. "
            "A class may be absent, never predicted, or perfectly separated."
        )
    if lacking := names(lambda each: each.method == WHOLE_RANGE):
        warn(
            f"The interval for {lacking} is the whole range, and a test has no p-value: the score "
            "rests on one row or group, which holds a whole class or nearly all the weight."
        )
    if flat := names(lambda each: each.high - each.low <= 1e-14 * abs(each.estimate) < math.inf):
        warn(
            f"The interval for {flat} has no width, because the resamples agree. That is not "
            "certainty: the bootstrap cannot see what the data never shows."
        )
