"""Coverage of the intervals with refits, beside the published ones.

Fits are stored, so a stopped run resumes, and --reinfer tries a new recipe without refitting.
"""

import shutil
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks import peers, store, summary
from benchmarks.scenarios import HALVES
from skboot import BlockBootstrapSplit, BootstrapSplit, StratifiedBootstrapSplit
from skboot._evaluate.refit import evaluate_fits
from skboot._fitting.study import Study

LEVELS = (0.95, 0.9, 0.8)
FIGURE = store.RESULTS.parents[1] / "docs" / "img" / "coverage.png"


def study(scenario, index, **options):
    """What ``bootstrap_validate`` sets up; ``evaluate_fits`` is the rest of that call."""
    X, y, groups = scenario.dataset(index)
    kind = {"stratified": StratifiedBootstrapSplit, "blocks": BlockBootstrapSplit}.get(
        scenario.scheme
    )
    options = {"cv": kind and kind(100, random_state=index), "groups": groups, **options}
    return Study(
        [scenario.estimator], X, y, scoring=scenario.metrics, random_state=index, **options
    )


def fit(scenario, index):
    return study(scenario, index).run(None)


def _limits(plan, fits, levels=LEVELS):
    """Shape (levels, metrics, 2)."""
    report = evaluate_fits(plan, fits, 1).report(0.95)
    return np.array([[(e.low, e.high) for e in report.at_level(each).values()] for each in levels])


def infer(scenario, index, fits):
    plan = study(scenario, index)
    signs = np.array([metric.sign for metric in plan.metrics])
    scores = signs * np.array([outcome.scores for outcome in fits[0].resamples])
    tails = [np.nanquantile(scores, [(1 - each) / 2, (1 + each) / 2], axis=0).T for each in LEVELS]
    return {"skboot": _limits(plan, fits), "out-of-bag percentiles": np.array(tails)}


def other_methods(scenario, index):
    """The limits and the true scores, for the methods that are not the default."""
    X, y, _ = scenario.dataset(index)
    X_new, y_new = scenario.new_data(index)

    def truth(rows):
        predicted = peers.fit_predict(scenario.estimator, X[rows], y[rows], X_new)
        return peers.score(scenario.metrics, y_new, predicted)

    found = {}
    fixed = BootstrapSplit(40, test_size=0.3, random_state=index)
    for options, methods in [
        ({"cv": 100}, ["optimism", ".632", ".632+", "percentile"]),
        ({"cv": fixed}, ["auto", "percentile"]),
    ]:
        plan = study(scenario, index, method=methods[0], **options)
        fits, true = plan.run(None), truth(plan.plan.pool)
        for plan.method in methods:  # the first method's fits serve the others
            name = plan.method + ", fixed test set" * (plan.plan.kind == "fixed")
            found[name] = _limits(plan, fits, LEVELS[:1])[0], true
    return found


def _peer_limits(centre, error, df):
    reach = np.array([stats.t.ppf((1 + level) / 2, df) * error for level in LEVELS])
    return np.stack([centre - reach, centre + reach], axis=-1)


def _covered(limits, truth):
    """An interval that could not be made is a miss, unless the true score is undefined too."""
    inside = (limits[..., 0] <= truth) & (truth <= limits[..., 1])
    return inside.sum(0) / np.isfinite(truth).sum(0)


def _width(limits):
    """The median width; NaN if it is zero, since it then gives no scale."""
    widths = np.nanmedian(limits[..., 1] - limits[..., 0], axis=0)
    return np.where(widths > 0, widths, np.nan)


def _unit(theirs):
    """The width of corrected t with 25 splits, which the other widths are divided by."""
    triples = [peers.corrected_t(each["scores"][:25]) for each in theirs]
    return _width(_peer_limits(*np.swapaxes(triples, 0, 1))[0])


def cells(half, scenario):
    theirs, ours = (list(store.load(stage, scenario)) for stage in ("peers", "intervals"))
    found = {name: np.array([each[name] for each in ours]) for name in ours[0]}
    triples = {
        f"corrected t, {count} splits": [
            peers.corrected_t(each["scores"][:count]) for each in theirs
        ]
        for count in (25, 150)
    }
    triples |= {k: [each[k] for each in theirs] for k in theirs[0] if k not in ("truth", "scores")}
    found |= {k: _peer_limits(*np.swapaxes(v, 0, 1)).swapaxes(0, 1) for k, v in triples.items()}
    truth = np.array([each["truth"] for each in theirs])[:, None]
    unit = _unit(theirs)
    for method, limits in found.items():
        covered, width = _covered(limits, truth), _width(limits[:, 0]) / unit
        for m, metric in enumerate(scenario.metrics):
            if method != "nested CV" or metric in peers.PER_ROW:
                yield half, scenario.name, metric, method, len(limits), *covered[:, m], width[m]


def method_cells(scenario):
    results, unit = list(store.load("methods", scenario)), _unit(store.load("peers", scenario))
    for method in results[0]:
        limits, truth = map(np.array, zip(*(each[method] for each in results), strict=True))
        covered, width = _covered(limits, truth), _width(limits) / unit
        for m, metric in enumerate(scenario.metrics):
            figures = covered[m], np.nan, np.nan, width[m]  # only the 95% level is run
            yield "methods", scenario.name, metric, method, len(limits), *figures


def figure(table):
    import matplotlib.pyplot as plt

    table = table[table.half != "design"]
    methods = list(dict.fromkeys(table.method))
    _, axes = plt.subplots(
        1, 2, figsize=(9, 5), sharey=True, layout="constrained", width_ratios=[2, 1]
    )
    jitter = np.random.default_rng(0)
    for row, method in enumerate(methods):
        own, colour = table[table.method == method], "C0" if method == "skboot" else "0.45"
        for ax, values in zip(
            axes, [own.coverage.clip(lower=0.6), own.width.clip(upper=2)], strict=True
        ):
            ax.scatter(
                values, row + jitter.uniform(-0.28, 0.28, len(own)), 7, colour, alpha=0.6, lw=0
            )
    labels = ["Coverage of 95% intervals (under 0.6 drawn at 0.6)", "Width / corrected t (up to 2)"]
    for ax, line, label in zip(axes, [0.95, 1], labels, strict=True):
        ax.axvline(line, color="C3", lw=0.8)
        ax.set_xlabel(label)
        ax.spines[["top", "right"]].set_visible(False)
    axes[0].set_yticks(range(len(methods)), ["auto (default)", *methods[1:]])
    axes[0].invert_yaxis()
    plt.savefig(FIGURE, dpi=110)


def main():
    parser = store.options(__doc__)
    parser.add_argument(
        "--reinfer", action="store_true", help="redo the intervals from stored fits"
    )
    options = parser.parse_args()
    warnings.simplefilter("ignore", RuntimeWarning)  # undefined scores are counted instead
    halves = {
        k: [replace(s, datasets=10) for s in v[::6]] if options.quick else v
        for k, v in HALVES.items()
    }
    scenarios = [scenario for half in halves.values() for scenario in half]
    plain = [
        s for s in halves["held-out"] if s.scheme == "rows" and s.n <= 200 and s.model != "forest"
    ]
    if options.reinfer:
        shutil.rmtree(store.CACHE / "intervals", ignore_errors=True)
    store.run("peers", peers.run_peers, scenarios, options.jobs)
    store.run("fits", fit, scenarios, options.jobs)
    store.run("intervals", infer, scenarios, options.jobs, source="fits")
    fewer = [replace(scenario, datasets=min(scenario.datasets, 200)) for scenario in plain]
    store.run("methods", other_methods, fewer, options.jobs)
    rows = [row for half, own in halves.items() for s in own for row in cells(half, s)]
    rows += [row for scenario in fewer for row in method_cells(scenario)]
    columns = [
        "half",
        "scenario",
        "metric",
        "method",
        "datasets",
        "coverage",
        "at 90%",
        "at 80%",
        "width",
    ]
    table = pd.DataFrame(rows, columns=columns)
    overview = summary.coverage_table(table, ["half", "method"])
    ours = table[table.method == "skboot"]
    tables = {
        "By method": overview.join(table.groupby(["half", "method"])[columns[6:8]].mean()),
        "Weakest cells": ours.nsmallest(12, "coverage").set_index("half")[
            [*columns[1:3], "coverage"]
        ],
    }
    summary.publish("coverage", table, tables, options.quick)
    if not options.quick:
        figure(table)


if __name__ == "__main__":
    main()
