"""How results print and export."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from skboot._checks import check_count
from skboot._results.table import Format, Table, fixed, number
from skboot._typing import Label

if TYPE_CHECKING:
    import pandas as pd

    from skboot._api.evaluation import Evaluation


@dataclass(frozen=True)
class Style:
    """The reader's choices for a table."""

    digits: int | None = None
    labels: Mapping[Label, str] = field(default_factory=dict)

    def numbers(self, places: int) -> Format:
        if self.digits is None:
            return partial(number, places=places)
        return partial(fixed, places=self.digits)

    def label(self, key: Label, shown: str | None = None) -> str:
        """For a ``key`` that is otherwise ``shown`` under another name, either finds a label."""
        shown = str(key) if shown is None else shown
        return str(self.labels.get(shown, self.labels.get(key, shown)))


class Tabular:
    """Prints and displays through ``_tables``."""

    def _tables(self) -> list[Table]:
        raise NotImplementedError

    def _records(self) -> tuple[list[dict[str, Any]], list[str]]:
        """The rows of ``to_frame``, and the columns that index them."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n\n".join(table.text() for table in self._tables())

    def _repr_html_(self) -> str:
        return "".join(table.html() for table in self._tables())

    def to_frame(self) -> "pd.DataFrame":
        """The results as a table of numbers. Needs pandas.

        Returns
        -------
        DataFrame
            With every row, unrounded.
        """
        import pandas as pd

        records, index = self._records()
        frame = pd.DataFrame(records)
        return frame.set_index(index) if index and records else frame


@dataclass(frozen=True, repr=False, eq=False)
class Evaluated(Tabular):
    """A result that goes into a document. It never takes its evaluation's private rows along."""

    evaluation: "Evaluation | None" = field(default=None, kw_only=True)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "evaluation": None}

    def _styled(self, style: Style) -> list[Table]:
        raise NotImplementedError

    def _tables(self) -> list[Table]:
        return self._styled(Style())

    def _exported(self, digits: int | None, labels: Mapping[Any, str] | None) -> list[Table]:
        if digits is not None:
            digits = check_count("digits", digits, 0)
        if not isinstance(labels, Mapping | None):
            raise TypeError(
                f"labels must map names to their text, got {labels!r:.60}. "
                "Pass a dict, as in {'roc_auc': 'AUC'}."
            )
        return self._styled(Style(digits, labels or {}))

    def to_markdown(
        self, *, digits: int | None = None, labels: Mapping[Any, str] | None = None
    ) -> str:
        """The table in Markdown, with every row, the description and the notes.

        Parameters
        ----------
        digits : int, optional
            Decimals of the estimates and limits. By default, enough to show an interval's width.
        labels : mapping from name to str, optional
            Text to show for a metric, a model or a subgroup. Names that are not in the table are
            ignored, so one mapping serves a whole paper. Names and labels are escaped.

        Returns
        -------
        str
        """
        return "\n\n".join(table.markdown() for table in self._exported(digits, labels))

    def to_latex(
        self, *, digits: int | None = None, labels: Mapping[Any, str] | None = None
    ) -> str:
        """The table in LaTeX, with every row, the description and the notes.

        Parameters
        ----------
        digits, labels
            As in :meth:`to_markdown`.

        Returns
        -------
        str
            Paragraphs around a ``tabular``, which needs no package.
        """
        return "\n\n".join(table.latex() for table in self._exported(digits, labels))
