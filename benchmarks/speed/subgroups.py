"""Subgroups beside fairlearn, and what subgroups and curves cost beside a plain report."""

from functools import partial

import numpy as np
from sklearn import metrics as sk

from benchmarks.speed.timing import data, scaled, seconds
from skboot import Evaluation

RESAMPLES = 1000
LABELS = {"accuracy": sk.accuracy_score, "recall": sk.recall_score, "precision": sk.precision_score}


def ours(y, p, count, question, *arguments, **options):
    """A new evaluation for each run, so that none is answered from what another kept."""

    def call():
        evaluation = Evaluation.from_predictions(
            y, p > 0.5, y_score=p, n_resamples=count, random_state=0
        )
        getattr(evaluation, question)(*arguments, **options)

    return seconds(call)


def beside_fairlearn(sizes=((2000, 4), (20_000, 10))):
    from fairlearn.metrics import MetricFrame

    def peer(metrics, y, predicted, by, count):
        options = {"n_boot": count, "ci_quantiles": [0.025, 0.975], "random_state": 0}
        MetricFrame(metrics=metrics, y_true=y, y_pred=predicted, sensitive_features=by, **options)

    for n, k in sizes:
        (_, y, p), by = data(n, 1), np.arange(n) % k
        for metrics, predicted in ({"roc_auc": sk.roc_auc_score}, p), (LABELS, 1 * (p > 0.5)):
            theirs = scaled(partial(peer, metrics, y, predicted, by), RESAMPLES, 20)
            took = ours(y, p, RESAMPLES, "subgroups", by, list(metrics))
            yield f"{', '.join(metrics)}, {k} subgroups, n={n:,}", took, "fairlearn", theirs, 200


def costs(n=1_000_000, k=1000, curve_rows=2000):
    (_, y, p), by = data(n, 1), np.arange(n) % k
    for name, metrics in ("roc_auc", "roc_auc"), ("default table", None):
        ratio = ours(y, p, 200, "subgroups", by, metrics) / ours(y, p, 200, "report", metrics)
        yield f"{name}, {k:,} subgroups, n={n:,}", ratio, "times the overall report", 5
    _, y, p = data(curve_rows, 1)
    auc = ours(y, p, RESAMPLES, "report", "roc_auc")
    for kind in "roc", "precision_recall", "calibration", "decision":
        for band in "pointwise", "simultaneous":
            ratio = ours(y, p, RESAMPLES, "curve", kind, band=band) / auc
            yield f"{kind}, {band}, n={curve_rows:,}", ratio, "times the AUC report", np.nan
