"""Estimates from out-of-bag resamples: "auto", ".632", ".632+" and "optimism"."""

import math
from dataclasses import dataclass, field

import numpy as np

from skboot._arrays import take
from skboot._checks import warn
from skboot._evaluate.automatic import effective_units, surprise_of
from skboot._evaluate.folds import repeats_of
from skboot._evaluate.testset import rarest_units, without_errors
from skboot._fitting.job import Outcome
from skboot._fitting.scoring import call_scorer
from skboot._fitting.study import N_REPEATS, Fits, Study
from skboot._inference import corrections
from skboot._inference.contrasts import Contrasts
from skboot._inference.estimate import Estimate, defined, mean, pair_spreads, spread, undefined
from skboot._inference.parts import Influence, take_apart
from skboot._inference.refit import Components, refit_law, tail_df
from skboot._metrics.chance import by_permutation, no_information
from skboot._metrics.kernel import Kernel
from skboot._metrics.target import Cases
from skboot._results.assemble import Finding
from skboot._sampling.seeds import INFERENCE, stream
from skboot._typing import Array


@dataclass
class Centre:
    """One model's estimate on one metric."""

    value: float
    draws: Array
    details: dict[str, float] = field(default_factory=dict)
    repeats: Array = field(default_factory=lambda: np.zeros(N_REPEATS))  # their scores
    influence: Array | None = None  # shape (repeats, units)
    units: float | None = None  # that bear on a perfect score
    overfit: float = 0.0  # how much more optimistic it is than .632+


class OutOfBag:
    def __init__(self, study: Study, fits: list[Fits], scores: Array) -> None:
        """``scores`` has shape (metrics, models, resamples)."""
        self.study, self.job, self.fits, self.scores = study, study.job, fits, scores
        self.units = study.plan.units
        self.tested = [self._units_of(outcome.test) for outcome in fits[0].resamples]
        self.ratio = 1 / (self.units.n_units / np.mean([len(u) for u, _ in self.tested]) - 1)
        centres = self._cross_validated if study.cross_validated else self._corrected
        self.centres = list(zip(*map(centres, range(len(fits))), strict=True))
        self._known: dict[int, tuple[Array, Array]] = {}

    def _units_of(self, rows: Array) -> tuple[Array, Array | None]:
        """The units of some rows in order, and each row's place among them."""
        if self.units.groups is None and (rows[1:] > rows[:-1]).all():
            return rows, None
        return np.unique(
            self.units.per_row(np.arange(self.units.n_units))[rows], return_inverse=True
        )

    def _influence(self, outcome: Outcome, m: int, b: int) -> Influence:
        units, place = self.tested[b]
        gradient = None if outcome.error else outcome.gradients[m]
        if gradient is not None and self.job.data.weights is not None:
            gradient = gradient * self.job.data.weights[outcome.test]
        return units, gradient if gradient is None or place is None else np.bincount(
            place, gradient
        )

    def _cross_validated(self, model: int) -> list[Centre]:
        repeats, centres = repeats_of(self.job, self.fits[model].folds), []
        for m, metric in enumerate(self.job.metrics):
            draws, values = self.scores[m, model], np.full(N_REPEATS, np.nan)
            centre = Centre(math.nan, draws, {"out_of_bag": mean(draws)}, values)
            if metric.kernel:
                centre.influence = np.zeros((N_REPEATS, self.units.n_units))
            for r, repeat in enumerate(repeats):
                if centre.influence is None:
                    values[r] = repeat.replayed(m)
                    continue
                kernel = repeat.kernel(m)
                values[r] = kernel(repeat.weights[None])[0]
                if np.isfinite(values[r]):
                    influence = repeat.per_row(kernel.gradient(repeat.weights) * repeat.weights)
                    centre.influence[r] = self.units.per_unit(influence)
                if r == 0:
                    marks = np.zeros(len(repeat.rows))
                    marks[kernel.evidence()] = repeat.weights[kernel.evidence()]
                    centre.units = effective_units(Kernel(), self.units, repeat.per_row(marks))
            known = np.isfinite(values)
            if centre.influence is not None and known.any():
                centre.influence[~known] = centre.influence[known].mean(0)
            pooled = known.any() or (metric.kernel and repeats)
            centre.value = mean(values if pooled else draws)
            centres.append(centre)
        return centres

    def _corrected(self, model: int) -> list[Centre]:
        job, fits, centres = self.job, self.fits[model], []
        assert fits.final
        cases, weights = (
            Cases(job.target, job.coded, fits.final.responses),
            job.data.weight(fits.final.test),
        )
        for m, metric in enumerate(job.metrics):
            apparent, scores = float(fits.final.scores[m]), self.scores[m, model]
            left_out = self._leave_one_out(fits, m) if metric.per_row else mean(scores)
            chance = (
                self._no_information(fits.final, m, cases, weights) if metric.name else math.nan
            )
            plus = corrections.point632_plus(apparent, left_out, chance, metric.is_loss)
            details = {"apparent": apparent, "out_of_bag": left_out}
            if self.study.method == "optimism":
                gaps = [
                    np.nan if each.optimism is None else each.optimism[m] for each in fits.resamples
                ]
                draws = apparent - np.array(gaps)
                value, details["optimism"] = mean(draws), mean(np.array(gaps))
            else:
                value = corrections.point632(apparent, left_out)
                if self.study.method == ".632+":
                    value, details["no_information"] = plus, chance
                weight = (
                    (value - apparent) / (left_out - apparent) if left_out != apparent else 0.632
                )
                draws = apparent + weight * (scores - apparent)
            centre = Centre(float(np.clip(value, metric.low, metric.high)), draws, details)
            if metric.kernel:
                centre.units = effective_units(metric.kernel(cases), self.units, weights)
            best = metric.best if math.isfinite(metric.best) else 1.0
            if (
                metric.best in (metric.low, metric.high)
                and abs(apparent - best) < abs(left_out - best) / 2
            ):
                centre.overfit = (plus - value) * (1 if metric.is_loss else -1)
            centres.append(centre)
        return centres

    def _leave_one_out(self, fits: Fits, m: int) -> float:
        """Average each row's out-of-bag losses, then the rows."""
        data = self.job.data
        totals, counts = np.zeros((2, data.n))
        for outcome in fits.resamples:
            if not outcome.error and (gradient := outcome.gradients[m]) is not None:
                # The slope of a weighted mean is the row's distance from it, over the weight.
                totals[outcome.test] += (
                    outcome.scores[m] + gradient * data.weight(outcome.test).sum()
                )
                counts[outcome.test] += 1
        rows = counts.nonzero()[0]
        return float(totals[rows] / counts[rows] @ data.weight(rows) / data.weight(rows).sum())

    def _no_information(self, final: Outcome, m: int, cases: Cases, weights: Array) -> float:
        metric, data, rng = self.job.metrics[m], self.job.data, stream(self.study.seed, INFERENCE)
        if metric.kernel:
            return no_information(metric, cases, weights, rng)

        def shuffled(order: Array) -> float:
            paired = None if data.weights is None else weights * weights[order]
            return call_scorer(
                metric, final.estimator, data.X, take(data.y, order), sample_weight=paired
            )

        return by_permutation(shuffled, data.n, rng) if np.isfinite(final.scores[m]) else math.nan

    def _spreads(self, m: int) -> tuple[Array, Array]:
        """The variance of each model's scores, and of each difference of two."""
        return np.array([spread(own) for own in self.scores[m]]) ** 2, pair_spreads(self.scores[m])[
            0
        ] ** 2

    def _variances(self, m: int) -> tuple[Array, Array]:
        """The variance of each model's estimate, and of each difference of two."""
        if m not in self._known:
            own, pairs = map(np.nan_to_num, self._spreads(m))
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
            self._known[m] = components.own().variance(), components.of_differences().variance()
        return self._known[m]

    def _borrowed(self, m: int) -> tuple[tuple[Array, Array], int | None]:
        """For a scorer: its spread, scaled as that of the kernel that moves most like it.

        Also that kernel's index, if the two are one metric.
        """
        own, guides = self._spreads(m), range(len(self.study.metrics), len(self.job.metrics))
        # Without a guide, this is Nadeau and Bengio's correction.
        usual = 1 / self.scores.shape[2] + self.ratio
        if not guides:
            return (own[0] * usual, own[1] * usual), None
        standard = np.nan_to_num(
            self.scores - np.array([[[mean(s)] for s in each] for each in self.scores])
        )
        standard /= np.linalg.norm(standard, axis=2, keepdims=True)
        likeness = np.nan_to_num(np.abs((standard[guides] * standard[m]).sum(2))).sum(1)
        guide = guides[int(likeness.argmax())]
        ratios = [v / s for v, s in zip(self._variances(guide), self._spreads(guide), strict=True)]
        first, second = (
            s * np.where(np.isfinite(r) & (r > 0), r, usual)
            for s, r in zip(own, ratios, strict=True)
        )
        same = np.allclose(self.scores[m], self.scores[guide], 1e-9, 0, equal_nan=True)
        return (first, second), guide if same else None

    def finding(self, m: int) -> Finding:
        metric, like = self.job.metrics[m], m
        if metric.kernel:
            own, pairs = self._variances(m)
        else:
            (own, pairs), twin = self._borrowed(m)
            like = m if twin is None else twin
        shape, centres = self.job.metrics[like], self.centres[m]
        method = "cross-validated" if self.study.cross_validated else self.study.method
        classifies = self.job.target.classes is not None
        rarest = rarest_units(self.job.coded, self.units) if classifies else self.units.n_units
        estimates = []
        for centre, similar, variance in zip(
            centres, self.centres[like], own.tolist(), strict=True
        ):
            count = len(defined(centre.draws))
            if math.isnan(centre.value + variance):
                estimates.append(undefined(centre.value, centre.draws, method))
                continue
            heavy = math.isinf(shape.high - shape.low) and variance > 0
            law = refit_law(
                centre.value,
                variance,
                (shape.low, shape.high),
                is_loss=shape.is_loss,
                df=tail_df(similar.influence.mean(0))
                if heavy and similar.influence is not None
                else self.units.df,
                units=similar.units or (self.units.n_units if shape.is_loss else rarest),
                surprise=surprise_of(shape),
                count=max(count, 1) * (2 if metric.kernel else 1),
                jitter=float(np.nan_to_num(spread(centre.repeats))) / math.sqrt(N_REPEATS),
            )
            found = Estimate(
                centre.value, math.sqrt(variance), centre.draws, law, method, centre.details
            )
            estimates.append(
                without_errors(found, rarest)
                if classifies and not shape.base and not variance
                else found
            )
            if centre.overfit > 2 * found.error:
                warn(
                    f"method={method!r} is too optimistic here: the model memorises its training "
                    "rows, as its out-of-bag scores show. Use method='auto' or '.632+'."
                )
        jitter = np.nan_to_num(pair_spreads(np.array([c.repeats for c in centres]))[0]) / math.sqrt(
            N_REPEATS
        )
        contrasts = Contrasts(
            np.array([centre.value for centre in centres]),
            np.sqrt(own),
            np.array([centre.draws for centre in centres]),
            np.sqrt(pairs),
            self.units.df,
            method,
            shape.high - shape.low,
            self.study.seed,
            jitter=jitter,
        )
        return Finding(metric, estimates, contrasts)
