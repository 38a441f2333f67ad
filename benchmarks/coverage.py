"""Coverage of the intervals with refits, beside the published ones.

design    the default and a budget of 25 fits, on the scenarios that the recipe is chosen on
held-out  the same on the scenarios that judge it; run this once the recipe is fixed
seeds     how far the limits move from one seed to another
methods   the methods that are not the default
peers     only the true scores and the published intervals, which do not depend on skboot
"""

import warnings
from contextlib import nullcontext
from dataclasses import replace
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks import peers, store, summary
from benchmarks.scenarios import HALVES
from skboot import BlockBootstrapSplit, BootstrapSplit, StratifiedBootstrapSplit, bootstrap_validate

LEVELS = {"coverage": 0.95, "at 90%": 0.9, "at 80%": 0.8}
DEFAULT = "auto (default)"
SMALL_BUDGET = 25  # the cost of corrected t
N_SEEDS = 12
FIGURE = store.RESULTS.parents[1] / "docs" / "img" / "coverage.png"

# A splitter, and its resamples by budget. The rest of the budget goes to 20 folds, or with
# blocks to the one fit on all training rows.
SPLITTERS = {
    "stratified": (StratifiedBootstrapSplit, {None: 20, SMALL_BUDGET: 5}),
    "blocks": (BlockBootstrapSplit, {None: 39, SMALL_BUDGET: 24}),
}


def _design(names, datasets):
    by_name = {scenario.name: scenario for scenario in HALVES["design"]}
    return [replace(by_name[name], datasets=datasets) for name in names]


SEED_SCENARIOS = _design(
    [
        "noise linear n=100",
        "noise tree n=100",
        "weak bayes n=100",
        "weak knn n=200",
        "weak pruned-tree n=200",
        "weak forest n=100",
        "strong linear n=50",
        "strong linear n=1000",
        "curved tree n=200",
        "curved boosting n=200",
        "wide linear n=100",
        "rare bayes n=200",
        "rare linear n=300 stratified",
        "multiclass bayes n=100",
        "groups linear n=200",
        "reg-series linear n=400",
        "reg-strong tree n=100",
        "reg-tails linear n=200",
        "cancer bayes n=150",
        "diabetes linear n=100",
    ],
    datasets=4,
)
METHOD_SCENARIOS = _design(
    [
        "noise bayes n=200",
        "noise knn n=100",
        "weak linear n=200",
        "strong bayes n=50",
        "strong 1nn n=100",
        "wide bayes n=100",
        "multiclass bayes n=100",
        "reg-strong tree n=100",
        "reg-wide linear n=150",
        "diabetes linear n=100",
    ],
    datasets=100,
)


def validate(scenario, index, seed, n_fits=None, memory=None):
    """The call that a user would make on one data set."""
    X, y, groups = scenario.dataset(index)
    if scenario.scheme in SPLITTERS:
        splitter, resamples = SPLITTERS[scenario.scheme]
        budget = {"cv": splitter(resamples[n_fits], random_state=seed)}
    else:
        budget = {"n_fits": n_fits}
    options = {"scoring": scenario.metrics, "groups": groups, "memory": memory, "verbose": 0}
    return bootstrap_validate(scenario.estimator, X, y, random_state=seed, **options, **budget)


def _limits(report):
    return np.array([(each.low, each.high) for each in report.values()])


def _percentiles(report, level):
    tails = [(1 - level) / 2, (1 + level) / 2]
    return np.array([np.nanquantile(each.distribution, tails) for each in report.values()])


def budgets(scenario, index):
    """For each method, its limits by level, metric and side."""
    # The small budget's splits are among the default's, but a light fit is faster than the disk.
    with TemporaryDirectory() if scenario.slow else nullcontext() as memory:
        default = validate(scenario, index, index, memory=memory)
        small = validate(scenario, index, index, SMALL_BUDGET, memory)
    return {
        DEFAULT: [_limits(default.at_level(level)) for level in LEVELS.values()],
        f"auto, {SMALL_BUDGET} fits": [_limits(small)],
        "out-of-bag percentiles": [_percentiles(default, level) for level in LEVELS.values()],
    }


def seeds(scenario, index):
    """By seed and metric: the two limits and the reported Monte Carlo error."""
    reports = [validate(scenario, index, index * N_SEEDS + i) for i in range(N_SEEDS)]
    return [[(e.low, e.high, e.monte_carlo_error) for e in each.values()] for each in reports]


def other_methods(scenario, index):
    """For each method, its limits and the true scores that they are meant to cover."""
    X, y, _ = scenario.dataset(index)
    X_new, y_new = scenario.new_data(index)
    model, metrics = scenario.estimator, scenario.metrics

    def truth(rows):
        return peers.score(metrics, y_new, peers.fit_predict(model, X[rows], y[rows], X_new))

    def limits(method, cv):
        options = {"scoring": metrics, "random_state": index, "verbose": 0}
        return _limits(bootstrap_validate(model, X, y, method=method, cv=cv, **options))

    found, true = {}, truth(slice(None))
    for method in "optimism", ".632", ".632+", "percentile":
        found[method] = limits(method, 50), true
    fixed = BootstrapSplit(50, test_size=0.3, random_state=index)
    _, test = next(fixed.split(X, y))
    true = truth(np.setdiff1d(np.arange(len(y)), test))
    for method in "auto", "percentile":
        found[f"{method}, fixed test set"] = limits(method, fixed), true
    return found


def _t_limits(centre, error, df):
    reach = np.array([stats.t.ppf((1 + level) / 2, df) * error for level in LEVELS.values()])
    return np.stack([centre - reach, centre + reach], axis=-1)


def _load_peers(scenario):
    """The true scores, and each peer's limits by data set, level, metric and side."""
    truth, intervals = zip(*store.load("peers", scenario), strict=True)
    limits = {name: [_t_limits(*each[name]) for each in intervals] for name in intervals[0]}
    return np.array(truth), {name: np.array(own) for name, own in limits.items()}


def _covered(limits, truth):
    """An interval that could not be made is a miss, unless the true score is undefined too."""
    inside = (limits[..., 0] <= truth) & (truth <= limits[..., 1])
    return inside.sum(0) / np.isfinite(truth).sum(0)


def _width(limits):
    """The median width at 95%; NaN if it is zero, since it then gives no scale."""
    widths = np.nanmedian(limits[:, 0, :, 1] - limits[:, 0, :, 0], axis=0)
    return np.where(widths > 0, widths, np.nan)


def _cells(scenario, method, limits, truth, corrected_t):
    covered = _covered(limits, truth[:, None])
    width = _width(limits) / _width(corrected_t)
    for m, metric in enumerate(scenario.metrics):
        if method == "nested CV" and metric not in peers.PER_ROW:
            continue
        cell = {"scenario": scenario.name, "metric": metric, "method": method}
        by_level = dict(zip(LEVELS, covered[:, m], strict=False))  # some run at 95% only
        yield {**cell, "datasets": len(limits), **by_level, "width": width[m]}


def budget_tables(stage, scenarios):
    rows = []
    for scenario in scenarios:
        truth, theirs = _load_peers(scenario)
        results = list(store.load(stage, scenario))
        ours = {method: np.array([each[method] for each in results]) for method in results[0]}
        for method, limits in (ours | theirs).items():
            rows += _cells(scenario, method, limits, truth, theirs["corrected t"])
    cells = pd.DataFrame(rows)
    methods = cells.groupby("method", sort=False)
    overview = summary.coverage_table(cells, "method").join(methods[["at 90%", "at 80%"]].mean())
    overview.insert(3, "under 0.90", methods.coverage.agg(lambda each: (each < 0.9).sum()))
    default = cells[cells.method == DEFAULT].set_index("scenario")
    return cells, {
        "By method (width relative to corrected t)": overview,
        "The default by metric": summary.coverage_table(default, "metric"),
        "Its weakest cells": default.nsmallest(12, "coverage")[["metric", "coverage", "width"]],
    }


def method_tables(stage, scenarios):
    rows = []
    for scenario in scenarios:
        corrected_t = _load_peers(scenario)[1]["corrected t"]
        results = list(store.load(stage, scenario))
        for method in results[0]:
            limits, truth = map(np.array, zip(*(each[method] for each in results), strict=True))
            rows += _cells(scenario, method, limits[:, None], truth, corrected_t)
    cells = pd.DataFrame(rows)
    overview = summary.coverage_table(cells, "method")
    return cells, {"By method (width relative to corrected t)": overview}


def seed_tables(stage, scenarios):
    rows = []
    for scenario in scenarios:
        # Each of the three is indexed by data set, seed and metric.
        low, high, reported = np.moveaxis(list(store.load(stage, scenario)), -1, 0)
        deviation = np.maximum(np.nanstd(low, 1, ddof=1), np.nanstd(high, 1, ddof=1))
        # Averaging before dividing keeps a data set with still limits from deciding the ratio.
        deviation = np.nanmean(deviation, 0)
        share = deviation / np.nanmean(high - low, (0, 1))
        ratio = np.nanmean(reported, (0, 1)) / deviation
        rows += [(scenario.name, *row) for row in zip(scenario.metrics, share, ratio, strict=True)]
    figures = ["deviation / width", "reported / deviation"]
    cells = pd.DataFrame(rows, columns=["scenario", "metric", *figures])
    return cells, {
        "Over all cells": cells[figures].quantile([0, 0.1, 0.5, 0.9, 1]).rename_axis("quantile"),
        "Least stable cells": cells.nlargest(8, figures[0]).set_index("scenario"),
    }


def figure(cells):
    import matplotlib.pyplot as plt

    methods = list(cells.method.unique())
    _, axes = plt.subplots(
        1, 2, figsize=(9, 3.5), sharey=True, layout="constrained", width_ratios=[2, 1]
    )
    jitter = np.random.default_rng(0)
    for row, method in enumerate(methods):
        own = cells[cells.method == method]
        heights = row + jitter.uniform(-0.28, 0.28, len(own))
        style = {"s": 7, "color": "C0" if method.startswith("auto") else "0.45", "alpha": 0.6}
        axes[0].scatter(own.coverage.clip(lower=0.6), heights, lw=0, **style)
        axes[1].scatter(own.width.clip(upper=2), heights, lw=0, **style)
    labels = ["Coverage of 95% intervals (under 0.6 drawn at 0.6)", "Width / corrected t (up to 2)"]
    for ax, line, label in zip(axes, [0.95, 1], labels, strict=True):
        ax.axvline(line, color="C3", lw=0.8)
        ax.set_xlabel(label)
        ax.spines[["top", "right"]].set_visible(False)
    axes[0].set_yticks(range(len(methods)), methods)
    axes[0].invert_yaxis()
    plt.savefig(FIGURE, dpi=110)


PARTS = {
    "design": (HALVES["design"], budgets, budget_tables),
    "held-out": (HALVES["held-out"], budgets, budget_tables),
    "seeds": (SEED_SCENARIOS, seeds, seed_tables),
    "methods": (METHOD_SCENARIOS, other_methods, method_tables),
}


def main():
    options = store.part_options(__doc__, [*PARTS, "peers"]).parse_args()
    warnings.simplefilter("ignore", RuntimeWarning)  # undefined scores are counted instead

    def sized(scenarios):
        if not options.quick:
            return scenarios
        return [replace(each, datasets=min(each.datasets, 10)) for each in scenarios[::6]]

    for part in options.parts:
        if part == "peers":
            for scenarios in HALVES.values():
                store.run("peers", peers.run_peers, sized(scenarios), options.jobs)
            continue
        scenarios, measure, tabulate = PARTS[part]
        scenarios, stage = sized(scenarios), f"coverage_{part}"
        if options.fresh:
            store.forget(stage)
        if part != "seeds":
            store.run("peers", peers.run_peers, scenarios, options.jobs)
        store.run(stage, measure, scenarios, options.jobs)
        cells, tables = tabulate(stage, scenarios)
        summary.publish(stage, cells, tables, options.quick)
        if part == "held-out" and not options.quick:
            figure(cells)


if __name__ == "__main__":
    main()
