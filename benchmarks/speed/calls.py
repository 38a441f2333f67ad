"""Each public call beside the fastest peer."""

import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import special, stats
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import skboot
from benchmarks.populations import ar1
from benchmarks.speed.timing import FIVE, data, scaled, scipy_seconds, seconds

PEER = "cross_validate, 100 splits"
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


def rapidstats_seconds(metric, n, count):
    """In a process of its own, because it can crash or stall."""
    few = 20 if metric == "average_precision" or n == 10**6 else count
    code = (
        "from benchmarks.speed.timing import data, seconds; import rapidstats\n"
        f"X, y, p = data({n}, 2); boot = rapidstats.Bootstrap({few}, seed=0)\n"
        f"print(seconds(lambda: boot.{RAPID[metric]}) * {count / few})"
    )
    try:
        return float(
            subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=20).stdout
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
            theirs = scipy_seconds(roc_auc_score, (y, p), count)
            yield f"roc_auc, n={n:,}", seconds(calls["roc_auc"]), "SciPy", theirs, 50


def refits():
    cv = skboot.BootstrapSplit(100, random_state=0)
    for model, n, frame, target in [
        (GaussianNB(), 300, False, 2.5),
        (LogisticRegression(), 300, False, 2.5),
        (LogisticRegression(), 1000, True, 2.5),
        (GaussianNB(), 20_000, False, 2.5),
        (RandomForestClassifier(20), 300, False, 1),
    ]:
        X, y, _ = data(n)
        X = pd.DataFrame(X) if frame else X
        name = f"{type(model).__name__}, n={n:,}" + ", frame" * frame
        theirs = seconds(partial(cross_validate, model, X, y, cv=cv, scoring=FIVE), 1)
        validate = partial(skboot.bootstrap_validate, model, X, y, scoring=FIVE, random_state=0)
        yield f"validate default, {name}", seconds(validate), PEER, theirs, max(target, 2)
        ours = seconds(partial(validate, cv=cv, method="percentile"))
        yield f"validate percentile, {name}", ours, PEER, theirs, target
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
        theirs = scaled(
            partial(bootstrap_point632_score, GaussianNB(), X, y, method=".632+"), 50, 5
        )
        yield f".632+, n={n:,}", ours, "mlxtend", theirs, 20


def resampling():
    from arch.bootstrap import StationaryBootstrap
    from mlxtend.evaluate import BootstrapOutOfBag

    def exhaust(cv, *arguments):
        return seconds(lambda: sum(1 for _ in cv.split(*arguments)), 0.2)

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


def statistics():
    for n in 100, 3000, 50_000:
        x, count = np.random.default_rng(n).normal(size=n), 1000 if n < 10_000 else 200
        for function in np.median, np.std:
            ours = partial(skboot.bootstrap_statistic, x, function, n_resamples=count)
            theirs = partial(
                stats.bootstrap, (x,), function, n_resamples=count, method="percentile"
            )
            yield f"{function.__name__}, n={n:,}", seconds(ours), "SciPy", seconds(theirs), 2


def text():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=500)
    X = [" ".join(f"w{word}" for word in rng.zipf(1.2, 50) % 10_000 + label) for label in y]
    model = make_pipeline(TfidfVectorizer(), LogisticRegression())
    fits = 120 * seconds(partial(model.fit, X, y))
    ours = seconds(partial(skboot.BootstrapEstimator(model, random_state=0).fit, X, y))
    yield "BootstrapEstimator, text pipeline", ours, "its 120 fits", fits, 1 / 1.5


def workers():
    for name, model, n, target in [
        ("a job of a second", LogisticRegression(), 30_000, 1),
        ("fit-bound", RandomForestClassifier(30), 3000, 1.7),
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
    # A comparison makes 70 fits of each model.
    alone = sum(seconds(partial(validate, model, n_fits=70)) for model in models.values())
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
        *((method, {"method": method, "cv": 40}) for method in (".632", "optimism")),
        ("groups and weights", {"groups": groups, "sample_weight": p}),
        ("fixed test set", {"X_test": X, "y_test": y}),
        ("blocks", {"cv": skboot.BlockBootstrapSplit(39)}),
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
        "validate, 100 resamples",
        seconds(partial(skboot.bootstrap_validate, LinearRegression(), X, p, cv=100)),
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
    roc = partial(skboot.RocBandDisplay.from_predictions, y, p, ax=Figure().subplots())
    ours = seconds(partial(roc, band="simultaneous"))
    yield "simultaneous ROC band", ours, "pointwise", seconds(roc), np.nan
    theirs = seconds(partial(stats.bootstrap, (p,), np.median, n_resamples=2000, vectorized=False))
    yield (
        "BCa of a median",
        seconds(partial(skboot.bootstrap_statistic, p, np.median)),
        "SciPy",
        theirs,
        np.nan,
    )
