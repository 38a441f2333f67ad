"""The fits of a call: a budget shared between resamples and folds, and the splits for each."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np

from skboot._checks import MAX_RESAMPLES, check_count, warn_if_few
from skboot._data.arrays import as_codes
from skboot._data.inputs import Inputs
from skboot._data.predictions import Role
from skboot._data.target import Target, Task
from skboot._sampling import partition
from skboot._sampling.design import CORRECTED, Kind
from skboot._sampling.reading import Resamples, read_cv
from skboot._sampling.schemes import Units
from skboot._sampling.seeds import BALANCE, ESTIMATORS, FOLDS, stream
from skboot._sampling.splitters import BootstrapSplit, GroupBootstrapSplit
from skboot._typing import CV, Array

N_FOLDS = 10
DEFAULT_FITS, COMPARISON_FITS = 40, 70
CLASSICAL_RESAMPLES = 200  # percentiles settle more slowly than variances
FEWEST_REPEATS, FEWEST_RESAMPLES = 2, 5  # a variance needs two repeats
USUAL_REPEATS, USUAL_RESAMPLES = 5, 20


@dataclass(frozen=True)
class Split:
    """One fit. Its rows and its seed follow from the root seed, its role and its place alone."""

    role: Role
    index: int
    train: Array
    test: Array
    seed: int
    repeat: int = 0


@dataclass(frozen=True)
class Budget:
    n_fits: int | None  # as the user gave it
    default_fits: int
    default_resamples: int | None = None  # where they do not follow from the fits

    def resamples(self, n_folds: int, final: bool) -> int:
        """How many to draw, if ``cv`` does not say."""
        if self.n_fits is None and self.default_resamples:
            return self.default_resamples
        total = self.n_fits or self.default_fits
        least = FEWEST_REPEATS * n_folds + FEWEST_RESAMPLES + final
        if total < least:
            raise ValueError(f"n_fits={total} is too few for an interval. Pass at least {least}.")
        return total - n_folds * _repeats(total) - final

    def repeats(self, n_folds: int, final: bool, resamples: int) -> int:
        """How often to repeat the folds, beside so many resamples."""
        if self.n_fits is None:
            return _repeats(self.default_fits) if n_folds else 0
        rest = self.n_fits - resamples - final
        if rest < FEWEST_REPEATS * n_folds or (rest and not n_folds):
            needed = resamples + final + FEWEST_REPEATS * n_folds
            raise ValueError(
                f"n_fits={self.n_fits} does not suit cv, whose {resamples} splits take "
                f"{'at least' if n_folds else 'exactly'} {needed} fits. Leave one of the two out."
            )
        return rest // n_folds if n_folds else 0


def _repeats(n_fits: int) -> int:
    """Past the usual resamples, fits go to repeats first: those are what narrow an interval."""
    affordable = min((n_fits - USUAL_RESAMPLES) // N_FOLDS, USUAL_REPEATS)
    return max(FEWEST_REPEATS, affordable, n_fits // (3 * N_FOLDS))


@dataclass(frozen=True)
class Plan:
    resamples: Resamples
    class_units: Units  # the same units, stratified by class where there are classes
    test: Array  # the rows that the final model is tested on
    n_folds: int
    n_repeats: int
    has_final: bool
    seed: int

    @classmethod
    def make(
        cls,
        cv: CV,
        inputs: Inputs,
        split_params: dict[str, object],
        target: Target,
        *,
        n_test: int | None,
        method: str,
        budget: Budget,
        seed: int,
    ) -> "Plan":
        """``n_test`` is the size of a test set that comes apart from ``X``."""
        if budget.n_fits is not None:
            check_count("n_fits", budget.n_fits, 1, MAX_RESAMPLES)
        draw = BootstrapSplit if split_params.get("groups") is None else GroupBootstrapSplit
        if isinstance(cv, Integral):
            cv = draw(check_count("cv", cv, 2, MAX_RESAMPLES), random_state=seed)
        resamples = read_cv(draw(random_state=seed) if cv is None else cv, inputs, split_params)
        kind, units = _checked_kind(resamples.kind, n_test is not None, method), resamples.units
        warn_if_few(units.n_units, units.noun)

        # Cluster numbers mean something else in every fit, so such folds cannot be pooled.
        pooled = kind == Kind.OUT_OF_BAG and method == "auto" and target.task != Task.OTHER
        n_folds = min(N_FOLDS, units.n_units) if pooled else 0
        final = method in CORRECTED or (kind == Kind.FIXED_TEST and method == "auto")
        if cv is None:
            cv = draw(budget.resamples(n_folds, final), random_state=seed)
            resamples = read_cv(cv, inputs, split_params)
        repeats = budget.repeats(n_folds, final, resamples.count)

        if target.classes is not None:
            units = partition.stratified(inputs.n, units.groups, as_codes("y", inputs.y))
        test = np.arange(n_test or inputs.n) if resamples.test is None else resamples.test
        return cls(replace(resamples, kind=kind), units, test, n_folds, repeats, final, seed)

    @classmethod
    def of_test_set(cls, n_rows: int, n_test: int, seed: int) -> "Plan":
        """For frozen models: no resamples, and one pass over the test rows."""
        units = Units(n_rows)
        resamples = Resamples(Kind.TEST_SET, (), 0, units, np.arange(n_rows))
        return cls(resamples, units, np.arange(n_test), 0, 0, True, seed)

    @property
    def n_fits(self) -> int:
        return self.resamples.count + self.n_folds * self.n_repeats + self.has_final

    def _seeds(self, role: Role, count: int, repeat: int = 0) -> list[int]:
        rng = stream(self.seed, ESTIMATORS, list(Role).index(role), repeat)
        return rng.integers(2**30, size=count).tolist()

    def final(self, pool: Array) -> Split:
        train, units = pool, self.class_units
        if self.resamples.balance:
            rng = stream(self.seed, BALANCE)
            used = units.per_unit(np.bincount(pool, minlength=units.n_rows)) > 0
            counts = partition.balanced(units, used.astype(np.intp), rng)
            train = partition.listed(units, counts, rng)
        return Split(Role.FINAL, 0, train, self.test, self._seeds(Role.FINAL, 1)[0])

    def splits(self) -> Iterator[Split]:
        given = self.resamples
        seeds = self._seeds(Role.RESAMPLE, given.count)
        for i, (train, test) in enumerate(given.splits):
            test = self.test if given.kind == Kind.FIXED_TEST else test
            yield Split(Role.RESAMPLE, i, train, test, seeds[i])
        for repeat in range(self.n_repeats):
            rng = stream(self.seed, FOLDS, repeat)
            seeds = self._seeds(Role.FOLD, self.n_folds, repeat)
            folds = partition.folds(self.class_units, self.n_folds, rng, given.balance)
            for i, (train, test) in enumerate(folds):
                yield Split(Role.FOLD, i, train, test, seeds[i], repeat)
        if self.has_final:
            yield self.final(given.pool)


def _checked_kind(kind: Kind, own_test: bool, method: str) -> Kind:
    if own_test:
        if kind != Kind.OUT_OF_BAG:
            raise ValueError(
                "X_test was given, but cv holds out a test set too. Drop X_test, or pass cv as "
                "a number or as a bootstrap splitter without test_size."
            )
        kind = Kind.FIXED_TEST
    if kind in (Kind.FOLDS, Kind.ROLLING) and method != "auto":
        raise ValueError(
            f"method={method!r} needs bootstrap resamples, but cv draws no row twice. "
            "Use a bootstrap splitter, or method='auto'."
        )
    if kind == Kind.FIXED_TEST and method in CORRECTED:
        raise ValueError(
            f"method={method!r} corrects a score taken on the training rows, so it does "
            "not suit a fixed test set or a time series. Use method='auto'."
        )
    return kind
