"""Coverage of coefficient intervals, and of the bands around curves."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special
from sklearn.base import BaseEstimator, RegressorMixin

from benchmarks import store, summary
from benchmarks.learners import Ridge
from benchmarks.predictions import Case
from skboot import BootstrapEstimator, Evaluation
from skboot._api.curves import Curves

COEF = np.array([1.0, -0.5, 0.0])


class LeastSquares(RegressorMixin, BaseEstimator):
    def __sklearn_clone__(self):
        return LeastSquares()

    def fit(self, X, y):
        self.core_ = Ridge(0)
        self.core_.fit(X, y)
        self.coef_ = self.core_.coef
        return self

    def predict(self, X):
        return self.core_.predict(X)


@dataclass
class Regression:
    n: int
    errors: str
    datasets: int = 500

    @property
    def name(self):
        return f"n={self.n} errors {self.errors}"


def coefficients(case, index):
    rng = np.random.default_rng([case.n, len(case.errors), index])
    X, noise, groups = rng.normal(size=(case.n, 3)), rng.normal(size=case.n), None
    if case.errors == "in groups":
        groups = np.arange(case.n) // 5
        X, noise = X + X[groups * 5], noise + rng.normal(size=case.n)[groups]
    scale = np.exp(X[:, 0] / 2) if case.errors == "exponential in x" else np.abs(X[:, 0])
    model = BootstrapEstimator(LeastSquares(), "mse", random_state=index)
    report = model.fit(X, X @ COEF + scale * noise, groups=groups).coef_intervals_
    return [each.low <= true <= each.high for each, true in zip(report.values(), COEF, strict=True)]


def true_roc(case, fpr):
    if case.shape == "exponential":
        return fpr ** ((1 - case.auc) / case.auc)
    spread = 2 if case.shape == "unequal" else 1
    return special.ndtr(
        (special.ndtri(case.auc) * np.hypot(1, spread) + special.ndtri(fpr)) / spread
    )


def bands(case, index):
    y, _, p = case.draw(case.rng(2, index), case.n)
    groups = np.arange(case.n) // 5 if case.structure == "groups" else None
    fpr = np.linspace(0.001, 0.999, 500)
    tpr, found = true_roc(case, fpr), []
    precision = 1 / (1 + (1 / case.prevalence - 1) * fpr / tpr)
    for band, whole in ("simultaneous", np.all), ("pointwise", np.mean):
        options = {"groups": groups, "n_resamples": 500, "random_state": index}
        curves = Curves(Evaluation.from_predictions(y, y_score=p, **options)._record, band)
        for (x, _, low, high), at, true in (
            (curves.roc(), fpr, tpr),
            (curves.precision_recall(), tpr, precision),
        ):
            drawn = at >= x[0]
            inside = (np.interp(at, x, low) <= true + 1e-12) & (
                true <= np.interp(at, x, high) + 1e-12
            )
            found.append(whole(inside[drawn]))
    return found


def main():
    options = store.options(__doc__).parse_args()
    count = 10 if options.quick else 500
    errors = [
        (50, "proportional to x"),
        (200, "proportional to x"),
        (100, "exponential in x"),
        (200, "in groups"),
    ]
    regressions = [Regression(n, kind, count) for n, kind in errors]
    curves = [
        Case(*each, datasets=count)
        for each in [
            (50, "binormal", 0.4, 0.8),
            (200, "unequal", 0.1, 0.9),
            (200, "exponential", 0.5, 0.97),
            (2000, "binormal", 0.3, 0.7),
            (250, "binormal", 0.3, 0.8, "groups"),
        ]
    ]
    tables = {}
    for title, function, cases, columns in [
        ("coefficients", coefficients, regressions, ["x0", "x1", "x2"]),
        ("bands", bands, curves, ["whole ROC", "whole PR", "pointwise ROC", "pointwise PR"]),
    ]:
        store.run(title, function, cases, options.jobs)
        rates = [np.mean(list(store.load(title, case)), axis=0) for case in cases]
        tables[title] = pd.DataFrame(rates, pd.Index([c.name for c in cases], name="case"), columns)
    summary.publish("stability", pd.concat(tables.values()).reset_index(), tables, options.quick)


if __name__ == "__main__":
    main()
