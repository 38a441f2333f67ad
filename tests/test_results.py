import dataclasses
import json
import pickle

import numpy as np
import pytest

from skboot import bootstrap_predictions, bootstrap_statistic, compare_predictions
from skboot._results.table import decimals, number

NAME = "<b>$x$"


@pytest.fixture
def results(scored):
    y, label, _ = scored
    comparison = compare_predictions(
        y, {NAME: label, "other": y}, metrics={NAME: "f1"}, random_state=0
    )
    difference = comparison.difference(NAME, "other", alternative="less")
    return comparison, comparison[NAME], difference, difference[NAME]


def test_results_are_frozen_and_travel(results):
    for result in results:
        with pytest.raises(dataclasses.FrozenInstanceError):
            result.confidence_level = 0.5
        copy = pickle.loads(pickle.dumps(result))
        assert copy == result and str(copy) == str(result)
        assert json.loads(json.dumps(result.to_dict(), allow_nan=False)) == result.to_dict()
        assert "estimate" in result.to_frame()
    with pytest.raises(ValueError, match="read-only"):
        results[-1].distribution[0] = 1


def test_names_stay_text(results):
    for result in results[:3]:
        assert NAME in str(result)
        assert "<b>" not in result._repr_html_() and "&lt;b&gt;" in result._repr_html_()


def test_another_level_needs_no_resampling(scored):
    def report(level):
        return bootstrap_predictions(
            *scored[:2], y_score=scored[2], confidence_level=level, random_state=0
        )

    assert report(0.95).at_level(0.8) == report(0.8)


def test_the_printed_table():
    assert str(bootstrap_predictions([1] * 12, [1] * 12, metrics="recall")).splitlines()[1:] == [
        "name    estimate          95% CI     SE  method",
        "------  --------  --------------  -----  --------",
        "recall     1.000  [0.735, 1.000]  0.000  jeffreys",
    ]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ((0.62, 0.73, 0.83), "0.620 0.730 0.830"),
        ((1.7e9 - 50, 1.7e9, 1.7e9 + 70), "1699999950 1700000000 1700000070"),
        ((1.61e15, 1.7e15, 1.82e15), "1.61e+15 1.70e+15 1.82e+15"),
        ((1.0001e-9, 1.0002e-9, 1.0004e-9), "1.00010e-09 1.00020e-09 1.00040e-09"),
        ((0.04, 2.5, 5e4), "0.04 2.50 50000.00"),
        ((-3e-9, 0, np.inf), "-3.0e-09 0 inf"),
    ],
)
def test_numbers_read_at_every_scale(values, expected):
    assert " ".join(number(value, decimals(*values)) for value in values) == expected


def test_exports_keep_names_as_text(results):
    comparison, _, difference, interval = results
    assert f"{interval:.1f}" == f"{interval.estimate:.1f} [-inf, {interval.high:.1f}]"
    assert r"&lt;b&gt;\$x\$" in comparison.to_markdown() and "<b>" not in comparison.to_markdown()
    assert r"\textless{}b\textgreater{}\$x\$" in comparison.to_latex()
    assert r"[$-\infty$, " in difference.to_latex() and r"95\% CI" in difference.to_latex()
    labels = {"other": "[a|b]\n_c & 5%"}
    assert r"\[a\|b\] \_c &amp; 5%" in comparison.to_markdown(labels=labels)
    assert r"{[}a\textbar{}b{]} \_c \& 5\%" in comparison.to_latex(labels=labels)
    assert " 1.00000 " in comparison.to_markdown(digits=5)
    with pytest.raises(ValueError, match="digits"):
        comparison.to_latex(digits=-1)


def test_exports_hold_every_row():
    data = np.random.default_rng(0).normal(size=(20, 40))
    report = bootstrap_statistic(data, lambda x: x.mean(0), n_resamples=50, random_state=0)
    assert report.to_markdown().count("\n|") == 42 and report.to_latex().count(r"\\") == 41
