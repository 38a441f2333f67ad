"""Coverage of coefficient intervals."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin

from benchmarks import store, summary
from benchmarks.learners import Ridge
from skboot import BootstrapEstimator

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
    store.run("coefficients", coefficients, regressions, options.jobs)
    rates = [np.mean(list(store.load("coefficients", case)), axis=0) for case in regressions]
    names = pd.Index([case.name for case in regressions], name="case")
    table = pd.DataFrame(rates, names, ["x0", "x1", "x2"])
    summary.publish("stability", table.reset_index(), {"coefficients": table}, options.quick)


if __name__ == "__main__":
    main()
