import gc
import pickle
import warnings
import weakref

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.dummy import DummyClassifier
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler, TargetEncoder
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

from skboot import BootstrapEstimator, BootstrapWarning, bootstrap_validate


def quick(estimator, **options):
    return BootstrapEstimator(
        estimator, **{"cv": 20, "method": "percentile", "random_state": 0, **options}
    )


@parametrize_with_checks([BootstrapEstimator(each, cv=2) for each in (GaussianNB(), Ridge())])
def test_scikit_learn_checks(estimator, check):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", BootstrapWarning)  # the checks' data is tiny
        check(estimator)


class Counted(Ridge):
    alive = weakref.WeakSet()  # noqa: RUF012
    fits = 0

    def fit(self, X, y):
        Counted.fits += 1
        self.alive.add(self)
        return super().fit(X, y)


@pytest.mark.parametrize(("method", "fits"), [("auto", 31), ("percentile", 11), (".632+", 11)])
def test_no_spare_fit_is_made_or_kept(method, fits, regression):
    Counted.fits = 0
    gc.collect()
    model = quick(Counted(), cv=10, method=method).fit(*regression)
    gc.collect()
    assert Counted.fits == fits
    assert list(Counted.alive) == [model.estimator_]
    assert model.report_ == bootstrap_validate(
        Ridge(), *regression, cv=10, method=method, random_state=0
    )


def test_it_predicts_as_usual_and_survives_copies(binary):
    X, y = binary
    model = quick(make_pipeline(StandardScaler(), LogisticRegression()))
    model = clone(model).set_params(estimator__standardscaler__with_mean=False).fit(X, y)
    copy = pickle.loads(pickle.dumps(model))
    assert np.array_equal(copy.predict_proba(X), clone(model.estimator).fit(X, y).predict_proba(X))
    assert copy.coef_intervals_ == model.coef_intervals_
    assert not hasattr(model, "transform")


@pytest.mark.parametrize("method", ["auto", "percentile"])
def test_auto_coefficient_errors(method, isl):
    auto = isl("Auto")
    model = quick(LinearRegression(), cv=1500, method=method, scoring="r2").fit(
        auto[["horsepower"]], auto.mpg
    )
    found = model.intercept_intervals_["intercept"], model.coef_intervals_["horsepower"]
    assert [each.estimate for each in found] == pytest.approx([39.93586, -0.157845], rel=1e-5)
    assert [each.standard_error for each in found] == pytest.approx([0.8596, 0.007446], rel=0.05)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "encoder",
    [OneHotEncoder(handle_unknown="ignore"), OneHotEncoder(), OneHotEncoder(drop="first")],
)
def test_a_rare_level_is_absent_not_zero(encoder, rng):
    X = pd.DataFrame({"colour": ["a"] + ["b", "c"] * 9 + ["b"], "size": rng.normal(size=20)})
    model = make_pipeline(
        make_column_transformer((encoder, ["colour"]), remainder="passthrough"), Ridge(1e-3)
    )
    report = quick(model, cv=60).fit(X, 5 * X["size"] + (X.colour == "c")).coef_intervals_
    assert report["remainder__size"].distribution == pytest.approx(5, abs=0.01)
    # Without the baseline level, the other levels' coefficients mean something else.
    assert 10 < report["onehotencoder__colour_" + ("c" if encoder.drop else "a")].n_undefined < 35


@pytest.mark.parametrize("later", ["passthrough", PolynomialFeatures(include_bias=False)])
def test_an_unselected_feature_is_zero_not_absent(later, rng):
    X = pd.DataFrame(rng.normal(size=(80, 5)), columns=list("abcde"))
    model = quick(make_pipeline(SelectKBest(f_regression, k=2), later, Ridge()), cv=40).fit(
        X, 4 * X.c + rng.normal(size=80)
    )
    frequency = model.selection_frequency_
    assert frequency["c"] == 1 and sum(frequency.values()) == pytest.approx(2)
    assert model.coef_intervals_["c"].distribution.min() > 3
    for name, found in model.coef_intervals_.items():
        assert found.n_undefined == 0
        assert name not in frequency or np.mean(abs(found.distribution) > 1e-12) == frequency[name]


def test_selectors_inside_a_column_transformer(regression):
    columns = make_column_transformer(
        (SelectKBest(f_regression, k=1), [2, 0]), ("passthrough", [1])
    )
    model = quick(make_pipeline(columns, Ridge())).fit(*regression)
    assert model.selection_frequency_ == {"selectkbest__x2": 0, "selectkbest__x0": 1}
    assert model.coef_intervals_["passthrough__x1"].estimate == pytest.approx(1, abs=0.3)


def test_lasso_selects_by_its_coefficients(regression):
    assert quick(Lasso(0.6)).fit(*regression).selection_frequency_ == pytest.approx(
        {"x0": 1, "x1": 1, "x2": 0}, abs=0.1
    )


def test_multiclass_coefficients():
    X, y = load_iris(return_X_y=True, as_frame=True)
    model = quick(make_pipeline(StandardScaler(), LogisticRegression())).fit(X, y)
    assert len(model.coef_intervals_) == 12
    assert model.coef_intervals_["petal width (cm)[2]"].estimate == model.estimator_[-1].coef_[2, 3]
    assert model.prediction_instability_.shape == (150,)


def test_around_and_inside_a_search(regression):
    model = quick(GridSearchCV(DecisionTreeRegressor(), {"max_depth": [1, 4]}, cv=2), cv=10).fit(
        *regression
    )
    assert model.best_params_frequency_["max_depth"][4] > 0.5
    assert (
        model.feature_importance_intervals_["x0"].low
        > model.feature_importance_intervals_["x2"].high
    )
    search = GridSearchCV(quick(Ridge(), cv=5), {"estimator__alpha": [1000, 1]}, cv=2).fit(
        *regression
    )
    assert search.best_estimator_.estimator_.alpha == 1


def test_as_a_step(regression):
    X, y = pd.DataFrame(regression[0], columns=list("abc")), regression[1]
    pipeline = (
        make_pipeline(quick(SelectKBest(f_regression, k=1)), Ridge())
        .set_output(transform="pandas")
        .fit(X, y)
    )
    assert pipeline[0].selection_frequency_ == {"a": 1, "b": 0, "c": 0}
    assert list(pipeline[0].transform(X)) == ["a"] and not pipeline[0].report_
    assert quick(PCA(2)).fit(X).report_["score"].estimate < 0


def test_fit_transform_stays_cross_fitted(rng):
    X, y = np.arange(200)[:, None] // 2, rng.normal(size=200)
    assert abs(np.corrcoef(quick(TargetEncoder(), cv=2).fit_transform(X, y)[:, 0], y)[0, 1]) < 0.3


def test_routing(regression, rng):
    (X, y), weights, groups = regression, rng.uniform(1, 3, 100), np.arange(100) // 4
    plain = quick(Ridge()).fit(X, y, sample_weight=weights, groups=groups)
    with sklearn.config_context(enable_metadata_routing=True):
        ridge = Ridge().set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        routed = make_pipeline(quick(ridge)).fit(X, y, sample_weight=weights, groups=groups)[0]
        search = quick(GridSearchCV(ridge, {"alpha": [1]}, cv=GroupKFold(2)), cv=3)
        search.fit(X, y, sample_weight=weights, groups=groups)
    assert routed.report_ == plain.report_
    assert search.predict(X) == pytest.approx(Ridge().fit(X, y, weights).predict(X))


@pytest.mark.parametrize("method", ["auto", "percentile"])
def test_prediction_limits_have_the_scale_of_true_resamples(method, regression):
    X, y = regression
    model = quick(LinearRegression(), cv=300, method=method, store_estimators=True).fit(X, y)
    design = np.column_stack([np.ones(100), X])
    hat = design @ np.linalg.pinv(design)
    errors = np.sqrt(hat**2 @ (y - hat @ y) ** 2)
    low, high = model.predict_confidence_interval(X)
    assert np.mean((high - low) / errors) == pytest.approx(2 * 1.96, rel=0.12)
    assert np.mean(model.prediction_instability_ / errors) == pytest.approx(0.8, rel=0.12)


@pytest.mark.parametrize("name", ["imblearn", "xgboost", "lightgbm"])
def test_other_libraries(name, binary):
    # imbalanced-learn does not import beside every release of scikit-learn.
    library = pytest.importorskip(name, exc_type=ImportError)
    if name == "imblearn":
        inner = library.pipeline.make_pipeline(library.over_sampling.SMOTE(), LogisticRegression())
    else:
        kind = getattr(library, "XGBClassifier", None) or library.LGBMClassifier
        inner = kind(n_estimators=5, n_jobs=1, **{"verbosity": 0 if name == "xgboost" else -1})
    model = BootstrapEstimator(inner, cv=5, random_state=0).fit(
        pd.DataFrame(binary[0], columns=list("abc")), binary[1]
    )
    report = model.coef_intervals_ if name == "imblearn" else model.feature_importance_intervals_
    assert report["a"].estimate > report["c"].estimate
    assert model.report_["roc_auc"].low > 0.6


@pytest.mark.filterwarnings("ignore:The interval for")
def test_a_second_fit_forgets_the_first():
    model, X = (
        quick(DummyClassifier(strategy="constant", constant=1), scoring="recall", pos_label=1),
        np.zeros((20, 1)),
    )
    assert model.fit(X, [0, 1] * 10).report_["recall"].estimate == 1
    assert (
        model.set_params(estimator__constant=0).fit(X, [0, 1] * 10).report_["recall"].estimate == 0
    )


def test_missing_results_explain_themselves(regression):
    model = quick(KNeighborsRegressor()).fit(*regression)
    with pytest.raises(AttributeError, match="KNeighborsRegressor has no coef_"):
        _ = model.coef_intervals_
    with pytest.raises(ValueError, match="store_estimators=True"):
        model.predict_confidence_interval(regression[0])


def test_a_long_table_shows_the_selected_features(rng):
    X = rng.normal(size=(60, 40))
    pipeline = make_pipeline(SelectKBest(f_regression, k=1), LinearRegression())
    model = BootstrapEstimator(pipeline, cv=10, random_state=0).fit(X, X[:, -1] + X[:, 0] / 10)
    assert "x39" in str(model.coef_intervals_)
