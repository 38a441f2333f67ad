"""A clinical prediction model, with the measures of performance that TRIPOD+AI asks for.

The model predicts, from measurements at baseline, whose diabetes will be severe a year later. The
predictors, the cut-off for "severe" and the thresholds for treatment are made up for this example.
The checklist also asks about the study's design and data, which only you can describe.

Needs pandas and matplotlib. Pass a file name to save the figure.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import skboot
from skboot import make_metric

patients, progression = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
X, severe = patients[["age", "sex", "bmi", "bp", "s3", "s5"]], progression > 200

# One call fits the final model and validates it. Nothing below fits it again.
pipeline = make_pipeline(StandardScaler(), LogisticRegression())
model = skboot.BootstrapEstimator(pipeline, random_state=0).fit(X, severe)
evaluation = model.report_.evaluation

print("## Discrimination and calibration")
labels = {
    "roc_auc": "C statistic",
    "calibration_slope": "Calibration slope",
    "calibration_intercept": "Calibration in the large",
    "oe_ratio": "Observed / expected",
    "ici": "Integrated calibration index",
    "brier_score": "Brier score",
}
performance = evaluation.report(list(labels))
print(performance.to_markdown(digits=2, labels=labels))

print("\n## Clinical usefulness, at thresholds chosen in advance")
names = ["net_benefit", "sensitivity", "specificity"]
print(evaluation.report([make_metric(name, threshold=[0.2, 0.3]) for name in names]))

print("\n## Subgroups")
age = pd.cut(patients["age"], [0, 50, np.inf], right=False, labels=["under 50", "50 or over"])
by_age = evaluation.subgroups(age, ["roc_auc", "oe_ratio"])
print(by_age, by_age.difference("50 or over", "under 50"), sep="\n\n")

print("\n## The model and its stability")
print("Odds ratios for one standard deviation:", model.coef_intervals_.transform(np.exp), sep="\n")
shift = model.prediction_instability_
print(f"Another sample moves a patient's risk by {shift.mean():.3f}, at most {shift.max():.3f}.")

print("\n## Methods")
print(performance.methods_text())

print("\n## Survival: tumour volume as a marker of death in brain cancer")
tumours = pd.read_csv(Path(__file__).parent / "data" / "BrainCancer.csv")
outcome = np.rec.fromarrays([tumours["status"] == 1, tumours["time"]], names="event,time")
marker = skboot.Evaluation.from_predictions(outcome, y_score=tumours["gtv"], random_state=0)
print(marker.report(["concordance_index", make_metric("roc_auc", horizon=24)]))

figure, axes = plt.subplots(2, 2, figsize=(10, 9), layout="constrained")
skboot.CalibrationBandDisplay.from_evaluation(evaluation, ax=axes[0, 0])
skboot.DecisionCurveDisplay.from_evaluation(evaluation, ax=axes[0, 1])
skboot.InstabilityDisplay.from_estimator(model, ax=axes[1, 0])
marker.curve("roc", horizon=24).plot(axes[1, 1], name="Volume, at 24 months")
if __name__ == "__main__":
    figure.savefig(sys.argv[1]) if sys.argv[1:] else plt.show()
