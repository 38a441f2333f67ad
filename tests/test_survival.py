"""Censored times, with scikit-survival's estimators and its metrics as oracles."""

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from skboot import BootstrapScorer, Evaluation, bootstrap_validate, make_metric

# scikit-survival does not import beside every release of scikit-learn.
linear_model = pytest.importorskip("sksurv.linear_model", exc_type=ImportError)
metrics = pytest.importorskip("sksurv.metrics", exc_type=ImportError)
Cox = linear_model.CoxPHSurvivalAnalysis

HORIZON = 0.8
METRICS = {
    "c": "concordance_index",
    "auc": make_metric("roc_auc", horizon=HORIZON),
    "brier": make_metric("brier_score", horizon=HORIZON),
}


@pytest.fixture
def censored(rng):
    X = rng.normal(size=(120, 2))
    # Rounded, so that events tie with each other and with censorings.
    time, end = rng.exponential([np.exp(-X[:, 0]), np.full(120, 3)]).round(1) + 0.05
    fields = [("died", bool), ("years", float)]
    return X, np.array(list(zip(time <= end, np.minimum(time, end), strict=True)), fields)


def cox_on(column):
    """Only column 0 bears on the time."""
    return make_pipeline(FunctionTransformer(lambda X: X[:, [column]]), Cox())


def oracles(model, X, y):
    risk = model.predict(X)
    alive = [curve(HORIZON) for curve in model.predict_survival_function(X)]
    return {
        "c": metrics.concordance_index_censored(y["died"], y["years"], risk)[0],
        "auc": metrics.cumulative_dynamic_auc(y, y, risk, HORIZON)[0][0],
        "brier": metrics.brier_score(y, y, alive, HORIZON)[1][0],
    }


@pytest.mark.parametrize("model", [Cox(), make_pipeline(StandardScaler(), Cox()), cox_on(1)])
def test_as_scorers_they_match_scikit_survival(model, censored):
    X, y = censored
    expected = oracles(model.fit(X, y), X, y)
    assert make_metric("concordance_index")(model, X, y) == pytest.approx(expected["c"])
    # scikit-survival weighs an event by the chance of censoring just after it, not just before.
    assert METRICS["auc"](model, X, y) == pytest.approx(expected["auc"], abs=0.005)
    assert -METRICS["brier"](model, X, y) == pytest.approx(expected["brier"], abs=0.005)


@pytest.mark.parametrize("method", ["auto", "percentile", ".632", ".632+", "optimism"])
def test_refits_land_near_the_apparent_scores_of_a_small_model(method, censored):
    X, y = censored
    report = bootstrap_validate(
        Cox(), X, y, scoring=METRICS, method=method, n_fits=25, random_state=0
    )
    for name, apparent in oracles(Cox().fit(X, y), X, y).items():
        assert report[name].estimate == pytest.approx(apparent, abs=0.03)
        assert 0 < report[name].low < report[name].estimate < report[name].high < 1


def test_the_default_is_the_concordance(censored):
    X, y = censored
    [default] = bootstrap_validate(Cox(), X, y, n_fits=25, random_state=0).values()
    assert default.estimate == pytest.approx(cross_val_score(Cox(), X, y).mean(), abs=0.03)


def test_a_saved_comparison_answers_at_any_horizon(censored, tmp_path):
    models = {"cox": Cox(), "noise": cox_on(1)}
    evaluation = Evaluation.from_estimator(models, *censored, n_fits=25, random_state=0)
    evaluation.save(tmp_path / "saved")
    loaded = Evaluation.load(tmp_path / "saved")
    asked = {**METRICS, "gain": make_metric("net_benefit", horizon=1.2, threshold=0.4)}
    assert loaded["cox"].report(asked).to_dict() == evaluation["cox"].report(asked).to_dict()
    assert loaded.compare("concordance_index").best == "cox"


@pytest.mark.parametrize("scoring", [METRICS["brier"], BootstrapScorer("concordance_index")])
def test_a_search_prefers_the_informative_model(scoring, censored):
    X, y = censored
    grid = {"functiontransformer": [cox_on(1)[0], cox_on(0)[0]]}
    search = GridSearchCV(cox_on(1), grid, scoring=scoring, cv=3, error_score="raise")
    assert search.fit(X, y).best_index_ == 1
