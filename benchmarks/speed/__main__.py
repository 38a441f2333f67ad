"""Time each public call beside the fastest peer, in one run. Use an idle machine."""

import argparse
import warnings

import pandas as pd

from benchmarks import summary
from benchmarks.speed import calls, evaluation, kernels, subgroups
from benchmarks.speed.scaling import scaling


def beside_peers(rows):
    table = pd.DataFrame(rows, columns=["case", "ms", "peer", "peer ms", "target"])
    table[["ms", "peer ms"]] *= 1000
    table.insert(4, "times faster", table["peer ms"] / table.ms)
    return table


def at_ten_times(rows):
    return pd.DataFrame(rows, columns=["case", "seconds", "MB", "seconds at 10x", "MB at 10x"])


def under_limits(rows):
    return pd.DataFrame(rows, columns=["case", "value", "unit", "limit"])


# Each part's tables, by the name of their file.
PARTS = {
    # First, so that its first call has to start the workers.
    "workers": {"workers": (calls.workers, beside_peers)},
    "predictions": {"predictions": (calls.predictions, beside_peers)},
    "refits": {"refits": (calls.refits, beside_peers)},
    "classical": {"classical": (calls.classical, beside_peers)},
    "resampling": {"resampling": (calls.resampling, beside_peers)},
    "statistics": {"statistics": (calls.statistics, beside_peers)},
    "text": {"text": (calls.text, beside_peers)},
    "others": {"others": (calls.others, beside_peers)},
    "scaling": {"scaling": (scaling, at_ten_times)},
    "evaluation": {
        "evaluation": (evaluation.default_call, beside_peers),
        "evaluation_costs": (evaluation.costs, under_limits),
    },
    "kernels": {
        "kernels": (kernels.families, beside_peers),
        "kernels_growth": (kernels.growth, under_limits),
    },
    "subgroups": {
        "subgroups": (subgroups.beside_fairlearn, beside_peers),
        "subgroups_costs": (subgroups.costs, under_limits),
    },
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    warnings.simplefilter("ignore")
    for part in parser.parse_args().parts or PARTS:
        for name, (rows, tabulate) in PARTS[part].items():
            table = tabulate(rows())
            summary.publish(f"speed_{name}", table, {name: table.set_index("case")}, quick=False)


if __name__ == "__main__":
    main()
