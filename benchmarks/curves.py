"""Coverage of the pointwise and the simultaneous bands around each kind of curve."""

import zlib
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
from scipy import special

from benchmarks import peers, predictions, store, summary
from benchmarks.learners import learner
from skboot import Evaluation

KINDS = ["roc", "precision_recall", "calibration", "decision"]
BANDS = ["pointwise", "simultaneous"]
FIFTHS = ["first", "second", "third", "fourth", "last"]
ROUNDING = 1e-9


@dataclass(frozen=True)
class Refits:
    n: int
    learner: str

    @property
    def name(self):
        return f"n={self.n} {self.learner} with refits"

    def rng(self, *key):
        return np.random.default_rng([zlib.crc32(self.name.encode()), *key])

    def draw(self, rng, n):
        """Features, classes with a fifth of events, and the true risks."""
        X = rng.normal(size=(n, 4))
        risk = special.expit(X @ [1, 0.5, 0, 0] - 1.7)
        return X, (rng.random(n) < risk).astype(int), risk


@dataclass(frozen=True)
class Case:
    setting: predictions.Case | Refits
    kind: str
    datasets: int

    @property
    def name(self):
        return f"{self.setting.name} {self.kind}"


TEST_SETS = [
    predictions.Case(100, "binormal", 0.3, 0.8),
    predictions.Case(2000, "unequal", 0.3, 0.8),
    predictions.Case(500, "exponential", 0.04, 0.85),
    predictions.Case(250, "binormal", 0.3, 0.8, "groups"),
]
REFITS = [Refits(200, "linear"), Refits(200, "boosting")]
PARTS = {
    "test-sets": [Case(setting, kind, 200) for setting in TEST_SETS for kind in KINDS],
    "refits": [Case(setting, kind, 120) for setting in REFITS for kind in KINDS],
}


def true_curve(kind, y, p, risk):
    """Its x and its heights. Counting ``risk`` for ``y`` takes the labels' noise out."""
    if kind == "calibration":  # the target is the population's curve under the same smoother
        curve = Evaluation.from_predictions(
            y, y_score=p, n_resamples=2, method="percentile", n_jobs=1, random_state=0
        ).curve(kind)
        return curve.x, curve.estimate
    falling, place = np.unique(-p, return_inverse=True)
    true, false = (np.bincount(place, each).cumsum() / len(p) for each in (risk, 1 - risk))
    if kind == "precision_recall":
        return true / true[-1], true / (true + false)
    true, false = np.append(0, true), np.append(0, false)
    if kind == "roc":
        return false / false[-1], true / true[-1]
    x = np.arange(1, 5000) / 5000
    treated = falling.searchsorted(-x, "right")
    return x, true[treated] - false[treated] * x / (1 - x)


@cache
def _truth_of_test_set(case):
    y, _, p = case.setting.draw(case.setting.rng(1), 1_000_000)
    return true_curve(case.kind, y, p, y)


@cache
def _population(setting):
    return setting.draw(setting.rng(1), 40_000)


def _on_test_set(case, index):
    setting = case.setting
    y, _, p = setting.draw(setting.rng(0, index), setting.n)
    groups = np.arange(setting.n) // 5 if setting.structure == "groups" else None
    evaluation = Evaluation.from_predictions(
        y, y_score=p, groups=groups, n_resamples=400, n_jobs=1, random_state=index
    )
    return evaluation, _truth_of_test_set(case)


def _with_refits(case, index):
    setting, model = case.setting, learner(case.setting.learner, True)
    X, y, _ = setting.draw(setting.rng(0, index), setting.n)
    new_X, new_y, risk = _population(setting)
    p = peers.fit_predict(model, X, y, new_X)[:, 1]
    evaluation = Evaluation.from_estimator(model, X, y, n_jobs=1, random_state=index)
    return evaluation, true_curve(case.kind, new_y, p, risk)


def measure(case, index):
    """For each band: its x, and whether the truth lies below it (-1), in it (0) or above (1)."""
    run = _with_refits if isinstance(case.setting, Refits) else _on_test_set
    (evaluation, truth), found = run(case, index), {}
    for band in BANDS:
        curve = evaluation.curve(case.kind, band=band)
        true = np.interp(curve.x, *truth)
        found[band] = curve.x, 1 * (true > curve.high + ROUNDING) - (true < curve.low - ROUNDING)
    return found


def _cell(stage, case, band):
    """A pointwise band's misses are shares of points; a simultaneous band's, of data sets."""
    missed, rates = np.mean if band == "pointwise" else np.any, []
    for result in store.load(stage, case):
        x, side = result[band]
        fifth = np.digitize(x, np.linspace(x[0], x[-1], 6)[1:-1])
        along = [missed(side[fifth == i] != 0) if i in fifth else np.nan for i in range(5)]
        rates.append([1 - missed(side != 0), missed(side < 0), missed(side > 0), *along])
    return case.setting.name, case.kind, band, case.datasets, *np.nanmean(rates, axis=0)


def report(part, cases, quick):
    rates = ["coverage", "truth below", "truth above", *(f"{each} fifth" for each in FIFTHS)]
    cells = pd.DataFrame(
        [_cell(f"curves_{part}", case, band) for band in BANDS for case in cases],
        columns=["case", "kind", "band", "datasets", *rates],
    )
    overview = cells.groupby(["band", "kind"], sort=False).coverage.agg(["min", "mean", "max"])
    tables = {"Cells, and where they miss": cells.set_index("case"), "Overall": overview}
    summary.publish(f"curves_{part}", cells, tables, quick)


def main():
    options = store.part_options(__doc__, list(PARTS)).parse_args()
    for part in options.parts:
        cases = [replace(case, datasets=2) if options.quick else case for case in PARTS[part]]
        if options.fresh:
            store.forget(f"curves_{part}")
        store.run(f"curves_{part}", measure, cases, options.jobs)
        report(part, cases, options.quick)


if __name__ == "__main__":
    main()
