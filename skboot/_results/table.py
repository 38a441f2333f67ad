"""Numbers as text, and tables as aligned text, HTML, Markdown and LaTeX."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass

from skboot._results import markup
from skboot._typing import Label

LOPSIDED = 20  # an interval so many times as wide as its estimate would round that away
MOST_PLACES = 6  # past this, zeros are harder to count than an exponent is to read
LARGEST_PLAIN = 1e12  # likewise before the point
ROUNDING = 1e-13  # a smaller relative gap is the arithmetic's, and not the data's
MAX_ROWS = 25
_WORDS = ("name", "model", "subgroup", "method", "verdict")  # the columns that hold no numbers

Format = Callable[[float], str]
Grid = list[list[str]]


def decimals(low: float, estimate: float, high: float) -> int:
    """Decimals that show the width of an interval to two digits; negative for huge numbers."""
    finite = [value for value in (low, estimate, high) if math.isfinite(value)] or [0.0]
    size = max(map(abs, finite))
    width = max(finite) - min(finite)
    if width <= ROUNDING * size or math.isinf(width):
        width = size or 1.0
    gaps = [abs(limit - estimate) for limit in (low, high)]
    nearest = min((gap for gap in gaps if gap > ROUNDING * width), default=math.inf)
    if (scale := max(nearest, abs(estimate))) < width / LOPSIDED:
        width, size = scale / 10, max(scale, 10)
    places = 1 - math.floor(math.log10(width))
    if size >= LARGEST_PLAIN:
        return places
    return max(places, 3 if size < 10 else 0)


def number(value: float, places: int) -> str:
    """Rounded to ``places`` decimals, with an exponent where that is easier to read."""
    if not math.isfinite(value):
        return fixed(value, 0)
    if places < 0 or (places > MOST_PLACES and abs(value) < 1e-3):
        if value == 0:
            return "0"
        digits = math.floor(math.log10(abs(value))) + places
        return f"{value:.{min(max(digits, 1), 15)}e}"
    if abs(value) >= LARGEST_PLAIN * 1e4:  # a float has no decimals left
        return f"{value:.2e}"
    return fixed(value, places)


def fixed(value: float, places: int) -> str:
    return "undefined" if math.isnan(value) else f"{value:z.{places}f}"


def p_text(pvalue: float) -> str:
    return "<0.001" if pvalue < 0.001 else fixed(pvalue, 3)


def level_text(level: float) -> str:
    return f"{100 * level:.10g}%"


@dataclass
class Table:
    title: str
    rows: list[dict[str, str]]
    notes: list[str]

    def _grid(self, limit: int | None = None) -> Grid:
        """The header and the rows, without empty columns or rows past the limit."""
        shown = self.rows[:limit]
        keys = dict.fromkeys(key for row in shown for key in row)
        header = [key for key in keys if any(row.get(key) for row in shown)]
        return [header, *([row.get(key, "") for key in header] for row in shown)]

    def _notes(self) -> list[str]:
        hidden = len(self.rows) - MAX_ROWS
        more = [f"... and {hidden} more rows; to_frame() has them all."] if hidden > 0 else []
        return [note for note in more + self.notes if note]

    def text(self) -> str:
        grid = self._grid(MAX_ROWS)
        header, *body = _padded(grid, grid[0])
        rule = ["-" * len(cell) for cell in header]
        lines = ["  ".join(row).rstrip() for row in (header, rule, *body)]
        return "\n".join(line for line in [self.title, *lines, *self._notes()] if line)

    def html(self) -> str:
        header, *body = self._grid(MAX_ROWS)
        text = markup.html_text

        def row(cells: list[str], tag: str) -> str:
            sides = ["left" if key in _WORDS else "right" for key in header]
            return "<tr>{}</tr>".format(
                "".join(
                    f'<{tag} style="text-align:{side};padding:2px 8px">{text(cell)}</{tag}>'
                    for cell, side in zip(cells, sides, strict=True)
                )
            )

        notes = "".join(f"<div><small>{text(note)}</small></div>" for note in self._notes())
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p>{text(self.title)}</p><table>'
            f"<thead>{row(header, 'th')}</thead>"
            f"<tbody>{''.join(row(cells, 'td') for cells in body)}</tbody></table>{notes}</div>"
        )

    def markdown(self) -> str:
        keys, (header, *body) = self._escaped(markup.markdown_text, str)
        dashes = ["-" * max(len(cell) - 1, 2) for cell in header]
        rule = [f":{d}" if key in _WORDS else f"{d}:" for key, d in zip(keys, dashes, strict=True)]
        lines = [f"| {' | '.join(row)} |" for row in (header, rule, *body)]
        return self._framed(lines, markup.markdown_paragraph)

    def latex(self) -> str:
        keys, grid = self._escaped(markup.latex_text, markup.latex_numbers)
        header, *body = (" & ".join(row) + r" \\" for row in grid)
        sides = "".join("l" if key in _WORDS else "r" for key in keys)
        lines = [rf"\begin{{tabular}}{{{sides}}}", r"\hline", header, r"\hline", *body]
        return self._framed([*lines, r"\hline", r"\end{tabular}"], markup.latex_text)

    def _escaped(
        self, words: Callable[[str], str], numbers: Callable[[str], str]
    ) -> tuple[list[str], Grid]:
        """The columns' keys, and the header with all the rows."""
        keys, *body = self._grid()
        escapes = [words if key in _WORDS else numbers for key in keys]
        body = [[escape(cell) for escape, cell in zip(escapes, row, strict=True)] for row in body]
        return keys, _padded([list(map(words, keys)), *body], keys)

    def _framed(self, lines: list[str], escape: Callable[[str], str]) -> str:
        table = "\n".join(lines) if self.rows else ""
        return "\n\n".join(filter(None, [escape(self.title), table, *map(escape, self.notes)]))


def _padded(grid: Grid, keys: list[str]) -> Grid:
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    return [
        [
            cell.ljust(width) if key in _WORDS else cell.rjust(width)
            for key, cell, width in zip(keys, row, widths, strict=True)
        ]
        for row in grid
    ]


def listed(names: Collection[Label], most: int = 10) -> str:
    """Names in a sentence."""
    words = [str(name) for name in names]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
