import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import signal, special, stats
from sklearn import metrics as sk

from skboot import BootstrapWarning, bootstrap_predictions

CLASSIFICATION = [
    "accuracy",
    "balanced_accuracy",
    "recall",
    "f1",
    "mcc",
    "kappa",
    "npv",
    "roc_auc",
    "average_precision",
    "brier_score",
    "log_loss",
]


@pytest.mark.parametrize("method", ["percentile", "basic", "BCa"])
@pytest.mark.parametrize("metric", ["accuracy", "roc_auc", "brier_score"])
def test_classical_intervals_agree_with_scipy(method, metric, scored):
    y, label, p = scored
    found = bootstrap_predictions(
        y, label, y_score=p, metrics=metric, method=method, random_state=0
    )[metric]
    function = {"accuracy": sk.accuracy_score, "roc_auc": sk.roc_auc_score}.get(
        metric, sk.brier_score_loss
    )
    # SciPy counts ties exactly, so rounding must not hide them.
    result = stats.bootstrap(
        (y, label if metric == "accuracy" else p),
        lambda a, b: round(function(a, b), 13),
        paired=True,
        vectorized=False,
        n_resamples=0,
        method=method,
        bootstrap_result=SimpleNamespace(bootstrap_distribution=found.distribution.round(13)),
    )
    assert (found.low, found.high) == pytest.approx(result.confidence_interval, abs=1e-9)


def test_normal_and_logit(scored):
    normal, logit = (
        bootstrap_predictions(*scored[:2], metrics="f1", method=m, random_state=0)["f1"]
        for m in ("normal", "logit")
    )
    value, reach = normal.estimate, 1.959964 * normal.standard_error * np.array([-1, 1])
    assert [normal.low, normal.high] == pytest.approx(value + reach)
    assert [logit.low, logit.high] == pytest.approx(
        special.expit(special.logit(value) + reach / value / (1 - value))
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"groups": np.arange(120) // 4},
        {"strata": np.arange(120) % 2},
        {"block_size": 5},
        {"sample_weight": np.arange(120) % 4},
    ],
)
def test_functions_and_kernels_share_their_resamples(options, scored):
    def auc(y, y_score, sample_weight=None):
        return sk.roc_auc_score(y, y_score, sample_weight=sample_weight)

    def hits(y, label, sample_weight=None):
        return np.average(y == label, weights=sample_weight)

    report = bootstrap_predictions(
        *scored[:2],
        y_score=scored[2],
        metrics=["roc_auc", auc, "accuracy", hits],
        n_resamples=30,
        method="percentile",
        **options,
    )
    assert report["auc"].distribution == pytest.approx(report["roc_auc"].distribution)
    assert report["hits"].distribution == pytest.approx(report["accuracy"].distribution)


@pytest.mark.parametrize("seed", range(5))
def test_twelve_of_twelve(seed):
    y = np.repeat([1, 0], [12, 20])
    found = bootstrap_predictions(y, y, random_state=seed)["recall"]
    assert found.estimate == found.high == 1
    assert 0.73 < found.low < 0.82


def test_one_of_two_positives():
    found = bootstrap_predictions([1, 1] + [0] * 8, [1] + [0] * 9, metrics="recall")["recall"]
    assert 0 < found.low < found.estimate == 0.5 < found.high < 1


def test_three_events_in_sixty_rows(rng):
    y = np.repeat([0, 1], [57, 3])
    found = bootstrap_predictions(y, y_score=y + rng.normal(size=60), random_state=0)["roc_auc"]
    assert 0 <= found.low < found.high <= 1
    assert found.n_undefined == pytest.approx(2000 * (57 / 60) ** 60, rel=0.3)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"groups": np.arange(60) // 3},
        {"strata": np.arange(60) % 2},
        {"block_size": "auto"},
        {"sample_weight": 1 + np.arange(60) % 3},
    ],
)
@pytest.mark.parametrize("flip", [0, 1])
def test_extreme_scores_have_width(options, flip):
    y = np.arange(60) % 2
    for name, found in bootstrap_predictions(
        y, y ^ flip, y_score=1.0 * (y ^ flip), metrics=CLASSIFICATION, **options
    ).items():
        assert found.low <= found.estimate <= found.high, name
        assert found.high - found.low > 0.01, name
        assert found.low >= -1 and (found.high <= 1 or name == "log_loss"), name


def test_a_perfect_score_of_a_function_has_width():
    y = np.arange(40) % 2
    found = bootstrap_predictions(y, y, metrics=lambda a, b: np.mean(a == b), n_resamples=20)[
        "lambda"
    ]
    assert found.low < 0.95


@pytest.mark.parametrize(
    ("labels", "pos_label"),
    [
        ((-1, 1), None),
        ((1, 2), None),
        ((False, True), None),
        (("no", "yes"), "yes"),
        (("b", "a"), "a"),
        ((1, 0), 0),
    ],
)
def test_label_names_change_nothing(labels, pos_label, scored):
    y, label, p = scored
    expected = bootstrap_predictions(y, label, y_score=p, random_state=0)
    both = np.column_stack([1 - p, p])[:, np.argsort(labels)]
    for score in p, both:
        found = bootstrap_predictions(
            np.take(labels, y),
            np.take(labels, label),
            y_score=score,
            pos_label=pos_label,
            random_state=0,
        )
        assert found == expected


@pytest.mark.parametrize("metric", ["accuracy", "f1", "roc_auc", "brier_score"])
def test_copies_in_a_group_add_no_certainty(metric, scored):
    def width(*data, **options):
        found = bootstrap_predictions(
            *data[:2], y_score=data[2], metrics=metric, random_state=0, **options
        )[metric]
        return found.high - found.low

    copied = [each.repeat(10) for each in scored]
    assert width(*copied, groups=np.arange(1200) // 10) == pytest.approx(width(*scored), rel=0.08)


def test_blocks_see_dependent_errors(rng):
    errors = signal.lfilter([1], [1, -0.9], rng.normal(size=2000))
    rows, blocks = (
        bootstrap_predictions(
            errors + 0.5, np.full(2000, 0.5), metrics="mse", block_size=size, n_resamples=300
        )["mse"]
        for size in (None, "auto")
    )
    assert blocks.standard_error > 2 * rows.standard_error


def test_multiclass_and_multilabel(rng):
    y = rng.integers(4, size=90)
    p = special.softmax(rng.normal(size=(90, 4)) + np.eye(4)[y], axis=1)
    names = np.array(list("abcd"))
    report = bootstrap_predictions(names[y], names[p.argmax(1)], y_score=p, n_resamples=50)
    assert report["roc_auc"].estimate == pytest.approx(sk.roc_auc_score(y, p, multi_class="ovr"))
    assert report["log_loss"].estimate == pytest.approx(sk.log_loss(y, p))
    Y, P = np.eye(4, dtype=int)[y], (p > 0.3).astype(int)
    report = bootstrap_predictions(Y, P, y_score=p, n_resamples=20, method="percentile")
    assert report["f1_macro"].estimate == pytest.approx(sk.f1_score(Y, P, average="macro"))
    assert report["roc_auc"].estimate == pytest.approx(sk.roc_auc_score(Y, p))


def test_both_spellings_of_a_loss(regression):
    X, y = regression
    names = [
        "mean_squared_error",
        "neg_mean_squared_error",
        "median_absolute_error",
        "neg_median_absolute_error",
    ]
    found = list(bootstrap_predictions(y, X[:, 0], metrics=names, n_resamples=50).values())
    for loss, score in zip(found[::2], found[1::2], strict=True):
        assert loss.estimate > 0
        assert (score.low, score.estimate, score.high) == (-loss.high, -loss.estimate, -loss.low)


def test_monte_carlo_error_is_the_spread_over_seeds(scored):
    runs = [
        bootstrap_predictions(
            scored[0],
            y_score=scored[2],
            metrics="roc_auc",
            n_resamples=400,
            method="percentile",
            random_state=s,
        )["roc_auc"]
        for s in range(60)
    ]
    assert np.mean([r.monte_carlo_error for r in runs]) == pytest.approx(
        np.std([r.low for r in runs]), rel=0.35
    )


def test_memory_does_not_grow_with_resamples(rng):
    y, score = rng.integers(2, size=20_000), rng.random(20_000)
    peaks = []
    for count in 50, 1000:
        tracemalloc.start()
        bootstrap_predictions(y, y_score=score, n_resamples=count, method="bca", n_jobs=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 500_000


def test_an_undefined_metric_says_so():
    with pytest.warns(BootstrapWarning, match="No interval for 'precision'"):
        report = bootstrap_predictions([0, 1] * 10, [0] * 20)
    assert "undefined" in str(report)
    assert report["recall"].high > 0


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([0, 1], [0.2, 0.8]), {"metrics": "recall"}, "y_pred must hold class labels.*y_score"),
        (([0, 1], [0.2, 0.8]), {}, "y_pred must hold class labels"),
        (([0, 1],), {"y_score": [0.2, np.nan]}, "y_score holds 1 missing.*Drop"),
        (([0, 1], [0, 1, 1]), {}, "y_pred has 3 rows"),
        ((["a", "b"], ["a", "b"]), {"metrics": "recall"}, "pos_label='b'"),
        ((["a", "b"],), {"y_score": [0.1, 0.2]}, "pos_label='b'"),
        ((["a", "b"], [0, 1]), {}, "mix text and numbers"),
        (([0, 1], [0, 1]), {"metrics": "roc_auc"}, "needs y_score"),
        (([0, 1],), {"y_score": [-2, 3], "metrics": "log_loss"}, "needs probabilities"),
        (([0, 1, 2], [0, 1, 2]), {"metrics": "f1"}, "f1_macro"),
        (([0, 1], [0, 1]), {"method": "bca", "block_size": 1}, "does not suit"),
        (([0.5, 1], [0, 1]), {"method": "logit"}, "two bounds"),
        (([0, 1], [0, 1]), {"n_resamples": 10**8}, "at most"),
        (([0, 1], [0, 1]), {"metrics": lambda a, b: 1, "sample_weight": [1, 2]}, "cannot take it"),
        ((range(30), range(30)), {}, "classes or amounts"),
        (([0, 1],), {}, "y_pred or scores as y_score"),
    ],
)
def test_bad_input(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        bootstrap_predictions(*arguments, **options)
