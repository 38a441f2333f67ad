"""Tables as aligned text and as HTML."""

import math
from dataclasses import dataclass
from html import escape
from typing import Any

MAX_ROWS = 25


def decimals(*values: float) -> int | None:
    """Decimals that show the width of an interval to two digits; None for scientific form."""
    finite = [value for value in values if math.isfinite(value)] or [0.0]
    size = max(map(abs, finite))
    width = (max(finite) - min(finite)) or size or 1.0
    places = max(1 - math.floor(math.log10(width)), 3 if size < 10 else 0)
    return places if places <= 8 and size < 1e9 else None


def number(value: float, places: int | None) -> str:
    if math.isnan(value):
        return "undefined"
    return f"{value:.4g}" if places is None else f"{value:z.{places}f}"


def p_text(pvalue: float) -> str:
    return "<0.001" if pvalue < 0.001 else number(pvalue, 3)


def level_text(level: float) -> str:
    return f"{100 * level:.10g}%"


def json_safe(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value


@dataclass
class Table:
    title: str
    rows: list[dict[str, str]]
    notes: list[str]

    def _grid(self) -> list[list[str]]:
        """The header and the rows, without empty columns or rows past the limit."""
        shown = self.rows[:MAX_ROWS]
        header = [key for key in (shown[0] if shown else ()) if any(row[key] for row in shown)]
        return [header, *([row[key] for key in header] for row in shown)]

    def _notes(self) -> list[str]:
        hidden = len(self.rows) - MAX_ROWS
        more = [f"... and {hidden} more rows; to_frame() has them all."] if hidden > 0 else []
        return [note for note in more + self.notes if note]

    def text(self) -> str:
        grid = self._grid()
        widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
        grid.insert(1, ["-" * width for width in widths])
        lines = [
            "  ".join(
                cell.ljust(width) if key in _WORDS else cell.rjust(width)
                for key, cell, width in zip(grid[0], row, widths, strict=True)
            ).rstrip()
            for row in grid
        ]
        return "\n".join(line for line in [self.title, *lines, *self._notes()] if line)

    def html(self) -> str:
        header, *body = self._grid()

        def row(cells: list[str], tag: str) -> str:
            sides = ["left" if key in _WORDS else "right" for key in header]
            return "<tr>{}</tr>".format(
                "".join(
                    f'<{tag} style="text-align:{side};padding:2px 8px">{_text(cell)}</{tag}>'
                    for cell, side in zip(cells, sides, strict=True)
                )
            )

        notes = "".join(f"<div><small>{_text(note)}</small></div>" for note in self._notes())
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p>{_text(self.title)}</p><table>'
            f"<thead>{row(header, 'th')}</thead>"
            f"<tbody>{''.join(row(cells, 'td') for cells in body)}</tbody></table>{notes}</div>"
        )


_WORDS = ("name", "model", "subgroup", "method", "verdict")


def _text(text: str) -> str:
    # Notebooks typeset what stands between two dollar signs, unless a tag comes between.
    return escape(text).replace("$", "<span>$</span>")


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

    def to_frame(self) -> Any:
        """The results as a pandas DataFrame."""
        import pandas as pd

        records, index = self._records()
        frame = pd.DataFrame(records)
        return frame.set_index(index) if index and records else frame
