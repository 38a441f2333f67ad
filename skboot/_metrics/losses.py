"""Losses of one row, as functions of the true and the predicted values."""

import numpy as np
from scipy.special import xlogy

from skboot._typing import Array

EPS = float(np.finfo(float).eps)


def absolute_error(y: Array, predicted: Array) -> Array:
    return np.abs(y - predicted)


def largest_error(y: Array, predicted: Array) -> float:
    """In floats, since a difference of unsigned integers wraps around."""
    return float(np.abs(np.subtract(y, predicted, dtype=float)).max())


def percentage_error(y: Array, predicted: Array) -> Array:
    return np.abs(y - predicted) / np.maximum(np.abs(y), EPS)


def squared_log_error(y: Array, predicted: Array) -> Array:
    if min(y.min(), predicted.min()) <= -1:
        raise ValueError("A logarithmic error needs true and predicted values above -1.")
    return (np.log1p(y) - np.log1p(predicted)) ** 2


def pinball(y: Array, predicted: Array, alpha: float) -> Array:
    return np.maximum(alpha * (y - predicted), (alpha - 1) * (y - predicted))


def tweedie_deviance(y: Array, predicted: Array, power: float) -> Array:
    if power == 0:
        return (y - predicted) ** 2
    if predicted.min() <= 0 or (power >= 1 and y.min() < 0) or (power >= 2 and y.min() == 0):
        raise ValueError(
            f"A deviance of power {power:g} needs predictions above 0, and true values that are "
            f"{'above' if power >= 2 else 'at least'} 0. Choose another metric."
        )
    return unchecked_deviance(y, predicted, power)


def unchecked_deviance(y: Array, mean: Array, power: float) -> Array:
    if power == 0:
        return (y - mean) ** 2
    if power == 1:
        return 2 * (xlogy(y, y / mean) - y + mean)
    if power == 2:
        return 2 * (np.log(mean / y) + y / mean - 1)
    saturated = np.maximum(y, 0) ** (2 - power) / ((1 - power) * (2 - power))
    return 2 * (
        saturated - y * mean ** (1 - power) / (1 - power) + mean ** (2 - power) / (2 - power)
    )


def brier(y: Array, proba: Array) -> Array:
    proba = proba.astype(float, copy=False)
    if proba.ndim == 1:
        return (y - proba) ** 2
    return np.einsum("ij,ij->i", proba, proba) - 2 * proba[np.arange(len(y)), y] + 1


def log_loss(y: Array, proba: Array) -> Array:
    rows, eps = np.arange(len(y)), np.finfo(proba.dtype).eps  # as in scikit-learn
    given = np.where(y == 1, proba, 1 - proba) if proba.ndim == 1 else proba[rows, y]
    return -np.log(given.clip(eps, 1 - eps), dtype=float)


def hinge(y: Array, decision: Array) -> Array:
    """For more than two classes, with Crammer and Singer's margin."""
    if decision.ndim == 1:
        return np.maximum(1 - (2.0 * y - 1) * decision, 0)
    own = y[:, None] == np.arange(decision.shape[1])
    return np.maximum(1 - decision[own] + np.where(own, -np.inf, decision).max(1), 0)
