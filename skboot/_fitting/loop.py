"""The one loop over splits."""

from collections.abc import Iterable
from concurrent.futures import CancelledError
from functools import partial
from itertools import islice

import joblib
from sklearn.utils.parallel import Parallel, delayed

from skboot._fitting.job import Job, Outcome, Task, run_task
from skboot._progress import progress
from skboot._sampling.batches import paced, worth_processes

_ROUND_ROWS = 20_000_000  # bounds the memory of split indices, and the work that can be lost


def run_tasks(
    job: Job, tasks: Iterable[Task], total: int, n_jobs: int | None
) -> list[list[Outcome]]:
    """The outcomes of each task, one for each model, in the order of the tasks."""
    results: list[list[Outcome]] = []
    tasks, alone = iter(tasks), joblib.effective_n_jobs(n_jobs) == 1
    with progress(total) as counted:
        first = counted(tasks) if alone or not worth_processes(0) else ()
        for outcomes, pace in paced(partial(run_task, job), first):
            results.append(outcomes)
            if not alone and worth_processes(pace * (total - len(results))):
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
