"""Paragraphs as they print in a terminal."""

import textwrap
from collections.abc import Iterable

from nestfold.wording import printable


def prose(paragraphs: Iterable[str]) -> str:
    return "\n\n".join(textwrap.fill(printable(text), 88) for text in paragraphs if text)


def p_words(p_value: float) -> str:
    return f"p = {p_value:.3f}" if p_value >= 0.001 else f"p = {p_value:.2g}"
