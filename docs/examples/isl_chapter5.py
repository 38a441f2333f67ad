"""Chapter 5 of An Introduction to Statistical Learning, with intervals. Needs pandas."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_score, train_test_split
from sklearn.preprocessing import scale

from skboot import BootstrapScorer, bootstrap_predictions, bootstrap_statistic

DATA = Path(__file__).parent / "data"
auto, portfolio, default = (
    pd.read_csv(DATA / f"{n}.csv") for n in ("Auto", "Portfolio", "Default")
)


def show(interval):
    return f"{interval.estimate:.4f} [{interval.low:.1f}, {interval.high:.1f}]"


print("Auto: mean squared error of mpg on a polynomial of horsepower")
y, scorer, rows = auto.mpg.to_numpy(), BootstrapScorer("mse"), {}
for degree in range(1, 6):
    X = scale(auto.horsepower)[:, None] ** np.arange(1, degree + 1)
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.5, random_state=0)
    predicted = LinearRegression().fit(X_train, y_train).predict(X_test)
    validation = bootstrap_predictions(y_test, predicted, metrics="mse", random_state=0)
    row = rows[f"degree {degree}"] = {"validation set": show(validation["mse"])}
    for name, cv in (
        ("leave-one-out", LeaveOneOut()),
        ("10-fold", KFold(10, shuffle=True, random_state=0)),
    ):
        scores = cross_val_score(LinearRegression(), X, y, cv=cv, scoring=scorer)
        row[name] = show(scorer.aggregate(scores, cv=cv)["mse"])
    # With almost no penalty, RidgeCV gets leave-one-out from the leverages of a single fit.
    row["by leverage"] = f"{-RidgeCV(alphas=[1e-6]).fit(X, y).best_score_:.4f}"
print(pd.DataFrame(rows).T.to_string())


def alpha(x, y):
    (var_x, cov), (_, var_y) = np.cov(x, y)
    return (var_y - cov) / (var_x + var_y - 2 * cov)


print("\nPortfolio: the share of X that minimises the variance")
print(bootstrap_statistic(tuple(portfolio.to_numpy().T), alpha, random_state=0))

print("\nDefault: LDA on balance and student, scored on its training rows as in the book")
X = np.column_stack([default.balance, default.student == "Yes"])
predicted = LinearDiscriminantAnalysis().fit(X, default.default).predict(X)
print(confusion_matrix(default.default, predicted))
print(bootstrap_predictions(default.default, predicted, pos_label="Yes", random_state=0))
