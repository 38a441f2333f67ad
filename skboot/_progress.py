"""A progress bar for long runs, where tqdm is installed and somebody is watching."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

DELAY = 3.0  # seconds before the bar appears


@contextmanager
def progress(total: int) -> Iterator[Callable[[Iterable[Any]], Iterable[Any]]]:
    """Yields a function that passes items through and counts them."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not watched or find_spec("tqdm") is None:
        yield iter
        return
    from tqdm import tqdm  # the text bar needs no widgets, so it works in every notebook

    with tqdm(total=total, desc="Resampling", unit="split", delay=DELAY, leave=False) as bar:

        def counted(items: Iterable[Any]) -> Iterator[Any]:
            for item in items:
                bar.update()
                yield item

        yield counted
