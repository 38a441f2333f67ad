"""Subgroups: a comparison of parts of the rows, which names no winner."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, NoReturn, Self

from skboot._results.comparison import Comparison, Entries, read_reports
from skboot._results.report import Report
from skboot._results.stored import Entry
from skboot._results.table import Table
from skboot._results.tabular import Style
from skboot._typing import Label

OVERALL, SUMMARY, NEW_SITE = "overall", "random-effects mean", "range at a new site"


def label_of(name: Label) -> str:
    return ", ".join(map(str, name)) if isinstance(name, tuple) else str(name)


@dataclass(frozen=True, repr=False, eq=False)
class Subgroups(Comparison):
    """A :class:`Comparison` keyed by subgroup, from :meth:`Evaluation.subgroups`.

    ``difference(a, b)`` holds for all pairs of subgroups at once. There is no ranking.

    Attributes
    ----------
    overall : Report
        Of all the rows. If each subgroup is a site that was left out, it is the random-effects
        mean, in which a site counts as far as its score is known.
    new_site : Report or None
        For such sites: the range in which to expect the true score at a new one.
    n_rows, n_events : mapping from subgroup to int
        ``n_events`` is empty unless y has two classes or censored times.

    Examples
    --------
    >>> from skboot import Evaluation
    >>> y, called, sex = [0, 1, 1, 0] * 25, [0, 1, 0, 0] * 25, ["f", "f", "m", "m"] * 25
    >>> by_sex = Evaluation.from_predictions(y, called).subgroups(sex, "accuracy")
    >>> by_sex["m"]["accuracy"].estimate, by_sex.n_events["m"]
    (0.5, 25)
    """

    overall: Report
    new_site: Report | None
    n_rows: Mapping[Label, int]
    n_events: Mapping[Label, int]

    def _name(self, key: Any) -> Any:
        if key not in self._reports:
            raise KeyError(f"No subgroup is named {key!r}. Choose from {list(self)[:20]}.")
        return key

    def ranking(self, metric: str | None = None) -> NoReturn:
        """Subgroups are not ranked.

        Parameters
        ----------
        metric : str, optional

        Raises
        ------
        AttributeError
            Always. Compare two with :meth:`difference`.
        """
        raise AttributeError("Subgroups have no winner. Compare two with difference(a, b).")

    def _wording(self, a: Label, b: Label) -> tuple[str, str]:
        return f"{label_of(a)} minus {label_of(b)}.", "subgroups"

    def _label(self, name: Label) -> str:
        return label_of(name)

    def at_level(self, confidence_level: float) -> Self:
        """The same subgroups at another confidence level, with no new resamples.

        Parameters
        ----------
        confidence_level : float

        Returns
        -------
        Subgroups

        Raises
        ------
        ValueError
            If they were loaded from a dict, which holds the limits of one level.
        """
        moved = super().at_level(confidence_level)
        new_site = self.new_site and self.new_site.at_level(confidence_level)
        return replace(moved, overall=self.overall.at_level(confidence_level), new_site=new_site)

    def _sizes(self, name: Label) -> dict[str, int]:
        return {
            "rows": self.n_rows[name],
            **({"events": self.n_events[name]} if self.n_events else {}),
        }

    def _records(self) -> tuple[list[dict[str, Any]], list[str]]:
        return [
            {"metric": metric, "subgroup": name, **self._sizes(name), **report[metric]._record()}
            for metric in self.overall
            for name, report in self.items()
        ], ["metric", "subgroup"]

    def _fields(self, metric: str) -> Iterator[tuple[Label, Entry]]:
        summaries = {"overall": self.overall, "new_site": self.new_site}
        entries = {key: own.to_dict()[str(metric)] for key, own in summaries.items() if own}
        for name in self:
            yield name, {**self._sizes(name), **deepcopy(entries)}

    def _table(self, metric: str, style: Style) -> Table:
        shown = self._first._shown(metric)
        show = style.numbers(self.overall[shown]._places)
        totals = {"rows": sum(self.n_rows.values())}
        if self.n_events:
            totals["events"] = sum(self.n_events.values())
        lines = [(style.label(OVERALL if self.new_site is None else SUMMARY), totals, self.overall)]
        lines += [] if self.new_site is None else [(style.label(NEW_SITE), {}, self.new_site)]
        lines += [
            (style.label(name, label_of(name)), self._sizes(name), report)
            for name, report in self.items()
        ]
        rows = [
            {
                "subgroup": name,
                **{key: str(sizes.get(key, "")) for key in totals},
                **report[shown]._cells(show),
                "method": "",
                "undefined": "",
            }
            for name, sizes, report in lines
        ]
        return Table(style.label(metric, str(shown)), rows, [])

    def _footer(self, style: Style) -> list[str]:
        return [self.overall.description, *self.overall.notes]


def read_subgroups(stored: Entries) -> Subgroups:
    reports = read_reports(stored, ("rows", "events", "overall", "new_site"))
    first = next(iter(stored.values()))
    overall, new_site = (
        Report.from_dict({metric: entry[key] for metric, entry in first.items() if key in entry})
        for key in ("overall", "new_site")
    )
    entries = [next(iter(each.values())) for each in stored.values()]
    n_rows, n_events = (
        {name: entry[key] for name, entry in zip(reports, entries, strict=True) if key in entry}
        for key in ("rows", "events")
    )
    level = entries[0]["confidence_level"]
    return Subgroups(
        reports, {}, {}, level, {}, overall, new_site or None, n_rows, n_events, _stored=stored
    )
