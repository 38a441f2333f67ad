"""Time each public call beside the fastest peer, in one run. Use an idle machine."""

import argparse
import subprocess
import sys
import time
import tracemalloc
import warnings
from functools import partial

import numpy as np
import pandas as pd
from scipy import special, stats
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

import skboot
from benchmarks import summary
from benchmarks.populations import ar1
from skboot._api.curves import Curves

FIVE = ["accuracy", "f1", "roc_auc", "average_precision", "neg_log_loss"]
CONFUSION = [
    "accuracy",
    "balanced_accuracy",
    "precision",
    "recall",
    "specificity",
    "npv",
    "f1",
    "mcc",
]
RAPID = {
    "roc_auc": "roc_auc(y == 1, p)",
    "average_precision": "average_precision(y == 1, p)",
    "confusion": "confusion_matrix(y == 1, p > 0.5)",
    "mse": "mean_squared_error(X[:, 0], X[:, 1])",
}


def seconds(call, budget=1.0):
    """The best of as many runs as fit in the budget."""
    times = []
    while sum(times) < budget and len(times) < 50:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def data(n, p=10):
    rng = np.random.default_rng(n)
    X = rng.normal(size=(n, p))
    proba = special.expit(1.5 * X[:, 0] - 1)
    return X, (rng.random(n) < proba).astype(int), proba


def rapidstats_seconds(metric, n, count):
    """In a process of its own, because it can crash or stall."""
    code = (
        "from benchmarks.speed import data, seconds; import rapidstats\n"
        f"X, y, p = data({n}, 2); boot = rapidstats.Bootstrap({count}, seed=0)\n"
        f"print(seconds(lambda: boot.{RAPID[metric]}))"
    )
    try:
        return float(
            subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=45).stdout
        )
    except (subprocess.TimeoutExpired, ValueError):
        return np.nan


def predictions():
    for n, count in (200, 1000), (2000, 1000), (20_000, 1000), (1_000_000, 100):
        X, y, p = data(n, 2)
        call = partial(skboot.bootstrap_predictions, n_resamples=count, random_state=0)
        calls = {
            "roc_auc": partial(call, y, y_score=p, metrics="roc_auc"),
            "average_precision": partial(call, y, y_score=p, metrics="average_precision"),
            "confusion": partial(call, y, p > 0.5, metrics=CONFUSION),
            "mse": partial(call, X[:, 0], X[:, 1], metrics="mse"),
        }
        for metric, ours in calls.items():
            theirs = rapidstats_seconds(metric, n, count)
            yield (
                f"{metric}, n={n:,}",
                seconds(ours),
                "rapidstats",
                theirs,
                2 if metric == "mse" else 10,
            )
        if n < 10**6:
            options = {
                "paired": True,
                "vectorized": False,
                "n_resamples": count,
                "method": "percentile",
            }
            theirs = seconds(partial(stats.bootstrap, (y, p), roc_auc_score, batch=50, **options))
            yield f"roc_auc, n={n:,}", seconds(calls["roc_auc"]), "SciPy", theirs, 50


def refits():
    cv = skboot.BootstrapSplit(100, random_state=0)
    for model, n, frame, target in [
        (GaussianNB(), 300, False, 2.5),
        (LogisticRegression(), 300, False, 2.5),
        (LogisticRegression(), 1000, True, 2.5),
        (GaussianNB(), 20_000, False, 2.5),
        (RandomForestClassifier(20), 300, False, 1),
        (RandomForestClassifier(10), 3000, False, 1),
    ]:
        X, y, _ = data(n)
        X = pd.DataFrame(X) if frame else X
        name = f"{type(model).__name__}, n={n:,}" + ", frame" * frame
        theirs = seconds(partial(cross_validate, model, X, y, cv=cv, scoring=FIVE), 2)
        for method in "auto", "percentile":
            ours = seconds(
                partial(skboot.bootstrap_validate, model, X, y, cv=cv, scoring=FIVE, method=method)
            )
            yield f"validate {method}, {name}", ours, "cross_validate", theirs, target
        if target > 1:
            ours = seconds(
                partial(cross_validate, model, X, y, cv=cv, scoring=skboot.BootstrapScorer(FIVE))
            )
            yield f"scorer, {name}", ours, "list of names", theirs, 2


def classical():
    from mlxtend.evaluate import bootstrap_point632_score

    for n in 500, 1000:
        X, y, _ = data(n)
        ours = seconds(
            partial(
                skboot.bootstrap_validate,
                GaussianNB(),
                X,
                y,
                cv=50,
                scoring="accuracy",
                method=".632+",
            )
        )
        theirs = seconds(partial(bootstrap_point632_score, GaussianNB(), X, y, 50, method=".632+"))
        yield f".632+, n={n:,}", ours, "mlxtend", theirs, 20


def resampling():
    from arch.bootstrap import StationaryBootstrap
    from mlxtend.evaluate import BootstrapOutOfBag

    def exhaust(cv, *arguments):
        return seconds(lambda: sum(1 for _ in cv.split(*arguments)), 0.5)

    for n in 150, 2000, 50_000:
        X, y, _ = data(n, 1)
        theirs, groups = exhaust(BootstrapOutOfBag(100), X), np.arange(n) // 5
        for cv, arguments in [
            (skboot.BootstrapSplit, (X,)),
            (skboot.StratifiedBootstrapSplit, (X, y)),
            (skboot.GroupBootstrapSplit, (X, y, groups)),
            (skboot.StratifiedGroupBootstrapSplit, (X, y, groups)),
            (skboot.BlockBootstrapSplit, (X, y)),
        ]:
            yield f"{cv.__name__}, n={n:,}", exhaust(cv(100), *arguments), "mlxtend", theirs, 4
        x = ar1(np.random.default_rng(0), 0.5, n)
        ours = seconds(
            partial(skboot.bootstrap_statistic, x, np.mean, block_size=10, n_resamples=1000)
        )
        theirs = seconds(partial(StationaryBootstrap(10, x).conf_int, np.mean, 1000, "percentile"))
        yield f"blocks of a mean, n={n:,}", ours, "arch", theirs, 2


def workers():
    for name, model, n, target in [
        ("a job of a second", LogisticRegression(), 8000, 1),
        ("fit-bound", RandomForestClassifier(10), 3000, 1.7),
    ]:
        call = partial(skboot.bootstrap_validate, model, *data(n)[:2], random_state=0)
        one = seconds(call, 2)
        for state, budget in ("first call", 1e-9), ("next calls", 2):
            yield (
                f"two workers, {name}, {state}",
                seconds(partial(call, n_jobs=2), budget),
                "one worker",
                one,
                target,
            )


def others():
    """Calls with no peer, beside the simpler call that they build on."""
    X, y, p = data(2000)
    rng, groups = np.random.default_rng(0), np.arange(2000) // 4
    validate = partial(skboot.bootstrap_validate, X=X, y=y, scoring=FIVE, random_state=0)
    models = {
        "a": GaussianNB(),
        "b": LogisticRegression(),
        "c": DecisionTreeClassifier(max_depth=2),
    }
    alone = sum(seconds(partial(validate, model)) for model in models.values())
    yield (
        "compare_estimators, 3 models",
        seconds(partial(skboot.compare_estimators, models, **validate.keywords)),
        "each alone",
        alone,
        1,
    )
    scores = {k: special.expit(special.logit(p) + rng.normal(size=2000)) for k in range(10)}
    alone = sum(
        seconds(partial(skboot.bootstrap_predictions, y, y_score=s), 0.2) for s in scores.values()
    )
    yield (
        "compare_predictions, 10 models",
        seconds(partial(skboot.compare_predictions, y, y_score=scores)),
        "each alone",
        alone,
        1,
    )
    results = {f"split{i}_test_score": rng.normal(0.8, 0.02, 200) for i in range(200)}
    results["params"] = [{"C": i} for i in range(200)]
    yield (
        "aggregate and print 200 candidates",
        seconds(lambda: str(skboot.BootstrapScorer("roc_auc").aggregate(results))),
        "one second",
        1.0,
        1,
    )
    plain = seconds(partial(validate, GaussianNB()))
    for name, options in [
        *((method, {"method": method, "cv": 100}) for method in (".632", "optimism")),
        ("groups and weights", {"groups": groups, "sample_weight": p}),
        ("fixed test set", {"X_test": X, "y_test": y}),
        ("blocks", {"cv": skboot.BlockBootstrapSplit(100)}),
    ]:
        yield (
            f"validate, {name}",
            seconds(partial(validate, GaussianNB(), **options)),
            "plain auto",
            plain,
            np.nan,
        )
    wrapped = seconds(partial(skboot.BootstrapEstimator(LinearRegression()).fit, X, p))
    yield (
        "BootstrapEstimator",
        wrapped,
        "validate",
        seconds(partial(skboot.bootstrap_validate, LinearRegression(), X, p)),
        np.nan,
    )
    table = partial(skboot.bootstrap_predictions, y, p > 0.5, y_score=p)
    plain = seconds(table)
    for name, value in (
        ("groups", groups),
        ("strata", y),
        ("sample_weight", p),
        ("block_size", "auto"),
    ):
        yield (
            f"predictions, {name}",
            seconds(partial(table, **{name: value})),
            "plain",
            plain,
            np.nan,
        )
    yield (
        "simultaneous ROC band",
        seconds(
            Curves(skboot.Evaluation.from_predictions(y, y_score=p)._record, "simultaneous").roc
        ),
        "plain",
        plain,
        np.nan,
    )
    theirs = seconds(partial(stats.bootstrap, (p,), np.median, n_resamples=2000, vectorized=False))
    yield (
        "BCa of a median",
        seconds(partial(skboot.bootstrap_statistic, p, np.median)),
        "SciPy",
        theirs,
        np.nan,
    )


def _cost(call):
    took = seconds(call, 0.3)
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return took, peak / 1e6


def scaling():
    def rows(n, **options):
        _, y, p = data(n, 1)
        return partial(
            skboot.bootstrap_predictions, y, p > 0.5, y_score=p, **{"n_resamples": 200, **options}
        )

    def refit(n, **options):
        return partial(
            skboot.bootstrap_validate, GaussianNB(), *data(n, 2)[:2], **{"cv": 20, **options}
        )

    def classes(k):
        rng = np.random.default_rng(0)
        y = rng.integers(k, size=20 * k)
        return partial(
            skboot.bootstrap_predictions, y, np.where(rng.random(20 * k) < 0.7, y, y[::-1])
        )

    for name, size, make in [
        ("predictions, rows", 100_000, rows),
        ("predictions, groups", 10_000, lambda g: rows(3 * g, groups=np.arange(3 * g) // 3)),
        ("predictions, classes", 100, classes),
        ("predictions, resamples", 2000, lambda b: rows(2000, n_resamples=b)),
        ("validate, groups", 10_000, lambda g: refit(2 * g, groups=np.arange(2 * g) // 2)),
        ("validate, resamples", 100, lambda b: refit(300, cv=b)),
        ("validate .632+, rows", 10_000, partial(refit, method=".632+")),
    ]:
        yield f"{name} from {size:,}", *_cost(make(size)), *_cost(make(10 * size))
    tracemalloc.start()
    call = rows(1_000_000, n_resamples=2000, method="bca")
    tracemalloc.reset_peak()
    start, before = time.perf_counter(), tracemalloc.get_traced_memory()[0]
    call()
    cost = time.perf_counter() - start, (tracemalloc.get_traced_memory()[1] - before) / 1e6
    tracemalloc.stop()
    yield "10 metrics, BCa, 1,000,000 rows, 2,000 resamples", *cost, np.nan, np.nan


def main():
    parts = {
        f.__name__: f
        for f in (workers, predictions, refits, classical, resampling, others, scaling)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    warnings.simplefilter("ignore")
    for name in parser.parse_args().parts or parts:
        if name == "scaling":
            table = pd.DataFrame(
                scaling(), columns=["case", "seconds", "MB", "seconds at 10x", "MB at 10x"]
            )
        else:
            table = pd.DataFrame(parts[name](), columns=["case", "ms", "peer", "peer ms", "target"])
            table[["ms", "peer ms"]] *= 1000
            table.insert(4, "times faster", table["peer ms"] / table.ms)
        summary.publish(f"speed_{name}", table, {name: table.set_index("case")}, quick=False)


if __name__ == "__main__":
    main()
