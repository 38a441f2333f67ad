"""Report: intervals by name."""

import math
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer_names

from skboot._inference.monotone import Function, applied
from skboot._results.interval import Interval
from skboot._results.methods import of_intervals
from skboot._results.stored import Entry, check_shape, key_field, read_key, text_keys
from skboot._results.table import MAX_ROWS, Table
from skboot._results.tabular import Evaluated, Style
from skboot._typing import Label

NEGATED = "neg_"
_OWN_FIELDS = ("description", "notes", "design", "skboot_version", "key", "loss", "show_loss")
_UNVERSIONED = "0.1.0"  # the release whose dicts name no version


def _running_version() -> str:
    from skboot import __version__  # which is set after the package's imports

    return __version__


@dataclass(frozen=True, repr=False, eq=False)
class Report(Evaluated, Mapping[Any, Interval]):
    """A mapping from name to :class:`Interval`.

    A negated loss also answers to its plain name, with positive values: ``report["brier_score"]``
    for the key "neg_brier_score". If no metrics were named, tables show it that way.

    Attributes
    ----------
    description : str
        What the intervals are for.
    notes : tuple of str
        What a reader should know about how they were made.
    evaluation : Evaluation or None
        The predictions behind it, for further questions. Pickles and dicts leave it out.

    See Also
    --------
    Comparison : The reports of several models.

    Examples
    --------
    >>> from skboot import bootstrap_predictions
    >>> y, called = [1, 1, 1, 0] * 15, [1] * 60
    >>> report = bootstrap_predictions(y, called, metrics="accuracy", random_state=0)
    >>> print(report.to_markdown(digits=2, labels={"accuracy": "Accuracy"}).split("\\n\\n")[1])
    | name     | estimate |       95% CI |   SE | method   |
    | :------- | -------: | -----------: | ---: | :------- |
    | Accuracy |     0.75 | [0.63, 0.85] | 0.05 | jeffreys |
    >>> Report.from_dict(report.to_dict()).methods_text() == report.methods_text()
    True
    """

    _intervals: dict[Any, Interval]
    description: str
    notes: tuple[str, ...] = ()
    _design: str = ""  # how it was made, in sentences that hold at any level
    _losses: Mapping[Any, bool] = field(default_factory=dict)  # neg_ keys: whether shown positive
    _version: str = field(default_factory=_running_version)
    _stored: dict[Any, Entry] | None = None  # of a loaded report

    def _key(self, name: Any) -> Any:
        if name in self._intervals:
            return name
        if isinstance(name, str) and NEGATED + name in self._losses:
            return NEGATED + name
        raise KeyError(f"No result is named {name!r}. Choose from {list(self)[:20]}.")

    def __getitem__(self, name: Any) -> Interval:
        interval = self._intervals[self._key(name)]
        return interval if name in self else interval.transform(np.negative)

    def __contains__(self, name: object) -> bool:
        return name in self._intervals

    def __iter__(self) -> Iterator[Any]:
        return iter(self._intervals)

    def __len__(self) -> int:
        return len(self._intervals)

    def _shown(self, key: Label) -> Label:
        """The name under which tables show a key, and which gives the interval that they show."""
        return str(key).removeprefix(NEGATED) if self._losses.get(key) else key

    def at_level(self, confidence_level: float) -> "Report":
        """The same report at another confidence level, with no new resamples.

        Parameters
        ----------
        confidence_level : float

        Returns
        -------
        Report

        Raises
        ------
        ValueError
            If it was loaded from a dict, which holds the limits of one level.
        """
        moved = {name: each.at_level(confidence_level) for name, each in self.items()}
        return replace(self, _intervals=moved)

    def transform(self, function: Callable[[float], float]) -> "Report":
        """Every interval on another scale, such as odds ratios or percentages.

        Parameters
        ----------
        function : callable
            As in :meth:`Interval.transform`. Under a ``neg_`` key it gets the negative values.

        Returns
        -------
        Report
            With the same keys, and a note of the transformation.

        Raises
        ------
        ValueError
            If the function turns, or is undefined, within an interval.
        """
        moved = {}
        for name, each in self.items():
            try:
                moved[name] = each.transform(function)
            except ValueError as error:
                raise ValueError(f"For {name!r}, {error}") from None
        called = getattr(function, "__name__", "")
        called = called if called.isidentifier() else "a monotone function"
        note = f"Estimates and limits were transformed by {called}."
        return replace(
            self,
            _intervals=moved,
            notes=(*self.notes, note),
            _design=f"{self._design} {note}".strip(),
            _losses={k: shown for k, shown in self._losses.items() if _is_odd(function, self[k])},
            _stored=None,
        )

    def methods_text(self) -> str:
        """A paragraph for a methods section, true to the call that made this report.

        Returns
        -------
        str
            The design, the resampling, the method and the level of each interval, any failed
            fits, the test of a difference, and skboot's version. The model is yours to describe.
        """
        shown = {str(name): self[name] for name in map(self._shown, self)}
        software = f"The analysis used skboot {self._version}."
        opening = self._design or self.description
        return " ".join(filter(None, [opening, *of_intervals(shown), software]))

    def to_dict(self, distribution: bool | None = None) -> dict[str, dict[str, Any]]:
        """Plain values for JSON, which :meth:`from_dict` opens.

        Parameters
        ----------
        distribution : bool, optional
            As in :meth:`Interval.to_dict`.

        Returns
        -------
        dict
            From each name, as text, to its :meth:`Interval.to_dict`. Each entry also holds the
            "description", the "notes", the "design" and the "skboot_version".
        """
        return {
            text: {**self[name].to_dict(distribution), **self._fields(name)}
            for name, text in text_keys(self).items()
        }

    def _fields(self, name: Label) -> Entry:
        if self._stored is not None:
            return deepcopy(self._stored[name])
        fields = {
            "description": self.description,
            "notes": list(self.notes),
            "design": self._design,
            "skboot_version": self._version,
            **key_field("key", name),
        }
        if name in self._losses:
            fields |= {"loss": str(name).removeprefix(NEGATED), "show_loss": self._losses[name]}
        return fields

    @classmethod
    def from_dict(cls, stored: Mapping[str, Mapping[str, Any]]) -> "Report":
        """Open what :meth:`to_dict` wrote, in this release or an earlier one.

        Parameters
        ----------
        stored : dict

        Returns
        -------
        Report
            It prints, exports and transforms as before, but has no other confidence level.
        """
        check_shape(stored, "Report")
        intervals, losses, fields = {}, {}, {}
        for text, entry in stored.items():
            name = read_key(entry.get("key", text))
            own, rest = split_entry(entry, _OWN_FIELDS)
            fields[name], intervals[name] = own, Interval.from_dict(rest)
            if "loss" in own or ("skboot_version" not in own and _is_scorer_of_loss(name, stored)):
                losses[name] = own.get("show_loss", False)
        first = next(iter(fields.values()), {})
        return cls(
            intervals,
            first.get("description", ""),
            tuple(first.get("notes", ())),
            first.get("design", ""),
            losses,
            first.get("skboot_version", _UNVERSIONED if stored else _running_version()),
            fields,
        )

    def _records(self) -> tuple[list[dict[str, Any]], list[str]]:
        return [{"name": name, **each._record()} for name, each in self.items()], ["name"]

    def _row(self, key: Label, style: Style) -> dict[str, str]:
        name = self._shown(key)
        interval = self[name]
        cells = interval._cells(style.numbers(interval._places))
        return {"name": style.label(key, str(name)), **cells}

    def _styled(self, style: Style) -> list[Table]:
        return [Table(self.description, [self._row(key, style) for key in self], list(self.notes))]

    def _tables(self) -> list[Table]:
        keys = list(self)
        if len(keys) > MAX_ROWS:  # features that no fit selects must not crowd out the others
            keys.sort(key=lambda key: self[key].low == self[key].high == 0)
        rows = [self._row(key, Style()) for key in keys]
        return [Table(self.description, rows, list(self.notes))]


def split_entry(entry: Mapping[str, Any], keys: tuple[str, ...]) -> tuple[Entry, Entry]:
    """The fields with these keys, and the others."""
    own = {key: deepcopy(entry[key]) for key in keys if key in entry}
    return own, {key: value for key, value in entry.items() if key not in keys}


def _is_scorer_of_loss(name: Label, names: Mapping[str, Any]) -> bool:
    if not str(name).startswith(NEGATED):
        return False
    return name in get_scorer_names() and str(name).removeprefix(NEGATED) not in names


def _is_odd(function: Function, interval: Interval) -> bool:
    """Whether a negated loss is still the negative of the transformed loss, as in percent."""
    ends = interval.low, interval.estimate, interval.high
    values = np.array([each for each in ends if math.isfinite(each)])
    return bool(np.allclose(applied(function, -values), -applied(function, values), 1e-12, 0))
