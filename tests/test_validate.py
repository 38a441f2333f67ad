from pathlib import Path

import numpy as np
import pytest
import sklearn
from sklearn import model_selection as ms
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import (
    RandomForestClassifier,
)
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import (
    LinearRegression,
    LogisticRegression,
    Ridge,
    RidgeClassifier,
    RidgeCV,
)
from sklearn.metrics import get_scorer, make_scorer, recall_score, roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from skboot import (
    BlockBootstrapSplit,
    BootstrapEstimator,
    BootstrapSplit,
    BootstrapWarning,
    GroupBootstrapSplit,
    StratifiedBootstrapSplit,
    bootstrap_predictions,
    bootstrap_validate,
    compare_estimators,
)
from skboot._inference import parts
from skboot._scoring.corrections import point632_plus

METHODS = ["auto", "percentile", ".632", ".632+", "optimism"]


class Spy(ClassifierMixin, BaseEstimator):
    """Column 0 identifies a unit. Being asked about one that it was trained on is a leak."""

    leaks, sizes = [], []

    def __init__(self, option=0):
        self.option = option

    def fit(self, X, y):
        self.seen_, self.classes_ = set(X[:, 0]), np.unique(y)
        self.sizes.append(np.bincount(y))
        return self

    def predict(self, X):
        return (X[:, 0] % 2).astype(int)

    def score(self, X, y):
        self.leaks.append(len(self.seen_ & set(X[:, 0])))
        return 0.5


class Fragile(RegressorMixin, BaseEstimator):
    def __init__(self, threshold=-np.inf):
        self.threshold = threshold

    def fit(self, X, y):
        if y.mean() > self.threshold:
            raise FloatingPointError("my own error")
        self.mean_ = y.mean()
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


@pytest.fixture(autouse=True)
def fresh_spy():
    Spy.leaks.clear()
    Spy.sizes.clear()


def test_breast_cancer_out_of_bag_row():
    forest = RandomForestClassifier(random_state=0)
    data = load_breast_cancer(return_X_y=True)
    found = bootstrap_validate(
        forest, *data, scoring="roc_auc", cv=100, method="percentile", random_state=0
    )
    assert found["roc_auc"].estimate == pytest.approx(0.989, abs=0.002)
    assert [found["roc_auc"].low, found["roc_auc"].high] == pytest.approx(
        [0.977, 0.9985], abs=0.004
    )


def test_breast_cancer_fixed_test_row():
    X, y = load_breast_cancer(return_X_y=True)
    X, X_test, y, y_test = ms.train_test_split(X, y, test_size=0.3, stratify=y, random_state=42)
    forest = RandomForestClassifier(max_depth=6, random_state=0)
    found = bootstrap_validate(
        forest, X, y, X_test=X_test, y_test=y_test, scoring="roc_auc", cv=80, random_state=0
    )["roc_auc"]
    assert found.distribution.mean() == pytest.approx(0.9902, abs=0.001)
    assert np.percentile(found.distribution, [2.5, 97.5]) == pytest.approx(
        [0.9859, 0.9939], abs=0.002
    )
    assert found.details["train_variance"] ** 0.5 == pytest.approx(0.0020, rel=0.25)
    assert found.details["test_variance"] ** 0.5 == pytest.approx(0.0039, rel=0.25)
    assert found.high - found.low > 2 * np.ptp(np.percentile(found.distribution, [2.5, 97.5]))


def test_ipred_values():
    trains = np.loadtxt(
        Path(__file__).parent / "data" / "iris_indices.csv", delimiter=",", dtype=int
    )
    cv = [(train, np.setdiff1d(range(150), train)) for train in trains]
    found = bootstrap_validate(
        LinearDiscriminantAnalysis(),
        *load_iris(return_X_y=True),
        scoring="accuracy",
        cv=cv,
        method=".632+",
    )["accuracy"]
    assert 1 - found.details["out_of_bag"] == pytest.approx(0.0234868475536668, abs=1e-12)
    assert 1 - found.estimate == pytest.approx(0.0222080690544326, abs=1e-12)


def test_632_plus_stays_between_its_parts():
    assert 0.2 <= point632_plus(0.2, 0.5, 0.3, True) <= 0.5
    assert point632_plus(0.8, 0.5, 0.7, False) == pytest.approx(
        1 - point632_plus(0.2, 0.5, 0.3, True)
    )


def test_known_optimism():
    def scorer(model, X, y):
        key = (round(float(model.constant_[0, 0]), 6), round(y.mean(), 6))
        known = {(5.5, 5.5): 0.9, (1, 1): 0.95, (1, 5.5): 0.85, (9, 9): 0.93, (9, 5.5): 0.87}
        return known.get(key, 0.8 + y.mean() / 100)

    y = np.arange(12.0)
    cv = [(t, np.setdiff1d(range(12), t)) for t in ([0, 0, 2, 2], [8, 8, 10, 10])]
    found = bootstrap_validate(
        DummyRegressor(), y[:, None], y, scoring=scorer, cv=cv, method="optimism"
    )
    assert found["scorer"].estimate == pytest.approx(0.82)


def test_optimism_finds_an_overfitted_calibration_slope(rng):
    X = rng.normal(size=(150, 15))
    y = (X[:, 0] + 2 * rng.normal(size=150) > 0).astype(int)
    scoring = ["calibration_slope", "calibration_intercept"]
    report = bootstrap_validate(
        LogisticRegression(), X, y, scoring=scoring, cv=40, method="optimism", random_state=0
    )
    slope, intercept = report.values()
    assert slope.details["apparent"] == pytest.approx(1, abs=0.1)
    assert slope.low < slope.estimate < 0.75
    assert intercept.low < 0 < intercept.high


@pytest.mark.parametrize("method", [".632", "optimism"])
def test_a_memorising_learner_warns(method, rng):
    X, y = rng.normal(size=(200, 2)), rng.integers(2, size=200)
    with pytest.warns(BootstrapWarning, match="memorises"):
        bootstrap_validate(KNeighborsClassifier(1), X, y, scoring="accuracy", cv=20, method=method)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.filterwarnings("ignore::skboot.BootstrapWarning")
def test_copies_never_leak_into_a_search(method):
    X, y = np.arange(60.0)[:, None], np.arange(60) % 3 // 2
    search = ms.GridSearchCV(Spy(), {"option": [0]}, cv=ms.KFold(3, shuffle=True))
    report = bootstrap_validate(search, X, y, scoring="accuracy", cv=5, method=method)
    assert len(Spy.leaks) >= 15 and not any(Spy.leaks)
    assert ("distinct rows" in str(report)) == (method != "auto")


@pytest.mark.parametrize("given", ["groups", "splits", "routing"])
def test_no_fit_sees_a_tested_group(given):
    groups = np.arange(120) // 4
    X, y = groups[:, None] * 1.0, groups % 3 // 2
    model, options = Spy(), {"groups": groups, "cv": 20}
    if given == "splits":
        options = {"cv": list(GroupBootstrapSplit(30, random_state=0).split(X, y, groups))}
    else:
        model = ms.GridSearchCV(model, {"option": [0]}, cv=ms.GroupKFold(2))
    with sklearn.config_context(enable_metadata_routing=given == "routing"):
        bootstrap_validate(
            model,
            X,
            y,
            scoring=lambda e, X, y: (
                e.score(X, y) + X.mean() if isinstance(e, Spy | ms.GridSearchCV) else np.nan
            ),
            **options,
        )
    assert len(Spy.leaks) >= 40 and not any(Spy.leaks)


def test_the_default_makes_40_fits(binary):
    bootstrap_validate(Spy(), np.arange(120.0)[:, None], binary[1], scoring="accuracy")
    assert len(Spy.sizes) == 40


def test_balance_applies_to_every_fit():
    y = np.repeat([0, 1], [50, 10])
    cv = StratifiedBootstrapSplit(5, balance=True)
    bootstrap_validate(Spy(), np.arange(60.0)[:, None], y, scoring="accuracy", cv=cv)
    assert len(Spy.sizes) == 25 and all(a == b for a, b in Spy.sizes)


@pytest.mark.parametrize("method", METHODS)
def test_a_scorer_gives_what_its_kernel_gives(method, binary):
    scoring = {"kernel": "roc_auc", "scorer": get_scorer("roc_auc")}
    kernel, scorer = bootstrap_validate(
        GaussianNB(), *binary, scoring=scoring, cv=10, method=method, random_state=0
    ).values()
    tolerance = 1e-3 if method == ".632+" else 1e-9  # a scorer's chance level is simulated
    assert scorer.distribution == pytest.approx(kernel.distribution, abs=tolerance)
    assert [scorer.low, scorer.high] == pytest.approx([kernel.low, kernel.high], abs=tolerance)


def test_percentile_scores_equal_cross_validates(binary):
    cv, names = BootstrapSplit(10, random_state=0), ["f1", "neg_brier_score", "adjusted_rand_score"]
    theirs = ms.cross_validate(GaussianNB(), *binary, cv=cv, scoring=names)
    for name, ours in bootstrap_validate(
        GaussianNB(), *binary, cv=cv, scoring=names, method="Percentile"
    ).items():
        assert ours.distribution == pytest.approx(theirs[f"test_{name}"])


def test_a_scorer_may_read_the_model(regression):
    report = bootstrap_validate(
        Ridge(), *regression, scoring={"slope": lambda e, X, y: e.coef_[0]}, cv=30, random_state=0
    )
    assert report["slope"].low < 2 < report["slope"].high < 2.5
    assert "cannot be pooled" in str(report)


@pytest.mark.filterwarnings("ignore:The interval for")
@pytest.mark.parametrize("method", METHODS)
def test_weights_travel_with_their_rows(method):
    weights = np.arange(40) % 2
    model = make_pipeline(StandardScaler(), DummyRegressor())
    report = bootstrap_validate(
        model,
        weights[:, None],
        10.0 * (1 - weights),
        scoring="mse",
        sample_weight=weights,
        cv=5,
        method=method,
    )
    assert report["mse"].estimate == 0
    assert not np.nan_to_num(report["mse"].distribution).any()


def test_stratified_resamples_keep_the_variance_of_the_class_shares(rng):
    X, y = rng.normal(size=(400, 2)), (rng.random(400) < 0.1).astype(int)
    found = bootstrap_validate(
        GaussianNB(), X, y, scoring="accuracy", cv=StratifiedBootstrapSplit(30, random_state=0)
    )
    assert found["accuracy"].standard_error == pytest.approx(y.std() / 20, rel=0.1)


@pytest.mark.parametrize(
    "scoring", ["recall", make_scorer(recall_score), lambda e, X, y: e.score(X, y)]
)
def test_a_perfect_score_is_not_certain(scoring):
    y = np.arange(40) % 2
    [found] = bootstrap_validate(
        GaussianNB(), y[:, None] + np.linspace(0, 0.1, 40)[:, None], y, scoring=scoring, cv=10
    ).values()
    assert found.estimate == found.high == 1
    assert 0.75 < found.low < 0.96


def test_three_events_in_sixty_rows(rng):
    y = np.repeat([0, 1], [57, 3])
    found = bootstrap_validate(
        LogisticRegression(),
        rng.normal(size=(60, 1)) + y[:, None],
        y,
        scoring="roc_auc",
        cv=StratifiedBootstrapSplit(20),
    )["roc_auc"]
    assert 0 <= found.low < found.estimate < found.high <= 1


def test_three_groups_warn(regression):
    with pytest.warns(BootstrapWarning, match="3 groups are too few"):
        found = bootstrap_validate(Ridge(), *regression, groups=np.arange(100) % 3, cv=10)["r2"]
    assert found.low < found.estimate < found.high


def test_a_time_series_is_tested_on_its_end(regression):
    X, y = regression
    found = bootstrap_validate(Ridge(), X, y, cv=BlockBootstrapSplit(20, gap=5), scoring="r2")["r2"]
    assert found.estimate == pytest.approx(Ridge().fit(X[:70], y[:70]).score(X[75:], y[75:]))
    assert found.standard_error**2 == pytest.approx(sum(found.details.values()))


def test_cross_validation_splits_give_the_corrected_t(regression):
    assert bootstrap_validate(Ridge(), *regression, cv=ms.KFold(5))["r2"].method == "corrected t"


def test_the_cross_term_measures_a_known_dependence(rng):
    """With loss y_i * mean(y of the training rows) on noise, it equals the variance of the loss."""
    n, ratios = 300, []
    for _ in range(30):
        y, influence = rng.choice([-1.0, 1.0], n), []
        for _, test in BootstrapSplit(100, random_state=rng).split(y):
            loss = y[test] * np.delete(y, test).mean()
            influence.append((test, (loss - loss.mean()) / len(test)))
        found = parts.take_apart([influence], n)
        ratios.append((found.cross.item(), found.total.item()))
    assert np.mean(ratios, axis=0) * n * (0.632 * n) == pytest.approx([1, 1], abs=0.15)


def test_chunks_of_units_change_nothing(rng, monkeypatch):
    X, y = rng.normal(size=(700, 2)), rng.normal(size=700)
    before = bootstrap_validate(Ridge(), X, y, cv=10, random_state=0)["r2"]
    monkeypatch.setattr(parts, "_CELLS", 1)
    assert bootstrap_validate(Ridge(), X, y, cv=10, random_state=0)["r2"].low == pytest.approx(
        before.low
    )


def test_failed_fits_are_counted_and_shown(regression):
    X, y = regression
    with pytest.warns(BootstrapWarning, match="fits failed.*my own error"):
        report = bootstrap_validate(
            Fragile(y.mean() + 0.1), X, y, scoring="mae", cv=30, random_state=0
        )
    assert report["mae"].n_failed >= report["mae"].n_undefined > 0
    assert report["mae"].low < report["mae"].high
    assert "failed fits" in str(report)


def test_if_all_fits_fail_the_estimators_error_is_raised(regression):
    with pytest.raises(FloatingPointError, match="my own error"):
        bootstrap_validate(Fragile(), *regression, cv=5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"confidence_level": 95}, "pass 0.95"),
        ({"method": "bca"}, "method must be one of"),
        ({"scoring": "acuracy"}, "Did you mean 'accuracy'"),
        ({"scoring": "roc_auc"}, "needs decision_function or predict_proba"),
        ({"scoring": recall_score}, "make_scorer"),
        ({"groups": [1, 2]}, "groups has 2 rows"),
        ({"groups": [1] * 120}, "at least 2 groups"),
        ({"groups": range(120), "cv": BootstrapSplit()}, "GroupBootstrapSplit"),
        ({"sample_weight": [-1] * 120}, "non-negative"),
        ({"cv": 1}, "cv must be"),
        ({"cv": 10**9}, "at most 1,000,000"),
        ({"cv": [([0, 1], [1, 2])] * 2}, "leak"),
        ({"cv": ms.KFold(), "method": "percentile"}, "needs bootstrap resamples"),
        ({"cv": BlockBootstrapSplit(), "method": ".632"}, "does not suit"),
        ({"X_test": np.zeros((9, 3))}, "both X_test and y_test"),
        ({"X_test": np.zeros((2, 4)), "y_test": [0, 1]}, "4 columns"),
        ({"pos_label": 7}, "pos_label=7"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_input_is_refused_before_any_fit(options, message, binary):
    with pytest.raises(ValueError, match=message):
        bootstrap_validate(Spy(), *binary, **options)
    assert not Spy.sizes


def test_a_range_guessed_from_a_name_gives_way_to_the_scores(binary):
    def f1_score(y, label):
        return 100 * np.mean(y == label)

    found = bootstrap_validate(GaussianNB(), *binary, scoring=make_scorer(f1_score), cv=10)
    assert 50 < found["f1_score"].low < found["f1_score"].high < 100


@pytest.mark.parametrize(
    "scoring",
    [
        "roc_auc",
        "average_precision",
        make_scorer(roc_auc_score, response_method="decision_function"),
        make_scorer(roc_auc_score, response_method="decision_function", max_fpr=0.5),
    ],
)
def test_a_ranking_survives_folds_that_score_on_different_scales(scoring, rng):
    y = np.repeat([0, 1], [55, 45])
    X = rng.normal(size=(100, 1)) + 4 * y[:, None]  # the true AUC is 0.998
    [found] = bootstrap_validate(
        RidgeClassifier(1e7), X, y, scoring=scoring, cv=20, random_state=0
    ).values()
    assert found.estimate > 0.97


class Fickle(ClassifierMixin, BaseEstimator):
    """Any change of the training rows moves its threshold, as it can a tree's."""

    def fit(self, X, y):
        self.classes_, self.threshold_ = np.unique(y), 0.2 + X.sum() * 1e3 % 0.6
        return self

    def predict(self, X):
        return (X[:, 0] > self.threshold_).astype(int)


def test_the_luck_of_the_final_fit_is_allowed_for(rng):
    X, y = rng.random((2000, 1)), rng.integers(2, size=2000)
    auto, plus = (
        bootstrap_validate(Fickle(), X, y, scoring="recall", method=method, random_state=0)
        for method in ("auto", ".632+")
    )
    # Its true recall is uniform from 0.2 to 0.8, however many rows there are.
    assert auto["recall"].standard_error == pytest.approx(0.6 / np.sqrt(12), rel=0.2)
    # Without folds only a part of that shows, but it is far more than the rows' own error.
    assert plus["recall"].standard_error > 2 * np.sqrt(0.25 / y.sum())


@pytest.mark.parametrize(("model", "unique"), [(RidgeCV([1e-6]), "auto"), (Ridge(1e-6), True)])
def test_optimism_is_the_same_on_distinct_rows(rng, model, unique):
    X = rng.normal(size=(200, 8))
    y = X[:, 0] + rng.normal(size=200)

    def optimism(model, unique):
        cv = BootstrapSplit(300, unique=unique, random_state=0)
        report = bootstrap_validate(model, X, y, scoring="r2", cv=cv, method="optimism")
        return report["r2"].details["optimism"]

    assert optimism(model, unique) == pytest.approx(optimism(Ridge(1e-6), False), rel=0.2)


@pytest.fixture
def frozen(binary):
    X, y = binary
    return FrozenEstimator(LogisticRegression().fit(X[:40], y[:40]))


def limits(report):
    return {name: (each.estimate, each.low, each.high) for name, each in report.items()}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "percentile", "cv": 300},
        {"groups": np.arange(120) // 3, "sample_weight": 1.0 + np.arange(120) % 2},
    ],
)
@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: model,
        lambda model: make_pipeline(FunctionTransformer(), "passthrough", model),
        lambda model: ms.FixedThresholdClassifier(model),
    ],
)
def test_a_frozen_model_is_scored_on_a_test_set(binary, frozen, wrap, options):
    (X, y), names = binary, ["accuracy", "roc_auc"]
    found = bootstrap_validate(wrap(frozen), X, y, scoring=names, random_state=0, **options)
    options = {"n_resamples" if name == "cv" else name: value for name, value in options.items()}
    score = frozen.predict_proba(X)[:, 1]
    expected = bootstrap_predictions(
        y, frozen.predict(X), y_score=score, metrics=names, random_state=0, **options
    )
    assert limits(found) == limits(expected)
    assert "this test set" in str(found) and found.evaluation.n_fits == 0


def test_frozen_models_are_compared_on_a_test_set(binary, frozen):
    X, y = binary
    scaler, knn = StandardScaler().fit(X), KNeighborsClassifier().fit(X[:40], y[:40])
    models = {"a": frozen, "b": make_pipeline(FrozenEstimator(scaler), FrozenEstimator(knn))}
    scoring = {"accuracy": "accuracy", "own": lambda model, X, y: model.score(X[:, :3], y)}
    found = compare_estimators(models, X, y, scoring=scoring, random_state=0)
    assert "this test set" in str(found)
    assert found["a"]["own"].estimate == pytest.approx(frozen.score(X, y))


def test_a_frozen_step_beside_one_that_learns_is_a_refit(binary, frozen):
    scaler = FrozenEstimator(StandardScaler().fit(binary[0]))
    for steps in (scaler, LogisticRegression()), (StandardScaler(), frozen):
        report = bootstrap_validate(make_pipeline(*steps), *binary, scoring="accuracy")
        assert report.evaluation.n_fits == 40


def test_a_frozen_model_may_know_more_classes_and_rows(rng):
    X, y = rng.normal(size=(90, 2)), np.arange(90) % 3
    model, test = SVC(kernel="precomputed").fit(X @ X.T, y), y < 2
    report = bootstrap_validate(FrozenEstimator(model), X[test] @ X.T, y[test], scoring="accuracy")
    assert report["accuracy"].estimate == pytest.approx(model.score(X[test] @ X.T, y[test]))


def test_a_frozen_model_takes_the_test_set_that_is_given(binary, frozen):
    X, y = binary
    with pytest.warns(BootstrapWarning, match="only X_test"):
        found = bootstrap_validate(
            frozen, X[:40], y[:40], X_test=X[40:], y_test=y[40:], random_state=0
        )
    assert limits(found) == limits(bootstrap_validate(frozen, X[40:], y[40:], random_state=0))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": ".632"}, "method='.632'"),
        ({"n_fits": 50}, "n_fits=50"),
        ({"cv": BootstrapSplit()}, "cv=BootstrapSplit"),
        ({"params": {"eval_set": 1}}, "eval_set"),
    ],
)
def test_a_frozen_model_refuses_the_options_of_refits(binary, frozen, options, message):
    with pytest.raises(ValueError, match=f"frozen.*{message}"):
        bootstrap_validate(frozen, *binary, **options)


def test_a_frozen_model_has_no_stability(binary, frozen):
    with pytest.raises(ValueError, match="nothing to refit"):
        BootstrapEstimator(frozen).fit(*binary)


def test_a_splitter_without_copies_shows_the_whole_training_variance():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 3))
    y = X[:, 0] + rng.normal(size=600)

    def variance(unique):
        cv = BootstrapSplit(150, test_size=0.5, unique=unique, random_state=0)
        report = bootstrap_validate(LinearRegression(), X, y, cv=cv, scoring="r2")
        return report["r2"].details["train_variance"]

    assert 0.6 < variance(True) / variance(False) < 1.4
