"""Who is calling. scikit-learn tells neither a splitter, a scorer nor a step what it serves."""

import inspect
from collections.abc import Iterator
from types import FrameType


def sklearn_callers() -> Iterator[FrameType]:
    """The frames of scikit-learn's functions on the stack, the nearest first."""
    frame = inspect.currentframe()
    while frame:
        if frame.f_globals.get("__name__", "").startswith(("sklearn.", "imblearn.")):
            yield frame
        frame = frame.f_back
