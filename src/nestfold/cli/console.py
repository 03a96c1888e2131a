"""Results go to standard output and all else to standard error, always as plain text."""

import io
import json
import math
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from nestfold.store.files import writing
from nestfold.wording import printable

_TOLD: list[set[str]] = []


def prepare_streams() -> None:
    """A label that the terminal cannot show must not cost the result."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def show(result: object) -> None:
    with writing("to standard output"):
        try:
            print(printable(str(result)), flush=True)
        except OSError:  # Python's last flush would fail again
            with suppress(OSError), Path(os.devnull).open("wb") as nowhere:
                os.dup2(nowhere.fileno(), sys.stdout.fileno())
            raise


def tell(*notices: str) -> None:
    for notice in notices:
        if not any(notice in told for told in _TOLD):
            print(printable(notice), file=sys.stderr, flush=True)
        for told in _TOLD:
            told.add(notice)


@contextmanager
def telling_once() -> Iterator[None]:
    _TOLD.append(set())
    try:
        yield
    finally:
        _TOLD.pop()


def show_json(facts: Mapping[str, Any]) -> None:
    show(json.dumps(_plain(facts), indent=2, allow_nan=False))


def facts_of(thing: object, *names: str) -> dict[str, Any]:
    return {name: getattr(thing, name) for name in names}


def _plain(value: Any) -> Any:
    if hasattr(value, "to_dict"):
        value = value.to_dict("records")
    elif hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, int | str | None) else str(value)
