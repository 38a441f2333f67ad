"""The sentences of a methods section that follow from the intervals themselves."""

import math
from collections.abc import Mapping

from skboot._inference.estimate import WHOLE_RANGE
from skboot._results.interval import Interval
from skboot._results.table import level_text, listed

_METHODS = {
    "percentile": "percentiles",
    "basic": "the basic bootstrap method",
    "normal": "the normal approximation with the bootstrap standard error",
    "logit": "the normal approximation on the logit scale",
    "bca": "the bias-corrected and accelerated (BCa) bootstrap",
    "expanded bca": "the BCa bootstrap, expanded for the sample size as a t interval is",
    "expanded percentile": "bootstrap percentiles, expanded for the sample size as a t interval is",
    "studentized": "the studentized bootstrap",
    "jeffreys": "the Jeffreys method for a proportion",
    "dirichlet": "Dirichlet draws of the confusion table",
    "log": "the normal approximation on the log scale",
    "inverted": "an inverted simulation test",
    "padded beta": "a beta distribution with the bootstrap variance, padded for unseen errors",
    "padded gamma": "a gamma distribution with the bootstrap variance, padded for unseen errors",
    "t": "a t distribution with the bootstrap standard error",
    "paired t": "a paired t distribution with the bootstrap standard error of the difference",
    "corrected t": "the corrected t method of Nadeau and Bengio",
    "t range": "a t range for the score of one more split",
    "cross-validated": "the cross-validated estimate and its standard error",
    ".632": "the .632 estimate and its standard error",
    ".632+": "the .632+ estimate and its standard error",
    "optimism": "the optimism-corrected estimate and its standard error",
    "train and test": "the train and test variances together",
    "mover": "the method of variance estimates recovery (MOVER)",
    "random effects": "a random-effects model",
    "prediction": "the prediction interval of a random-effects model",
    WHOLE_RANGE: "the whole range of the metric, since the score rests on one row or group",
}


def of_intervals(intervals: Mapping[str, Interval]) -> list[str]:
    """Their levels and methods, and what was left out of them."""
    by_level: dict[str, dict[str, list[str]]] = {}
    lacking = []
    for name, each in intervals.items():
        if math.isnan(each.low) or math.isnan(each.high):
            lacking.append(name)
            continue
        sides = "One-sided" if each.alternative in ("greater", "less") else "Two-sided"
        kind = f"{sides} {level_text(each.confidence_level)}"
        by_level.setdefault(kind, {}).setdefault(each.method, []).append(name)
    sentences = []
    for kind, by_method in by_level.items():
        parts = [f"{_METHODS.get(m, m)} ({listed(names)})" for m, names in by_method.items()]
        sentences.append(f"{kind} intervals came from {'; from '.join(parts)}.")
    if lacking:
        sentences.append(f"No interval could be given for {listed(lacking)}.")
    if failed := max((each.n_failed for each in intervals.values()), default=0):
        sentences.append(f"Of the fits, {failed:,} failed; the results rest on the others.")
    undefined = [
        f"{name} ({each.n_undefined:,} of {each.n_resamples:,})"
        for name, each in intervals.items()
        if each.n_undefined
    ]
    if undefined:
        sentences.append(f"Undefined values were left out for {listed(undefined)}.")
    return sentences
