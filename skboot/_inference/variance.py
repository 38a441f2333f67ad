"""The variance of a score from refits, as an estimate of the final model's true score.

docs/methods.md explains the formula, with the names that are used here.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from skboot._inference.parts import take_apart
from skboot._sampling.plan import N_FOLDS
from skboot._scoring.draws import pair_spreads, spread
from skboot._scoring.scores import RefitScores
from skboot._typing import Array

REPEAT_WEIGHT = 0.75  # empirical: chosen on the design half of the benchmark


@dataclass(frozen=True)
class Variance:
    """Entry (i, i) is that of model i's estimate, and entry (i, j) that of their difference."""

    value: Array
    noise: Array  # the variance of ``value`` from one seed to another
    downside: Array  # the part of that noise which can make ``value`` too small
    jitter: Array  # the variance of the estimate from one seed to another


@dataclass(frozen=True)
class Components:
    """Each is laid out like a Variance, and scaled to a test set of all the units."""

    of_scores: Array  # the variance of the out-of-bag scores
    pooled: Array  # over units, of their influence averaged over the repeats
    single: Array  # over units, of their influence within one repeat
    between_repeats: Array  # of a unit's influence
    total: Array  # over units, of their influence within one resample
    between_resamples: Array  # of a unit's influence
    cross: Array  # between units, because each is in the other's training set


def own_and_pairs(covariance: Array) -> Array:
    """From the covariances of k models to the layout of a Variance."""
    own = covariance.diagonal()
    both = own[:, None] + own
    pairs = both - covariance - covariance.T
    return np.where(np.abs(pairs) > 1e-12 * np.abs(both), pairs, 0) + np.diag(own)


def _of_scores(scores: Sequence[RefitScores]) -> Array:
    draws = np.array([each.draws for each in scores])
    pairs = pair_spreads(draws)[0] if len(draws) > 1 else np.zeros((1, 1))
    np.fill_diagonal(pairs, [spread(own) for own in draws])
    return pairs**2


def _of_repeats(scores: Sequence[RefitScores]) -> list[Array]:
    terms = np.array([each.repeats for each in scores])
    mean, flat, count = terms.mean(1), terms.reshape(len(terms), -1), terms.shape[1]
    pooled, single = own_and_pairs(mean @ mean.T), own_and_pairs(flat @ flat.T / count)
    return [pooled, single, ((single - pooled) * count / (count - 1)).clip(0)]


def _have_repeats(scores: Sequence[RefitScores]) -> bool:
    shapes = {None if each.repeats is None else each.repeats.shape for each in scores}
    return len(shapes) == 1 and None not in shapes


def _measured(scores: Sequence[RefitScores]) -> Components | None:
    """From the units' influence, if every model has it."""
    influence = [each.out_of_bag for each in scores if each.out_of_bag]
    if len(influence) < len(scores):
        return None
    parts = take_apart(influence, scores[0].n_units)
    total, between, cross = (own_and_pairs(getattr(parts, f.name)) for f in fields(parts))
    pooled, single, moved = (
        _of_repeats(scores) if _have_repeats(scores) else [total, total, 0 * total]
    )
    return Components(
        np.nan_to_num(_of_scores(scores)), pooled, single, moved, total, between, cross
    )


def _borrowed(scores: Sequence[RefitScores], guide: Components | None) -> Components:
    """The repeats' terms are the metric's own; the resamples' keep the guide's proportions."""
    pooled, single, between = _of_repeats(scores)
    own = Components(
        np.nan_to_num(_of_scores(scores)), pooled, single, between, single, between, 0 * single
    )
    if guide is None:
        return own

    def scaled(name: str) -> Array:
        like = getattr(guide, name) * single / guide.single
        return np.where(guide.single > 0, like, getattr(own, name))

    return replace(own, **{name: scaled(name) for name in ("total", "between_resamples", "cross")})


def _share(part: Array, whole: Array) -> Array:
    return np.nan_to_num(part / whole).clip(0, 1)


def _combined(c: Components, scores: RefitScores, n_repeats: int, bagged: bool) -> Variance:
    q, count = scores.tested, max(int(np.isfinite(scores.draws).sum()), 2)
    correlation = _share(c.cross, c.total)
    of_test_rows = ((1 - q) * c.total + q * c.between_resamples) / q
    fit_variance = (c.of_scores - of_test_rows + c.cross).clip(0)
    # Folds share the luck of a smooth learner's final fit, but not that of a chaotic one, whose
    # folds disagree nearly as much as its resamples do. Without folds, the sign is that resamples
    # agree on little.
    if bagged:
        instability_ratio = _share(c.between_resamples, c.total)
    else:
        instability_ratio = _share(c.between_repeats, c.between_resamples)
    of_fit = instability_ratio**2 * fit_variance
    value = (1 + correlation) * c.pooled + REPEAT_WEIGHT * c.between_repeats / n_repeats + of_fit

    # The noise of the cross term falls with the pairs of resamples, and clipping halves it.
    of_correlation = 2 * (_share(c.between_resamples, c.total) / (count * q**2)) ** 2
    downside = c.single**2 * np.minimum(of_correlation + 4 * correlation**2 / count, 1 / 4) / 2
    of_scores = (instability_ratio**2 * c.of_scores) ** 2 / (count - 1)
    jitter = (c.between_repeats * (1 + correlation) + of_fit / N_FOLDS) / n_repeats
    return Variance(value, downside + of_scores, downside, jitter)


def _from_spread(scores: Sequence[RefitScores], guide: Components | None) -> Variance:
    """Nadeau and Bengio's correction, and the guide's correlation between units."""
    of_scores, q = _of_scores(scores), scores[0].tested
    count = max(min(int(np.isfinite(each.draws).sum()) for each in scores), 2)
    correlation = 0 if guide is None else _share(guide.cross, guide.total)
    value = of_scores * (1 / count + q / (1 - q) * (1 + correlation))
    noise = 2 * value**2 / (count - 1)
    return Variance(value, noise, noise.copy(), of_scores / count)


def variance_of(scores: Sequence[RefitScores], bagged: bool) -> Variance:
    """``bagged`` says that the estimate rests on the mean out-of-bag score."""
    found = _by_what_all_have(scores, bagged)
    kinds = {
        (not each.out_of_bag, not each.guide, _have_repeats([each, scores[0]])) for each in scores
    }
    if len(kinds) > 1 or (
        len(scores) > 1 and not _have_repeats(scores)
    ):  # no model's own variance may depend on the others
        alone = [_by_what_all_have([each], bagged) for each in scores]
        for field in fields(found):
            np.fill_diagonal(
                getattr(found, field.name), [getattr(each, field.name).item() for each in alone]
            )
    return found


def _by_what_all_have(scores: Sequence[RefitScores], bagged: bool) -> Variance:
    n_repeats = len(scores[0].repeats) if scores[0].repeats is not None else 1
    if components := _measured(scores):
        return _combined(components, scores[0], n_repeats, bagged)
    guides = [each.guide for each in scores if each.guide]
    guide = _measured(guides) if len(guides) == len(scores) else None
    if _have_repeats(scores):
        return _combined(_borrowed(scores, guide), scores[0], n_repeats, bagged)
    return _from_spread(scores, guide)
