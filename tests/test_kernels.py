import warnings
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats
from sklearn import metrics as sk

from skboot import bootstrap_predictions, make_metric
from skboot._data.predictions import Observations
from skboot._data.target import Target, Task
from skboot._metrics.catalogue import CATALOGUE, declare
from skboot._metrics.means import Mean
from skboot._metrics.metric import LOWER
from skboot._metrics.names import suit
from skboot._metrics.options import options_of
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
    y = y if p.ndim == y.ndim else np.eye(p.shape[1])[y]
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


# Every declaration, against an oracle that sees only the expanded rows.

N = 40
SURVIVAL = [("event", bool), ("time", float)]


def negative_ratio_of_labels(column, average, y, label):
    tables = sk.multilabel_confusion_matrix(y, label, samplewise=average == "samples")
    top, bottom = tables[:, 0, 0], tables[:, 0, 0] + tables[:, column, 1 - column]
    weights = {"weighted": tables[:, 1].sum(1), "micro": bottom}.get(average)
    return np.average(top / np.maximum(bottom, 1), weights=weights)


def net_benefit(y, p, threshold, sample_weight=None):
    gains = (p >= threshold) * np.where(y == 1, 1, -threshold / (1 - threshold))
    return np.average(gains, weights=sample_weight)


def sensitivity_at(y, p, at_specificity):
    false, true, _ = sk.roc_curve(y, p, drop_intermediate=False)
    return true[1 - false >= at_specificity - 1e-12].max()


def specificity_at(y, p, at_sensitivity):
    false, true, _ = sk.roc_curve(y, p, drop_intermediate=False)
    return 1 - false[true >= at_sensitivity - 1e-12].min()


def precision_at(y, p, at_recall):
    precision, recall, _ = sk.precision_recall_curve(y, p)
    return precision[recall >= at_recall - 1e-12].max()


def explained(loss):
    def oracle(y, p):
        shares = np.bincount(y) / len(y)
        null = np.full(p.shape, shares[1] if p.ndim == 1 else shares)
        return 1 - loss(y, p, sample_weight=None) / loss(y, null, sample_weight=None)

    return oracle


def explained_pinball(y, value, alpha=0.5):
    """The best constant is one of the true values."""
    loss = partial(sk.mean_pinball_loss, alpha=alpha)
    return 1 - loss(y, value) / min(loss(y, np.full(len(y), each)) for each in np.unique(y))


def logistic_fit(slope, y, p):
    x = special.logit(p)
    design, offset = np.stack([np.ones(len(x)), x][: 1 + slope]), 0 if slope else x
    return optimize.root(
        lambda c: design @ (y - special.expit(c @ design + offset)), [0] * len(design), tol=1e-13
    ).x[-1]


def calibration_gaps(y, p):
    """Each row's distance from Cleveland's local line."""
    gaps = []
    for at in p:
        distance = np.abs(p - at)
        near = (1 - (distance / np.quantile(distance, 2 / 3)).clip(max=1) ** 3) ** 3
        gaps.append(abs(np.polyfit(p - at, y, 1, w=np.sqrt(near))[1] - at))
    return gaps


def concordance(y, risk):
    time, event = y["time"], y["event"]
    outlived = (time[:, None] < time) | ((time[:, None] == time) & ~event)
    return ((1 + np.sign(risk[:, None] - risk)) / 2)[outlived & event[:, None]].mean()


# By name: the options, and a function of the rows. A name may have several.
CASES = [
    *((name, {}, partial(oracle, sample_weight=None)) for name, oracle in ORACLES.items()),
    ("hamming_loss", {}, sk.hamming_loss),
    ("fbeta", {"beta": 2}, sk.fbeta_score),
    *(
        (f"fbeta_{average}", {"beta": 0.5}, partial(sk.fbeta_score, average=average))
        for average in ("micro", "macro", "weighted", "samples")
    ),
    *(
        (f"{name}_samples", {}, partial(getattr(sk, f"{name}_score"), average="samples"))
        for name in ("precision", "recall", "f1", "jaccard")
    ),
    ("specificity_samples", {}, partial(negative_ratio_of_labels, 0, "samples")),
    ("npv_samples", {}, partial(negative_ratio_of_labels, 1, "samples")),
    ("positive_likelihood_ratio", {}, lambda *rows: sk.class_likelihood_ratios(*rows)[0]),
    ("negative_likelihood_ratio", {}, lambda *rows: sk.class_likelihood_ratios(*rows)[1]),
    (
        "confusion_matrix",
        {"true": 1, "called": 0, "normalize": "pred"},
        lambda y, label, true, called, normalize: np.mean(y[label == called] == true),
    ),
    ("roc_auc", {"max_fpr": 0.3}, sk.roc_auc_score),
    ("roc_auc", {"average": "micro"}, partial(sk.roc_auc_score, multi_class="ovr")),
    ("average_precision", {"average": "micro"}, sk.average_precision_score),
    ("recall", {"at_specificity": 0.7}, sensitivity_at),
    ("specificity", {"at_sensitivity": 0.7}, specificity_at),
    ("precision", {"at_recall": 0.6}, precision_at),
    ("top_k_accuracy", {"k": 1}, sk.top_k_accuracy_score),
    ("top_k_accuracy", {"k": 2}, sk.top_k_accuracy_score),
    ("hinge_loss", {}, sk.hinge_loss),
    ("concordance_index", {}, concordance),
    ("d2_brier_score", {}, explained(multiclass_brier)),
    ("d2_log_loss_score", {}, explained(sk.log_loss)),
    ("calibration_slope", {}, partial(logistic_fit, True)),
    ("calibration_intercept", {}, partial(logistic_fit, False)),
    ("oe_ratio", {}, lambda y, p: y.sum() / p.sum()),
    ("net_benefit", {"threshold": 0.4}, net_benefit),
    ("ici", {}, lambda y, p: np.mean(calibration_gaps(y, p))),
    (
        "e90",
        {},
        lambda y, p: np.quantile(calibration_gaps(y, p), 0.9, method="averaged_inverted_cdf"),
    ),
    ("mean_pinball_loss", {"alpha": 0.8}, sk.mean_pinball_loss),
    ("mean_poisson_deviance", {}, sk.mean_poisson_deviance),
    ("mean_gamma_deviance", {}, sk.mean_gamma_deviance),
    *(("mean_tweedie_deviance", {"power": p}, sk.mean_tweedie_deviance) for p in (-1, 0, 1.5, 3)),
    *(("d2_tweedie_score", {"power": p}, sk.d2_tweedie_score) for p in (0, 1, 1.5, 2)),
    ("explained_variance", {}, sk.explained_variance_score),
    ("d2_absolute_error_score", {}, explained_pinball),
    ("d2_pinball_score", {"alpha": 0.8}, explained_pinball),
    ("pearson", {}, lambda y, value: stats.pearsonr(y, value).statistic),
    ("spearman", {}, lambda y, value: stats.spearmanr(y, value).statistic),
    ("mean_score", {}, lambda _, scores: scores.mean()),
    ("pass_rate", {}, lambda _, scores: scores.mean()),
]
SMOOTHED = "ici", "e90"  # on a grid, with the windows of the rows as observed


def natural_tasks(declared):
    """Metrics of amounts also accept labels, which they read as numbers."""
    return (Task.REGRESSION,) if Task.REGRESSION in declared.tasks else declared.tasks


def takes(declared, options):
    own = options_of(declared.kernel)
    return {key for key, required in own.items() if required} <= options.keys() <= own.keys()


CHECKS = [
    pytest.param(declared, task, options, oracle, id=f"{name}-{task}-{options}")
    for name, options, oracle in CASES
    for declared in CATALOGUE[name]
    for task in natural_tasks(declared)
    if takes(declared, options)
]


def rows_for(declared, task, rng):
    """With many ties."""
    method, classes = declared.response[0], None
    if task == Task.REGRESSION:
        y, predicted = rng.integers(1, 9, (2, N)).astype(float)
    elif task == Task.SCORES:
        y, predicted = np.zeros(N), rng.integers(2, size=(N, 1)).astype(float)
    elif task == Task.SURVIVAL:
        y, predicted = np.zeros(N, SURVIVAL), rng.integers(1, 10, N) / 10
        y["event"], y["time"] = rng.random(N) < 0.6, rng.integers(1, 9, N)
    elif task == Task.MULTILABEL:
        y, predicted = rng.integers(2, size=(2, N, 3))
        predicted = predicted if method == "predict" else rng.integers(1, 10, (N, 3)) / 10
    else:
        classes = np.arange(2 if task == Task.BINARY else 4)
        y, predicted = rng.choice(classes, (2, N))
        if method != "predict":
            p = rng.integers(1, 5, (N, len(classes)))
            p = p / p.sum(1, keepdims=True)
            predicted = p[:, 1] if task == Task.BINARY else p
    return Sample(Observations(Target(task, classes), N, y), {method: predicted}, method=method)


def kernel_for(declared, cases, options):
    if "threshold" in options:  # the kernel itself starts from labels
        return entry_of(declared.name, cases, options).kernel(cases)
    return declared.kernel(cases, **options)


def entry_of(name, cases, options):
    [entry] = suit(make_metric(name, **options), cases.observed)
    return entry


def assert_gradient(kernel, rng):
    weights, steps = rng.uniform(0.5, 2, N), 1e-5 * np.eye(N)
    expected = (kernel(weights + steps) - kernel(weights - steps)) / 2e-5
    assert kernel.gradient(weights) == pytest.approx(expected, abs=1e-7)


def test_no_kernel_lacks_an_oracle():
    checked = {check.values[0] for check in CHECKS}
    declarations = (each for own in CATALOGUE.values() for each in own)
    assert [each for each in declarations if each.kernel and each not in checked] == []


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("declared", "task", "options", "oracle"), CHECKS)
def test_declaration_equals_its_oracle(declared, task, options, oracle, rng):
    cases, counts = rows_for(declared, task, rng), rng.integers(4, size=(2, N), dtype=np.uint8)
    tolerance = 1e-10
    if declared.name in SMOOTHED:
        cases = cases.with_responses({cases.method: rng.random(N)})
        counts, tolerance = np.ones_like(counts), 0.003
    expanded = (np.arange(N).repeat(each) for each in counts)
    expected = [oracle(cases.y[rows], cases.predicted[rows], **options) for rows in expanded]
    kernel = kernel_for(declared, cases, options)
    assert kernel(counts) == pytest.approx(expected, abs=tolerance)
    assert kernel(0.37 * counts) == pytest.approx(expected, abs=tolerance)
    if kernel.has_gradient:
        assert_gradient(kernel, rng)


def censoring_weights(y, horizon):
    """By the product limit, where an event comes before a censoring at the same time."""
    time, event, weights = y["time"], y["event"], np.ones(len(y))
    for at in np.unique(time[~event & (time <= horizon)]):
        later, lost = time > at, (time == at) & ~event
        weights[later] *= 1 + lost.sum() / later.sum()
        weights[lost] = 0
    return weights


def recall_at(y, p, threshold, sample_weight):
    return sk.recall_score(y, p >= threshold, sample_weight=sample_weight)


@pytest.mark.parametrize("horizon", [2.5, 4, 7])
@pytest.mark.parametrize(
    ("name", "options", "oracle"),
    [
        ("roc_auc", {}, sk.roc_auc_score),
        ("average_precision", {}, sk.average_precision_score),
        ("brier_score", {}, sk.brier_score_loss),
        ("oe_ratio", {}, lambda y, p, sample_weight: sample_weight @ y / (sample_weight @ p)),
        ("net_benefit", {"threshold": 0.4}, net_benefit),
        ("recall", {"threshold": 0.4}, recall_at),
    ],
)
def test_a_horizon_weighs_the_known_outcomes(name, options, oracle, horizon, rng):
    cases = rows_for(CATALOGUE["brier_score"][0], Task.SURVIVAL, rng)
    kernel = entry_of(name, cases, {"horizon": horizon, **options}).kernel(cases)
    counts = rng.integers(4, size=N, dtype=np.uint8)
    y, risk = cases.y.repeat(counts), cases.predicted.repeat(counts)
    happened, weights = y["event"] & (y["time"] <= horizon), censoring_weights(y, horizon)
    expected = oracle(1 * happened, risk, sample_weight=weights, **options)
    assert kernel(counts[None]) == pytest.approx([expected], abs=1e-10)
    assert_gradient(kernel, rng)


def test_one_kernel_and_one_declaration_add_a_metric(monkeypatch, rng):
    def huber(sample, delta=1.0):
        return Mean(special.huber(delta, np.subtract(*sample.amounts())))

    monkeypatch.setitem(CATALOGUE, "huber", [])
    declare("huber", huber, ("predict",), bounds=(0, np.inf), is_loss=True, ideal=LOWER)

    y, predicted = rng.normal(size=(2, 300))
    metrics = ["huber", "neg_huber", make_metric("huber", delta=2)]
    report = bootstrap_predictions(y, predicted, metrics=metrics, random_state=0)
    losses = special.huber(2, y - predicted)
    assert report["huber(delta=2)"].estimate == pytest.approx(losses.mean())
    assert report["huber(delta=2)"].standard_error == pytest.approx(stats.sem(losses), rel=0.1)
    assert report["neg_huber"].low == pytest.approx(-report["huber"].high)
