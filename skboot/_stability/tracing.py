"""Name the outputs of a transformer that does not name them, by trying it on made-up rows."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from skboot._typing import Array, Estimator

ROWS = 12


def traced_names(step: Estimator, names: list[str]) -> list[str] | None:
    """None unless the output is a frame, or each of its columns comes from an input of its own."""
    for container in _containers(step, names):
        try:
            return _trace(step, names, container)
        except Exception:  # the step needs another container, or real values
            continue
    return None


def _containers(step: Estimator, names: list[str]) -> Iterator[Callable[[Array], Any]]:
    if not hasattr(step, "feature_names_in_"):
        yield np.array
        yield sparse.csr_matrix
    # The step cannot have been fitted on the frames of a library that is not imported.
    if pandas := sys.modules.get("pandas"):
        yield partial(pandas.DataFrame, columns=names, copy=True)
    if polars := sys.modules.get("polars"):
        yield partial(polars.DataFrame, schema=names, orient="row")


def _trace(
    step: Estimator, names: list[str], container: Callable[[Array], Any]
) -> list[str] | None:
    def dense(output: Any) -> Array:
        return np.asarray(output.toarray() if sparse.issparse(output) else output).reshape(ROWS, -1)

    # Positive, for logarithms, and of many sizes, to cross thresholds.
    usual, other = 10 ** np.random.default_rng(0).uniform(-3, 5, (2, ROWS, len(names)))
    output = step.transform(container(usual))
    columns = list(getattr(output, "columns", ()))
    if columns and all(isinstance(column, str) for column in columns):
        return columns
    before = dense(output)

    def moved(changed: Array) -> Array:
        after = dense(step.transform(container(np.where(changed, other, usual))))
        return ((after != before) & ((after == after) | (before == before))).any(0)

    # Each round changes half the inputs and then the rest, which gives one bit of every source.
    inputs, sources = np.arange(len(names)), np.zeros(before.shape[1], np.intp)
    reacts = np.zeros(len(sources), bool)
    for bit in range(len(names).bit_length()):
        chosen = (inputs >> bit) % 2 == 1
        with_chosen, with_rest = moved(chosen), moved(~chosen)
        if (with_chosen & with_rest).any():
            return None
        sources += with_chosen.astype(np.intp) << bit
        reacts |= with_chosen | with_rest
    if len(sources) == len(names) and (sources == inputs)[reacts].all():
        return names
    if reacts.all() and len(set(sources.tolist())) == len(sources):
        return [names[source] for source in sources]
    return None
