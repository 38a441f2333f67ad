from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

from skboot import BootstrapWarning, bootstrap_statistic


def alpha(x, y):
    x, y = x - x.mean(), y - y.mean()
    return (y @ y - x @ y) / (x @ x + y @ y - 2 * x @ y)


@pytest.mark.parametrize(
    ("method", "limits"),
    [("percentile", (0.4051, 0.7641)), ("basic", (0.3876, 0.7466)), ("bca", (0.4049, 0.7638))],
)
def test_portfolio(method, limits, isl):
    data = tuple(isl("Portfolio").to_numpy().T)
    found = bootstrap_statistic(data, alpha, n_resamples=40_000, method=method, random_state=0)
    assert found.estimate == pytest.approx(0.575832, abs=1e-6)
    assert (found.standard_error, found.bias) == pytest.approx((0.0913, 0.0021), abs=0.0015)
    assert (found.low, found.high) == pytest.approx(limits, abs=0.005)
    assert method != "bca" or found.details["acceleration"] == pytest.approx(-0.00307816, abs=1e-8)
    done = SimpleNamespace(bootstrap_distribution=found.distribution)
    theirs = stats.bootstrap(
        data,
        alpha,
        paired=True,
        vectorized=False,
        n_resamples=0,
        method=method,
        bootstrap_result=done,
    )
    assert (found.low, found.high) == pytest.approx(theirs.confidence_interval, abs=1e-10)


def test_the_default_matches_the_t_interval_for_a_small_normal_sample():
    x = stats.norm.ppf((np.arange(15) + 0.5) / 15)
    found = bootstrap_statistic(x, np.mean, n_resamples=20_000, random_state=0)
    assert (found.low, found.high) == pytest.approx(
        stats.t.interval(0.95, 14, 0, stats.sem(x)), rel=0.04
    )


def test_groups(rng):
    x = rng.normal(size=100).repeat(10)
    found = bootstrap_statistic(
        x, np.mean, groups=[f"g{i // 10}" for i in range(1000)], random_state=0
    )
    assert found.standard_error == pytest.approx(0.1, abs=0.01)


def test_strata_keep_their_sizes(rng):
    frame = pd.DataFrame({"arm": np.repeat([0, 1], [30, 10]), "x": rng.normal(size=40)})
    with pytest.warns(BootstrapWarning, match="'treated' has no width"):
        report = bootstrap_statistic(
            frame,
            lambda d: {"treated": d.arm.sum(), "x": d.x.mean()},
            strata=frame.arm,
            n_resamples=50,
        )
    assert set(report["treated"].distribution) == {10}


def test_blocks_keep_order_and_dependence(rng):
    x = signal.lfilter([1], [1, -0.7], rng.normal(size=3000))
    report = bootstrap_statistic(
        x,
        lambda v: [v.mean(), v[1:] @ v[:-1] / (v @ v)],
        block_size="auto",
        n_resamples=500,
        random_state=0,
    )
    assert report[0].standard_error == pytest.approx(1 / 0.3 / 3000**0.5, rel=0.25)
    assert report[1].distribution.mean() > 0.6


@pytest.mark.parametrize(
    "distribution",
    [
        stats.norm,
        stats.norm(0, 1),
        lambda rng: rng.normal(size=400),
        lambda x, rng: rng.normal(size=len(x)),
    ],
)
def test_parametric(distribution, rng):
    found = bootstrap_statistic(
        rng.normal(size=400), np.mean, distribution=distribution, random_state=0
    )
    assert found.standard_error == pytest.approx(0.05, rel=0.08)


def test_a_grouped_jackknife_finds_the_acceleration(rng):
    x = rng.lognormal(size=3000)
    found = bootstrap_statistic(x, np.mean, n_resamples=20, method="bca", random_state=0)
    assert found.details["acceleration"] == pytest.approx(stats.skew(x) / 6 / 3000**0.5, abs=0.006)


def test_a_statistic_cannot_change_the_data():
    x = np.arange(20.0)[::-1].copy()
    bootstrap_statistic(x, lambda v: v.sort() or v[10], n_resamples=20)
    assert x[0] == 19


@pytest.mark.parametrize(
    ("data", "statistic", "options", "message"),
    [
        ([1, 2, np.nan], np.mean, {}, "np.nanmean"),
        (([1, 2], [1]), np.dot, {}, r"data\[1\] has 1 rows"),
        ([1], np.mean, {}, "at least 2 rows"),
        (range(20), np.unique, {}, "fixed shape"),
        (range(20), np.mean, {"method": "logit"}, "between 0 and 1"),
        (range(20), np.mean, {"strata": [0, 1] * 10, "block_size": 2}, "cannot be combined"),
        (range(20), np.mean, {"groups": range(20), "distribution": stats.norm}, "do not apply"),
        (
            range(20),
            np.mean,
            {"groups": np.arange(20) // 2, "strata": np.arange(20) % 2},
            "vary within",
        ),
        (range(20), np.mean, {"distribution": stats.poisson}, "can be fitted"),
    ],
)
def test_bad_input(data, statistic, options, message):
    with pytest.raises(ValueError, match=message):
        bootstrap_statistic(data, statistic, **options)


@pytest.mark.parametrize("statistic", [np.mean, np.median, np.std, np.var, stats.skew])
@pytest.mark.parametrize("options", [{}, {"groups": np.arange(61) // 3}, {"block_size": 4}])
def test_fast_paths_give_what_single_calls_give(statistic, options, rng):
    # So few rows are drawn by index on every path, and so get the same resamples.
    x, options = (
        rng.exponential(size=61).round(1),
        {"n_resamples": 40, "random_state": 0, **options},
    )
    fast, slow = (
        bootstrap_statistic(x, each, method="percentile", **options)
        for each in (statistic, lambda v: statistic(v))
    )
    assert fast.distribution == pytest.approx(slow.distribution)
