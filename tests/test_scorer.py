import numpy as np
import pytest
import sklearn
from scipy import stats
from sklearn import model_selection as ms
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.naive_bayes import GaussianNB

from skboot import BootstrapScorer, BootstrapSplit, BootstrapWarning, Comparison

CV = BootstrapSplit(20, random_state=0)
NAMES = ["accuracy", "roc_auc", "f1", "neg_log_loss", "adjusted_rand_score"]


@pytest.mark.parametrize("n_jobs", [None, 2])
@pytest.mark.parametrize("shift", [0, 1])
def test_scores_equal_scikit_learns(binary, n_jobs, shift):
    X, y = binary
    scoring = {**{name: name for name in NAMES}, "f2": make_scorer(fbeta_score, beta=2)}
    scorer = BootstrapScorer(scoring)
    ours = ms.cross_validate(
        LogisticRegression(), X, y + shift, cv=CV, scoring=scorer, n_jobs=n_jobs
    )
    report = scorer.aggregate(ours)
    for name, each in scoring.items():
        theirs = ms.cross_val_score(LogisticRegression(), X, y + shift, cv=CV, scoring=each)
        assert report[name].distribution == pytest.approx(theirs, abs=1e-10)
        assert [report[name].low, report[name].high] == pytest.approx(
            np.percentile(theirs, [2.5, 97.5])
        )


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("wrap", [lambda s: s, lambda s: {"score": s}])
def test_weights_reach_the_scorer(regression, rng, routing, wrap):
    (X, y), weights = regression, rng.uniform(0, 3, 100)
    with sklearn.config_context(enable_metadata_routing=routing):
        model = Ridge().set_fit_request(sample_weight=True) if routing else Ridge()
        search = ms.GridSearchCV(
            model, {"alpha": [1]}, cv=CV, scoring=wrap(BootstrapScorer("r2")), refit=False
        )
        search.fit(X, y, sample_weight=weights)
    train, test = next(CV.split(X))
    weighted = routing or not sklearn.__version__.startswith("1.6")  # 1.6 weights only the fit
    fitted = Ridge().fit(X[train], y[train], weights[train])
    expected = fitted.score(X[test], y[test], weights[test] if weighted else None)
    assert search.cv_results_["split0_test_score"][0] == pytest.approx(expected)


@pytest.mark.parametrize("name", ["mean_squared_error", "neg_mean_squared_error"])
@pytest.mark.parametrize(
    "kind",
    [ms.GridSearchCV, lambda *a, **k: ms.RandomizedSearchCV(*a, n_iter=3, random_state=0, **k)],
)
def test_a_search_minimises_a_loss_in_either_spelling(regression, name, kind):
    scorer = BootstrapScorer(name)
    search = kind(Ridge(), {"alpha": [1000, 1, 1.1]}, cv=CV, scoring=scorer).fit(*regression)
    comparison = scorer.aggregate(search)
    assert isinstance(comparison, Comparison)
    assert search.best_index_ == scorer.best_index(search.cv_results_)
    assert set(comparison.tied) == {"alpha=1", "alpha=1.1"}
    assert comparison[search.best_index_] is comparison[comparison.best]
    assert (comparison["alpha=1"][name].estimate < 0) == name.startswith("neg")


@pytest.mark.filterwarnings("ignore:One or more of the test scores")
def test_undefined_splits_do_not_decide_the_best(rng):
    y = np.repeat([0, 1], [53, 7])
    X = rng.normal(size=(60, 2)) * [1, 30] + 3 * y[:, None]
    # Drawn without y, so that some test sets lack a class.
    cv = list(BootstrapSplit(100, random_state=0).split(X))
    scorer = BootstrapScorer(["roc_auc", "accuracy"])
    grid = {"var_smoothing": [1e3, 1e-9]}
    search = ms.GridSearchCV(
        GaussianNB(), grid, cv=cv, scoring=scorer, refit=scorer.best_index
    ).fit(X, y)
    assert search.best_index_ == 1
    assert (
        scorer.aggregate(search)[1]["roc_auc"].n_undefined == sum(not y[t].any() for _, t in cv) > 0
    )


@pytest.mark.parametrize(
    ("cv", "ratio"),
    [
        (5, 1 / 4),
        (ms.KFold(5), 1 / 4),
        (ms.RepeatedKFold(n_splits=4, n_repeats=3), 1 / 3),
        (ms.ShuffleSplit(25, test_size=0.2), 1 / 4),
        (ms.LeaveOneOut(), 1 / 99),
        (list(ms.KFold(10).split(range(100))), 1 / 9),
    ],
)
def test_cross_validation_gets_the_corrected_t(regression, cv, ratio):
    scorer = BootstrapScorer("neg_mean_absolute_error")
    scores = ms.cross_val_score(Ridge(), *regression, cv=cv, scoring=scorer)
    [found] = scorer.aggregate(scores, cv=cv).values()
    error = scores.std(ddof=1) * np.sqrt(1 / len(scores) + ratio)
    assert found.method == "corrected t"
    assert (found.low, found.high) == pytest.approx(
        stats.t.interval(0.95, len(scores) - 1, scores.mean(), error)
    )


def test_five_scores_never_give_percentiles():
    with pytest.warns(BootstrapWarning, match="pass cv="):
        found = BootstrapScorer("accuracy").aggregate([0.7, 0.72, 0.74, 0.76, 0.78])["accuracy"]
    assert found.low < 0.7 and found.high > 0.78


def test_many_candidates_print_briefly(rng):
    scores = (
        rng.normal(0.8, 0.02, 100)
        + rng.normal(0, 0.01, (200, 100))
        - np.linspace(0, 0.1, 200)[:, None]
    )
    results = {f"split{i}_test_score": column for i, column in enumerate(scores.T)}
    results["params"] = [{"C": i} for i in range(200)]
    comparison = BootstrapScorer("roc_auc").aggregate(results, cv=BootstrapSplit(100))
    assert 10 < len(comparison.tied) < 150
    assert len(str(comparison).splitlines()) < 40
    assert len(comparison.to_frame()) == 200


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: BootstrapScorer("auroc"), "Unknown metric 'auroc'"),
        (lambda: BootstrapScorer("r2", confidence_level=95), "0.95"),
        (lambda: BootstrapScorer("r2").aggregate({"test_f1": [1, 2]}), "no scores for 'r2'"),
        (lambda: BootstrapScorer("r2").aggregate([1, 2], cv=ms.KFold(5)), "5 splits"),
        (
            lambda: BootstrapScorer("r2").aggregate([1, 2], cv=ms.ShuffleSplit(2, test_size=9)),
            "n_samples",
        ),
        (lambda: BootstrapScorer("r2").aggregate(ms.GridSearchCV(Ridge(), {})), "Fit it first"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_failing_metric_spares_the_others(binary):
    def moody(model, X, y):
        return 1 / (len(y) % 2)

    scorer = BootstrapScorer({"moody": moody, "accuracy": "accuracy"})
    with pytest.warns(BootstrapWarning, match="'moody' is NaN on a split"):
        results = ms.cross_validate(GaussianNB(), *binary, cv=CV, scoring=scorer)
    assert 0 < np.isnan(results["test_moody"]).sum() < 20
    assert np.isfinite(results["test_accuracy"]).all()


def test_routing_reaches_a_wrapped_scorer(binary):
    def cost(y, label, price):
        return np.mean(price)

    with sklearn.config_context(enable_metadata_routing=True):
        scorer = BootstrapScorer(
            {"cost": make_scorer(cost).set_score_request(price=True), "f1": "f1"}
        )
        params = {"price": np.full(120, 7)}
        results = ms.cross_validate(GaussianNB(), *binary, cv=2, scoring=scorer, params=params)
    assert list(results["test_cost"]) == [7, 7]


def test_a_threshold_tuner_is_told_what_to_pass(binary):
    scorer = BootstrapScorer("f1")
    with pytest.raises(ValueError, match="scoring='f1'"):
        ms.TunedThresholdClassifierCV(GaussianNB(), scoring=scorer).fit(*binary)
    assert not hasattr(scorer, "_score_func")


def test_a_search_picks_the_calibration_slope_closest_to_one(binary):
    scorer, grid = BootstrapScorer("calibration_slope"), {"C": [1e-3, 1]}
    search = ms.GridSearchCV(LogisticRegression(), grid, cv=CV, scoring=scorer).fit(*binary)
    assert search.best_params_ == {"C": 1}
