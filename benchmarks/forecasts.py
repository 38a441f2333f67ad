"""Coverage for rolling-origin forecasts and fixed predictions, in stationary series and panels."""

import zlib
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special
from sklearn.base import clone
from sklearn.model_selection import TimeSeriesSplit

import skboot
from benchmarks import store, summary
from benchmarks.learners import learner
from benchmarks.populations import ar1

COEF = np.array([1.0, -0.5, 0.0])
METRICS = ["neg_mean_absolute_error", "neg_mean_squared_error", "r2"]
NODES, WEIGHTS = special.roots_hermitenorm(21)
WEIGHTS /= WEIGHTS.sum()


@dataclass
class Case:
    """``phi`` is the errors' autocorrelation, and ``volatility`` the spread of their log scale."""

    dates: int
    phi: float
    volatility: float = 0.0
    width: int = 1  # rows at each date
    refits: bool = True
    datasets: int = 200

    @property
    def name(self):
        shape = f"panel {self.dates}x{self.width}" if self.width > 1 else f"series {self.dates}"
        fits = "rolling" if self.refits else "fixed"
        return f"{shape} phi={self.phi} volatility={self.volatility} {fits}"

    def draw(self, rng):
        def series(phi, columns):
            own = ar1(rng, phi, self.dates, self.width, columns)
            if self.width > 1:  # half of the variance is shared by the rows of a date
                own = (own + ar1(rng, phi, self.dates, 1, columns)) / np.sqrt(2)
            return own.reshape(-1, columns)

        X = series(0.6, 3)
        scale = np.exp(self.volatility * ar1(rng, 0.9, self.dates)).repeat(self.width)
        return X, X @ COEF + scale * series(self.phi, 1)[:, 0]

    def true_scores(self, coef, intercept):
        """Of a linear model in the long run. At each scale its errors are normal."""
        noise = np.exp(2 * self.volatility * NODES)
        variance = noise + ((coef - COEF) ** 2).sum()
        z = intercept / np.sqrt(2 * variance)
        absolute = np.sqrt(2 * variance / np.pi) * np.exp(-(z**2)) + intercept * special.erf(z)
        squared = WEIGHTS @ variance + intercept**2
        return np.array(
            [-WEIGHTS @ absolute, -squared, 1 - squared / (COEF @ COEF + WEIGHTS @ noise)]
        )


# Six equal stretches of whole dates, so that no split parts a date.
PANELS = [Case(120, 0.5, width=10), Case(240, 0.5, 0.4, width=10)]
PARTS = {
    "series": [
        Case(300, 0.0),
        Case(300, 0.6),
        Case(1200, 0.9),
        Case(300, 0.3, 0.4),
        Case(1200, 0.6, 0.4),
    ],
    "panels": [*PANELS, *(replace(case, refits=False) for case in PANELS)],
}


def _rolling(case, X, y, options):
    model, cv = learner("linear", False), TimeSeriesSplit(5)

    def truth(rows):
        core = clone(model).fit(X[rows], y[rows]).core
        return case.true_scores(core.coef[:, 0], core.intercept[0])

    # The final model is what gets used, but the forecasts came from models with less data.
    return skboot.bootstrap_validate(model, X, y, cv=cv, scoring=METRICS, **options), {
        "final model": truth(slice(None)),
        "models that forecast": np.mean([truth(train) for train, _ in cv.split(X)], axis=0),
    }


def _fixed(case, X, y, options):
    report = skboot.bootstrap_predictions(
        y, X @ (0.8 * COEF), metrics=METRICS, block_size="auto", n_resamples=400, **options
    )
    return report, {"fixed model": case.true_scores(0.8 * COEF, 0)}


def measure(case, index):
    X, y = case.draw(np.random.default_rng([zlib.crc32(case.name.encode()), index]))
    dates = np.arange(case.dates).repeat(case.width) if case.width > 1 else None
    options = {"groups": dates, "n_jobs": 1, "random_state": index}
    found, truths = (_rolling if case.refits else _fixed)(case, X, y, options)
    return {
        (target, name): (each.low <= true <= each.high, true < each.low, true > each.high)
        for target, truth in truths.items()
        for (name, each), true in zip(found.items(), truth, strict=True)
    }


def report(part, cases, quick):
    stage, rows = f"forecasts_{part}", []
    for case in cases:
        results = list(store.load(stage, case))
        for key in results[0]:
            rates = np.mean([each[key] for each in results], axis=0)
            rows.append((case.name, *key, case.datasets, *rates))
    columns = ["case", "target", "metric", "datasets", "coverage", "truth below", "truth above"]
    cells = pd.DataFrame(rows, columns=columns)
    overview = cells.groupby("target", sort=False).coverage.agg(["min", "mean", "max"])
    summary.publish(stage, cells, {"Cells": cells.set_index("case"), "Overall": overview}, quick)


def main():
    options = store.part_options(__doc__, list(PARTS)).parse_args()
    for part in options.parts:
        cases = [replace(case, datasets=10) if options.quick else case for case in PARTS[part]]
        if options.fresh:
            store.forget(f"forecasts_{part}")
        store.run(f"forecasts_{part}", measure, cases, options.jobs)
        report(part, cases, options.quick)


if __name__ == "__main__":
    main()
