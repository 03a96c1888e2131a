"""Cells as text, and the matching of names that people type."""

import re
import unicodedata
from collections.abc import Collection, Hashable, Iterable

import numpy as np

from nestfold.errors import Message, NestfoldError, Option, listing, suggest

# A spreadsheet set to another separator starts a new cell after ; or a tab or line break.
CELL_START = r"(?:^|(?<=[;\t\r\n]))"
FORMULA_AHEAD = r"""(?=['" ]*[-=+@\uff0d\uff1d\uff0b\uff20])"""

_FORMULA_GUARD = re.compile(f"{CELL_START}'{FORMULA_AHEAD}")
_INVISIBLE = re.compile(
    r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]"
)


def as_text(cell: object) -> str:
    """A cell as it reads on screen, without stray spaces or invisible characters."""
    if not isinstance(cell, str):
        # In single precision -99.9 is -99.90000153, which nobody wrote.
        return str(float(str(cell)) if isinstance(cell, np.floating) else cell).removesuffix(".0")
    if cell.isascii() and cell.isprintable() and " " not in cell and "'" not in cell:
        return cell
    visible = _INVISIBLE.sub("", _FORMULA_GUARD.sub("", cell))
    return unicodedata.normalize("NFC", " ".join(visible.split()))


def folded(cell: object) -> str:
    """Text for comparing without regard to case."""
    return as_text(cell).casefold()


class Names:
    """Finds names that were typed in another case or with stray spaces."""

    def __init__(self, known: Iterable[str], owner: str, noun: str = "column") -> None:
        self._known = dict.fromkeys(known)
        self._owner, self._noun = owner, noun
        self._by_case: dict[str, list[str]] = {}
        for name in self._known:
            self._by_case.setdefault(name.casefold(), []).append(name)

    def find(self, typed: str) -> str | None:
        """The name that was meant, or None. An exact match comes first."""
        name = as_text(typed)
        if name in self._known:
            return name
        matches = self._by_case.get(name.casefold(), [])
        if len(matches) > 1:
            raise NestfoldError(
                f"{typed!r} could be any of {listing(matches)} in {self._owner}.",
                "Type it in the same case as the one you mean.",
            )
        return matches[0] if matches else None

    def resolve(self, typed: str, option: Option | None = None, hint: Message = "") -> str:
        """The name that was meant, or an error that suggests one."""
        name = self.find(typed)
        if name is None:
            given = (" (", option, ")") if option else ""
            raise NestfoldError(
                (f"There is no {self._noun} {typed!r}", given, f" in {self._owner}."),
                (suggest(typed, self._known), hint),
            )
        return name


def holds_any(row: Iterable[object], names: Collection[str]) -> bool:
    """Whether a row holds one of the names, in any case."""
    return not set(map(folded, names)).isdisjoint(map(folded, row))


def first_repeat(keys: Iterable[Hashable]) -> tuple[int, int] | None:
    """The two positions of the first key to come a second time."""
    first: dict[Hashable, int] = {}
    pairs = ((first.setdefault(key, place), place) for place, key in enumerate(keys))
    return next((pair for pair in pairs if pair[0] != pair[1]), None)
