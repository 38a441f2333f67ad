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


def _respond(rng, f, classes, tails=None):
    """Labels with log odds ``f``, or ``f`` plus noise."""
    if classes == 2:
        return (rng.random(len(f)) < expit(f)).astype(int)
    return f + (rng.standard_t(tails, len(f)) if tails else rng.normal(size=len(f)))


def correlated(signal, p=10, *, classes=2, shift=0.0, tails=None):
    """Neighbouring features correlate at 0.5, and their effects alternate and fade."""
    coef = (-0.7) ** np.arange(p)
    covariance = 0.5 ** np.abs(np.arange(p) - np.arange(p)[:, None])
    coef *= signal / np.sqrt(coef @ covariance @ coef)

    def draw(rng, n):
        X = np.ascontiguousarray(ar1(rng, 0.5, p, n).T)
        return X, _respond(rng, X @ coef + shift, classes, tails), None

    draw.classes = classes
    return draw


def blobs(shares, distance, p=5):
    """One normal cloud for each class. Later classes are more spread out."""
    classes = len(shares)

    def draw(rng, n):
        y = rng.choice(classes, n, p=shares)
        spread = np.linspace(0.8, 1.3, classes)[y, None]
        return distance * np.eye(classes, p)[y] + spread * rng.normal(size=(n, p)), y, None

    draw.classes = classes
    return draw


def friedman(signal, *, classes=2):
    """Friedman's first function of five uniform features, beside two useless ones."""

    def draw(rng, n):
        X = rng.random((n, 7))
        a, b, c, d, e = X.T[:5]
        f = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e
        f = signal * (f - 14.4) / 4.9  # its mean and standard deviation
        return (X - 0.5) * np.sqrt(12), _respond(rng, f, classes), None

    draw.classes = classes
    return draw


def counts(signal, p=5):
    """Poisson counts: the noise is skewed, and grows with the mean."""

    def draw(rng, n):
        X = rng.normal(size=(n, p))
        rate = np.exp(1 + signal * (X[:, 0] - X[:, 1]) / np.sqrt(2))
        return X, rng.poisson(rate).astype(float), None

    draw.classes = 0
    return draw


def clinics(signal, *, classes=2, p=5):
    """Groups of 2 to 10 rows, each with an intercept and a slope of its own."""

    def draw(rng, n):
        groups = np.repeat(np.arange(n), rng.integers(2, 11, n))[:n]
        count = groups[-1] + 1
        X = 0.8 * rng.normal(size=(n, p)) + 0.6 * rng.normal(size=(count, p))[groups]
        intercept, slope = rng.normal(size=(2, count))[:, groups]
        f = signal * (X[:, 0] + X[:, 1]) / np.sqrt(2) + 0.8 * intercept + 0.4 * slope * X[:, 0]
        return X, _respond(rng, f, classes), groups

    draw.classes = classes
    return draw


def drifting(signal, phi, *, classes=2, p=4):
    """A series with a hidden AR(1) cause, so that a model's errors come in runs."""

    def draw(rng, n):
        X = ar1(rng, phi, n, p)
        f = signal * (X[:, 0] - X[:, 1]) / np.sqrt(2) + ar1(rng, phi, n)
        return X, _respond(rng, f, classes), None

    draw.classes = classes
    return draw


@cache
def _table(name):
    if name == "eights":
        X, digit = _table("digits")
        return X, (digit == 8).astype(int)
    if name == "origin":  # whether a car was made outside America
        X, mpg = _table("auto")
        return np.column_stack([X[:, :-1], scale(mpg)]), (X[:, -1] > X[:, -1].min()).astype(int)
    if name == "income":
        X, default = _table("default")
        return np.column_stack([X[:, :2], default]), X[:, 2]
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
