"""A user's function or scorer as a kernel: it is called once for each resample."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import get_scorer
from sklearn.utils.metadata_routing import get_routing_for_object

from skboot._data.arrays import take
from skboot._data.predictions import Observations
from skboot._data.responses import PREDICT
from skboot._data.target import Task
from skboot._metrics.kernel import Element
from skboot._metrics.replay import NoFeatures, Replay
from skboot._metrics.sample import Sample
from skboot._sampling.fresh_ids import id_rows
from skboot._threads import undefined_metrics
from skboot._typing import Array, Estimator, Rows

WEIGHTS = "sample_weight"
SWAPS = 32
NAMED = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
SklearnScorer = type(get_scorer("accuracy"))
UNDEFINED = (ValueError, ArithmeticError, IndexError, UndefinedMetricWarning)


def parameters_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function).parameters
    except ValueError:  # some compiled functions have no signature
        return {}


def requests_of(scorer: object) -> dict[str, Any]:
    """What ``set_score_request`` has declared."""
    if not hasattr(scorer, "get_metadata_routing"):
        return {}
    return dict(get_routing_for_object(scorer).score.requests)


@dataclass(frozen=True, eq=False)
class Adapter:
    """How to call ``function(y, predicted)``, or a scorer's ``function(estimator, X, y)``."""

    function: Callable[..., Any]
    is_scorer: bool
    columns: Mapping[str, str] = field(default_factory=dict)  # by the parameter that takes each
    weighted: bool = False
    options: Mapping[str, Any] = field(default_factory=dict)
    labels: Array | None = None  # what it is shown for each code, if not the user's own labels
    elements: tuple[str, ...] = ("",)
    sums: tuple[str, ...] = ()  # the elements that grow with the number of rows
    ids: tuple[str, ...] = ()  # the columns that only tell groups apart

    @property
    def requests(self) -> dict[str, Any]:
        """For metadata routing: what a scorer has declared, and the required parameters."""
        later = list(parameters_of(self.function).values())[3 if self.is_scorer else 2 :]
        needed = (p.name for p in later if p.default is p.empty and p.kind in NAMED)
        return {name: True for name in needed if name not in self.options} | requests_of(
            self.function
        )

    @property
    def sorts_labels(self) -> bool:
        """A scorer that was given the labels expects the scores in their sorted order."""
        return isinstance(self.function, SklearnScorer) and "labels=" in repr(self.function)

    def keywords(self, observed: Observations) -> dict[str, Any]:
        keywords = {name: observed.columns[column] for name, column in self.columns.items()}
        if self.weighted and observed.weights is not None:
            keywords[WEIGHTS] = observed.weights
        return {**self.options, **keywords}

    def replay(self, sample: Sample) -> Replay:
        target = sample.target
        if target.classes is None:
            return Replay(target, sample.responses, None, np.arange(0))
        labels = target.labels if self.labels is None else self.labels
        # scikit-learn's scorers take the last class as positive; others may index the columns.
        by_code = isinstance(self.function, SklearnScorer) and not self.sorts_labels
        size = len(target.classes)
        order = np.arange(size) if by_code else labels[:size].argsort()
        return Replay(target, sample.responses, labels, order)

    def __call__(self, sample: Sample, replay: Replay | None = None) -> dict[str, float]:
        """The values on all of a sample's rows."""
        decode: Callable[[Array], Array] = sample.target.decode
        if self.labels is not None:
            decode = self.labels.take
        y, keywords = sample.observed.y, self.keywords(sample.observed)
        y = None if y is None else decode(y).copy()  # a function may work in place
        if self.is_scorer:
            model, X = replay or self.replay(sample), NoFeatures(sample.observed.n)
            return named_values(self.function(model, X, y, **keywords))
        predicted = decode(sample.predicted) if sample.method == PREDICT else sample.predicted
        return named_values(self.function(y, predicted.copy(), **keywords))


def named_values(output: Any) -> dict[str, float]:
    """By key for a mapping, by "[position]" for a vector, and under "" for one number."""
    if isinstance(output, float | int | np.number):
        return {"": float(output)}
    try:
        if hasattr(output, "keys") and np.ndim(output) < 2:
            pairs = ((key, named_values(output[key])) for key in output.keys())  # noqa: SIM118
            return {
                f"{key}{inner}" if inner[:1] in "[" else f"{key} {inner}": value
                for key, values in pairs
                for inner, value in values.items()
            }
        if output is None:
            raise TypeError(output)
        values = np.asarray(output, dtype=float)
    except (TypeError, ValueError) as error:
        raise TypeError(
            f"A metric must return a number, an array or a mapping of numbers; got {output!r:.60}."
        ) from error
    return {str(list(at)) if at else "": float(value) for at, value in np.ndenumerate(values)}


def with_ids(part: Sample, sample: Sample, ids: Iterable[str], source: Array) -> Sample:
    """Some rows of a sample, with the ids of its rows ``source``."""
    columns = {
        **part.observed.columns,
        **{name: sample.observed.columns[name][source] for name in ids},
    }
    return replace(part, observed=replace(part.observed, columns=columns))


@dataclass(frozen=True)
class Function:
    """All the elements of a callable's output on one sample."""

    adapter: Adapter
    sample: Sample

    @property
    def width(self) -> int:
        return len(self.adapter.elements)

    def __call__(self, counts: Array) -> Array:
        rows = np.arange(self.sample.observed.n)
        drawn = (rows.repeat(each) for each in counts.astype(np.intp))
        return self.on_rows(drawn if self.sample.groups is None else map(self._by_group, drawn))

    def _by_group(self, rows: Array) -> Array:
        """Each copy of a group in one piece, with its rows in their order."""
        copy = np.arange(len(rows)) - rows.searchsorted(rows)
        return rows[np.argsort(copy, kind="stable")]

    @cached_property
    def unseen(self) -> Array:
        """The typical fall and rise of each element, when one row gets another's prediction."""
        sample, rng, n = self.sample, np.random.default_rng(0), self.sample.observed.n
        if not sample.target.is_categorical:
            return np.zeros((2, self.width))
        # Every class is picked equally often, since a rare one may be all that matters.
        kind = sample.y if sample.y.ndim == 1 else np.zeros(n, int)
        odds = 1 / np.bincount(kind)[kind]
        whole, values = np.ones((1, n)), []
        for row, other in rng.choice(n, (SWAPS, 2), p=odds / odds.sum()):
            order = np.where(np.arange(n) == row, other, np.arange(n))
            swapped = {method: own[order] for method, own in sample.responses.items()}
            values.append(Function(self.adapter, sample.with_responses(swapped))(whole))
        moves = np.nan_to_num(np.hstack(values) - self(whole))
        sides = np.array([(-moves).clip(0), moves.clip(0)])
        return np.nan_to_num((sides**2).sum(2) / sides.sum(2))

    def on_rows(self, resamples: Iterable[Array]) -> Array:
        adapter, sample, found = self.adapter, self.sample, []
        # An average over classes stays defined when one class is not.
        with undefined_metrics("error" if sample.target.task == Task.BINARY else "ignore"):
            for rows in resamples:
                part = sample.take(rows)
                if adapter.ids and sample.groups is not None and len(rows):
                    part = with_ids(part, sample, adapter.ids, id_rows(sample.groups, rows))
                try:
                    values = adapter(part) if len(rows) else {}
                except UNDEFINED:
                    values = {}
                # In a vector that lacks an element, the others may have shifted.
                if adapter.elements[-1].startswith("[") and tuple(values) != adapter.elements:
                    values = {}
                for key in values.keys() & adapter.sums if sample.total else ():
                    values[key] *= sample.total / part.observed.row_weights.sum()
                found.append([values.get(key, np.nan) for key in adapter.elements])
        scores = np.reshape(found, (-1, self.width)).T
        return np.where(np.isfinite(scores), scores, np.nan)


class Called(Element):
    """One element of a callable's output."""

    takes_counts = True
    vector: Function

    def __init__(self, sample: Sample, adapter: Adapter, index: int) -> None:
        super().__init__(sample.shared(adapter, lambda: Function(adapter, sample)), index)

    def unseen(self) -> tuple[float, float]:
        """How far down and up one misjudged row moves it."""
        down, up = self.vector.unseen[:, self.index]
        return float(down), float(up)


@dataclass(frozen=True)
class ModelScorer:
    """A scorer that reads the model or X, with the weights and columns of the tested rows."""

    adapter: Adapter
    observed: Observations

    def __call__(self, estimator: Estimator, X: Rows, y: Any, rows: Array) -> dict[str, float]:
        keywords = {k: take(v, rows) for k, v in self.adapter.keywords(self.observed).items()}
        return named_values(self.adapter.function(estimator, X, y, **keywords))
