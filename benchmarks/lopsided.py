"""Coverage and false alarms where a few units carry the evidence."""

import zlib
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special

import skboot
from benchmarks import peers, store, summary
from benchmarks.learners import learner

LARGE = 20_000  # rows from which a refitted model's true score is read


@dataclass
class Case:
    """``structure`` says what is uneven; ``k`` is the size of a rare class."""

    structure: str
    n: int
    refits: bool = False
    k: int = 0
    datasets: int = 500

    @property
    def name(self):
        rare = f" k={self.k}" if self.k else ""
        return f"{self.structure}{rare} n={self.n}" + (" with refits" if self.refits else "")

    def units(self, rng):
        """The groups and the weights."""
        rows = np.arange(self.n)
        if self.structure == "Zipf groups":
            shares = 1 / np.arange(1, 101)
            return np.sort(
                np.append(np.arange(100), rng.choice(100, self.n - 100, p=shares / shares.sum()))
            ), None
        if self.structure == "dominant group":
            return np.maximum(rows - self.n // 2 + 5, 0) // 5, None
        weights = {
            "dominant weight": np.where(rows == 0, self.n - 1.0, 1.0),
            "lognormal weights": rng.lognormal(0, 1.5, self.n),
            "Pareto weights": 1 + rng.pareto(1.2, self.n),
        }
        return None, weights.get(self.structure)

    def draw(self, rng, n, groups=None):
        """Two equally good views of a signal, an amount, and a class."""

        def normal(*shape):
            own = rng.normal(size=(n, *shape))
            return (
                own if groups is None else (own + rng.normal(size=own.shape)[groups]) / np.sqrt(2)
            )

        if self.k:
            y = (np.arange(n) < self.k * n // self.n).astype(int)
            return y[:, None] + (normal(1) + normal(2)) / np.sqrt(2), None, y
        signal = normal()
        amount = signal + normal()
        return signal[:, None] + 0.7 * normal(2), amount, (amount > 0).astype(int)


UNEVEN = ["dominant weight", "lognormal weights", "Pareto weights"]
CASES = [
    Case("Zipf groups", 1000),
    Case("dominant group", 400),
    *(Case(structure, 200) for structure in UNEVEN),
    *(Case("rare class", 100 + k, k=k) for k in (1, 2, 3, 5, 10)),
    Case("Zipf groups", 400, refits=True, datasets=300),
    Case("dominant group", 300, refits=True, datasets=300),
    *(Case(structure, 150, refits=True, datasets=300) for structure in UNEVEN[1:]),
    *(Case("rare class", 100 + k, refits=True, k=k, datasets=300) for k in (2, 3, 5, 10)),
    Case("on a bound", 30),
    Case("on a bound", 100),
]
AMOUNTS = ["neg_mean_absolute_error", "neg_mean_squared_error"]
CLASSES = ["roc_auc", "accuracy", "neg_brier_score"]


def _outcomes(comparison, truth):
    """For each metric: whether the first model's interval covers, and whether the two differ."""
    differences = comparison.difference(0, 1)
    return {
        name: (each.low <= true <= each.high, differences[name].pvalue < 0.05)
        for (name, each), true in zip(comparison[0].items(), truth, strict=True)
    }


def _on_test_set(case, index, X, y, new, metrics, options):
    def outputs(x):
        if metrics is AMOUNTS:
            return x
        p = special.expit(2 * x - 4 * (case.k > 0))
        return np.column_stack([1 - p, p])

    given = {i: outputs(X[:, i]) for i in range(2)}
    if metrics is not AMOUNTS:
        options = {**options, "y_score": given}
        given = {i: p.argmax(1) for i, p in given.items()}
    comparison = skboot.compare_predictions(
        y, given, metrics=metrics, n_resamples=500, n_jobs=1, random_state=index, **options
    )
    return _outcomes(comparison, peers.score(metrics, new[1], outputs(new[0][:, 0])))


def _with_refits(case, index, X, y, new, metrics, options):
    models = {i: learner("linear", metrics is not AMOUNTS, slice(i, i + 1)) for i in range(2)}
    comparison = skboot.compare_estimators(
        models, X, y, scoring=metrics, n_fits=40, random_state=index, **options
    )
    return _outcomes(
        comparison, peers.score(metrics, new[1], peers.fit_predict(models[0], X, y, new[0]))
    )


def measure(case, index):
    rng = np.random.default_rng([zlib.crc32(case.name.encode()), index])
    if case.structure == "on a bound":
        truth = 0.8 / np.sqrt(case.n)  # so near to 0 that the estimate often lies on it
        x = rng.normal(truth, 1, case.n)
        found = skboot.bootstrap_statistic(
            x, lambda v: max(v.mean(), 0), n_resamples=500, random_state=index
        )
        return {"max(mean, 0)": (found.low <= truth <= found.high, np.nan)}
    groups, weights = case.units(rng)
    X, amount, y = case.draw(rng, case.n, groups)
    new_X, new_amount, new_y = case.draw(rng, LARGE // case.n * case.n)
    run, options = (
        _with_refits if case.refits else _on_test_set,
        {"groups": groups, "sample_weight": weights},
    )
    found = run(case, index, X, y, (new_X, new_y), CLASSES[:1] if case.k else CLASSES, options)
    if not case.k:
        found |= run(case, index, X, amount, (new_X, new_amount), AMOUNTS, options)
    return found


def main():
    options = store.part_options(__doc__, ["test-sets", "refits"]).parse_args()
    for part in options.parts:
        cases, stage = (
            [case for case in CASES if case.refits == (part == "refits")],
            f"lopsided_{part}",
        )
        cases = [replace(case, datasets=20) for case in cases] if options.quick else cases
        if options.fresh:
            store.forget(stage)
        store.run(stage, measure, cases, options.jobs)
        rows = []
        for case in cases:
            results = list(store.load(stage, case))
            for metric in results[0]:
                rates = np.mean([each[metric] for each in results], axis=0)
                rows.append((case.name, metric, case.datasets, *rates))
        cells = pd.DataFrame(
            rows, columns=["case", "metric", "datasets", "coverage", "false alarms"]
        )
        overview = (
            cells[["coverage", "false alarms"]].agg(["min", "mean", "max"]).rename_axis("summary")
        )
        summary.publish(
            stage, cells, {"Cells": cells.set_index("case"), "Overall": overview}, options.quick
        )


if __name__ == "__main__":
    main()
