"""The picture in the README. Needs matplotlib and pandas; pass a file name to save it."""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skboot import CalibrationBandDisplay, Evaluation, ForestDisplay, RocBandDisplay

cards = pd.read_csv(Path(__file__).parent / "data" / "Default.csv")
X, y = cards[["balance", "income"]], cards["default"].map({"Yes": "default", "No": "paid"})
model = make_pipeline(StandardScaler(), LogisticRegression())
evaluation = Evaluation.from_estimator(model, X, y, pos_label="default", random_state=0)

income = pd.qcut(cards["income"], 3, ["Low income", "Middle income", "High income"])
who = income.cat.add_categories("Student").mask(cards["student"] == "Yes", "Student")

figure, axes = plt.subplots(1, 3, figsize=(14, 3.8), width_ratios=[4, 4, 3], layout="constrained")
figure.get_layout_engine().set(w_pad=0.12, h_pad=0.1)
RocBandDisplay.from_evaluation(evaluation, ax=axes[0])
CalibrationBandDisplay.from_evaluation(evaluation, ax=axes[1])
ForestDisplay.from_subgroups(evaluation.subgroups(who, "roc_auc"), label="ROC AUC", ax=axes[2])
for ax, title in zip(axes, ["Discrimination", "Calibration", "Subgroups"], strict=True):
    ax.set_title(title, loc="left", weight="bold")
    ax.spines[["top", "right"]].set_visible(False)
if __name__ == "__main__":
    figure.savefig(sys.argv[1], dpi=120) if sys.argv[1:] else plt.show()
