"""Populations to draw data sets from. Each is ``f(rng, n) -> (X, y, groups)``."""

from functools import cache
from pathlib import Path

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit
from sklearn import datasets
from sklearn.preprocessing import scale

DATA = Path(__file__).parents[1] / "docs" / "examples" / "data"


def ar1(rng, phi, *shape):
    """Stationary AR(1) series of unit variance along the first axis."""
    shocks = rng.normal(size=shape)
    shocks[1:] *= np.sqrt(1 - phi**2)
    return lfilter([1], [1, -phi], shocks, axis=0)


def synthetic(
    signal, p=6, *, classes=2, shift=0.0, curved=False, tails=None, group_size=None, phi=0.0
):
    """``classes=0`` is regression; ``signal`` is the standard deviation of the true predictor."""

    def draw(rng, n):
        X, groups, effect = ar1(rng, phi, n, p), None, 0.0
        if group_size:
            groups = np.arange(n) // group_size
            X = 0.7 * X + 0.7 * rng.normal(size=(groups[-1] + 1, p))[groups]
            effect = rng.normal(size=groups[-1] + 1)[groups]
        if classes > 2:
            y = (signal * X[:, :classes] + rng.gumbel(size=(n, classes))).argmax(1)
            return X, y, groups
        third = X[:, 2] * X[:, 3] if curved else X[:, 2]
        f = signal * (2 * X[:, 0] + X[:, 1] + third) / np.sqrt(6) + effect
        if classes == 2:
            return X, (rng.random(n) < expit(f + shift)).astype(int), groups
        return X, f + (rng.standard_t(tails, n) if tails else ar1(rng, phi, n)), groups

    draw.classes = classes
    return draw


@cache
def _table(name):
    if name == "default":
        raw = np.loadtxt(DATA / "Default.csv", delimiter=",", skiprows=1, dtype=str)
        X = np.column_stack([raw[:, 1] == "Yes", raw[:, 2:].astype(float)])
        return scale(X), (raw[:, 0] == "Yes").astype(int)
    if name == "auto":
        raw = np.loadtxt(DATA / "Auto.csv", delimiter=",", skiprows=1, usecols=range(8))
        return scale(raw[:, 1:]), raw[:, 0]
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    return scale(X), y


def real(name, classes):
    """A data set as the population: rows are drawn with replacement, and the truth is exact."""

    def draw(rng, n):
        X, y = _table(name)
        rows = slice(None) if n > len(y) else rng.integers(len(y), size=n)
        return X[rows], y[rows], None

    draw.classes = classes
    return draw
