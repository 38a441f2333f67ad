"""Take the variance of out-of-bag scores apart, from each unit's influence on each score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skboot._scoring.scores import Influence
from skboot._typing import Array

_BLOCK = 128  # resamples that are paired with each other; keeps the cost linear in their number
_CELLS = 2**21


@dataclass
class Parts:
    """Covariances among k models, shape (k, k), scaled to a test set of all n units."""

    total: Array  # of a unit's influence within one resample
    between_resamples: Array  # of the part of that which changes from fit to fit
    cross: Array  # between units, because each is in the other's training set


def take_apart(models: Sequence[Sequence[Influence]], n: int) -> Parts:
    """``n`` is the number of units."""
    k, count = len(models), len(models[0])
    p = 1 - float(np.mean([len(units) for units, _ in models[0]])) / n
    blocks = np.array_split(np.arange(count), -(-count // _BLOCK))
    products = [np.zeros((k, len(block), len(block))) for block in blocks]
    total, between_resamples, cross = np.zeros((3, k, k))
    known = np.array([[values is not None for _, values in model] for model in models])
    seen = np.zeros(2)
    width = max(_CELLS // (k * count), 256)
    for start in range(0, n, width):
        out, table = _dense(models, start, min(start + width, n), n)
        used = out & known[:, :, None]
        tested = used.sum(1, keepdims=True)
        residual = np.where(used, table - table.sum(1, keepdims=True) / np.maximum(tested, 1), 0)
        total += _gram(table / np.sqrt(np.maximum(tested, 1)))
        between_resamples += _gram(residual / np.sqrt(np.maximum(tested - 1, 1)))
        seen += (tested > 0).sum() / k, (tested > 1).sum() / k
        bag = (1 - p) - out
        for block, product in zip(blocks, products, strict=True):
            own = residual[:, block[0] : block[-1] + 1]
            product += own @ bag[block].T
            cross -= p * p * (_gram(own.sum(1)) - _gram(own))  # a unit paired with itself
    # product[b, c] is how much better fit b does on the units that fit c trained on. Its
    # agreement with product[c, b] estimates the sum, over pairs of units, of the effect of
    # training on one on the loss of the other, times the reverse effect.
    pairs = np.zeros(k)
    for block, product in zip(blocks, products, strict=True):
        product[:, np.arange(len(block)), np.arange(len(block))] = 0
        cross += product.reshape(k, -1) @ product.transpose(0, 2, 1).reshape(k, -1).T
        pairs += known[:, block].sum(1) * (known[:, block].sum(1) - 1)
    cross /= np.maximum(np.sqrt(np.outer(pairs, pairs)), 1) * (1 - p) ** 4 * p
    total, between_resamples = total * n / max(seen[0], 1), between_resamples * n / max(seen[1], 1)
    return Parts(total, between_resamples, cross)


def _gram(values: Array) -> Array:
    flat = values.reshape(len(values), -1)
    return flat @ flat.T


def _dense(
    models: Sequence[Sequence[Influence]], start: int, stop: int, n: int
) -> tuple[Array, Array]:
    """For a range of units: who is out of bag, and each model's influence values."""
    out = np.zeros((len(models[0]), stop - start), bool)
    table = np.zeros((len(models), *out.shape))
    for b, (units, _) in enumerate(models[0]):
        part = slice(None) if stop - start == n else slice(*units.searchsorted([start, stop]))
        columns = units[part] - start
        out[b, columns] = True
        for m, model in enumerate(models):
            if (values := model[b][1]) is not None:
                table[m, b, columns] = values[part] * (len(units) / n)
    return out, table
