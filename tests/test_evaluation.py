"""An evaluation's answers, checked against its own predictions and against the other calls."""

import json
import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import ElasticNet, LogisticRegression, Ridge
from sklearn.model_selection import KFold, cross_val_predict, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from skboot import (
    BootstrapEstimator,
    Evaluation,
    bootstrap_predictions,
    bootstrap_validate,
    compare_estimators,
    compare_predictions,
)

evaluate = partial(Evaluation.from_estimator, n_fits=25, random_state=0)
validate = partial(bootstrap_validate, n_fits=25, random_state=0)


def numbers(interval):
    return pytest.approx((interval.estimate, interval.low, interval.high), rel=1e-9)


def assert_same(first, second):
    assert (first.estimate, first.low, first.high) == numbers(second)


def pooled(evaluation, score):
    folds = evaluation.to_frame().query("role == 'fold'")
    return np.mean([score(rows) for _, rows in folds.groupby("repeat")])


@pytest.mark.parametrize("method", ["auto", "percentile", ".632", ".632+", "optimism"])
def test_every_call_gives_one_model_the_same_numbers(binary, method):
    X, y = pd.DataFrame(binary[0]), np.array(["ill", "well"])[binary[1]]
    model = DecisionTreeClassifier(max_depth=2, max_features=1)
    options = {"method": method, "pos_label": "ill", "n_fits": 25 if method == "auto" else 8}
    alone = evaluate(model, X, y, **options).report("f1")["f1"]
    options |= {"scoring": ["roc_auc", "f1"], "random_state": 0}
    both = compare_estimators({"other": GaussianNB(), "tree": model}, X, y, **options)
    assert_same(alone, bootstrap_validate(model, X, y, **options)["f1"])
    assert_same(alone, BootstrapEstimator(model, **options).fit(X, y).report_["f1"])
    assert_same(alone, both["tree"]["f1"])
    assert_same(alone, both.evaluation["tree"].report()["f1"])


@pytest.mark.parametrize("method", ["auto", "percentile", "bca", "basic"])
def test_every_call_gives_a_test_set_the_same_numbers(scored, method):
    y, predicted, _ = scored
    options = {"method": method, "groups": np.arange(120) // 2, "n_resamples": 200}
    options["random_state"] = 0
    alone = Evaluation.from_predictions(y, predicted, **options).report("f1")["f1"]
    both = compare_predictions(y, {"other": predicted[::-1], "own": predicted}, **options)
    assert_same(alone, bootstrap_predictions(y, predicted, **options)["f1"])
    assert_same(alone, both["own"]["f1"])


def test_a_test_sets_numbers_ignore_the_labels_of_another_model(rng):
    y = rng.integers(3, size=90)
    own = np.where(rng.random(90) < 0.7, y, 0)
    models = {"own": own, "abstains": np.where(np.arange(90) < 5, -1, own)}
    options = {"metrics": "f1_macro", "n_resamples": 100, "random_state": 0}
    both = compare_predictions(y, models, **options)
    assert_same(both["own"]["f1_macro"], bootstrap_predictions(y, own, **options)["f1_macro"])


def test_the_frame_holds_every_response(binary):
    X, y = binary[0], np.array(["ill", "well"])[binary[1]]
    model, cv = LinearDiscriminantAnalysis(), KFold(3)
    evaluation = Evaluation.from_estimator(model, X, y, cv=cv, scoring="f1", pos_label="ill")
    frame, expected = evaluation.to_frame(), partial(cross_val_predict, model, X, y, cv=cv)
    assert list(frame.y_true) == list(y[frame.row])
    assert list(frame.y_pred) == list(expected())
    assert np.allclose(frame.y_proba, expected(method="predict_proba")[:, 0])
    assert np.allclose(frame.y_score, -expected(method="decision_function"))


def test_weighted_grouped_multiclass_estimates_follow_from_the_frame(regression, rng):
    X, y = regression[0], np.array(["low", "mid", "top"])[np.digitize(regression[1], [-1, 1])]
    weights, groups = rng.uniform(1, 3, 100), np.arange(100) // 2
    evaluation = evaluate(GaussianNB(), X, y, sample_weight=weights, groups=groups)
    for kept in evaluation, evaluation.subset(X[:, 2] > 0):
        report = kept.report(["accuracy", "log_loss"])
        right = pooled(kept, lambda f: np.average(f.y_true == f.y_pred, weights=weights[f.row]))
        loss = pooled(
            kept,
            lambda f: sk.log_loss(f.y_true, f.filter(like="y_proba"), sample_weight=weights[f.row]),
        )
        assert [each.estimate for each in report.values()] == pytest.approx([right, loss])
    sizes = evaluation.to_frame().groupby(["role", "repeat", "split"]).row
    assert sizes.apply(lambda rows: set(np.bincount(groups[rows])) <= {0, 2}).all()


def test_multilabel_estimates_follow_from_the_frame(binary):
    X, y = binary
    model = DecisionTreeClassifier(max_depth=2)
    evaluation = evaluate(model, X, np.c_[y, X[:, 2] > 0, X[:, 1] > 0])
    expected = pooled(
        evaluation, lambda f: sk.hamming_loss(f.filter(like="y_true"), f.filter(like="y_pred"))
    )
    assert evaluation.report({"h": sk.hamming_loss})["h"].estimate == pytest.approx(expected)


def test_metadata_follows_the_rows_of_a_subset(regression, rng):
    def cost(y_true, y_pred, amount):
        return np.mean(amount * abs(y_true - y_pred))

    X, y = regression
    amount, mask = rng.uniform(1, 9, 100), X[:, 0] > 0
    built = evaluate(Ridge(), X, y, metadata={"amount": amount}).subset(mask)
    later = evaluate(Ridge(), X, y).subset(mask).report(cost, metadata={"amount": amount[mask]})
    assert_same(built.report(cost)["cost"], later["cost"])
    expected = pooled(built, lambda f: cost(f.y_true, f.y_pred, amount[f.row]))
    assert later["cost"].estimate == pytest.approx(expected)


def test_a_fixed_test_set_scores_the_model_of_all_rows(regression):
    X, y = regression
    evaluation = evaluate(Ridge(), X[:50], y[:50], X_test=X[50:], y_test=y[50:], n_fits=8)
    errors, mask = abs(Ridge().fit(X[:50], y[:50]).predict(X[50:]) - y[50:]), X[50:, 0] > -0.5
    assert evaluation.report("mae")["mae"].estimate == pytest.approx(errors.mean())
    subset = evaluation.subset(mask)
    assert subset.report("mae")["mae"].estimate == pytest.approx(errors[mask].mean())


def test_a_subset_of_a_test_set_is_that_test_set(scored):
    y, predicted, score = scored
    mask, build = score > 0.2, partial(Evaluation.from_predictions, n_resamples=100, random_state=0)
    subset = build(y, predicted).subset(pd.Series(mask))
    assert subset.report() == build(y[mask], predicted[mask]).report()
    assert list(subset.subset(y[mask] == 1).to_frame().row) == list(np.flatnonzero(mask & y))


def test_wrong_questions_name_the_remedy(regression):
    evaluation = evaluate({"a": Ridge(), "b": Ridge(9)}, *regression, cv=KFold(3), n_fits=None)
    with pytest.raises(ValueError, match="compare"):
        evaluation.report()
    with pytest.raises(ValueError, match="report"):
        evaluation["a"].compare()
    with pytest.raises(KeyError, match="'a', 'b'"):
        evaluation["c"]
    for mask in np.arange(100), np.ones(99, bool), np.zeros(100, bool):
        with pytest.raises(ValueError, match="mask"):
            evaluation.subset(mask)
    with pytest.raises(ValueError, match="scoring"):
        evaluation["a"].report(lambda model, X, y: model.coef_[0])


def test_results_travel_without_their_rows(regression):
    X, y = regression
    options = {"scoring": "r2", "cv": KFold(3)}
    comparison = compare_estimators({"a": Ridge(), "b": Ridge(9)}, X, y, **options)
    report = bootstrap_validate(Ridge(), X, y, **options)
    for result in comparison, comparison["a"], report:
        assert isinstance(result.evaluation, Evaluation)
        assert pickle.loads(pickle.dumps(result)).evaluation is None
        assert y[7].tobytes() not in pickle.dumps(result)
        assert "evaluation" not in json.dumps(result.to_dict())
    wrapper = BootstrapEstimator(Ridge(), n_fits=25).fit(X, y)
    assert y[7].tobytes() not in pickle.dumps(wrapper)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, 40),
        ({"n_fits": 33}, 33),
        ({"cv": 7}, 27),
        ({"cv": 7, "n_fits": 37}, 37),
        ({"method": ".632", "n_fits": 9}, 9),
    ],
)
def test_the_budget_is_what_is_fitted(regression, options, expected):
    evaluation = Evaluation.from_estimator(Ridge(), *regression, **options, random_state=0)
    assert evaluation.n_fits == expected
    assert evaluation.to_frame().groupby(["role", "repeat", "split"]).ngroups == expected


@pytest.mark.parametrize("n_fits", [24, 0, -1, 40.5, "40", True])
def test_a_bad_budget_is_refused(regression, n_fits):
    with pytest.raises((TypeError, ValueError), match="n_fits"):
        evaluate(Ridge(), *regression, n_fits=n_fits)


@pytest.mark.parametrize("verbose", [None, 0, 1])
def test_verbose_writes_lines_only_when_asked(regression, capsys, verbose):
    validate(Ridge(), *regression, scoring="r2", verbose=verbose)
    text = "".join(capsys.readouterr())
    assert "25/25" in text if verbose else not text
    assert "\r" not in text


def test_model_params_reach_one_model(regression):
    X, y = regression
    own, cv = {"sample_weight": np.exp(y)}, KFold(3)
    run = partial(Evaluation.from_estimator, {"a": Ridge(), "b": Ridge()}, X, y, cv=cv)
    evaluation = run(model_params={"b": own})
    for name, params in ("a", None), ("b", own):
        expected = cross_val_predict(Ridge(), X, y, cv=cv, params=params)
        assert np.allclose(evaluation[name].to_frame().y_pred, expected)
    with pytest.raises(ValueError, match="model_params"):
        run(model_params={"c": own})


def test_pooling_does_not_spoil_a_penalised_classifier(binary):
    X, y = binary[0][:117], binary[1][:117]  # the folds' class shares, and so intercepts, differ
    model = LogisticRegression(C=1e-5)
    expected = cross_val_score(model, X, y, cv=10, scoring="roc_auc").mean()
    found = validate(model, X, y, scoring="roc_auc")["roc_auc"]
    assert found.estimate == pytest.approx(expected, abs=0.04)
    blind = validate(DummyClassifier(), X, y, scoring="roc_auc")["roc_auc"]
    assert blind.estimate == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("model", [Ridge(1e5), ElasticNet(3)])
def test_pooling_does_not_spoil_a_penalised_regressor(regression, model):
    def r(y_true, y_pred):
        return np.corrcoef(y_true, y_pred)[0, 1]

    X, y = regression
    expected = r(y, model.fit(X, y).predict(X))
    assert evaluate(model, X, y).report(r)["r"].estimate == pytest.approx(expected, abs=0.06)
