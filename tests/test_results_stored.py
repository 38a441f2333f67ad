"""Dicts, transformations and the methods text, over every kind of result."""

import json
import math
import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, LeaveOneGroupOut, TimeSeriesSplit, cross_validate
from sklearn.naive_bayes import GaussianNB

import skboot
from skboot import Comparison, Evaluation, Interval, Report, bootstrap_statistic

X, Y = make_classification(120, 5, random_state=0)
SITES = np.arange(120) % 12
OLD = json.loads((Path(__file__).parent / "data" / "stored-0.1.0.json").read_text())
pytestmark = pytest.mark.filterwarnings("ignore::skboot.BootstrapWarning")


def fitted(model=None, **options):
    return Evaluation.from_estimator(model or GaussianNB(), X, Y, random_state=0, **options)


def reloaded(result):
    return type(result).from_dict(json.loads(json.dumps(result.to_dict(), allow_nan=False)))


@pytest.fixture(scope="module")
def comparison():
    frozen = FrozenEstimator(LogisticRegression().fit(X[:30], Y[:30]))
    return fitted(
        {"a": GaussianNB(), 2: GaussianNB(var_smoothing=1), "old": frozen}, n_fits=25
    ).compare()


def test_dicts_round_trip(comparison):
    one_sided = comparison.difference("a", 2, alternative="noninferior", margin=0.02)
    for result in (
        comparison,
        comparison["a"],
        comparison["a"].transform(np.exp),
        one_sided,
        one_sided["accuracy"],
        one_sided["accuracy"].transform(lambda x: 1 - x),
        comparison["a"].evaluation.subgroups({"u": X[:, 0] > 0, "v": SITES % 2}),
        fitted(cv=LeaveOneGroupOut(), groups=SITES % 4).subgroups(SITES % 4),
        bootstrap_statistic(X, lambda x: x.mean(0)[None], n_resamples=50, random_state=0),
        Evaluation.from_predictions(
            Y, y_score={"a": 0.2 + Y * X[:, 0] ** 2 / 30 + SITES / 40, "b": SITES / 13 + 0.01}
        ).compare("oe_ratio"),
    ):
        loaded = reloaded(result)
        assert type(loaded) is type(result) and loaded == result
        assert loaded.to_dict() == result.to_dict() and str(loaded) == str(result)
        assert loaded.to_frame().equals(result.to_frame())
        assert pickle.loads(pickle.dumps(loaded)) == loaded
        with pytest.raises(ValueError, match="loaded from a dict"):
            loaded.at_level(0.8)
    loaded = reloaded(comparison)
    assert loaded.corrected_best == comparison.corrected_best
    assert loaded["a"].to_dict() == comparison["a"].to_dict()
    with pytest.raises(ValueError, match="a new difference"):
        loaded.difference("a", 2)


@pytest.mark.parametrize(("kind", "stored"), OLD)
def test_released_dicts_lose_nothing(kind, stored):
    loaded = getattr(skboot, kind).from_dict(stored)
    assert loaded.to_dict() == stored and "estimate" in str(loaded)


def test_released_dicts_answer():
    report, comparison, one_sided, interval = (getattr(skboot, k).from_dict(d) for k, d in OLD)
    assert list(report["roc_auc"].details) == ["out_of_bag"] and "0.1.0" in report.methods_text()
    assert (comparison.best, comparison.tied) == ("bayes", ("bayes",))
    assert comparison["stump"]["brier_score"].estimate > 0
    assert one_sided["roc_auc"].high == math.inf and len(interval.distribution) == 40


def test_the_wrong_dict_is_refused():
    with pytest.raises(ValueError, match=r"Use Comparison\.from_dict"):
        Report.from_dict(OLD[1][1])
    with pytest.raises(ValueError, match="'confidence_level'"):
        Interval.from_dict({"estimate": 1})
    with pytest.raises(TypeError, match=r"json\.loads"):
        Comparison.from_dict("{}")


def test_transform(comparison):
    gain = comparison.difference("a", 2, alternative="greater")["accuracy"]
    ratio = gain.transform(lambda x: math.exp(-x))
    assert (ratio.low, ratio.high) == (0, math.exp(-gain.low))
    assert (ratio.pvalue, ratio.null_value, ratio.alternative) == (gain.pvalue, 1, "less")
    assert ratio.standard_error == pytest.approx(ratio.estimate * gain.standard_error)
    copy = pickle.loads(pickle.dumps(ratio))
    assert copy == ratio and copy.at_level(0.8).high == math.exp(-gain.at_level(0.8).low)
    assert reloaded(gain).transform(lambda x: math.exp(-x)).high == ratio.high

    about_zero = bootstrap_statistic(np.arange(-20.0, 22), np.mean, random_state=0)
    for function in np.square, np.log, math.sqrt, lambda x: 1 / x, lambda x: 1.0:
        with pytest.raises(ValueError, match="function is"):
            about_zero.transform(function)
    with pytest.raises(ValueError, match="not monotone"):
        about_zero.at_level(0.05).transform(lambda x: (x - 2) ** 2).at_level(0.95)


def test_default_tables_show_positive_losses(comparison):
    report = comparison["a"]
    negative, positive = report["neg_brier_score"], report["brier_score"]
    assert (positive.low, positive.high) == (-negative.high, -negative.low)
    assert list(report)[-1] == "neg_brier_score" and "brier_score" not in report
    for result in report, comparison, report.transform(lambda x: 100 * x):
        for text in str(result), result._repr_html_(), result.to_markdown(), result.to_latex():
            assert "brier" in text and "neg" not in text
    assert "brier_score (lower is better" in str(comparison)
    assert "neg_brier_score" in str(report.evaluation.report("neg_brier_score"))
    assert "neg_brier_score" in str(report.transform(np.exp))


def test_a_frozen_model_is_not_said_to_be_trained(comparison):
    assert "not trained" in comparison["old"].description
    assert "old: Score of the frozen model" in str(comparison)
    assert "Frozen models (old)" in comparison.difference("a", "old").methods_text()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["2 repeats of stratified 10-fold", "20 bootstrap resamples of 120 rows", "40 fits"]),
        ({"groups": SITES, "sample_weight": SITES + 1}, ["12 groups", "weighted"]),
        ({"cv": 8, "method": ".632+", "pos_label": 0}, [".632+", "positive class was 0"]),
        ({"cv": skboot.StratifiedBootstrapSplit(20), "method": "percentile"}, ["stratified by y"]),
        ({"cv": KFold(4)}, ["4 cross-validation splits", "KFold", "Nadeau"]),
        ({"cv": TimeSeriesSplit(3)}, ["3 rolling-origin", "blocks"]),
        ({"cv": 5, "X_test": X[:50], "y_test": Y[:50]}, ["test set of 50 rows", "5 resamples"]),
    ],
)
def test_methods_text_follows_the_call(options, expected):
    report = fitted(**options).report("accuracy").at_level(0.9)
    text = report.methods_text()
    assert [each for each in [*expected, "90%", skboot.__version__] if each not in text] == []
    assert reloaded(report).methods_text() == text
    assert pickle.loads(pickle.dumps(report)).methods_text() == text


def test_methods_text_of_other_calls(comparison):
    tested = Evaluation.from_predictions(Y, X[:, 0] > 0, strata=Y, n_resamples=100)
    wrapper = skboot.BootstrapEstimator(LogisticRegression(), cv=5, random_state=0).fit(X, Y)
    scorer, cv = skboot.BootstrapScorer("accuracy"), KFold(3)
    scores = cross_validate(GaussianNB(), X, Y, cv=cv, scoring=scorer)
    for report, expected in [
        (tested.report(), "100 resamples of 120 rows within strata"),
        (tested.subset(SITES < 6).report(), "subset of 60 rows"),
        (tested.subgroups(SITES % 2).difference(0, 1), "MOVER"),
        (wrapper.coef_intervals_.transform(np.exp), "transformed by exp"),
        (scorer.aggregate(scores, cv), "3 cross-validation splits"),
        (bootstrap_statistic(X, lambda x: x.mean(0), block_size=4, n_resamples=50), "blocks of 4"),
        (comparison.difference("a", 2), "all pairs of 3 models"),
        (comparison.difference("a", 2, adjust=False), "No adjustment"),
    ]:
        assert expected in report.methods_text()
