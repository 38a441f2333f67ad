"""Subgroups and sites."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import optimize, stats
from scipy.special import expit
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, LeaveOneGroupOut, cross_val_predict
from sklearn.naive_bayes import GaussianNB

from skboot import BootstrapWarning, Evaluation, make_metric

Z = stats.norm.ppf(0.975)
QUICK = {"n_resamples": 300, "random_state": 0}
SEX = np.array(["f", "m", "m"] * 40)
gaps_allowed = pytest.mark.filterwarnings("ignore::skboot.BootstrapWarning")


def numbers(interval):
    return interval.estimate, interval.low, interval.high


@pytest.fixture
def tested(scored):
    y, called, risk = scored
    return Evaluation.from_predictions(y, called, y_score=risk, **QUICK)


def test_students_in_default_match_proc(isl):
    data = isl("Default")
    risk = expit(-10.65 + 0.0055 * data.balance)
    evaluation = Evaluation.from_predictions(
        data.default, y_score=risk, pos_label="Yes", n_resamples=1000, random_state=0
    )
    found = evaluation.subgroups(data.student, "roc_auc")
    for name, auc, error in [("No", 0.949407554, 0.00629), ("Yes", 0.947909067, 0.00749)]:
        assert found[name]["roc_auc"].estimate == approx(auc, abs=1e-9)
        assert found[name]["roc_auc"].standard_error == approx(error, rel=0.08)
    assert found.difference("No", "Yes")["roc_auc"].pvalue == approx(0.878, abs=0.03)
    assert (found.n_rows, found.n_events) == ({"No": 7056, "Yes": 2944}, {"No": 206, "Yes": 127})


@pytest.mark.parametrize("method", ["auto", "percentile", "basic", "bca", "normal"])
def test_subgroups_of_a_test_set_equal_its_subsets(scored, rng, method):
    y, _, risk = scored
    weights = rng.uniform(0.5, 2, 120)
    evaluation = Evaluation.from_predictions(
        y, y_score=risk, sample_weight=weights, groups=np.arange(120) // 2, method=method, **QUICK
    )
    found = evaluation.subgroups(SEX, ["roc_auc", "brier_score"])
    assert found.overall.to_dict() == evaluation.report(["roc_auc", "brier_score"]).to_dict()
    for name in "fm":
        rows = name == SEX
        alone = evaluation.subset(rows).report(["roc_auc", "brier_score"])
        assert found[name].to_dict() == alone.to_dict()
        auc = roc_auc_score(y[rows], risk[rows], sample_weight=weights[rows])
        assert alone["roc_auc"].estimate == approx(auc)


@pytest.mark.parametrize(
    "options",
    [
        {"n_fits": 25},
        {"cv": KFold(4)},
        *({"cv": 12, "method": each} for each in ["percentile", ".632", ".632+", "optimism"]),
    ],
    ids=str,
)
def test_subgroups_of_refits_equal_subsets_and_survive_a_file(binary, options, tmp_path):
    evaluation = Evaluation.from_estimator(GaussianNB(), *binary, random_state=0, **options)
    found = evaluation.subgroups(SEX, "roc_auc")
    for name in "fm":
        assert found[name].to_dict() == evaluation.subset(name == SEX).report("roc_auc").to_dict()
    gap = found.difference("f", "m")["roc_auc"]
    assert gap.low < found["f"]["roc_auc"].estimate - found["m"]["roc_auc"].estimate < gap.high
    evaluation.save(tmp_path / "saved")
    loaded = Evaluation.load(tmp_path / "saved")
    assert loaded.subgroups(SEX, "roc_auc").to_dict() == found.to_dict()


def test_by_names_the_rows_of_a_fixed_test_set(binary):
    X, y = binary
    evaluation = Evaluation.from_estimator(
        GaussianNB(), X[:50], y[:50], X_test=X[50:], y_test=y[50:], cv=10, random_state=0
    )
    right = GaussianNB().fit(X[:50], y[:50]).predict(X[50:]) == y[50:]
    found = evaluation.subgroups(SEX[50:], "accuracy")
    assert found["f"]["accuracy"].estimate == approx(right[SEX[50:] == "f"].mean())
    with pytest.raises(ValueError, match="120 rows, but 70"):
        evaluation.subgroups(SEX)


def test_a_difference_has_the_mover_limits_of_two_jeffreys_intervals():
    called = np.repeat([1, 0, 1, 0], [18, 2, 30, 20])
    y = np.arange(70) % 2
    evaluation = Evaluation.from_predictions(y, np.where(called, y, 1 - y), **QUICK)
    gap = evaluation.subgroups(np.repeat(["a", "b"], [20, 50]), "accuracy").difference("a", "b")
    (low_a, high_a), (low_b, high_b) = (
        stats.beta.interval(0.95, *counts) for counts in [(18.5, 2.5), (30.5, 20.5)]
    )
    low, high = 0.3 - np.hypot(0.9 - low_a, high_b - 0.6), 0.3 + np.hypot(high_a - 0.9, 0.6 - low_b)
    assert numbers(gap["accuracy"]) == approx((0.3, low, high))
    assert gap["accuracy"].at_level(1 - gap["accuracy"].pvalue).low == approx(0, abs=1e-4)


def test_differences_hold_for_all_pairs_at_once(rng):
    y = np.arange(1000) % 2
    evaluation = Evaluation.from_predictions(y, rng.integers(2, size=1000), **QUICK)
    found = evaluation.subgroups(np.arange(1000) % 5, "accuracy")
    every, one = (found.difference(0, 1, adjust=each)["accuracy"] for each in (True, False))
    tukey = stats.studentized_range.ppf(0.95, 5, np.inf) / np.sqrt(2)
    assert (every.high - every.low) / (one.high - one.low) == approx(tukey / Z, rel=0.03)


def test_groups_that_span_subgroups_pair_them(rng):
    person = np.arange(200) // 2
    scores = rng.normal(size=100)[person] + 0.5 * rng.normal(size=200)
    evaluation = Evaluation.from_scores(scores, greater_is_better=True, groups=person, **QUICK)
    gap = evaluation.subgroups(["left", "right"] * 100).difference("left", "right")["score"]
    paired = stats.ttest_rel(scores[::2], scores[1::2]).confidence_interval()
    assert gap.high - gap.low == approx(paired.high - paired.low, rel=0.2)


@pytest.mark.parametrize(
    ("by", "names"),
    [
        (["b", None, "a"] * 40, ["a", "b", "missing"]),
        (np.array([2, np.nan, 1] * 40), [1, 2, "missing"]),
        (pd.Series([2, None, 1] * 40, dtype="Int64"), [1, 2, "missing"]),
        (pd.Series([True, None, False] * 40, dtype="boolean"), [False, True, "missing"]),
        (pd.Series(["b", None, "a"] * 40, dtype="string"), ["a", "b", "missing"]),
        (pd.Categorical(["a", None, "z"] * 40, ["z", "unused", "a"]), ["z", "a", "missing"]),
        (["missing", None, "a"] * 40, ["a", "missing", None]),
        (
            pd.DataFrame({"sex": ["m", "f", "f"] * 40, "age": [1, None, 2] * 40}),
            [("f", 2), ("m", 1), ("f", "missing")],
        ),
    ],
)
def test_missing_values_are_a_subgroup(scored, tested, by, names):
    found, right = tested.subgroups(by, "accuracy"), scored[0] == scored[1]
    assert set(found) == set(names)
    assert isinstance(by, pd.DataFrame) or list(found) == names
    for name, start in zip(names, [2, 0, 1], strict=True):
        assert found[name]["accuracy"].estimate == approx(right[start::3].mean())
    assert len(json.loads(json.dumps(found.to_dict()))) == len(found.to_frame()) == 3


def test_bins_and_dates_can_be_looked_up_by_the_values_passed(tested, rng):
    ages = pd.cut(rng.uniform(20, 80, 120), [20, 50, 80])
    dates = pd.Series(pd.to_datetime(["2020-01-01", "2021-01-01"] * 60))
    for by in (ages, dates, dates.dt.tz_localize("UTC"), dates.dt.to_period("Y")):
        found = tested.subgroups(by, "accuracy")
        assert found.n_rows[by[0]] == (by == by[0]).sum()


def test_large_codes_stay_apart_beside_a_missing_value(tested):
    by = pd.Series([2**60, 2**60 + 1, None] * 40, dtype="Int64")
    assert list(tested.subgroups(by, "accuracy")) == [2**60, 2**60 + 1, "missing"]


@pytest.mark.parametrize("refit", [False, True])
def test_a_subgroup_of_one_class_or_one_row_spoils_no_other(binary, tested, refit):
    X, y = binary
    if refit:
        tested = Evaluation.from_estimator(GaussianNB(), X, y, random_state=0)
    by = SEX.astype(object)
    by[np.flatnonzero(y == 0)[:8]], by[np.flatnonzero(y)[0]] = "healthy", "single"
    with pytest.warns(BootstrapWarning, match="'roc_auc' in healthy"):
        found = tested.subgroups(by, ["roc_auc", "accuracy"])
    assert np.isnan(found["healthy"]["roc_auc"].estimate)
    assert np.isnan(found.difference("f", "healthy")["roc_auc"].pvalue)
    assert not found["single"]["accuracy"].high - found["single"]["accuracy"].low < 0.8
    assert 0 < found.difference("f", "m")["roc_auc"].pvalue <= 1
    assert "single" in str(found)


@gaps_allowed
@pytest.mark.parametrize(
    "structure",
    [
        {},
        {"groups": np.arange(120) // 3},
        {"strata": np.arange(120) % 3},
        {"block_size": 10},
        {"block_size": "auto"},
        {"sample_weight": np.repeat([0.0, 1], [3, 117])},
    ],
    ids=lambda options: "".join(options),
)
def test_three_rows_give_no_sure_answer(rng, scored, structure):
    by = np.repeat(["few", "many"], [3, 117])
    y, made = rng.normal(size=(2, 120))
    for evaluation in (
        Evaluation.from_predictions(y, made, **structure, **QUICK),
        Evaluation.from_predictions(scored[0], scored[1], y_score=scored[2], **structure, **QUICK),
    ):
        found = evaluation.subgroups(by)
        for name, gap in found.difference("few", "many").items():
            few = found["few"][name]
            assert few.low != few.high, name
            assert not gap.pvalue < 0.001, name
            assert found["many"][name].low < found["many"][name].high


def test_own_functions_get_the_metadata_of_their_subgroup(scored, tested, rng):
    def cost(y, called, amount):
        return np.mean((y != called) * amount)

    amount, rows = rng.uniform(1, 9, 120), SEX == "f"
    metric = make_metric(cost, response="predict", greater_is_better=False)
    found = tested.subgroups(SEX, metric, metadata={"amount": amount})
    assert found["f"]["cost"].estimate == approx(
        cost(scored[0][rows], scored[1][rows], amount[rows])
    )


@gaps_allowed
def test_a_class_that_a_subgroup_lacks_keeps_its_entry():
    y = np.array(["a", "b", "c"] * 20 + ["b", "c"] * 30)
    called = np.where(np.arange(120) % 5, y, "b")
    evaluation = Evaluation.from_predictions(y, called, **QUICK)
    found = evaluation.subgroups(np.repeat([1, 2], 60), make_metric("recall", average=None))
    assert [each.estimate for each in found[2].values()] == approx([np.nan, 1, 0.8], nan_ok=True)


def test_survival_subgroups_have_their_own_censoring(isl):
    data = isl("BrainCancer")
    y = np.rec.fromarrays([data.status == 1, data.time], names="event,time")
    metrics = {"c": "concordance_index", "auc": make_metric("roc_auc", horizon=24)}
    found = Evaluation.from_predictions(y, y_score=data.gtv, **QUICK).subgroups(data.sex, metrics)
    rows = (data.sex == "Male").to_numpy()
    alone = Evaluation.from_predictions(y[rows], y_score=data.gtv[rows], **QUICK).report(metrics)
    for name in metrics:
        assert numbers(found["Male"][name]) == approx(numbers(alone[name]))
    assert found.n_events["Male"] == data.status[rows].sum()


def test_subgroups_name_no_winner_and_pickle_without_rows(tested):
    found = tested.subgroups(SEX, "accuracy")
    assert not hasattr(found, "best") and found.new_site is None
    copy = pickle.loads(pickle.dumps(found))
    assert copy.to_dict() == found.to_dict()
    assert copy.evaluation is None and copy["f"].evaluation is None


@pytest.fixture
def sites(rng):
    site = np.repeat(list("abcdef"), [20, 30, 40, 50, 60, 80])
    X = rng.normal(size=(280, 1))
    return X, X[:, 0] + rng.normal(size=280) + np.searchsorted(list("abcdef"), site) / 2, site


def by_site(model, X, y, site):
    return Evaluation.from_estimator(
        model, X, y, groups=site, cv=LeaveOneGroupOut(), random_state=0
    )


def paule_mandel(values, variances):
    def mean(between):
        return np.average(values, weights=1 / (variances + between))

    def excess(between):
        return ((values - mean(between)) ** 2 / (variances + between)).sum() - len(values) + 1

    between = optimize.brentq(excess, 0, 100) if excess(0) > 0 else 0
    return mean(between), between


@gaps_allowed
def test_sites_are_summarised_after_paule_and_mandel(sites):
    X, y, site = sites
    found = by_site(LinearRegression(), *sites).subgroups(site, "mean_absolute_error")
    errors = abs(
        y - cross_val_predict(LinearRegression(), X, y, groups=site, cv=LeaveOneGroupOut())
    )
    values, low, high = np.log([numbers(each["mean_absolute_error"]) for each in found.values()]).T
    assert np.exp(values) == approx([errors[site == name].mean() for name in found])
    mean, new = found.overall["mean_absolute_error"], found.new_site["mean_absolute_error"]
    centre, between = paule_mandel(values, ((high - low) / 2 / Z) ** 2)
    expected = np.exp(centre + between / 2)  # the mean of a lognormal
    assert mean.estimate == approx(expected, rel=1e-3)
    assert new.low < mean.low < expected < mean.high < new.high


@gaps_allowed
def test_a_site_with_two_events_counts_less(rng):
    site = np.repeat([1, 2, 3, 4, 5, 6], 100)
    y = np.where(site == 6, np.arange(600) >= 598, rng.random(600) < 0.4).astype(int)
    X = (rng.normal(size=600) + 1.5 * y)[:, None]
    X[598:, 0] = 0, 0.4
    found = by_site(GaussianNB(), X, y, site).subgroups(site, "roc_auc")
    aucs = [each["roc_auc"].estimate for each in found.values()]
    others = np.mean(aucs[:5])
    assert 0 < others - found.overall["roc_auc"].estimate < 0.75 * (others - np.mean(aucs))


@gaps_allowed
def test_only_whole_sites_get_a_summary(sites):
    # Regions hold several sites each, so they are ordinary subgroups.
    evaluation = by_site(LinearRegression(), *sites)
    assert evaluation.subgroups(sites[2] < "d", "r2").new_site is None
    assert evaluation.subset(sites[2] != "a").subgroups(sites[2][20:], "r2").new_site is not None


@gaps_allowed
def test_the_range_at_a_new_site_is_printed_and_follows_the_level(sites):
    found = by_site(LinearRegression(), *sites).subgroups(sites[2], "mean_absolute_error")
    assert "range at a new site" in str(found)
    wider = found.at_level(0.99).new_site["mean_absolute_error"]
    assert wider.high > found.new_site["mean_absolute_error"].high


def test_with_folds_the_overall_score_is_on_the_footing_of_its_subgroups(regression):
    evaluation = Evaluation.from_estimator(
        LinearRegression(), *regression, cv=KFold(20), random_state=0
    )
    found = evaluation.subgroups(["all"] * 100, "r2")
    assert found.overall["r2"].estimate == approx(found["all"]["r2"].estimate)


def test_names_that_print_alike_stay_apart_in_a_dict(tested):
    assert len(tested.subgroups([1, "1"] * 60, "accuracy").to_dict()) == 2


def test_a_subgroup_may_be_missing_from_some_folds():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 2))
    y = X[:, 0] + rng.normal(size=120) > 0
    evaluation = Evaluation.from_estimator(GaussianNB(), X, y, random_state=0)
    found = evaluation.subgroups(np.arange(120) // 15, "roc_auc")
    assert all(0 <= report["roc_auc"].low < report["roc_auc"].high for report in found.values())


def test_columns_of_one_name_are_refused():
    evaluation = Evaluation.from_predictions([0, 1] * 20, [0, 1, 1, 1] * 10)
    with pytest.raises(ValueError, match="same name"):
        evaluation.subgroups(pd.DataFrame(np.ones((40, 2)), columns=["a", "a"]))
