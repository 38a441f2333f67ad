"""Each family of built-in metrics, beside a bootstrap around the usual function."""

from functools import partial

import numpy as np
from scipy import special, stats
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression

from benchmarks.speed.timing import data, scaled, scipy_seconds, seconds
from skboot import bootstrap_predictions, make_metric

ROWS, RESAMPLES = 3000, 2000
CLASSIFICATION, LOSSES, ORDER_AND_FITS = 50, 30, 10  # the targets, in times faster


def ours(metric, y, y_pred=None, y_score=None, count=RESAMPLES):
    """On one thread, like the peers."""
    options = {"metrics": metric, "n_resamples": count, "n_jobs": 1, "random_state": 0}
    return seconds(partial(bootstrap_predictions, y, y_pred, y_score=y_score, **options))


def sensitivity_at(y, p):
    false, true, _ = sk.roc_curve(y, p)
    return true[false <= 0.1].max()


def net_benefit(y, p):
    _, false, _, true = sk.confusion_matrix(y, p >= 0.2).ravel()
    return (true - false / 4) / len(y)


def calibration_slope(y, p):
    return LogisticRegression(C=1e9).fit(special.logit(p)[:, None], y).coef_[0, 0]


def binned_calibration_error(y, p):
    """scikit-learn has no smooth curve. Bins are less work, which favours the peer."""
    return np.abs(np.subtract(*calibration_curve(y, p, n_bins=10, strategy="quantile"))).mean()


def survival(n):
    rng = np.random.default_rng(n)
    risk = rng.normal(size=n)
    time, lost = rng.exponential(np.exp(-risk)), rng.exponential(2, n)
    return np.rec.fromarrays([time <= lost, np.minimum(time, lost)], names="event,time"), risk


def _cases():
    """Our metric, the peer's function, the true values, the predictions and the target."""
    X, y, p = data(ROWS)
    rng = np.random.default_rng(0)

    def both(name, function, **options):
        return make_metric(name, **options), partial(function, **options)

    for pair in [
        (make_metric("sensitivity", threshold=0.1), lambda y, p: sk.recall_score(y, p >= 0.1)),
        (make_metric("sensitivity", at_specificity=0.9), sensitivity_at),
        (make_metric("net_benefit", threshold=0.2), net_benefit),
        both("roc_auc", sk.roc_auc_score, max_fpr=0.2),
    ]:
        yield *pair, y, {"y_score": p}, CLASSIFICATION
    for pair in [
        both("fbeta", sk.fbeta_score, beta=2),
        (make_metric("positive_likelihood_ratio"), lambda *a: sk.class_likelihood_ratios(*a)[0]),
    ]:
        yield *pair, y, {"y_pred": (p > 0.5).astype(int)}, CLASSIFICATION
    for name, function, target in [
        ("calibration_slope", calibration_slope, ORDER_AND_FITS),
        ("ici", binned_calibration_error, ORDER_AND_FITS),
        ("oe_ratio", lambda y, p: y.sum() / p.sum(), np.nan),  # the peer is bare NumPy
    ]:
        yield make_metric(name), function, y, {"y_score": p}, target

    scores, noisy = special.softmax(X[:, :5], axis=1), X[:, :5] + rng.gumbel(size=(ROWS, 5))
    classes, tags = noisy.argmax(1), (noisy > 1).astype(int)
    for pair, true, given in [
        (both("top_k_accuracy", sk.top_k_accuracy_score, k=2), classes, {"y_score": scores}),
        (both("recall", sk.recall_score, average=None), classes, {"y_pred": scores.argmax(1)}),
        (both("f1", sk.f1_score, average="macro"), tags, {"y_pred": (scores > 0.2).astype(int)}),
    ]:
        yield *pair, true, given, CLASSIFICATION

    mean = np.exp(X[:, 0] / 2)
    amount = mean * rng.gamma(4, 1 / 4, ROWS)
    for *pair, target in [
        (*both("pinball", sk.mean_pinball_loss, alpha=0.9), LOSSES),
        (*both("mean_tweedie_deviance", sk.mean_tweedie_deviance, power=1.5), LOSSES),
        (*both("mean_squared_log_error", sk.mean_squared_log_error), LOSSES),
        (*both("median_absolute_error", sk.median_absolute_error), ORDER_AND_FITS),
        (*both("spearman", lambda *a: stats.spearmanr(*a).statistic), ORDER_AND_FITS),
        (*both("pearson", lambda *a: stats.pearsonr(*a).statistic), ORDER_AND_FITS),
    ]:
        yield *pair, amount, {"y_pred": mean}, target


def _on_rows(function, y, predicted, rows):
    return function(y[rows], predicted[rows])


def families():
    from lifelines.utils import concordance_index

    for metric, function, y, given, target in _cases():
        # SciPy resamples row numbers, since it would take a matrix's columns for separate samples.
        peer = partial(_on_rows, function, y, *given.values())
        theirs = scipy_seconds(peer, (np.arange(ROWS),), RESAMPLES)
        name = metric.name + ", multilabel" * (y.ndim == 2)
        yield name, ours(metric, y, **given), "SciPy", theirs, target

    y, risk = survival(ROWS)

    def loop(count):
        for rows in np.random.default_rng(0).integers(ROWS, size=(count, ROWS)):
            concordance_index(y["time"][rows], -risk[rows], y["event"][rows])

    took = ours("concordance_index", y, y_score=risk)
    yield "concordance_index", took, "a loop over lifelines", scaled(loop, RESAMPLES), 50


def growth():
    def per_n_log_n(n):
        y, risk = survival(n)
        return ours("concordance_index", y, y_score=risk, count=200) / (n * np.log(n))

    base = per_n_log_n(1000)
    for n in 10_000, 100_000:
        # Twice leaves room for the cache; quadratic growth would give 7.5 and 60.
        yield f"concordance, n={n:,}", per_n_log_n(n) / base, "times n log n from 1,000", 2
    _, y, p = data(ROWS)
    one, fifty = (
        ours(make_metric("sensitivity", threshold=threshold), y, y_score=p)
        for threshold in (0.1, np.linspace(0.01, 0.5, 50).tolist())
    )
    yield "sensitivity at 50 thresholds", fifty / one, "times one threshold", 3
