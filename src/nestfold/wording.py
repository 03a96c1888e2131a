"""Numbers, counts and users' text, as they appear in sentences."""

import math
import re
import unicodedata
from collections.abc import Iterable


def number(value: float, *, signed: bool = False, like: float | None = None) -> str:
    """Three significant digits, and three decimals near one. `like` lends its precision."""
    if not math.isfinite(value):
        return "undefined"
    size = abs(like if like else value)
    if size and not 1e-5 <= size < 1e9:
        return f"{value:{'+' if signed else ''}.2e}"
    digits = 3 if size == 0 or 0.01 <= size < 10 else max(0, 2 - math.floor(math.log10(size)))
    return f"{value:{'+' if signed else ''}z,.{digits}f}"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def count_range(counts: Iterable[int]) -> str:
    """Such as '24', or '1,200 to 1,350'."""
    ordered = sorted(counts)
    return f"{ordered[0]:,}" + (f" to {ordered[-1]:,}" if ordered[-1] > ordered[0] else "")


def printable(text: str) -> str:
    """Spell out characters that would steer a terminal or reorder the text around them."""
    return "".join(
        char.encode("unicode_escape").decode()
        if char != "\n" and (unicodedata.category(char) in ("Cc", "Cs") or char in _BIDI)
        else char
        for char in text
    )


_BIDI = frozenset(map(chr, [*range(0x202A, 0x202F), *range(0x2066, 0x206A)]))


def one_line(message: str, most: int = 300) -> str:
    text = re.sub(r"\s+", " ", message).strip()
    return text if len(text) <= most else text[: most - 3] + "..."
