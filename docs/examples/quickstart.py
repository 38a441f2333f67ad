"""How good is a logistic regression trained on the breast cancer data?"""

from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skboot import bootstrap_validate

X, y = load_breast_cancer(return_X_y=True)
malignant = y == 0
model = make_pipeline(StandardScaler(), LogisticRegression())
scoring = ["accuracy", "sensitivity", "specificity", "roc_auc", "brier_score"]
print(bootstrap_validate(model, X, malignant, scoring=scoring, random_state=0))
