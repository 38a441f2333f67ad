"""Curves against scikit-learn and their definitions."""

import json

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit
from sklearn.calibration import calibration_curve
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import auc, precision_recall_curve, roc_auc_score
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB

from skboot import Evaluation, make_metric

KINDS = ["roc", "precision_recall", "calibration", "decision"]
QUICK = {"n_resamples": 200, "random_state": 0}


def check_shape(curve):
    assert (np.diff(curve.x) > 0).all()
    assert (curve.low <= curve.estimate + 1e-12).all()
    assert (curve.estimate <= curve.high + 1e-12).all()
    assert (curve.high <= 1).all() and (curve.high > curve.low).mean() > 0.7


@pytest.fixture(params=["plain", "weighted"])
def weights(request, rng):
    return None if request.param == "plain" else rng.uniform(0.5, 2, 120)


@pytest.mark.parametrize("digits", [1, 9])
def test_the_area_under_the_roc_curve_is_the_auc(scored, weights, digits):
    y, risk = scored[0], scored[2].round(digits)
    curve = Evaluation.from_predictions(y, y_score=risk, sample_weight=weights, **QUICK).curve(
        "roc"
    )
    check_shape(curve)
    assert auc(curve.x, curve.estimate) == approx(roc_auc_score(y, risk, sample_weight=weights))
    assert (curve.x[0], curve.x[-1], curve.estimate[-1]) == approx((0, 1, 1))


def test_precision_is_that_of_the_first_threshold_to_reach_each_recall(scored, weights):
    y, _, risk = scored
    evaluation = Evaluation.from_predictions(y, y_score=risk, sample_weight=weights, **QUICK)
    curve = evaluation.curve("precision_recall")
    check_shape(curve)
    precision, recall, _ = precision_recall_curve(y, risk, sample_weight=weights)
    expected = [precision[recall >= x - 1e-12][-1] for x in curve.x]
    # Within one row's step the curve is interpolated.
    assert curve.estimate == approx(expected, abs=0.02)


def test_net_benefit_follows_its_definition(scored, weights):
    y, risk = scored[0], scored[2].round(2)
    evaluation = Evaluation.from_predictions(y, y_score=risk, sample_weight=weights, **QUICK)
    curve = evaluation.curve("decision")
    check_shape(curve)
    gains = [(risk >= t) * np.where(y, 1, -t / (1 - t)) for t in curve.x]
    assert curve.estimate == approx(np.average(gains, axis=1, weights=weights))
    assert curve.prevalence == approx(np.average(y, weights=weights))
    [point] = evaluation.report(make_metric("net_benefit", threshold=0.3)).values()
    assert (curve.low[29], curve.high[29]) == approx((point.low, point.high))


def test_smooth_calibration_is_a_local_line(scored):
    y, _, risk = scored
    curve = Evaluation.from_predictions(y, y_score=risk, **QUICK).curve("calibration")
    check_shape(curve)
    expected = []
    for x in curve.x:
        distance = abs(risk - x)
        tricube = (1 - (distance / np.quantile(distance, 2 / 3)) ** 3).clip(0) ** 3
        expected.append(np.polyfit(risk - x, y, 1, w=np.sqrt(tricube))[1])
    assert curve.estimate == approx(np.clip(expected, 0, 1), abs=0.01)
    assert (curve.x[0], curve.x[-1]) == (risk.min(), risk.max())
    assert curve.histogram[0].sum() == 120


@pytest.mark.parametrize("strategy", ["uniform", "quantile"])
def test_binned_calibration_matches_scikit_learn(scored, strategy):
    y, _, risk = scored
    evaluation = Evaluation.from_predictions(y, y_score=risk, **QUICK)
    curve = evaluation.curve("calibration", n_bins=4, strategy=strategy)
    expected = calibration_curve(y, risk, n_bins=4, strategy=strategy)
    assert np.array([curve.estimate, curve.x]) == approx(np.array(expected))


@pytest.mark.parametrize("kind", KINDS)
def test_a_simultaneous_band_holds_the_pointwise_one(scored, kind):
    evaluation = Evaluation.from_predictions(scored[0], y_score=scored[2], **QUICK)
    each, whole = (evaluation.curve(kind, band=band) for band in ("pointwise", "simultaneous"))
    assert whole.estimate == approx(each.estimate)
    assert (whole.low <= each.low + 1e-12).all() and (whole.high >= each.high - 1e-12).all()
    assert 1.1 < (whole.high - whole.low).sum() / (each.high - each.low).sum() < 1.8
    assert json.loads(json.dumps(whole.to_dict()))["x"] == whole.to_frame()["x"].tolist()


@pytest.mark.parametrize(
    "options",
    [
        {"n_fits": 25},
        {"cv": KFold(4)},
        *({"cv": 5, "method": each} for each in ["percentile", ".632+", "optimism"]),
    ],
    ids=str,
)
def test_refits_give_curves_that_agree_with_their_report(binary, options):
    X, y = binary
    evaluation = Evaluation.from_estimator(
        GaussianNB(), X, np.where(y, "ill", "well"), pos_label="ill", random_state=0, **options
    )
    kinds = ["roc"] if "method" in options else KINDS
    curves = {kind: evaluation.curve(kind) for kind in kinds}
    for curve in curves.values():
        check_shape(curve)
        assert (curve.pos_label, curve.prevalence) == ("ill", approx(y.mean(), abs=0.02))
    report = evaluation.report("roc_auc")
    assert auc(curves["roc"].x, curves["roc"].estimate) == approx(
        report["roc_auc"].estimate, abs=0.025
    )


def test_a_curve_survives_a_file(scored, tmp_path):
    evaluation = Evaluation.from_predictions(scored[0], y_score=scored[2], **QUICK)
    evaluation.save(tmp_path / "saved")
    loaded = Evaluation.load(tmp_path / "saved")
    assert loaded.curve("roc").to_dict() == evaluation.curve("roc").to_dict()


def test_a_fixed_test_set_adds_the_training_variance_to_the_band(binary):
    X, y = binary
    refitted = Evaluation.from_estimator(
        GaussianNB(), X[:40], y[:40], X_test=X[40:], y_test=y[40:], cv=10, random_state=0
    ).curve("decision", band="simultaneous")
    risk = GaussianNB().fit(X[:40], y[:40]).predict_proba(X[40:])
    fixed = Evaluation.from_predictions(y[40:], y_score=risk, random_state=0).curve(
        "decision", band="simultaneous"
    )
    assert refitted.x == approx(fixed.x) and refitted.estimate == approx(fixed.estimate)
    assert (refitted.high - refitted.low).mean() > (fixed.high - fixed.low).mean()


def test_decision_scores_rank_but_are_no_risks(binary):
    evaluation = Evaluation.from_estimator(RidgeClassifier(), *binary, n_fits=25, random_state=0)
    check_shape(evaluation.curve("roc"))
    with pytest.raises(ValueError, match="proba"):
        evaluation.curve("calibration")


@pytest.mark.parametrize("kind", KINDS)
def test_a_horizon_without_censoring_is_a_binary_outcome(rng, kind):
    x = rng.normal(size=120)
    time, risk = rng.exponential(np.exp(-x)), expit(x)
    y = np.rec.fromarrays([np.ones(120, bool), time], names="event,time")
    curve = Evaluation.from_predictions(y, y_score=risk, **QUICK).curve(kind, horizon=0.7)
    plain = Evaluation.from_predictions(time <= 0.7, y_score=risk, **QUICK).curve(kind)
    assert curve.x == approx(plain.x) and curve.estimate == approx(plain.estimate)
    assert curve.high - curve.low == approx(plain.high - plain.low, abs=0.1)


def test_the_censored_roc_curve_has_the_area_of_scikit_survival(isl):
    data = isl("BrainCancer")
    y = np.rec.fromarrays([data.status == 1, data.time], names="event,time")
    curve = Evaluation.from_predictions(y, y_score=data.gtv, **QUICK).curve("roc", horizon=24)
    assert auc(curve.x, curve.estimate) == approx(0.61180098)


@pytest.mark.parametrize("kind", KINDS)
def test_rows_without_weight_leave_no_trace(scored, kind):
    y, _, risk = scored
    kept = risk < 0.8
    weighted = Evaluation.from_predictions(y, y_score=risk, sample_weight=kept * 1.0, **QUICK)
    curve = weighted.curve(kind)
    alone = Evaluation.from_predictions(y[kept], y_score=risk[kept], **QUICK).curve(kind)
    assert curve.x[-1] == approx(alone.x[-1])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("model", ["perfect", "constant"])
def test_degenerate_models_still_have_a_band(scored, kind, model):
    y = scored[0]
    risk = 0.1 + 0.8 * y if model == "perfect" else np.full(120, 0.4)
    curve = Evaluation.from_predictions(y, y_score=risk, **QUICK).curve(kind)
    assert (np.diff(curve.x) > 0).all()
    assert np.mean(curve.high - curve.low) > 0.01


def test_curves_need_two_classes(regression, scored):
    with pytest.raises(ValueError, match="two classes"):
        Evaluation.from_predictions(regression[1], regression[0][:, 0]).curve("roc")
    evaluation = Evaluation.from_predictions(scored[0], y_score=scored[2])
    with pytest.raises(ValueError, match="one class"):
        evaluation.subset(scored[0] == 1).curve("roc")
