"""Lists as people type them. Commas part the items, but a name or a value may hold one too."""

from collections.abc import Callable, Iterable

from nestfold.errors import Option
from nestfold.tables.cells.raw import RawTable


def parted(typed: str, is_whole: Callable[[str], object]) -> list[str]:
    """The items of a list: the longest that are known to be whole, or else up to the next comma."""
    parts, items = typed.split(","), []
    while parts:
        sizes = (len(parts), *range(min(len(parts) - 1, 5), 1, -1))
        size = next((n for n in sizes if is_whole(",".join(parts[:n]))), 1)
        items.append(",".join(parts[:size]).strip())
        del parts[:size]
    return list(filter(None, items)) or [typed]


def listed_names(raw: RawTable, lists: Iterable[str]) -> list[str]:
    return [name for typed in lists for name in parted(typed, raw.names.find)]


def listed_columns(raw: RawTable, lists: Iterable[str], option: Option) -> tuple[str, ...]:
    return tuple(dict.fromkeys(raw.resolve(name, option) for name in listed_names(raw, lists)))


def column_and_value(raw: RawTable, typed: str) -> tuple[str | None, str]:
    """The two sides of COLUMN=VALUE, either of which may hold =. A bare value has no column."""
    for place in reversed([place for place, char in enumerate(typed) if char == "="]):
        if name := raw.names.find(typed[:place]):
            return name, typed[place + 1 :]
    return None, typed
