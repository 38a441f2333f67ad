"""Coverage of the default interval for many metrics, with refits and on test sets.

functions  functions and scorers that skboot does not know
built-in   thresholds, calibration, ranks, classes, survival, and a score for each example
"""

import sys
import zlib
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import pandas as pd
from scipy import special, stats
from sklearn.base import BaseEstimator, ClassifierMixin, clone

from benchmarks import store, summary
from benchmarks.learners import Logistic, learner
from benchmarks.metric_definitions import BUILT_IN, FUNCTIONS, HORIZON, amounts, hazard
from benchmarks.populations import blobs, clinics, correlated, counts, friedman, synthetic
from skboot import Evaluation

DEFINITIONS = FUNCTIONS | BUILT_IN
DATASETS = 300
TEST_SET = {"n_resamples": 500, "n_jobs": 1}
TRAINING_ROWS = 300  # of the one model that a case's test sets judge


def survival(rng, n):
    """Exponential times, two fifths of them censored."""
    X = rng.normal(size=(n, 4))
    time, lost = rng.exponential(1 / hazard(X)), rng.exponential(2.5, n)
    return X, np.rec.fromarrays([time <= lost, np.minimum(time, lost)], names="event,time"), None


def tags(rng, n):
    """Four labels a row, from common to rare."""
    X = rng.normal(size=(n, 5))
    odds = 1.5 * X[:, :4] + X[:, 4:] - [0, 0.7, 1.5, 2.5]
    return X, (rng.random((n, 4)) < special.expit(odds)).astype(int), None


class Exponential(BaseEstimator):
    """A constant hazard for each row, by Newton's method. It predicts the risk at the horizon."""

    def fit(self, X, y):
        X = np.column_stack([np.ones(len(X)), X])
        self.coef_ = np.zeros(X.shape[1])
        for _ in range(8):
            expected = y["time"] * np.exp(X @ self.coef_)
            self.coef_ += np.linalg.solve((X.T * expected) @ X, X.T @ (y["event"] - expected))
        return self

    def predict(self, X):
        return -np.expm1(-HORIZON * np.exp(self.coef_[0] + X @ self.coef_[1:]))


class Tagger(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_, self.core_ = np.arange(y.shape[1]), Logistic()
        self.core_.fit(X, y)
        return self

    def predict(self, X):
        return (self.core_.predict(X) > 0.5).astype(int)


POPULATIONS = {
    "binary": synthetic(1.5),
    "linked": correlated(1.5, shift=-0.7),
    "rare": synthetic(1.5, shift=-3),
    "clinics": clinics(1.5),
    "blobs": blobs([0.5, 0.35, 0.15], 1.5),
    "multiclass": synthetic(1.5, classes=4),
    "reg-normal": synthetic(1.5, classes=0),
    "reg-tails": correlated(1.2, classes=0, tails=5),
    "reg-friedman": friedman(2.5, classes=0),
    "reg-clinics": clinics(1.5, classes=0),
    "reg-counts": counts(0.5),
    "survival": survival,
    "tags": tags,
}
LEARNERS = {"exponential": Exponential(), "tagger": Tagger()}


@dataclass
class Predictions:
    """What a fitted model says about some rows."""

    model: BaseEstimator
    X: np.ndarray
    y: np.ndarray

    @cached_property
    def predicted(self):
        return self.model.predict(self.X)

    @cached_property
    def score(self):
        if not hasattr(self.model, "predict_proba"):
            return None
        proba = self.model.predict_proba(self.X)
        return proba[:, 1] if proba.shape[1] == 2 else proba


def _rng(case, *key):
    return np.random.default_rng([zlib.crc32(case.name.encode()), *key])


@dataclass(frozen=True)
class Refits:
    """The truth is the score of the model that is trained on all of a data set."""

    data: str
    model: str
    n: int
    metrics: tuple
    datasets: int = DATASETS
    kind = "refits"

    @property
    def name(self):
        return f"{self.data} {self.model} n={self.n} {self.kind}"

    @property
    def classes(self):
        return getattr(POPULATIONS[self.data], "classes", 0)

    @property
    def estimator(self):
        return clone(LEARNERS.get(self.model) or learner(self.model, self.classes > 0))

    @property
    def scoring(self):
        return {name: DEFINITIONS[name][0] for name in self.metrics}

    def draw(self, n, *key):
        rng = _rng(self, *key)
        while True:
            X, y, groups = POPULATIONS[self.data](rng, n)
            # Nobody judges a classifier on fewer than three rows of a class.
            if not self.classes or np.bincount(y, minlength=self.classes).min() >= 3:
                return X, y, groups

    def true_values(self, model, X, y):
        new = Predictions(model, X, y)
        return np.hstack([DEFINITIONS[name][1](new, self.n) for name in self.metrics])

    def truth(self, index):
        model = self.estimator.fit(*self.draw(self.n, 0, index)[:2])
        # Drawn anew each time, so that its own error averages out over the data sets.
        return self.true_values(model, *self.draw(max(20_000, 50 * self.n), 1, index)[:2])

    def report(self, index):
        X, y, groups = self.draw(self.n, 0, index)
        options = {"scoring": self.scoring, "metadata": {"amount": amounts(X)}, "groups": groups}
        return Evaluation.from_estimator(
            self.estimator, X, y, verbose=0, random_state=index, **options
        ).report()


class TestSets(Refits):
    """One trained model, and a new test set each time."""

    kind = "test sets"

    def truth(self, index):
        return _fixed_truth(self)

    def report(self, index):
        X, y, groups = self.draw(self.n, 0, index)
        rows = Predictions(_fixed_model(self), X, y)
        given = (None, rows.predicted) if self.data == "survival" else (rows.predicted, rows.score)
        evaluation = Evaluation.from_predictions(
            y, given[0], y_score=given[1], groups=groups, random_state=index, **TEST_SET
        )
        return evaluation.report(self.scoring, metadata={"amount": amounts(X)})


@cache
def _fixed_model(case):
    return case.estimator.fit(*case.draw(TRAINING_ROWS, 2)[:2])


@cache
def _fixed_truth(case):
    return case.true_values(_fixed_model(case), *case.draw(500_000, 1)[:2])


@dataclass(frozen=True)
class Scores:
    """A score for each example. The truth is the mean over all examples and training runs."""

    shape: str
    n: int
    seeds: int = 0
    datasets: int = DATASETS
    kind = "test sets"

    @property
    def name(self):
        return f"{self.shape} n={self.n} seeds={self.seeds}"

    @property
    def spreads(self):
        """Of the examples, of the training runs, and of one run on one example."""
        return np.array([0.8, 0.15 * bool(self.seeds), 0.5])

    def truth(self, index):
        spread = np.linalg.norm(self.spreads)
        return [stats.norm.cdf(1 / spread) if self.shape == "passes" else np.exp(1 + spread**2 / 2)]

    def report(self, index):
        rng, runs = _rng(self, index), max(self.seeds, 1)
        shapes = (self.n, 1), runs, (self.n, runs)
        skill = 1 + sum(rng.normal(0, *each) for each in zip(self.spreads, shapes, strict=True))
        scores = skill > 0 if self.shape == "passes" else np.exp(skill)
        scores = scores if self.seeds else scores[:, 0]
        return Evaluation.from_scores(
            scores, greater_is_better=True, random_state=index, **TEST_SET
        ).report()


AT_A_CUT = "sensitivity at 0.1", "net benefit", "O:E"
DEVIANCES = "Poisson deviance", "Tweedie deviance"
AVERAGES = "micro F1", "macro F1"
SURVIVAL = "concordance", "AUC at horizon"

PARTS = {
    "functions": [
        Refits("binary", "linear", 100, ("total cost", "geometric mean")),
        Refits("linked", "shrunk", 150, ("lift",)),
        Refits("binary", "tree", 120, ("mean cost", "total amount lost", "reads X")),
        Refits("rare", "bayes", 400, ("total cost", "mean amount lost", "discrimination slope")),
        Refits("blobs", "bayes", 120, ("pair Jaccard", "ordinal cost")),
        Refits("reg-normal", "shrunk", 60, ("Kendall", "within tolerance")),
        Refits("reg-tails", "linear", 150, ("error at 90%", "Huber", "total shortfall")),
        Refits("reg-friedman", "tree", 100, ("Lin", "relative error")),
        Refits("reg-clinics", "linear", 200, ("error at 75%", "weighted error")),
        TestSets("binary", "linear", 60, ("total cost", "spherical score")),
        TestSets("rare", "bayes", 300, ("mean cost", "total amount lost", "geometric mean")),
        TestSets("rare", "linear", 1000, ("lift",)),
        TestSets("clinics", "linear", 200, ("mean amount lost", "discrimination slope")),
        TestSets("multiclass", "bayes", 150, ("pair Jaccard", "variation of information")),
        TestSets("reg-normal", "linear", 60, ("Kendall", "Lin", "within tolerance")),
        TestSets("reg-tails", "linear", 100, ("error at 90%", "Huber", "asymmetric square")),
        TestSets("reg-counts", "linear", 200, ("total shortfall", "relative error")),
        TestSets("reg-clinics", "linear", 200, ("error at 75%", "weighted error")),
    ],
    "built-in": [
        Refits("binary", "linear", 150, ("specificity at 0.3", "LR+", "LR-", "partial AUC")),
        Refits("linked", "bayes", 300, ("ICI",)),
        Refits("rare", "linear", 400, (*AT_A_CUT, "sensitivity at 90% specificity")),
        Refits("clinics", "tree", 150, ("F2", "net benefit")),
        Refits("blobs", "bayes", 120, ("top 2", "recall by class")),
        Refits("reg-normal", "shrunk", 80, ("Spearman", "Pearson")),
        Refits("reg-tails", "linear", 100, ("pinball", "median error")),
        Refits("reg-counts", "pruned-tree", 200, DEVIANCES),
        Refits("tags", "tagger", 120, AVERAGES),
        Refits("survival", "exponential", 150, SURVIVAL),
        TestSets("binary", "linear", 60, ("specificity at 0.3", "F2", "LR+", "LR-")),
        TestSets("linked", "bayes", 300, ("ICI", "E90", "partial AUC")),
        TestSets("rare", "linear", 1000, (*AT_A_CUT, "ICI")),
        TestSets("clinics", "linear", 200, ("sensitivity at 90% specificity", "net benefit")),
        TestSets("blobs", "bayes", 100, ("top 2", "recall by class")),
        TestSets("reg-tails", "linear", 60, ("pinball", "median error", "Spearman", "Pearson")),
        TestSets("reg-counts", "pruned-tree", 200, DEVIANCES),
        TestSets("tags", "tagger", 100, AVERAGES),
        TestSets(
            "survival",
            "exponential",
            150,
            (*SURVIVAL, "Brier at horizon", "sensitivity at horizon"),
        ),
        Scores("passes", 60),
        Scores("skewed", 200),
        Scores("passes", 500, seeds=3),
        Scores("skewed", 200, seeds=5),
    ],
}


def measure(case, index):
    """The true values, and the limits by metric."""
    try:
        limits = {name: (each.low, each.high) for name, each in case.report(index).items()}
    except ValueError as error:
        print(f"{case.name}, data set {index}: {error}", file=sys.stderr)
        limits = {}
    return case.truth(index), limits


def cells(stage, case):
    """An interval that could not be made is a miss, unless the true value is undefined too."""
    truths, results = zip(*store.load(stage, case), strict=True)
    for metric, truth in zip(max(results, key=len), np.transpose(truths), strict=True):
        defined = np.isfinite(truth)
        low, high = np.array([each.get(metric, (np.nan, np.nan)) for each in results])[defined].T
        truth = truth[defined]
        yield {
            "kind": case.kind,
            "case": case.name,
            "metric": metric,
            "datasets": len(truth),
            "coverage": ((low <= truth) & (truth <= high)).mean(),
            "truth below": (truth < low).mean(),
            "truth above": (truth > high).mean(),
            "no interval": (np.isnan(low) | np.isnan(high)).mean(),
            "width": np.nanmedian(high - low),
        }


def tables(table):
    both = pd.concat([table, table.assign(kind="all")])
    # Widths on different scales have no useful median.
    overview = summary.coverage_table(both, "kind").drop(columns="width")
    overview["under 0.90"] = (both.coverage < 0.9).groupby(both.kind).sum()
    weakest = table.nsmallest(12, "coverage").set_index("case")
    return {"Coverage": overview, "The weakest cells": weakest.drop(columns=["kind", "width"])}


def main():
    options = store.part_options(__doc__, list(PARTS)).parse_args()
    for part in options.parts:
        cases, stage = PARTS[part], f"metrics_{part}"
        if options.quick:
            cases = [replace(case, datasets=5) for case in cases]
        if options.fresh:
            store.forget(stage)
        store.run(stage, measure, cases, options.jobs)
        table = pd.DataFrame([cell for case in cases for cell in cells(stage, case)])
        summary.publish(stage, table, tables(table), options.quick)


if __name__ == "__main__":
    main()
