"""Settings of the whole process, changed so that calls in several threads leave no trace."""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache

from sklearn.exceptions import UndefinedMetricWarning
from threadpoolctl import ThreadpoolController


class Shared:
    """A context that the first thread to arrive enters, and the last to leave exits."""

    def __init__(self, context: Callable[[], AbstractContextManager[object]]) -> None:
        self._context, self._stack = context, ExitStack()
        self._lock, self._inside = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._stack.enter_context(self._context())
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._stack.close()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


one_blas_thread = Shared(lambda: _blas().limit(limits=1))

_action: ContextVar[str | None] = ContextVar("action", default=None)


class _InThisThread(type):
    """Warning filters are global. One with such a category matches only where it was asked for."""

    def __subclasscheck__(cls, category: type) -> bool:
        return _action.get() == cls.__name__ and issubclass(category, UndefinedMetricWarning)


@contextmanager
def _filters() -> Iterator[None]:
    with warnings.catch_warnings():
        for action in "error", "ignore":
            warnings.simplefilter(action, _InThisThread(action, (Warning,), {}))  # type: ignore[arg-type]
        yield


_filtered = Shared(_filters)


@contextmanager
def undefined_metrics(action: str) -> Iterator[None]:
    """Apply "error" or "ignore" to scikit-learn's UndefinedMetricWarning, in this thread."""
    token = _action.set(action)
    try:
        with _filtered:
            yield
    finally:
        _action.reset(token)
