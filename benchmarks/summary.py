"""Tables shared by the studies."""

import pandas as pd

from benchmarks.store import RESULTS


def markdown(frame, digits=3):
    """A frame as a Markdown table."""
    frame = frame.reset_index()

    def cell(value):
        if isinstance(value, float):
            return "" if pd.isna(value) else f"{value:.{digits}f}"
        return str(value)

    rows = [list(frame.columns), ["---"] * frame.shape[1], *frame.itertuples(index=False)]
    return "\n".join("| " + " | ".join(map(cell, row)) + " |" for row in rows)


def publish(name, cells, tables, quick):
    """Print the tables; after a full run, keep every cell in results/."""
    for title, table in tables.items():
        print(f"\n{title}\n\n{markdown(table)}")
    if not quick:
        cells.round(4).to_csv(RESULTS / f"{name}.csv", index=False)


def coverage_table(cells, by):
    groups = cells.groupby(by, sort=False)
    return pd.DataFrame(
        {
            "cells": groups.size(),
            "mean": groups.coverage.mean(),
            "worst": groups.coverage.min(),
            "mean gap": groups.coverage.apply(lambda each: (each - 0.95).abs().mean()),
            "width": groups.width.median(),
        }
    )
