"""Text that Markdown, LaTeX and HTML show as it is."""

import re
from html import escape

# An underscore inside a word means nothing to Markdown, so roc_auc stays legible in the source.
_MARKDOWN = re.compile(r"[\\`*\[\]|$~^#{}@]|(?<![^\W_])_|_(?![^\W_])")
_LIST_MARKER = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+=:]))")
_LATEX = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    # At the start of a row, these would be read as options of the line break before it.
    **{sign: "{" + sign + "}" for sign in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
}
_NUMBER = re.compile(r"(<?-?(?:inf|[\d.]+))(?:e([-+]\d+))?")


def _one_line(text: str) -> str:
    return " ".join(text.split())


def html_text(text: str) -> str:
    # Notebooks typeset what stands between two dollar signs, unless a tag comes between.
    return escape(text).replace("$", "<span>$</span>")


def markdown_text(text: str) -> str:
    return escape(_MARKDOWN.sub(r"\\\g<0>", _one_line(text)), quote=False)


def markdown_paragraph(text: str) -> str:
    return _LIST_MARKER.sub(r"\1\\", markdown_text(text))


def latex_text(text: str) -> str:
    escaped = "".join(_LATEX.get(sign, sign) for sign in _one_line(text))
    return re.sub(r"([-',])(?=\1)", r"\1{}", escaped)  # doubled, they would merge into one sign


def latex_numbers(cell: str) -> str:
    """Signs, exponents and infinity need math mode."""

    def typeset(match: re.Match[str]) -> str:
        digits, exponent = match.groups()
        if exponent:
            return rf"${digits} \times 10^{{{int(exponent)}}}$"
        return digits if digits[0].isdigit() else "$" + digits.replace("inf", r"\infty") + "$"

    return _NUMBER.sub(typeset, cell)
