"""Tests in a metric's own direction, and comparisons of several loops' results."""

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.naive_bayes import GaussianNB

from skboot import BootstrapScorer, BootstrapSplit, Evaluation


@pytest.fixture
def evaluation():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=300)
    risks = {name: 0.2 * y + rng.uniform(0.05, 0.75, 300) for name in ("new", "old")}
    return Evaluation.from_predictions(y, y_score=risks, n_resamples=200, random_state=0)


def test_directions_and_margins(evaluation):
    comparison = evaluation.compare(["roc_auc", "brier_score"])

    def test(alternative, margin=None):
        return comparison.difference("new", "old", alternative=alternative, margin=margin)

    better = test("better")
    assert better["roc_auc"] == test("greater")["roc_auc"]
    assert better["brier_score"] == test("less")["brier_score"]
    # A margin at the limit has the p-value of the level.
    margins = {"roc_auc": -better["roc_auc"].low, "brier_score": better["brier_score"].high}
    assert [each.pvalue for each in test("noninferior", margins).values()] == pytest.approx(
        [0.05] * 2
    )
    for margin in None, -0.1, np.nan, True, {"roc_auc": 0.1}, {**margins, "f1": 0.1}:
        with pytest.raises(ValueError, match="margin must"):
            test("noninferior", margin)
    with pytest.raises(ValueError, match="no use"):
        test("better", 0.1)


def test_an_inner_best_value_has_no_direction(evaluation):
    with pytest.raises(ValueError, match="best at 1"):
        evaluation.compare("calibration_slope").difference("new", "old", alternative="better")


def test_aggregate_pairs_several_results():
    X, y = load_iris(return_X_y=True)
    scorer, cv = BootstrapScorer("neg_log_loss"), BootstrapSplit(20, random_state=0)

    def run(smoothing, cv, **options):
        model = GaussianNB(var_smoothing=smoothing)
        return cross_validate(model, X, y, cv=cv, scoring=scorer, **options)

    results = {"test_a": run(0.01, cv), "b": run(1, cv)}
    search = GridSearchCV(GaussianNB(), {"var_smoothing": [0.01, 1]}, scoring=scorer, cv=cv)
    expected = scorer.aggregate(search.fit(X, y)).difference(0, 1)
    assert scorer.aggregate(results, cv).difference("test_a", "b") == expected
    arrays = {"a": results["test_a"]["test_score"], "b": results["b"]["test_score"]}
    assert scorer.aggregate(arrays, cv).difference("a", "b") == expected

    apart = {i: run(1, BootstrapSplit(3, random_state=i), return_indices=True) for i in (0, 1)}
    for given, splitter, message in [
        (apart, None, "different rows"),
        ({"a": apart[0], "b": results["b"]}, cv, "numbers of splits"),
        (results, KFold(20, shuffle=True), "new splits"),
        ({"a": search, "b": results["b"]}, cv, "is a search"),
        ({"b": results["b"]}, cv, "at least two"),
    ]:
        with pytest.raises(ValueError, match=message):
            scorer.aggregate(given, splitter)
