"""How the predictions were made: what inference needs to know of the splits."""

from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

import numpy as np

from skboot._data.arrays import take
from skboot._sampling.schemes import Series, Units, make_scheme
from skboot._typing import Array, BlockSize

CORRECTED = (".632", ".632+", "optimism")  # the methods that correct a training score


class Kind(StrEnum):
    TEST_SET = "test set"  # a trained model, and no refits
    OUT_OF_BAG = "out of bag"
    FIXED_TEST = "fixed test set"  # resampled training rows, and one test set for all
    FOLDS = "folds"  # splits that are no bootstrap
    ROLLING = "rolling origin"  # each trained on the past, and tested on what follows
    UNKNOWN = "unknown"  # only their scores are known


@dataclass(frozen=True)
class Design:
    """``groups`` and ``strata`` are codes, one for each of the ``n_rows`` that can be tested."""

    kind: Kind
    method: str
    seed: int
    n_rows: int
    groups: Array | None = None
    strata: Array | None = None
    block_size: BlockSize = None
    n_resamples: int = 2000  # of a test set
    n_train: int = 0  # the rows that the final model is trained on
    drawn_from: str = ""  # in words: the units that the training sets came from, and how

    @cached_property
    def units(self) -> Units:
        return Units(self.n_rows, self.groups)

    @property
    def cross_validated(self) -> bool:
        return self.kind == Kind.OUT_OF_BAG and self.method == "auto"

    def scheme(self, series: Series) -> Units:
        """How to resample these rows as a test set."""
        return make_scheme(
            self.n_rows, self.groups, self.strata, self.block_size, series, self.method
        )

    def take(self, rows: Array) -> "Design":
        groups, strata = (_renumbered(take(each, rows)) for each in (self.groups, self.strata))
        return replace(self, n_rows=len(rows), groups=groups, strata=strata)


def _renumbered(codes: Array | None) -> Array | None:
    return None if codes is None else np.unique(codes, return_inverse=True)[1]
