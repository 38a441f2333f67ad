"""Data that could be read in two ways is read in the right one, or refused."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import special, stats
from sklearn import metrics as sk
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import SelectFromModel, SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from skboot import (
    BootstrapEstimator,
    Evaluation,
    InstabilityDisplay,
    bootstrap_predictions,
    bootstrap_statistic,
    bootstrap_validate,
    compare_predictions,
)
from skboot._sampling.fresh_ids import id_rows

QUICK = {"n_resamples": 30, "random_state": 0}
LEVELS = ["low", "medium", "high"]


def estimate(metric, *data, **options):
    [found] = bootstrap_predictions(*data, metrics=metric, **QUICK, **options).values()
    return found.estimate


def wrapped(model, **options):
    return BootstrapEstimator(model, **{"cv": 10, "random_state": 0, **options})


def scores(rng, count, present=None):
    codes = rng.choice(present or count, 90)
    return codes, special.softmax(rng.normal(size=(90, count)) + 2 * np.eye(count)[codes], axis=1)


def mean_auc(codes, proba):
    return np.mean([sk.roc_auc_score(codes == k, proba[:, k]) for k in np.unique(codes)])


@pytest.mark.parametrize(
    ("classes", "names"),
    [
        (LEVELS, LEVELS),
        (LEVELS, ["p_low", "p_medium", "p_high"]),
        (LEVELS, ["Low", "Medium", "High"]),
        ([2, 0, 1], ["2", "0", "1"]),
        ([12, 10, 11], ["proba_12", "proba_10", "proba_11"]),
        ([0, 1, 2], LEVELS),
    ],
)
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_columns_are_matched_by_name(classes, names, frame, rng):
    codes, proba = scores(rng, 3)
    table = frame(dict(zip(names, proba.T, strict=True)))
    found = estimate("roc_auc", np.take(classes, codes), y_score=table)
    assert found == pytest.approx(mean_auc(codes, proba))


def test_labels_in_every_call(rng):
    codes, proba = scores(rng, 3)
    y, options = np.take(LEVELS, codes), {"labels": LEVELS, "metrics": "roc_auc", **QUICK}
    reordered = pd.DataFrame(proba, columns=LEVELS).iloc[:, ::-1]
    reports = [
        bootstrap_predictions(y, y_score=proba, **options),
        Evaluation.from_predictions(y, y_score=proba, **options).report(),
        *compare_predictions(y, y_score={"a": proba, "b": reordered}, **options).values(),
    ]
    assert [r["roc_auc"].estimate for r in reports] == pytest.approx([mean_auc(codes, proba)] * 4)


@pytest.mark.parametrize(
    ("classes", "present"),
    [([-1, 0, 1], [1, 2]), ([0, 1, 2, 3], [1, 2, 3]), ([-1, 0, 1, 2], [1, 2, 3])],
)
def test_an_absent_class_needs_names(classes, present, rng):
    codes, proba = scores(rng, len(classes), present)
    y, frame = np.take(classes, codes), pd.DataFrame(proba, columns=classes)
    for unnamed in proba, pd.DataFrame(proba):
        with pytest.raises(ValueError, match="labels="):
            estimate("roc_auc", y, y_score=unnamed)
    for options in {"y_score": proba, "labels": classes}, {"y_score": frame}:
        assert estimate("roc_auc", y, **options) == pytest.approx(mean_auc(codes, proba))


@pytest.mark.parametrize("present", [[0, 1, 3], [0, 1, 2]])
def test_classes_that_count_from_zero_need_none(present, rng):
    y, proba = scores(rng, 4, present)
    expected = sk.log_loss(y, proba, labels=range(4))
    assert estimate("log_loss", y, y_score=proba) == pytest.approx(expected)


def test_models_and_classes_are_not_confused(scored):
    y, _, p = scored
    for names in ["forest", "linear"], ["model_0", "model_1"]:
        models = pd.DataFrame(np.c_[p, p**2], columns=names)
        with pytest.raises(ValueError, match="compare_predictions"):
            Evaluation.from_predictions(y, y_score=models)
    with pytest.raises(ValueError, match="one model's classes"):
        compare_predictions(y, y_score=pd.DataFrame({"0": 1 - p, "1": p}))


def test_several_outputs_are_matched_by_name(regression):
    y = pd.DataFrame(regression[0], columns=list("abc"))
    assert estimate("mae", y, 2 * y[list("cab")]) == pytest.approx(abs(y.values).mean())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "3 columns of scores, but y_true holds the 2 classes"),
        ({"labels": [0, 1]}, "one label for each column"),
        ({"labels": [1, 2, 3]}, "List every class"),
        ({"labels": [0, 1, 1]}, "each once"),
    ],
)
def test_columns_that_do_not_fit(options, message):
    with pytest.raises(ValueError, match=message):
        bootstrap_predictions([0, 1] * 5, y_score=np.full((10, 3), 1 / 3), **options)


@pytest.mark.parametrize("exact", [Decimal, Fraction])
def test_exact_numbers_are_amounts(exact, regression):
    y = regression[1].round(2)
    true, predicted = ([exact(f"{v:.2f}") for v in each] for each in (y, y / 2))
    expected = bootstrap_predictions(y, np.array(predicted, float), **QUICK)
    assert bootstrap_predictions(true, predicted, **QUICK) == expected


@pytest.mark.parametrize(
    ("true", "predicted"),
    [
        (["No", "Yes"], ["no", "yes"]),
        (["a", "b", "c"], ["a", "b", "c "]),
        (["no", "yes"], ["n", "y"]),
        ([0, 1], [-1, 1]),
        ([1, 2, 3], [0, 1, 2]),
    ],
)
def test_another_coding_is_refused_where_labels_must_match(true, predicted):
    data = true * 10, predicted * 10
    with pytest.raises(ValueError, match="Spell them alike") as error:
        bootstrap_predictions(*data)
    assert str(true) in str(error.value) and str(predicted) in str(error.value)
    clusters = np.roll(data[1], 1)
    clusters[:3] = predicted[0]
    for metric in "rand_score", lambda y, labels: sk.rand_score(y, labels):
        assert estimate(metric, data[0], clusters) == sk.rand_score(data[0], clusters)


def test_a_label_for_outliers_is_a_miss(scored):
    y, label, p = scored
    label = np.where(np.arange(120) % 7, label, -1)
    assert estimate("accuracy", y, label) == pytest.approx(np.mean(y == label))
    report = bootstrap_predictions(y, label, y_score=p, metrics=["accuracy", "roc_auc"], **QUICK)
    assert report["accuracy"].estimate == pytest.approx(np.mean(y == label))
    assert report["roc_auc"].estimate == pytest.approx(sk.roc_auc_score(y, p))


def test_the_tuples_of_a_multiindex_are_groups(regression):
    (X, y), codes = regression, np.arange(100) // 4
    index = pd.MultiIndex.from_arrays([np.take(list("abcde"), codes // 5), codes % 5])
    for call in (
        lambda g: bootstrap_predictions(y, X[:, 0], groups=g, **QUICK),
        lambda g: bootstrap_statistic(y, np.mean, groups=g, **QUICK),
        lambda g: bootstrap_validate(LinearRegression(), X, y, groups=g, cv=5, random_state=0),
    ):
        assert call(index) == call(codes)


@pytest.mark.parametrize(
    "step",
    [
        FunctionTransformer(lambda X: X[["dose", "age"]]),
        FunctionTransformer(lambda X: X[["dose", "age"]].to_numpy()),
        FunctionTransformer(lambda X: np.asarray(X)[:, ::-1], feature_names_out="one-to-one"),
        make_pipeline(StandardScaler(with_std=False), FunctionTransformer(lambda X: X[:, ::-1])),
        FunctionTransformer(lambda X: np.asarray(X) + 1),
    ],
)
def test_names_follow_reordered_columns(step, rng):
    X = pd.DataFrame(rng.normal(size=(60, 2)), columns=["age", "dose"])
    model = wrapped(make_pipeline(step, LinearRegression()))
    report = model.fit(X, 3 * X.dose + rng.normal(size=60) / 100).coef_intervals_
    assert (report["dose"].estimate, report["age"].estimate) == pytest.approx((3, 0), abs=0.01)


def test_mixed_columns_lose_their_names(regression):
    X = pd.DataFrame(regression[0], columns=list("abc"))
    step = FunctionTransformer(lambda X: np.asarray(X).cumsum(1))
    model = wrapped(make_pipeline(step, LinearRegression())).fit(X, regression[1])
    assert list(model.coef_intervals_) == ["x0", "x1", "x2"]


def test_coefficients_and_instability_are_of_the_positive_class(binary):
    X, y = binary[0], np.where(binary[1], "Died", "Survived")
    model = wrapped(LogisticRegression(), pos_label="Died").fit(X, y)
    found = model.coef_intervals_["x0"]
    assert 0 < found.low < found.estimate == -model.estimator_.coef_[0, 0]
    assert model.intercept_intervals_["intercept"].estimate == -model.estimator_.intercept_[0]
    assert "'Died'" in str(model.coef_intervals_)
    display = InstabilityDisplay.from_estimator(model)
    assert display.prediction == pytest.approx(model.predict_proba(X)[:, 0])
    assert "'Died'" in display.ax_.get_xlabel()


def test_a_linear_booster_has_signed_importances(regression):
    xgboost, (X, y) = pytest.importorskip("xgboost"), regression
    options = {"booster": "gblinear", "n_estimators": 10, "n_jobs": 1}
    model = wrapped(xgboost.XGBRegressor(**options)).fit(X * [1, -1, 1], y)
    found = model.feature_importance_intervals_["x1"]
    assert found.low < found.estimate < found.high and found.estimate < 0
    model = wrapped(xgboost.XGBClassifier(**options)).fit(X[:, :2], np.digitize(y, [-1, 1]))
    expected = model.estimator_.feature_importances_[1, 2]
    assert model.feature_importance_intervals_["x1[2]"].estimate == expected


def test_catboost_keeps_names(regression):
    catboost = pytest.importorskip("catboost")
    inner = catboost.CatBoostRegressor(3, verbose=0, thread_count=1, allow_writing_files=False)
    X, model = pd.DataFrame(regression[0], columns=list("abc")), wrapped(inner, cv=3)
    assert list(model.fit(X, regression[1]).feature_importance_intervals_) == list("abc")


@pytest.mark.parametrize(
    "make",
    [
        lambda: stats.Normal(mu=0, sigma=5),
        lambda: stats.rv_histogram(([1], [-(75**0.5), 75**0.5])),
        lambda: stats.rv_discrete(values=([-5, 5], [0.5, 0.5])),
    ],
    ids=["Normal", "histogram", "table"],
)
def test_a_specified_distribution_is_used_as_given(make, rng, request):
    if "Normal" in request.node.name and not hasattr(stats, "Normal"):
        pytest.skip("needs SciPy 1.15")
    options = {"distribution": make(), "n_resamples": 300, "random_state": 0}
    found = bootstrap_statistic(rng.normal(size=100), np.mean, **options)
    assert found.standard_error == pytest.approx(0.5, rel=0.12)


@pytest.mark.parametrize(
    "step",
    [
        SelectKBest(k=1),
        SelectFromModel(LogisticRegression()),
        make_column_transformer((SelectKBest(k=1), [0, 1])),
        make_pipeline(SelectKBest(k=1), StandardScaler()),
    ],
)
def test_a_step_that_has_seen_y_must_be_inside(step, binary):
    last = wrapped(LogisticRegression())
    for later in last, make_pipeline(last), GridSearchCV(last, {"cv": [5]}, error_score="raise"):
        with pytest.raises(ValueError, match="Wrap the whole pipeline"):
            make_pipeline(step, later).fit(*binary)


def test_other_steps_may_come_first(binary):
    frozen = FrozenEstimator(SelectKBest(k=2).fit(*binary))
    steps = StandardScaler(), "passthrough", frozen, wrapped(LogisticRegression())
    assert make_pipeline(*steps).fit(*binary)[-1].report_["roc_auc"].low > 0.6


@pytest.mark.filterwarnings("ignore:The interval for")
@pytest.mark.parametrize("statistic", [lambda x: max(x.mean(), 0), lambda x: abs(x.mean())])
def test_a_statistic_on_a_bound_covers(statistic, rng):
    samples = rng.normal(0.15, 1, (200, 30))
    found = [bootstrap_statistic(x, statistic, n_resamples=300, random_state=0) for x in samples]
    assert np.mean([each.low <= 0.15 <= each.high for each in found]) >= 0.92


def mean_of_means(ids, x):
    codes = np.unique(np.asarray(ids), return_inverse=True)[1]
    return np.mean(np.bincount(codes, np.asarray(x, float)) / np.bincount(codes))


@pytest.mark.parametrize(
    ("hold", "statistic"),
    [
        (lambda d: d, lambda d: d.groupby("id").x.mean().mean()),
        (
            lambda d: d.astype({"id": str}).astype({"id": "category"}),
            lambda d: mean_of_means(d.id, d.x),
        ),
        (lambda d: d.set_index("id").x, lambda x: x.groupby(level=0).mean().mean()),
        (lambda d: d.set_index("id", append=True).x, lambda x: x.groupby("id").mean().mean()),
        (lambda d: pl.DataFrame(d.to_dict("list")), lambda d: mean_of_means(d["id"], d["x"])),
        (lambda d: d.to_numpy(), lambda a: mean_of_means(*a.T)),
        (lambda d: (d.id, d.x), mean_of_means),
    ],
)
def test_a_group_drawn_twice_counts_twice(hold, statistic, rng):
    frame = pd.DataFrame({"id": np.arange(60) % 20, "x": rng.normal(size=60)})
    found = bootstrap_statistic(hold(frame), statistic, groups=frame.id, **QUICK)
    expected = bootstrap_statistic(frame.x, np.mean, groups=frame.id, **QUICK)
    assert found.distribution == pytest.approx(expected.distribution)


@pytest.mark.parametrize(
    "statistic",
    [lambda t, x: np.polyfit(t, x, 1)[0], lambda t, x: t.mean(), lambda t, x: np.mean(t > 2016)],
)
def test_an_id_that_is_a_covariate_stays(statistic, rng):
    year, x = 2000 + np.arange(60) % 20, rng.normal(size=60)
    found = bootstrap_statistic((year, x), statistic, groups=year, **QUICK)
    hidden = bootstrap_statistic(
        np.arange(60), lambda rows: statistic(year[rows], x[rows]), groups=year, **QUICK
    )
    assert found == hidden


def test_fresh_ids_in_any_order_of_rows():
    groups = np.array([5, 5, 7, 9, 9])
    assert groups[id_rows(groups, np.array([0, 0, 0, 1, 1, 1]))].tolist() == [5, 7, 9, 5, 7, 9]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("encoded", [False, True])
@pytest.mark.parametrize("rows", [1, 2, 3])
def test_a_rare_baseline_is_not_certain(rows, encoded, rng):
    X = pd.DataFrame({"kind": ["a"] * rows + ["b", "c"] * 20})
    model = make_pipeline(OneHotEncoder(drop="first", sparse_output=False), LinearRegression())
    if encoded:
        X, model = pd.get_dummies(X, drop_first=True), LinearRegression()
    fitted = wrapped(model, cv=30).fit(X, rng.normal(size=len(X)))
    for found in fitted.coef_intervals_["kind_b"], fitted.intercept_intervals_["intercept"]:
        if rows == 1:
            assert np.isnan(found.low) and "baseline has one row" in fitted.coef_intervals_.notes[0]
        else:
            assert found.high - found.estimate > stats.t.isf(0.025, rows - 1) * found.standard_error
