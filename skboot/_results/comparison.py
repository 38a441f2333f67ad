"""Comparison: several models' reports, their differences and their ranking."""

import math
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from skboot._checks import check_choice, check_level
from skboot._inference.contrasts import Contrasts, after_picking, merit
from skboot._results.hypotheses import ALTERNATIVES, Alternative, Margin, claim, hypotheses
from skboot._results.interval import Interval
from skboot._results.ranking import STANDING, Ranking, read_ranking, standings
from skboot._results.report import Report, split_entry
from skboot._results.stored import (
    Entry,
    check_shape,
    json_safe,
    key_field,
    not_stored,
    read_key,
    text_keys,
)
from skboot._results.table import Table, level_text, listed, p_text
from skboot._results.tabular import Evaluated, Style
from skboot._typing import Label

Entries = Mapping[str, Mapping[str, Mapping[str, Any]]]  # by model, then by metric
_DIRECTIONS = {"higher": math.inf, "lower": -math.inf}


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

    See Also
    --------
    compare_estimators, compare_predictions : Make one.

    Examples
    --------
    >>> from skboot import compare_predictions
    >>> y = [0, 1, 1, 0] * 100
    >>> called = {"old": [1, 0] + y[2:], "new": y[:-2] + [0, 1]}
    >>> comparison = compare_predictions(y, called, metrics="accuracy", random_state=0)
    >>> test = comparison.difference("new", "old", alternative="noninferior", margin=0.02)
    >>> test["accuracy"].estimate, test["accuracy"].pvalue < 0.05
    (0.0, True)
    """

    _reports: dict[Any, Report]
    _contrasts: dict[str, Contrasts]
    _ideals: dict[str, float]
    confidence_level: float
    _ranked: dict[str, Any]  # filled on first use: ranking many models takes a moment
    _stored: Entries | None = field(default=None, kw_only=True)  # of a loaded comparison
    _shared_design: str = field(default="", kw_only=True)  # for the methods of a difference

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

    @property
    def _first(self) -> Report:
        """All the reports have the same metrics."""
        return next(iter(self._reports.values()))

    def difference(
        self,
        a: Any,
        b: Any,
        *,
        alternative: Alternative = "two-sided",
        margin: Margin = None,
        adjust: bool = True,
    ) -> Report:
        """Model ``a`` minus model ``b``, with an interval and a p-value for each metric.

        Parameters
        ----------
        a, b : model names
        alternative : {"two-sided", "greater", "less", "better", "noninferior"}, default="two-sided"
            "greater" tests whether ``a - b`` is above zero, and has only a lower limit. "better"
            is "greater" for a score and "less" for a loss. "noninferior" tests, in the same
            direction, whether ``a`` is worse by no more than ``margin``.
        margin : float or mapping from metric to float, optional
            For "noninferior" only: by how much ``a`` may be worse, in the metric's own units.
        adjust : bool, default=True
            With three or more models, make intervals and p-values hold for all pairs at
            once. Turn it off only for a pair that was chosen before seeing the results.

        Returns
        -------
        Report
            Always of ``a - b``. A margin moves the test's ``null_value``, and not the limits.

        Raises
        ------
        ValueError
            For "better" or "noninferior", if a metric is best at an inner value, as a calibration
            slope is. Also if this comparison was loaded from a dict.
        """
        alternative = check_choice("alternative", alternative, ALTERNATIVES)
        a, b = self._name(a), self._name(b)
        if self._stored is not None:
            raise not_stored("a new difference")
        first, second = self[a], self[b]
        tests = hypotheses(alternative, margin, first, self._ideals)
        i, j = (list(self).index(name) for name in (a, b))
        intervals = {}
        for metric, contrasts in self._contrasts.items():
            found, test = contrasts.difference(i, j), tests[metric]
            if adjust:
                sides = 2 if alternative == "two-sided" else 1
                found = replace(found, confidence=contrasts.simultaneous(found.confidence, sides))
            failed = first[metric].n_failed + second[metric].n_failed
            intervals[metric] = Interval(
                found, self.confidence_level, failed, test.side, test.null_value
            )
        description, members = self._wording(a, b)
        tested = claim(alternative, tests, self._label(a), self._label(b), first)
        notes = [] if alternative == "two-sided" else [tested]
        design = [self._shared_design, f"Differences are {description}", tested]
        if len(self) > 2:
            pairs = f"all pairs of {len(self)} {members}"
            if adjust:
                notes.append(f"Adjusted for {pairs}.")
                design.append(
                    f"For each metric, intervals and p-values were adjusted for {pairs} by the "
                    "max-t method."
                )
            else:
                design.append("No adjustment was made for multiple comparisons.")
        notes += dict.fromkeys([*first.notes, *second.notes])
        return Report(intervals, description, tuple(notes), " ".join(design).strip(), first._losses)

    def _label(self, name: Label) -> str:
        return str(name)

    def _wording(self, a: Any, b: Any) -> tuple[str, str]:
        """The description of a difference, and the word for what is compared."""
        return f"{a} minus {b}, on the same resamples.", "models"

    def ranking(self, metric: str | None = None) -> Ranking:
        """Rank the models on a metric.

        Parameters
        ----------
        metric : str, optional
            By default the first.

        Returns
        -------
        Ranking
        """
        metric = next(iter(self._first)) if metric is None else metric
        key = self._first._key(metric)
        if self._stored is None:
            ranking = self._rank(key)
        else:
            by_model = zip(self, self._stored.values(), strict=True)
            ranking = read_ranking({name: entries[str(key)] for name, entries in by_model})
        if key == metric:
            return ranking
        return replace(ranking, corrected_best=ranking.corrected_best.transform(np.negative))

    def _rank(self, metric: str) -> Ranking:
        contrasts, ideal = self._contrasts[metric], self._ideals[metric]
        if metric not in self._ranked:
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
        found = after_picking(best._found, corrected, contrasts.bounds)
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

    def at_level(self, confidence_level: float) -> Self:
        """The same comparison at another confidence level, with no new resamples.

        Parameters
        ----------
        confidence_level : float

        Returns
        -------
        Comparison

        Raises
        ------
        ValueError
            If it was loaded from a dict, which holds the limits of one level.
        """
        reports = {name: each.at_level(confidence_level) for name, each in self.items()}
        return replace(self, _reports=reports, confidence_level=check_level(confidence_level))

    def _records(self) -> tuple[list[dict[str, Any]], list[str]]:
        return [
            {"metric": metric, "model": name, **self[name][metric]._record(), **standing}
            for metric in self._first
            for name, standing in standings(self.ranking(metric))
        ], ["metric", "model"]

    def to_dict(self) -> dict[str, dict[str, dict[str, Any]]]:
        """Plain values for JSON, which :meth:`from_dict` opens.

        Returns
        -------
        dict
            From each name, as text, to its :meth:`Report.to_dict`. A model's entries also hold its
            standing and the metric's "direction", and the winner's hold "corrected_best". Those of
            a subgroup hold its "rows" and "events", and the entry of "overall".
        """
        if self._stored is not None:
            return {
                name: {metric: deepcopy(dict(entry)) for metric, entry in entries.items()}
                for name, entries in self._stored.items()
            }
        keys = text_keys(self)
        plain = {text: self[name].to_dict() for name, text in keys.items()}
        for metric in self._first:
            for name, fields in self._fields(metric):
                plain[keys[name]][str(metric)] |= {**fields, **key_field("model_key", name)}
        return plain

    def _fields(self, metric: str) -> Iterator[tuple[Label, Entry]]:
        """What this adds to each report's entry."""
        ranking, ideal = self.ranking(metric), self._ideals[metric]
        for name, standing in standings(ranking):
            fields = {key: json_safe(value) for key, value in standing.items()}
            fields["direction"] = _direction(ideal)
            if math.isfinite(ideal):
                fields["best_value"] = float(ideal)
            if standing["rank"] == 1:
                fields["corrected_best"] = ranking.corrected_best.to_dict()
            yield name, fields

    @classmethod
    def from_dict(cls, stored: Entries) -> "Comparison":
        """Open what :meth:`to_dict` wrote, in this release or an earlier one.

        Parameters
        ----------
        stored : dict

        Returns
        -------
        Comparison or Subgroups
            It prints, exports and ranks as before, but has no other confidence level and no
            differences. Store those as reports of their own.
        """
        from skboot._results.subgroups import read_subgroups  # which builds on this class

        check_shape(stored, "Comparison")
        stored = deepcopy(stored)
        first = next(iter(stored.values()))
        if any(entries.keys() != first.keys() for entries in stored.values()):
            raise ValueError(
                f"stored must hold the metrics {list(first)} for every model. "
                "Pass what to_dict() returned, or open each model with Report.from_dict."
            )
        entry = next(iter(first.values()))
        if "overall" in entry:
            return read_subgroups(stored)
        reports = read_reports(stored, (*STANDING, "direction", "best_value", "corrected_best"))
        ideals = {
            metric: _DIRECTIONS.get(own["direction"]) or own["best_value"]
            for metric, own in zip(next(iter(reports.values())), first.values(), strict=True)
            if "direction" in own
        }
        loaded = Comparison(reports, {}, ideals, entry["confidence_level"], {}, _stored=stored)
        loaded.ranking()  # so that a dict without ranks is refused now, and not in print
        return loaded

    def _table(self, metric: str, style: Style) -> Table:
        shown: Any = self._first._shown(metric)
        ranking = self.ranking(shown)
        best = self[ranking.order[0]][shown]
        show, rows = style.numbers(best._places), []
        for name, standing in standings(ranking):
            interval, p = self[name][shown], standing["pvalue_vs_best"]
            cells = {**interval._cells(show), "method": ""}
            verdict = "tied with best" if standing["tied_with_best"] else "worse"
            against = {
                "vs best": show(interval.estimate - best.estimate),
                "p vs best": p_text(p),
                "verdict": "" if math.isnan(p) else verdict,
            }
            if standing["rank"] == 1:
                against = {**dict.fromkeys(against, ""), "verdict": "best"}
            rows.append(
                {"rank": str(standing["rank"]), "model": style.label(name), **cells, **against}
            )
        aim = ""
        if metric in self._ideals:
            ideal = self._ideals[metric] if shown == metric else -self._ideals[metric]
            towards = f" to {ideal:g}" if math.isfinite(ideal) else ""
            aim = f"{_direction(ideal)}{towards} is better; "
        corrected = ranking.corrected_best
        score = show(corrected.estimate) if math.isnan(corrected.low) else corrected._text(show)
        notes = [
            f"Tied with the best: {len(ranking.tied) - 1} of {len(self) - 1}, at a family-wise "
            f"error rate of {level_text(1 - self.confidence_level)}.",
            f"The best score, corrected for being picked: {score}.",
        ]
        return Table(f"{style.label(metric, str(shown))} ({aim}{best.method})", rows, notes)

    def _footer(self, style: Style) -> list[str]:
        described: dict[str, list[str]] = {}
        for name, report in self.items():
            described.setdefault(report.description, []).append(style.label(name))
        lines = list(described)
        if len(described) > 1:
            lines = [f"{listed(names)}: {text}" for text, names in described.items()]
        return [*lines, *dict.fromkeys(note for report in self.values() for note in report.notes)]

    def _styled(self, style: Style) -> list[Table]:
        tables = [self._table(metric, style) for metric in self._first]
        tables[-1].notes += self._footer(style)
        return tables


def _direction(ideal: float) -> str:
    return next((word for word, value in _DIRECTIONS.items() if value == ideal), "closer")


def read_reports(stored: Entries, added: tuple[str, ...]) -> dict[Label, Report]:
    """Each name's report, without the fields that its container ``added``."""
    reports, added = {}, (*added, "model_key")
    for text, entries in stored.items():
        name = read_key(next(iter(entries.values())).get("model_key", text))
        own = {metric: split_entry(entry, added)[1] for metric, entry in entries.items()}
        reports[name] = Report.from_dict(own)
    return reports
