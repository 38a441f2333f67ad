"""Is the corrected score of a search's or a comparison's winner right for the model that won?"""

import zlib
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.model_selection import StratifiedKFold

import skboot
from benchmarks import learners, peers, store, summary

FEATURES, NEW_ROWS, SPLITS = 12, 3000, 20
METRIC = "roc_auc"


def _model(core, columns=slice(None)):
    return learners.Classifier(core, columns)


CANDIDATES = {
    # Alike in worth, and with little in common.
    "views": lambda: [_model(learners.NaiveBayes(), slice(i, i + 1)) for i in range(FEATURES)],
    "trees": lambda: [
        _model(learners.Trees(max_depth=10 + i, max_features=0.5), np.roll(range(FEATURES), i))
        for i in range(10)
    ],
    # A path, on which neighbours agree.
    "neighbours": lambda: [_model(learners.Neighbours(k)) for k in (1, 2, 3, 5, 8, 12, 20, 30)],
    # From much worse to best.
    "ladder": lambda: [_model(learners.NaiveBayes(), slice(k)) for k in (1, 2, 3, 4, 6, 8, 10, 12)],
}


@dataclass
class Case:
    """``call`` is "compare", or a search on "bootstrap" or "5-fold" splits."""

    candidates: str
    signal: float
    call: str
    n: int = 100
    datasets: int = 200

    @property
    def name(self):
        return f"{self.call} {self.candidates} signal={self.signal} n={self.n}"

    def draw(self, rng, n):
        latent = rng.normal(size=(n, 1))
        X = (latent + 2 * rng.normal(size=(n, FEATURES))) / np.sqrt(5)
        return X, (rng.random(n) < expit(self.signal * latent[:, 0])).astype(int)


CASES = [
    Case(candidates, signal, call)
    for call in ("bootstrap", "5-fold", "compare")
    for candidates in CANDIDATES
    for signal in (0, 2)
]


def compared(case, index):
    """The comparison, and the true score of its winner."""
    rng = np.random.default_rng([zlib.crc32(case.name.encode()), index])
    (X, y), (X_new, y_new) = case.draw(rng, case.n), case.draw(rng, NEW_ROWS)
    models = CANDIDATES[case.candidates]()

    def score(model, train, X_test, y_test):
        return peers.score([METRIC], y_test, peers.fit_predict(model, X[train], y[train], X_test))[
            0
        ]

    if case.call == "compare":
        trains = [slice(None)]
        options = {"scoring": METRIC, "n_fits": 40, "random_state": index}
        comparison = skboot.compare_estimators(dict(enumerate(models)), X, y, **options)
    else:
        cv = skboot.BootstrapSplit(SPLITS, random_state=index)
        cv = StratifiedKFold(5, shuffle=True, random_state=index) if case.call == "5-fold" else cv
        splits = list(cv.split(X, y))
        results = {
            f"split{i}_test_score": [score(model, train, X[test], y[test]) for model in models]
            for i, (train, test) in enumerate(splits)
        }
        results["params"] = [{"model": i} for i in range(len(models))]
        comparison = skboot.BootstrapScorer(METRIC).aggregate(results, cv=cv)
        trains = [train for train, _ in splits[:5]]  # a search's scores are for such models
    winner = models[list(comparison).index(comparison.best)]
    return comparison, np.mean([score(winner, train, X_new, y_new) for train in trains])


def measure(case, index):
    comparison, truth = compared(case, index)
    plain, corrected = comparison[comparison.best][METRIC], comparison.corrected_best
    return (
        plain.estimate - truth,
        corrected.estimate - truth,
        corrected.low <= truth <= corrected.high,
    )


def main():
    options = store.part_options(__doc__, ["all"]).parse_args()
    cases = [replace(case, datasets=10) for case in CASES] if options.quick else CASES
    if options.fresh:
        store.forget("winner")
    store.run("winner", measure, cases, options.jobs)
    cells = pd.DataFrame(
        [np.mean(list(store.load("winner", case)), axis=0) for case in cases],
        pd.Index([case.name for case in cases], name="case"),
        ["winner's bias", "corrected bias", "coverage"],
    )
    summary.publish("winner", cells.reset_index(), {"The winner's AUC": cells}, options.quick)


if __name__ == "__main__":
    main()
