"""Interval: one estimate with its limits."""

import math
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Real
from types import MappingProxyType
from typing import Any

import numpy as np
from joblib import wrap_non_picklable_objects
from scipy import special

from skboot._checks import check_level, warn
from skboot._inference.distributions import Linear
from skboot._inference.estimate import WHOLE_RANGE, Estimate
from skboot._inference.monotone import Function, KnownLimits, Monotone
from skboot._results.stored import Entry, check_shape, json_safe, not_stored, packed, read_number
from skboot._results.table import Format, Table, decimals, level_text, p_text
from skboot._results.tabular import Style, Tabular
from skboot._scoring.draws import mean
from skboot._typing import Array

_FIELDS = (
    *("estimate", "low", "high", "standard_error", "bias", "confidence_level", "method"),
    *("n_resamples", "n_undefined", "n_failed", "monte_carlo_error"),
)
_OF_TEST = ("pvalue", "alternative", "null_value")
# The numbers that a report, a comparison or subgroups add to an entry.
_OF_CONTAINERS = ("key", "model_key", "rank", "pvalue_vs_best", "corrected_estimate")
_NO_DETAILS = {*_FIELDS, *_OF_TEST, *_OF_CONTAINERS, "best_value", "rows", "events"}
_OPPOSITE: dict[str | None, str] = {"greater": "less", "less": "greater"}


@dataclass(frozen=True)
class Summary:
    """What a loaded or a transformed interval cannot work out from its limits."""

    bias: float
    n_resamples: int
    n_undefined: int
    monte_carlo_error: float
    pvalue: float | None


@dataclass(frozen=True, repr=False, eq=False)
class Interval(Tabular):
    """An estimate with its confidence limits.

    With a format, as in ``f"{interval:.2f}"``, it reads ``0.73 [0.62, 0.83]``.

    Attributes
    ----------
    estimate, low, high, standard_error : float
    bias : float
        The mean of ``distribution`` less ``estimate``.
    distribution : ndarray of shape (n_resamples,)
        The value on each resample, NaN where it is undefined. Read-only. Empty if the interval
        was loaded from a dict without it.
    confidence_level : float
    method : str
        The method that was used; never "auto".
    n_resamples, n_undefined, n_failed : int
        The resamples; those without a value; and the fits that raised an error.
    monte_carlo_error : float
        The standard deviation of the less stable limit from one seed to another.
    pvalue : float or None
        For a difference, the p-value against ``null_value``.
    alternative : {"two-sided", "greater", "less"} or None
        For a difference, the side of ``null_value`` on which the test looks for it.
    null_value : float
        Zero, unless a margin or :meth:`transform` has moved it.
    details : mapping
        What else the method found, such as the parts of the variance.

    See Also
    --------
    Report : Intervals by name.

    Examples
    --------
    >>> from skboot import bootstrap_predictions
    >>> y, called = [1, 1, 1, 0] * 15, [1] * 60
    >>> interval = bootstrap_predictions(y, called, metrics="accuracy")["accuracy"]
    >>> f"{interval:.2f}"
    '0.75 [0.63, 0.85]'
    >>> f"{interval.transform(lambda accuracy: 1 - accuracy):.0%}"
    '25% [15%, 37%]'
    >>> Interval.from_dict(interval.to_dict()) == interval
    True
    """

    _found: Estimate
    confidence_level: float
    n_failed: int = 0
    alternative: str | None = None  # set for a difference
    null_value: float = 0.0
    _summary: Summary | None = None
    _origin: "tuple[Interval, Function] | None" = None  # of a transformed interval
    _stored: Entry | None = None  # of a loaded one
    low: float = field(init=False)
    high: float = field(init=False)

    def __post_init__(self) -> None:
        confidence, z = self._found.confidence, _deviate(self.confidence_level, self.alternative)
        open_side = None if self._summary else self.alternative  # known limits hold it already
        low = -math.inf if open_side == "less" else confidence.limit(-z)
        high = math.inf if open_side == "greater" else confidence.limit(z)
        object.__setattr__(self, "low", float(low) + 0.0)
        object.__setattr__(self, "high", float(high) + 0.0)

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
        return self._summary.bias if self._summary else mean(self._found.draws) - self.estimate

    @property
    def n_resamples(self) -> int:
        return self._summary.n_resamples if self._summary else len(self._found.draws)

    @property
    def n_undefined(self) -> int:
        if self._summary:
            return self._summary.n_undefined
        return int(np.count_nonzero(~np.isfinite(self._found.draws)))

    @property
    def monte_carlo_error(self) -> float:
        if self._summary:
            return self._summary.monte_carlo_error
        if math.isnan(self.low + self.high) and self.alternative in (None, "two-sided"):
            return math.nan
        z = _deviate(self.confidence_level, self.alternative)
        return float(max(self._found.confidence.noise(side) for side in (-z, z)))

    @property
    def pvalue(self) -> float | None:
        if self._summary:
            return self._summary.pvalue
        if self.alternative is None:
            return None
        if math.isnan(self.standard_error):
            return math.nan
        if self.estimate == self.null_value == 0 and not np.nan_to_num(self._found.draws).any():
            return 1.0
        sides = {"greater": [1], "less": [-1]}.get(self.alternative, [1, -1])
        from_null = Linear(self._found.confidence, 1, -self.null_value)
        deviate = max(from_null.deviate(side) for side in sides)
        return float(min(len(sides) * special.ndtr(-deviate), 1))

    @property
    def _has_draws(self) -> bool:
        return len(self._found.draws) == self.n_resamples

    def at_level(self, confidence_level: float) -> "Interval":
        """The same interval at another confidence level, with no new resamples.

        Parameters
        ----------
        confidence_level : float

        Returns
        -------
        Interval

        Raises
        ------
        ValueError
            If it was loaded from a dict, which holds the limits of one level.
        """
        level = check_level(confidence_level)
        if level == self.confidence_level:
            return self
        if self._origin:
            interval, function = self._origin
            return interval.at_level(level).transform(function)
        if self._summary:
            raise not_stored(f"confidence_level={level}")
        return replace(self, confidence_level=level)

    def transform(self, function: Callable[[float], float]) -> "Interval":
        """The interval on another scale, such as an odds ratio or a percentage.

        Parameters
        ----------
        function : callable
            From number to number. It must only rise, or only fall, over the interval.

        Returns
        -------
        Interval
            The estimate, the limits, the distribution and ``null_value`` go through the
            function, so the p-value stays. If it falls, the limits swap, and so do "greater" and
            "less". The standard error is by the delta method.

        Raises
        ------
        ValueError
            If the function turns, or is undefined, within the interval.
        """
        if not callable(function):
            raise TypeError(f"function must be callable, such as np.exp; got {function!r:.60}.")
        mapped = Monotone(function, self.low, self.estimate, self.high)
        alternative = self.alternative
        if not mapped.rises:
            alternative = _OPPOSITE.get(alternative, alternative)
        found = mapped.estimate(self._found, _deviate(self.confidence_level, alternative))
        if self._has_draws:
            bias = mean(found.draws) - found.value
            n_undefined = int((~np.isfinite(found.draws)).sum())
        else:
            bias, n_undefined = mapped.slope(self.estimate) * self.bias, self.n_undefined
        slopes = [abs(mapped.slope(end)) for end in (self.low, self.high) if math.isfinite(end)]
        noise = self.monte_carlo_error * max(slopes, default=1.0)
        summary = Summary(bias, self.n_resamples, int(n_undefined), noise, self.pvalue)
        null = mapped(self.null_value) + 0.0 if alternative else 0.0
        return Interval(
            found,
            self.confidence_level,
            self.n_failed,
            alternative,
            null,
            summary,
            (self, function),
        )

    def __getstate__(self) -> dict[str, Any]:
        if self._origin is None:
            return vars(self)
        interval, function = self._origin  # often a lambda, which pickle alone refuses
        portable = wrap_non_picklable_objects(partial(function), keep_wrapper=False)
        return {**vars(self), "_origin": (interval, portable)}

    def to_dict(self, distribution: bool | None = None) -> dict[str, Any]:
        """Plain values for JSON, which :meth:`from_dict` opens.

        Parameters
        ----------
        distribution : bool, optional
            Whether to add the value on each resample. By default only if it was loaded with them.

        Returns
        -------
        dict
            NaN and infinity become None; "infinite" then gives the sign of each infinite value.
        """
        plain = packed(self._record()) if self._stored is None else deepcopy(self._stored)
        if distribution and not self._has_draws:
            raise not_stored("distribution=True")
        if distribution:
            plain["distribution"] = [json_safe(value) for value in self.distribution.tolist()]
        elif distribution is not None:
            plain.pop("distribution", None)
        return plain

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Interval":
        """Open what :meth:`to_dict` wrote, in this release or an earlier one.

        Parameters
        ----------
        stored : dict

        Returns
        -------
        Interval
            It prints and transforms as before, but has no other confidence level.
        """
        check_shape(stored, "Interval")
        read, alternative = partial(read_number, stored), stored.get("alternative")
        level, low, high = check_level(read("confidence_level")), read("low"), read("high")
        # A dict need not list the open side of a test among its infinite values.
        low = -math.inf if alternative == "less" and math.isnan(low) else low
        high = math.inf if alternative == "greater" and math.isnan(high) else high
        details = {
            key: read(key)
            for key, value in stored.items()
            if key not in _NO_DETAILS and isinstance(value, Real | None) and type(value) is not bool
        }
        found = Estimate(
            read("estimate"),
            read("standard_error"),
            np.array(stored.get("distribution", []), float),
            KnownLimits(low, high, _deviate(level, alternative)),
            str(stored.get("method", "")),
            details,
        )
        summary = Summary(
            read("bias"),
            int(read("n_resamples")),
            int(read("n_undefined")),
            read("monte_carlo_error"),
            read("pvalue") if alternative else None,
        )
        null = read("null_value") if "null_value" in stored else 0.0
        failed = int(read("n_failed"))
        return cls(found, level, failed, alternative, null, summary, None, deepcopy(dict(stored)))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Interval) or packed(self._record()) != packed(other._record()):
            return False
        if not (self._has_draws and other._has_draws):  # a dict may leave them out
            return True
        return self.to_dict(True)["distribution"] == other.to_dict(True)["distribution"]

    def __hash__(self) -> int:
        return hash(tuple(map(json_safe, (self.estimate, self.low, self.high))))

    def __format__(self, spec: str) -> str:
        return self._text(lambda value: format(value, spec)) if spec else str(self)

    def _record(self) -> dict[str, Any]:
        record = {name: getattr(self, name) for name in _FIELDS}
        if self.alternative:
            record |= {"pvalue": self.pvalue, "alternative": self.alternative}
        if self.null_value:
            record["null_value"] = self.null_value
        return {**record, **self.details}

    def _records(self) -> tuple[list[dict[str, Any]], list[str]]:
        return [self._record()], []

    @property
    def _places(self) -> int:
        return decimals(self.low, self.estimate, self.high)

    def _text(self, show: Format) -> str:
        return f"{show(self.estimate)} [{show(self.low)}, {show(self.high)}]"

    def _cells(self, show: Format) -> dict[str, str]:
        limits = f"[{show(self.low)}, {show(self.high)}]"
        pvalue, details = self.pvalue, self._found.details
        parts = {
            f"{part} SE": show(math.sqrt(details[key])) if key in details else ""
            for part, key in (("training", "train_variance"), ("test", "test_variance"))
        }
        return {
            "estimate": show(self.estimate),
            f"{level_text(self.confidence_level)} CI": "" if math.isnan(self.low) else limits,
            "SE": "" if math.isnan(self.standard_error) else show(self.standard_error),
            **parts,
            "null": show(self.null_value) if self.null_value else "",
            "p": "" if pvalue is None else p_text(pvalue),
            "method": self.method,
            "undefined": f"{self.n_undefined}/{self.n_resamples}" if self.n_undefined else "",
            "failed fits": str(self.n_failed or ""),
        }

    def _tables(self) -> list[Table]:
        return [Table("", [self._cells(Style().numbers(self._places))], [])]


def _deviate(level: float, alternative: str | None) -> float:
    sides = 2 if alternative in (None, "two-sided") else 1
    return float(-special.ndtri((1 - level) / sides))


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
