"""Bootstrap splitters for scikit-learn's ``cv=``."""

import math
from collections.abc import Iterator
from typing import Any, ClassVar, Literal

import numpy as np
from scipy import sparse
from sklearn.model_selection import BaseCrossValidator

from skboot._checks import MAX_RESAMPLES, check_choice, check_count, warn
from skboot._data.arrays import as_array, as_codes, as_numbers, check_lengths, is_continuous
from skboot._sampling import partition
from skboot._sampling.loops import safe_rows_in_loop
from skboot._sampling.repair import TwoClasses, leave_some_out
from skboot._sampling.schemes import BLOCK_KINDS, Blocks, Units, check_block_size, make_blocks
from skboot._sampling.seeds import HOLDOUT, SPLITS, root_seed, stream
from skboot._typing import Array, Seed, TrainTest

Unique = bool | Literal["auto"]
BALANCE_LEAKS = (
    "balance=True copies rows, and this estimator splits its own training data, so the copies "
    "would leak. Use class_weight='balanced' instead."
)


class BaseBootstrapSplit(BaseCrossValidator):
    """Checks and seeding that all the splitters share."""

    _takes_groups = False
    n_splits: int
    test_size: float | None
    unique: Unique
    # How a splitter tells a halving search that every call gives the same splits.
    shuffle = False

    @property
    def random_state(self) -> Seed:
        return self._random_state

    @random_state.setter
    def random_state(self, value: Seed) -> None:
        # Fixed here and not in split(), so that copies and pickles replay the same splits.
        self._random_state, self._seed = value, root_seed(value)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of splits. The arguments are not needed."""
        return check_count("n_splits", self.n_splits, most=MAX_RESAMPLES)

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[TrainTest]:
        """Yield integer arrays ``(train, test)``, the same ones on every call.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
        y : array-like of shape (n_samples, ...), optional
            Required by the stratified splitters.
        groups : array-like of shape (n_samples,), optional
            Required by the group splitters.
        """
        self.get_n_splits()
        partition.check_size("test_size", self.test_size)
        if not isinstance(self.unique, bool | np.bool_) and self.unique != "auto":
            raise ValueError(f"unique must be 'auto', True or False, got {self.unique!r}.")
        n = check_lengths(X=X, y=y, groups=groups)
        name = type(self).__name__
        if groups is None and self._takes_groups:
            raise ValueError(f"{name} needs groups, got None. Pass one group label for each row.")
        if groups is not None and not self._takes_groups:
            warn(f"{name} ignores groups. Use GroupBootstrapSplit to keep groups whole.")
        if n < 2:
            raise ValueError(f"{name} needs at least 2 rows, got {n}.")
        return self._splits(n, X, y, as_codes("groups", groups) if self._takes_groups else None)

    def _splits(self, n: int, X: Any, y: Any, groups: Array | None) -> Iterator[TrainTest]:
        raise NotImplementedError

    def _safe_rows(self) -> float:
        """Longer training sets lose their copies.

        Ask before the first split is yielded: a loop may take the later ones in another thread.
        """
        if self.unique == "auto":
            return safe_rows_in_loop(self)
        return 0 if self.unique else math.inf


class BootstrapSplit(BaseBootstrapSplit):
    """Train on rows drawn with replacement, and test on the rows not drawn.

    If ``y`` has two classes, each class with two rows or more is in both train and test.

    Parameters
    ----------
    n_splits : int, default=200
        The number of resamples.
    train_size : int or float, optional
        The number of draws, as a count or as a share of the rows available for training.
        By default there are as many draws as rows.
    test_size : int or float, optional
        Hold out one test set of this size for all splits, and resample the other rows.
    unique : "auto" or bool, default="auto"
        Whether to list each drawn row once, so that no copy can leak into an estimator's own
        splits. "auto" does so when a scikit-learn loop is about to fit such an estimator: a
        search, ``TargetEncoder``, early stopping. The test sets are the same either way.
    random_state : int, RandomState or Generator, optional
        One splitter replays the same splits on every call, also when this is None.

    Examples
    --------
    >>> train, test = next(BootstrapSplit(random_state=0).split(range(10)))
    >>> len(train), sorted({*train, *test}) == list(range(10))
    (10, True)
    """

    balance = False

    def __init__(
        self,
        n_splits: int = 200,
        *,
        train_size: float | None = None,
        test_size: float | None = None,
        unique: Unique = "auto",
        random_state: Seed = None,
    ) -> None:
        self.n_splits = n_splits
        self.train_size = train_size
        self.test_size = test_size
        self.unique = unique
        self.random_state = random_state

    def _units(self, n: int, y: Any, groups: Array | None) -> Units:
        return Units(n, groups)

    def _splits(self, n: int, X: Any, y: Any, groups: Array | None) -> Iterator[TrainTest]:
        partition.check_size("train_size", self.train_size)
        units = self._units(n, y, groups)
        if units.df < 1:
            scope = "" if units.strata is None else " of one class"
            raise ValueError(
                f"{type(self).__name__} needs at least 2 {units.noun}{scope}, got 1: nothing "
                "would be left to test on."
            )
        held, pool = None, units
        if self.test_size is not None:
            held = partition.hold_out(units, self.test_size, stream(self._seed, HOLDOUT))
            strata = None if units.strata is None else units.strata[~held]
            pool = Units(int((~held).sum()), strata=strata)
        draws = None
        if self.train_size is not None:
            total = partition.resolve_size(self.train_size, pool.n_units, round)
            ones = np.ones_like(pool.sizes)
            draws = partition.allocate("train_size", total, pool.sizes, ones, ones * 100 * n)
        safe_rows = self._safe_rows()
        if self.balance and safe_rows == 0:
            raise ValueError(BALANCE_LEAKS)
        classes = TwoClasses.of(units, y) if held is None else None
        return self._generate(units, pool, held, draws, classes, safe_rows)

    def _generate(
        self,
        units: Units,
        pool: Units,
        held: Array | None,
        draws: Array | None,
        classes: TwoClasses | None,
        safe_rows: float,
    ) -> Iterator[TrainTest]:
        rng, repair_rng = stream(self._seed, SPLITS), None
        batch = _batch_size(pool.n_units)
        for start in range(0, self.n_splits, batch):
            table = pool.counts(rng, batch, draws).astype(np.intp, copy=False)
            if held is None:
                leave_some_out(units, table, rng)
            else:
                drawn, table = table, np.zeros((batch, units.n_units), np.intp)
                table[:, ~held] = drawn
            suspects = classes.suspects(table).tolist() if classes else []
            for i, counts in enumerate(table[: self.n_splits - start]):
                # Listed even if it needs repair, and repaired from another stream, so that the
                # other splits stay as they are.
                train = self._train(units, counts, rng, safe_rows)
                if classes and suspects[i]:
                    repair_rng = repair_rng or stream(self._seed, SPLITS, 1)
                    if (repaired := classes.repaired(counts, repair_rng)) is not None:
                        counts = repaired
                        train = self._train(units, counts, repair_rng, safe_rows)
                yield train, units.per_row(counts == 0 if held is None else held).nonzero()[0]

    def _train(
        self, units: Units, counts: Array, rng: np.random.Generator, safe_rows: float
    ) -> Array:
        if not self.balance:
            return partition.listed(units, counts, rng, safe_rows)
        train = partition.listed(units, partition.balanced(units, counts, rng), rng)
        if len(train) > safe_rows:
            raise ValueError(BALANCE_LEAKS)
        return train


class StratifiedBootstrapSplit(BootstrapSplit):
    """Resample within each class, so that every class keeps its count.

    Every class with two or more rows is in both train and test.

    Parameters
    ----------
    n_splits, train_size, test_size, unique, random_state
        As in :class:`BootstrapSplit`.
    balance : bool, default=False
        Copy the drawn rows of each class until it is as large as the largest. The test
        set keeps the natural class shares.
    n_bins : int, optional
        Stratify a continuous target by this many quantile bins.

    Examples
    --------
    >>> y = np.repeat(["no", "yes"], [38, 2])
    >>> train, test = next(StratifiedBootstrapSplit().split(y, y))
    >>> int(sum(y[train] == "yes")), int(sum(y[test] == "yes"))
    (2, 1)
    """

    def __init__(
        self,
        n_splits: int = 200,
        *,
        train_size: float | None = None,
        test_size: float | None = None,
        unique: Unique = "auto",
        random_state: Seed = None,
        balance: bool = False,
        n_bins: int | None = None,
    ) -> None:
        super().__init__(
            n_splits,
            train_size=train_size,
            test_size=test_size,
            unique=unique,
            random_state=random_state,
        )
        self.balance = balance
        self.n_bins = n_bins

    def _units(self, n: int, y: Any, groups: Array | None) -> Units:
        if y is None:
            raise ValueError(f"{type(self).__name__} needs y, got None. Pass the labels.")
        if self.balance and self.unique and self.unique != "auto":
            raise ValueError("balance=True adds copies and unique=True drops them. Choose one.")
        labels = as_array("y", y)
        if self.n_bins is not None:
            bins = check_count("n_bins", self.n_bins, 2, n)
            values = as_numbers("y", labels)
            labels = np.searchsorted(np.quantile(values, np.arange(1, bins) / bins), values)
        elif is_continuous(labels):
            raise ValueError(
                "y is continuous, so it has no classes to stratify by. Pass n_bins, for "
                "instance n_bins=5, or use a splitter that does not stratify."
            )
        return partition.stratified(n, groups, as_codes("y", labels))


class GroupBootstrapSplit(BootstrapSplit):
    """Draw whole groups, such as patients, and test on the groups not drawn.

    Parameters
    ----------
    n_splits, train_size, test_size, unique, random_state
        As in :class:`BootstrapSplit`, with sizes counted in groups.

    Examples
    --------
    >>> groups = np.repeat(list("abcde"), 3)
    >>> train, test = next(GroupBootstrapSplit().split(groups, groups=groups))
    >>> set(groups[train]) & set(groups[test])
    set()
    """

    _takes_groups = True
    __metadata_request__split: ClassVar = {"groups": True}


class StratifiedGroupBootstrapSplit(StratifiedBootstrapSplit):
    """Draw whole groups within classes, so that every class keeps its number of groups.

    A group that holds several classes counts towards the rarest of them.

    Parameters
    ----------
    n_splits, train_size, test_size, unique, random_state, balance, n_bins
        As in :class:`StratifiedBootstrapSplit`, with sizes counted in groups.

    Examples
    --------
    >>> groups, y = np.repeat(range(10), 3), np.repeat(["no", "yes"], [24, 6])
    >>> train, test = next(StratifiedGroupBootstrapSplit().split(y, y, groups))
    >>> set(groups[train]) & set(groups[test]), int(sum(y[test] == "yes"))
    (set(), 3)
    """

    _takes_groups = True
    __metadata_request__split: ClassVar = {"groups": True}


class BlockBootstrapSplit(BaseBootstrapSplit):
    """Resample the past of a series in blocks, and test on its end.

    Training rows stay in time order, so an estimator's own time split sees no future.

    Parameters
    ----------
    n_splits : int, default=200
        The number of resamples.
    block_size : int or "auto", default="auto"
        The (mean) length of a block. "auto" reads it from the autocorrelation of the
        training part of ``y``, or of ``X`` if there is no ``y``.
    kind : {"stationary", "circular", "moving"}, default="stationary"
        Blocks of random length; of fixed length, wrapping around the end; or of fixed
        length without wrapping.
    test_size : int or float, default=0.25
        The length of the test set.
    gap : int, default=0
        The number of rows left out between training and test rows.
    unique, random_state
        As in :class:`BootstrapSplit`.

    Examples
    --------
    >>> train, test = next(BlockBootstrapSplit(block_size=4, gap=5).split(range(100)))
    >>> bool(train.max() < 70), int(test.min())
    (True, 75)
    """

    def __init__(
        self,
        n_splits: int = 200,
        *,
        block_size: int | Literal["auto"] = "auto",
        kind: Literal["stationary", "circular", "moving"] = "stationary",
        test_size: float = 0.25,
        gap: int = 0,
        unique: Unique = "auto",
        random_state: Seed = None,
    ) -> None:
        self.n_splits = n_splits
        self.block_size = block_size
        self.kind = kind
        self.test_size = test_size
        self.gap = gap
        self.unique = unique
        self.random_state = random_state

    def _layout(self, n: int) -> tuple[int, int]:
        """Where the training part ends and the test set starts."""
        if self.test_size is None:
            raise ValueError("BlockBootstrapSplit needs a test_size, got None. Try 0.25.")
        start = n - partition.resolve_size(self.test_size, n)
        end = start - check_count("gap", self.gap, 0)
        if end < 2:
            raise ValueError(
                f"test_size={self.test_size} and gap={self.gap} leave fewer than 2 of {n} rows "
                "to train on. Make them smaller."
            )
        return end, start

    def _blocks(self, n: int, X: Any, y: Any) -> Blocks:
        """The scheme for the first ``n`` rows."""
        kind = check_choice("kind", self.kind, BLOCK_KINDS)
        check_block_size(self.block_size, Units(n))
        return make_blocks(Units(n), self.block_size, lambda: series_of(X, y, n), kind)

    def _splits(self, n: int, X: Any, y: Any, groups: Array | None) -> Iterator[TrainTest]:
        end, start = self._layout(n)
        blocks, rng = self._blocks(end, X, y), stream(self._seed, SPLITS)
        batch, test = _batch_size(end), np.arange(start, n)
        unique = end > self._safe_rows()
        drawn = (
            train
            for first in range(0, self.n_splits, batch)
            for train in np.sort(blocks.indices(rng, batch))[: self.n_splits - first]
        )
        return ((np.unique(train) if unique else train, test.copy()) for train in drawn)


def _batch_size(n: int) -> int:
    """Independent of n_splits, so that more splits extend the same sequence."""
    return min(max(1, 2**16 // n), 50)


def series_of(X: Any, y: Any, n: int) -> Array:
    if y is None:
        if sparse.issparse(X):
            raise ValueError("block_size='auto' cannot read a sparse X. Pass y or a block_size.")
        return as_numbers("X (read by block_size='auto')", X)[:n]
    values = as_array("y", y)[:n]
    if values.ndim == 1 and not is_continuous(values):
        codes = as_codes("y", values)
        if values.dtype.kind not in "iuf" or codes.max() < 20:  # labels have no order
            return (codes[:, None] == np.arange(codes.max() + 1)[:20]).astype(float)
    return as_numbers("y", values)
