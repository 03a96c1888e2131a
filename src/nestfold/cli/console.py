"""Results go to standard output and all else to standard error, always as plain text."""

import io
import json
import math
import os
import sys
from collections.abc import Mapping
from typing import Any

from nestfold.wording import printable


def prepare_streams() -> None:
    """A label that the terminal cannot show must not cost the result."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def show(result: object) -> None:
    print(printable(str(result)), flush=True)


def tell(*notices: str) -> None:
    for notice in notices:
        print(printable(notice), file=sys.stderr, flush=True)


def show_json(facts: Mapping[str, Any]) -> None:
    print(json.dumps(_plain(facts), indent=2, allow_nan=False), flush=True)


def facts_of(thing: object, *names: str) -> dict[str, Any]:
    return {name: getattr(thing, name) for name in names}


def silence_output() -> None:
    """Keep Python's last flush from failing on a closed pipe."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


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
