"""The scenarios of the refit coverage study. A cell is a scenario and a metric."""

import zlib
from dataclasses import dataclass

import numpy as np

from benchmarks.learners import learner
from benchmarks.populations import real, synthetic


@dataclass
class Scenario:
    data: str
    model: str
    n: int
    scheme: str = "rows"
    datasets: int = 500

    def __post_init__(self):
        self.name = f"{self.data} {self.model} n={self.n}"
        self.name += " stratified" * (self.scheme == "stratified")
        self.population = POPULATIONS[self.data]
        self.classes = self.population.classes
        self.estimator = learner(self.model, self.classes > 0)
        self.datasets = min(self.datasets, 200) if self.model == "forest" else self.datasets
        self.cheap = self.model in ("linear", "bayes") and self.n <= 500 and self.classes <= 2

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
}

# Like with like: the recipe is chosen on the left column and judged on the right.
_PAIRS = [
    (("noise", "linear", 100), ("noise", "bayes", 200)),
    (("noise", "tree", 100), ("noise", "knn", 100)),
    (("weak", "bayes", 100), ("weak", "linear", 200)),
    (("weak", "knn", 200), ("weak", "pruned-tree", 200)),
    (("weak", "pruned-tree", 500), ("wide", "pruned-tree", 400)),
    (("noise", "pruned-tree", 300), ("default", "pruned-tree", 800)),
    (("strong", "linear", 50), ("strong", "bayes", 50)),
    (("strong", "bayes", 2000), ("strong", "linear", 1000)),
    (("curved", "pruned-tree", 100), ("curved", "tree", 200)),
    (("curved", "forest", 100), ("weak", "forest", 100)),
    (("weak", "boosting", 100), ("curved", "boosting", 200)),
    (("strong", "1nn", 100), ("curved", "tuned-knn", 100)),
    (("strong", "shrunk", 100), ("cancer", "shrunk", 150)),
    (("wide", "linear", 100), ("wide", "bayes", 100)),
    (("rare", "bayes", 200), ("rare", "linear", 150)),
    (("rare", "linear", 300, "stratified"), ("rare", "bayes", 300, "stratified")),
    (("multiclass", "bayes", 100), ("multiclass", "linear", 200)),
    (("groups", "linear", 200, "groups"), ("groups", "knn", 150, "groups")),
    (("reg-groups", "tree", 150, "groups"), ("reg-groups", "linear", 200, "groups")),
    (("series", "linear", 600, "blocks"), ("reg-series", "linear", 400, "blocks")),
    (("reg-weak", "linear", 50), ("reg-noise", "linear", 100)),
    (("reg-strong", "knn", 100), ("reg-strong", "tree", 100)),
    (("reg-wide", "tuned-linear", 100), ("reg-wide", "linear", 150)),
    (("reg-tails", "linear", 200), ("reg-tails", "boosting", 100)),
    (("reg-strong", "linear", 500), ("reg-weak", "linear", 2000)),
    (("cancer", "bayes", 150), ("cancer", "linear", 100)),
    (("default", "linear", 500), ("default", "bayes", 1000)),
    (("digits", "bayes", 200), ("digits", "1nn", 100)),
    (("auto", "pruned-tree", 100), ("diabetes", "forest", 80)),
    (("diabetes", "linear", 100), ("auto", "knn", 100)),
]
HALVES = {
    half: [Scenario(*pair[i]) for pair in _PAIRS] for i, half in enumerate(["design", "held-out"])
}
