"""Run resamples in seeded batches. A batch's size and seed depend on the data alone."""

import multiprocessing
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

import joblib
import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from skboot._progress import progress
from skboot._sampling.counts import POISSON_UNITS
from skboot._sampling.seeds import stream
from skboot._threads import one_blas_thread
from skboot._typing import Array

CACHE_CELLS = 2**17  # counts in a batch: few enough to stay in the processor's cache
T = TypeVar("T")
R = TypeVar("R")
Work = Callable[[np.random.Generator, int, slice], Array]
Tasks = list[tuple[int, int, slice]]  # the number and the size of a batch, and the part to score


def batch_size(n: int) -> int:
    """Resamples in a batch. Threads need long NumPy calls, or they queue for the interpreter."""
    return max(1, CACHE_CELLS * (1 if n < POISSON_UNITS else 4) // n)


def worth_processes(seconds: float) -> bool:
    """Whether worker processes would finish this much work sooner than this process alone."""
    if type(joblib.parallel.get_active_backend()[0]).__name__ != "LokyBackend":
        return True  # the user chose a back end
    return seconds > (0.2 if multiprocessing.active_children() else 3)


def paced(work: Callable[[T], R], items: Iterable[T]) -> Iterator[tuple[R, float]]:
    """Each result, with the seconds that an item takes, or 0 while it is too early to say."""
    # Imports, idle BLAS threads and garbage collection slow single items, the first most of all.
    # To start workers by mistake costs seconds; to use running ones costs little.
    wait = 0 if worth_processes(0) else 0.02 if multiprocessing.active_children() else 0.5
    times: list[float] = []
    for item in items:
        start = time.perf_counter()
        result = work(item)
        times = [*times[-2:], time.perf_counter() - start]
        wait -= times[-1]
        yield result, min(times) * (wait < 0)


def _run(work: Work, key: tuple[int, ...], tasks: Tasks) -> Array:
    with np.errstate(all="ignore"):
        return np.hstack([work(stream(*key, index), size, part) for index, size, part in tasks])


def in_batches(
    work: Work,
    total: int,
    size: int,
    key: tuple[int, ...],
    n_jobs: int | None,
    step: int | None = None,
) -> Array:
    """Join ``work(rng, count, part)``, of shape (values, part), over ``total`` resamples.

    Without ``step`` the work is NumPy's, which releases the interpreter lock, and it uses every
    core unless ``n_jobs`` says otherwise. With it, the work is Python's: each task draws its batch
    of ``count`` anew, and scores a part of that length.
    """
    sizes = [min(size, total - start) for start in range(0, total, size)]
    length = step or size
    tasks = [
        (i, own, slice(at, at + length))
        for i, own in enumerate(sizes)
        for at in range(0, own, length)
    ]
    # Freeing one large block makes glibc keep freed memory. Otherwise every batch faults its
    # pages in anew, which more than doubles the time.
    np.empty(2**24, np.uint8)
    run = partial(_run, work, key)
    if len(tasks) == 1:
        return run(tasks)
    return np.hstack((_in_processes if step else _in_threads)(run, tasks, n_jobs))


def _in_threads(run: Callable[[Tasks], Array], tasks: Tasks, n_jobs: int | None) -> list[Array]:
    shares = [[each] for each in tasks]
    workers = 1 if len(shares) < 3 else joblib.effective_n_jobs(-1 if n_jobs is None else n_jobs)
    if workers == 1:
        return list(map(run, _counted(shares, len(shares))))
    # joblib polls for results every 10 ms, which is long for these jobs.
    with one_blas_thread, ThreadPoolExecutor(workers) as pool:
        return list(_counted(pool.map(run, shares), len(shares)))


def _in_processes(run: Callable[[Tasks], Array], tasks: Tasks, n_jobs: int | None) -> list[Array]:
    first = []
    for result, pace in paced(run, ([each] for each in tasks)):
        first.append(result)
        if pace:
            break
    rest = tasks[len(first) :]
    left = pace * len(rest)
    workers = joblib.effective_n_jobs(n_jobs) if worth_processes(left) else 1
    # Short shares keep the progress bar and Ctrl-C responsive.
    count = min(len(rest), workers * (1 + int(left / workers / 0.25)))
    shares = [rest[len(rest) * i // count : len(rest) * (i + 1) // count] for i in range(count)]
    if workers == 1:
        return [*first, *map(run, _counted(shares, count))]
    return [*first, *Parallel(n_jobs)(delayed(run)(share) for share in _counted(shares, count))]


def _counted(items: Iterable[T], total: int) -> Iterator[T]:
    with progress(total, "batch") as step:
        for item in items:
            yield item
            step()
