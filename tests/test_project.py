"""The layout of the package, and the examples in the docs."""

import ast
import inspect
import re
import runpy
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import skboot

ROOT = Path(__file__).parents[1]
BASICS = ["_typing", "_checks", "_threads", "_callers", "_progress"]
STAGES = [*BASICS, "_data", "_sampling", "_fitting", "_metrics", "_scoring", "_inference"]
STAGES += ["_results", "_stability", "_api", "_plot"]
# Predictions are the boundary between fitting and scoring.
UNKNOWN_TO = {
    "_metrics": ["_fitting"],
    "_scoring": ["_fitting"],
    "_inference": ["_fitting", "_metrics"],
}


@pytest.mark.parametrize("stage", STAGES)
def test_imports_point_one_way(stage):
    allowed = set(STAGES[: STAGES.index(stage) + 1]) - set(UNKNOWN_TO.get(stage, ()))
    for path in [*ROOT.glob(f"skboot/{stage}/*.py"), *ROOT.glob(f"skboot/{stage}.py")]:
        for node in ast.parse(path.read_text()).body:
            if isinstance(node, ast.ImportFrom) and node.module.startswith("skboot"):
                assert node.module.split(".")[1] in allowed, path


def test_extras_are_imported_on_use():
    code = (
        "import sys; sys.modules.update(pandas=None, matplotlib=None, tqdm=None)\n"
        "import skboot; print(skboot.bootstrap_predictions([0, 1], [0, 1]))"
    )
    assert "accuracy" in subprocess.check_output([sys.executable, "-c", code], text=True)


@pytest.mark.parametrize(
    "name",
    [
        n
        for n in skboot.__all__
        if n.startswith(("bootstrap_", "compare_")) or n.endswith(("Split", "Scorer", "Estimator"))
    ],
)
def test_docstrings_name_every_parameter(name):
    documented = getattr(skboot, name).__doc__.split("Parameters")[1]
    for parameter in inspect.signature(getattr(skboot, name)).parameters:
        assert re.search(rf"\b{parameter}\b", documented), parameter


def test_the_reference_lists_every_name():
    reference = (ROOT / "docs" / "reference.md").read_text()
    assert [name for name in skboot.__all__ if name not in reference] == []


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_pages_run_and_their_links_resolve(page):
    text, names = page.read_text(), {"__name__": "__main__"}
    for block in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(block, names)
    plt.close("all")
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists(), link


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("quickstart", ["roc_auc", "95% CI"]),
        ("breast_cancer", ["training SE", "corrected t", "minus"]),
        ("model_selection", ["tied with best", "corrected for being picked"]),
        (
            "isl_chapter5",
            ["24.2315", "19.2482", "19.3350", "19.4244", "19.0332", "0.576", "9644", "252"],
        ),
    ],
)
def test_examples(name, expected, capsys):
    runpy.run_path(str(ROOT / "docs" / "examples" / f"{name}.py"))
    printed = capsys.readouterr().out
    assert [text for text in expected if text not in printed] == []


def test_the_picture_in_the_readme_can_be_drawn():
    names = runpy.run_path(str(ROOT / "docs" / "examples" / "figure.py"))
    roc, calibration, forest = names["axes"]
    assert roc.collections and calibration.collections
    assert forest.get_yticklabels()[-1].get_text() == "Overall"
    plt.close("all")
