"""An estimate on another scale. A monotone function carries limits over with their coverage."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skboot._inference.distributions import ConfidenceDistribution
from skboot._inference.estimate import Estimate
from skboot._typing import Array

Function = Callable[[Any], Any]
POINTS = 257  # at which a function is tried between the limits
BEYOND = np.geomspace(0.01, 1e6, 65)  # and towards an infinite limit, in widths
STEP = 1e-4  # of a numerical slope, in widths
_SCORES = ("apparent", "out_of_bag", "no_information")  # the details on the estimate's own scale


@dataclass
class KnownLimits(ConfidenceDistribution):
    """The limits at ``-z`` and ``z``, where no other level is known."""

    low: float
    high: float
    z: float

    def limit(self, z: float) -> float:
        return self.high if math.copysign(1, z) == math.copysign(1, self.z) else self.low


def applied(function: Function, values: Array) -> Array:
    """NaN where the function is undefined. It may take arrays, or only numbers."""

    def at(value: float) -> float:
        try:
            found = function(value)
        except (ValueError, ArithmeticError):
            return math.nan
        if np.ndim(found) or np.asarray(found).dtype.kind not in "biufc":
            raise TypeError(
                f"function must return one number, got {found!r:.60} for {value!r}. "
                "Pass a function such as np.exp."
            )
        return math.nan if np.iscomplexobj(found) else float(found)

    with np.errstate(all="ignore"):
        if isinstance(function, np.ufunc):
            return np.asarray(function(values), float)
        return np.array([math.nan if math.isnan(each) else at(each) for each in values.tolist()])


class Monotone:
    """A function that is seen to rise, or to fall, over an interval and its estimate."""

    def __init__(self, function: Function, low: float, value: float, high: float) -> None:
        self.function, self.low, self.high = function, low, high
        finite = [each for each in (low, value, high) if math.isfinite(each)] or [0.0]
        self.start, self.end = min(finite), max(finite)
        self.width = (self.end - self.start) or abs(self.end) or 1.0
        self.rises = math.isnan(low) or math.isnan(high) or self._checked_direction()

    def __call__(self, value: float) -> float:
        return float(applied(self.function, np.array([value]))[0])

    def _checked_direction(self) -> bool:
        below = self.start - self.width * BEYOND[::-1] if self.low == -math.inf else np.empty(0)
        above = self.end + self.width * BEYOND if self.high == math.inf else np.empty(0)
        points = np.concatenate([below, np.linspace(self.start, self.end, POINTS), above])
        values = applied(self.function, points)
        outside = (points < self.start) | (points > self.end)
        if np.isnan(values[outside]).any():  # such as an overflow, if it is far out
            far = np.abs(points - self.start) > 100 * self.width
            values = values[~(far & np.isnan(values))]
        rises = bool(values[-1] >= values[0])
        rising = values if rises else -values
        slack = 1e-14 * np.nan_to_num(np.abs(rising[:-1]), posinf=0)
        if np.isnan(values).any():
            fault = "undefined on part of"
        elif (rising[1:] < rising[:-1] - slack).any():
            fault = "not monotone over"
        elif values[0] == values[-1] and self.width > 1e-12 * abs(self.end) and np.ptp(points):
            fault = "constant over"
        else:
            return rises
        raise ValueError(
            f"function is {fault} [{self.low:.6g}, {self.high:.6g}], so the limits do not carry "
            "over. Pass one that only rises or only falls there, or bootstrap the new quantity."
        )

    def limits(self) -> tuple[float, float]:
        low, high = self(self.low), self(self.high)
        # An open side stays open, unless the function levels off there.
        sign = 1 if self.rises else -1
        if self.low == -math.inf and math.isnan(low):
            low = -sign * math.inf
        if self.high == math.inf and math.isnan(high):
            high = sign * math.inf
        return (low, high) if self.rises else (high, low)

    def slope(self, at: float) -> float:
        """At a limit it looks inwards only, since the function may be undefined beyond."""
        step = max(STEP * self.width, 4 * math.ulp(at))
        left, right = at - step, at + step
        if at == self.low < self.high:
            left = at
        elif at == self.high > self.low:
            right = at
        return (self(right) - self(left)) / (right - left) if right > left else math.nan

    def estimate(self, found: Estimate, z: float) -> Estimate:
        """The standard error and the variances are by the delta method."""
        with np.errstate(all="ignore"):
            linear = found.rescaled(self.slope(found.value), 0)
        scores = {key: self(found.details[key]) for key in _SCORES if key in found.details}
        return replace(
            linear,
            value=self(found.value),
            draws=applied(self.function, found.draws),
            confidence=KnownLimits(*self.limits(), z),
            details={**linear.details, **scores},
        )
