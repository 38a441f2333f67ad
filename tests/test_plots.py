import sys

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.text import Text
from scipy import special
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression

import skboot
from skboot import CalibrationBandDisplay, ForestDisplay, PrecisionRecallBandDisplay, RocBandDisplay

NAME = r"_<b>$\nope$"  # drawing this as mathematics raises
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
    display = CalibrationBandDisplay.from_predictions([0] * 5 + [1] * 5, [0.1] * 5 + [0.9] * 5)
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
