"""The one loop over splits."""

from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from dataclasses import replace
from itertools import islice
from typing import Any

import joblib
import numpy as np
from sklearn import get_config
from sklearn.utils.parallel import Parallel, delayed

from skboot._data.predictions import Role
from skboot._fitting.cache import Cache, fingerprint, is_picklable
from skboot._fitting.job import FitOutput, Job, run_fit
from skboot._progress import progress
from skboot._sampling.batches import paced, worth_processes
from skboot._sampling.plan import Plan, Split
from skboot._typing import Estimator

ROUND_ROWS, ROUND_FITS = 20_000_000, 64  # a round bounds the memory that split indices take
ATTEMPTS = 3  # at a round, on a cluster that loses workers

Fit = tuple[int, Split]  # a model's position, and the split to fit it on


def run_fits(
    job: Job, plan: Plan, cache: Cache | None, n_jobs: int | None, whole: Estimator = None
) -> Iterator[tuple[Fit, FitOutput]]:
    """Every model's answers on every split, as they finish.

    ``whole`` is the model fitted on all rows, if the caller has that already.
    """
    total = plan.n_fits * len(job.models)
    prefixes = _key_prefixes(job) if cache else []
    ready: list[tuple[Fit, FitOutput]] = []

    def key(fit: Fit) -> str:
        index, split = fit
        return fingerprint(prefixes[index], split.role.value, split.seed, split.train, split.test)

    def missing() -> Iterator[Fit]:
        for split in plan.splits():
            for index in range(len(job.models)):
                if split.role == Role.FINAL and whole is not None:
                    ready.append(((index, split), run_fit(job, index, split, whole)))
                elif cache and (output := cache.get(key((index, split)))):
                    ready.append(((index, split), output))
                else:
                    yield index, split
                    continue
                step()

    with progress(total, "fit") as step:
        for fit, output in _run(job, missing(), total, n_jobs):
            if cache and (
                output.tested or not output.errors.keys() - job.scorers
            ):  # a failure may not recur
                cache.keep(key(fit), output)
            step()
            yield fit, output
    yield from ready


def fit_whole(
    job: Job, plan: Plan, cache: Cache | None, method: str, y: Any
) -> tuple[Estimator, Any]:
    """The first model fitted on all rows, and what ``method`` returned."""
    model, split = job.models[0], plan.final(np.arange(job.inputs.n))
    # A single column stays one, as in a plain fit.
    inputs = replace(job.inputs, y=y) if len(getattr(y, "shape", ())) == 2 else job.inputs
    key = (
        fingerprint(_key_prefixes(job), inputs.y, method, split.seed, split.train) if cache else ""
    )
    if cache and (kept := cache.get(key)):
        return kept
    with model.global_seed(split.seed):
        fitted = model.fit(inputs, split.train, split.seed, method)
    return cache.keep(key, fitted) if cache and is_picklable(fitted) else fitted


def _key_prefixes(job: Job) -> list[str]:
    """What each model's fits depend on, besides their split."""
    design = job.design
    probes = design.kind.value, design.method, design.groups, design.block_size
    shared = fingerprint(
        job.inputs,
        job.test_inputs if job.test_inputs is not job.inputs else None,
        design.method == "optimism",
        job.scorers and (dict(job.scorers), probes),
        job.inspect,
        get_config(),
    )
    return [
        fingerprint(shared, model.estimator, model.params, job.drops_copies(model))
        for model in job.models
    ]


def _run(
    job: Job, fits: Iterable[Fit], total: int, n_jobs: int | None
) -> Iterator[tuple[Fit, FitOutput]]:
    """Here while workers are not worth their start, and then on the workers."""
    fits, alone = iter(fits), joblib.effective_n_jobs(n_jobs) == 1
    backend = joblib.parallel.get_active_backend()[0]
    if alone or not worth_processes(0):
        here: Iterable[Fit] = fits
    else:  # before threads share a model, one fit shows whether it draws on the global generator
        here = islice(fits, len(job.models) if getattr(backend, "uses_threads", False) else 0)
    done = paced(lambda fit: (fit, run_fit(job, *fit)), here)
    for count, (result, pace) in enumerate(done, 1):
        yield result
        if here is fits and not alone and worth_processes(pace * (total - count)):
            break
    streamed = "generator_unordered" if backend.supports_return_generator else "list"
    while left := dict(enumerate(islice(fits, max(ROUND_ROWS // job.inputs.n, ROUND_FITS)))):
        for attempt in range(1, ATTEMPTS + 1):
            calls = [delayed(_numbered)(job, number, fit) for number, fit in left.items()]
            try:
                for number, output in Parallel(n_jobs, return_as=streamed)(calls):
                    yield left.pop(number), output
                break
            except CancelledError:  # a Dask worker left, and took its copy of the data along
                if attempt == ATTEMPTS:
                    raise


def _numbered(job: Job, number: int, fit: Fit) -> tuple[int, FitOutput]:
    return number, run_fit(job, *fit)
