"""Run a study in parallel chunks and keep each chunk, so that a stopped run resumes."""

import argparse
import pickle
import shutil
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


def part_options(description, parts):
    """The command line of a study that comes in named parts."""
    parser = options(description)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument(
        "--fresh", action="store_true", help="redo skboot's share of these parts; keep the peers'"
    )
    return parser


def forget(stage):
    shutil.rmtree(CACHE / stage, ignore_errors=True)


def chunk_path(stage, case, start, stop):
    return CACHE / stage / f"{case.name} {start}-{stop}.pickle"


def chunks(count):
    return [(start, min(start + CHUNK, count)) for start in range(0, count, CHUNK)]


def _run_chunk(stage, function, case, start, stop):
    path = chunk_path(stage, case, start, stop)
    if path.exists():
        return
    with warnings.catch_warnings(), sklearn.config_context(skip_parameter_validation=True):
        warnings.simplefilter("ignore")
        results = [function(case, index) for index in range(start, stop)]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_suffix(".part").write_bytes(pickle.dumps(results))
    path.with_suffix(".part").rename(path)


def run(stage, function, cases, jobs):
    """Store ``function(case, index)`` for each of ``case.datasets`` data sets."""
    Parallel(jobs, batch_size=1)(
        delayed(_run_chunk)(stage, function, case, *span)
        for case in cases
        for span in chunks(case.datasets)
    )


def load(stage, case):
    for span in chunks(case.datasets):
        yield from pickle.loads(chunk_path(stage, case, *span).read_bytes())
