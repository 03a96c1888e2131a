"""Opens, locks and fills a run directory."""

import json
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from nestfold.errors import CALL, NestfoldError, listing
from nestfold.results import FINAL_SELECTION, Record
from nestfold.store.archive import DAMAGE, PARTIAL, pack, to_json, unpack, write_atomically
from nestfold.store.ledger import RESULT, place_in_ledger
from nestfold.store.manifest import MANIFEST, Manifest, read_manifest, refuse_changes
from nestfold.store.record_file import pack_record, read_record
from nestfold.store.task_result import ShortcutUse, TaskResult

MODEL = "model.pkl"
_LOCK = ".nestfold.lock"
_RUNNING = ".nestfold.running"
_TASKS = "tasks"
_NOBODYS = {_LOCK, MANIFEST + PARTIAL, ".DS_Store", "Thumbs.db", "desktop.ini"}


class RunDirectory:
    """A directory that this process holds the lock of. See `open_directory`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def read_task(self, key: str) -> TaskResult | None:
        """A finished task's result. A missing or damaged file only means that it is run again."""
        try:
            facts, arrays = unpack(self._task_path(key))
        except DAMAGE:
            return None
        failures = [(index, cause) for index, cause in facts["failures"]]
        uses = {ShortcutUse(*use.split("|", 2)): fits for use, fits in facts["shortcuts"].items()}
        return TaskResult(arrays, failures, Counter(facts["warnings"]), Counter(uses))

    def write_task(self, key: str, result: TaskResult) -> None:
        uses = {"|".join(use): fits for use, fits in result.shortcuts.items()}
        facts = {"failures": result.failures, "warnings": result.warnings, "shortcuts": uses}
        # No fsync: a file torn by a power cut fails its checksum, and costs only that task.
        write_atomically(self._task_path(key), pack(facts, result.arrays), durable=False)

    def _task_path(self, key: str) -> Path:
        return self.folder / _TASKS / f"{key}.npz"

    def finish(self, record: Record, model: bytes | None) -> Record:
        """Write the model, then the result, whose presence marks the run as complete."""
        if model is not None:
            write_atomically(self.folder / MODEL, model)
        if earlier := _finished(self.folder):  # its extras stay
            tables = {name: r.table(name) for r in (earlier, record) for name in r.table_names}
            extras = earlier.info.extras | record.info.extras
            info = replace(record.info, extras=extras, ledger=earlier.info.ledger)
            record = replace(record, info=info, _tables=tables)
        record = _with_ledger(self.folder, record)
        write_atomically(self.folder / RESULT, pack_record(record))
        return record


def ended_abruptly(folder: Path) -> bool:
    """Whether the last process to run here never cleaned up, or still runs."""
    with _usable(folder):
        return (folder / _RUNNING).exists()


def complete_record(folder: Path, manifest: Manifest, extras: Mapping[str, Any]) -> Record | None:
    """The stored result, if a call would add nothing to it. The folder may be read-only."""
    record = _finished(folder)
    if record is None:
        return None
    refuse_changes(folder, read_manifest(folder), manifest, fitting=False)
    lost_its_model = FINAL_SELECTION.name in record.table_names and not (folder / MODEL).exists()
    held = {name: record.info.extras.get(name) for name in extras}
    return record if to_json(held) == to_json(extras) and not lost_its_model else None


def _finished(folder: Path) -> Record | None:
    try:
        return load_record(folder)
    except (NestfoldError, OSError):
        return None


@contextmanager
def open_directory(folder: Path, manifest: Manifest) -> Iterator[RunDirectory]:
    """Begin a run in a new or empty folder, or continue the same run."""
    folder = folder.absolute()  # a fit may change the working directory
    check_folder(folder)
    with _usable(folder):
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / _LOCK).acquire(blocking=False)  # freed if its holder dies
    with lock:
        if (folder / MANIFEST).exists():
            refuse_changes(folder, read_manifest(folder), manifest, fitting=True)
        else:
            write_atomically(folder / MANIFEST, json.dumps(manifest, indent=1).encode())
        advice = f"Finished work is kept in {folder}. Repeat the same command or call to resume."
        if unidentified := ", ".join(manifest["unidentified"]):
            advice = f"{unidentified} cannot be fingerprinted, so this run cannot be resumed."
            warnings.warn(advice, stacklevel=6)  # past contextlib, to the caller of evaluate
        with _usable(folder):
            (folder / _TASKS).mkdir(exist_ok=True)
            (folder / _RUNNING).touch()
        try:
            yield RunDirectory(folder)
        except KeyboardInterrupt as interrupt:
            interrupt.add_note(advice)
            raise
        finally:
            with suppress(OSError):
                (folder / _RUNNING).unlink()


@contextmanager
def _usable(folder: Path) -> Iterator[None]:
    try:
        yield
    except Timeout:
        raise NestfoldError(
            f"Another process is running in {folder}.",
            "Wait for it to end, or choose another folder.",
        ) from None
    except OSError as error:
        raise NestfoldError(
            f"{folder} cannot be used as a run directory: {error.strerror}.",
            "Choose a folder that you can write to, on a disk with room.",
        ) from error


def check_folder(folder: Path) -> None:
    """Refuse what could not become a run directory, without writing anything."""
    with _usable(folder):
        names = {path.name for path in folder.iterdir()} - _NOBODYS if folder.exists() else set()
        begun = (folder / MANIFEST).exists()  # asked second, since a rival may just have begun
    if begun:
        read_manifest(folder)
    elif names:
        raise NestfoldError(
            f"{folder} is no run directory, and holds other files: {listing(sorted(names), 3)}.",
            "Nothing was written. Choose a new or empty folder.",
        )


def load_record(folder: Path) -> Record:
    read_manifest(folder)
    if not (folder / RESULT).exists():
        raise NestfoldError(
            f"The run in {folder} has not finished.",
            ("Repeat the ", CALL, " that began it to resume."),
        )
    try:
        record = read_record(folder / RESULT)
    except DAMAGE as error:
        raise NestfoldError(
            f"{folder / RESULT} is damaged ({error}).",
            ("Repeat the ", CALL, " that made it: the result is rebuilt from the finished tasks."),
        ) from None
    return _with_ledger(folder, record)


def _with_ledger(folder: Path, record: Record) -> Record:
    """Bring the count of procedures up to date. Moving a directory away does not lower it."""
    now = place_in_ledger(folder, read_manifest(folder))
    ledger = max(now[0], record.info.ledger[0]), max(now[1], record.info.ledger[1])
    return replace(record, info=replace(record.info, ledger=ledger))
