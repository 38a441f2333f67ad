"""Progress of long runs: a bar where somebody is watching, or lines for a log file."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.util import find_spec

DELAY = 3.0  # seconds before the bar appears
LOG_LINES = 20  # in a whole run

_verbose: ContextVar[int | None] = ContextVar("verbose", default=None)


@contextmanager
def verbosity(verbose: int | None) -> Iterator[None]:
    token = _verbose.set(verbose)
    try:
        yield
    finally:
        _verbose.reset(token)


@contextmanager
def progress(total: int, unit: str) -> Iterator[Callable[[], object]]:
    """Yields a function to call after each of ``total`` steps."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if _verbose.get():
        yield _Log(total, unit)
    elif _verbose.get() is None and watched and find_spec("tqdm"):
        from tqdm import tqdm  # the text bar needs no widgets, so it works in every notebook

        with tqdm(total=total, desc="Resampling", unit=unit, delay=DELAY, leave=False) as bar:
            yield bar.update
    else:
        yield lambda: None


class _Log:
    def __init__(self, total: int, unit: str) -> None:
        self.total, self.unit = total, unit
        self.done, self.start = 0, time.monotonic()

    def __call__(self) -> None:
        self.done += 1
        if self.done in (1, self.total) or self.done % -(-self.total // LOG_LINES) == 0:
            elapsed = time.monotonic() - self.start
            line = f"[skboot] {self.unit} {self.done}/{self.total}, {elapsed:.1f} s"
            print(line, file=sys.stderr, flush=True)
