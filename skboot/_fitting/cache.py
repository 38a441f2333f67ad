"""Finished fits on disk, under keys that change with anything that could change a fit."""

import inspect
import os
import pickle
import sys
from collections.abc import Iterator
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import joblib
import numpy as np
from scipy import sparse

from skboot._sampling.splitters import BaseBootstrapSplit
from skboot._typing import MemoryLike


def _kept(key: str, value: Any = None) -> Any:
    if value is None:
        raise LookupError(key)
    return value


class Cache:
    def __init__(self, memory: joblib.Memory) -> None:
        self._entry = memory.cache(_kept, ignore=["value"], verbose=0)

    @classmethod
    def open(cls, memory: MemoryLike) -> "Cache | None":
        if isinstance(memory, str | os.PathLike):
            memory = joblib.Memory(os.path.expanduser(memory), verbose=0)
        if memory is not None and not isinstance(memory, joblib.Memory):
            raise TypeError(f"memory must be None, a folder or a joblib.Memory, got {memory!r}.")
        return None if memory is None or memory.location is None else cls(memory)

    def get(self, key: str) -> Any:
        try:
            return self._entry(key)
        except LookupError:
            return None

    def keep(self, key: str, value: Any) -> Any:
        """The value that was kept first under this key."""
        return self._entry(key, value)


def fingerprint(*values: Any) -> str:
    return joblib.hash(_contents(values, ()))


def _contents(value: Any, around: tuple[int, ...]) -> Any:
    """Plain data that stands for ``value``.

    A pickle would name a function or a class, and so miss a change to its code. ``around``
    holds the objects that contain this one, which it may refer back to.
    """
    if value is None or isinstance(value, str | int | float):
        return value
    if id(value) in around:
        return None
    inside = partial(_contents, around=(*around, id(value)))
    if isinstance(value, list | tuple):
        return type(value).__name__, list(map(inside, value))
    if isinstance(value, set | frozenset):
        return "set", sorted(joblib.hash(inside(each)) for each in value)
    if isinstance(value, dict):
        return "dict", [inside(pair) for pair in value.items() if pair[0] != "n_jobs"]
    if sparse.issparse(value):
        rows = value.tocsr()
        return rows.shape, rows.data, rows.indices, rows.indptr
    if isinstance(value, ModuleType | np.ufunc):
        return value.__name__
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, inside(value.co_consts)
    if isinstance(value, MethodType):
        return inside([value.__func__, value.__self__])
    if isinstance(value, partial):
        return inside([value.func, value.args, value.keywords])
    if isinstance(value, type | FunctionType) or hasattr(value, "cache_info"):
        return value.__qualname__, _release(value) or inside(list(_definition(value)))
    # These two hold a seed that differs between runs, and that no fit draws from.
    if isinstance(value, BaseBootstrapSplit) and value.random_state is None:
        return repr(value)
    if hasattr(value, "rvs") and hasattr(value, "dist"):
        return inside([type(value.dist), value.args, value.kwds])
    if hasattr(value, "__dict__") and not hasattr(value, "shape"):
        try:
            reduced = value.__reduce_ex__(4)
        except TypeError:  # a lock or an open file, which says nothing of a fit
            return type(value).__qualname__
        return inside([type(value), reduced if isinstance(reduced, str) else _state(reduced)])
    return value if hasattr(value, "shape") or is_picklable(value) else type(value).__qualname__


def is_picklable(value: Any) -> bool:
    try:
        pickle.dumps(value)
    except (pickle.PicklingError, TypeError, AttributeError):
        return False
    return True


def _state(reduced: tuple[Any, ...]) -> list[Any]:
    return [list(part) if isinstance(part, Iterator) else part for part in reduced[1:]]


def _is_installed(module: str) -> bool:
    name = module.partition(".")[0]
    path = getattr(sys.modules.get(name), "__file__", None) or ""
    return "-packages" in path or name == "skboot" or name in sys.stdlib_module_names


def _release(definition: Any) -> tuple[str, object] | None:
    """The module and version, for what an installed library defines once and for all."""
    module = definition.__module__ or ""
    if not _is_installed(module) or "<" in definition.__qualname__:
        return None
    return module, getattr(sys.modules.get(module.partition(".")[0]), "__version__", None)


def _definition(definition: Any) -> Iterator[Any]:
    """A function's code and all that it reads from outside; a class's code, and what that calls.

    By scikit-learn's rules an estimator's settings are its parameters. Other variables that its
    methods touch are counters and switches, which would keep any fit from being found again.
    """
    if hasattr(definition, "cache_info"):
        yield definition.__wrapped__
    elif isinstance(definition, type):
        yield definition.__bases__
        for member in vars(definition).values():
            method = inspect.unwrap(getattr(member, "fget", member))
            if isinstance(method, FunctionType) and not _release(method):
                yield method.__code__, method.__defaults__, method.__kwdefaults__
                yield [each for each in _read_by(method) if isinstance(each, type | FunctionType)]
    else:
        yield definition.__code__, definition.__defaults__, definition.__kwdefaults__
        yield from _read_by(definition)


def _read_by(function: FunctionType) -> Iterator[Any]:
    names = list(_names(function.__code__))
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    for value in *cells, *map(function.__globals__.get, names):
        yield value
        if isinstance(value, ModuleType) and not _is_installed(value.__name__):
            yield from map(vars(value).get, names)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
