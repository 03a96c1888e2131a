"""Paragraphs and headed lines, as they print in a terminal or a notebook."""

import html
import textwrap
from collections.abc import Iterable, Sequence

from nestfold.drawing.parts import Line
from nestfold.wording import printable

WIDE = 96


def prose(paragraphs: Iterable[str], width: int = 88) -> str:
    return "\n\n".join(textwrap.fill(printable(text), width) for text in paragraphs if text)


def as_text(title: str, lines: Sequence[Line]) -> str:
    indent = max(len(heading) for heading, _ in lines) + 2
    rows = [textwrap.fill(printable(title), WIDE), ""]
    for heading, text in lines:
        wrap = textwrap.TextWrapper(WIDE - indent, break_on_hyphens=False).wrap
        wrapped = [part for line in printable(text).split("\n") for part in wrap(line)]
        rows += [
            f"{heading if not index else '':{indent}}{part}" for index, part in enumerate(wrapped)
        ]
    return "\n".join(rows)


def as_html(title: str, lines: Sequence[Line]) -> str:
    cell = 'style="text-align:left;vertical-align:top;white-space:pre-line"'
    rows = "".join(
        f"<tr><th {cell}>{html.escape(heading)}</th><td {cell}>{html.escape(text)}</td></tr>"
        for heading, text in lines
    )
    # These two classes keep Jupyter from reading dollar signs in labels as mathematics.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{html.escape(title)}</b></p>'
        f"<table>{rows}</table></div>"
    )
