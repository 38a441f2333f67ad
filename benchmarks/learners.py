"""Textbook learners without input checks, and a few of scikit-learn's own.

The studies make millions of fits. On small data scikit-learn's estimators spend
most of a fit on validation, so the textbook ones run five to twenty times faster.
Labels must be 0, 1, 2, ...
"""

import copy

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.ensemble import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor


class Ridge:
    def __init__(self, alpha=1.0):
        self.alpha = alpha

    def fit(self, X, Y):
        x_mean, y_mean = X.mean(0), Y.mean(0)
        X = X - x_mean
        self.coef = np.linalg.solve(X.T @ X + self.alpha * np.eye(X.shape[1]), X.T @ Y)
        self.intercept = y_mean - x_mean @ self.coef

    def predict(self, X):
        return X @ self.coef + self.intercept


class Logistic:
    """Newton's method with scikit-learn's default penalty; one class against the rest."""

    def fit(self, X, Y):
        X = np.column_stack([X, np.ones(len(X))])
        penalty = np.eye(X.shape[1])
        penalty[-1, -1] = 1e-3
        self.coef = np.zeros((X.shape[1], Y.shape[1]))
        for coef, y in zip(self.coef.T, Y.T, strict=True):
            for _ in range(12):
                p = expit(X @ coef)
                hessian = (X.T * (p * (1 - p))) @ X + penalty
                step = np.linalg.solve(hessian, X.T @ (y - p) - penalty @ coef)
                coef += step
                if step @ step < 1e-3:
                    break

    def predict(self, X):
        return expit(X @ self.coef[:-1] + self.coef[-1])


class NaiveBayes:
    def fit(self, X, Y):
        self.binary = Y.shape[1] == 1
        Y = np.column_stack([1 - Y, Y]) if self.binary else Y
        self.count = Y.sum(0)[:, None] + 1e-9
        self.mean = Y.T @ X / self.count
        self.var = Y.T @ X**2 / self.count - self.mean**2 + 1e-2

    def predict(self, X):
        base = np.log(self.count[:, 0]) - (np.log(self.var) + self.mean**2 / self.var).sum(1) / 2
        log_p = base + X @ (self.mean / self.var).T - X**2 @ (0.5 / self.var).T
        p = np.exp(log_p - log_p.max(1, keepdims=True))
        p /= p.sum(1, keepdims=True)
        return p[:, 1:] if self.binary else p


class Neighbours:
    """With several ``k``, the one with the least leave-one-out squared error is used."""

    def __init__(self, *k):
        self.choices = np.array(k)

    def fit(self, X, Y):
        self.X, self.Y, self.k = X, Y, self.choices[0]
        if len(self.choices) > 1:
            near = np.argsort(cdist(X, X, "sqeuclidean"))[:, 1 : self.choices[-1] + 1]
            means = Y[near].cumsum(1)[:, self.choices - 1] / self.choices[:, None]
            self.k = self.choices[((means - Y[:, None]) ** 2).sum((0, 2)).argmin()]

    def predict(self, X):
        near = np.argpartition(cdist(X, self.X, "sqeuclidean"), self.k)[:, : self.k]
        return self.Y[near].mean(1)


class TunedRidge(Ridge):
    """Picks the number of top-correlated features by a 3-fold search of its own."""

    def fit(self, X, Y):
        sizes, fold = (2, 5, X.shape[1]), np.arange(len(X)) * 3 // len(X)
        errors = np.zeros(len(sizes))
        for test in fold == np.arange(3)[:, None]:
            for i, size in enumerate(sizes):
                self._fit_top(X[~test], Y[~test], size)
                errors[i] += ((self.predict(X[test]) - Y[test]) ** 2).sum()
        self._fit_top(X, Y, sizes[errors.argmin()])

    def _fit_top(self, X, Y, size):
        self.keep = np.argsort(-np.abs(X.T @ (Y - Y.mean(0))).sum(1))[:size]
        super().fit(X[:, self.keep], Y)

    def predict(self, X):
        return super().predict(X[:, self.keep])


class Trees:
    """One tree, or a random forest. On 0/1 targets squared error is the Gini criterion."""

    def __init__(self, n_trees=1, **options):
        self.n_trees, self.options = n_trees, options

    def fit(self, X, Y):
        X, self.trees = X.astype(np.float32), []
        rng = _LEGACY_RNG
        rng.seed(int(abs(X[:, 0].sum()) * 1e4) % 2**32)
        for _ in range(self.n_trees):
            rows = rng.randint(len(X), size=len(X)) if self.n_trees > 1 else slice(None)
            tree = DecisionTreeRegressor(random_state=rng, **self.options)
            self.trees.append(tree.fit(X[rows], Y[rows], check_input=False).tree_)

    def predict(self, X):
        X = np.ascontiguousarray(X, dtype=np.float32)
        return sum(tree.value[tree.apply(X), :, 0] for tree in self.trees) / self.n_trees


_LEGACY_RNG = np.random.RandomState()  # making a new one takes as long as a small fit


class Boosting:
    """Gradient boosting of stumps on quantile bins, for one output."""

    def __init__(self, logistic, rounds=40, rate=0.25):
        self.logistic, self.rounds, self.rate = logistic, rounds, rate

    def fit(self, X, Y):
        self.cuts = np.sort(X, axis=0)[np.arange(1, 12) * len(X) // 12]
        left, y = self._sides(X), Y[:, 0]
        share = left.mean(0)
        centred = left - share
        spread = len(X) * share * (1 - share) + 1
        mean = y.mean()
        self.start = np.log((mean + 1e-3) / (1 - mean + 1e-3)) if self.logistic else mean
        self.coef, raw = np.zeros(len(share)), np.full(len(X), self.start)
        for _ in range(self.rounds):
            gradient = (y - (expit(raw) if self.logistic else raw)) @ centred
            best = (gradient**2 / spread).argmax()
            step = self.rate * (4 if self.logistic else 1) * gradient[best] / spread[best]
            self.coef[best] += step
            raw += step * centred[:, best]
        self.start -= share @ self.coef

    def _sides(self, X):
        return (X[:, None] < self.cuts).reshape(len(X), -1)

    def predict(self, X):
        raw = (self._sides(X) @ self.coef + self.start)[:, None]
        return expit(raw) if self.logistic else raw


class _Model(BaseEstimator):
    def __init__(self, core, columns=slice(None)):
        self.core, self.columns = core, columns

    def __sklearn_clone__(self):
        return type(self)(copy.copy(self.core), self.columns)


class Regressor(RegressorMixin, _Model):
    def fit(self, X, y):
        self.core.fit(X[:, self.columns], y[:, None])
        return self

    def predict(self, X):
        return self.core.predict(X[:, self.columns])[:, 0]


class Classifier(ClassifierMixin, _Model):
    def fit(self, X, y):
        self.classes_ = np.arange(max(y.max() + 1, 2))
        Y = (y[:, None] == self.classes_).astype(float)
        self.core.fit(X[:, self.columns], Y[:, 1:] if len(self.classes_) == 2 else Y)
        return self

    def predict_proba(self, X):
        p = self.core.predict(X[:, self.columns]).clip(0, 1)
        return np.hstack([1 - p, p]) if p.shape[1] == 1 else p / p.sum(1, keepdims=True)

    def predict(self, X):
        return self.predict_proba(X).argmax(1)


def sklearn_learner(name, classify):
    """Seeded, so that the model trained on a data set has one true score."""
    if name == "sklearn-forest":
        kind = RandomForestClassifier if classify else RandomForestRegressor
        return kind(n_estimators=15, random_state=0)
    if name == "sklearn-boosting":
        kind = GradientBoostingClassifier if classify else GradientBoostingRegressor
        return kind(n_estimators=20, learning_rate=0.2, random_state=0)
    if name != "sklearn-pipeline":
        raise KeyError(name)
    if classify:
        return make_pipeline(StandardScaler(), SelectKBest(k=5), LogisticRegression())
    return make_pipeline(StandardScaler(), SelectKBest(f_regression, k=8), Lasso(0.05))


def learner(name, classify, columns=slice(None)):
    core = {
        "linear": Logistic() if classify else Ridge(),
        "shrunk": Ridge(1e5),  # its scores vary less between rows than between fits
        "bayes": NaiveBayes(),
        "tree": Trees(),
        "pruned-tree": Trees(max_depth=3, min_samples_leaf=5),
        "forest": Trees(10, max_features=0.35),
        "boosting": Boosting(classify),
        "1nn": Neighbours(1),
        "knn": Neighbours(7),
        "tuned-knn": Neighbours(1, 3, 7, 15),
        "tuned-linear": TunedRidge(),
    }[name]
    return (Classifier if classify else Regressor)(core, columns)
