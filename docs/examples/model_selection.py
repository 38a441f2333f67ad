"""Screen many candidates, compare the finalists, and confirm once on a test set."""

from sklearn.base import clone
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold, train_test_split
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from skboot import BootstrapScorer, compare_estimators, compare_predictions

X, y = load_diabetes(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.3, random_state=0)

print("1. Screen by cross-validation")
pipeline = Pipeline([("scale", StandardScaler()), ("model", Ridge())])
grid = [
    {"model__alpha": [1, 30, 1000]},
    {"model": [KNeighborsRegressor(k) for k in (1, 5, 20)]},
]
scorer = BootstrapScorer("r2")
search = GridSearchCV(pipeline, grid, cv=KFold(10), scoring=scorer, refit=scorer.best_index)
screened = scorer.aggregate(search.fit(X_train, y_train))
print(screened)

print("\n2. Compare the finalists on the same resamples")
candidates = dict(zip(screened, search.cv_results_["params"], strict=True))
finalists = {
    name: clone(pipeline).set_params(**candidates[name]) for name in screened.ranking().order[:3]
}
compared = compare_estimators(finalists, X_train, y_train, scoring="r2", random_state=0)
print(compared)

# Both steps above chose on the training rows, so only this one is free of that choice.
print("\n3. Confirm the choice against the model in use, once")
chosen = finalists[compared.best].fit(X_train, y_train)
in_use = KNeighborsRegressor().fit(X_train, y_train)
predictions = {"chosen": chosen.predict(X_test), "in use": in_use.predict(X_test)}
confirmed = compare_predictions(y_test, predictions, metrics="r2", random_state=0)
print(confirmed["chosen"])
print(confirmed.difference("chosen", "in use"))
