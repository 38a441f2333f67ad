import pickle
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from scipy import sparse, special
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut
from sklearn.tree import DecisionTreeClassifier

import skboot
from skboot import (
    BootstrapEstimator,
    CalibrationBandDisplay,
    ConfusionIntervalDisplay,
    DecisionCurveDisplay,
    Evaluation,
    ForestDisplay,
    PrecisionRecallBandDisplay,
    RocBandDisplay,
)

NAME = r"_<b>$\nope$"  # drawing this as mathematics raises
QUICK = {"n_resamples": 50, "random_state": 0}
BANDS = [RocBandDisplay, PrecisionRecallBandDisplay, CalibrationBandDisplay]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def shown(display):
    display.figure_.canvas.draw()
    return " ".join(text.get_text() for text in display.figure_.findobj(Text))


@pytest.mark.parametrize("kind", BANDS)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"groups": np.arange(120) // 3},
        {"sample_weight": np.arange(120) % 3},
        {"block_size": "auto"},
    ],
)
def test_bands_hold_their_curve_and_say_what_they_are(kind, options, scored):
    widths = []
    for band in "pointwise", "simultaneous":
        display = kind.from_predictions(
            scored[0], scored[2], band=band, name=NAME, n_resamples=200, random_state=0, **options
        )
        assert f"{NAME}, 95% {band} band" in shown(display)
        assert (
            np.diff(
                [0 * display.y, display.low, display.y, display.high, 0 * display.y + 1], axis=0
            )
            >= 0
        ).all()
        widths.append(np.trapezoid(display.high - display.low, display.x))
    assert 0 < widths[0] < widths[1]


def test_the_roc_curve_is_scikit_learns(binary):
    X, y = binary
    model = LogisticRegression().fit(X.round(), np.where(y, "yes", "no"))
    display = RocBandDisplay.from_estimator(
        model, X.round(), np.where(y, "yes", "no"), n_resamples=20
    )
    assert np.trapezoid(display.y, display.x) == pytest.approx(
        sk.roc_auc_score(y, model.decision_function(X.round()))
    )


def test_a_simultaneous_band_holds_the_true_curve(rng):
    y, fpr, held = np.arange(100) % 2, np.linspace(0.005, 0.995, 100), 0
    true, ax = special.ndtr(1 + special.ndtri(fpr)), plt.subplot()
    for _ in range(30):
        band = RocBandDisplay.from_predictions(
            y, y + rng.normal(size=100), band="simultaneous", n_resamples=100, random_state=0, ax=ax
        )
        held += (np.interp(fpr, band.x, band.low) <= true).all() and (
            true <= np.interp(fpr, band.x, band.high)
        ).all()
    assert held >= 27


def test_a_calibration_bin_without_events():
    display = CalibrationBandDisplay.from_predictions(
        [0] * 5 + [1] * 5, [0.1] * 5 + [0.9] * 5, n_bins=5, random_state=0
    )
    assert display.y[0] == 0 and 0.37 < display.high[0] < 0.53


def test_displays_of_results(scored, binary):
    comparison = skboot.compare_predictions(
        scored[0], y_score={NAME: scored[2], "b": scored[2] ** 2}, metrics="log_loss"
    )
    interval = comparison[NAME]["log_loss"]
    for display in [
        ForestDisplay.from_comparison(comparison),
        ForestDisplay.from_comparison(comparison, against="b"),
        ForestDisplay.from_report(
            {NAME: comparison.difference(NAME, "b", alternative="less")["log_loss"]}
        ),
        skboot.DistributionDisplay.from_interval(interval, name=NAME),
        skboot.ConvergenceDisplay.from_interval(interval, name=NAME),
    ]:
        assert NAME in shown(display)
    assert [line.get_ydata()[-1] for line in display.lines_] == pytest.approx(
        [interval.low, interval.high]
    )
    model = skboot.BootstrapEstimator(LogisticRegression(), cv=10).fit(*binary)
    assert (
        ForestDisplay.from_estimator(model).points_.get_offsets()[0, 0]
        == model.estimator_.coef_[0, 0]
    )
    assert skboot.InstabilityDisplay.from_estimator(model).prediction == pytest.approx(
        model.predict_proba(binary[0])[:, 1]
    )


def test_missing_matplotlib_is_reported_first(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match="pip install matplotlib"):
        RocBandDisplay.from_predictions(None, None)


def test_a_whole_precision_band_allows_for_the_prevalence_at_full_recall():
    y = np.repeat([0, 1], 100)
    score = np.append(2, y[1:] + np.linspace(0, 0.5, 199))  # one false alarm
    display = PrecisionRecallBandDisplay.from_predictions(y, score, band="simultaneous")
    assert np.interp(0.99, display.x, display.low) == pytest.approx(0.43, abs=0.01)  # 100 in 200


def names_of(ax):
    return [text.get_text() for text in ax.get_yticklabels()]


@pytest.mark.parametrize("kind", [*BANDS, DecisionCurveDisplay])
def test_models_overlay_with_one_set_of_reference_lines(kind, scored):
    y, risk = np.where(scored[0], NAME, "no"), scored[2]
    evaluation = Evaluation.from_predictions(
        y, y_score={"a": risk, "b": risk / 2}, pos_label=NAME, **QUICK
    )
    options = {"band": "simultaneous", "confidence_level": 0.9}
    display = kind.from_evaluation(evaluation, **options)
    curve, ax = evaluation["b"].curve(kind._kind, **options), display.ax_
    assert display.displays_["b"].low == pytest.approx(curve.low)
    assert ax.get_xlim()[1] >= display.x[-1] and NAME in ax.get_xlabel()
    lines, entries = len(ax.lines), len(ax.get_legend().texts)
    assert type(curve.plot(ax, name="b")) is kind
    assert (len(ax.lines), len(ax.get_legend().texts)) == (lines + 1, entries)
    assert "b, 90% simultaneous band" in shown(display)


def test_calibration_is_smooth_over_the_risks_unless_binned(scored):
    y, risk = scored[0], scored[2] / 5
    smooth = CalibrationBandDisplay.from_predictions(y, risk, **QUICK)
    assert smooth.ax_.get_xlim()[1] < 0.21 and smooth.line_.get_marker() == "None"
    assert smooth.histogram_ in smooth.ax_.patches
    binned = CalibrationBandDisplay.from_predictions(y, risk, strategy="quantile", **QUICK)
    assert len(binned.x) == 5 and binned.line_.get_marker() == "o"


def test_treating_all_breaks_even_at_the_prevalence(scored):
    ax = DecisionCurveDisplay.from_predictions(scored[0], scored[2], **QUICK).ax_
    [line] = [line for line in ax.lines if line.get_label() == "Treat all"]
    assert np.interp(scored[0].mean(), *line.get_data()) == pytest.approx(0, abs=1e-4)
    assert -0.3 < ax.get_ylim()[0] < 0 < scored[0].mean() < ax.get_ylim()[1]


@pytest.mark.parametrize("normalize", [None, "true", "pred", "all"])
def test_the_confusion_matrix_is_scikit_learns(normalize, scored, rng):
    y, called = rng.choice([NAME, "b", "c"], (2, 90))
    options = {"normalize": normalize, **QUICK}
    display = ConfusionIntervalDisplay.from_predictions(y, called, **options)
    assert display.estimate == pytest.approx(sk.confusion_matrix(y, called, normalize=normalize))
    assert (display.low < display.high).all() and NAME in shown(display)
    y, _, risk = scored
    display = ConfusionIntervalDisplay.from_predictions(y, y_score=risk, threshold=0.3, **options)
    assert display.estimate == pytest.approx(
        sk.confusion_matrix(y, risk >= 0.3, normalize=normalize)
    )


def test_a_forest_of_subgroups(scored):
    y, _, risk = scored
    by = np.where(np.arange(120) < 60, NAME, "b")
    by[np.flatnonzero(y == 0)[:5]] = "none"
    with pytest.warns(skboot.BootstrapWarning):
        subgroups = Evaluation.from_predictions(y, y_score=risk, **QUICK).subgroups(by, "roc_auc")
    display = ForestDisplay.from_comparison(subgroups)
    assert names_of(display.ax_) == [*subgroups, "Overall"]
    assert {"undefined", "Events", "120", str(y.sum())} <= set(shown(display).split())
    assert "2 largest of 3" in shown(ForestDisplay.from_subgroups(subgroups, max_rows=2))
    assert "b" not in names_of(ForestDisplay.from_comparison(subgroups, against="b").ax_)


def test_a_forest_of_sites(binary):
    site = np.arange(len(binary[1])) % 10
    evaluation = Evaluation.from_estimator(
        LogisticRegression(), *binary, groups=site, cv=LeaveOneGroupOut(), random_state=0
    )
    display = ForestDisplay.from_subgroups(evaluation.subgroups(site, "neg_brier_score"))
    assert names_of(display.ax_)[-2:] == ["Random-effects mean", "Range at a new site"]
    assert display.ax_.get_xlabel().startswith("brier_score")


def test_losses_are_positive_and_have_their_own_panel(binary):
    X = pd.DataFrame(binary[0]).add_prefix("neg_")
    model = BootstrapEstimator(LogisticRegression(), cv=10, random_state=0).fit(X, binary[1])
    _, losses = ForestDisplay.from_report(model.report_).axes_
    assert names_of(losses) == ["brier_score"] and losses.get_xlim()[0] > 0
    assert len(ForestDisplay.from_report(model.report_, ax=plt.figure().subplots()).axes_) == 1
    assert names_of(ForestDisplay.from_report(model.coef_intervals_).ax_) == list(X)


def tree_on(X, y):
    return BootstrapEstimator(DecisionTreeClassifier(), cv=10, random_state=0).fit(X, y)


@pytest.mark.filterwarnings("ignore:X has feature names")
@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, sparse.csr_array, np.float32])
def test_training_rows_give_the_validated_result(container, binary):
    X, y = binary[0].clip(-1), np.where(binary[1], "yes", "no")
    model, rows = tree_on(X, y), (container(X[::-1]), y[::-1])
    roc = RocBandDisplay.from_estimator(model, *rows)
    assert np.trapezoid(roc.y, roc.x) == pytest.approx(model.report_["roc_auc"].estimate, abs=0.05)
    matrix = ConfusionIntervalDisplay.from_estimator(model, *rows, normalize="all")
    assert np.trace(matrix.estimate) == pytest.approx(model.report_["accuracy"].estimate)


@pytest.mark.parametrize("kind", [RocBandDisplay, ConfusionIntervalDisplay])
def test_training_rows_that_cannot_be_validated_are_refused(kind, binary):
    X, y = binary
    model = tree_on(X[:-20], y[:-20])
    for rows in slice(None), slice(30):
        with pytest.raises(ValueError, match="mostly"):
            kind.from_estimator(model, X[rows], y[rows])
    with pytest.raises(ValueError, match="without pos_label=0"):
        kind.from_estimator(model, X[:-20], y[:-20], pos_label=0)
    restored = pickle.loads(pickle.dumps(model))
    with pytest.raises(ValueError, match="pickled"):
        kind.from_estimator(restored, X[:-20], y[:-20])
    kind.from_estimator(restored, X[-20:], y[-20:], **QUICK)


@pytest.mark.parametrize("columns", [1, 4, 6, 8])
def test_new_rows_of_discrete_data_are_not_taken_for_training_rows(columns, rng):
    X, y = rng.integers(2, size=(4200, columns)), rng.integers(2, size=4200)
    model = tree_on(X[:200], y[:200])
    for start in range(200, 4200, 200):
        assert model._validation_of(X[start : start + 200], y[start : start + 200]) is None
