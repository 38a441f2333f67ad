"""Copies of a row never reach an estimator that splits its own data, and reach all others."""

import inspect

import numpy as np
import pytest
from sklearn import model_selection as ms
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_selection import RFECV, SequentialFeatureSelector
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.metrics import r2_score
from sklearn.multioutput import ClassifierChain
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import TargetEncoder
from sklearn.svm import SVC
from sklearn.utils import all_estimators

from skboot import (
    BlockBootstrapSplit,
    BootstrapEstimator,
    BootstrapSplit,
    GroupBootstrapSplit,
    StratifiedBootstrapSplit,
    bootstrap_validate,
)
from skboot._sampling.leaks import splits_itself

X, Y = np.arange(80.0)[:, None].repeat(2, 1), np.arange(80) % 2
COPIES = []  # for each fit on part of the rows, whether it had any


class Spy(ClassifierMixin, BaseEstimator):
    """With early stopping, it passes for an estimator that splits its own data."""

    def __init__(self, early_stopping=False, validation_fraction=0.1):
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction

    def fit(self, X, y):
        distinct = len(set(X[:, 0]))
        if distinct < len(Y):
            COPIES.append(distinct < len(X))
        self.classes_, self.coef_ = np.unique(y), np.ones(X.shape[1])
        return self

    def predict_proba(self, X):
        return np.eye(2)[self.predict(X)]

    def predict(self, X):
        return (X[:, 0] % 3 == 0).astype(int)


@pytest.fixture(autouse=True)
def _forget():
    COPIES.clear()


GRID = {"validation_fraction": [0.1, 0.2]}
LOOPS = {
    "cross_validate": lambda e, cv: ms.cross_validate(e, X, Y, cv=cv),
    "cross_val_score": lambda e, cv: ms.cross_val_score(e, X, Y, cv=cv),
    "grid": lambda e, cv: ms.GridSearchCV(e, GRID, cv=cv).fit(X, Y),
    "random": lambda e, cv: ms.RandomizedSearchCV(e, GRID, n_iter=2, cv=cv).fit(X, Y),
    "halving": lambda e, cv: ms.HalvingGridSearchCV(e, GRID, cv=cv).fit(X, Y),
    "learning_curve": lambda e, cv: ms.learning_curve(e, X, Y, cv=cv, train_sizes=[0.9]),
    "validation_curve": lambda e, cv: ms.validation_curve(
        e, X, Y, param_name="validation_fraction", param_range=[0.1], cv=cv
    ),
    "permutation": lambda e, cv: ms.permutation_test_score(e, X, Y, cv=cv, n_permutations=2),
    "rfe": lambda e, cv: RFECV(e, cv=cv).fit(X, Y),
    "sequential": lambda e, cv: SequentialFeatureSelector(e, cv=cv).fit(X, Y),
    "threshold": lambda e, cv: ms.TunedThresholdClassifierCV(e, cv=cv).fit(X, Y),
    "calibration": lambda e, cv: CalibratedClassifierCV(e, cv=cv).fit(X, Y),
}


@pytest.mark.parametrize("loop", LOOPS)
@pytest.mark.parametrize("kind", [BootstrapSplit, StratifiedBootstrapSplit, BlockBootstrapSplit])
@pytest.mark.parametrize("leaks", [False, True])
def test_every_loop_gets_copies_unless_they_leak(loop, kind, leaks):
    options = {"block_size": 2} if kind is BlockBootstrapSplit else {}
    LOOPS[loop](Spy(leaks), kind(3, random_state=0, **options))
    assert set(COPIES) == {not leaks}


@pytest.mark.parametrize("unique", [False, True])
def test_true_and_false_do_as_they_say(unique):
    ms.cross_validate(Spy(not unique), X, Y, cv=BootstrapSplit(3, unique=unique, random_state=0))
    assert set(COPIES) == {not unique}


def test_only_the_copies_go():
    cv, groups = GroupBootstrapSplit(3, random_state=0), np.arange(80) // 2
    found = ms.cross_validate(Spy(True), X, Y, groups=groups, cv=cv, return_indices=True)["indices"]
    for i, (train, test) in enumerate(cv.split(X, Y, groups)):
        assert list(found["train"][i]) == list(dict.fromkeys(train))
        assert np.array_equal(found["test"][i], test)


@pytest.mark.parametrize(
    ("start", "grid", "copies"),
    [
        (Spy(), [{"step": [Spy()]}, {"step": [Spy(True)]}], False),
        (Spy(), {"step": [Spy()], "step__early_stopping": [False, True]}, False),
        (Spy(True), {"step": [Spy()]}, True),
    ],
)
def test_a_search_is_judged_by_its_candidates(start, grid, copies):
    ms.GridSearchCV(Pipeline([("step", start)]), grid, cv=BootstrapSplit(3, random_state=0)).fit(
        X, Y
    )
    assert set(COPIES) == {copies}


def test_a_curve_is_judged_by_its_range():
    cv = BootstrapSplit(3, random_state=0)
    ms.validation_curve(Spy(), X, Y, param_name="early_stopping", param_range=[False, True], cv=cv)
    assert set(COPIES) == {False}


def test_nested_loops_may_share_a_splitter():
    cv = BootstrapSplit(2, random_state=0)
    ms.cross_validate(ms.GridSearchCV(Spy(), {}, cv=cv), X, Y, cv=cv)
    assert COPIES == [True, True, False] * 2  # two inner resamples, then the search's refit


def test_our_own_calls_keep_their_copies_inside_a_loop():
    cv = BootstrapSplit(2, random_state=0)

    def scorer(*_):
        bootstrap_validate(Spy(), X, Y, cv=cv, scoring="accuracy", method="percentile")
        Spy().fit(X[next(cv.split(X))[0]], Y)
        return 0

    ms.cross_validate(Spy(True), X, Y, cv=cv, scoring=scorer, error_score="raise")
    assert COPIES == [False, True, True, True] * 2
    COPIES.clear()
    wrapped = BootstrapEstimator(Spy(), cv=cv, scoring="accuracy", method="percentile")
    ms.cross_validate(wrapped, X, Y, cv=cv, error_score="raise")
    assert COPIES == [False, True, True] * 2


def test_balance_is_refused_where_it_would_leak():
    cv = StratifiedBootstrapSplit(2, balance=True, random_state=0)
    ms.cross_validate(Spy(), X, Y, cv=cv)
    assert COPIES == [True, True]
    with pytest.raises(ValueError, match="class_weight"):
        ms.cross_validate(Spy(True), X, Y, cv=cv)


@pytest.mark.parametrize(("draws", "copies"), [(10_000, True), (10_001, False)])
def test_automatic_stopping_counts_the_draws(draws, copies):
    cv = BootstrapSplit(2, train_size=draws, random_state=0)
    found = ms.cross_validate(Spy("auto"), X.repeat(2, 0), Y.repeat(2), cv=cv, return_indices=True)
    assert [len(train) == draws for train in found["indices"]["train"]] == [copies] * 2


def test_a_halving_search_takes_an_unseeded_splitter():
    search = ms.HalvingGridSearchCV(Spy(), GRID, cv=BootstrapSplit(), min_resources=40).fit(X, Y)
    assert search.n_splits_ == 200


# These split by default, besides those whose name ends in CV.
ALWAYS = {"SequentialFeatureSelector", "StackingClassifier", "StackingRegressor", "TargetEncoder"}
ALWAYS |= {"InstanceHardnessThreshold"}
SWITCHES = {"cv": 3, "early_stopping": True, "oob_score": True, "probability": True}
# Parameters that sound like an inner split. A new one fails the walk until it is judged.
HINTS = ("cv", "fold", "valid", "stopping", "oob", "eval", "holdout", "no_change", "test_")
HARMLESS = {"validate", "is_data_valid", "is_model_valid", "store_cv_results", "store_cv_values"}
HARMLESS |= {
    "gcv_mode",
    "evaluate_every",
    "validate_parameters",
    "early_stopping_rounds",
    "eval_metric",
}


def estimators_of(library):
    module = pytest.importorskip(library)
    if library == "sklearn":
        return all_estimators()
    if library == "imblearn":
        return pytest.importorskip("imblearn.utils.testing").all_estimators()
    classes = inspect.getmembers(module, inspect.isclass)
    return [(name, kind) for name, kind in classes if issubclass(kind, BaseEstimator)]


def built(kind):
    required = {
        name: [("step", Ridge())] if name.endswith(("s", "_list")) else Ridge()
        for name, parameter in inspect.signature(kind).parameters.items()
        if parameter.default is parameter.empty and parameter.kind != parameter.VAR_KEYWORD
    }
    return kind(**required)


@pytest.mark.parametrize("library", ["sklearn", "imblearn", "xgboost", "lightgbm"])
def test_every_estimator_is_judged_rightly(library):
    found = estimators_of(library)
    assert len(found) > 3
    for name, kind in found:
        params = built(kind).get_params(deep=False)
        assert splits_itself(built(kind), 100) == (name.endswith("CV") or name in ALWAYS), name
        hinted = {key for key in params if any(hint in key for hint in HINTS)}
        assert hinted <= {*SWITCHES, *HARMLESS, "validation_fraction", "n_iter_no_change"}, name
        switches = SWITCHES if "early_stopping" in params else {**SWITCHES, "n_iter_no_change": 3}
        for key in switches.keys() & params.keys():
            assert splits_itself(built(kind).set_params(**{key: switches[key]}), 100), (name, key)


class Given:
    """Like CatBoost and LightGBM, it reports whatever parameters it was given."""

    def __init__(self, **params):
        self.params = params

    def get_params(self, deep=True):
        return self.params


@pytest.mark.parametrize(
    ("estimator", "n_rows", "expected"),
    [
        (Given(eval_fraction=0.2), 100, True),
        (Given(cat_features=np.array([0])), 100, True),
        (Given(eval_fraction=0.0, cat_features=[]), 100, False),
        (Given(early_stopping=5, n_iter_no_change=5), 100, False),
        (Given(cv="prefit"), 100, False),
        (RandomForestRegressor(oob_score=r2_score), 100, True),
        (SVC(probability=np.True_), 100, True),
        (HistGradientBoostingRegressor(), 10_000, False),
        (HistGradientBoostingRegressor(), 10_001, True),
        (HistGradientBoostingRegressor(early_stopping=np.True_), 100, True),
        (HistGradientBoostingRegressor(early_stopping=True, validation_fraction=None), 100, False),
        (ClassifierChain(SVC(probability=True)), 100, True),
        (make_pipeline(make_column_transformer((TargetEncoder(), [0])), Ridge()), 100, True),
        (make_pipeline(FrozenEstimator(TargetEncoder()), Ridge()), 100, False),
        (FrozenEstimator(RidgeCV()), 100, False),
        (CalibratedClassifierCV(FrozenEstimator(SVC())), 100, False),
    ],
)
def test_settings_and_nesting_are_judged_rightly(estimator, n_rows, expected):
    assert splits_itself(estimator, n_rows) == expected
