"""The picture in the README. Needs matplotlib; pass a file name to save it."""

import sys

import matplotlib.pyplot as plt
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skboot import BootstrapEstimator, ForestDisplay, RocBandDisplay

X, y = load_diabetes(return_X_y=True, as_frame=True)
X_train, X_test, y_train, y_test = train_test_split(X, y > 160, test_size=0.5, random_state=0)
model = make_pipeline(StandardScaler(), LogisticRegression())
model = BootstrapEstimator(model, random_state=0).fit(X_train, y_train)

figure, axes = plt.subplots(1, 2, figsize=(9.5, 3.8), layout="constrained")
RocBandDisplay.from_estimator(model, X_test, y_test, name="Logistic", ax=axes[0], random_state=0)
ForestDisplay.from_estimator(model, ax=axes[1])
for ax in axes:
    ax.spines[["top", "right"]].set_visible(False)
if __name__ == "__main__":
    figure.savefig(sys.argv[1], dpi=110) if sys.argv[1:] else plt.show()
