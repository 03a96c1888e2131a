"""What a run directory is a run of, and how another call differs from it."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nestfold.design import short_digest
from nestfold.errors import InPython, NestfoldError
from nestfold.store.files import read_if_there

FORMAT = 1
MANIFEST = "manifest.json"
OUTCOMES = "outcomes.json"  # in its place, in a folder of several runs
FORMAT_KEY = "nestfold_format"
_SECTIONS = {
    "started": float,
    "unidentified": list,
    "columns": str,
    **dict.fromkeys(("versions", "data", "splits", "evaluation", "procedure"), dict),
}
_ENTRIES = {
    "data": {"X", "y"},
    "splits": {"description", "outer", "inner"},
    "evaluation": {"seed"},
    "procedure": {"families"},
}
_CHECKSUM = "checksum"  # of the sections in _ENTRIES. Release 0.1.0 wrote none.
_WRAPPERS = ("dict", "list", "tuple", "with", "type")  # keys that would only clutter a message
_ABSENT = "the default"

Manifest = dict[str, Any]


class UnreadableManifestError(NestfoldError):
    """The folder's other files tell whether this is damage, or no run directory."""

    def __init__(self, folder: Path) -> None:
        super().__init__(
            f"{folder} is not a run directory: it has no readable {MANIFEST} of nestfold's.",
            "Check the path. For a new run, choose a new or empty folder.",
        )


def pack_manifest(manifest: Manifest) -> bytes:
    return json.dumps(manifest | {_CHECKSUM: _checksum(manifest)}, indent=1).encode()


def _checksum(manifest: Manifest) -> str:
    return short_digest(json.dumps([manifest[name] for name in _ENTRIES]))


def read_manifest(folder: Path) -> Manifest:
    if (folder / OUTCOMES).is_file():
        raise NestfoldError(
            f"{folder} holds several outcomes, each with a run of its own.",
            (f"Name one of those in {folder / 'outcomes'}", InPython(", or use load_each"), "."),
        )
    unreadable, content = UnreadableManifestError(folder), read_if_there(folder / MANIFEST)
    try:
        manifest: Manifest = json.loads(content or "")
        version = int(manifest[FORMAT_KEY])
    except (KeyError, TypeError, ValueError):
        raise unreadable from None
    if version > FORMAT:
        raise NestfoldError(
            f"{folder} is in run format {version}, from a newer nestfold. "
            f"This release reads formats up to {FORMAT}.",
            "Upgrade nestfold to open it.",
        )
    if not all(isinstance(manifest.get(name), kind) for name, kind in _SECTIONS.items()):
        raise unreadable
    if not all(entries <= manifest[name].keys() for name, entries in _ENTRIES.items()):
        raise unreadable
    return manifest


def refuse_changes(folder: Path, stored: Manifest, wanted: Manifest, *, fitting: bool) -> None:
    """Refuse to continue a directory with anything but the call that began it."""
    if unidentified := sorted({*stored["unidentified"], *wanted["unidentified"]}):
        raise NestfoldError(
            f"{folder} holds a run, but it cannot be told whether this is the same procedure: "
            f"{', '.join(unidentified)} cannot be fingerprinted.",
            (
                "Choose another folder, or read the earlier result with ",
                InPython("load()", "nestfold report"),
                ". To make runs resumable, build the procedure from "
                "estimators, functions and plain values.",
            ),
        )
    wanted = json.loads(json.dumps(wanted))
    changes = [f"the data ({part})" for part in _differing(stored["data"], wanted["data"])]
    before, after = (", ".join(one["procedure"]["families"]) for one in (stored, wanted))
    if before != after:
        changes.append(f"the families were {before}, are {after}")
    # Other data or families bring other pipelines and grids, whose details would bury the cause.
    for section in () if changes else ("procedure", "evaluation"):
        changes += _changes(stored[section], wanted[section], section)
    changes = changes or _fold_changes(stored["splits"], wanted["splits"])
    # Numbers from two versions must not be mixed. A version may also explain another change.
    if fitting or changes:
        old, new = stored["versions"], wanted["versions"]
        shared = [name for name in _differing(old, new) if name in old and name in new]
        changes += [f"{k} was version {old[k]}, is {new[k]}" for k in shared if k != "nestfold"]
    if changes and stored.get(_CHECKSUM) not in (None, _checksum(stored)):
        raise UnreadableManifestError(folder)
    if changes:
        rest = f"; and {len(changes) - 5} more" if len(changes) > 5 else ""
        raise NestfoldError(
            f"{folder} holds a different run. What changed: {'; '.join(changes[:5])}{rest}.",
            "Nothing was overwritten. Choose another folder, or undo the change to resume.",
        )


def _fold_changes(old: dict[str, str], new: dict[str, str]) -> list[str]:
    """The rows decide. Their description is prose, which a later release may reword."""
    differing = _differing(old, new)
    if "outer" in differing and "description" in differing:
        return [f"the outer folds were {old['description']}, are {new['description']}"]
    return [f"the rows of the {level} folds" for level in ("outer", "inner") if level in differing]


def _differing(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    return [key for key in {**old, **new} if repr(old.get(key)) != repr(new.get(key))]


def _changes(old: Any, new: Any, path: str, *, none_is_default: bool = True) -> Iterator[str]:
    """A section's own entries default to None. Deeper down, None may be what the user set."""
    if repr(old) == repr(new):  # == would take 1 for 1.0
        return
    if isinstance(old, dict) and isinstance(new, dict):
        absent = None if none_is_default else _ABSENT
        for key in {**old, **new}:
            place = path if key in _WRAPPERS else f"{path}.{key}"
            before, after = old.get(key, absent), new.get(key, absent)
            yield from _changes(before, after, place, none_is_default=False)
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        named = len(old) == 2 and isinstance(old[0], str) and old[0] == new[0]
        place = f"{path}.{old[0]}" if named else path
        for before, after in zip(old, new, strict=True):
            yield from _changes(before, after, place, none_is_default=False)
    else:
        yield f"{path} was {_brief(old)}, is {_brief(new)}"


def _brief(value: Any) -> str:
    while isinstance(value, dict) and len(value) == 1 and next(iter(value)) in _WRAPPERS:
        [value] = value.values()
    text = _ABSENT if value is _ABSENT else json.dumps(value)
    return text if len(text) <= 60 else text[:57] + "..."
