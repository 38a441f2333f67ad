"""The one loop over splits."""

import time
from collections.abc import Iterable
from concurrent.futures import CancelledError
from itertools import islice

import joblib
from sklearn.utils.parallel import Parallel, delayed

from skboot._fitting.job import Job, Outcome, Task, run_task
from skboot._progress import progress
from skboot._sampling.batches import worth_processes

_ROUND_ROWS = 20_000_000  # bounds the memory of split indices, and the work that can be lost


def run_tasks(
    job: Job, tasks: Iterable[Task], total: int, n_jobs: int | None
) -> list[list[Outcome]]:
    """The outcomes of each task, one for each model, in the order of the tasks."""
    results: list[list[Outcome]] = []
    tasks, start = iter(tasks), time.perf_counter()
    alone = joblib.effective_n_jobs(n_jobs) == 1
    with progress(total) as counted:
        for task in counted(tasks) if alone or not worth_processes(0) else ():
            before = time.perf_counter()
            results.append(run_task(job, task))
            now = time.perf_counter()
            left = (now - before) * (total - len(results))
            if not alone and now - start > 0.05 and worth_processes(left):
                break
        while batch := list(islice(tasks, max(_ROUND_ROWS // job.data.n, 64))):
            for attempts_left in 2, 1, 0:
                try:
                    results += Parallel(n_jobs)(delayed(run_task)(job, t) for t in counted(batch))
                    break
                except CancelledError:  # a Dask worker left, and took its copy of the data along
                    if not attempts_left:
                        raise
    return results
