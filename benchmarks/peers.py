"""The published intervals, and plain metrics that owe nothing to skboot.

An interval is returned as (centre, standard error, degrees of freedom) for each metric.
"""

import numpy as np
from sklearn.base import clone


def _auc(y, p):
    negatives, positives = np.sort(p[y == 0]), p[y == 1]
    wins = negatives.searchsorted(positives) + negatives.searchsorted(positives, "right")
    return wins.sum() / np.float64(2 * len(negatives) * len(positives))


def _f1_macro(y, label):
    size = max(y.max(), label.max()) + 1
    total = np.bincount(y, minlength=size) + np.bincount(label, minlength=size)
    return (2 * np.bincount(y[y == label], minlength=size)[total > 0] / total[total > 0]).mean()


PER_ROW = {
    "accuracy": lambda y, p: (y == p.argmax(1)).astype(float),
    "neg_brier_score": lambda y, p: -((y - p[:, 1]) ** 2),
    "neg_mean_squared_error": lambda y, p: -((y - p) ** 2),
    "neg_mean_absolute_error": lambda y, p: -np.abs(y - p),
}
WHOLE = {
    "roc_auc": lambda y, p: _auc(y, p[:, 1]),
    "f1": lambda y, p: 2 * (y @ p.argmax(1)) / np.float64(y.sum() + p.argmax(1).sum()),
    "recall": lambda y, p: (y @ p.argmax(1)) / np.float64(y.sum()),
    "precision": lambda y, p: (y @ p.argmax(1)) / np.float64(p.argmax(1).sum()),
    "f1_macro": lambda y, p: _f1_macro(y, p.argmax(1)),
    "r2": lambda y, p: 1 - ((y - p) ** 2).mean() / y.var(),
}


def fit_predict(model, X, y, X_new):
    model = clone(model).fit(X, y)
    return getattr(model, "predict_proba", model.predict)(X_new)


def score(metrics, y, p):
    return np.array([PER_ROW[m](y, p).mean() if m in PER_ROW else WHOLE[m](y, p) for m in metrics])


def holdout_scores(model, X, y, units, metrics, rng, n_splits=25):
    """Scores on random splits that hold out a tenth of the units."""
    n_units, scores = units.max() + 1, []
    for _ in range(n_splits):
        test = (rng.permutation(n_units) < n_units // 10)[units]
        scores.append(score(metrics, y[test], fit_predict(model, X[~test], y[~test], X[test])))
    return np.array(scores)


def corrected_t(scores):
    """Nadeau and Bengio's interval from 90/10 splits, over the splits that have a score."""
    count = np.isfinite(scores).sum(0)
    error = np.nanstd(scores, 0, ddof=1) * np.sqrt(1 / count + 1 / 9)
    return np.nanmean(scores, 0), error, count - 1.0


def nested_cv(model, X, y, metrics, rng, k=5):
    """Bates, Hastie and Tibshirani's interval; NaN for a metric that is no per-row mean."""

    def losses(train, test):
        p = fit_predict(model, X[train], y[train], X[test])
        blank = np.full(len(p), np.nan)
        return np.column_stack([PER_ROW[m](y[test], p) if m in PER_ROW else blank for m in metrics])

    inner, outer, terms = [], [], []
    for _ in range(10):
        fold = rng.permutation(len(y)) % k
        for i in range(k):
            outer.append(losses(fold != i, fold == i))
            rest = [losses((fold != i) & (fold != j), fold == j) for j in range(k) if j != i]
            inner.append(np.vstack(rest))
            gap = inner[-1].mean(0) - outer[-1].mean(0)
            terms.append(gap**2 - outer[-1].var(0, ddof=1) / len(outer[-1]))
    inner, outer = np.vstack(inner), np.vstack(outer)
    naive = inner.std(0) / np.sqrt(len(y))
    error = np.sqrt(np.maximum((k - 1) / k * np.mean(terms, 0), 0)).clip(naive, naive * k**0.5)
    centre = inner.mean(0) - (1 + (k - 2) / k) * (inner.mean(0) - outer.mean(0))
    return centre, error, np.full(len(metrics), np.inf)


def run_peers(scenario, index):
    """The true scores of one data set's model, and each peer's interval for them."""
    X, y, groups = scenario.dataset(index)
    model, metrics, rng = scenario.estimator, scenario.metrics, scenario.rng(2, index)
    units = np.arange(len(y)) if groups is None else groups
    X_new, y_new = scenario.new_data(index)
    truth = score(metrics, y_new, fit_predict(model, X, y, X_new))
    scores = holdout_scores(model, X, y, units, metrics, rng)
    intervals = {"corrected t": corrected_t(scores)}
    if scenario.nested:
        intervals["nested CV"] = nested_cv(model, X, y, metrics, rng)
    return truth, intervals
