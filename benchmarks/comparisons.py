"""False alarms, power, family-wise error and the winner's curse in comparisons of models."""

import zlib
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special, stats

from benchmarks import peers, store, summary
from benchmarks.learners import learner
from benchmarks.predictions import delong_error, delong_terms
from skboot import BootstrapScorer, compare_estimators, compare_predictions
from skboot._evaluate.refit import evaluate_fits
from skboot._fitting.study import Study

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
    Case("bayes", 100, k=10),
    Case("linear", 100, signal=0, k=10),
    Case("bayes", 60, signal=0, k=50),
]


def study(case, index):
    X, y, groups = case.dataset(index)
    return Study(case.estimators, X, y, scoring=case.metrics, groups=groups, random_state=index)


def refit(case, index):
    """The fits behind ``compare_estimators``, and the peers' p-values."""
    from mlxtend.evaluate import paired_ttest_5x2cv

    X, y, groups = case.dataset(index)
    units, metrics = np.arange(case.n) if groups is None else groups, case.metrics
    first, second = (
        peers.holdout_scores(
            model, X, y, units, metrics, 25, (units.max() + 1) // 10, np.random.default_rng(index)
        )
        for model in case.estimators
    )
    centre, error, df = peers.corrected_t(first - second)

    def five_by_two(metric):
        def scorer(model, X, y):
            return peers.score([metric], y, getattr(model, "predict_proba", model.predict)(X))[0]

        return paired_ttest_5x2cv(*case.estimators, X, y, scoring=scorer, random_seed=index)[1]

    pvalues = {
        "corrected t": 2 * stats.t.sf(np.abs(centre / error), df),
        "5x2cv": [five_by_two(metric) for metric in metrics],
    }
    return study(case, index).run(None), pvalues


def _rejections(comparison, pvalues):
    report = comparison.difference(0, 1)
    limits = np.array([np.nanquantile(d.distribution, [0.025, 0.975]) for d in report.values()])
    found = {name: np.array(p) < 0.05 for name, p in pvalues.items()}
    ours = [not each.low <= 0 <= each.high for each in report.values()]
    return {"skboot": ours, "percentiles": limits.prod(1) > 0, **found}


def judge_refits(case, index, stored):
    fits, pvalues = stored
    return _rejections(
        evaluate_fits(study(case, index), fits, None).comparison([0, 1], 0.95), pvalues
    )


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
    found = _rejections(comparison, {})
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
        X, y, _ = case.dataset(index)
        models = dict(enumerate(case.estimators))
        comparison = compare_estimators(models, X, y, scoring=case.metrics, random_state=index)
    winner = comparison[comparison.best]["roc_auc"].estimate
    searched = np.nan if case.model == "fixed" else len(_as_search(comparison).tied) < case.k
    return len(comparison.tied) < case.k, searched, winner, comparison.corrected_best_score


def _as_search(comparison):
    """What ``aggregate`` makes of the same out-of-bag scores."""
    scores = np.array([report["roc_auc"].distribution for report in comparison.values()])
    results = {f"split{i}_test_score": split for i, split in enumerate(scores.T)}
    results["params"] = [{"view": i} for i in range(len(scores))]
    return BootstrapScorer("roc_auc").aggregate(results)


def main():
    options = store.options(__doc__).parse_args()
    for case in (REFITS + FIXED + MANY) * options.quick:
        case.datasets = 10
    store.run("pair fits", refit, REFITS, options.jobs)
    store.run("pairs", judge_refits, REFITS, options.jobs, source="pair fits")
    store.run("pairs", fixed, FIXED, options.jobs)
    store.run("many", many, MANY, options.jobs)
    rows = []
    for case in REFITS + FIXED:
        results = list(store.load("pairs", case))
        rates = {test: np.mean([r[test] for r in results], axis=0) for test in results[0]}
        for i, metric in enumerate(case.metrics):
            kind = ("power" if case.handicap else "false alarms") + " with refits" * (
                case in REFITS
            )
            own = {test: rate[i] for test, rate in rates.items()}
            rows.append({"kind": kind, "case": case.name, "metric": metric, **own})
    pairs = pd.DataFrame(rows)
    alarms = (
        pairs[pairs.kind.str.startswith("false")].drop(columns=["case", "metric"]).groupby("kind")
    )
    families = pd.DataFrame(
        [np.mean(list(store.load("many", case)), axis=0) for case in MANY],
        pd.Index([case.name for case in MANY], name="case"),
        ["family-wise error", "from a search", "winner's AUC", "corrected"],
    )
    tables = {
        "Mean false alarms": alarms.mean(),
        "Most false alarms": alarms.max(),
        "Power": pairs[pairs.kind.str.startswith("power")].drop(columns="kind").set_index("case"),
        "Many equal models": families,
    }
    cells = pd.concat([pairs, families.reset_index().assign(kind="many models")])
    summary.publish("comparisons", cells, tables, options.quick)


if __name__ == "__main__":
    main()
