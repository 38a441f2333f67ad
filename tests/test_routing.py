"""Metadata arrives where scikit-learn would send it, and one seed gives one answer."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_transformer
from sklearn.ensemble import StackingClassifier, VotingRegressor
from sklearn.feature_selection import RFECV, SelectFromModel
from sklearn.linear_model import (
    LassoCV,
    LassoLarsCV,
    LogisticRegression,
    LogisticRegressionCV,
    Ridge,
    RidgeCV,
)
from sklearn.metrics import f1_score, make_scorer, mean_absolute_error
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    PredefinedSplit,
    TimeSeriesSplit,
    cross_val_predict,
    cross_val_score,
    cross_validate,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder
from threadpoolctl import threadpool_info, threadpool_limits

from skboot import (
    BootstrapEstimator,
    BootstrapScorer,
    BootstrapWarning,
    Comparison,
    Evaluation,
    bootstrap_predictions,
    bootstrap_validate,
)

CV, GROUPS, WEIGHTS = KFold(3), np.arange(100) // 2, np.linspace(0.1, 5, 100)
routing = partial(config_context, enable_metadata_routing=True)


def predicted(model, X, y, cv=CV, **options):
    frame = Evaluation.from_estimator(model, X, y, cv=cv, random_state=0, **options).to_frame()
    return frame.sort_values("row").y_pred.to_numpy()


def assert_as_cross_validate(model, X, y, scoring, params):
    expected = cross_validate(model, X, y, cv=CV, scoring=scoring, params=params)["test_score"]
    report = bootstrap_validate(model, X, y, cv=CV, scoring={"s": scoring}, params=params)
    assert report["s"].estimate == pytest.approx(expected.mean())


def cost(y_true, y_pred, amount):
    return np.mean(amount * abs(y_true - y_pred))


@pytest.mark.parametrize("name", ["amount", "price"])
def test_a_scorer_gets_what_it_requests(regression, name):
    with routing():
        scorer = make_scorer(cost).set_score_request(amount=name == "amount" or name)
        assert_as_cross_validate(Ridge(), *regression, scorer, {name: pd.Series(WEIGHTS)})


@pytest.mark.parametrize(
    ("fit", "score"),
    [("a", "b"), (True, False), (False, True), (True, "b"), ("a", True), ("a", False)],
)
def test_weights_follow_aliases_and_refusals(regression, fit, score):
    given = {"a": WEIGHTS**2, "b": WEIGHTS[::-1], True: WEIGHTS}
    params = {"sample_weight" if k is True else k: given[k] for k in (fit, score) if k}
    with routing():
        model = make_pipeline(
            StandardScaler().set_fit_request(sample_weight=False),
            Ridge(30).set_fit_request(sample_weight=fit),
        )
        scorer = make_scorer(mean_absolute_error).set_score_request(sample_weight=score)
        assert_as_cross_validate(model, *regression, scorer, params)


def test_two_scorers_keep_their_own_aliases(regression):
    params = {"a": WEIGHTS, "b": WEIGHTS[::-1]}
    with routing():
        scoring = {k: make_scorer(cost).set_score_request(amount=k) for k in params}
        options = {"cv": CV, "scoring": scoring, "params": params}
        expected = cross_validate(Ridge(), *regression, **options)
        report = bootstrap_validate(Ridge(), *regression, **options)
    for name in params:
        assert report[name].estimate == pytest.approx(expected[f"test_{name}"].mean())


@pytest.mark.parametrize("enabled", [False, True])
def test_groups_may_come_in_params(regression, enabled):
    run = partial(bootstrap_validate, Ridge(), *regression, scoring="r2", cv=5, random_state=0)
    with config_context(enable_metadata_routing=enabled):
        expected = run(groups=GROUPS).to_dict()
        assert run(params={"groups": GROUPS}).to_dict() == expected
        wrapper = BootstrapEstimator(Ridge(), "r2", cv=5, random_state=0)
        assert wrapper.fit(*regression, groups=GROUPS).report_.to_dict() == expected


def search(model=None):
    return GridSearchCV(model or Ridge(), {"alpha": [1, 30]}, cv=GroupKFold(2))


GROUPED = {
    "search": search,
    "pipeline": lambda: make_pipeline(StandardScaler(), search()),
    "lasso": lambda: LassoCV(cv=GroupKFold(2)),
    "selector": lambda: make_pipeline(RFECV(Ridge(), cv=GroupKFold(2)), Ridge()),
    "from model": lambda: make_pipeline(SelectFromModel(LassoCV(cv=GroupKFold(2))), Ridge()),
    "columns": lambda: make_pipeline(
        make_column_transformer((RFECV(Ridge(), cv=GroupKFold(2)), [0, 1])), Ridge()
    ),
    "vote": lambda: VotingRegressor([("a", search()), ("b", Ridge())]),
}


@pytest.mark.parametrize("name", GROUPED)
def test_groups_reach_an_inner_splitter(regression, name):
    model, cv = GROUPED[name](), GroupKFold(2)
    with routing():
        try:
            expected = cross_val_predict(model, *regression, cv=cv, params={"groups": GROUPS})
        except ValueError:
            pytest.skip("This scikit-learn does not route groups to the splitter of a transformer.")
        assert np.allclose(predicted(model, *regression, cv, groups=GROUPS), expected)
    assert np.allclose(predicted(model, *regression, cv, groups=GROUPS), expected)


def test_groups_and_weights_reach_a_search_in_a_pipeline(regression):
    options = {"cv": GroupKFold(2), "groups": GROUPS, "sample_weight": WEIGHTS}
    inside = predicted(make_pipeline("passthrough", search()), *regression, **options)
    assert np.allclose(inside, predicted(search(), *regression, **options))


def test_groups_and_a_steps_own_parameter_arrive_together(regression):
    options = {"cv": GroupKFold(2), "groups": GROUPS}
    model = make_pipeline(StandardScaler(), search())
    own = {"standardscaler__sample_weight": WEIGHTS}
    found = predicted(model, *regression, **options, params=own)
    assert not np.allclose(found, predicted(model, *regression, **options))


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_groups_and_weights_reach_a_logistic_path(binary):
    X, y = binary[0][:100], binary[1][:100]
    model = LogisticRegressionCV(Cs=[1.0], cv=GroupKFold(2))
    options = {"cv": GroupKFold(2), "groups": GROUPS, "sample_weight": 1 + 9 * y}
    expected = predicted(LogisticRegression(), X, y, **options)
    assert np.mean(predicted(model, X, y, **options) == expected) > 0.97


def test_model_params_follow_an_alias(regression):
    with routing():
        models = {"a": Ridge().set_fit_request(sample_weight="w")}
        found = predicted(models, *regression, model_params={"a": {"w": WEIGHTS}})
        assert np.allclose(found, predicted(models, *regression, params={"w": WEIGHTS}))


def test_weights_reach_one_against_the_rest(binary):
    X, y = binary[0][:100], binary[1][:100]
    model, weights = LogisticRegression(), 1 + 9 * y
    expected = cross_val_predict(model, X, y, cv=CV, params={"sample_weight": weights})
    assert list(predicted(OneVsRestClassifier(model), X, y, sample_weight=weights)) == [*expected]


@pytest.mark.parametrize(
    "model",
    [
        RFECV(Ridge(), cv=2),
        LassoLarsCV(cv=2),
        make_pipeline(StandardScaler(), KNeighborsRegressor()),
    ],
    ids=["selector", "lars", "neighbours"],
)
def test_weights_arrive_or_are_said_to_count_in_the_scores_only(regression, model):
    with warnings.catch_warnings(record=True) as w:
        warnings.simplefilter("always", BootstrapWarning)
        found = predicted(model, *regression, sample_weight=WEIGHTS)
    said = any("scores only" in str(each.message) for each in w)
    assert said == np.allclose(found, cross_val_predict(model, *regression, cv=CV))


def test_a_stack_in_a_pipeline_has_an_auc(binary):
    model = make_pipeline(StandardScaler(), StackingClassifier([("nb", GaussianNB())], cv=2))
    assert_as_cross_validate(model, *binary, "roc_auc", None)


def test_threads_keep_a_target_encoder_seeded(binary):
    X, y = binary[0].round(), binary[1]
    model = make_pipeline(TargetEncoder(), GaussianNB())
    run = partial(Evaluation.from_estimator, model, X, y, cv=KFold(8), random_state=0)
    expected = run().to_frame()
    with joblib.parallel_config("threading"):
        assert run(n_jobs=3).to_frame().equals(expected)
    with ThreadPoolExecutor(2) as pool:
        assert all(each.to_frame().equals(expected) for each in pool.map(lambda _: run(), "ab"))


def test_calls_in_threads_change_nothing_global(scored):
    def state():
        return [each["num_threads"] for each in threadpool_info()], list(warnings.filters)

    def run(_):
        metrics = {"auc": "roc_auc", "own": lambda y_true, y_pred: f1_score(y_true, y_pred) ** 2}
        options = {"y_score": scored[2], "n_resamples": 20, "method": "percentile"}
        return bootstrap_predictions(*scored[:2], metrics=metrics, **options, random_state=0)

    expected = run(0).to_dict()
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(2) as pool:
        before = state()
        assert all(each.to_dict() == expected for each in pool.map(run, range(3)))
        assert state() == before


def test_a_model_that_splits_itself_does_not_move_another(regression):
    run = partial(Evaluation.from_estimator, method="optimism", cv=8, scoring="r2", random_state=0)
    both = run({"cv": RidgeCV(), "plain": Ridge()}, *regression).compare()
    assert both["plain"]["r2"].estimate == run(Ridge(), *regression).report()["r2"].estimate


def test_one_more_resample_keeps_the_folds(regression):
    run = partial(Evaluation.from_estimator, Ridge(), *regression, random_state=0)
    first, second = (run(cv=cv).to_frame().query("role == 'fold'").to_numpy() for cv in (5, 6))
    assert len(first) and np.array_equal(first, second)


@pytest.mark.parametrize("n_samples", [None, 100])
@pytest.mark.parametrize(
    "cv",
    [
        TimeSeriesSplit(4, max_train_size=10),
        TimeSeriesSplit(4, test_size=10, gap=20),
        PredefinedSplit(np.r_[np.full(70, -1), np.arange(30) % 3]),
    ],
    ids=["window", "gap", "predefined"],
)
def test_aggregate_uses_the_real_split_sizes(regression, cv, n_samples):
    scorer = BootstrapScorer("neg_mean_absolute_error")
    scores = cross_val_score(Ridge(), *regression, cv=cv, scoring=scorer)
    if n_samples is None and isinstance(cv, TimeSeriesSplit):
        with pytest.raises(ValueError, match="n_samples"):
            scorer.aggregate(scores, cv)
        return
    train, test = np.mean([(len(a), len(b)) for a, b in cv.split(regression[0])], axis=0)
    (found,) = scorer.aggregate(scores, cv, n_samples=n_samples).values()
    expected = scores.std(ddof=1) * np.sqrt(1 / len(scores) + test / train)
    assert found.standard_error == pytest.approx(expected)


class TrialSearch(BaseEstimator):
    """Like Optuna's search: the parameters are in its trials, and not in its results."""

    def __init__(self, params):
        self.params = params

    def fit(self, search):
        self.cv, self.refit, self.best_score_ = search.cv, True, search.best_score_
        self.cv_results_ = {k: list(v) for k, v in search.cv_results_.items() if "param" not in k}
        self.trials_ = [TrialSearch(params) for params in search.cv_results_["params"]]
        return self


def test_aggregate_reads_other_searches_and_frames(regression):
    scorer = BootstrapScorer("r2")
    fitted = GridSearchCV(Ridge(), {"alpha": [1, 30, 900]}, cv=CV, scoring=scorer).fit(*regression)
    expected, results = scorer.aggregate(fitted), fitted.cv_results_
    for given in TrialSearch(None).fit(fitted), pd.DataFrame(results), pl.DataFrame(results):
        found = scorer.aggregate(given, CV)
        assert isinstance(found, Comparison)
        assert found.to_dict() == expected.to_dict()
