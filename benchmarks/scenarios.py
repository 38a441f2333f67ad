"""The scenarios of the refit coverage study. A cell is a scenario and a metric."""

import zlib
from dataclasses import dataclass

import numpy as np

from benchmarks.learners import learner, sklearn_learner
from benchmarks.populations import (
    blobs,
    clinics,
    correlated,
    counts,
    drifting,
    friedman,
    real,
    synthetic,
)


@dataclass
class Scenario:
    data: str
    model: str
    n: int
    scheme: str = "rows"
    datasets: int = 400
    nested: bool = False  # whether to run nested CV too, which takes 250 fits

    def __post_init__(self):
        self.name = f"{self.data} {self.model} n={self.n}"
        self.name += " stratified" * (self.scheme == "stratified")
        self.population = POPULATIONS[self.data]
        self.classes = self.population.classes
        self.slow = self.model.startswith("sklearn")
        build = sklearn_learner if self.slow else learner
        self.estimator = build(self.model, self.classes > 0)

    @property
    def metrics(self):
        if self.classes == 0:
            return ["neg_mean_squared_error", "neg_mean_absolute_error", "r2"]
        if self.classes > 2:
            return ["accuracy", "f1_macro"]
        return ["accuracy", "roc_auc", "neg_brier_score", "f1", "recall", "precision"]

    def rng(self, *key):
        return np.random.default_rng([zlib.crc32(self.name.encode()), *key])

    def dataset(self, index):
        rng = self.rng(0, index)
        while True:
            X, y, groups = self.population(rng, self.n)
            # Nobody trains a classifier on fewer than three rows of a class.
            if not self.classes or np.bincount(y, minlength=self.classes).min() >= 3:
                return X, y, groups

    def new_data(self, index):
        return self.population(self.rng(1, index), max(20_000, 50 * self.n))[:2]


POPULATIONS = {
    "noise": synthetic(0),
    "weak": synthetic(0.6),
    "strong": synthetic(2.5),
    "curved": synthetic(2.5, curved=True),
    "wide": synthetic(1.5, 50),
    "rare": synthetic(1.5, shift=-3),
    "multiclass": synthetic(1.5, classes=4),
    "groups": synthetic(1.5, group_size=5),
    "series": synthetic(1.5, phi=0.6),
    "reg-noise": synthetic(0, classes=0),
    "reg-weak": synthetic(0.5, classes=0),
    "reg-strong": synthetic(2, classes=0, curved=True),
    "reg-wide": synthetic(1, 40, classes=0),
    "reg-tails": synthetic(1.5, classes=0, tails=5),
    "reg-groups": synthetic(1.5, classes=0, group_size=5),
    "reg-series": synthetic(1.5, classes=0, phi=0.6),
    "cancer": real("breast_cancer", 2),
    "default": real("default", 2),
    "digits": real("digits", 10),
    "diabetes": real("diabetes", 0),
    "auto": real("auto", 0),
    # The rest serve the held-out half alone.
    "linked-noise": correlated(0),
    "linked-weak": correlated(0.7),
    "linked-strong": correlated(3),
    "linked-wide": correlated(1.8, 60),
    "linked-rare": correlated(1.6, shift=-3.2),
    "blobs": blobs([0.65, 0.35], 1.3),
    "blobs-rare": blobs([0.92, 0.08], 1.5),
    "blobs-5": blobs([0.3, 0.25, 0.2, 0.15, 0.1], 2),
    "friedman": friedman(2),
    "clinics": clinics(1.5),
    "drifting": drifting(1.5, 0.7),
    "reg-linked-noise": correlated(0, classes=0),
    "reg-linked-wide": correlated(1.2, 50, classes=0),
    "reg-linked-tails": correlated(1.2, classes=0, tails=5),
    "reg-friedman": friedman(2.5, classes=0),
    "reg-counts": counts(0.5),
    "reg-clinics": clinics(1.5, classes=0),
    "reg-drifting": drifting(1.5, 0.7, classes=0),
    "wine": real("wine", 3),
    "eights": real("eights", 2),
    "origin": real("origin", 2),
    "income": real("income", 0),
}

# The recipe is chosen on these.
_DESIGN = [
    ("noise", "linear", 100),
    ("noise", "bayes", 200),
    ("noise", "tree", 100),
    ("noise", "knn", 100),
    ("weak", "bayes", 100),
    ("weak", "linear", 200),
    ("weak", "knn", 200),
    ("weak", "pruned-tree", 200),
    ("weak", "pruned-tree", 500),
    ("wide", "pruned-tree", 400),
    ("noise", "pruned-tree", 300),
    ("default", "pruned-tree", 800),
    ("strong", "linear", 50),
    ("strong", "bayes", 50),
    ("strong", "bayes", 2000),
    ("strong", "linear", 1000),
    ("curved", "pruned-tree", 100),
    ("curved", "tree", 200),
    ("curved", "forest", 100),
    ("weak", "forest", 100),
    ("weak", "boosting", 100),
    ("curved", "boosting", 200),
    ("strong", "1nn", 100),
    ("curved", "tuned-knn", 100),
    ("strong", "shrunk", 100),
    ("cancer", "shrunk", 150),
    ("wide", "linear", 100),
    ("wide", "bayes", 100),
    ("rare", "bayes", 200),
    ("rare", "linear", 150),
    ("rare", "linear", 300, "stratified"),
    ("rare", "bayes", 300, "stratified"),
    ("multiclass", "bayes", 100),
    ("multiclass", "linear", 200),
    ("groups", "linear", 200, "groups"),
    ("groups", "knn", 150, "groups"),
    ("reg-groups", "tree", 150, "groups"),
    ("reg-groups", "linear", 200, "groups"),
    ("series", "linear", 600, "blocks"),
    ("reg-series", "linear", 400, "blocks"),
    ("reg-weak", "linear", 50),
    ("reg-noise", "linear", 100),
    ("reg-strong", "knn", 100),
    ("reg-strong", "tree", 100),
    ("reg-wide", "tuned-linear", 100),
    ("reg-wide", "linear", 150),
    ("reg-tails", "linear", 200),
    ("reg-tails", "boosting", 100),
    ("reg-strong", "linear", 500),
    ("reg-weak", "linear", 2000),
    ("cancer", "bayes", 150),
    ("cancer", "linear", 100),
    ("default", "linear", 500),
    ("default", "bayes", 1000),
    ("digits", "bayes", 200),
    ("digits", "1nn", 100),
    ("auto", "pruned-tree", 100),
    ("diabetes", "forest", 80),
    ("diabetes", "linear", 100),
    ("auto", "knn", 100),
]

# It is judged on these, so tuning anything on their results spends them.
_HELD_OUT = [
    Scenario("linked-noise", "linear", 150),
    Scenario("linked-noise", "pruned-tree", 120),
    Scenario("linked-weak", "bayes", 250, nested=True),
    Scenario("linked-weak", "knn", 120),
    Scenario("linked-strong", "linear", 60, nested=True),
    Scenario("linked-strong", "shrunk", 120),
    Scenario("linked-wide", "bayes", 120),
    Scenario("linked-rare", "linear", 250),
    Scenario("blobs", "tree", 150),
    Scenario("blobs", "bayes", 2000),
    Scenario("blobs-rare", "bayes", 250, "stratified"),
    Scenario("blobs-5", "bayes", 150),
    Scenario("friedman", "tuned-knn", 80),
    Scenario("clinics", "linear", 240, "groups"),
    Scenario("drifting", "bayes", 500, "blocks"),
    Scenario("reg-linked-noise", "knn", 80),
    Scenario("reg-linked-tails", "linear", 150, nested=True),
    Scenario("reg-friedman", "tree", 120),
    Scenario("reg-counts", "linear", 50),
    Scenario("reg-clinics", "pruned-tree", 200, "groups"),
    Scenario("reg-drifting", "linear", 500, "blocks"),
    Scenario("wine", "1nn", 60),
    Scenario("eights", "bayes", 300),
    Scenario("income", "linear", 1000),
    Scenario("friedman", "sklearn-forest", 150, datasets=200),
    Scenario("origin", "sklearn-boosting", 100, datasets=200),
    Scenario("reg-friedman", "sklearn-boosting", 80, datasets=200),
    Scenario("linked-wide", "sklearn-pipeline", 150, datasets=200),
    Scenario("reg-linked-wide", "sklearn-pipeline", 100, datasets=200),
]

HALVES = {
    "design": [Scenario(*each, datasets=200) for each in _DESIGN],
    "held-out": _HELD_OUT,
}
