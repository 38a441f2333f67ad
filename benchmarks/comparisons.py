"""False alarms, power, family-wise error and the winner's curse in comparisons of models.

refits  two models that are refitted, beside corrected t and the 5x2cv test
fixed   two sets of predictions, beside DeLong's test
many    10 or 50 equal models
peers   only the published tests with refits, which do not depend on skboot
"""

import zlib
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special, stats

from benchmarks import peers, store, summary
from benchmarks.learners import learner
from benchmarks.predictions import delong_error, delong_terms
from skboot import BootstrapScorer, compare_estimators, compare_predictions

WIDTH = 3  # features that each model sees


@dataclass
class Case:
    """Each model sees its own noisy view of one signal. ``handicap`` blurs all but the first's.

    Without a handicap the models are equal by symmetry. ``model="fixed"`` has no refits.
    """

    model: str
    n: int
    signal: float = 1.5
    handicap: float = 0.0
    k: int = 2
    regression: bool = False
    grouped: bool = False
    datasets: int = 500

    @property
    def name(self):
        marks = [" regression" * self.regression, " groups" * self.grouped]
        text = f"{self.model} n={self.n} signal={self.signal} handicap={self.handicap} k={self.k}"
        return text + "".join(marks)

    @property
    def metrics(self):
        if self.regression:
            return ["neg_mean_squared_error", "r2"]
        return ["roc_auc", "accuracy", "neg_brier_score"][: 3 if self.k == 2 else 1]

    @property
    def estimators(self):
        views = [slice(i * WIDTH, (i + 1) * WIDTH) for i in range(self.k)]
        return [learner(self.model, not self.regression, view) for view in views]

    def dataset(self, index):
        rng = np.random.default_rng([zlib.crc32(self.name.encode()), index])
        groups = np.arange(self.n) // 5 if self.grouped else None

        def normal(columns):
            own = rng.normal(size=(self.n, columns))
            return (own + rng.normal(size=own.shape)[groups]) / np.sqrt(2) if self.grouped else own

        latent = normal(1)
        blur = np.repeat([1.2] + [1.2 + self.handicap] * (self.k - 1), WIDTH)
        X = (latent + blur * normal(self.k * WIDTH)) / np.hypot(1, blur)
        y = self.signal * latent[:, 0] + normal(1)[:, 0]
        return X, y if self.regression else (y > 0).astype(int), groups


REFITS = [
    Case("bayes", 100),
    Case("linear", 200, signal=0),
    Case("tree", 100),
    Case("knn", 100, signal=0.7),
    Case("linear", 100, regression=True),
    Case("bayes", 200, grouped=True),
    Case("boosting", 100, datasets=300),
    Case("pruned-tree", 150),
    Case("linear", 200, regression=True, grouped=True),
    Case("bayes", 1000),
    Case("bayes", 200, handicap=0.8),
    Case("tree", 200, handicap=1.5),
    Case("linear", 100, handicap=0.9, regression=True),
]
FIXED = [
    *(Case("fixed", n, datasets=2000) for n in (50, 200, 1000)),
    Case("fixed", 60, regression=True, datasets=2000),
    *(Case("fixed", n, grouped=True, datasets=2000) for n in (100, 500)),
    *(Case("fixed", n, handicap=h, datasets=2000) for n, h in [(60, 2), (200, 0.8), (1000, 0.3)]),
]
MANY = [
    Case("fixed", 200, k=10, datasets=2000),
    Case("fixed", 100, signal=0, k=50),
    Case("bayes", 100, k=10, datasets=250),
    Case("linear", 100, signal=0, k=10, datasets=400),
    Case("bayes", 60, signal=0, k=50, datasets=150),
]


def peer_pvalues(case, index):
    from mlxtend.evaluate import paired_ttest_5x2cv

    X, y, groups = case.dataset(index)
    units, metrics = np.arange(case.n) if groups is None else groups, case.metrics
    # One seed gives both models the same splits.
    first, second = (
        peers.holdout_scores(model, X, y, units, metrics, np.random.default_rng(index))
        for model in case.estimators
    )
    centre, error, df = peers.corrected_t(first - second)

    def five_by_two(metric):
        def scorer(model, X, y):
            return peers.score([metric], y, getattr(model, "predict_proba", model.predict)(X))[0]

        return paired_ttest_5x2cv(*case.estimators, X, y, scoring=scorer, random_seed=index)[1]

    return {
        "corrected t": 2 * stats.t.sf(np.abs(centre / error), df),
        "5x2cv": [five_by_two(metric) for metric in metrics],
    }


def _rejections(comparison):
    differences = comparison.difference(0, 1).values()
    limits = np.array([np.nanquantile(each.distribution, [0.025, 0.975]) for each in differences])
    return {
        "skboot": [not each.low <= 0 <= each.high for each in differences],
        "percentiles": limits.prod(1) > 0,
    }


def _compare_refits(case, index):
    X, y, groups = case.dataset(index)
    models = dict(enumerate(case.estimators))
    return compare_estimators(models, X, y, scoring=case.metrics, groups=groups, random_state=index)


def refits(case, index):
    return _rejections(_compare_refits(case, index))


def _compare_fixed(case, index):
    X, y, groups = case.dataset(index)
    views = dict(enumerate(X.reshape(case.n, case.k, WIDTH).mean(2).T * 1.5))
    given = {"y_pred": views}
    if not case.regression:
        given = {"y_pred": {k: v > 0 for k, v in views.items()}}
        given["y_score"] = {k: special.expit(v) for k, v in views.items()}
    options = {"metrics": case.metrics, "groups": groups, "n_resamples": 1000, "n_jobs": 1}
    return compare_predictions(y, **given, **options, random_state=index), y, views


def fixed(case, index):
    comparison, y, views = _compare_fixed(case, index)
    found = _rejections(comparison)
    if not (case.regression or case.grouped):
        gap, *terms = (
            a - b for a, b in zip(*(delong_terms(y, v) for v in views.values()), strict=True)
        )
        found["DeLong"] = [abs(gap) > special.ndtri(0.975) * delong_error(*terms), np.nan, np.nan]
    return found


def many(case, index):
    if case.model == "fixed":
        comparison = _compare_fixed(case, index)[0]
    else:
        comparison = _compare_refits(case, index)
    winner = comparison[comparison.best]["roc_auc"].estimate
    searched = np.nan if case.model == "fixed" else len(_as_search(comparison).tied) < case.k
    return len(comparison.tied) < case.k, searched, winner, comparison.corrected_best_score


def _as_search(comparison):
    """What ``aggregate`` makes of the same out-of-bag scores."""
    scores = np.array([report["roc_auc"].distribution for report in comparison.values()])
    results = {f"split{i}_test_score": split for i, split in enumerate(scores.T)}
    results["params"] = [{"view": i} for i in range(len(scores))]
    return BootstrapScorer("roc_auc").aggregate(results)


def _rates(results):
    """For each test, the share of data sets that it rejects, by metric."""
    return {test: np.mean([each[test] for each in results], axis=0) for test in results[0]}


def _peer_rates(case):
    pvalues = store.load("comparison peers", case)
    return _rates([{test: np.less(p, 0.05) for test, p in each.items()} for each in pvalues])


def pair_tables(stage, cases):
    rows = []
    for case in cases:
        rates = _rates(list(store.load(stage, case)))
        if case.model != "fixed":
            rates |= _peer_rates(case)
        kind = "power" if case.handicap else "false alarms"
        for i, metric in enumerate(case.metrics):
            cell = {"kind": kind, "case": case.name, "metric": metric, "datasets": case.datasets}
            rows.append(cell | {test: rate[i] for test, rate in rates.items()})
    cells = pd.DataFrame(rows)
    by_kind = cells.drop(columns="datasets").set_index(["kind", "case", "metric"])
    alarms = by_kind.loc["false alarms"]
    return cells, {
        "False alarms": alarms,
        "False alarms over all cells": alarms.agg(["mean", "max"]).rename_axis("summary"),
        "Power": by_kind.loc["power"],
    }


def family_tables(stage, cases):
    cells = pd.DataFrame(
        [np.mean(list(store.load(stage, case)), axis=0) for case in cases],
        columns=["family-wise error", "from a search", "winner's AUC", "corrected"],
    )
    cells.insert(0, "case", [case.name for case in cases])
    cells.insert(1, "datasets", [case.datasets for case in cases])
    return cells, {"Many equal models": cells.set_index("case")}


PARTS = {
    "refits": (REFITS, refits, pair_tables),
    "fixed": (FIXED, fixed, pair_tables),
    "many": (MANY, many, family_tables),
}


def main():
    options = store.part_options(__doc__, [*PARTS, "peers"]).parse_args()

    def sized(cases):
        return [replace(case, datasets=10) for case in cases] if options.quick else cases

    for part in options.parts:
        if part in ("peers", "refits"):
            store.run("comparison peers", peer_pvalues, sized(REFITS), options.jobs)
        if part == "peers":
            continue
        cases, measure, tabulate = PARTS[part]
        stage = f"comparisons_{part}"
        if options.fresh:
            store.forget(stage)
        store.run(stage, measure, sized(cases), options.jobs)
        summary.publish(stage, *tabulate(stage, sized(cases)), options.quick)


if __name__ == "__main__":
    main()
