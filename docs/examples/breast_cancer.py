"""Four ways to put an interval on a classifier, side by side."""

from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_validate, train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skboot import BootstrapScorer, bootstrap_validate, compare_estimators

X, y = load_breast_cancer(return_X_y=True)
model = make_pipeline(StandardScaler(), LogisticRegression())
scoring = ["roc_auc", "accuracy"]

print("Out of bag, with all the rows")
print(bootstrap_validate(model, X, y, scoring=scoring, random_state=0))

print("\nOn a fixed test set")
X_train, X_test, y_train, y_test = train_test_split(
    X, y, test_size=0.3, stratify=y, random_state=42
)
print(
    bootstrap_validate(
        model, X_train, y_train, X_test=X_test, y_test=y_test, scoring=scoring, random_state=0
    )
)

print("\nFrom 5-fold cross-validation")
scorer, folds = BootstrapScorer(scoring), StratifiedKFold(5, shuffle=True, random_state=0)
print(scorer.aggregate(cross_validate(model, X, y, cv=folds, scoring=scorer), cv=folds))

print("\nAgainst naive Bayes")
models = {"logistic": model, "naive Bayes": GaussianNB()}
comparison = compare_estimators(models, X, y, scoring=scoring, random_state=0)
print(comparison.difference("logistic", "naive Bayes"))
