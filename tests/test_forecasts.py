"""Rolling-origin forecasts, and panels in blocks of dates."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import signal, stats
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import auc, r2_score, roc_auc_score
from sklearn.model_selection import TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB

from skboot import Evaluation, bootstrap_predictions, bootstrap_validate, compare_estimators

MAE = "mean_absolute_error"
DAY = np.arange(120).repeat(5)
DATES = pd.date_range("2020-12-01", periods=120)[DAY]


def width(interval):
    return interval.high - interval.low


def forecasts(cv, X, y):
    """The tested rows, and their forecasts."""
    splits = list(cv.split(X))
    made = [LinearRegression().fit(X[past], y[past]).predict(X[rows]) for past, rows in splits]
    return np.concatenate([rows for _, rows in splits]), np.concatenate(made)


def rolling(X, y, cv=None, **options):
    options = {"cv": cv or TimeSeriesSplit(5), "scoring": MAE, "random_state": 0, **options}
    return bootstrap_validate(LinearRegression(), X, y, **options)


@pytest.fixture
def series(rng):
    X = rng.normal(size=(300, 2))
    return X, X[:, 0] + rng.normal(size=300)


@pytest.fixture
def panel(rng):
    X = rng.normal(size=(600, 2))
    return X, X[:, 0] + rng.normal(size=120)[DAY] + 0.1 * rng.normal(size=600)


@pytest.mark.parametrize(
    "cv",
    [
        TimeSeriesSplit(5),
        TimeSeriesSplit(4, gap=7, max_train_size=50),
        TimeSeriesSplit(60, test_size=1),
    ],
)
def test_forecasts_are_pooled(series, cv):
    X, y = series
    rows, made = forecasts(cv, X, y)
    report, errors = rolling(X, y, cv, scoring=[MAE, "r2"]), abs(y[rows] - made)
    assert report[MAE].estimate == approx(errors.mean())
    assert report["r2"].estimate == approx(r2_score(y[rows], made))
    assert 0.8 < width(report[MAE]) / (2 * 1.96 * stats.sem(errors)) < 2  # blocks cost some width
    assert "forecasts" in report.description


def test_weights_count_in_the_pooled_score(series, rng):
    weights = rng.uniform(0.5, 2, 300)
    report = rolling(*series, sample_weight=weights)
    made = report.evaluation.to_frame()
    expected = np.average(abs(made.y_true - made.y_pred), weights=weights[made.row])
    assert report[MAE].estimate == approx(expected)


def test_errors_that_persist_widen_the_interval(rng):
    X, y = rng.normal(size=(600, 1)), signal.lfilter([1], [1, -0.9], rng.normal(size=600))
    rows, made = forecasts(TimeSeriesSplit(5), X, y)
    assert width(rolling(X, y)[MAE]) > 2 * 2 * 1.96 * stats.sem(abs(y[rows] - made))


@pytest.mark.parametrize(
    "dates",
    [DAY, DATES, DATES.tz_localize("UTC"), DATES.to_period("D"), DATES.date, DATES.astype(str)],
    ids=["numbers", "dates", "zoned", "periods", "objects", "text"],
)
def test_a_panel_has_the_evidence_of_its_dates(panel, dates):
    X, y = panel
    rows, made = forecasts(TimeSeriesSplit(5), X, y)
    daily, report = abs(y[rows] - made).reshape(-1, 5).mean(1), rolling(X, y, groups=dates)
    assert report[MAE].estimate == approx(daily.mean())
    assert 0.8 < width(report[MAE]) / (2 * 1.96 * stats.sem(daily)) < 1.5
    assert "100 groups in blocks" in report.description


def test_splits_of_a_panel_never_part_a_date(panel):
    # 600 rows in 7 stretches put the cuts within days.
    report = rolling(panel[0][:-2], panel[1][:-2], TimeSeriesSplit(6), groups=DATES[:-2])
    made = report.evaluation.to_frame()
    assert made.groupby(DAY[made.row]).split.nunique().max() == 1


def test_a_panel_sorted_by_entity_is_split_by_date(panel):
    order = np.argsort(np.arange(600) % 5, kind="stable")
    found = rolling(panel[0][order], panel[1][order], groups=DATES[order])
    assert found[MAE].estimate == approx(rolling(*panel, groups=DATES)[MAE].estimate)


def test_blocks_of_dates_ignore_the_order_of_the_rows(panel, rng):
    (X, y), order = panel, rng.permutation(600)
    options = {"metrics": MAE, "block_size": 6, "n_resamples": 300, "random_state": 0}
    first = bootstrap_predictions(y, X[:, 0], groups=DATES, **options)[MAE]
    second = bootstrap_predictions(y[order], X[order, 0], groups=DATES[order], **options)[MAE]
    assert (second.low, second.high) == approx((first.low, first.high))


def test_forecasters_are_compared_on_the_same_dates(series):
    models = {"line": LinearRegression(), "mean": DummyRegressor()}
    found = compare_estimators(models, *series, cv=TimeSeriesSplit(5), scoring=MAE, random_state=0)
    assert found.best == "line" and found.difference("line", "mean")[MAE].pvalue < 0.01
    assert found["line"].to_dict() == rolling(*series).to_dict()


def test_subgroups_count_only_the_forecast_rows_and_survive_a_file(panel, tmp_path):
    X, y = panel
    evaluation, shop = rolling(X, y, groups=DATES).evaluation, np.arange(600) % 5
    found, (rows, made) = evaluation.subgroups(shop), forecasts(TimeSeriesSplit(5), X, y)
    assert found.n_rows == dict.fromkeys(range(5), 100)
    assert found[3][MAE].estimate == approx(abs(y[rows] - made)[3::5].mean())
    # The shops share each day's shock, which cancels in their difference.
    assert width(found.difference(0, 1, adjust=False)[MAE]) < 0.75 * width(found[0][MAE])
    evaluation.save(tmp_path / "saved")
    assert Evaluation.load(tmp_path / "saved").subgroups(shop).to_dict() == found.to_dict()


def test_periods_without_forecasts_are_left_out(series):
    found = rolling(*series).evaluation.subgroups(np.arange(300) // 50)
    assert list(found) == [1, 2, 3, 4, 5] and found.new_site is None


def test_the_curve_of_a_rolling_classifier_is_that_of_its_forecasts(binary):
    evaluation = Evaluation.from_estimator(
        GaussianNB(), *binary, cv=TimeSeriesSplit(3), random_state=0
    )
    made, curve = evaluation.to_frame(), evaluation.curve("roc", band="simultaneous")
    assert auc(curve.x, curve.estimate) == approx(roc_auc_score(made.y_true, made.y_proba))


def test_numbered_shops_are_not_taken_for_dates(panel):
    # These rows are in the order of time. Splitting them by shop would train on the future.
    with pytest.raises(ValueError, match="groups"):
        rolling(*panel, groups=np.arange(600) % 30)


def test_origins_whose_horizons_overlap_are_still_forecasts(series):
    cv = [(np.arange(start), np.arange(start, start + 50)) for start in range(50, 251, 25)]
    assert "forecasts" in rolling(*series, cv).description
