import io
import os
import pickle
import random
import signal
import subprocess
import sys
import time
import traceback
import warnings
from types import SimpleNamespace

import joblib
import matplotlib.pyplot as plt
import numpy as np
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, ExtraTreeRegressor

import skboot
from skboot import BootstrapWarning, _progress, bootstrap_predictions, bootstrap_validate
from skboot._sampling import batches

FEW = {"n_resamples": 20, "random_state": 0}
REFITS = {"cv": 4, "random_state": 0}


def column(x):
    return np.reshape(x, (-1, 1))


def splitter(kind):
    return lambda y, x, g, i: (
        list(kind(2, test_size=0.3 if i % 2 or "Block" in kind.__name__ else None).split(x, y, g))
        and {}
    )


def band(kind):
    def call(y, x, g, i):
        found = kind.from_predictions(y, x, groups=g, ax=AXES, **FEW)
        AXES.legend_.remove()
        for artist in [*AXES.lines, *AXES.collections, *AXES.patches]:
            artist.remove()
        assert (found.low <= found.high).all()
        return {}

    return call


AXES = plt.figure().subplots()
REFIT_METHODS = ["auto", "percentile", ".632", ".632+", "optimism", "auto"]
METHODS = ["auto", "auto", "percentile", "basic", "normal", "bca"]
ALL = ["balanced_accuracy", "mcc", "kappa", "f1_macro", "roc_auc", "log_loss", "calibration_slope"]
CALLS = {
    "classifier": lambda y, x, g, i: bootstrap_validate(
        DecisionTreeClassifier(), column(x), y, groups=g, method=REFIT_METHODS[i], **REFITS
    ),
    "regressor": lambda y, x, g, i: bootstrap_validate(
        DummyRegressor(), column(y), x, groups=g, method=REFIT_METHODS[i], **REFITS
    ),
    "blocks": lambda y, x, g, i: bootstrap_validate(
        DummyRegressor(), column(y), x, cv=skboot.BlockBootstrapSplit(3, test_size=0.4)
    ),
    "compare": lambda y, x, g, i: skboot.compare_estimators(
        {"a": DummyClassifier(), "b": DecisionTreeClassifier(), "c": DummyClassifier()},
        column(x),
        y,
        groups=g,
        scoring="roc_auc",
        method=REFIT_METHODS[i],
        **REFITS,
    ),
    "estimator": lambda y, x, g, i: (
        skboot.BootstrapEstimator(Ridge(), method=REFIT_METHODS[i % 4 + 1], **REFITS)
        .fit(column(x), y, groups=g)
        .coef_intervals_
    ),
    "labels": lambda y, x, g, i: bootstrap_predictions(
        y, y[::-1], y_score=x, groups=g, method=METHODS[i], metrics=ALL if i % 2 else None, **FEW
    ),
    "weights": lambda y, x, g, i: bootstrap_predictions(
        y, y[::-1], sample_weight=x, strata=g, method=METHODS[i], **FEW
    ),
    "values": lambda y, x, g, i: bootstrap_predictions(
        x,
        y,
        metrics=["rmse", "r2", "mape"],
        groups=g,
        block_size="auto" if g is None and i == 1 else None,
        method=METHODS[i],
        **FEW,
    ),
    "compare predictions": lambda y, x, g, i: skboot.compare_predictions(
        y, y_score={"a": x, "b": x[::-1], "c": x}, groups=g, method=METHODS[i], **FEW
    ),
    "statistic": lambda y, x, g, i: {
        0: skboot.bootstrap_statistic(x, np.mean, groups=g, method=METHODS[i], **FEW)
    },
    "aggregate": lambda y, x, g, i: skboot.BootstrapScorer("f1").aggregate(
        x, cv=len(x) if i % 2 else None
    ),
    **{name: splitter(getattr(skboot, name)) for name in skboot.__all__ if name.endswith("Split")},
    **{name: band(getattr(skboot, name)) for name in skboot.__all__ if "Band" in name},
    "DecisionCurveDisplay": band(skboot.DecisionCurveDisplay),
}


@pytest.mark.filterwarnings("ignore::skboot.BootstrapWarning")
@pytest.mark.parametrize("name", CALLS)
@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(
            st.sampled_from([0, 1, 0, 1, 0, 1, 2]),
            st.sampled_from([0, 0.25, 0.5, 1]),
            st.integers(0, 3),
        ),
        max_size=7,
    ),
    st.booleans(),
    st.integers(0, 5),
)
def test_tiny_data_gives_a_sound_result_or_our_error(name, rows, grouped, variant):
    y, x, groups = ([row[i] for row in rows] for i in range(3))
    try:
        result = CALLS[name](y, x, groups if grouped else None, variant)
    except ValueError as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        assert f"skboot{os.sep}_" in last.filename and last.line.startswith("raise"), error
        return
    assert str(result)
    reports = (
        [*result.values(), result.difference("a", "b")]
        if isinstance(result, skboot.Comparison)
        else [result]
    )
    for found in (each for report in reports for each in report.values()):
        assert (
            found.low <= found.high + 1e-12
            or found.n_undefined >= found.n_resamples - 1
            or np.isnan(found.estimate)
            or (name == "estimator" and result.notes)  # too few rows for a coefficient, as it says
        )
        assert found.pvalue is None or not found.pvalue <= 0
        assert found.to_dict()["n_resamples"] >= 2


def test_nothing_of_the_callers_changes(regression):
    X, y = regression
    model = GridSearchCV(ExtraTreeRegressor(), {"max_depth": [2]}, cv=KFold(2, shuffle=True))

    def state():
        return pickle.dumps((X, y, model, np.random.get_state(), random.getstate(), np.geterr()))

    before = state()
    skboot.BootstrapEstimator(model, cv=3, method=".632").fit(X, y)
    bootstrap_predictions(y, X[:, 0])
    skboot.bootstrap_statistic(y, np.mean, n_resamples=20)
    assert state() == before


def test_a_warning_fires_once_at_the_callers_line(regression):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        skboot.compare_estimators(
            {"a": Ridge(), "b": Ridge()}, *regression, groups=np.arange(100) % 3, cv=5
        )
        skboot.BootstrapEstimator(Ridge(), cv=5).fit(*regression, groups=np.arange(100) % 3)
    assert [(each.category, each.filename) for each in caught] == [(BootstrapWarning, __file__)] * 2


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_workers_change_no_number(backend, regression, rng, monkeypatch):
    for module in "skboot._fitting.loop", "skboot._sampling.batches":
        monkeypatch.setattr(f"{module}.worth_processes", lambda seconds: True)
    y, score = rng.integers(2, size=(2, 30_000))
    calls = [
        lambda **k: bootstrap_validate(ExtraTreeRegressor(), *regression, cv=10, **k),
        lambda **k: bootstrap_predictions(y, y_score=score, n_resamples=300, **k),
        lambda **k: bootstrap_predictions(
            *regression[0].T[:2], metrics=lambda a, b: a @ b, n_resamples=90, **k
        ),
        lambda **k: skboot.bootstrap_statistic(regression[1], np.median, n_resamples=300, **k),
    ]
    for call in calls:
        expected = call(n_jobs=1, random_state=0)
        with joblib.parallel_config(backend):
            assert call(n_jobs=2, random_state=0) == expected


@pytest.mark.parametrize(
    ("seconds", "paces"), [([0.2, 0.1, 0.01, 0.3], [0, 0, 0, 0.01]), ([2.0], [2.0])]
)
def test_one_pause_does_not_pass_for_a_long_job(seconds, paces, monkeypatch):
    spent = []
    monkeypatch.setattr("multiprocessing.active_children", list)
    monkeypatch.setattr(batches, "time", SimpleNamespace(perf_counter=lambda: sum(spent)))
    assert [pace for _, pace in batches.paced(spent.append, seconds)] == pytest.approx(paces)


SLOW_RUN = """
import pathlib, signal, sys, time, numpy as np, skboot
from sklearn.dummy import DummyRegressor
import multiprocessing

class Slow(DummyRegressor):
    def fit(self, X, y):
        if multiprocessing.parent_process():
            print("working", flush=True)
        time.sleep(0.2)
        return super().fit(X, y)

signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    skboot.bootstrap_validate(Slow(), np.zeros((50, 1)), np.arange(50.0), cv=5000, n_jobs=2)
except KeyboardInterrupt:
    print("stopped", flush=True)
    sys.stdin.read()
"""


def test_ctrl_c_stops_the_run_and_its_workers():
    with subprocess.Popen(
        [sys.executable, "-c", SLOW_RUN], stdout=subprocess.PIPE, stdin=subprocess.PIPE, text=True
    ) as run:
        assert run.stdout.readline().startswith("working")
        run.send_signal(signal.SIGINT)
        assert any(line == "stopped\n" for line in run.stdout)
        children = psutil.Process(run.pid).children(recursive=True)
        assert not [each for each in children if "LokyProcess" in " ".join(each.cmdline())]


@pytest.mark.parametrize(
    ("terminal", "delay", "shown"), [(True, 0, True), (True, 60, False), (False, 0, False)]
)
def test_progress_shows_only_on_long_watched_runs(terminal, delay, shown, regression, monkeypatch):
    class Stream(io.StringIO):
        def isatty(self):
            return terminal

    class Slow(Ridge):
        def fit(self, X, y):
            time.sleep(0.05)
            return super().fit(X, y)

    monkeypatch.setattr(sys, "stderr", Stream())
    monkeypatch.setattr(_progress, "DELAY", delay)
    bootstrap_validate(Slow(), *regression, cv=5, method="percentile")
    assert ("/5 [00:00<00:0" in sys.stderr.getvalue()) == shown
    assert shown or not sys.stderr.getvalue()


def test_a_step_that_works_in_place_harms_nothing(binary):
    X, y = binary[0] + 3, binary[1]
    before = X.copy()
    in_place, copying = (
        skboot.BootstrapEstimator(
            make_pipeline(StandardScaler(copy=copy), GaussianNB()), **REFITS
        ).fit(X, y)
        for copy in (False, True)
    )
    assert np.array_equal(X, before)
    assert in_place.report_ == copying.report_


def test_randomness_without_a_parameter_is_seeded_too(regression):
    class Noisy(DummyRegressor):
        def fit(self, X, y):
            return super().fit(X, y + np.random.normal())

    first = bootstrap_validate(Noisy(), *regression, **REFITS)
    np.random.normal()
    before = pickle.dumps(np.random.get_state())
    assert bootstrap_validate(Noisy(), *regression, **REFITS) == first
    assert pickle.dumps(np.random.get_state()) == before
