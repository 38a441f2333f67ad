import warnings
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special
from sklearn import metrics as sk

from skboot._data.predictions import Observations
from skboot._data.target import Target, Task
from skboot._metrics.catalogue import CATALOGUE
from skboot._metrics.names import suit
from skboot._metrics.sample import Sample

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def negative_ratio(column, average, y, label, sample_weight):
    """Specificity or NPV, from scikit-learn's one-against-the-rest tables."""
    tables = sk.multilabel_confusion_matrix(y, label, sample_weight=sample_weight)
    top, bottom = tables[:, 0, 0], tables[:, 0, 0] + tables[:, column, 1 - column]
    ratios = np.divide(top, bottom, out=np.zeros(len(top)), where=bottom > 1e-9)
    weights = {"macro": None, "weighted": tables[:, 1].sum(1), "micro": bottom}
    return ratios[-1] if average == "binary" else np.average(ratios, weights=weights[average])


def multiclass_brier(y, p, sample_weight):
    if p.ndim == 1:
        return sk.brier_score_loss(y, p, sample_weight=sample_weight)
    return np.average(((np.eye(p.shape[1])[y] - p) ** 2).sum(1), weights=sample_weight)


def average_precision(y, p, sample_weight):
    y = y if p.ndim == 1 else np.eye(p.shape[1])[y]
    return sk.average_precision_score(y, p, sample_weight=sample_weight)


ORACLES = {
    "accuracy": sk.accuracy_score,
    "balanced_accuracy": sk.balanced_accuracy_score,
    "matthews_corrcoef": sk.matthews_corrcoef,
    "cohen_kappa": sk.cohen_kappa_score,
    "roc_auc": partial(sk.roc_auc_score, multi_class="ovr"),
    "average_precision": average_precision,
    "brier_score": multiclass_brier,
    "log_loss": sk.log_loss,
    "r2": sk.r2_score,
    **{
        name: getattr(sk, name)
        for name in CATALOGUE
        if name.endswith("_error") and name != "max_error"
    },
}
for scheme in "ovr", "ovo":
    for suffix, average in ("", "macro"), ("_weighted", "weighted"):
        ORACLES[f"roc_auc_{scheme}{suffix}"] = partial(
            sk.roc_auc_score, multi_class=scheme, average=average
        )
for average in "binary", "micro", "macro", "weighted":
    suffix = "" if average == "binary" else f"_{average}"
    for name in "precision", "recall", "f1", "jaccard":
        ORACLES[name + suffix] = partial(getattr(sk, f"{name}_score"), average=average)
    for column, name in enumerate(["specificity", "npv"]):
        ORACLES[name + suffix] = partial(negative_ratio, column, average)


def sample_of(y, predicted, k=2):
    """``k`` is the number of classes, and 0 for a regression."""
    task = Task.MULTICLASS if k > 2 else Task.BINARY
    target = Target(task, np.arange(k)) if k else Target(Task.REGRESSION)
    return Sample(Observations(target, len(y), np.array(y)), {"": np.array(predicted)})


def kernel_of(name, cases):
    return suit(CATALOGUE[name][0], cases.observed)[0].kernel(cases)


def sample(name, rng, k, n=25):
    """With many ties; every class occurs and is predicted."""
    metric, tasks = CATALOGUE[name][0], {task for each in CATALOGUE[name] for task in each.tasks}
    if Task.REGRESSION in tasks:
        y, value = rng.integers(1, 9, (2, n) if k == 2 else (2, n, 2)) + 100.0
        y[0] = 99
        return sample_of(y, value, 0)
    k = k if Task.MULTICLASS in tasks else 2
    y, label = rng.integers(k, size=(2, n))
    y[:k], label[:k] = np.arange(k), rng.permutation(k)
    p = rng.integers(1, 4, (n, k))
    p = p / p.sum(1, keepdims=True)
    p = p[:, 1] if k == 2 else p
    return sample_of(y, label if metric.response == ("predict",) else p, k)


@pytest.mark.parametrize("name", ORACLES)
@given(st.integers(0, 2**32), st.sampled_from([2, 3, 10]), st.booleans())
def test_kernel_equals_scikit_learn_on_the_expanded_rows(name, seed, k, weighted):
    rng = np.random.default_rng(seed)
    cases, counts = sample(name, rng, k), rng.integers(4, size=25, dtype=np.uint8)
    counts[:10] += 1
    weights = rng.uniform(0.1, 3, 25) if weighted and "ovo" not in name else None
    rows = np.arange(25).repeat(counts)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expected = ORACLES[name](
            cases.y[rows],
            cases.predicted[rows],
            sample_weight=None if weights is None else weights[rows],
        )
    batch = np.stack([counts, counts[::-1]])
    found = kernel_of(name, cases)(batch if weights is None else batch * weights)[0]
    assert found == pytest.approx(expected, abs=1e-10, rel=0)


@pytest.mark.parametrize("name", [*ORACLES, "calibration_slope", "calibration_intercept"])
@pytest.mark.parametrize("k", [2, 10])
def test_gradient_equals_finite_differences(name, k, rng):
    kernel, weights = kernel_of(name, sample(name, rng, k, 40)), rng.uniform(0.5, 2, 40)
    if not kernel.has_gradient:
        pytest.skip("it is not smooth")
    steps = 1e-5 * np.eye(40)
    expected = (kernel(weights + steps) - kernel(weights - steps)) / 2e-5
    assert kernel.gradient(weights) == pytest.approx(expected, abs=1e-7)


@given(st.integers(0, 2**32), st.sampled_from([0.3, 1, 6]))
def test_calibration_equals_logistic_regression(seed, scale):
    rng = np.random.default_rng(seed)
    x, weights = rng.normal(size=80).round(1), rng.integers(1, 4, 80).astype(float)
    y = (rng.random(80) < special.expit(x + 0.3)).astype(int)
    cases = sample_of(y, special.expit(scale * x / 2))
    x = special.logit(cases.predicted)
    design = np.stack([np.ones(80), x])
    fit = optimize.root(
        lambda c: design @ (weights * (y - special.expit(c @ design))), [0, 0], tol=1e-14
    )
    intercept = optimize.brentq(lambda a: weights @ (y - special.expit(x + a)), -20, 20, xtol=1e-14)
    found = [kernel_of(f"calibration_{n}", cases)(weights[None])[0] for n in ("slope", "intercept")]
    assert found == pytest.approx([fit.x[1], intercept], abs=1e-10, rel=0)


@pytest.mark.parametrize("name", ["roc_auc", "recall", "average_precision", "calibration_slope"])
def test_no_positive_means_undefined(name, rng):
    cases = sample(name, rng, 2)
    assert np.isnan(kernel_of(name, cases)(1.0 * (cases.y == 0)[None])[0])


@pytest.mark.parametrize(
    ("name", "y", "given", "expected"),
    [
        ("accuracy", [0, 0, 0, 1], [0, 0, 0, 1], 1 - 0.375),
        ("brier_score", [0, 1], [0.2, 0.8], 0.34),
        ("roc_auc", [0, 1], [0.2, 0.8], 0.5),
    ],
)
def test_known_no_information_scores(name, y, given, expected):
    assert kernel_of(name, sample_of(y, given)).chance(np.ones(len(y))) == pytest.approx(expected)


@pytest.mark.parametrize(
    "name",
    ["f1_macro", "log_loss", "brier_score", "mean_squared_error", "r2", "root_mean_squared_error"],
)
@pytest.mark.parametrize("k", [2, 3])
def test_no_information_equals_all_pairs(name, k, rng):
    cases = sample(name, rng, k)
    i, j = np.divmod(np.arange(625), 25)
    expected = ORACLES[name](cases.y[i], cases.predicted[j], sample_weight=None)
    assert kernel_of(name, cases).chance(np.ones(25)) == pytest.approx(expected, rel=1e-10)
