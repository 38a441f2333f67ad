"""A saved evaluation answers as the original does, and a bad file says that it is bad."""

import io
import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.linear_model import Ridge
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.model_selection import TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB

from skboot import BootstrapWarning, Evaluation


@pytest.fixture
def path(tmp_path):
    return tmp_path / "evaluation"


@pytest.fixture
def saved(scored, path):
    y, predicted, score = scored
    evaluation = Evaluation.from_predictions(y, predicted, y_score=score, n_resamples=100)
    evaluation.save(path)
    return evaluation


def assert_survives(evaluation, path):
    evaluation.save(path)
    loaded = Evaluation.load(path)
    ask = Evaluation.report if len(evaluation) == 1 else Evaluation.compare
    np.testing.assert_equal(ask(loaded).to_dict(), ask(evaluation).to_dict())
    pd.testing.assert_frame_equal(loaded.to_frame(), evaluation.to_frame())
    assert (list(loaded), loaded.n_fits) == (list(evaluation), evaluation.n_fits)


@pytest.mark.parametrize(
    "options",
    [
        {"groups": [f"g{i // 3}" for i in range(120)], "sample_weight": np.linspace(1, 2, 120)},
        {"method": "optimism", "confidence_level": 0.8},
        {"cv": TimeSeriesSplit(4)},
        {"scoring": {"loss": "neg_log_loss", "mean": lambda model, X, y: model.theta_[0, 0]}},
    ],
)
def test_refits_survive(binary, path, options):
    X, y = binary
    y = pd.Series(np.array(["malade é", "sain"])[y], dtype="category")
    options = {"cv": 6, "scoring": ["f1", "roc_auc"], "pos_label": "malade é", **options}
    assert_survives(Evaluation.from_estimator(GaussianNB(), X, y, **options, random_state=0), path)


def test_a_subset_of_models_with_any_plain_names_survives(regression, path):
    X, y = regression
    models = {0.5: Ridge(0.5), ("ridge", 9): Ridge(9), 3: Ridge(3)}
    evaluation = Evaluation.from_estimator(models, X, y, scoring="mae", n_fits=25, random_state=0)
    assert_survives(evaluation.subset(X[:, 0] > 0), path)


@pytest.mark.parametrize("kind", ["bool", "multilabel", "blocks", "dates"])
def test_a_test_set_survives(scored, path, kind):
    y, predicted, _ = scored
    days = pd.Series(pd.date_range("2020", periods=120, tz="UTC"))
    given = {
        "bool": {"y_true": y == 1, "y_pred": predicted == 1},
        "multilabel": {"y_true": np.c_[y, 1 - y], "y_pred": np.c_[predicted, y]},
        "blocks": {"block_size": "auto"},
        "dates": {"groups": days, "metadata": {"day": days.dt.tz_localize(None)}},
    }[kind]
    given = {"y_true": y, "y_pred": predicted, "n_resamples": 100, "random_state": 0, **given}
    assert_survives(Evaluation.from_predictions(**given), path)


def test_a_function_is_left_out_with_a_warning(scored, path):
    metrics = {"accuracy": "accuracy", "f2": make_scorer(fbeta_score, beta=2)}
    evaluation = Evaluation.from_predictions(*scored[:2], metrics=metrics, n_resamples=20)
    with pytest.warns(BootstrapWarning, match="f2"):
        evaluation.save(path)
    assert Evaluation.load(path).report(metrics).to_dict() == evaluation.report().to_dict()


def test_another_process_gives_the_same_numbers(saved, path):
    program = "import sys, skboot; print(skboot.Evaluation.load(sys.argv[1]).report().to_dict())"
    command, root = [sys.executable, "-c", program, path], Path(__file__).parents[1]
    printed = subprocess.check_output(command, cwd=root, text=True)
    assert printed.strip() == str(saved.report().to_dict())


def test_damage_never_gives_other_predictions(saved, path):
    whole, refused = path.read_bytes(), 0
    for place in range(0, len(whole), 149):
        path.write_bytes(whole[:place])
        with pytest.raises(ValueError, match="damaged"):
            Evaluation.load(path)
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 16]) + whole[place + 1 :])
        try:
            loaded = Evaluation.load(path)
        except ValueError:
            refused += 1
        else:  # a zip's dates, for instance, have no checksum
            assert loaded.to_frame().equals(saved.to_frame())
    assert refused


@pytest.mark.parametrize(
    "write",
    [
        lambda file: file.write(b"y,score\n1,0.5\n"),
        lambda file: pickle.dump({"y": [1]}, file),
        lambda file: np.save(file, np.arange(3)),
        lambda file: np.savez(file, index=np.arange(3)),
    ],
)
def test_a_foreign_file_is_refused(path, write):
    with path.open("wb") as file:
        write(file)
    with pytest.raises(ValueError, match="not a file that"):
        Evaluation.load(path)


def test_a_later_version_asks_for_an_upgrade(saved, path):
    arrays = dict(np.load(io.BytesIO(path.read_bytes())))
    index = {**json.loads(arrays["index"].tobytes()), "version": 999}
    arrays["index"] = np.frombuffer(json.dumps(index).encode(), np.uint8)
    with path.open("wb") as file:
        np.savez(file, **arrays)
    with pytest.raises(ValueError, match=r"999.*Upgrade"):
        Evaluation.load(path)


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_a_failed_save_leaves_the_old_file_whole(saved, path, monkeypatch, error):
    def fail(_):
        raise error

    whole = path.read_bytes()
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(error):
        saved.subset(np.arange(120) < 60).save(path)
    assert path.read_bytes() == whole
    assert list(path.parent.iterdir()) == [path]


def test_a_missing_folder_is_reported_under_the_given_name(saved, path):
    with pytest.raises(FileNotFoundError, match=r"absent(.{1,2}result)?'"):
        saved.save(path.parent / "absent" / "result")


def test_a_file_of_version_1_opens_whole():
    evaluation = Evaluation.load(Path(__file__).parent / "data" / "evaluation-1.npz")
    y = load_iris().target
    made = evaluation["bayes"].to_frame()
    assert (list(evaluation), evaluation.n_fits) == (["bayes", "logistic"], 70)
    assert (made.y_true == (y == 2)[made.row]).all()
    found = evaluation.compare(["accuracy", "roc_auc"])
    assert found["bayes"]["accuracy"].estimate == pytest.approx(121 / 150)
    assert found["logistic"]["roc_auc"].estimate == pytest.approx(0.886, abs=0.005)
