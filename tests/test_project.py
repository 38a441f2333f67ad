"""The layout of the package, and the examples in the docs."""

import ast
import inspect
import re
import runpy
import subprocess
import sys
from doctest import DocTestParser
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import skboot
from skboot._metrics.catalogue import CATALOGUE

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
NOT_BUILT_BY_USERS = {"BootstrapWarning", "Evaluation", "Metric"}
NOT_BUILT_BY_USERS |= {"Comparison", "Curve", "Interval", "Ranking", "Report", "Subgroups"}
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


@pytest.mark.parametrize("name", skboot.__all__)
def test_docstrings_have_an_example(name):
    """pytest's --doctest-modules runs them."""
    _, _, examples = getattr(skboot, name).__doc__.partition("Examples\n")
    assert any(each.want for each in DocTestParser().get_examples(examples))


@pytest.mark.parametrize("name", sorted(set(skboot.__all__) - NOT_BUILT_BY_USERS))
def test_docstrings_name_every_parameter(name):
    documented = getattr(skboot, name).__doc__.split("Parameters")[1]
    for parameter in inspect.signature(getattr(skboot, name)).parameters:
        assert re.search(rf"\b{parameter}\b", documented), parameter


def test_the_reference_lists_every_name_and_metric():
    reference = (ROOT / "docs" / "reference.md").read_text()
    metrics = {re.sub("_(micro|macro|weighted|samples)$", "", name) for name in CATALOGUE}
    metrics -= {"mean_score", "pass_rate"}  # from_scores picks these itself
    assert [name for name in [*skboot.__all__, *metrics] if f"`{name}`" not in reference] == []


def test_the_changelog_starts_with_this_version():
    assert re.search("^## (.*)", (ROOT / "CHANGELOG.md").read_text(), re.M)[1] == skboot.__version__


def agree(shown, printed):
    """Whether two outputs differ only in spacing, rules, and a little in their last decimals."""
    ours, theirs = (re.findall(r"-?\d+\.\d+|\w+|[^\s-]", text) for text in (shown, printed))
    return len(ours) == len(theirs) and all(map(words_agree, ours, theirs))


def words_agree(shown, printed):
    if not all(re.fullmatch(r"-?\d+\.\d+", word) for word in (shown, printed)):
        return shown == printed
    return abs(float(shown) - float(printed)) * 10 ** len(shown.partition(".")[2]) < 2.5


def test_stale_output_is_noticed():
    assert agree("auc  0.850\n---  -----", "auc 0.852\n--- ---")
    for printed in "auc 0.853", "auc -0.850", "f1 0.850", "auc 0.850 tied", "auc nan":
        assert not agree("auc 0.850", printed)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_pages_run_and_print_what_they_show(page, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(), {"__name__": "__main__"}
    blocks = re.findall(r"```python\n(.*?)```(\s*```text\n(.*?)```)?", text, re.DOTALL)
    for code, has_output, shown in blocks:
        exec(code, names)
        plt.close("all")
        printed = capsys.readouterr().out
        assert not has_output or agree(shown, printed), f"This block now prints:\n{printed}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("quickstart", ["roc_auc", "95% CI"]),
        ("breast_cancer", ["training SE", "corrected t", "minus"]),
        ("clinical", ["C statistic", "net_benefit", "under 50", "used skboot", "0.635", "0.612"]),
        ("release", ["after 30 fits", "made 40 of 70 fits", "keep the model in production"]),
        ("model_selection", ["tied with best", "corrected for being picked"]),
        (
            "isl_chapter5",
            ["24.2315", "19.2482", "19.3350", "19.4244", "19.0332", "0.576", "9644", "252"],
        ),
    ],
)
def test_examples(name, expected, capsys):
    runpy.run_path(str(ROOT / "docs" / "examples" / f"{name}.py"))
    plt.close("all")
    printed = capsys.readouterr().out
    assert [text for text in expected if text not in printed] == []


def test_the_picture_in_the_readme_can_be_drawn():
    names = runpy.run_path(str(ROOT / "docs" / "examples" / "figure.py"))
    roc, calibration, forest = names["axes"]
    assert roc.collections and calibration.collections
    assert forest.get_yticklabels()[-1].get_text() == "Overall"
    plt.close("all")
