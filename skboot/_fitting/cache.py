"""Finished fits on disk, under keys that change with anything that could change a fit."""

import os
import sys
from collections.abc import Iterator
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import joblib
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
    if id(value) in around:
        return None
    inside = partial(_contents, around=(*around, id(value)))
    if isinstance(value, list | tuple):
        return [each if isinstance(each, str | int | float) else inside(each) for each in value]
    if isinstance(value, dict):
        return {repr(key): inside(each) for key, each in value.items()}
    if sparse.issparse(value):
        rows = value.tocsr()
        return rows.shape, rows.data, rows.indices, rows.indptr
    if isinstance(value, ModuleType):
        return value.__name__
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, inside(value.co_consts)
    if isinstance(value, MethodType):
        return inside([value.__func__, value.__self__])
    if isinstance(value, partial):
        return inside([value.func, value.args, value.keywords])
    if isinstance(value, type | FunctionType):
        return value.__qualname__, _release(value) or inside(list(_definition(value)))
    if isinstance(value, BaseBootstrapSplit) and value.random_state is None:
        return repr(value)  # its own seed differs between runs, and every fit replaces it
    if hasattr(value, "__dict__") and not hasattr(value, "shape"):
        reduced = value.__reduce_ex__(4)
        return inside([type(value), reduced if isinstance(reduced, str) else _state(reduced)])
    return value


def _state(reduced: tuple[Any, ...]) -> list[Any]:
    return [list(part) if isinstance(part, Iterator) else part for part in reduced[1:]]


def _release(definition: Any) -> tuple[str, object] | None:
    """The module and version, for what an installed library defines once and for all."""
    package = sys.modules.get(definition.__module__.partition(".")[0])
    name = getattr(package, "__name__", "")
    installed = "-packages" in (getattr(package, "__file__", None) or "") or name == "skboot"
    if (installed or name in sys.stdlib_module_names) and "<" not in definition.__qualname__:
        return definition.__module__, getattr(package, "__version__", None)
    return None


def _definition(definition: Any) -> Iterator[Any]:
    """A class's code; a function's code and the values that it reads from outside."""
    if isinstance(definition, type):
        yield definition.__bases__
        for member in vars(definition).values():
            member = getattr(member, "fget", member)
            yield getattr(getattr(member, "__wrapped__", member), "__code__", None)
        return
    yield definition.__code__, definition.__defaults__, definition.__kwdefaults__
    yield [cell.cell_contents for cell in definition.__closure__ or ()]
    yield [definition.__globals__.get(name) for name in _names(definition.__code__)]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
