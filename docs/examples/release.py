"""Should a slow model replace the one in production?

Both decide which credit cards to review. The costs and the margin are made up for this example.
Needs pandas.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skboot import Evaluation, make_metric

# The rule is set before any result is seen: the candidate must cost less overall, and in no slice
# may it cost more than MARGIN a card above production.
REVIEW_COST, MARGIN = 150, 2

cards = pd.read_csv(Path(__file__).parent / "data" / "Default.csv")
X, defaulted = cards[["balance", "income"]], cards["default"] == "Yes"


def cost_per_card(y_true, risk, balance):
    """A card is reviewed if that is cheaper than its expected loss. A missed default loses all."""
    return np.where(risk * balance > REVIEW_COST, REVIEW_COST, y_true * balance).mean()


cost = make_metric(
    cost_per_card, response="predict_proba", greater_is_better=False, bounds=(0, None), name="cost"
)


class Candidate(HistGradientBoostingClassifier):
    """Stands in for a slow model. It counts its fits, and is interrupted in the 31st."""

    started = 0

    def fit(self, X, y):
        Candidate.started += 1
        if Candidate.started == 31:
            raise KeyboardInterrupt
        return super().fit(X, y)


# Both are refitted, so this compares two ways to train. To compare two trained models, pass their
# predictions on rows that neither has seen to Evaluation.from_predictions.
models = {
    "production": make_pipeline(StandardScaler(), LogisticRegression()),
    "candidate": Candidate(max_iter=15, max_depth=2, learning_rate=0.3),
}

with tempfile.TemporaryDirectory() as folder:  # for a real run, a folder that lasts

    def evaluate():
        return Evaluation.from_estimator(
            models, X, defaulted, metadata=cards[["balance"]], memory=folder, random_state=0
        )

    try:
        evaluate()
    except KeyboardInterrupt:
        print(f"Interrupted after {Candidate.started - 1} fits of the candidate.")
    before = Candidate.started
    evaluation = evaluate()
    print(f"The same call again made {Candidate.started - before} of {evaluation.n_fits} fits.\n")

    # Whoever decides needs this file and the cost function, but no features and no models.
    evaluation.save(Path(folder) / "release.skboot")
    evaluation = Evaluation.load(Path(folder) / "release.skboot")

comparison = evaluation.compare(cost)
print(comparison)
checks = {"Costs less": comparison.difference("candidate", "production", alternative="better")}

student = cards["student"] == "Yes"
for name, rows in {"students": student, "others": ~student}.items():
    sliced = evaluation.subset(rows).compare(cost)
    checks[f"Within the margin for {name}"] = sliced.difference(
        "candidate", "production", alternative="noninferior", margin=MARGIN
    )

# Since every check must pass, their number needs no correction.
print("\nThe candidate's cost less that of production, with a one-sided limit:")
passed = {claim: test["cost"].pvalue < 0.05 for claim, test in checks.items()}
for claim, test in checks.items():
    print(f"{claim}: {'shown' if passed[claim] else 'not shown'}, {test['cost']:.2f}")
print("Decision:", "release" if all(passed.values()) else "keep the model in production")
