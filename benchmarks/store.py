"""Run a study in parallel chunks and keep each chunk, so that a stopped run resumes."""

import argparse
import pickle
import warnings
from pathlib import Path

import sklearn
from joblib import Parallel, delayed

CACHE = Path(__file__).parent / "cache"
RESULTS = Path(__file__).parent / "results"
CHUNK = 50


def options(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="a small run that saves no results")
    parser.add_argument("--jobs", type=int, default=-1, help="worker processes")
    return parser


def chunk_path(stage, case, start, stop):
    return CACHE / stage / f"{case.name} {start}-{stop}.pickle"


def chunks(count):
    return [(start, min(start + CHUNK, count)) for start in range(0, count, CHUNK)]


def _run_chunk(stage, function, case, start, stop, source):
    path = chunk_path(stage, case, start, stop)
    if path.exists():
        return
    with warnings.catch_warnings(), sklearn.config_context(skip_parameter_validation=True):
        warnings.simplefilter("ignore")
        arguments = [range(start, stop)]
        if source:
            arguments.append(pickle.loads(chunk_path(source, case, start, stop).read_bytes()))
        results = [function(case, *each) for each in zip(*arguments, strict=True)]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_suffix(".part").write_bytes(pickle.dumps(results))
    path.with_suffix(".part").rename(path)


def run(stage, function, cases, jobs, source=None):
    """Store ``function(case, index)`` for each of ``case.datasets`` data sets.

    With ``source``, the function also gets that stage's result for the data set.
    """
    Parallel(jobs, batch_size=1)(
        delayed(_run_chunk)(stage, function, case, *span, source)
        for case in cases
        for span in chunks(case.datasets)
    )


def load(stage, case):
    for span in chunks(case.datasets):
        yield from pickle.loads(chunk_path(stage, case, *span).read_bytes())
