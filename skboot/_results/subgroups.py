"""Subgroups: a comparison of parts of the rows, which names no winner."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from skboot._results.comparison import Comparison
from skboot._results.interval import Report
from skboot._results.table import Table, json_safe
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
        """Subgroups are not ranked."""
        raise AttributeError("Subgroups have no winner. Compare two with difference(a, b).")

    def _wording(self, a: Label, b: Label) -> tuple[str, str]:
        return f"{label_of(a)} minus {label_of(b)}.", "subgroups"

    def at_level(self, confidence_level: float) -> "Subgroups":
        """The same subgroups at another confidence level, with no new resamples."""
        moved = super().at_level(confidence_level)
        assert isinstance(moved, Subgroups)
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

    def to_dict(self) -> dict[str, dict[str, dict[str, Any]]]:
        """Plain values for JSON, by subgroup and then by metric."""
        plain: dict[str, Any] = {str(name): {} for name in self}
        for record in self._records()[0]:
            name, metric = str(record.pop("subgroup")), str(record.pop("metric"))
            plain[name][metric] = {key: json_safe(value) for key, value in record.items()}
        return plain

    def _table(self, metric: str) -> Table:
        places = self.overall[metric]._places
        totals = {
            "rows": sum(self.n_rows.values()),
            "events": sum(self.n_events.values()) if self.n_events else "",
        }
        lines = [(OVERALL if self.new_site is None else SUMMARY, totals, self.overall)]
        lines += [] if self.new_site is None else [(NEW_SITE, {}, self.new_site)]
        lines += [
            (label_of(name), dict(self._sizes(name)), report) for name, report in self.items()
        ]
        rows = [
            {
                "subgroup": name,
                **{key: str(sizes.get(key, "")) for key in totals},
                **report[metric]._cells(places),
                "method": "",
                "undefined": "",
            }
            for name, sizes, report in lines
        ]
        return Table(str(metric), rows, [])

    def _tables(self) -> list[Table]:
        tables = [self._table(metric) for metric in self.overall]
        tables[-1].notes += [self.overall.description, *self.overall.notes]
        return tables
