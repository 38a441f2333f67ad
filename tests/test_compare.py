import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeRegressor

from skboot import (
    BlockBootstrapSplit,
    BootstrapScorer,
    BootstrapSplit,
    bootstrap_validate,
    compare_estimators,
    compare_predictions,
)

REFITS = [
    *({"method": method, "cv": 20} for method in ("percentile", ".632", ".632+", "optimism")),
    {"cv": 20, "n_fits": 40},
    {"cv": 20, "n_fits": 50, "groups": np.arange(100) // 4},
    {"cv": BootstrapSplit(20, test_size=0.4, random_state=0)},
    {"cv": BlockBootstrapSplit(20, random_state=0)},
    {"cv": KFold(5)},
]


def check_pair(comparison):
    """Models a and twin are identical, and b differs."""
    for metric, ab in comparison.difference("a", "b").items():
        ba = comparison.difference("b", "a")[metric]
        assert (ba.estimate, ba.low, ba.high, ba.pvalue) == pytest.approx(
            (-ab.estimate, -ab.high, -ab.low, ab.pvalue)
        )
        assert comparison.difference("a", "twin")[metric].pvalue == 1
        for adjust in True, False:
            for alternative in "two-sided", "greater", "less":
                found = comparison.difference("a", "b", alternative=alternative, adjust=adjust)[
                    metric
                ]
                assert 0 < found.pvalue <= 1
                for level in 0.8, 0.95, 0.999:
                    limits = found.at_level(level)
                    assert (found.pvalue < 1 - level) == (not limits.low <= 0 <= limits.high)


@pytest.mark.filterwarnings("ignore:method=.optimism. is too")  # the tree is all luck
@pytest.mark.parametrize("options", REFITS)
def test_refit_differences(options, regression):
    tree = DecisionTreeRegressor(max_depth=2, max_features=1)
    models = {"a": tree, "twin": tree, "b": Ridge()}
    options = {**options, "scoring": ["r2", "mae"], "random_state": 0}
    comparison = compare_estimators(models, *regression, **options)
    check_pair(comparison)
    assert comparison.best == comparison.ranking("mae").order[0] == "b"
    alone = bootstrap_validate(Ridge(), *regression, **options)["r2"]
    assert (comparison["b"]["r2"].low, comparison["b"]["r2"].high) == pytest.approx(
        (alone.low, alone.high), abs=1e-12
    )


@pytest.mark.parametrize("method", ["auto", "percentile", "basic", "normal", "logit", "bca"])
def test_prediction_differences(method, scored, rng):
    y, _, p = scored
    scores = {"a": p, "twin": p, "b": (p + rng.random(120)) / 2}
    labels = {name: score > 0.5 for name, score in scores.items()}
    check_pair(
        compare_predictions(
            y,
            labels,
            y_score=scores,
            metrics=["roc_auc", "f1", "neg_brier_score"],
            method=method,
            random_state=0,
        )
    )


def test_agreement_on_few_rows_is_not_certainty(scored):
    found = compare_predictions(scored[0], {"a": scored[1], "b": scored[1]}).difference("a", "b")[
        "accuracy"
    ]
    assert found.pvalue == 1
    assert found.high == -found.low > 2 / 120


def test_an_own_loss_is_ranked_as_a_loss(regression):
    X, y = regression
    predictions = {"poor": X[:, 2], "good": 2 * X[:, 0] + X[:, 1]}
    metrics = {"cubed": lambda a, b: np.mean(abs(a - b) ** 3), "corr": lambda a, b: a @ b / (a @ a)}
    comparison = compare_predictions(y, predictions, metrics=metrics, n_resamples=100)
    assert comparison.ranking("cubed").tied == comparison.ranking("corr").tied == ("good",)


def test_equal_models_tie_and_the_winner_is_corrected(rng):
    alarms, winners, corrected = [], [], []
    for seed in range(60):
        scores = dict(enumerate(rng.normal(size=(20, 100))))
        comparison = compare_predictions(
            np.arange(100) % 2,
            y_score=scores,
            metrics="roc_auc",
            n_resamples=200,
            random_state=seed,
        )
        alarms.append(len(comparison.tied) < 20)
        winners.append(comparison[comparison.best]["roc_auc"].estimate)
        corrected.append(comparison.corrected_best_score)
    assert sum(alarms) <= 7
    assert np.mean(winners) > 0.59
    assert np.mean(corrected) == pytest.approx(0.5, abs=0.015)


def test_a_clear_winner_keeps_its_score(regression):
    comparison = compare_estimators(
        {"mean": DummyRegressor(), "ridge": Ridge()}, *regression, cv=20
    )
    assert comparison.tied == ("ridge",)
    assert comparison.corrected_best_score == pytest.approx(comparison["ridge"]["r2"].estimate)


def test_adjustment_widens(scored, rng):
    scores = {name: scored[2] + rng.normal(0, 0.2, 120) for name in "abcde"}
    comparison = compare_predictions(scored[0], y_score=scores, metrics="roc_auc", random_state=0)
    family, alone = (
        comparison.difference("a", "b", adjust=each)["roc_auc"] for each in (True, False)
    )
    assert (family.high - family.low) / (alone.high - alone.low) == pytest.approx(
        2.73 / 1.96, rel=0.05
    )


def test_bad_input(regression):
    with pytest.raises(ValueError, match=r"y_pred\['b'\] has 1 rows"):
        compare_predictions([0, 1], {"a": [0, 1], "b": [0]})
    with pytest.raises(ValueError, match="at least two models"):
        compare_estimators({"a": Ridge()}, *regression)
    with pytest.raises(TypeError, match="dict from name"):
        compare_estimators([Ridge(), Ridge()], *regression)
    with pytest.raises(KeyError, match=r"No model is named 'c'.*\['a', 'b'\]"):
        compare_predictions([0, 1] * 5, {"a": [0, 1] * 5, "b": [1, 1] * 5}).difference("a", "c")


def test_distant_scores_are_tested_as_if_at_their_midpoint(rng):
    noise = rng.normal(0, 0.02, (2, 50))
    scores = noise - noise.mean(1, keepdims=True) + [[0.9], [0.5]]
    results = {f"split{i}_test_score": split for i, split in enumerate(scores.T)}
    results["params"] = [{"C": 1}, {"C": 2}]

    def error(metric):
        comparison = BootstrapScorer(metric).aggregate(results)
        return comparison.difference(*comparison)[metric].standard_error

    # R² has no lower bound, so it keeps the plain corrected error.
    assert error("roc_auc") / error("r2") == pytest.approx(np.sqrt(2 * 0.21 / (0.09 + 0.25)))
