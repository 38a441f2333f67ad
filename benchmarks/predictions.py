"""Coverage of the intervals for fixed predictions."""

import zlib
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy import special, stats
from sklearn import metrics as sk

from benchmarks import store, summary
from benchmarks.populations import ar1
from skboot import bootstrap_predictions

Z = special.ndtri(0.975)
CLASSIFICATION = {
    "accuracy": lambda y, label, p: sk.accuracy_score(y, label),
    "recall": lambda y, label, p: sk.recall_score(y, label),
    "precision": lambda y, label, p: sk.precision_score(y, label),
    "f1": lambda y, label, p: sk.f1_score(y, label),
    "balanced_accuracy": lambda y, label, p: sk.balanced_accuracy_score(y, label),
    "mcc": lambda y, label, p: sk.matthews_corrcoef(y, label),
    "roc_auc": lambda y, label, p: sk.roc_auc_score(y, p),
    "average_precision": lambda y, label, p: sk.average_precision_score(y, p),
    "brier_score": lambda y, label, p: sk.brier_score_loss(y, p),
    "log_loss": lambda y, label, p: sk.log_loss(y, p),
}
MULTICLASS = {
    "accuracy": CLASSIFICATION["accuracy"],
    "f1_macro": lambda y, label, p: sk.f1_score(y, label, average="macro"),
    "mcc": CLASSIFICATION["mcc"],
    "roc_auc_ovr": lambda y, label, p: sk.roc_auc_score(y, p, multi_class="ovr"),
}
REGRESSION = {
    "mse": lambda y, value, _: sk.mean_squared_error(y, value),
    "mae": lambda y, value, _: sk.mean_absolute_error(y, value),
    "r2": lambda y, value, _: sk.r2_score(y, value),
}


@dataclass(unsafe_hash=True)
class Case:
    """``shape`` is that of the scores or errors; ``structure`` says how rows depend."""

    n: int
    shape: str
    prevalence: float = 0.0
    auc: float = 0.0
    structure: str = "rows"
    datasets: int = 1000

    @property
    def name(self):
        task = f" prevalence={self.prevalence} auc={self.auc}" if self.auc else ""
        return f"n={self.n} {self.shape}{task} {self.structure}"

    @property
    def metrics(self):
        return MULTICLASS if "classes" in self.shape else CLASSIFICATION if self.auc else REGRESSION

    def noise(self, rng, n):
        if self.structure == "groups":  # of five rows, correlated 0.5
            return (rng.normal(size=n) + rng.normal(size=n // 5).repeat(5)) / np.sqrt(2)
        return ar1(rng, 0.6 if self.structure == "series" else 0, n)

    def draw(self, rng, n):
        """True values, predictions and probabilities."""
        first, second = self.noise(rng, n), self.noise(rng, n)
        if "classes" in self.shape:
            k = int(self.shape.split()[0])
            y = rng.integers(k, size=n)
            p = special.softmax(2.2 * (rng.normal(size=(n, k)) + 2.2 * np.eye(k)[y]), axis=1)
            return y, p.argmax(1), p
        if not self.auc:
            errors = {"normal": stats.norm, "t5": stats.t(5), "skewed": stats.lognorm(0.5, -1.1)}
            return 1.5 * first + errors[self.shape].ppf(special.ndtr(second)), 1.5 * first, None
        y = (first < special.ndtri(self.prevalence)).astype(int)
        d, odds = special.ndtri(self.auc), special.logit(self.prevalence)
        if self.shape == "exponential":
            ratio = self.auc / (1 - self.auc)
            score = -special.log_ndtr(second) * np.where(y, ratio, 1)
            logit = score * (1 - 1 / ratio) - np.log(ratio)
        else:  # with unequal spreads, these probabilities are not calibrated
            spread = 2 if self.shape == "unequal" else 1
            gap = d * np.hypot(1, spread)
            logit = gap * (np.where(y, gap + spread * second, second) - gap / 2) / spread
        p = special.expit(logit + odds).clip(1e-9, 1 - 1e-9)
        return y, (logit + odds / 2 > 0).astype(int), p

    def rng(self, *key):
        return np.random.default_rng([zlib.crc32(self.name.encode()), *key])


CASES = [
    Case(30, "binormal", 0.5, 0.75),
    Case(30, "exponential", 0.3, 0.9),
    Case(30, "binormal", 0.2, 0.99),
    Case(60, "unequal", 0.1, 0.8),
    Case(60, "binormal", 0.5, 0.95),
    Case(100, "binormal", 0.1, 0.95),
    Case(100, "unequal", 0.3, 0.9),
    Case(100, "exponential", 0.5, 0.6),
    Case(100, "exponential", 0.2, 0.99),
    Case(200, "binormal", 0.02, 0.85),
    Case(300, "unequal", 0.05, 0.95),
    Case(300, "binormal", 0.3, 0.8),
    Case(500, "binormal", 0.5, 0.99),
    Case(1000, "exponential", 0.02, 0.9),
    Case(5000, "unequal", 0.02, 0.99, datasets=500),
    Case(100, "binormal", 0.3, 0.8, "groups"),
    Case(250, "unequal", 0.2, 0.95, "groups"),
    Case(1000, "exponential", 0.1, 0.85, "groups"),
    Case(400, "binormal", 0.3, 0.85, "series"),
    Case(60, "3 classes"),
    Case(200, "10 classes"),
    *(Case(n, shape) for n in (30, 100, 1000) for shape in ("normal", "t5", "skewed")),
    Case(100, "normal", structure="groups"),
    Case(1000, "t5", structure="groups"),
    Case(200, "normal", structure="series"),
    Case(1000, "t5", structure="series"),
]


def delong_terms(y, score):
    """The AUC, and each positive's and negative's share of pairs in the right order."""
    ranks, m, n = stats.rankdata(score), y.sum(), (1 - y).sum()
    positives = (ranks[y == 1] - stats.rankdata(score[y == 1])) / n
    negatives = 1 - (ranks[y == 0] - stats.rankdata(score[y == 0])) / m
    return positives.mean(), positives, negatives


def delong_error(positives, negatives):
    return np.sqrt(sum(each.var(ddof=1) / len(each) for each in (positives, negatives)))


def textbook(y, label, p):
    auc, *terms = delong_terms(y, p)
    found = {("DeLong", "roc_auc"): auc + Z * delong_error(*terms) * np.array([-1, 1])}
    for metric, rows in ("accuracy", y >= 0), ("recall", y == 1), ("precision", label == 1):
        if rows.any():
            n, share = rows.sum(), (y == label)[rows].mean()
            reach = Z * np.sqrt(n * share * (1 - share) + Z**2 / 4) * np.array([-1, 1])
            found["Wilson", metric] = (n * share + Z**2 / 2 + reach) / (n + Z**2)
    return found


def limits(case, index, methods=("auto", "bca")):
    rng = case.rng(0, index)
    y, label, p = case.draw(rng, case.n)
    while case.auc and not 2 <= y.sum() <= case.n - 2:  # else there is nothing to report
        y, label, p = case.draw(rng, case.n)
    options = {
        "groups": {"groups": np.arange(case.n) // 5},
        "series": {"block_size": "auto"},
    }.get(case.structure, {})
    found = textbook(y, label, p) if case.auc and case.structure == "rows" else {}
    for method in methods:
        if method == "bca" and case.structure == "series":
            continue
        report = bootstrap_predictions(
            y,
            label,
            y_score=p,
            metrics=list(case.metrics),
            method=method,
            n_resamples=1000,
            n_jobs=1,
            random_state=index,
            **options,
        )
        for metric, each in report.items():
            if not np.isnan(each.estimate):
                found[method, metric] = each.low, each.high
                found["percentile", metric] = np.nanquantile(each.distribution, [0.025, 0.975])
    return found


@cache
def truth(case):
    population = case.draw(case.rng(1), 200_000 if "classes" in case.shape else 3_000_000)
    return {name: float(metric(*population)) for name, metric in case.metrics.items()}


def cells(case):
    results, rows = list(store.load("predictions", case)), []
    for method, metric in dict.fromkeys(key for result in results for key in result):
        low, high = np.array([r[method, metric] for r in results if (method, metric) in r]).T
        true = truth(case)[metric]
        task = "regression" if case.metrics is REGRESSION else "classification"
        coverage = ((low <= true) & (true <= high)).mean()
        rows.append((task, case.name, metric, method, len(low), coverage, np.nanmean(high - low)))
    return rows


def main():
    options = store.options(__doc__).parse_args()
    cases = CASES[::6] if options.quick else CASES
    for case in cases * options.quick:
        case.datasets = 50
    store.run("predictions", limits, cases, options.jobs)
    columns = ["task", "case", "metric", "method", "datasets", "coverage", "width"]
    table = pd.DataFrame([row for case in cases for row in cells(case)], columns=columns)
    ours = table[table.method == "auto"].set_index(["case", "metric"]).width
    table["width"] /= ours[pd.MultiIndex.from_frame(table[["case", "metric"]])].to_numpy()
    table = table.sort_values(["task", "method"], kind="stable")
    auto = table[table.method == "auto"]
    tables = {
        "By method (width relative to auto)": summary.coverage_table(table, ["task", "method"]),
        "auto by metric": summary.coverage_table(auto, "metric").drop(columns="width"),
        "auto's weakest cells": auto.nsmallest(8, "coverage").set_index("case")[columns[2::3]],
    }
    summary.publish("predictions", table, tables, options.quick)


if __name__ == "__main__":
    main()
