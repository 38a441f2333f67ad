"""The metrics of the metrics study, each beside a way to find its true value.

An entry is ``(metric, truth)``. skboot gets the metric, and ``truth(new, n)`` scores a model's
predictions for a large new sample, where the study's data sets have ``n`` rows.
"""

from functools import partial

import numpy as np
from scipy import special, stats
from sklearn import metrics as sk

from skboot import bootstrap_predictions, make_metric

HORIZON = 0.6


def amounts(X):
    """Skewed like money, and larger where the event is likelier."""
    return np.exp(0.4 * X[:, 0] + 0.7 * X[:, -1])


def hazard(X):
    return np.exp(0.8 * X[:, 0] + 0.4 * X[:, 1] - 0.5)


# Functions of a user's own. None may be a linear function of a built-in metric, since skboot
# would then use that metric's kernel.


def total_cost(y, label):
    return 5 * np.count_nonzero(y > label) + np.count_nonzero(y < label)


def mean_cost(y, label):
    return total_cost(y, label) / len(y)


def total_amount_lost(y, label, amount):
    return amount @ (y > label) + 0.2 * np.count_nonzero(label)


def mean_amount_lost(y, label, amount):
    return total_amount_lost(y, label, amount) / len(y)


def geometric_mean(y, label):
    right, rows = np.bincount(y, y == label), np.bincount(y)
    return (right / rows).prod() ** (1 / len(rows))


def top_tenth_lift(y, p):
    cut = len(p) * 9 // 10
    return y[p >= np.partition(p, cut)[cut]].mean() / y.mean()


def discrimination_slope(y, p):
    return y @ p / y.sum() - (1 - y) @ p / (1 - y).sum()


def spherical_score(y, p):
    return (np.abs(1 - y - p) / np.hypot(p, 1 - p)).mean()


def ordinal_cost(y, label):
    """Too low a class costs twice as much as too high a one."""
    return np.maximum(2 * (y - label), label - y).mean()


def _table(y, label):
    k = max(y.max(), label.max()) + 1
    return np.bincount(y * k + label, minlength=k * k).reshape(k, k)


def pair_jaccard(y, label):
    """Of the pairs that either partition joins, the share that both join."""
    table = _table(y, label)
    both, true, found = ((c * (c - 1)).sum() for c in (table, table.sum(1), table.sum(0)))
    return both / (true + found - both)


def variation_of_information(y, label):
    table = _table(y, label) / len(y)
    joint, true, found = (special.entr(p).sum() for p in (table, table.sum(1), table.sum(0)))
    return 2 * joint - true - found


def total_shortfall(y, value):
    return np.maximum(3 * (y - value), value - y).sum()


def asymmetric_square(y, value):
    error = y - value
    return error @ (error * np.where(error > 0, 3, 1)) / len(y)


def amount_weighted_error(y, value, amount):
    return amount @ np.abs(y - value) / amount.sum()


def error_quantile(y, value, q):
    # The same as np.quantile, in a tenth of its time on a small sample.
    errors, (below, part) = np.sort(np.abs(y - value)), divmod(q * (len(y) - 1), 1)
    return (1 - part) * errors[int(below)] + part * errors[int(np.ceil(below + part))]


def within_tolerance(y, value):
    return np.count_nonzero(np.abs(y - value) <= 1) / len(y)


def huber(y, value):
    return special.huber(1, y - value).mean()


def relative_absolute_error(y, value):
    return np.abs(y - value).sum() / np.abs(y - y.mean()).sum()


def kendall(y, value):
    if len(y) > 120:  # below this, all pairs are faster than SciPy's checks
        return stats.kendalltau(y, value).statistic
    a, b = (np.sign(each[:, None] - each).ravel() for each in (y, value))
    return a @ b / np.sqrt((a @ a) * (b @ b))


def lin(y, value):
    mean, error = y.mean(), y - value
    covariance = (y - mean) @ value
    return 2 * covariance / (2 * covariance + error @ error)


def errors_by_size(model, X, y):
    """A scorer that reads X."""
    return np.abs(X[:, 1]) @ np.abs(model.predict(X) - y) / len(y)


def _own(function, better, high=None, low=0, response="predict", summed=False, **options):
    def truth(new, n):
        columns = [amounts(new.X)] if "amount" in function.__name__ else []
        predicted = new.predicted if response == "predict" else new.score
        value = function(new.y, predicted, *columns, **options)
        return value * n / len(new.y) if summed else value

    facts = {"response": response, "greater_is_better": better, "bounds": (low, high)}
    return make_metric(function, **facts, **options), truth


FUNCTIONS = {
    "total cost": _own(total_cost, False, summed=True),
    "mean cost": _own(mean_cost, False, 5),
    "total amount lost": _own(total_amount_lost, False, summed=True),
    "mean amount lost": _own(mean_amount_lost, False),
    "geometric mean": _own(geometric_mean, True, 1),
    "lift": _own(top_tenth_lift, True, response="predict_proba"),
    "discrimination slope": _own(discrimination_slope, True, 1, -1, "predict_proba"),
    "spherical score": _own(spherical_score, True, 1, response="predict_proba"),
    "ordinal cost": _own(ordinal_cost, False),
    "pair Jaccard": _own(pair_jaccard, True, 1),
    "variation of information": _own(variation_of_information, False),
    "total shortfall": _own(total_shortfall, False, summed=True),
    "asymmetric square": _own(asymmetric_square, False),
    "weighted error": _own(amount_weighted_error, False),
    "error at 75%": _own(error_quantile, False, q=0.75),
    "error at 90%": _own(error_quantile, False, q=0.9),
    "within tolerance": _own(within_tolerance, True, 1),
    "Huber": _own(huber, False),
    "relative error": _own(relative_absolute_error, False),
    "Kendall": _own(kendall, True, 1, -1),
    "Lin": _own(lin, True, 1, -1),
    "reads X": (
        make_metric(errors_by_size, greater_is_better=False, bounds=(0, None)),
        lambda new, n: errors_by_size(new.model, new.X, new.y),
    ),
}


# True values of the built-in metrics. Each takes the new sample.


def _rate(new, label, threshold=0.5):
    """The share of one class that is called positive."""
    return (new.score[new.y == label] >= threshold).mean()


def _sensitivity_at(new, specificity):
    cut = np.quantile(new.score[new.y == 0], specificity, method="inverted_cdf")
    return (new.score[new.y == 1] > cut).mean()


def _net_benefit(new, threshold):
    return ((new.score >= threshold) * np.where(new.y, 1, -threshold / (1 - threshold))).mean()


def _fbeta(new, beta=1, axis=None):
    hits, true, called = (each.sum(axis) for each in (new.y * new.predicted, new.y, new.predicted))
    return np.mean((1 + beta**2) * hits / (beta**2 * true + called))


def _calibration_error(new, name):
    """Its smoother is part of the definition, so this one truth comes from skboot."""
    options = {"metrics": name, "n_resamples": 2, "method": "percentile", "n_jobs": 1}
    return bootstrap_predictions(new.y, y_score=new.score, **options)[name].estimate


def _top_two(new):
    own = np.take_along_axis(new.score, new.y[:, None], axis=1)
    return ((new.score > own).sum(1) < 2).mean()


def _concordance(new):
    """From twenty pairs a row, which adds little to the new sample's own error."""
    event, time, right, known = new.y["event"], new.y["time"], 0, 0
    for shift in *range(-10, 0), *range(1, 11):
        earlier = event & (time < np.roll(time, shift))
        right += np.count_nonzero(earlier & (new.predicted > np.roll(new.predicted, shift)))
        known += np.count_nonzero(earlier)
    return right / known


def _risk(new):
    """Each row's exact chance of the event by the horizon, which censoring cannot distort."""
    return -np.expm1(-HORIZON * hazard(new.X))


def _auc_at_horizon(new):
    cases = _risk(new)[np.argsort(new.predicted)]
    controls = 1 - cases
    return cases @ (controls.cumsum() - controls / 2) / (cases.sum() * controls.sum())


def _brier_at_horizon(new):
    return (_risk(new) * (1 - 2 * new.predicted) + new.predicted**2).mean()


def _of_values(function, **options):
    return lambda new: function(new.y, new.predicted, **options)


def _built_in(name, truth, **options):
    return make_metric(name, **options), lambda new, n: truth(new)


BUILT_IN = {
    "sensitivity at 0.1": _built_in("sensitivity", lambda new: _rate(new, 1, 0.1), threshold=0.1),
    "specificity at 0.3": _built_in(
        "specificity", lambda new: 1 - _rate(new, 0, 0.3), threshold=0.3
    ),
    "sensitivity at 90% specificity": _built_in(
        "sensitivity", partial(_sensitivity_at, specificity=0.9), at_specificity=0.9
    ),
    "net benefit": _built_in("net_benefit", partial(_net_benefit, threshold=0.2), threshold=0.2),
    "O:E": _built_in("oe_ratio", lambda new: new.y.sum() / new.score.sum()),
    "ICI": _built_in("ici", partial(_calibration_error, name="ici")),
    "E90": _built_in("e90", partial(_calibration_error, name="e90")),
    "F2": _built_in("fbeta", partial(_fbeta, beta=2), beta=2),
    "LR+": _built_in("positive_likelihood_ratio", lambda new: _rate(new, 1) / _rate(new, 0)),
    "LR-": _built_in(
        "negative_likelihood_ratio", lambda new: (1 - _rate(new, 1)) / (1 - _rate(new, 0))
    ),
    "partial AUC": _built_in(
        "roc_auc", lambda new: sk.roc_auc_score(new.y, new.score, max_fpr=0.2), max_fpr=0.2
    ),
    "top 2": _built_in("top_k_accuracy", _top_two, k=2),
    "recall by class": _built_in(
        "recall",
        lambda new: np.bincount(new.y, new.y == new.predicted) / np.bincount(new.y),
        average=None,
    ),
    "pinball": _built_in("pinball", _of_values(sk.mean_pinball_loss, alpha=0.9), alpha=0.9),
    "Poisson deviance": _built_in("mean_poisson_deviance", _of_values(sk.mean_poisson_deviance)),
    "Tweedie deviance": _built_in(
        "mean_tweedie_deviance", _of_values(sk.mean_tweedie_deviance, power=1.5), power=1.5
    ),
    "median error": _built_in("median_absolute_error", _of_values(sk.median_absolute_error)),
    "Spearman": _built_in("spearman", lambda new: stats.spearmanr(new.y, new.predicted).statistic),
    "Pearson": _built_in("pearson", lambda new: np.corrcoef(new.y, new.predicted)[0, 1]),
    "micro F1": _built_in("f1_micro", _fbeta),
    "macro F1": _built_in("f1_macro", partial(_fbeta, axis=0)),
    "concordance": _built_in("concordance_index", _concordance),
    "AUC at horizon": _built_in("roc_auc", _auc_at_horizon, horizon=HORIZON),
    "Brier at horizon": _built_in("brier_score", _brier_at_horizon, horizon=HORIZON),
    "sensitivity at horizon": _built_in(
        "sensitivity",
        lambda new: np.average(new.predicted >= 0.3, weights=_risk(new)),
        threshold=0.3,
        horizon=HORIZON,
    ),
}
