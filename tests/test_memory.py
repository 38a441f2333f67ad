"""With ``memory``, no fit is paid for twice, and none is served after it has gone stale."""

import os
import subprocess
import sys
import types
from functools import cache, partial
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse, stats
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skboot import BootstrapEstimator, BootstrapSplit, Evaluation, bootstrap_validate


@pytest.fixture
def fits(monkeypatch):
    """Counts Ridge's fits from outside, since a counter in an estimator would change its key."""
    seen, fit = types.SimpleNamespace(count=0, stop=None, error=KeyboardInterrupt), Ridge.fit

    def counted(self, X, y, sample_weight=None):
        if seen.count == seen.stop:
            seen.stop = None
            raise seen.error
        seen.count += 1
        return fit(self, X, y, sample_weight)

    monkeypatch.setattr(Ridge, "fit", counted)
    return seen


def predictions(estimator, X, y, **options):
    options = {"cv": KFold(3), "random_state": 0, **options}
    return Evaluation.from_estimator(estimator, X, y, **options).to_frame()


def after(function):
    return make_pipeline(FunctionTransformer(function), Ridge())


@pytest.mark.parametrize("seed", [0, None])
def test_an_interrupted_run_resumes(regression, fits, tmp_path, seed):
    run = partial(predictions, Ridge(), *regression, cv=None, n_fits=25, random_state=seed)
    fits.stop = 12
    with pytest.raises(KeyboardInterrupt):
        run(memory=tmp_path)
    resumed = run(memory=str(tmp_path))
    assert resumed.equals(run(memory=joblib.Memory(str(tmp_path), verbose=0)))
    assert fits.count == 25
    assert resumed.equals(run()) == (seed is not None)


@pytest.mark.parametrize("cv", [partial(KFold, 3, shuffle=True), partial(BootstrapSplit, 5)])
def test_an_unseeded_splitter_resumes(regression, fits, tmp_path, cv):
    run = partial(predictions, Ridge(), *regression, memory=tmp_path, random_state=None)
    first, paid = run(cv=cv()), fits.count
    assert first.equals(run(cv=cv()))
    assert fits.count == paid


def test_a_failed_fit_is_tried_again(regression, fits, tmp_path):
    fits.stop, fits.error = 1, MemoryError
    with pytest.warns(UserWarning, match="1 of 3 fits failed"):
        predictions(Ridge(), *regression, memory=tmp_path)
    again = predictions(Ridge(), *regression, memory=tmp_path)
    assert fits.count == 3
    assert again.equals(predictions(Ridge(), *regression))


@pytest.mark.parametrize("seed", [0, None])
def test_only_what_is_new_is_paid_for(regression, fits, tmp_path, seed):
    run = partial(predictions, X=regression[0], y=regression[1], cv=None, random_state=seed)
    run(Ridge(), n_fits=25, memory=tmp_path)
    run(Ridge(), n_fits=30, memory=tmp_path, scoring="mae")
    assert fits.count == 30
    run({"new": Ridge(9), "old": Ridge()}, n_fits=30, memory=tmp_path)
    assert fits.count == 60


def test_more_repeats_keep_the_earlier_folds(regression, fits, tmp_path):
    for n_fits in 40, 50:
        predictions(Ridge(), *regression, cv=None, n_fits=n_fits, memory=tmp_path)
    assert fits.count == 50


def test_a_random_search_resumes(regression, fits, tmp_path):
    def run():
        np.random.random()  # SciPy's distributions hold the global generator, which moves on
        search = RandomizedSearchCV(Ridge(), {"alpha": stats.loguniform(1, 9)}, n_iter=1, cv=2)
        return predictions(search, *regression, memory=tmp_path)

    first, paid = run(), fits.count
    assert run().equals(first)
    assert fits.count == paid


def test_a_ufunc_may_be_a_parameter(regression, tmp_path):
    for function in np.tanh, np.arcsinh:
        found = predictions(after(function), *regression, memory=tmp_path)
        assert found.equals(predictions(after(function), *regression))


PROGRAM = """
import os, sys
import numpy as np, pandas as pd
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from skboot import bootstrap_validate

def counted(self, X, y, fit=Ridge.fit, calls=[]):
    if len(calls) == int(sys.argv[2]):
        os._exit(9)
    calls.append(print("fit", flush=True))
    return fit(self, X, y)

Ridge.fit = counted
X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 6)), columns=list("abcdef"))
step = FunctionTransformer(lambda X: X[[c for c in X if c in {"a", "b", "c", "d", "e"}]])
model = make_pipeline(step, Ridge())
bootstrap_validate(model, X, X.sum(axis=1), scoring="r2", n_fits=25, memory=sys.argv[1])
"""


def test_a_killed_process_resumes_in_another(tmp_path):
    def run(stop, hash_seed):
        # Sets of text have another order in each process.
        done = subprocess.run(
            [sys.executable, "-c", PROGRAM, tmp_path, stop],
            cwd=Path(__file__).parents[1],
            env={**os.environ, "PYTHONHASHSEED": hash_seed},
            capture_output=True,
            text=True,
        )
        return done.returncode, done.stdout.count("fit")

    assert run("10", "1") == (9, 10)
    assert run("-1", "2") == (0, 15)


@pytest.mark.parametrize("form", [np.array, pd.DataFrame, pl.DataFrame, sparse.csr_array])
def test_equal_data_is_recognised_and_one_changed_value_is_not(regression, fits, tmp_path, form):
    X, y = regression
    for _ in range(2):
        predictions(Ridge(), form(X), y, memory=tmp_path)
    assert fits.count == 3
    X[50, 1] += 1e-9
    predictions(Ridge(), form(X), y, memory=tmp_path)
    assert fits.count == 6


@pytest.mark.parametrize("changed", ["y", "sample_weight", "X_test", "estimator", "params"])
def test_changed_arguments_are_not_stale(regression, tmp_path, changed):
    X, y = regression
    weights = np.linspace(1, 5, len(y))
    first = {"estimator": after(None), "X": X, "y": y}
    first |= {
        "sample_weight": {"sample_weight": weights},
        "X_test": {"X_test": X, "y_test": y, "cv": 5},
        "params": {"params": {"ridge__sample_weight": weights}},
    }.get(changed, {})
    new = {
        "y": -y,
        "sample_weight": weights[::-1],
        "X_test": X[::-1],
        "estimator": after(None).set_params(ridge__alpha=50),
        "params": {"ridge__sample_weight": weights[::-1]},
    }
    second = {**first, changed: new[changed]}
    before, now = predictions(**first, memory=tmp_path), predictions(**second, memory=tmp_path)
    assert now.equals(predictions(**second))
    assert not now.equals(before)


STEP = """
class Step(TransformerMixin, BaseEstimator):
    def fit(self, X, y):
        return self
    def transform({}):
        return {}
step = Step()
"""
EDITS = {
    "constant": "step = Function(lambda X: X ** @)",
    "global": "k = @\nstep = Function(lambda X: X ** k)",
    "closure": "step = Function((lambda k: lambda X: X ** k)(@))",
    "default": "step = Function(lambda X, k=@: X ** k)",
    "partial": "step = Function(partial(lambda X, k: X ** k, k=@))",
    "callee": "f = lambda X: X ** @\nstep = Function(lambda X: f(X))",
    "vectorized": "step = Function(np.vectorize(lambda x: x ** @))",
    "cached callee": "k = cache(lambda: @)\nstep = Function(lambda X: X ** k())",
    "module": "own.f = lambda X: X ** @\nstep = Function(lambda X: own.f(X))",
    "dict order": "d = dict([('a', 2), ('b', 3)][::5 - 2 * @])\n"
    "step = Function(lambda X: X ** next(iter(d.values())))",
    "method": STEP.format("self, X", "X ** @"),
    "default of a method": STEP.format("self, X, k=@", "X ** k"),
    "callee of a method": "f = lambda X: X ** @" + STEP.format("self, X", "f(X)"),
}


@pytest.mark.parametrize("edit", EDITS)
def test_edited_code_is_not_stale(regression, tmp_path, edit):
    def model(power):
        # As when a notebook's cell is edited and run again.
        cell = {"__name__": "notebook", "own": types.ModuleType("own"), "np": np}
        cell |= {"Function": FunctionTransformer, "partial": partial, "cache": cache}
        exec("from sklearn.base import BaseEstimator, TransformerMixin", cell)
        exec(EDITS[edit].replace("@", power), cell)
        return make_pipeline(cell["step"], Ridge())

    before = predictions(model("2"), *regression, memory=tmp_path)
    fresh = predictions(model("3"), *regression)
    assert not fresh.equals(before)
    assert predictions(model("3"), *regression, memory=tmp_path).equals(fresh)


def test_an_edited_scorer_is_not_stale(regression, tmp_path):
    run = partial(bootstrap_validate, Ridge(), *regression, cv=KFold(3), memory=tmp_path)
    first = run(scoring={"slope": lambda model, X, y: model.coef_[0]})["slope"]
    second = run(scoring={"slope": lambda model, X, y: model.coef_[1]})["slope"]
    assert (first.estimate, second.estimate) == pytest.approx((2, 1), abs=0.3)


@pytest.mark.parametrize("function", [None, lambda X: X + 1], ids=["plain", "lambda"])
@pytest.mark.filterwarnings("error")
def test_the_wrapper_resumes(regression, fits, tmp_path, function):
    wrapper = partial(BootstrapEstimator, after(function), "r2", n_fits=25, memory=tmp_path)
    first, paid = wrapper().fit(*regression), fits.count
    second = wrapper().fit(*regression)
    assert second.report_.to_dict() == first.report_.to_dict()
    assert fits.count <= paid + 1  # a model that cannot be pickled has to be fitted again


@pytest.mark.filterwarnings("ignore")
def test_damaged_entries_are_fitted_again(regression, tmp_path):
    first = predictions(Ridge(), *regression, memory=tmp_path)
    entries = list(tmp_path.rglob("*.pkl"))
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:40])
    assert entries
    assert first.equals(predictions(Ridge(), *regression, memory=tmp_path))


def test_memory_of_another_type_is_refused(regression):
    with pytest.raises(TypeError, match="memory"):
        predictions(Ridge(), *regression, memory=True)
