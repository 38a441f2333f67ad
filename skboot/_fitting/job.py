"""The work on one split: fit a model, and keep all that it answers."""

import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from skboot._data.arrays import take
from skboot._data.inputs import Inputs
from skboot._data.predictions import SHUFFLES, Probe, Role
from skboot._data.responses import Response, methods_of
from skboot._fitting.model import Model
from skboot._sampling.design import CORRECTED, Design, Kind
from skboot._sampling.partition import halves
from skboot._sampling.plan import Split
from skboot._sampling.seeds import PROBES, stream
from skboot._sampling.splitters import series_of
from skboot._typing import Array, Estimator, Rows

TEST_RESAMPLES = 200  # each is a prediction, so there are fewer than for other metrics


class Scorer(Protocol):
    """Reads the model or X. It gets its weights and columns by ``rows``, and names its values."""

    def __call__(self, estimator: Estimator, X: Rows, y: Any, rows: Array) -> dict[str, float]: ...


@dataclass
class FitOutput:
    """What one fit gave. ``errors`` are by method or scorer, or under "fit"."""

    n_train: int
    tested: list[Response] = field(default_factory=list)
    in_bag: list[Response] = field(default_factory=list)
    scores: dict[str, dict[str, dict[str, list[float]]]] = field(default_factory=dict)
    snapshot: Any = None
    errors: dict[str, Exception] = field(default_factory=dict)


@dataclass
class Job:
    """All that a worker needs besides its split."""

    models: list[Model]
    inputs: Inputs
    test_inputs: Inputs
    design: Design
    balance: bool
    scorers: Mapping[str, Scorer]
    times: Array | None  # at which to keep survival curves
    inspect: Callable[[Estimator, Inputs, Array], Any] | None = None

    def __sizeof__(self) -> int:
        # Dask sends a large argument once, and a small one with every task.
        return max(8 * self.inputs.n, sys.getsizeof(self.inputs.X), 10_000)

    def drops_copies(self, model: Model) -> bool:
        return model.splits_itself or (self.design.cross_validated and not self.balance)

    def training_rows(self, model: Model, split: Split) -> Array:
        if split.role != Role.RESAMPLE or not self.drops_copies(model):
            return split.train
        place, order = np.empty(self.inputs.n, np.intp), np.arange(len(split.train))
        place[split.train] = order
        return split.train[place[split.train] == order]


def run_fit(job: Job, index: int, split: Split, fitted: Estimator = None) -> FitOutput:
    """Fit the model at ``index``, unless it comes ``fitted``."""
    model = job.models[index]
    train = job.training_rows(model, split)
    output = FitOutput(int(np.count_nonzero(np.bincount(train))))
    with np.errstate(all="ignore"), model.global_seed(split.seed):
        try:
            estimator = model.fit(job.inputs, train, split.seed)[0] if fitted is None else fitted
            if job.inspect and split.role == Role.RESAMPLE:
                output.snapshot = job.inspect(estimator, job.inputs, train)
        except Exception as error:  # the estimator's own; counted, and raised if every fit fails
            output.errors["fit"] = error
            return output

        def features(rows: Array) -> Rows:
            # Taken anew for each call, since a step with copy=False overwrites them.
            return job.test_inputs.features(rows, train, model.pairwise)

        for method in methods_of(estimator):
            try:
                output.tested.append(
                    Response.of(estimator, method, features(split.test), job.times)
                )
                if job.design.method == "optimism" and split.role == Role.RESAMPLE:
                    output.in_bag.append(Response.of(estimator, method, features(train), job.times))
            except Exception as error:  # only the metrics that need this method lose the fit
                output.errors[method] = error
        for name, scorer in job.scorers.items():
            elements = output.scores[name] = {}
            for probe, rows, y_rows in _probes(job, split, train):
                y = take(job.test_inputs.y_given, y_rows)
                try:
                    values = scorer(estimator, features(rows), y, y_rows)
                except Exception as error:  # undefined here; raised if it is so everywhere
                    output.errors.setdefault(name, error)
                    values = {}
                for key in {**elements, **values}:
                    found = elements.setdefault(key, {}).setdefault(probe, [])
                    found.append(values.get(key, np.nan))
    return output


def _probes(job: Job, split: Split, train: Array) -> Iterator[tuple[Probe, Array, Array]]:
    """The rows of X and of y for each call of a scorer: all that inference will ask of it."""
    design, test, rng = job.design, split.test, stream(split.seed, PROBES)
    yield Probe.TEST, test, test
    if split.role == Role.RESAMPLE and design.kind == Kind.OUT_OF_BAG:
        if design.method != "percentile":
            yield from ((Probe.HALVES, half, half) for half in halves(design.units, test, rng))
        if design.method == "optimism":
            yield Probe.IN_BAG, train, train
            yield Probe.ALL_ROWS, np.arange(design.n_rows), np.arange(design.n_rows)
    elif split.role == Role.FINAL and design.method in CORRECTED:
        yield from ((Probe.SHUFFLED, test, rng.permutation(test)) for _ in range(SHUFFLES))
    elif split.role == Role.FINAL:
        X, y = (take(each, test) for each in (job.test_inputs.X, job.test_inputs.values))
        scheme = design.take(test).scheme(lambda: series_of(X, y, len(test)))
        for _ in range(TEST_RESAMPLES):
            rows = test[scheme.rows(scheme.indices(rng, 1)[0])]
            yield Probe.RESAMPLED, rows, rows
