"""A folder of several outcomes: an index, and a run directory for each."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from nestfold.errors import InPython, NestfoldError, listing
from nestfold.store.directory import RESUME, check_folder
from nestfold.store.files import read_if_there, write_whole
from nestfold.store.manifest import FORMAT, FORMAT_KEY, MANIFEST, OUTCOMES

_LONGEST = 60
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)?", re.IGNORECASE)  # on Windows


def holds_outcomes(folder: Path) -> bool:
    return (folder / OUTCOMES).is_file()


def begin_outcomes(folder: Path, names: Sequence[str]) -> dict[str, Path]:
    """Each outcome's directory, which is made when its turn comes."""
    if holds_outcomes(folder):
        if set(stored := outcome_folders(folder)) != set(names):
            raise NestfoldError(
                f"{folder} holds a run of other outcomes: {listing(stored)}.",
                "Nothing was overwritten. Choose another folder, or name the same ones to resume.",
            )
        return stored
    if (folder / MANIFEST).exists():
        raise NestfoldError(f"{folder} holds a run of one outcome.", "Choose another folder.")
    check_folder(folder)
    taken, places = set[str](), {}
    for name in names:
        place = re.sub(r"[^\w-]+", "_", name).strip("_")[:_LONGEST]
        while place.casefold() in taken or _RESERVED.fullmatch(place):
            place += f"_{len(taken) + 1}"
        taken.add(place.casefold())
        places[name] = place
    content = json.dumps({FORMAT_KEY: FORMAT, "outcomes": places}, indent=1).encode()
    write_whole({folder / OUTCOMES: content}, then=RESUME)
    return outcome_folders(folder)


def shared_work_folder(own: Path) -> Path:
    """For the work that an outcome shares with others. Its own would forget a crash if reopened."""
    return own.parent.parent / "together" / own.name


def outcome_folders(folder: Path) -> dict[str, Path]:
    if (content := read_if_there(folder / OUTCOMES)) is None:
        one = InPython("nestfold.load", "nestfold report")
        raise NestfoldError(
            f"{folder} is no run of several outcomes: it has no {OUTCOMES}.",
            ("Check the path. Read a run of one outcome with ", one, "."),
        )
    try:
        places = json.loads(content)["outcomes"].items()
        return {name: folder / "outcomes" / Path(place).name for name, place in places}
    except (AttributeError, KeyError, TypeError, ValueError):
        raise NestfoldError(
            f"{folder / OUTCOMES} is damaged.",
            f"Each run in {folder / 'outcomes'} still opens by itself.",
        ) from None
