"""Metrics as users name them: with options, as their own functions, and as vectors."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import stats
from scipy.special import expit
from sklearn import metrics as sk
from sklearn.cluster import KMeans
from sklearn.datasets import load_diabetes, load_iris
from sklearn.linear_model import ElasticNet, LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, RadiusNeighborsClassifier

from skboot import (
    BootstrapScorer,
    BootstrapSplit,
    Evaluation,
    bootstrap_predictions,
    bootstrap_validate,
    make_metric,
)

pytestmark = pytest.mark.filterwarnings("ignore::skboot.BootstrapWarning")

on_test_set = partial(bootstrap_predictions, n_resamples=200, random_state=0)
with_refits = partial(bootstrap_validate, n_fits=25, random_state=0)
# The labels of the negative and the positive class.
LABELS = [("healthy", "cancer"), ("no", "yes"), (1, 2), (2, 1), (1, 0)]


def only(report):
    [interval] = report.values()
    return interval


def limits(interval):
    return interval.estimate, interval.low, interval.high


def width(interval):
    return interval.high - interval.low


def survival(event, time):
    return np.rec.fromarrays([np.asarray(event, bool), time], names="event,time")


def cost(y, y_pred, amount):
    return np.mean((y != y_pred) * amount)


# Values from other programs


@pytest.mark.parametrize(
    ("metric", "expected", "tolerance"),
    [
        ("oe_ratio", 0.9979975009, 1e-9),  # R
        (make_metric("net_benefit", threshold=0.1), 0.0182888889, 1e-9),
        (make_metric("net_benefit", threshold=0.3), 0.0104, 1e-9),
        (make_metric("sensitivity", at_specificity=0.9), 0.8378378378, 1e-9),  # pROC 1.19.1
        ("ici", 0.0017, 0.002),  # rms 8.1.1, whose smoother differs
        ("e90", 0.0055, 0.002),
    ],
)
def test_known_values_on_default(metric, expected, tolerance, isl):
    data = isl("Default")
    risk = expit(-10.65 + 0.0055 * data.balance)
    found = only(on_test_set(data.default == "Yes", y_score=risk, metrics=metric))
    assert found.estimate == pytest.approx(expected, abs=tolerance)
    assert found.low <= found.estimate < found.high


def test_known_values_on_brain_cancer(isl):
    data = isl("BrainCancer")
    metrics = {
        "c": "concordance_index",
        "auc": make_metric("roc_auc", horizon=24),
        "brier": make_metric("brier_score", horizon=24),
    }
    y = survival(data.status, data.time)
    report = on_test_set(y, y_score=data.gtv / 40, metrics=metrics, n_resamples=2000)
    # R's survival 3.8 for the concordance, and scikit-survival 0.28 for the others.
    expected = [0.6349287169, 0.61180098, 0.22680416]
    assert [each.estimate for each in report.values()] == pytest.approx(expected, abs=1e-8)
    assert report["c"].standard_error == pytest.approx(0.0533, rel=0.07)


# Scorers with refits


@pytest.mark.parametrize(
    "correlation",
    [
        lambda a, b: np.corrcoef(a, b)[0, 1],
        lambda a, b: (
            stats.rankdata(a) @ stats.zscore(stats.rankdata(b)) / len(a) / stats.rankdata(a).std()
        ),
    ],
)
def test_a_correlation_of_a_penalised_model_is_not_spoilt_by_pooling(correlation):
    X, y = load_diabetes(return_X_y=True)
    scorer = sk.make_scorer(correlation)
    found = only(with_refits(ElasticNet(), X, y, scoring=scorer))
    # So strong a penalty leaves no optimism, and a mean over small folds would be biased.
    expected = scorer(ElasticNet().fit(X, y), X, y)
    assert found.estimate == pytest.approx(expected, abs=0.03)


def test_cluster_labels_of_different_fits_are_not_mixed():
    X, y = load_iris(return_X_y=True)
    found = only(with_refits(KMeans(3, random_state=0), X, y, scoring="adjusted_rand_score"))
    assert found.estimate == pytest.approx(0.73, abs=0.05)


@pytest.mark.parametrize("method", ["auto", ".632", ".632+", "optimism"])
def test_a_sum_is_the_mean_times_the_rows(method, binary):
    def total(y, y_pred):
        return np.sum(5 * (y > y_pred) + (y < y_pred))

    scoring = {
        "sum": sk.make_scorer(total, greater_is_better=False),
        "mean": sk.make_scorer(lambda y, p: total(y, p) / len(y), greater_is_better=False),
    }
    report = with_refits(GaussianNB(), *binary, scoring=scoring, method=method)
    assert limits(report["sum"]) == pytest.approx(120 * np.array(limits(report["mean"])), rel=0.05)


def test_limits_stay_within_declared_bounds(binary, regression):
    def found_early(y, p):
        return np.mean(p[y == 1] > 0.03)

    def worst_tenth(y, y_pred):
        return -np.mean(np.maximum(y - y_pred - 1.8, 0))

    share = make_metric(found_early, response="predict_proba", bounds=(0, 1))
    found = only(with_refits(GaussianNB(), *binary, scoring=share))
    assert 0 < found.low < found.estimate <= found.high <= 1
    negated = make_metric(worst_tenth, bounds=(None, 0))
    found = only(with_refits(LinearRegression(), *regression, scoring=negated))
    assert found.low < found.estimate < found.high <= 0


def test_a_scorer_may_read_the_index_or_return_a_dict(binary):
    X, y = pd.DataFrame(binary[0]), pd.Series(binary[1], index=np.arange(120) + 1000)
    X.index = y.index

    def of_even_rows(model, X, y):
        return (model.predict(X) == y)[y.index % 2 == 0].mean()

    def both(model, X, y):
        hits = model.predict(X) == y
        return {"right": hits.mean(), "wrong": 1 - hits.mean()}

    report = with_refits(GaussianNB(), X, y, scoring=[of_even_rows, both, "accuracy"])
    expected = cross_val_score(GaussianNB(), X, y, scoring=of_even_rows).mean()
    assert report["of_even_rows"].estimate == pytest.approx(expected, abs=0.05)
    assert report["right"].estimate == pytest.approx(report["accuracy"].estimate, abs=0.005)
    assert report["right"].estimate + report["wrong"].estimate == pytest.approx(1)


@pytest.mark.parametrize("function", [lambda y, p: np.mean(y == p), sk.f1_score, cost])
def test_a_metric_in_place_of_a_scorer_points_to_make_metric(function, binary):
    with pytest.raises(ValueError, match="make_metric"):
        with_refits(GaussianNB(), *binary, scoring=function)


def test_a_predicted_label_outside_y_is_an_error(binary):
    X, y = binary
    model, folds = RadiusNeighborsClassifier(0.7, outlier_label=-1), KFold(10)
    with pytest.warns(UserWarning, match="Outlier label"):
        expected = cross_val_score(model, X, y, cv=folds).mean()
        found = only(with_refits(model, X, y, scoring="accuracy"))
    assert found.estimate == pytest.approx(expected, abs=0.03)
    predicted = np.where(np.arange(120) < 30, -1, y)
    assert only(on_test_set(y, predicted, metrics="accuracy")).estimate == 0.75


# The positive class


def mean_risk_of_events(y, y_prob):
    return y_prob[y == 1].mean()


@pytest.mark.parametrize("labels", LABELS)
def test_every_metric_scores_the_named_class(labels, scored):
    metrics = {
        "auc": partial(sk.roc_auc_score, max_fpr=1.0),
        "ratio": "positive_likelihood_ratio",
        "intercept": "calibration_intercept",
        "f1": sk.f1_score,
        "f2": make_metric(sk.fbeta_score, beta=2),
        "own": mean_risk_of_events,
        "cut": make_metric("precision", threshold=0.3),
        "oe": "oe_ratio",
    }
    (y, predicted, risk), names = scored, np.array(labels)
    ask = partial(on_test_set, y_score=risk, metrics=metrics, n_resamples=20)
    report, coded = ask(names[y], names[predicted], pos_label=labels[1]), ask(y, predicted)
    for name in metrics:
        assert report[name].estimate == pytest.approx(coded[name].estimate), name
    assert f"The positive class is {labels[1]!r}" in str(report)


@pytest.mark.parametrize("labels", LABELS[:3])
def test_a_scorer_of_probabilities_scores_the_named_class(labels, binary):
    X, y = binary
    scorer = sk.make_scorer(mean_risk_of_events, response_method="predict_proba")
    named = with_refits(GaussianNB(), X, np.array(labels)[y], scoring=scorer, pos_label=labels[1])
    coded = with_refits(GaussianNB(), X, y, scoring=scorer)
    assert only(named).estimate == pytest.approx(only(coded).estimate, abs=0.02)


@pytest.mark.parametrize("labels", LABELS)
def test_a_list_of_labels_does_not_turn_the_scores_round(labels, binary):
    X, y, known = binary[0], np.array(labels)[binary[1]], sorted(labels)
    scoring = {
        "name": "log_loss",
        "option": make_metric("log_loss", labels=known),
        "function": make_metric(partial(sk.log_loss, labels=known)),
        "scorer": sk.make_scorer(sk.log_loss, response_method="predict_proba", labels=known),
    }
    report = with_refits(GaussianNB(), X, y, scoring=scoring, pos_label=labels[1], method=".632")
    estimates = [each.estimate for each in report.values()]
    assert estimates == pytest.approx([estimates[0]] * 4, abs=0.01)


def test_net_benefit_for_each_class(scored):
    y, _, risk = scored
    report = on_test_set(
        y, y_score=risk, metrics=make_metric("net_benefit", threshold=0.2, average=None)
    )
    expected = [
        np.mean((p >= 0.2) * np.where(y == c, 1, -0.25)) for c, p in enumerate([1 - risk, risk])
    ]
    assert [each.estimate for each in report.values()] == pytest.approx(expected)


@pytest.mark.parametrize("metric", ["calibration_intercept", "oe_ratio", mean_risk_of_events])
def test_text_labels_need_a_positive_class(metric, scored):
    y, _, risk = scored
    with pytest.raises(ValueError, match="pos_label"):
        on_test_set(np.array(["ill", "well"])[y], y_score=risk, metrics=metric)


def test_labels_1_and_2_have_one_positive_class_and_it_is_named(scored):
    y, predicted = scored[0] + 1, scored[1] + 1
    report = on_test_set(y, predicted, metrics={"function": sk.f1_score, "name": "f1"})
    [positive] = [c for c in (1, 2) if f"The positive class is {c}" in str(report)]
    expected = sk.f1_score(y, predicted, pos_label=positive)
    assert [each.estimate for each in report.values()] == pytest.approx([expected] * 2)


# What a function is given


def test_a_function_gets_the_response_that_it_needs_or_is_asked(scored):
    y, predicted, risk = scored
    ask = partial(on_test_set, y, predicted, y_score=8 * risk - 4)
    assert only(ask(metrics=sk.hinge_loss)).estimate == pytest.approx(
        sk.hinge_loss(y, 8 * risk - 4)
    )
    with pytest.raises(ValueError, match="response="):
        ask(metrics=lambda y, s: np.mean(y * s))
    declared = make_metric(lambda y, s: np.mean(y * s), response="decision_function")
    assert only(ask(metrics=declared)).estimate == pytest.approx(np.mean(y * (8 * risk - 4)))


def test_a_column_from_outside_must_come_as_metadata(scored, rng):
    (y, predicted, _), amount = scored, rng.exponential(100, 120)
    with pytest.raises(ValueError, match="metadata"):
        on_test_set(y, predicted, metrics=lambda y, p: cost(y, p, amount))
    with pytest.raises(ValueError, match="metadata"):
        on_test_set(y, predicted, metrics=cost)
    found = only(on_test_set(y, predicted, metrics=cost, metadata={"amount": amount}))
    losses = (y != predicted) * amount
    assert found.estimate == pytest.approx(losses.mean())
    assert found.standard_error == pytest.approx(stats.sem(losses), rel=0.15)


def test_weights_groups_and_metadata_reach_a_function(scored, rng):
    def weighted_cost(y, y_pred, amount, sample_weight):
        return np.average((y != y_pred) * amount, weights=sample_weight)

    y, predicted, amount, weights = *scored[:2], *rng.uniform(1, 3, (2, 120))
    once = np.arange(120)
    found = [
        only(
            on_test_set(
                y[rows],
                predicted[rows],
                metrics=weighted_cost,
                metadata={"amount": amount[rows]},
                sample_weight=weights[rows],
                groups=rows,
            )
        )
        for rows in (once, once.repeat(3))
    ]
    assert found[0].estimate == pytest.approx(weighted_cost(y, predicted, amount, weights))
    assert found[1].standard_error == pytest.approx(found[0].standard_error, rel=0.1)


def test_blocks_keep_the_rows_in_order(rng):
    def same_direction(y, y_pred):
        return np.mean(np.sign(np.diff(y)) == np.sign(np.diff(y_pred)))

    y = rng.normal(size=400).cumsum()
    predicted = y + rng.normal(0, 0.6, 400)
    found = only(on_test_set(y, predicted, metrics=same_direction, block_size=20))
    assert found.estimate == pytest.approx(same_direction(y, predicted))
    assert 0.02 < found.estimate - found.low < 0.08
    assert 0.02 < found.high - found.estimate < 0.08


def test_token_lists_are_resampled_as_rows(rng):
    def error_rate(y, y_pred):
        wrong = sum(len(set(a) - set(b)) for a, b in zip(y, y_pred, strict=True))
        return wrong / sum(map(len, y))

    y = [list("abcdef"[:size]) for size in rng.integers(2, 7, 60)]
    predicted = [tokens[rng.integers(2) :] for tokens in y]
    found = only(on_test_set(y, predicted, metrics=error_rate))
    assert found.low < found.estimate == pytest.approx(error_rate(y, predicted))
    assert found.estimate < found.high


# Which way is better


def best_by(evaluation, metric):
    """None if it asks for the direction."""
    try:
        return evaluation.compare(metric).best
    except ValueError as error:
        assert "greater_is_better" in str(error)
        return None


def profit(y, y_pred):
    return np.sum(y_pred * (7 * y - 2))


def concordance(y, risk):
    pairs = (y["time"][:, None] < y["time"]) & y["event"][:, None]
    return (risk[:, None] > risk)[pairs].mean()


def test_the_worse_model_is_never_best(scored, rng):
    build = partial(Evaluation.from_predictions, n_resamples=100, random_state=0)
    y, predicted, risk = scored
    labels = build(y, {"bad": rng.permutation(predicted), "good": predicted})
    assert best_by(labels, profit) == "good"
    assert best_by(labels, lambda y, p: -profit(y, p)) == "good"

    risks = {"bad": rng.permutation(risk), "good": risk}
    times = build(survival(rng.random(120) < 0.7, rng.exponential(1 / risk**2)), y_score=risks)
    assert best_by(times, concordance) in ("good", None)
    assert best_by(times, make_metric(concordance, greater_is_better=True)) == "good"

    given = build(y, y_score={"bad": risk / 2, "good": risk})
    assert best_by(given, lambda y, s: s.mean()) is None


def test_a_users_loss_keeps_its_sign_whatever_its_name(regression):
    def log_loss(y, y_pred):
        return np.log(np.mean((y - y_pred) ** 2) / 100)

    scorer = sk.make_scorer(log_loss, greater_is_better=False)
    ours, theirs = (
        GridSearchCV(ElasticNet(), {"alpha": [3, 0.01]}, scoring=each, cv=3).fit(*regression)
        for each in (BootstrapScorer(scorer), scorer)
    )
    assert ours.best_params_ == theirs.best_params_ == {"alpha": 0.01}
    assert ours.best_score_ == pytest.approx(theirs.best_score_)


@pytest.mark.parametrize("wrap", [BootstrapScorer, make_metric])
def test_a_search_picks_the_slope_closest_to_one(wrap, binary):
    scorer = wrap("calibration_slope")
    search = GridSearchCV(LogisticRegression(), {"C": [1e-3, 1]}, scoring=scorer, cv=3)
    assert search.fit(*binary).best_params_ == {"C": 1}


# Extreme values


def test_likelihood_ratios_with_few_false_positives():
    y = np.repeat([1, 0], [30, 70])
    ask = partial(on_test_set, y, metrics="positive_likelihood_ratio", n_resamples=2000)
    one = only(ask(np.repeat([1, 0, 1, 0], [22, 8, 1, 69])))
    assert one.estimate == pytest.approx(22 / 30 * 70)
    assert 5 < one.low < 13 and one.high > 250
    none = only(ask(np.repeat([1, 0], [22, 78])))
    assert none.estimate == none.high == np.inf
    assert 5 < none.low < 30


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_log_loss_of_probabilities_that_reach_zero(dtype, scored):
    y, _, risk = scored
    risk = np.where(np.arange(120) < 5, 1 - y, risk).astype(dtype)
    found = only(on_test_set(y, y_score=risk, metrics="log_loss"))
    assert found.estimate == pytest.approx(sk.log_loss(y, risk), rel=1e-6)


@pytest.mark.parametrize("name", ["r2", "explained_variance"])
def test_a_constant_output_counts_as_in_scikit_learn(name, rng):
    y = np.column_stack([rng.normal(size=50), np.full(50, 0.5)])
    predicted = y + rng.normal(0, 0.1, y.shape)
    expected = getattr(sk, f"{name}_score")(y, predicted)
    assert only(on_test_set(y, predicted, metrics=name)).estimate == pytest.approx(expected)


@pytest.mark.parametrize("name", ["median_absolute_error", "mae", "rmse", "max_error"])
@pytest.mark.parametrize("size", [10, 200])  # so that they pass for classes, and for amounts
def test_unsigned_values_do_not_wrap_around(name, size, rng):
    y = rng.integers(size, size=100, dtype=np.uint8)
    assert only(on_test_set(y, y + 2, metrics=name)).estimate == 2


@pytest.mark.parametrize("name", ["accuracy", "f1_samples", "f1_micro", "recall_macro"])
def test_a_perfect_multilabel_score_has_an_interval(name, rng):
    y = np.column_stack([rng.integers(2, size=(40, 2)), np.ones(40, int)])
    found = only(on_test_set(y, y, metrics=name))
    assert found.estimate == found.high == 1
    assert 0.85 < found.low < 0.99
    assert name != "accuracy" or found.low == pytest.approx(0.91, abs=0.01)


# Options


@pytest.mark.parametrize(
    ("name", "options", "function", "of_scores"),
    [
        ("fbeta", {"beta": 2}, sk.fbeta_score, False),
        ("f1", {"average": "macro"}, sk.f1_score, False),
        ("f1", {"pos_label": 0}, sk.f1_score, False),
        ("precision", {"zero_division": 1}, sk.precision_score, False),
        ("balanced_accuracy", {"adjusted": True}, sk.balanced_accuracy_score, False),
        ("cohen_kappa", {"weights": "quadratic"}, sk.cohen_kappa_score, False),
        ("accuracy", {"normalize": False}, sk.accuracy_score, False),
        ("log_loss", {"normalize": False}, sk.log_loss, True),
        ("roc_auc", {"max_fpr": 0.2}, sk.roc_auc_score, True),
        ("top_k_accuracy", {"k": 1}, sk.top_k_accuracy_score, True),
    ],
)
def test_options_mean_what_they_do_in_scikit_learn(name, options, function, of_scores, scored):
    y, predicted, risk = scored
    metric = make_metric(name, **options)
    found = only(on_test_set(y, predicted, y_score=risk, metrics=metric, n_resamples=20))
    assert found.estimate == pytest.approx(function(y, risk if of_scores else predicted, **options))


@pytest.mark.parametrize("average", ["micro", "macro", "weighted", "samples"])
@pytest.mark.parametrize("name", ["roc_auc", "average_precision"])
def test_averages_of_rankings_over_labels(name, average, rng):
    y = rng.permuted(np.column_stack([np.ones(30), np.zeros(30), rng.random(30) < 0.4]), axis=1)
    score = expit(y + rng.normal(size=y.shape) + np.arange(3))
    metric = make_metric(name, average=average)
    found = only(on_test_set(y.astype(int), y_score=score, metrics=metric, n_resamples=10))
    assert found.estimate == pytest.approx(getattr(sk, f"{name}_score")(y, score, average=average))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("roc_auc_ovr", {"average": "micro"}),
        ("roc_auc", {"average": "micro"}),
        ("roc_auc", {"multi_class": "ovo"}),
        ("roc_auc", {"multi_class": "ovr", "average": "weighted"}),
    ],
)
def test_averages_of_rankings_over_classes(name, options, rng):
    y = rng.choice(3, 60, p=[0.6, 0.25, 0.15])
    proba = np.array([rng.dirichlet(1 + row) for row in np.eye(3)[y]])
    found = only(
        on_test_set(y, y_score=proba, metrics=make_metric(name, **options), n_resamples=10)
    )
    expected = sk.roc_auc_score(y, proba, **{"multi_class": "ovr", **options})
    assert found.estimate == pytest.approx(expected)


def test_a_list_of_thresholds_equals_each_alone(scored):
    y, risk, thresholds = scored[0], scored[2].round(1), [0.5, 0.2, 0.7]
    ask = partial(on_test_set, y, y_score=risk)
    report = ask(metrics=make_metric("f1", threshold=thresholds))
    for threshold in thresholds:
        found = report[f"f1(threshold={threshold})"]
        assert found.estimate == pytest.approx(sk.f1_score(y, risk >= threshold))
        alone = only(ask(metrics=make_metric("f1", threshold=threshold)))
        assert limits(found) == pytest.approx(limits(alone))
    named = ask(metrics=make_metric("f1", threshold=thresholds, name="cut"))
    assert list(named) == ["cut[0.5]", "cut[0.2]", "cut[0.7]"]


@pytest.mark.parametrize(
    ("metric", "options", "message"),
    [
        ("sensitivty", {}, "Did you mean 'sensitivity'"),
        ("recall", {"treshold": 0.1}, "no option 'treshold'"),
        ("recall", {"threshold": np.nan}, "threshold must be"),
        ("recall", {"threshold": []}, "threshold must be"),
        ("recall", {"at_specificity": 90}, "from 0 to 1"),
        ("recall", {"average": "mean"}, "average must be"),
        ("f1_macro", {"average": None}, "an average already"),
        ("recall", {"greater_is_better": False}, "its own direction"),
        ("recall", {"response": "predict_proba"}, "picks its own"),
        ("recall", {"name": ""}, "name must be text"),
        ("net_benefit", {"threshold": 1}, "below 1"),
        ("top_k_accuracy", {"k": 1.5}, "whole number"),
        ("mean_tweedie_deviance", {"power": 0.5}, "at most 0 or at least 1"),
        (cost, {"bounds": (1, 0)}, "bounds must be"),
        (cost, {"bounds": 1}, "bounds must be"),
        (cost, {"greater_is_better": "no"}, "True or False"),
        (cost, {"response": "proba"}, "response must be"),
        (cost, {"price": 3}, "no parameter 'price'"),
    ],
)
def test_make_metric_refuses(metric, options, message):
    with pytest.raises(ValueError, match=message):
        make_metric(metric, **options)


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        ("net_benefit", "needs threshold"),
        ("concordance_index", "does not suit"),
        (make_metric("roc_auc", horizon=3), "survival y"),
        (make_metric("roc_auc", threshold=0.5), "metric of predicted labels"),
        (make_metric("recall", threshold=0.5, at_specificity=0.9), "threshold"),
        (make_metric("recall", pos_label=7), "not among the labels"),
        (make_metric(profit, bounds=(0, 1)), "outside its bounds"),
    ],
)
def test_a_metric_that_does_not_suit_is_refused(metric, message, scored):
    with pytest.raises(ValueError, match=message):
        on_test_set(*scored[:2], y_score=scored[2], metrics=metric)


# As scikit-learn's scorers


@pytest.mark.parametrize(
    ("metric", "scorer"),
    [
        (make_metric("fbeta", beta=2), sk.make_scorer(sk.fbeta_score, beta=2)),
        (make_metric("recall", threshold=0.5), "recall"),
        (make_metric("brier"), "neg_brier_score"),
        (make_metric(profit), sk.make_scorer(profit)),
        (make_metric(sk.zero_one_loss), sk.make_scorer(sk.zero_one_loss, greater_is_better=False)),
    ],
)
def test_a_metric_is_a_scorer_and_pickles(metric, scorer, binary):
    scores = partial(cross_val_score, GaussianNB(), *binary, cv=3, error_score="raise")
    restored = pickle.loads(pickle.dumps(metric))
    assert scores(scoring=restored) == pytest.approx(scores(scoring=scorer))


def test_routing_brings_metadata_to_a_metric(binary, rng):
    amount, metric = rng.exponential(size=120), make_metric(cost, greater_is_better=False)
    with sklearn.config_context(enable_metadata_routing=True):
        theirs = sk.make_scorer(cost, greater_is_better=False).set_score_request(amount=True)
        scores = [
            cross_val_score(GaussianNB(), *binary, scoring=each, params={"amount": amount})
            for each in (theirs, metric, BootstrapScorer(metric))
        ]
    assert scores[1] == pytest.approx(scores[0])
    assert scores[2] == pytest.approx(scores[0])


def test_bootstrap_scorer_gives_each_entry(binary):
    with pytest.raises(ValueError, match="better in different directions"):
        BootstrapScorer(make_metric("confusion_matrix"))
    metric = make_metric("recall", average=None)
    scorer, model = BootstrapScorer(metric), GaussianNB().fit(*binary)
    assert scorer(model, *binary) == pytest.approx(metric(model, *binary))
    results = cross_validate(model, *binary, scoring=scorer, cv=BootstrapSplit(10, random_state=0))
    report = scorer.aggregate(results)
    assert list(report) == list(metric(model, *binary))
    assert all(each.estimate > 0 for each in report.values())


# Vectors


@pytest.fixture
def three_classes(rng):
    """Class "c" is predicted perfectly."""
    y = rng.choice(list("abc"), 90)
    return y, np.where((y != "c") & (rng.random(90) < 0.4), rng.choice(list("ab"), 90), y)


@pytest.mark.parametrize("name", ["recall", "precision", "f1"])
def test_each_class_gets_an_entry_and_a_perfect_one_an_interval(name, three_classes):
    function = getattr(sk, f"{name}_score")
    report = on_test_set(*three_classes, metrics=make_metric(name, average=None))
    assert list(report) == [f"{name}[{label}]" for label in "abc"]
    expected = function(*three_classes, average=None)
    assert [each.estimate for each in report.values()] == pytest.approx(expected)
    assert 0.8 < report[f"{name}[c]"].low < 0.97


@pytest.mark.parametrize("normalize", [None, "true", "pred", "all"])
def test_cells_of_a_confusion_matrix(normalize, three_classes, rng):
    weights, metric = rng.uniform(1, 2, 90), make_metric("confusion_matrix", normalize=normalize)
    report = on_test_set(*three_classes, metrics=metric, sample_weight=weights)
    expected = sk.confusion_matrix(*three_classes, normalize=normalize, sample_weight=weights)
    assert [each.estimate for each in report.values()] == pytest.approx(expected.ravel())
    assert all(0 <= each.low < each.high for each in report.values())


def test_a_function_may_return_a_vector_or_a_mapping(three_classes):
    def recalls(y, y_pred):
        return np.array([np.mean(y_pred[y == label] == label) for label in "abc"])

    def by_label(y, y_pred):
        return pd.Series(recalls(y, y_pred), list("abc"))

    report = on_test_set(*three_classes, metrics=[recalls, by_label])
    assert list(report) == ["recalls[0]", "recalls[1]", "recalls[2]", "a", "b", "c"]
    assert [each.estimate for each in report.values()] == [*recalls(*three_classes)] * 2
    assert 0.8 < report["c"].low < 0.97


def test_a_saved_multilabel_evaluation_answers_new_questions(rng, tmp_path):
    X = rng.normal(size=(80, 3))
    y = (X + rng.normal(0, 0.5, X.shape) > 0).astype(int)
    evaluation = Evaluation.from_estimator(KNeighborsClassifier(), X, y, n_fits=25, random_state=0)
    evaluation.save(tmp_path / "saved")
    metrics = [make_metric("recall", average=None), "recall_macro", "roc_auc"]
    report = Evaluation.load(tmp_path / "saved").report(metrics)
    assert report.to_dict() == evaluation.report(metrics).to_dict()
    each = [report[f"recall[{column}]"].estimate for column in range(3)]
    assert np.mean(each) == pytest.approx(report["recall_macro"].estimate, abs=0.005)


# Functions that restate a built-in metric


@pytest.mark.parametrize("refits", [False, True])
@pytest.mark.parametrize(
    ("built_in", "function"),
    [
        ("accuracy", lambda y, y_pred: np.mean(y == y_pred)),
        ("brier_score", lambda y, y_prob: np.mean((y - y_prob) ** 2)),
        ("roc_auc", lambda y, y_prob: np.mean(y_prob[y == 1, None] > y_prob[y == 0])),
        (make_metric("recall", threshold=0.3), lambda y, y_prob: np.mean(y_prob[y == 1] >= 0.3)),
        (make_metric("fbeta", beta=2), lambda y, pred: 5 * np.sum(y * pred) / np.sum(4 * y + pred)),
    ],
)
def test_a_restated_metric_gets_the_same_interval(built_in, function, refits, binary, scored):
    metrics = {"theirs": make_metric(function), "ours": built_in}
    if refits:
        report = with_refits(GaussianNB(), *binary, scoring=metrics)
    else:
        report = on_test_set(*scored[:2], y_score=scored[2], metrics=metrics, n_resamples=500)
    assert report["theirs"].estimate == pytest.approx(report["ours"].estimate)
    assert width(report["theirs"]) == pytest.approx(width(report["ours"]), rel=0.15)


# Scores that were given for each example


from_scores = partial(Evaluation.from_scores, greater_is_better=True, random_state=0)


def test_given_scores_get_the_interval_of_a_mean(rng):
    scores = rng.normal(size=200)
    found = only(from_scores(scores).report())
    assert found.estimate == pytest.approx(scores.mean())
    expected = stats.ttest_1samp(scores, 0).confidence_interval()
    assert (found.low, found.high) == pytest.approx(expected, abs=0.015)
    copied = from_scores(scores.repeat(4), groups=np.arange(200).repeat(4))
    assert width(only(copied.report())) == pytest.approx(width(found), rel=0.1)


@pytest.mark.parametrize("passes", [0, 37, 40])
def test_passes_get_the_interval_of_a_share(passes):
    found = only(from_scores(np.arange(40) < passes).report())
    expected = stats.binomtest(passes, 40).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(expected, abs=0.02)


def test_training_seeds_add_their_variance(rng):
    examples, runs = rng.normal(size=(200, 1)), rng.normal(0, 0.5, 6)
    found = only(from_scores(examples + runs).report())
    expected = np.hypot(stats.sem(examples[:, 0]), stats.sem(runs))
    assert found.standard_error == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize(("greater_is_better", "best"), [(True, "high"), (False, "low")])
def test_given_scores_are_compared_in_pairs(greater_is_better, best, rng):
    low, gain = rng.normal(size=100), rng.normal(0.1, 0.1, 100)
    evaluation = from_scores({"low": low, "high": low + gain}, greater_is_better=greater_is_better)
    comparison = evaluation.compare()
    assert comparison.best == best
    difference = only(comparison.difference("high", "low"))
    assert difference.standard_error == pytest.approx(stats.sem(gain), rel=0.1)


@pytest.mark.parametrize("scores", [[0.5, np.nan, 1], ["a", "b"], np.ones((4, 2, 2)), [1.0]])
def test_unusable_scores_are_refused(scores):
    with pytest.raises(ValueError, match=r"scores|at least 2 rows"):
        from_scores(scores)
