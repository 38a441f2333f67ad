"""How much evidence there is, and what is said when there is too little."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from skboot import (
    BootstrapScorer,
    BootstrapSplit,
    BootstrapWarning,
    Evaluation,
    bootstrap_predictions,
    bootstrap_statistic,
    compare_estimators,
    compare_predictions,
)
from skboot._sampling.evidence import evidence_of
from skboot._sampling.schemes import Blocks, Units

MAE = "mean_absolute_error"
QUICK = {"n_resamples": 300, "random_state": 0}
REASON = "(?i)too few|whole range"


def facts(evidence):
    return evidence.units, evidence.df, evidence.shrinkage


@pytest.mark.parametrize("weights", [None, np.full(10, 1e-12), np.full(10, 7.0)])
def test_equal_rows_count_in_full(weights):
    evidence = evidence_of(Units(10), weights)
    assert facts(evidence) == approx((10, 9, 0.9))
    assert not evidence.is_uneven and not evidence.is_lacking


def test_weights_and_groups_follow_one_rule():
    # Shares of 1/2, 1/4 and 1/4 have squares that sum to 3/8, and cubes that sum to 5/32.
    expected = approx((8 / 3, 5 / 3, 1 - 2 * (5 / 32) / (3 / 8) + 3 / 8))
    assert facts(evidence_of(Units(3), np.array([2.0, 1, 1]))) == expected
    assert facts(evidence_of(Units(4, np.array([0, 0, 1, 2])), None)) == expected
    assert (
        facts(evidence_of(Units(4, np.array([0, 1, 1, 2])), np.array([4.0, 1, 1, 2]))) == expected
    )


def test_rows_without_weight_are_no_evidence():
    assert facts(evidence_of(Units(10), np.repeat([1.0, 0], [4, 6]))) == approx((4, 3, 0.75))


def test_a_rare_class_sets_the_degrees_of_freedom():
    # Classes of 3 and 12 carry 4/5 and 1/5 of the variance.
    classes = np.repeat([1, 0], [3, 12])
    df, shrinkage = 1 / (0.8**2 / 2 + 0.2**2 / 11), 1 / (0.8 * 3 / 2 + 0.2 * 12 / 11)
    evidence = evidence_of(Units(15), None, classes == 1, classes)
    assert facts(evidence) == approx((3, df, shrinkage))
    assert evidence.df_of_all == 14


def test_strata_and_blocks_cost_evidence():
    assert facts(evidence_of(Units(12, strata=np.arange(12) % 3), None)) == approx((12, 9, 0.75))
    assert facts(evidence_of(Blocks(100, size=5), None)) == approx((20, 19, 0.91))


def test_one_positive_gives_the_whole_range(rng):
    y, risks = np.arange(101) == 0, {name: rng.random(101) for name in "ab"}
    with pytest.warns(BootstrapWarning, match=REASON):
        found = compare_predictions(y, y_score=risks, metrics="roc_auc", **QUICK)
    gap = found.difference("a", "b")["roc_auc"]
    assert (found["a"]["roc_auc"].low, found["a"]["roc_auc"].high) == (0, 1)
    assert (gap.low, gap.high) == (-1, 1) and np.isnan(gap.pvalue)


@pytest.mark.parametrize(
    "structure",
    [
        {"groups": np.maximum(np.arange(400) - 370, 0)},
        {"sample_weight": np.append(1e4, np.ones(399))},
    ],
    ids=["group", "weight"],
)
def test_one_dominant_unit_gives_the_whole_range(rng, structure):
    y, made = rng.normal(size=400), {name: rng.normal(size=400) for name in "ab"}
    with pytest.warns(BootstrapWarning, match=REASON):
        found = compare_predictions(y, made, metrics=MAE, **structure, **QUICK)
    assert (found["a"][MAE].low, found["a"][MAE].high) == (0, np.inf)
    assert np.isnan(found.difference("a", "b")[MAE].pvalue)


def test_a_dominant_group_gives_the_whole_range_with_refits(rng):
    X, y = rng.normal(size=(400, 2)), np.arange(400) % 2
    models, groups = {"a": GaussianNB(), "b": DummyClassifier()}, (np.arange(400) - 370).clip(0)
    with pytest.warns(BootstrapWarning, match=REASON):
        found = compare_estimators(
            models, X, y, groups=groups, scoring="accuracy", n_fits=25, random_state=0
        )
    assert (found["a"]["accuracy"].low, found["a"]["accuracy"].high) == (0, 1)
    assert np.isnan(found.difference("a", "b")["accuracy"].pvalue)


def test_a_dominant_group_gives_the_whole_range_of_a_statistic(rng):
    groups = (np.arange(400) - 370).clip(0)
    with pytest.warns(BootstrapWarning, match=REASON):
        found = bootstrap_statistic(rng.normal(size=400), np.mean, groups=groups, **QUICK)
    assert (found.low, found.high) == (-np.inf, np.inf)


@pytest.mark.parametrize("kind", ["roc", "decision"])
def test_a_dominant_group_gives_a_curve_the_whole_range(rng, kind):
    risk, groups = rng.random(400), (np.arange(400) - 370).clip(0)
    evaluation = Evaluation.from_predictions(
        rng.random(400) < risk, y_score=risk, groups=groups, **QUICK
    )
    with pytest.warns(BootstrapWarning, match=REASON):
        curve = evaluation.curve(kind)
    assert np.median(curve.high - curve.low) >= 1


@pytest.mark.filterwarnings("ignore::skboot.BootstrapWarning")
def test_one_positive_does_not_bound_the_precision_at_a_low_recall():
    # The other positives of the population may well outrank every negative.
    y, score = np.arange(101) == 50, np.arange(101.0)
    curve = Evaluation.from_predictions(y, y_score=score, **QUICK).curve("precision_recall")
    assert curve.high[0] > 0.9


@pytest.mark.parametrize(("metric", "power"), [(MAE, 1), ("mean_squared_error", 2)])
def test_the_upper_limit_allows_for_an_unseen_error(metric, power):
    # Even errors have no skew, so the gamma limit is the further one.
    errors = np.linspace(0.9, 1.1, 12) + 0.01
    found = bootstrap_predictions(errors, np.zeros(12), metrics=metric, random_state=0)[metric]
    losses = errors**power
    step = 1.7 * (losses.max() - losses.mean()) / 12
    mean, variance = losses.mean() + step, found.standard_error**2 * 12 / 11 + step**2
    assert found.standard_error == approx(losses.std() / np.sqrt(12), rel=0.05)
    assert found.high == approx(stats.gamma.ppf(0.975, mean**2 / variance, scale=variance / mean))


def test_a_clear_winner_needs_no_correction(rng):
    scores = {"good": rng.normal(3, size=100), "poor": rng.normal(size=100)}
    found = Evaluation.from_scores(scores, greater_is_better=True, **QUICK).compare()
    own, corrected = found["good"]["score"], found.corrected_best
    assert (corrected.estimate, corrected.low) == approx((own.estimate, own.low), abs=1e-3)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_correction_goes_against_the_direction_of_merit(rng, sign):
    scores = {i: sign * rng.normal(size=100) for i in range(15)}
    found = Evaluation.from_scores(scores, greater_is_better=sign > 0, **QUICK).compare()
    own, corrected = found[found.best]["score"], found.corrected_best
    assert sign * (own.estimate - corrected.estimate) > 0.03
    assert corrected.low < 0 < corrected.high
    assert corrected.high - corrected.low > own.high - own.low


def searched(X, y, seed):
    cv, scorer = BootstrapSplit(8, random_state=seed), BootstrapScorer("accuracy")
    tree, grid = DecisionTreeClassifier(max_features=1), {"random_state": range(15)}
    search = GridSearchCV(tree, grid, cv=cv, scoring=scorer, refit=False)
    return scorer.aggregate(search.fit(X, y))


def compared(X, y, seed):
    trees = {i: DecisionTreeClassifier(max_features=1, random_state=i) for i in range(15)}
    return compare_estimators(trees, X, y, scoring="accuracy", n_fits=25, random_state=seed)


@pytest.mark.parametrize("run", [searched, compared])
def test_the_best_of_equal_trees_on_noise_is_corrected_to_chance(run):
    best, corrected = [], []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        found = run(rng.normal(size=(100, 30)), rng.integers(2, size=100), seed)
        assert found.corrected_best.low < 0.5 < found.corrected_best.high
        best.append(found[found.best]["accuracy"].estimate)
        corrected.append(found.corrected_best_score)
    assert np.mean(corrected) == approx(0.5, abs=0.03)
    assert np.mean(best) > np.mean(corrected) + 0.01
