import dataclasses
import json
import pickle

import pytest

from skboot import bootstrap_predictions, compare_predictions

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
