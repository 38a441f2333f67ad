"""On a fixed test set, each of scikit-learn's scorer names gives scikit-learn's value."""

from functools import cache

import numpy as np
import pytest
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.multioutput import MultiOutputClassifier

from skboot import bootstrap_predictions, make_metric
from skboot._metrics.catalogue import CATALOGUE

pytestmark = pytest.mark.filterwarnings("ignore")

N = 90
NAMES = sk.get_scorer_names()
CLUSTERING = {name for name in NAMES if name in sk.cluster.__all__}
# The labels of the negative and the positive class.
BINARY = {
    "0/1": (0, 1),
    "1/2": (1, 2),
    "2/1": (2, 1),
    "last text positive": ("no", "yes"),
    "first text positive": ("healthy", "cancer"),
}
TARGETS = [*BINARY, "multiclass", "multilabel", "regression"]


@cache
def fitted(target):
    """A model, and test rows. Two classes are coded with 1 for the positive one."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2 * N, 3))
    noisy = X + rng.normal(size=X.shape)
    model, y = {
        "multiclass": (LogisticRegression(), noisy.argmax(1)),
        "multilabel": (MultiOutputClassifier(LogisticRegression()), (noisy > 0.2).astype(int)),
        "regression": (PoissonRegressor(), np.exp(noisy[:, 0] / 2)),
    }.get(target, (LogisticRegression(), (noisy[:, 0] > 0.4).astype(int)))
    return model.fit(X[:N], y[:N]), X[N:], y[N:]


def of_scikit_learn(name, model, X, y, weights):
    """None where the scorer refuses the target or the weights."""
    keywords = {} if weights is None else {"sample_weight": weights}
    try:
        return sk.get_scorer(name)(model, X, y, **keywords)
    except (ValueError, TypeError, AttributeError):
        return None


def of_skboot(name, target, weights):
    model, X, y = fitted(target)
    predicted, options = model.predict(X), {}
    if target == "multilabel":
        options["y_score"] = np.column_stack([each[:, 1] for each in model.predict_proba(X)])
    elif target == "multiclass":
        # For more than two classes, the two responses rank the rows differently.
        options["y_score"] = (
            model.decision_function(X) if name == "average_precision" else model.predict_proba(X)
        )
    elif target in BINARY:
        labels = np.array(BINARY[target])
        y, predicted = labels[y], labels[predicted]
        options = {"y_score": model.predict_proba(X)[:, 1], "pos_label": BINARY[target][1]}
    report = bootstrap_predictions(
        y, predicted, metrics=name, sample_weight=weights, n_resamples=5, random_state=0, **options
    )
    return report[name].estimate


def is_of_amounts(name):
    return "regression" in CATALOGUE[make_metric(name).base][0].tasks and name not in CLUSTERING


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("target", TARGETS)
def test_every_name_equals_scikit_learn(target, weighted):
    weights = np.random.default_rng(1).uniform(0.2, 3, N) if weighted else None
    expected, found = {}, {}
    for name in NAMES:
        # An error of amounts depends on what the labels are, so the 0/1 model is no oracle.
        if target in BINARY and target != "0/1" and is_of_amounts(name):
            continue
        # These are slow without a kernel, and blind to what the labels are called.
        if name in CLUSTERING and target not in ("first text positive", "multiclass"):
            continue
        value = of_scikit_learn(name, *fitted(target), weights)
        if value is None:
            continue
        expected[name] = value
        try:
            found[name] = of_skboot(name, target, weights)
        except ValueError as error:
            found[name] = str(error)
    differing = {
        name: (found[name], value)
        for name, value in expected.items()
        if found[name] != pytest.approx(value, rel=1e-9)
    }
    assert len(expected) >= 10
    assert differing == {}


@pytest.mark.parametrize("target", ["0/1", "multiclass", "multilabel", "regression"])
def test_every_name_is_the_same_scorer(target):
    for name in NAMES:
        value = of_scikit_learn(name, *fitted(target), None)
        if value is not None:
            assert make_metric(name)(*fitted(target)) == pytest.approx(value, rel=1e-9), name


def test_every_name_but_max_error_has_a_kernel():
    lacking = {name for name in NAMES if make_metric(name).kernel is None}
    assert lacking - CLUSTERING <= {"neg_max_error", "max_error"}
