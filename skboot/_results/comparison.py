"""Comparison: several models' reports, their differences and their ranking."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from skboot._checks import check_choice, check_level
from skboot._inference.contrasts import Contrasts, after_picking, merit
from skboot._results.interval import ALTERNATIVES, Evaluated, Interval, Report
from skboot._results.table import Table, json_safe, level_text, number, p_text

Alternative = Literal["two-sided", "greater", "less"]


@dataclass(frozen=True)
class Ranking:
    """The models of a :class:`Comparison`, ranked on one metric.

    Attributes
    ----------
    order : tuple
        The names, best first.
    pvalues : tuple of float
        In that order, each model's p-value against the best, adjusted for the whole family.
    tied : tuple
        The best, and the models that cannot be told from it.
    corrected_best_score : float
        The best model's score, less what it gained by being picked as the best.
    corrected_best : Interval
        An interval about that score.
    """

    order: tuple[Any, ...]
    pvalues: tuple[float, ...]
    tied: tuple[Any, ...]
    corrected_best: Interval

    @property
    def corrected_best_score(self) -> float:
        return self.corrected_best.estimate


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Evaluated, Mapping[Any, Report]):
    """A mapping from model name to :class:`Report`, with paired differences and a ranking.

    Attributes
    ----------
    best, tied, corrected_best_score, corrected_best
        From :meth:`ranking`, for the first metric.
    confidence_level : float
    evaluation : Evaluation or None
        The predictions behind it, for further questions. Pickles and dicts leave it out.
    """

    _reports: dict[Any, Report]
    _contrasts: dict[str, Contrasts]
    _ideals: dict[str, float]
    confidence_level: float
    _ranked: dict[str, Any]  # filled on first use: ranking many models takes a moment

    def __getitem__(self, name: Any) -> Report:
        return self._reports[self._name(name)]

    def _name(self, key: Any) -> Any:
        """A position also serves, so that a search's ``best_index_`` finds its candidate."""
        if key in self._reports:
            return key
        named = all(isinstance(name, str) for name in self)
        if named and isinstance(key, int | np.integer) and 0 <= key < len(self):
            return list(self)[key]
        raise KeyError(f"No model is named {key!r}. Choose from {list(self)[:20]}.")

    def __iter__(self) -> Iterator[Any]:
        return iter(self._reports)

    def __len__(self) -> int:
        return len(self._reports)

    def difference(
        self, a: Any, b: Any, *, alternative: Alternative = "two-sided", adjust: bool = True
    ) -> Report:
        """Model ``a`` minus model ``b``, with an interval and a p-value for each metric.

        Parameters
        ----------
        a, b : model names
        alternative : {"two-sided", "greater", "less"}, default="two-sided"
            "greater" tests whether ``a - b`` is above zero, and has only a lower limit.
        adjust : bool, default=True
            With three or more models, make intervals and p-values hold for all pairs at
            once. Turn it off only for a pair that was chosen before seeing the results.
        """
        alternative = check_choice("alternative", alternative, ALTERNATIVES)
        a, b = self._name(a), self._name(b)
        first, second = self[a], self[b]
        i, j = (list(self).index(name) for name in (a, b))
        intervals = {}
        for metric, contrasts in self._contrasts.items():
            found = contrasts.difference(i, j)
            if adjust:
                sides = 2 if alternative == "two-sided" else 1
                found = replace(found, confidence=contrasts.simultaneous(found.confidence, sides))
            failed = first[metric].n_failed + second[metric].n_failed
            intervals[metric] = Interval(found, self.confidence_level, failed, alternative)
        description, members = self._wording(a, b)
        family = (
            [f"Adjusted for all pairs of {len(self)} {members}."]
            if adjust and len(self) > 2
            else []
        )
        return Report(intervals, description, (*family, *first.notes))

    def _wording(self, a: Any, b: Any) -> tuple[str, str]:
        """The description of a difference, and the word for what is compared."""
        return f"{a} minus {b}, on the same resamples.", "models"

    def ranking(self, metric: str | None = None) -> Ranking:
        """Rank the models on a metric, by default the first."""
        metric = next(iter(self._contrasts)) if metric is None else metric
        next(iter(self.values()))[metric]  # raises for an unknown name
        if metric not in self._ranked:
            contrasts, ideal = self._contrasts[metric], self._ideals[metric]
            with np.errstate(all="ignore"):
                order = np.argsort(-merit(contrasts.values, ideal), kind="stable")
                pvalues = contrasts.step_down(order[0])[order].tolist()
                self._ranked[metric] = order, pvalues, contrasts.corrected_best(ideal, order[0])
        order, pvalues, corrected = self._ranked[metric]
        names = list(self)
        ranked = tuple(names[i] for i in order)
        alpha = 1 - self.confidence_level
        tied = tuple(name for name, p in zip(ranked, pvalues, strict=True) if p >= alpha)
        best = self[ranked[0]][metric]
        found = after_picking(best._found, corrected, self._contrasts[metric].bounds)
        return Ranking(ranked, tuple(pvalues), tied, replace(best, _found=found))

    @property
    def best(self) -> Any:
        return self.ranking().order[0]

    @property
    def tied(self) -> tuple[Any, ...]:
        return self.ranking().tied

    @property
    def corrected_best_score(self) -> float:
        return self.ranking().corrected_best_score

    @property
    def corrected_best(self) -> Interval:
        return self.ranking().corrected_best

    def at_level(self, confidence_level: float) -> "Comparison":
        """The same comparison at another confidence level, with no new resamples."""
        reports = {name: each.at_level(confidence_level) for name, each in self.items()}
        return replace(self, _reports=reports, confidence_level=check_level(confidence_level))

    def _standings(self, metric: str) -> Iterator[tuple[Any, dict[str, Any]]]:
        ranking = self.ranking(metric)
        for rank, (name, p) in enumerate(zip(ranking.order, ranking.pvalues, strict=True), 1):
            corrected = ranking.corrected_best_score if rank == 1 else math.nan
            standing = {"rank": rank, "pvalue_vs_best": p, "tied_with_best": name in ranking.tied}
            yield name, {**standing, "corrected_estimate": corrected}

    def _records(self) -> tuple[list[dict[str, Any]], list[str]]:
        return [
            {"metric": metric, "model": name, **self[name][metric]._record(), **standing}
            for metric in self._contrasts
            for name, standing in self._standings(metric)
        ], ["metric", "model"]

    def to_dict(self) -> dict[str, dict[str, dict[str, Any]]]:
        """Plain values for JSON, by model and then by metric."""
        plain: dict[str, Any] = {str(name): {} for name in self}
        for record in self._records()[0]:
            model, metric = str(record.pop("model")), str(record.pop("metric"))
            plain[model][metric] = {key: json_safe(value) for key, value in record.items()}
        return plain

    def _table(self, metric: str) -> Table:
        ranking, ideal = self.ranking(metric), self._ideals[metric]
        best = self[ranking.order[0]][metric]
        places, rows = best._places, []
        for name, standing in self._standings(metric):
            interval, p = self[name][metric], standing["pvalue_vs_best"]
            cells = {**interval._cells(places), "method": ""}
            verdict = "tied with best" if standing["tied_with_best"] else "worse"
            against = {
                "vs best": number(interval.estimate - best.estimate, places),
                "p vs best": p_text(p),
                "verdict": "" if math.isnan(p) else verdict,
            }
            if standing["rank"] == 1:
                against = {**dict.fromkeys(against, ""), "verdict": "best"}
            rows.append({"rank": str(standing["rank"]), "model": str(name), **cells, **against})
        aim = {math.inf: "higher", -math.inf: "lower"}.get(ideal, f"closer to {ideal:g}")
        alpha = level_text(1 - self.confidence_level)
        notes = [
            f"Tied with the best: {len(ranking.tied) - 1} of {len(self) - 1}, at a family-wise "
            f"error rate of {alpha}.",
            f"The best score, corrected for being picked: {ranking.corrected_best._text(places)}.",
        ]
        return Table(f"{metric} ({aim} is better; {best.method})", rows, notes)

    def _tables(self) -> list[Table]:
        tables = [self._table(metric) for metric in self._contrasts]
        reports = list(self.values())
        tables[-1].notes += [
            reports[0].description,
            *dict.fromkeys(note for report in reports for note in report.notes),
        ]
        return tables
