"""Data as users hold it gives the numbers that clean arrays give."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_validate
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import skboot
from skboot import BootstrapEstimator, BootstrapSplit, bootstrap_validate

METHODS = ["auto", "percentile", ".632", ".632+", "optimism"]
QUICK = {"cv": 5, "random_state": 0}


def read_only(values):
    values = values.copy()
    values.flags.writeable = False
    return values


def pandas(values, index=None, convert=lambda each: each):
    index = None if index is None else index(np.arange(len(values)))
    return convert((pd.Series if values.ndim == 1 else pd.DataFrame)(values, index=index))


CONTAINERS = {
    "list": lambda v: v.tolist(),
    "read-only": read_only,
    "float32": lambda v: v.astype(np.float32),
    "object": lambda v: v.astype(object) if v.dtype == float else v,
    "column": lambda v: v.reshape(len(v), -1),
    "shuffled index": lambda v: pandas(v, lambda i: i[::-1]),
    "repeated index": lambda v: pandas(v, lambda i: i % 3),
    "nullable": lambda v: pandas(v, convert=lambda each: each.convert_dtypes()),
    "categorical": lambda v: pd.Series(v, dtype="category") if v.ndim == 1 else v,
    "polars": lambda v: pl.Series(v) if v.ndim == 1 else pl.DataFrame(v),
    "sparse": lambda v: v if v.ndim == 1 else sparse.coo_matrix(v),
}


def numbers(report):
    return np.array([(each.low, each.estimate, each.high) for each in report.values()])


def with_scorer(X, y, groups, weights):
    scorer, cv = (
        skboot.BootstrapScorer(["f1", "roc_auc"]),
        skboot.GroupBootstrapSplit(20, random_state=0),
    )
    return scorer.aggregate(
        cross_validate(KNeighborsClassifier(), X, y, groups=groups, cv=cv, scoring=scorer)
    )


CALLS = {
    "validate": lambda X, y, g, w: bootstrap_validate(
        MultinomialNB(), X, y, groups=g, sample_weight=w, **QUICK
    ),
    "fixed": lambda X, y, g, w: bootstrap_validate(
        MultinomialNB(), X, y, X_test=X, y_test=y, **QUICK
    ),
    "compare": lambda X, y, g, w: skboot.compare_estimators(
        {"a": MultinomialNB(), "b": MultinomialNB(alpha=50)},
        X,
        y,
        method=".632+",
        scoring="log_loss",
        **QUICK,
    ).difference("a", "b"),
    "estimator": lambda X, y, g, w: (
        BootstrapEstimator(MultinomialNB(), method="optimism", **QUICK).fit(X, y, w, g).report_
    ),
    "scorer": with_scorer,
    "predictions": lambda X, y, g, w: skboot.bootstrap_predictions(
        y, y, y_score=w, groups=g, sample_weight=w, n_resamples=50, random_state=0
    ),
    "compare predictions": lambda X, y, g, w: skboot.compare_predictions(
        y, y_score={"a": w, "b": g}, n_resamples=50, random_state=0
    ).difference("a", "b"),
    "statistic": lambda X, y, g, w: skboot.bootstrap_statistic(
        w, lambda v: [np.asarray(v, float).mean()], groups=g, n_resamples=50, random_state=0
    ),
}


@pytest.mark.filterwarnings("ignore:A column-vector")
@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("container", CONTAINERS)
def test_containers(call, container, binary, rng):
    clean = (
        np.round(np.exp(binary[0]) * 1024) / 1024,
        binary[1],
        np.arange(120) // 3,
        rng.integers(1, 64, 120) / 64,
    )
    found = CALLS[call](*map(CONTAINERS[container], clean))
    assert numbers(found) == pytest.approx(
        numbers(CALLS[call](*clean)), abs=1e-4 if container == "float32" else 1e-9
    )


@pytest.mark.parametrize("method", METHODS)
def test_a_frame_with_text_labels_reaches_the_pipeline(method, binary):
    X = pd.DataFrame(
        {"size": binary[0][:, 0], "kind": pd.Categorical(np.where(binary[0][:, 1] > 0, "p", "q"))}
    )
    model = make_pipeline(
        make_column_transformer((StandardScaler(), ["size"]), (OneHotEncoder(), ["kind"])),
        LogisticRegression(),
    )
    options = {"scoring": ["roc_auc", "recall"], "method": method, **QUICK}
    text = bootstrap_validate(
        model,
        X,
        np.where(binary[1], "ill", "well"),
        pos_label="ill",
        groups=[f"g{i}" for i in range(120)],
        **options,
    )
    assert numbers(text) == pytest.approx(
        numbers(bootstrap_validate(model, X, binary[1], **options)), abs=1e-3
    )


@pytest.mark.parametrize("method", METHODS)
def test_a_precomputed_kernel_is_sliced_on_both_axes(method, regression):
    X, y = regression
    found = BootstrapEstimator(
        KernelRidge(kernel="precomputed"), method=method, store_estimators=True, **QUICK
    ).fit(X @ X.T, y)
    expected = BootstrapEstimator(KernelRidge(), method=method, store_estimators=True, **QUICK).fit(
        X, y
    )
    assert numbers(found.report_) == pytest.approx(numbers(expected.report_))
    assert found.predict_confidence_interval(X[:4] @ X.T).low == pytest.approx(
        expected.predict_confidence_interval(X[:4]).low
    )


def test_lists_of_text(binary):
    texts = [f"word{int(a > 0)} term{int(b > 0)}" for a, b, _ in binary[0]]
    model = BootstrapEstimator(make_pipeline(CountVectorizer(), LogisticRegression()), **QUICK).fit(
        texts, binary[1]
    )
    assert model.coef_intervals_["word1"].low > 0


def test_a_resample_may_lack_a_class(rng):
    y = np.repeat([0, 1, 2], [1, 20, 20])
    X, cv = y[:, None] + rng.normal(size=(41, 1)), BootstrapSplit(10, random_state=0)
    found = bootstrap_validate(
        LogisticRegression(), X, y, scoring="log_loss", cv=cv, method="percentile"
    )["log_loss"]
    for (train, test), loss in zip(cv.split(X), found.distribution, strict=True):
        proba, model = np.zeros((len(test), 3)), LogisticRegression().fit(X[train], y[train])
        proba[:, model.classes_] = model.predict_proba(X[test])
        assert loss == pytest.approx(log_loss(y[test], proba, labels=[0, 1, 2]))
    with pytest.warns(UserWarning, match="whole range"):  # a third of it rests on one row
        report = bootstrap_validate(GaussianNB(), X, y, scoring=["roc_auc_ovr", "f1_macro"], cv=cv)
    assert np.isfinite([(each.estimate, each.low, each.high) for each in report.values()]).all()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("task", ["multilabel", "multi-output", "no y"])
def test_other_targets(task, method, regression):
    X = regression[0]
    model, y, scoring = {
        "multilabel": (KNeighborsClassifier(15), (X > 0).astype(int), "f1_macro"),
        "multi-output": (Ridge(), np.column_stack([regression[1], X[:, 0] ** 2]), "r2"),
        "no y": (
            KMeans(2, n_init=1, random_state=0),
            None,
            lambda e, X, y=None: e.score(X) / len(X),
        ),
    }[task]
    cv = BootstrapSplit(5, random_state=0)
    [found] = bootstrap_validate(model, X, y, scoring=scoring, cv=cv, method=method).values()
    assert found.low < found.estimate < found.high
    if method == "percentile":
        assert found.distribution == pytest.approx(
            cross_validate(model, X, y, scoring=scoring, cv=cv)["test_score"]
        )
