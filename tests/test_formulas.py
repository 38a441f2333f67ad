"""The default intervals against their formulas in the docs, through the public API alone."""

from itertools import permutations

import numpy as np
import pytest
from scipy import stats
from sklearn.base import BaseEstimator, RegressorMixin

import skboot

MSE = "mean_squared_error"
ROWS = 50
FOLDS = 10
FITS = []  # outside the spy, since every fit is of a clone


class LeastSquares(RegressorMixin, BaseEstimator):
    """Without input checks, which would take most of the time of thousands of tiny fits."""

    def fit(self, X, y):
        self.coef_ = np.linalg.solve(X.T @ X, X.T @ y)
        return self

    def predict(self, X):
        return X @ self.coef_


class Spy(RegressorMixin, BaseEstimator):
    """Least squares that records its fits. The first column of X is the row's id.

    Each fit adds random errors of its own: a ``shift`` common to all rows, and ``noise`` by row.
    """

    def __init__(self, shift=0.0, noise=0.0):
        self.shift = shift
        self.noise = noise

    def fit(self, X, y):
        rows = frozenset(X[:, 0].astype(int).tolist())
        self.model_ = LeastSquares().fit(X[:, 1:], y)
        rng = np.random.default_rng(sorted(rows))
        self.errors_ = self.shift * rng.uniform() + self.noise * rng.normal(size=ROWS)
        self.predicted_ = {}
        FITS.append((rows, self.predicted_))
        return self

    def predict(self, X):
        rows = X[:, 0].astype(int).tolist()
        predicted = self.model_.predict(X[:, 1:]) + self.errors_[rows]
        self.predicted_.update(zip(rows, predicted, strict=True))
        return predicted


def spied(spy, X, y):
    """The MSE's interval, and the held-out losses by row of each repeat and each resample."""
    n, rng = len(y), np.random.default_rng(1)
    bags = rng.integers(n, size=(60, n))
    splits = [(bag, np.setdiff1d(np.arange(n), bag)) for bag in bags]
    FITS.clear()
    X = np.column_stack([np.arange(n), X])
    report = skboot.bootstrap_validate(spy, X, y, scoring=MSE, cv=splits, random_state=0)

    given = {frozenset(bag.tolist()) for bag in bags}
    resamples, folds = [], []
    for trained, predicted in FITS:
        losses = {i: (y[i] - value) ** 2 for i, value in predicted.items() if i not in trained}
        if trained in given:
            resamples.append(losses)
        elif losses:  # a fit on all rows holds none out
            folds.append(losses)
    assert len(resamples) == len(splits)
    assert len(folds) % FOLDS == 0

    repeats = []
    for start in range(0, len(folds), FOLDS):
        pooled = [pair for fold in folds[start : start + FOLDS] for pair in fold.items()]
        assert sorted(i for i, _ in pooled) == list(range(n))
        repeats.append(dict(pooled))
    [interval] = report.values()
    return interval, repeats, resamples


def score(losses):
    return sum(losses.values()) / len(losses)


def influence(losses, n):
    """Each row's influence on a mean loss, scaled to a test set of n rows."""
    mean = score(losses)
    return {i: (loss - mean) / n for i, loss in losses.items()}


def out_of_bag_parts(resamples, n):
    """T, W, G and L of docs/methods.md."""
    B = len(resamples)
    q = sum(len(losses) for losses in resamples) / (B * n)
    p = 1 - q
    R = [influence(losses, n) for losses in resamples]

    T, W, means = 0, 0, []
    for i in range(n):
        own = np.array([R[b][i] for b in range(B) if i in R[b]])
        T += np.mean(own**2)
        W += np.var(own, ddof=1)
        means.append(own.mean())

    def summands(b, c):
        """Of P(b, c). Resample c trained on the rows that it was not tested on."""
        return {i: (R[b][i] - means[i]) * ((i not in R[c]) - p) for i in R[b]}

    G = 0
    for b, c in permutations(range(B), 2):
        there, back = summands(b, c), summands(c, b)
        with_itself = sum(there[i] * back[i] for i in there if i in back)
        G += sum(there.values()) * sum(back.values()) - with_itself
    G /= B * (B - 1) * p * q**4

    A = T - W
    L = np.var([score(losses) for losses in resamples], ddof=1) - (p * A + W) / q + G
    return T, W, G, max(L, 0)


def by_formula(repeats, resamples):
    """The centre, the terms of the variance, and Satterthwaite's degrees of freedom."""
    n, count = len(repeats[0]), len(repeats)
    influences = [influence(losses, n) for losses in repeats]
    squares = [np.mean([own[i] for own in influences]) ** 2 for i in range(n)]
    C = sum(squares)
    S = sum(own[i] ** 2 for own in influences for i in range(n)) / count
    U = (S - C) * count / (count - 1)
    T, W, G, L = out_of_bag_parts(resamples, n)
    g = min(max(G / T, 0), 1)
    r = min(U / W, 1)
    terms = {"pooled": C, "cross": g * C, "repeat": 0.75 * U / count, "luck": r**2 * L}
    # A chi-square has 2 mean² / variance degrees of freedom, and C is a sum of n squares.
    df = min(2 * C**2 / (n * np.var(squares)), n - 1)
    return np.mean([score(losses) for losses in repeats]), terms, df


def log_t_limits(centre, error, df):
    step = stats.t.ppf(0.975, df) * error / centre
    return centre * np.exp(-step), centre * np.exp(step)


def limits(interval):
    return interval.low, interval.high


@pytest.mark.parametrize(
    ("term", "n_features", "spy"),
    [
        ("pooled", 1, Spy()),  # a stable fit leaves little but the test error
        ("cross", 12, Spy()),  # with many features, rows move each other's predictions
        ("repeat", 1, Spy(noise=3)),  # a row's loss depends on which fold it fell in
        ("luck", 1, Spy(shift=6)),  # the fits differ in their true scores
    ],
    ids=["pooled", "cross", "repeat", "luck"],
)
def test_refit_interval_follows_the_formula(term, n_features, spy):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(ROWS, n_features)), rng.normal(size=ROWS)
    interval, repeats, resamples = spied(spy, X, y)
    centre, terms, df = by_formula(repeats, resamples)
    variance = sum(terms.values())
    assert terms[term] > 0.05 * variance  # or these data would not test the term
    assert interval.estimate == pytest.approx(centre)
    assert interval.standard_error == pytest.approx(np.sqrt(variance))
    assert limits(interval) == pytest.approx(log_t_limits(centre, np.sqrt(variance), df))


def test_refit_limits_lose_degrees_of_freedom_to_an_outlier():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(ROWS, 1)), rng.normal(size=ROWS)
    y[0] = 8
    interval, repeats, resamples = spied(Spy(), X, y)
    centre, terms, df = by_formula(repeats, resamples)
    assert df < 5  # far from n - 1
    assert limits(interval) == pytest.approx(log_t_limits(centre, np.sqrt(sum(terms.values())), df))


def macro_f1(tables):
    hits = np.diagonal(tables, axis1=-2, axis2=-1)
    return (2 * hits / (tables.sum(-1) + tables.sum(-2))).mean(-1)


def test_multiclass_dirichlet_limits_are_corrected_for_bias():
    # Few rows a class make the bias large. Each class is mistaken for both its neighbours, so
    # it does not matter on which side the prior puts its miss.
    k, rng = 12, np.random.default_rng(0)
    hit = np.eye(k, dtype=int)
    after, before = np.roll(hit, 1, axis=1), np.roll(hit, -1, axis=1)
    counts = 3 * hit + after + before
    prior = (hit + after) / k  # two rows in all
    y, predicted = np.divmod(np.repeat(np.arange(k * k), counts.ravel()), k)

    # Gamma draws are Dirichlet shares but for their total, which F1 ignores.
    size = (40_000, k, k)
    bias = macro_f1(rng.gamma(counts, size=size)).mean() - macro_f1(counts)
    draws = macro_f1(rng.gamma(counts + prior, size=size))
    expected = np.quantile(draws, [0.025, 0.975]) - 2 * bias

    [interval] = skboot.bootstrap_predictions(
        y, predicted, metrics="f1_macro", n_resamples=40_000, random_state=0
    ).values()
    tolerance = 0.006  # about four times the two simulations' error
    assert abs(2 * bias) > 4 * tolerance
    assert interval.estimate == pytest.approx(macro_f1(counts))
    assert limits(interval) == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize(
    ("metric", "power"), [("mean_squared_error", 2), ("mean_absolute_error", 1)]
)
def test_regression_limits_are_the_bootstrap_t_or_allow_for_the_tail(metric, power):
    # Skewed losses set the bootstrap-t apart from any symmetric interval.
    n, rng = 30, np.random.default_rng(0)
    errors = stats.lognorm.ppf((np.arange(n) + 0.5) / n, 1)
    losses = errors**power
    centre, error = losses.mean(), losses.std() / np.sqrt(n)
    drawn = rng.choice(losses, size=(100_000, n))
    pivots = (drawn.mean(1) - centre) / (drawn.std(1) / np.sqrt(n))

    y = rng.normal(size=n)
    [interval] = skboot.bootstrap_predictions(
        y, y + errors, metrics=metric, n_resamples=50_000, random_state=0
    ).values()

    def tails(low, high):
        """The shares of the simulated pivots that fall beyond each limit."""
        return np.mean(pivots > (centre - low) / error), np.mean(pivots < (centre - high) / error)

    # On this scale the error of both simulations is binomial, whatever the pivots' shape.
    tolerance = 4 * np.sqrt(0.025 * 0.975 * (1 / 100_000 + 1 / 50_000))
    assert tails(*log_t_limits(centre, error, n - 1))[1] > 0.025 + 4 * tolerance
    assert interval.estimate == pytest.approx(centre)
    assert tails(*limits(interval))[0] == pytest.approx(0.025, abs=tolerance)
    # The upper limit is the further of the bootstrap-t's and that of a gamma with one more row.
    step = 1.7 * (losses.max() - centre) / n
    mean, variance = centre + step, error**2 * n / (n - 1) + step**2
    padded = stats.gamma.ppf(0.975, mean**2 / variance, scale=variance / mean)
    studentized = centre - np.quantile(pivots, 0.025) * error
    assert interval.high == pytest.approx(max(padded, studentized), rel=0.04)


# At 80%, few data sets can show an interval to be too wide as well as too narrow.
LEVEL = 0.8


def assert_covers(hits):
    """An interval with exactly the nominal coverage fails on one seed in a thousand."""
    fewest, most = stats.binom.interval(0.999, len(hits), LEVEL)
    assert fewest <= sum(hits) <= most


def test_refit_coverage():
    rng, hits = np.random.default_rng(0), []
    coef = np.full(5, 0.5)
    for seed in range(150):
        X = rng.normal(size=(80, 5))
        y = X @ coef + rng.normal(size=80)
        # For standard normal features and noise, the final model's true MSE is known.
        truth = 1 + np.sum((LeastSquares().fit(X, y).coef_ - coef) ** 2)
        [interval] = skboot.bootstrap_validate(
            LeastSquares(), X, y, scoring=MSE, confidence_level=LEVEL, random_state=seed
        ).values()
        hits.append(interval.low <= truth <= interval.high)
    assert_covers(hits)


def normal_errors(rng):
    y = rng.normal(size=60)
    return {"y_true": y, "y_pred": y + rng.normal(size=60)}


def five_classes(rng):
    """Equal classes, mistaken alike, so that every class's F1 is the accuracy, 0.7."""
    y = rng.integers(5, size=100)
    wrong = (y + rng.integers(1, 5, size=100)) % 5
    return {"y_true": y, "y_pred": np.where(rng.random(100) < 0.7, y, wrong)}


def shifted_scores(rng):
    y = rng.integers(2, size=100)
    return {"y_true": y, "y_score": y + rng.normal(size=100)}


@pytest.mark.parametrize(
    ("metric", "draw", "truth"),
    [
        ("mean_squared_error", normal_errors, 1),
        ("f1_macro", five_classes, 0.7),
        ("roc_auc", shifted_scores, stats.norm.cdf(1 / np.sqrt(2))),
    ],
    ids=["mse", "f1_macro", "roc_auc"],
)
def test_test_set_coverage(metric, draw, truth):
    rng, hits = np.random.default_rng(0), []
    for seed in range(300):
        [interval] = skboot.bootstrap_predictions(
            **draw(rng), metrics=metric, n_resamples=500, confidence_level=LEVEL, random_state=seed
        ).values()
        hits.append(interval.low <= truth <= interval.high)
    assert_covers(hits)
