"""Standard errors and intervals around the estimates from out-of-bag resamples."""

import math

import numpy as np

from skboot._checks import warn
from skboot._evaluate.automatic import surprise_of
from skboot._evaluate.centres import Centre, corrected, cross_validated
from skboot._evaluate.testset import rarest_units, without_errors
from skboot._fitting.job import Outcome
from skboot._fitting.study import N_REPEATS, Fits, Study
from skboot._inference.contrasts import Contrasts, if_equal
from skboot._inference.estimate import Estimate, defined, mean, pair_spreads, spread, undefined
from skboot._inference.parts import Influence, take_apart
from skboot._inference.refit import Components, refit_law, tail_df
from skboot._metrics.table import Metric
from skboot._results.assemble import Finding
from skboot._typing import Array

# Of each model's value, shape (k,), and of each difference of two, shape (k, k).
Variances = tuple[Array, Array]


class OutOfBag:
    def __init__(self, study: Study, fits: list[Fits], scores: Array) -> None:
        """``scores`` has shape (metrics, models, resamples)."""
        self.study, self.job, self.fits, self.scores = study, study.job, fits, scores
        self.units = study.plan.units
        self.tested = [self._units_of(outcome.test) for outcome in fits[0].resamples]
        self.method = "cross-validated" if study.cross_validated else study.method
        centres = cross_validated if study.cross_validated else corrected
        by_model = [centres(study, own, scores[:, i]) for i, own in enumerate(fits)]
        self.centres = list(zip(*by_model, strict=True))
        self.classifies = self.job.target.classes is not None
        self.rarest = rarest_units(self.job.coded, self.units) if self.classifies else None
        self._known: dict[int, Variances] = {}

    def _units_of(self, rows: Array) -> tuple[Array, Array | None]:
        """The units of some rows in order, and each row's place among them."""
        groups = self.units.groups
        if groups is None and (rows[1:] > rows[:-1]).all():
            return rows, None
        return np.unique(rows if groups is None else groups[rows], return_inverse=True)

    def _influence(self, outcome: Outcome, m: int, b: int) -> Influence:
        units, place = self.tested[b]
        gradient = None if outcome.error else outcome.gradients[m]
        if gradient is None:
            return units, None
        if self.job.data.weights is not None:
            gradient = gradient * self.job.data.weights[outcome.test]
        return units, gradient if place is None else np.bincount(place, gradient)

    def _of_scores(self, m: int) -> Variances:
        scores = self.scores[m]
        return np.array([spread(own) for own in scores]) ** 2, pair_spreads(scores)[0] ** 2

    def _of_estimates(self, m: int) -> Variances:
        if m not in self._known:
            own, pairs = map(np.nan_to_num, self._of_scores(m))
            influence = [
                [self._influence(outcome, m, b) for b, outcome in enumerate(fits.resamples)]
                for fits in self.fits
            ]
            repeats = [centre.influence for centre in self.centres[m]]
            components = Components.of(
                take_apart(influence, self.units.n_units),
                (own[:, None] + own - pairs) / 2,
                np.array(repeats) if self.study.cross_validated else None,
            )
            bagged = self.method.startswith(".632")
            self._known[m] = (
                components.own().variance(bagged),
                components.of_differences().variance(bagged),
            )
        return self._known[m]

    def _guide(self, m: int) -> int | None:
        """The kernel whose scores move most like this scorer's."""
        guides = range(len(self.study.metrics), len(self.job.metrics))
        if not guides:
            return None
        means = np.array([[[mean(own)] for own in each] for each in self.scores])
        moves = np.nan_to_num(self.scores - means)
        moves /= np.linalg.norm(moves, axis=2, keepdims=True)
        return guides[int(np.nansum(np.abs((moves[guides] * moves[m]).sum(2)), 1).argmax())]

    def _borrowed(self, m: int, guide: int | None) -> Variances:
        """A scorer's variance over resamples, scaled as its guide's is."""
        tested = np.mean([len(units) for units, _ in self.tested])
        # Without a guide, this is Nadeau and Bengio's correction.
        usual = 1 / len(self.tested) + tested / (self.units.n_units - tested)

        def scaled(part: int) -> Array:
            if guide is None:
                return self._of_scores(m)[part] * usual
            ratio = self._of_estimates(guide)[part] / self._of_scores(guide)[part]
            ratio = np.where(np.isfinite(ratio) & (ratio > 0), ratio, usual)
            return self._of_scores(m)[part] * ratio

        return scaled(0), scaled(1)

    def _estimate(self, shape: Metric, centre: Centre, like: Centre, variance: float) -> Estimate:
        """``shape`` gives the range of the metric, and ``like`` its counts of units."""
        if math.isnan(centre.value + variance):
            return undefined(centre.value, centre.draws, self.method)
        df = self.units.df
        if math.isinf(shape.high - shape.low) and like.influence is not None:
            df = tail_df(like.influence.mean(0))
        confidence = refit_law(
            centre.value,
            variance,
            (shape.low, shape.high),
            is_loss=shape.is_loss,
            df=df,
            units=like.units or (not shape.is_loss and self.rarest) or self.units.n_units,
            pseudo_loss=surprise_of(shape),
            # A kernel's variance rests mostly on the data, which no seed changes.
            count=max(len(defined(centre.draws)), 1) * (2 if shape.kernel else 1),
            jitter=float(np.nan_to_num(spread(centre.repeats))) / math.sqrt(N_REPEATS),
        )
        error = math.sqrt(variance)
        if centre.overfit > 2 * error:
            warn(
                f"method={self.method!r} is too optimistic here: the model memorises its training "
                "rows, as its out-of-bag scores show. Use method='auto' or '.632+'."
            )
        found = Estimate(centre.value, error, centre.draws, confidence, self.method, centre.details)
        if self.rarest and not shape.base and not variance:
            return without_errors(found, self.rarest)
        return found

    def finding(self, m: int) -> Finding:
        metric, centres, like = self.job.metrics[m], self.centres[m], m
        if metric.kernel:
            own, pairs = self._of_estimates(m)
        else:
            guide = self._guide(m)
            own, pairs = self._borrowed(m, guide)
            if guide and np.allclose(self.scores[m], self.scores[guide], 1e-9, 0, equal_nan=True):
                like = guide  # the two are one metric
                centres = self.centres[like] if self.study.cross_validated else centres
        shape = self.job.metrics[like]
        rows = zip(centres, self.centres[like], own.tolist(), strict=True)
        estimates = [self._estimate(shape, *row) for row in rows]
        values = np.array([centre.value for centre in centres])
        pair_errors = if_equal(np.sqrt(pairs), values, (shape.low, shape.high))
        if self.rarest and shape.high == 1:  # two models without errors may yet differ
            flawless = np.outer(own == 0, own == 0) & ~np.eye(len(own), dtype=bool)
            pair_errors[flawless] = 1.5 / (centres[0].units or self.rarest)
        jitter = pair_spreads(np.array([centre.repeats for centre in centres]))[0]
        contrasts = Contrasts(
            values,
            np.sqrt(own),
            np.array([centre.draws for centre in centres]),
            pair_errors,
            self.units.df,
            self.method,
            shape.high - shape.low,
            self.study.seed,
            jitter=np.nan_to_num(jitter) / math.sqrt(N_REPEATS),
        )
        return Finding(metric, estimates, contrasts)
