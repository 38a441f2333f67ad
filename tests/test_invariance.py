"""The same data in another order, under other names or in other units gives the same answer."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import softmax
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneGroupOut, TimeSeriesSplit, cross_validate
from sklearn.naive_bayes import GaussianNB

from skboot import (
    BootstrapEstimator,
    BootstrapScorer,
    BootstrapSplit,
    Evaluation,
    bootstrap_predictions,
    bootstrap_statistic,
    bootstrap_validate,
    compare_estimators,
    compare_predictions,
    make_metric,
)

QUICK = {"n_resamples": 400, "random_state": 0}
REFITS = {"n_fits": 25, "random_state": 0}
KINDS = ["roc", "precision_recall", "calibration", "decision"]
BINARY = ["accuracy", "f1", "roc_auc", "average_precision", "log_loss", "calibration_slope", "ici"]
POWERS = {
    "mean_absolute_error": 1,
    "mean_squared_error": 2,
    "root_mean_squared_error": 1,
    "median_absolute_error": 1,
    "r2": 0,
    "pearson": 0,
    "spearman": 0,
}
MAE = "mean_absolute_error"
HALF = np.arange(120) % 2
scales = pytest.mark.parametrize("factor", [1e-12, 1e12])


def entries(result):
    """Every interval of a report or a comparison, with its metric."""
    if not hasattr(result, "difference"):
        return list(result.items())
    reports = [*result.values(), result.difference(*list(result)[:2])]
    return [entry for report in reports for entry in report.items()]


def check_equal(first, second, factor=1, powers=POWERS):
    for (name, a), (_, b) in zip(entries(first), entries(second), strict=True):
        unit = factor ** powers.get(name, 1)
        found = b.estimate / unit, b.low / unit, b.high / unit
        assert found == approx((a.estimate, a.low, a.high), rel=1e-5), name
        assert a.pvalue is None or b.pvalue == approx(a.pvalue, rel=1e-3), name


def check_close(first, second, fixed=True):
    for (name, a), (_, b) in zip(entries(first), entries(second), strict=True):
        noise = 4 * np.hypot(a.monte_carlo_error, b.monte_carlo_error) + 1e-9
        assert b.estimate == approx(a.estimate, abs=1e-7 if fixed else noise), name
        assert (b.low, b.high) == approx((a.low, a.high), abs=noise), name


def own_error(y, made):
    return np.mean(abs(y - made))


@pytest.mark.parametrize("structure", [None, "sample_weight", "groups", "strata"])
def test_permuted_rows_of_a_test_set(scored, rng, structure):
    y, called, risk = scored
    rival = (risk + rng.random(120)) / 2
    column = rng.uniform(1, 2, 120) if structure == "sample_weight" else np.arange(120) // 3

    def results(rows):
        options = {"metrics": BINARY, **QUICK, **({structure: column[rows]} if structure else {})}
        report = bootstrap_predictions(y[rows], called[rows], y_score=risk[rows], **options)
        options["metrics"], risks = BINARY[2:5], {"a": risk[rows], "b": rival[rows]}
        return (
            report,
            report.evaluation.subgroups(rows < 60, BINARY[:3]),
            compare_predictions(y[rows], y_score=risks, **options),
        )

    for pair in zip(results(np.arange(120)), results(rng.permutation(120)), strict=True):
        check_close(*pair)


@pytest.mark.parametrize("kind", KINDS)
def test_curves_with_rows_permuted_and_labels_renamed(scored, rng, kind):
    y, risk, rows = scored[0], scored[2].round(2), rng.permutation(120)
    first = Evaluation.from_predictions(y, y_score=risk, **QUICK).curve(kind)
    second = Evaluation.from_predictions(
        np.where(y, "ill", "well")[rows], y_score=risk[rows], pos_label="ill", **QUICK
    ).curve(kind)
    assert second.x == approx(first.x) and second.estimate == approx(first.estimate)
    assert abs(second.low - first.low).mean() < 0.015
    assert abs(second.high - first.high).mean() < 0.015


def test_permuted_rows_of_scores_and_statistics(rng):
    def results(x):
        return (
            Evaluation.from_scores(x, greater_is_better=True, **QUICK).report(),
            bootstrap_statistic(x, lambda x: {"mean": x.mean(), "sd": x.std()}, **QUICK),
        )

    x = rng.exponential(size=80)
    for pair in zip(results(x), results(rng.permutation(x)), strict=True):
        check_close(*pair)


def refitted(X, y, **options):
    """Every call that refits, on a regression."""
    models = {"line": LinearRegression(), "mean": DummyRegressor()}
    report = bootstrap_validate(models["line"], X, y, **REFITS, **options)
    scorer, cv = BootstrapScorer([MAE, "r2"]), BootstrapSplit(15, random_state=0)
    return (
        report,
        report.evaluation.subgroups(X[:, 2] > 0),
        compare_estimators(models, X, y, scoring=[MAE, "r2"], **REFITS),
        BootstrapEstimator(models["line"], scoring=MAE, **REFITS).fit(X, y).report_,
        scorer.aggregate(cross_validate(models["line"], X, y, scoring=scorer, cv=cv), cv=cv),
    )


def test_permuted_rows_with_refits(regression, rng):
    (X, y), rows = regression, rng.permutation(100)
    first, second = refitted(X, y, scoring=MAE), refitted(X[rows], y[rows], scoring=MAE)
    for pair in zip(first, second, strict=True):
        check_close(*pair, fixed=False)


@pytest.mark.parametrize("names", [("well", "ill"), ("no", "yes"), (2, 1), (-1, 1), (False, True)])
def test_renamed_labels_of_a_test_set(scored, names):
    def results(names):
        y, called = (np.array(names)[each] for each in scored[:2])
        options = {"metrics": BINARY, "pos_label": names[1], **QUICK}
        report = bootstrap_predictions(y, called, y_score=scored[2], **options)
        options["metrics"], rivals = BINARY[:2], {"a": called, "b": np.roll(called, 1)}
        found = compare_predictions(y, rivals, **options)
        return report, report.evaluation.subgroups(HALF, BINARY[:3]), found

    for pair in zip(results((0, 1)), results(names), strict=True):
        check_close(*pair)


def test_renamed_labels_with_refits(binary):
    def results(y, label):
        X, models = binary[0], {"a": GaussianNB(), "b": GaussianNB(var_smoothing=1)}
        options = {"scoring": BINARY[1:5], "pos_label": label, **REFITS}
        report = bootstrap_validate(models["a"], X, y, **options)
        scorer, cv = (
            BootstrapScorer(BINARY[1:5], pos_label=label),
            BootstrapSplit(9, random_state=0),
        )
        return (
            report,
            report.evaluation.subgroups(HALF),
            compare_estimators(models, X, y, **options),
            BootstrapEstimator(models["a"], **options).fit(X, y).report_,
            scorer.aggregate(cross_validate(models["a"], X, y, scoring=scorer, cv=cv), cv=cv),
        )

    renamed = np.where(binary[1], "ill", "well")
    for pair in zip(results(binary[1], 1), results(renamed, "ill"), strict=True):
        check_close(*pair, fixed=False)


@scales
@pytest.mark.parametrize("structure", [{}, {"groups": np.arange(100) // 2}, {"block_size": "auto"}])
def test_scaled_targets_of_a_test_set(regression, factor, structure):
    def results(factor):
        y, made, rival = factor * regression[1], *(2 * factor * regression[0][:, :2].T)
        own = make_metric(own_error, response="predict", greater_is_better=False)
        options = {"metrics": [*POWERS, own], **structure, "n_resamples": 100, "random_state": 0}
        found = compare_predictions(y, {"a": made, "b": rival}, **options)
        return found, found.evaluation["a"].subgroups(HALF[:100], [MAE, "r2"])

    for pair in zip(results(1), results(factor), strict=True):
        check_equal(*pair, factor)


@scales
def test_scaled_targets_with_refits(regression, factor):
    X, y = regression
    first, second = (refitted(X, y * each, scoring=list(POWERS)) for each in (1, factor))
    for pair in zip(first, second, strict=True):
        check_equal(*pair, factor)
    assert second[2].corrected_best.high / factor == approx(first[2].corrected_best.high)


@scales
@pytest.mark.filterwarnings("ignore:.*groups:skboot.BootstrapWarning")
def test_scaled_targets_of_sites_and_forecasts(regression, factor):
    def results(y):
        X, site, options = regression[0], np.arange(100) // 20, {"scoring": MAE, "random_state": 0}
        sites = Evaluation.from_estimator(
            LinearRegression(), X, y, groups=site, cv=LeaveOneGroupOut(), **options
        ).subgroups(site)
        rolling = bootstrap_validate(LinearRegression(), X, y, cv=TimeSeriesSplit(), **options)
        return sites, sites.overall, sites.new_site, rolling

    for pair in zip(results(regression[1]), results(factor * regression[1]), strict=True):
        check_equal(*pair, factor)


@scales
def test_scaled_scores_and_statistics(rng, factor):
    def results(x):
        scores = {"a": x[:, :2], "b": x[:, 2]}
        return (
            Evaluation.from_scores(scores, greater_is_better=True, **QUICK).compare(),
            bootstrap_statistic(x, lambda x: {"mean": x.mean(), "sd": x.std()}, **QUICK),
        )

    x = rng.exponential(size=(80, 3))
    for pair in zip(results(x), results(factor * x), strict=True):
        check_equal(*pair, factor)


@pytest.mark.parametrize("names", [["low", "medium", "high"], [1, 0, -1], ["well", "ill"]])
def test_score_columns_follow_their_names(rng, names):
    codes = np.arange(120) // 2 % len(names)
    risks = softmax(rng.normal(size=(120, len(names))) + np.eye(len(names))[codes], axis=1)
    y, frame = np.array(names)[codes], pd.DataFrame(risks, columns=names)
    options = {"metrics": ["roc_auc", "log_loss"], **QUICK}
    options |= {"pos_label": "ill"} if len(names) == 2 else {}

    def results(scores, **labels):
        report = bootstrap_predictions(y, y_score=scores, **labels, **options)
        rivals = {"a": scores, "b": scores[::-1]}
        found = compare_predictions(y, y_score=rivals, **labels, **options)
        return report, report.evaluation.subgroups(HALF), found

    first, turned = results(frame), names[1:] + names[:1]
    assert first[0]["log_loss"].estimate == approx(-np.log(risks[np.arange(120), codes]).mean())
    for second in (results(frame[turned]), results(frame[turned].to_numpy(), labels=turned)):
        for pair in zip(first, second, strict=True):
            check_equal(*pair)
