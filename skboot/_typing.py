"""Type aliases."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np
from joblib import Memory
from numpy.typing import ArrayLike, NDArray


class Shaped(Protocol):
    """A frame or a sparse matrix."""

    @property
    def shape(self) -> tuple[int, ...]: ...


class Splitter(Protocol):
    def split(self, X: Any, y: Any = ..., groups: Any = ...) -> Iterable[Any]: ...


Array: TypeAlias = NDArray[Any]
Rows: TypeAlias = ArrayLike | Shaped | Sequence[object]  # data as users hold it
Columns: TypeAlias = Mapping[str, Rows]
Estimator: TypeAlias = Any  # scikit-learn finds an estimator's methods at run time
Label: TypeAlias = Hashable
Bounds: TypeAlias = tuple[float, float]
Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None
TrainTest: TypeAlias = tuple[Array, Array]
CV: TypeAlias = int | Splitter | Iterable[tuple[ArrayLike, ArrayLike]] | None
BlockSize: TypeAlias = int | Literal["auto"] | None
MemoryLike: TypeAlias = str | PathLike[str] | Memory | None
OneMetric: TypeAlias = str | Callable[..., Any]
Metrics: TypeAlias = OneMetric | Collection[OneMetric] | Mapping[str, OneMetric]
RefitMethod: TypeAlias = Literal["auto", "percentile", ".632", ".632+", "optimism"]
HoldoutMethod: TypeAlias = Literal["auto", "percentile", "basic", "normal", "logit", "bca"]

UNBOUNDED: Bounds = (-np.inf, np.inf)
