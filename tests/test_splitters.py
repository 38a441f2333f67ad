import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats
from sklearn import model_selection as ms
from sklearn.datasets import load_iris
from sklearn.feature_selection import RFECV, SequentialFeatureSelector
from sklearn.linear_model import LassoCV, Ridge
from sklearn.naive_bayes import GaussianNB

from skboot import (
    BlockBootstrapSplit,
    BootstrapSplit,
    BootstrapWarning,
    GroupBootstrapSplit,
    StratifiedBootstrapSplit,
    StratifiedGroupBootstrapSplit,
)
from skboot._sampling.block_length import block_length
from skboot._sampling.counts import uniform_counts
from skboot._sampling.schemes import Blocks

GROUPED = [GroupBootstrapSplit, StratifiedGroupBootstrapSplit]
OUT_OF_BAG = [BootstrapSplit, StratifiedBootstrapSplit, *GROUPED]
ALL = [*OUT_OF_BAG, BlockBootstrapSplit]
seeds = st.integers(0, 2**32)


@st.composite
def data(draw):
    """Labels and groups; a group has one label, and each label has at least two groups."""
    rng = np.random.default_rng(draw(seeds))
    labels = np.arange(3).repeat(draw(st.lists(st.integers(2, 9), min_size=3, max_size=3)))
    groups = rng.permutation(np.arange(len(labels)).repeat(rng.integers(1, 4, len(labels))))
    return labels[groups], groups


def splits(cv, y, groups):
    return list(cv.split(np.zeros((len(y), 1)), y, groups if type(cv) in GROUPED else None))


def same(first, second):
    pairs = zip(first, second, strict=True)
    return all(np.array_equal(a, b) for pair in pairs for a, b in zip(*pair, strict=True))


@pytest.mark.parametrize("kind", OUT_OF_BAG)
@given(data(), seeds, st.sampled_from([None, 0.7, 4.0]), st.booleans())
def test_test_set_is_exactly_the_undrawn_rows(kind, sample, seed, train_size, unique):
    cv = kind(4, train_size=train_size, unique=unique, random_state=seed)
    for train, test in splits(cv, *sample):
        assert train.dtype.kind == test.dtype.kind == "i"
        assert len(test) > 0
        assert np.array_equal(test, np.setdiff1d(np.arange(len(sample[0])), train))
        assert 1 + np.count_nonzero(np.diff(train)) == len(set(train))  # copies side by side
        assert not unique or len(train) == len(set(train))


@pytest.mark.parametrize("kind", ALL)
@given(data(), seeds)
def test_a_fixed_test_set_is_never_trained_on(kind, sample, seed):
    found = splits(kind(4, test_size=3, random_state=seed), *sample)
    for train, test in found:
        assert np.array_equal(test, found[0][1])
        assert not set(train) & set(test)
    assert len(set(sample[1][test]) if kind in GROUPED else test) == 3


@given(data(), seeds, st.booleans())
def test_class_counts_are_exact(sample, seed, balance):
    y, groups = sample
    counts = np.bincount(y)
    for train, test in splits(
        StratifiedBootstrapSplit(4, balance=balance, random_state=seed), y, groups
    ):
        assert list(np.bincount(y[train])) == ([counts.max()] * 3 if balance else list(counts))
        assert set(y[test]) == {0, 1, 2}


@pytest.mark.parametrize("kind", GROUPED)
@given(data(), seeds)
def test_groups_are_drawn_whole(kind, sample, seed):
    y, groups = sample
    first = np.unique(groups, return_index=True)[1]
    for train, _ in splits(kind(4, random_state=seed), y, groups):
        copies = np.bincount(train, minlength=len(y))
        assert np.array_equal(copies, copies[first][groups])
        assert copies[first].sum() == len(first)
        if kind is StratifiedGroupBootstrapSplit:
            assert np.array_equal(np.bincount(y[first], copies[first]), np.bincount(y[first]))


@given(
    st.integers(20, 90),
    st.integers(0, 4),
    st.sampled_from(["stationary", "circular", "moving"]),
    st.sampled_from([1, 3, "auto"]),
    seeds,
)
def test_blocks_never_train_on_the_future(n, gap, kind, size, seed):
    cv = BlockBootstrapSplit(4, block_size=size, kind=kind, gap=gap, random_state=seed)
    for train, test in cv.split(np.sin(np.arange(n) / 3)):
        assert test[-1] == n - 1
        assert train.max() + gap < test.min()
        assert len(train) == test.min() - gap


@pytest.mark.parametrize("kind", ALL)
@pytest.mark.parametrize("state", [None, 3, np.random.RandomState(0), np.random.default_rng(0)])
@given(data())
def test_splits_replay(kind, state, sample):
    cv = kind(3, random_state=state)
    for other in cv, copy.deepcopy(cv), pickle.loads(pickle.dumps(cv)):
        assert same(splits(other, *sample), splits(cv, *sample))


@pytest.mark.parametrize("kind", ALL)
@given(data(), st.sampled_from([list, np.array, pd.Series, pd.Categorical, pl.Series]))
def test_label_names_and_containers_change_nothing(kind, sample, container):
    y, groups = sample
    renamed = container([["zebra", "ant", "moth"][each] for each in y])
    cv = kind(3, random_state=0)
    assert same(splits(cv, y, groups), splits(cv, renamed, container([f"g{-g}" for g in groups])))


@pytest.mark.parametrize("n", [20, 700])
def test_draws_are_uniform_with_the_right_out_of_bag_share(n):
    found = list(BootstrapSplit(2000, random_state=0).split(np.zeros(n)))
    assert stats.chisquare(np.bincount(np.concatenate([t for t, _ in found]))).pvalue > 0.001
    assert stats.chisquare(np.bincount([t[0] * 10 // n for t, _ in found])).pvalue > 0.001
    assert np.mean([len(t) / n for _, t in found]) == pytest.approx((1 - 1 / n) ** n, abs=0.006)


@pytest.mark.parametrize("n", [150, 600])
def test_large_counts_are_multinomial(n, rng):
    counts = uniform_counts(rng, 12_000, n).astype(float)
    assert (counts.sum(1) == n).all()
    expected = stats.binom.pmf(np.arange(6), n, 1 / n)
    assert np.bincount(counts.astype(int).ravel())[:6] / counts.size == pytest.approx(
        expected, abs=1e-3
    )
    assert counts[:, : n // 2].sum(1).var() == pytest.approx(n / 4, rel=0.08)


def test_neighbouring_seeds_share_no_resample():
    drawn = [
        tuple(t) for s in (0, 1, 2) for t, _ in BootstrapSplit(20, random_state=s).split(range(30))
    ]
    assert len(set(drawn)) == 60


def test_balance_leaves_a_natural_test_set():
    y = np.repeat([0, 1], [90, 10])
    cv = StratifiedBootstrapSplit(200, balance=True, random_state=0)
    assert np.mean([y[test].sum() for _, test in cv.split(y, y)]) == pytest.approx(3.5, abs=0.3)


def test_bins_stratify_a_continuous_target(rng):
    y = rng.normal(size=40)
    for train, _ in StratifiedBootstrapSplit(5, n_bins=4).split(y, y):
        assert (
            list(
                np.bincount(stats.rankdata(y).astype(int)[train] - 1, minlength=40)
                .reshape(4, 10)
                .sum(1)
            )
            == [10] * 4
        )


@pytest.mark.parametrize("kind", ["stationary", "circular", "moving"])
def test_blocks_have_their_length(kind, rng):
    steps = np.diff(Blocks(1000, size=10, kind=kind).indices(rng, 50)) % 1000
    assert np.mean(steps != 1) == pytest.approx(0.1, abs=0.01)


def test_automatic_block_length_matches_theory(rng):
    series = signal.lfilter([1], [1, -0.6], rng.normal(size=(20, 5000)))
    theory = (1.2 / 0.64) ** (2 / 3) * 5000 ** (1 / 3)
    assert np.mean([block_length(x, "stationary") for x in series]) == pytest.approx(
        theory, rel=0.15
    )


def test_scikit_learn_takes_the_splitters(regression):
    X, y = load_iris(return_X_y=True)
    cv, model = StratifiedBootstrapSplit(5, random_state=0), GaussianNB()
    curve = ms.validation_curve(model, X, y, param_name="var_smoothing", param_range=[1e-9], cv=cv)
    assert curve[1].mean() > 0.9
    assert ms.learning_curve(model, X, y, cv=cv, train_sizes=[0.3])[2].mean() > 0.85
    assert ms.permutation_test_score(model, X, y, cv=cv, n_permutations=9)[2] == 0.1
    cv = BootstrapSplit(5, random_state=0)
    assert RFECV(Ridge(), cv=cv).fit(*regression).support_[0]
    assert (
        SequentialFeatureSelector(Ridge(), n_features_to_select=1, cv=cv)
        .fit(*regression)
        .support_[0]
    )
    assert LassoCV(cv=cv).fit(*regression).coef_[0] > 1.5


@pytest.mark.parametrize("kind", GROUPED)
def test_groups_are_routed(kind, binary):
    with sklearn.config_context(enable_metadata_routing=True):
        scores = ms.cross_val_score(
            GaussianNB(), *binary, cv=kind(3), params={"groups": np.arange(120) // 4}
        )
    assert len(scores) == 3


def test_unused_groups_warn():
    with pytest.warns(BootstrapWarning, match="ignores groups"):
        BootstrapSplit().split(range(9), groups=range(9))


@pytest.mark.parametrize(
    ("cv", "arguments", "message"),
    [
        (BootstrapSplit(), ([1],), "at least 2 rows"),
        (BootstrapSplit(), ([1, 2], [1]), "y has 1 rows"),
        (BootstrapSplit(0), ([1, 2],), "n_splits"),
        (BootstrapSplit(unique="yes"), ([1, 2],), "unique must be"),
        (BootstrapSplit(10**7), ([1, 2],), "at most 1,000,000"),
        (BootstrapSplit(test_size=1.5), ([1, 2],), "test_size"),
        (BootstrapSplit(test_size=2), ([1, 2],), "test_size"),
        (GroupBootstrapSplit(), ([1, 2],), "needs groups"),
        (GroupBootstrapSplit(), ([1, 2], None, [0, 0]), "at least 2 groups"),
        (GroupBootstrapSplit(), ([1, 2], None, ["a", None]), "groups holds 1 missing"),
        (StratifiedBootstrapSplit(), ([1, 2], [0.5, 0.7]), "n_bins"),
        (StratifiedBootstrapSplit(balance=True, unique=True), ([1, 2], [0, 0]), "Choose one"),
        (BlockBootstrapSplit(kind="round"), (range(9),), "kind"),
        (BlockBootstrapSplit(block_size=50), (range(9),), "block_size=50"),
        (BlockBootstrapSplit(gap=8), (range(9),), "gap=8"),
    ],
)
def test_bad_input_is_refused_before_iteration(cv, arguments, message):
    with pytest.raises(ValueError, match=message):
        cv.split(*arguments)


@st.composite
def two_classes(draw):
    """Few groups, which may hold both classes."""
    rng = np.random.default_rng(draw(seeds))
    n_groups = draw(st.integers(3, 12))
    groups = rng.permutation(np.arange(n_groups).repeat(rng.integers(1, 4, n_groups)))
    return rng.permutation(len(groups)) < draw(st.integers(1, len(groups) - 1)), groups


@pytest.mark.parametrize("kind", OUT_OF_BAG)
@given(two_classes(), seeds, st.sampled_from([None, 2, 20.0]))
def test_two_classes_are_on_both_sides(kind, sample, seed, train_size):
    y, groups = sample
    units = groups if kind in GROUPED else np.arange(len(y))
    first = np.unique(units, return_index=True)[1]
    required = {label for label in y if len(set(units[y == label])) > 1}
    for train, test in splits(kind(15, train_size=train_size, random_state=seed), y, groups):
        assert required <= set(y[train]) & set(y[test])
        assert np.array_equal(test, np.setdiff1d(np.arange(len(y)), train))
        draws = np.bincount(train, minlength=len(y))[first].sum()
        assert draws == {None: len(first), 2: 2, 20.0: 20 * len(first)}[train_size]


@pytest.mark.parametrize("kind", [BootstrapSplit, GroupBootstrapSplit])
def test_repairs_change_nothing_else(kind):
    y, groups = np.arange(60) % 25 == 3, np.arange(60) // 2
    found = splits(kind(120, random_state=0), y, groups)
    plain = splits(kind(120, random_state=0), np.arange(60), groups)
    sound = [y[train].any() and y[test].any() for train, test in plain]
    assert [same([a], [b]) for a, b in zip(found, plain, strict=True)] == sound
    assert 0 < sum(sound) < 120
    assert same(found[:70], splits(kind(70, random_state=0), y, groups))
    for renamed in ~y, np.where(y, "a", "b"), pd.Categorical(y), pd.DataFrame({"y": y}):
        assert same(found, splits(kind(120, random_state=0), renamed, groups))
    distinct = splits(kind(120, unique=True, random_state=0), y, groups)
    assert all(np.array_equal(a[1], b[1]) for a, b in zip(found, distinct, strict=True))


@pytest.mark.parametrize(
    "y", [[0, 1, np.nan, 1], pd.array([True, None, False, True]), [[0], [1, 2], [], [0]], np.eye(4)]
)
def test_a_target_without_two_classes_is_left_alone(y):
    cv = BootstrapSplit(20, random_state=0)
    assert same(cv.split(range(4), y), cv.split(range(4)))


def test_a_search_on_few_positives_refits_the_best(rng):
    y = np.repeat([0, 1], [54, 6])
    X = rng.normal(size=(60, 2)) * [1, 30] + 3 * y[:, None]
    grid, cv = {"var_smoothing": [1e3, 1e-9]}, BootstrapSplit(50, random_state=0)
    assert ms.GridSearchCV(GaussianNB(), grid, cv=cv, scoring="roc_auc").fit(X, y).best_index_ == 1
