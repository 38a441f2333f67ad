"""What the default's fits cost, and what a later question adds."""

import time
from functools import partial

from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_validate
from sklearn.naive_bayes import GaussianNB

import skboot
from benchmarks.speed.timing import FIVE, data, seconds, traced

FOREST = RandomForestClassifier(30)


def default_call():
    X, y, _ = data(1000)
    call = partial(skboot.bootstrap_validate, FOREST, X, y, scoring=FIVE, random_state=0)
    name, ours = "default, forest of 30 trees, n=1,000", seconds(call)
    cv = skboot.BootstrapSplit(100, random_state=0)
    theirs = seconds(partial(cross_validate, FOREST, X, y, cv=cv, scoring=FIVE))
    yield name, ours, "cross_validate, 100 splits", theirs, 2
    yield name, ours, "cv=100, n_fits=150", seconds(partial(call, cv=100, n_fits=150)), 3


def costs():
    X, y, _ = data(10_000)
    start = time.perf_counter()
    evaluation = skboot.Evaluation.from_estimator(FOREST, X, y, random_state=0)
    fits = time.perf_counter() - start
    for metric in *FIVE, "mcc", "calibration_slope":
        # One run, since a repeated question could be answered from what the first one kept.
        share = seconds(partial(evaluation.report, metric), 1e-9) / fits
        yield f"{metric}, stored, n=10,000", 100 * share, "% of the forest's fits", 1
    X, y, _ = data(1_000_000, 2)
    _, peak = traced(partial(skboot.bootstrap_validate, GaussianNB(), X, y, random_state=0))
    yield "default, GaussianNB, n=1,000,000", peak, "MB beyond the input", 500
