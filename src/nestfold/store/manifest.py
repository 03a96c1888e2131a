"""What a run directory is a run of, and how another call differs from it."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nestfold.errors import NestfoldError

FORMAT = 1
MANIFEST = "manifest.json"
_MARK = "nestfold_format"

Manifest = dict[str, Any]


def manifest_bytes(manifest: Manifest) -> bytes:
    return json.dumps({_MARK: FORMAT, **manifest}, indent=1).encode()


def read_manifest(folder: Path) -> Manifest:
    try:
        manifest: Manifest = json.loads((folder / MANIFEST).read_bytes())
        version = int(manifest[_MARK])
    except (KeyError, OSError, TypeError, ValueError):
        raise NestfoldError(
            f"{folder} is not a run directory: it has no readable {MANIFEST} of nestfold's.",
            "Check the path. For a new run, choose a new or empty folder.",
        ) from None
    if version > FORMAT:
        raise NestfoldError(
            f"{folder} is in run format {version}, from a newer nestfold. "
            f"This release reads formats up to {FORMAT}.",
            "Upgrade nestfold to open it.",
        )
    return manifest


def refuse_changes(folder: Path, stored: Manifest, wanted: Manifest, *, finished: bool) -> None:
    """Refuse to continue a directory with anything but the call that began it."""
    if opaque := sorted({*stored["unidentified"], *wanted["unidentified"]}):
        raise NestfoldError(
            f"{folder} holds a run, but it cannot be told whether this is the same procedure: "
            f"{', '.join(opaque)} cannot be fingerprinted.",
            "Choose another folder, or read the earlier result with load(). To make runs "
            "resumable, build the procedure from estimators, functions and plain values.",
        )
    wanted = json.loads(json.dumps(wanted))
    changes = [f"the data ({part})" for part in _differing(stored["data"], wanted["data"])]
    for section in ("procedure", "evaluation"):
        changes += _changes(stored[section], wanted[section], section)
    if not changes and stored["splits"] != wanted["splits"]:
        changes.append("the rows of the folds")
    if not finished:  # numbers from two versions of a library must not be mixed
        old, new = (
            {k: v for k, v in m["versions"].items() if k != "nestfold"} for m in (stored, wanted)
        )
        changes += _changes(old, new, "versions")
    if changes:
        rest = f"; and {len(changes) - 5} more" if len(changes) > 5 else ""
        raise NestfoldError(
            f"{folder} holds a different run. What changed: {'; '.join(changes[:5])}{rest}.",
            "Nothing was overwritten. Choose another folder, or undo the change to resume.",
        )


def _differing(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    return [key for key in {**old, **new} if repr(old.get(key)) != repr(new.get(key))]


def _changes(old: Any, new: Any, path: str) -> Iterator[str]:
    if repr(old) == repr(new):
        return
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        for key in _differing(old, new):
            plain = key in ("dict", "list", "tuple")
            yield from _changes(old[key], new[key], path if plain else f"{path}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        named = len(old) == 2 and isinstance(old[0], str) and old[0] == new[0]
        for before, after in zip(old, new, strict=True):
            yield from _changes(before, after, f"{path}.{old[0]}" if named else path)
    else:
        yield f"{path} was {_brief(old)}, is {_brief(new)}"


def _brief(value: Any) -> str:
    while isinstance(value, dict) and len(value) == 1 and value.keys() <= {"dict", "list", "tuple"}:
        [value] = value.values()
    text = json.dumps(value)
    return text if len(text) <= 60 else text[:57] + "..."
