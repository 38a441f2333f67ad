"""Argument checks, and the one way that skboot warns."""

import inspect
import warnings
from collections.abc import Callable, Collection, Mapping
from contextvars import ContextVar
from functools import wraps
from numbers import Integral, Real
from typing import Any, ParamSpec, TypeVar, cast

import numpy as np

MAX_RESAMPLES = 1_000_000
FEW_UNITS = 10
_LIBRARIES = ("skboot.", "sklearn.", "joblib.")

P = ParamSpec("P")
T = TypeVar("T")
Choice = TypeVar("Choice", bound=str)
_pending: ContextVar[list[str] | None] = ContextVar("pending", default=None)


class BootstrapWarning(UserWarning):
    """A result was computed, but there is a reason to doubt it.

    A call gives at most one, which holds all its doubts.

    Examples
    --------
    >>> from skboot import bootstrap_statistic
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     interval = bootstrap_statistic([3.0] * 30, np.mean)
    >>> [each.category.__name__ for each in caught], "no width" in str(caught[0].message)
    (['BootstrapWarning'], True)
    """


def warn(message: str) -> None:
    """Warn at the caller's line; inside a public call, wait until that call ends."""
    pending = _pending.get()
    if pending is not None:
        pending.append(message)
        return
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(_LIBRARIES):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, BootstrapWarning, stacklevel=level)


def public(function: Callable[P, T]) -> Callable[P, T]:
    """Merge a call's warnings into one, and let 0/0 quietly mean "undefined"."""

    @wraps(function)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> T:
        messages: list[str] = []
        token = _pending.set(messages)
        try:
            with np.errstate(all="ignore"):
                result = function(*args, **kwargs)
        finally:
            _pending.reset(token)
        if messages:
            warn("\n".join(dict.fromkeys(messages)))
        return result

    return wrapper


def check_level(level: object) -> float:
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise ValueError(
            f"confidence_level must lie between 0 and 1, got {level!r}. "
            "For a 95% interval, pass 0.95."
        )
    return float(level)


def check_count(name: str, value: object, least: int = 1, most: int | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, got {value!r}.")
    if most is not None and int(value) > most:
        raise ValueError(f"{name} must be at most {most:,}, got {int(value):,}. Ask for fewer.")
    return int(value)


def check_choice(name: str, value: Choice, choices: Collection[str]) -> Choice:
    if not isinstance(value, str) or value.lower() not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}.")
    return cast(Choice, value.lower())


def check_models(name: str, models: Any, least: int = 2) -> dict[Any, Any]:
    if not isinstance(models, Mapping) and not hasattr(models, "columns"):
        raise TypeError(
            f"{name} must be a dict from name to model, as in {{'a': ..., 'b': ...}}; "
            f"got {type(models).__name__}."
        )
    named = {key: models[key] for key in getattr(models, "columns", models)}
    if len(named) < least:
        raise ValueError(
            f"{name} must hold at least two models to compare, got {list(named)}. For one model, "
            "use bootstrap_validate or bootstrap_predictions."
        )
    return named


def warn_if_few(count: int, noun: str) -> None:
    if count < FEW_UNITS:
        warn(
            f"{count} {noun} are too few for a trustworthy interval. "
            f"Treat it as rough, and collect at least {FEW_UNITS}, or better {2 * FEW_UNITS}."
        )
