"""Coverage and false alarms for subgroups, and coverage of the summary over sites."""

import zlib
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import special
from sklearn.base import clone
from sklearn.model_selection import LeaveOneGroupOut

from benchmarks import peers, store, summary
from benchmarks.learners import learner
from skboot import Evaluation

CLASSES = ["roc_auc", "accuracy", "recall", "neg_brier_score"]
AMOUNTS = ["neg_mean_absolute_error", "neg_mean_squared_error", "r2"]
SIGNAL = np.array([0.8, 0.6, 0.0])  # of length 1


@dataclass(frozen=True)
class Case:
    """A prevalence of 0 is regression. Events are drawn, so "5 events" is their mean number."""

    label: str
    sizes: tuple
    prevalence: float
    grouped: bool = False
    refits: bool = False
    datasets: int = 200

    @property
    def name(self):
        return self.label + (" with refits" if self.refits else "")

    @property
    def metrics(self):
        return CLASSES if self.prevalence else AMOUNTS

    @property
    def equal(self):
        return len(self.sizes) == 10

    @property
    def strengths(self):
        """For each subgroup, the correlation of the signal with the outcome."""
        return np.full(10, 0.65) if self.equal else np.array([0.55, 0.75, 0.65])

    def draw(self, rng, strength, groups=None):
        noise = rng.normal(size=(len(strength), 4))
        if groups is not None:
            noise = (noise + rng.normal(size=noise.shape)[groups]) / np.sqrt(2)
        X = noise[:, :3]
        y = strength * (X @ SIGNAL) + np.sqrt(1 - strength**2) * noise[:, 3]
        return X, (y > -special.ndtri(self.prevalence)).astype(int) if self.prevalence else y

    def trained(self, X):
        """The outputs of the model that a test set judges."""
        if not self.prevalence:
            return 0.65 * X @ SIGNAL
        p = special.ndtr((0.65 * X @ SIGNAL + special.ndtri(self.prevalence)) / 0.76)
        return np.column_stack([1 - p, p])


@dataclass(frozen=True)
class Sites:
    """``spread`` is the standard deviation of the log of the sites' signal-to-noise ratios."""

    count: int
    spread: float
    datasets: int = 200

    @property
    def name(self):
        return f"{self.count} sites, spread {self.spread}"

    def strength(self, deviate):
        return np.sin(np.arctan(np.exp(self.spread * deviate)))


UNEQUAL = [
    Case("20 rows", (20, 40, 140), 0.4),
    Case("5 events", (50, 100, 250), 0.1),
    Case("groups that span", (30, 60, 160), 0.4, grouped=True),
]
EQUAL = [
    Case("10 of 20 rows", (20,) * 10, 0.4),
    Case("10 of 5 events", (50,) * 10, 0.1),
    Case("10 of 100 rows, groups that span", (100,) * 10, 0.4, grouped=True),
]
PARTS = {
    "test-sets": [*UNEQUAL, Case("20 amounts", (20, 40, 140), 0)],
    "refits": [replace(case, refits=True) for case in UNEQUAL],
    "equal": [*EQUAL, replace(EQUAL[0], refits=True)],
    # True AUCs then have a standard deviation of about 0.01 and 0.07.
    "sites": [Sites(count, spread) for count in (5, 10, 30) for spread in (0.07, 0.45)],
}


def _rng(case, *key):
    return np.random.default_rng([zlib.crc32(case.name.encode()), *key])


@cache
def _populations(case):
    rows = 20_000 if case.refits else 500_000
    return [case.draw(_rng(case, 1, i), np.full(rows, s)) for i, s in enumerate(case.strengths)]


def _true_scores(case, predict):
    return [peers.score(case.metrics, y, predict(X)) for X, y in _populations(case)]


@cache
def _truth_of_test_set(case):
    return _true_scores(case, case.trained)


def _covers(interval, true):
    """The share of true values inside, or NaN if there is no interval."""
    if np.isnan(interval.low) or np.isnan(interval.high):
        return np.nan
    return np.mean((interval.low <= true) & (true <= interval.high))


def _false_alarms(case, found):
    differences = [found.difference(a, b) for a, b in combinations(found, 2)]
    # Read from the limits, since p-values take far longer.
    return {
        ("any difference", "all", metric): np.fmax.reduce(
            [1 - _covers(each[metric], 0) for each in differences]
        )
        for metric in case.metrics
    }


def _coverage(case, found, truth):
    asked = [("interval", f"{size} rows", found[i], truth[i]) for i, size in enumerate(case.sizes)]
    for a, b in combinations(range(len(case.sizes)), 2):
        pair = f"{case.sizes[a]} and {case.sizes[b]} rows"
        asked.append(
            ("difference", pair, found.difference(a, b, adjust=False), truth[a] - truth[b])
        )
    return {
        (question, which, metric): _covers(report[metric], true)
        for question, which, report, scores in asked
        for metric, true in zip(case.metrics, scores, strict=True)
    }


def _subgroups(case, index):
    rng = _rng(case, 0, index)
    by = rng.permutation(np.arange(len(case.sizes)).repeat(case.sizes))
    groups = np.arange(len(by)) // 5 if case.grouped else None
    X, y = case.draw(rng, case.strengths[by], groups)
    options = {"groups": groups, "n_jobs": 1, "random_state": index}
    model = learner("linear", case.prevalence > 0)
    if case.refits:
        evaluation = Evaluation.from_estimator(model, X, y, **options)
    else:
        p = case.trained(X)
        given = {"y_pred": p.argmax(1), "y_score": p} if case.prevalence else {"y_pred": p}
        evaluation = Evaluation.from_predictions(y, **given, n_resamples=400, **options)
    found = evaluation.subgroups(by, case.metrics)
    if case.equal:
        return _false_alarms(case, found)
    if case.refits:
        return _coverage(case, found, _true_scores(case, model.fit(X, y).predict_proba))
    return _coverage(case, found, _truth_of_test_set(case))


def _sites(case, index):
    rng = _rng(case, 0, index)
    site = np.arange(case.count).repeat(np.geomspace(20, 300, case.count).astype(int))
    strength = case.strength(rng.normal(size=case.count))[site]
    X, y = Case("", (), 0.5).draw(rng, strength)
    model = learner("linear", True)
    found = Evaluation.from_estimator(
        model, X, y, cv=LeaveOneGroupOut(), groups=site, n_jobs=1, random_state=index
    ).subgroups(site, ["roc_auc", "accuracy"])

    # A linear score and the latent outcome are jointly normal, so each site's truth is exact.
    *slopes, intercept = clone(model).fit(X, y).core.coef[:, 0]
    length = np.linalg.norm(slopes)
    r = case.strength(special.ndtri((np.arange(1000) + 0.5) / 1000)) * (SIGNAL @ slopes) / length
    truth = {
        "roc_auc": 0.5 + 2 / np.pi * np.arcsin(r / np.sqrt(2)),
        "accuracy": 0.5 + 2 * special.owens_t(intercept / length, r / np.sqrt(1 - r**2)),
    }
    results = {}
    for metric, true in truth.items():
        results["mean of sites", "all", metric] = _covers(found.overall[metric], true.mean())
        results["new site", "all", metric] = _covers(found.new_site[metric], true)
    return results


def measure(case, index):
    return (_sites if isinstance(case, Sites) else _subgroups)(case, index)


def report(part, cases, quick):
    stage, rate, rows = f"subgroups_{part}", "false alarms" if part == "equal" else "coverage", []
    for case in cases:
        results = list(store.load(stage, case))
        for key in results[0]:
            values = np.array([each[key] for each in results])
            rows.append(
                (case.name, *key, case.datasets, np.isnan(values).sum(), np.nanmean(values))
            )
    columns = ["case", "question", "subgroups", "metric", "datasets", "undefined", rate]
    cells = pd.DataFrame(rows, columns=columns)
    overview = cells.groupby("question", sort=False)[rate].agg(["min", "mean", "max"])
    summary.publish(stage, cells, {"Cells": cells.set_index("case"), "Overall": overview}, quick)


def main():
    options = store.part_options(__doc__, list(PARTS)).parse_args()
    for part in options.parts:
        cases = [replace(case, datasets=5) if options.quick else case for case in PARTS[part]]
        if options.fresh:
            store.forget(f"subgroups_{part}")
        store.run(f"subgroups_{part}", measure, cases, options.jobs)
        report(part, cases, options.quick)


if __name__ == "__main__":
    main()
