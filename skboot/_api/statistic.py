"""The bootstrap for any statistic."""

from collections.abc import Callable, Collection
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property, partial
from inspect import signature
from typing import Any, TypedDict, Unpack, overload

import numpy as np
from scipy import sparse, stats

from skboot._api.describing import of_statistic
from skboot._checks import MAX_RESAMPLES, check_choice, check_count, check_level, public
from skboot._data.arrays import check_lengths, take
from skboot._data.places import Place, columns_of, with_column
from skboot._inference import classical
from skboot._inference.holdout import estimate
from skboot._metrics.function import parameters_of
from skboot._metrics.kernel import Kernel
from skboot._metrics.summaries import kernel_for
from skboot._results.interval import Interval, warn_if_degenerate
from skboot._results.report import Report
from skboot._sampling.batches import CACHE_CELLS, in_batches
from skboot._sampling.evidence import evidence_of
from skboot._sampling.fresh_ids import id_rows, ignores_ids, is_id
from skboot._sampling.jackknife import jackknife
from skboot._sampling.schemes import Blocks, Units, make_scheme, read_structure
from skboot._sampling.seeds import INFERENCE, RESAMPLES, root_seed, stream
from skboot._scoring.resampler import Resampler
from skboot._scoring.scores import HoldoutScores, Scale
from skboot._typing import UNBOUNDED, Array, BlockSize, HoldoutMethod, Rows, Seed


@dataclass
class _Statistic:
    function: Callable[..., Any]
    arrays: tuple[Any, ...]
    scheme: Units

    def __post_init__(self) -> None:
        # Copies, since a statistic may sort or scale its argument in place.
        value = self.function(*(take(a, np.arange(self.scheme.n_rows)) for a in self.arrays))
        self.keys = list(value.keys()) if hasattr(value, "keys") and np.ndim(value) < 2 else None
        self.shape = () if self.keys else np.shape(value)
        try:
            self.values = np.array(self._listed(value), dtype=float).ravel()
        except (TypeError, ValueError):
            self.values = np.empty(0)
        if (
            value is None
            or not self.values.size
            or (self.keys and len(self.keys) != self.values.size)
        ):
            raise TypeError(
                "statistic must return a number, an array of numbers or a mapping to numbers; "
                f"got {value!r:.60}."
            )
        if not np.isfinite(self.values).any():
            raise ValueError(
                f"statistic is {value!r:.60} on the data itself. If the data has missing values, "
                "drop them or use a statistic that skips them, such as np.nanmean."
            )
        self.ids = self._find_ids()

    def _find_ids(self) -> list[tuple[int, Place]]:
        """The columns that tell the groups apart, and mean nothing else to the statistic."""
        groups = self.scheme.groups
        ids: list[tuple[int, Place]] = []
        if groups is None:
            return []
        for i, array in enumerate(self.arrays):
            for place, column in columns_of(array):
                value = partial(self._relabelled_value, [*ids, (i, place)])
                if is_id(column, groups) and ignores_ids(value, groups):
                    ids.append((i, place))
        return ids

    def _relabelled(self, ids: list[tuple[int, Place]], rows: Array, source: Array) -> list[Any]:
        parts = [take(a, rows) for a in self.arrays]
        for i, place in ids:
            parts[i] = with_column(parts[i], self.arrays[i], place, source)
        return parts

    def _relabelled_value(self, ids: list[tuple[int, Place]], rows: Array, source: Array) -> Array:
        return self.over([self._relabelled(ids, rows, source)])

    def kernel(self) -> Kernel | None:
        """For NumPy's own summaries of a vector of numbers."""
        [data, *others] = self.arrays
        if others or np.ndim(data) != 1 or isinstance(data, np.ma.MaskedArray):
            return None
        values = np.asarray(data)
        plain = values.dtype.kind in "biuf" and np.isfinite(values).all()
        return kernel_for(self.function, values.astype(float)) if plain else None

    @cached_property
    def takes_batches(self) -> bool:
        """Whether it has an ``axis``, as in SciPy, along which it gives what single calls give."""
        vectors = all(type(each) is np.ndarray and each.ndim == 1 for each in self.arrays)
        if (
            not vectors
            or self.keys
            or self.scheme.groups is not None
            or "axis" not in parameters_of(self.function)
        ):
            return False
        drawn = self.scheme.indices(np.random.default_rng(0), 3)
        alone = self.over(zip(*(each.take(drawn) for each in self.arrays), strict=True))
        try:
            together = self._along_rows(drawn)
        except (TypeError, ValueError, IndexError):
            return False
        return together.shape == alone.shape and np.allclose(together, alone, 1e-6, 0, True)

    def _along_rows(self, drawn: Array) -> Array:
        values = np.array(
            self.function(*(each.take(drawn) for each in self.arrays), axis=-1), float
        )
        return np.where(np.isfinite(values), values, np.nan).reshape(-1, len(drawn))

    def _listed(self, value: Any) -> Any:
        return value if self.keys is None else [value.get(key, np.nan) for key in self.keys]

    def over(self, samples: Any) -> Array:
        """Values of shape (values, samples)."""
        found = []
        for arrays in samples:
            try:
                found.append(self._listed(self.function(*arrays)))
            except (ValueError, ArithmeticError):  # undefined on this resample, and counted
                found.append(np.full(self.shape or self.values.shape[: bool(self.keys)], np.nan))
        if self.shape and any(np.shape(each) != self.shape for each in found):
            raise ValueError(
                f"statistic returned shape {self.shape} on the data, and another on a resample. "
                "Return a fixed shape, or a mapping."
            )
        values = np.array(found, dtype=float).reshape(len(found), -1).T
        return np.where(np.isfinite(values), values, np.nan)

    def resampled(self, rng: np.random.Generator, size: int, _: slice) -> Array:
        drawn = self.scheme.indices(rng, size)
        if self.takes_batches:
            with suppress(ValueError, ArithmeticError):  # single calls then tell which resample
                return self._along_rows(drawn)
        vectors = all(type(a) is np.ndarray and a.ndim == 1 for a in self.arrays)
        if vectors and self.scheme.groups is None:  # a batch of wide rows could fill the memory
            return self.over(zip(*(a.take(drawn, axis=0) for a in self.arrays), strict=True))
        if self.ids and (groups := self.scheme.groups) is not None:
            samples = map(self.scheme.rows, drawn)
            return self.over(self._relabelled(self.ids, r, id_rows(groups, r)) for r in samples)
        return self._on_units(drawn)

    def deleted(self, kept: Array) -> Array:
        if self.takes_batches and not np.ptp(kept.sum(1)):
            with suppress(ValueError, ArithmeticError):
                return self._along_rows(kept.nonzero()[1].reshape(len(kept), -1))
        return self._on_units(map(np.flatnonzero, kept))

    def _on_units(self, samples: Any) -> Array:
        return self.over(
            [take(a, rows) for a in self.arrays] for rows in map(self.scheme.rows, samples)
        )

    def simulated(
        self, simulate: Callable[..., Any], rng: np.random.Generator, size: int, _: slice
    ) -> Array:
        samples = (simulate(rng) for _ in range(size))
        return self.over(each if isinstance(each, tuple) else (each,) for each in samples)


def _simulator(distribution: Any, arrays: tuple[Any, ...]) -> Callable[..., Any]:
    if _is_fully_specified(distribution):
        shape = _sample(distribution, arrays[0].shape[0], np.random.default_rng(0)).shape
        if len(arrays) > 1 or shape != arrays[0].shape:
            raise ValueError(
                f"distribution gives one array of shape {shape}, but data has "
                f"{[a.shape for a in arrays]}. Pass a function: lambda rng: a new data set."
            )
        return partial(_sample, distribution, shape[0])
    if not hasattr(distribution, "rvs"):
        if not callable(distribution) or isinstance(distribution, type):
            raise TypeError(
                "distribution must be a SciPy distribution, such as scipy.stats.gamma, or a "
                f"function of a random generator that returns a data set; got {distribution!r}."
            )
        required = [p for p in signature(distribution).parameters.values() if p.default is p.empty]
        data = arrays if len(arrays) > 1 else arrays[0]
        return partial(distribution, deepcopy(data)) if len(required) == 2 else distribution
    if len(arrays) > 1 or np.ndim(arrays[0]) != 1 or not hasattr(distribution, "fit"):
        raise ValueError(
            "distribution must be a continuous SciPy family that can be fitted to one vector, "
            "such as scipy.stats.norm. Otherwise pass a function: lambda rng: a new data set."
        )
    fitted = distribution(*distribution.fit(arrays[0]))
    return partial(_sample, fitted, len(arrays[0]))


def _is_fully_specified(distribution: Any) -> bool:
    # Histograms and tables of values are callable like a family, but have no parameters to fit.
    if isinstance(distribution, stats.rv_histogram | stats.gaussian_kde):
        return True
    if isinstance(distribution, stats.rv_discrete):
        return not distribution.numargs
    samples = hasattr(distribution, "rvs") or hasattr(distribution, "icdf")
    return samples and not callable(distribution)


def _sample(fitted: Any, n: int, rng: np.random.Generator) -> Array:
    if isinstance(fitted, stats.gaussian_kde):
        return fitted.resample(n, rng).T.squeeze()
    if hasattr(fitted, "rvs"):
        return fitted.rvs(size=n, random_state=rng)
    return fitted.sample(n, rng=rng)


def _indexable(data: Any) -> Any:
    if sparse.issparse(data):
        return data.tocsr()
    return data if hasattr(data, "shape") else np.array(data)


def _series(arrays: tuple[Any, ...]) -> Array:
    """The numeric columns of the data."""
    columns = [c for a in arrays for c in np.asarray(a).reshape(len(a), -1).T]
    numeric = [c.astype(float) for c in columns if isinstance(c[:1].tolist()[0], int | float)]
    if not numeric:
        raise ValueError("block_size='auto' needs numeric data. Pass block_size as a number.")
    return np.column_stack(numeric)


class _Options(TypedDict, total=False):
    groups: Rows | None
    strata: Rows | None
    block_size: BlockSize
    distribution: object
    n_resamples: int
    method: HoldoutMethod
    confidence_level: float
    n_jobs: int | None
    random_state: Seed


@overload
def bootstrap_statistic(
    data: Rows | tuple[Rows, ...],
    statistic: Callable[..., float | np.generic],
    **options: Unpack[_Options],
) -> Interval: ...
@overload
def bootstrap_statistic(
    data: Rows | tuple[Rows, ...],
    statistic: Callable[..., Collection[Any]],
    **options: Unpack[_Options],
) -> Report: ...
@public
def bootstrap_statistic(
    data: Rows | tuple[Rows, ...],
    statistic: Callable[..., Any],
    *,
    groups: Rows | None = None,
    strata: Rows | None = None,
    block_size: BlockSize = None,
    distribution: object = None,
    n_resamples: int = 2000,
    method: HoldoutMethod = "auto",
    confidence_level: float = 0.95,
    n_jobs: int | None = None,
    random_state: Seed = None,
) -> Interval | Report:
    """How uncertain is a statistic?

    Parameters
    ----------
    data : array-like, frame, or a tuple of them
        Resampled by row. The members of a tuple are resampled together.
    statistic : callable
        Takes ``data``, or a tuple's members as separate arguments. Returns a number, an array
        or a mapping. A resample on which it raises ValueError counts as undefined.
    groups, strata, block_size
        As in :func:`bootstrap_predictions`. If a column or the index of ``data`` holds the groups'
        ids, a group that is drawn twice gets two ids, unless the statistic depends on their values.
    distribution : SciPy distribution or callable, optional
        Makes this a parametric bootstrap. A family such as ``scipy.stats.gamma`` is fitted to
        the data; a frozen one, a histogram or ``scipy.stats.Normal()`` is used as given. A function
        ``f(rng)`` or ``f(data, rng)`` gets a ``numpy.random.Generator`` and returns a new data set.
    n_resamples : int, default=2000
    method : {"auto", "percentile", "basic", "normal", "logit", "bca"}, default="auto"
        "auto" is BCa, widened for few rows or groups; for blocks, percentiles widened alike.
    confidence_level : float, default=0.95
    n_jobs : int, optional
        Worker processes. The numbers do not depend on it.
    random_state : int, RandomState or Generator, optional

    Returns
    -------
    Interval or Report
        A Report if the statistic is an array (keyed by position) or a mapping.

    See Also
    --------
    bootstrap_predictions : For a metric of predictions.

    Examples
    --------
    >>> interval = bootstrap_statistic(np.arange(100), np.mean, random_state=0)
    >>> interval.estimate, round(interval.standard_error)
    (49.5, 3)
    """
    level, seed = check_level(confidence_level), root_seed(random_state)
    method = check_choice("method", method, classical.METHODS)
    n_resamples = check_count("n_resamples", n_resamples, 2, MAX_RESAMPLES)
    if not callable(statistic):
        raise TypeError(f"statistic must be a function, such as np.mean; got {statistic!r}.")
    parts = data if isinstance(data, tuple) else (data,)
    if not parts or any(part is None for part in parts):
        raise ValueError(f"data must be an array, a frame or a tuple of them; got {data!r:.60}.")
    named = {f"data[{i}]" if len(parts) > 1 else "data": part for i, part in enumerate(parts)}
    n = check_lengths(**named, groups=groups, strata=strata)
    arrays = tuple(map(_indexable, parts))
    if distribution is not None and any(each is not None for each in (groups, strata, block_size)):
        raise ValueError(
            "distribution simulates new data, so groups, strata and block_size do not apply. "
            "Build that structure into the function that simulates."
        )
    scheme = make_scheme(
        n,
        *read_structure(n, groups, strata, block_size),
        block_size,
        lambda: _series(arrays),
        method,
    )
    independent = distribution is None and not isinstance(scheme, Blocks)
    if method == "bca" and not independent:
        raise ValueError(
            "method='bca' needs independent units for its jackknife, so it suits neither "
            "block_size nor distribution. Use method='auto'."
        )
    task = _Statistic(statistic, arrays, scheme)
    if method == "logit" and not ((task.values > 0) & (task.values < 1)).all():
        raise ValueError(
            f"method='logit' needs a statistic strictly between 0 and 1, got {task.values}. "
            "Use method='auto'."
        )
    skewed = independent and method in ("auto", "bca")
    influence: Any = [None if distribution is None else np.zeros(1)] * len(task.values)
    if distribution is None and (kernel := task.kernel()):
        resampler = Resampler(scheme, None, seed)
        draws = resampler.draw([kernel], n_resamples, n_jobs)[0]
        if method == "bca":
            influence = resampler.jackknife([kernel])
        elif skewed:  # a median has no skew: a row can only be above it or below
            influence = [resampler.influence(kernel) if kernel.has_gradient else np.zeros(1)]
    else:
        work: Any = task.resampled
        if distribution is not None:
            work = partial(task.simulated, _simulator(distribution, arrays))
        size = min(max(1, 2 * CACHE_CELLS // n), 50)
        draws = in_batches(work, n_resamples, size, (seed, RESAMPLES), n_jobs, size)
        if skewed:
            influence = jackknife(task.deleted, scheme, stream(seed, INFERENCE))

    names = task.keys or (
        list(np.ndindex(task.shape)) if len(task.shape) > 1 else range(len(draws))
    )
    scale, evidence = (
        Scale((0, 1) if method == "logit" else UNBOUNDED, pseudo_loss=0),
        evidence_of(scheme, None),
    )
    intervals = {
        name: Interval(
            estimate(HoldoutScores(value, own, scale, evidence, jackknife=deleted), method), level
        )
        for name, value, own, deleted in zip(
            names, task.values.tolist(), draws, influence, strict=True
        )
    }
    if not (task.keys or task.shape):
        warn_if_degenerate({"the statistic": intervals[0]})
        return intervals[0]
    warn_if_degenerate(intervals)
    return of_statistic(scheme, n_resamples, distribution is not None).report(intervals)
