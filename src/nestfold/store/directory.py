"""Opens, locks and fills a run directory."""

import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from nestfold.errors import CALL, InPython, Message, NestfoldError, listing
from nestfold.results import FINAL_SELECTION, Record
from nestfold.store.archive import DAMAGE, pack, to_json, unpack
from nestfold.store.files import PARTIAL, FileError, read_if_there, write_whole, writing
from nestfold.store.ledger import RESULT, place_in_ledger
from nestfold.store.manifest import (
    MANIFEST,
    OUTCOMES,
    Manifest,
    UnreadableManifestError,
    pack_manifest,
    read_manifest,
    refuse_changes,
)
from nestfold.store.model_file import model_files, whole_model
from nestfold.store.record_file import pack_record, read_record
from nestfold.store.task_result import ShortcutUse, TaskResult

RESUME = ("repeat the ", CALL, ". Finished work is kept.")
_LOCK = ".nestfold.lock"
_RUNNING = ".nestfold.running"
_TASKS = "tasks"
_NOBODYS = {_LOCK, f"{MANIFEST}.partial", ".DS_Store", "Thumbs.db", "desktop.ini"}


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
        file = {self._task_path(key): pack(facts, result.arrays)}
        # No fsync: a file torn by a power cut fails its checksum, and costs only that task.
        write_whole(file, then=RESUME, durable=False)

    def _task_path(self, key: str) -> Path:
        return self.folder / _TASKS / f"{key}.npz"

    def finish(self, record: Record, model: bytes | None) -> Record:
        """Write the model, then the result, whose presence marks the run as complete."""
        if earlier := _finished(self.folder):  # its extras stay
            tables = {name: r.table(name) for r in (earlier, record) for name in r.table_names}
            extras = earlier.info.extras | record.info.extras
            info = replace(record.info, extras=extras, ledger=earlier.info.ledger)
            record = replace(record, info=info, _tables=tables)
        record = _with_ledger(self.folder, record, read_manifest(self.folder))
        files = {} if model is None else model_files(self.folder, model)
        write_whole(files | {self.folder / RESULT: pack_record(record)}, then=RESUME)
        return record


def ended_abruptly(folder: Path) -> bool:
    """Whether the last process to run here never cleaned up, or still runs."""
    with _usable(folder):
        return (folder / _RUNNING).exists()


def complete_record(folder: Path, manifest: Manifest, extras: Mapping[str, Any]) -> Record | None:
    """The stored result, if a call would add nothing to it. The folder may be read-only."""
    check_folder(folder)
    record = _finished(folder)
    if record is None:
        return None
    with _telling_damage(folder):
        refuse_changes(folder, stored := read_manifest(folder), manifest, fitting=False)
    record = _with_ledger(folder, record, stored)
    lost_its_model = FINAL_SELECTION.name in record.table_names and whole_model(folder) is None
    held = {name: record.info.extras.get(name) for name in extras}
    return record if to_json(held) == to_json(extras) and not lost_its_model else None


def _finished(folder: Path) -> Record | None:
    try:
        return read_record(folder / RESULT)
    except DAMAGE:
        return None


@contextmanager
def _telling_damage(folder: Path) -> Iterator[None]:
    """Among the other files of a run, a manifest that cannot be read is a damaged one."""
    try:
        yield
    except UnreadableManifestError:
        new = ("repeat the ", CALL, " with a new folder.")
        if _finished(folder):
            read = InPython(f"nestfold.load({str(folder)!r})", f'nestfold report "{folder}"')
            remedy: Message = ("Its result is whole: read it with ", read, ". To fit more, ", new)
        elif (folder / MANIFEST).exists() and any((folder / n).exists() for n in (_LOCK, _TASKS)):
            remedy = ("It holds no result. Restore that file from a copy, or ", new)
        else:
            raise
        raise NestfoldError(_damage_to_manifest(folder), remedy) from None


def _damage_to_manifest(folder: Path) -> str:
    state = "damaged" if (folder / MANIFEST).exists() else "missing"
    return f"{folder / MANIFEST} is {state}, so this run cannot be resumed or added to."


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
            with _telling_damage(folder):
                refuse_changes(folder, read_manifest(folder), manifest, fitting=True)
        else:
            write_whole({folder / MANIFEST: pack_manifest(manifest)}, then=RESUME)
        advice = f"Finished work is kept in {folder}. Repeat the same command or call to resume."
        if unidentified := ", ".join(manifest["unidentified"]):
            advice = f"{unidentified} cannot be fingerprinted, so this run cannot be resumed."
            warnings.warn(advice, stacklevel=8)  # past contextlib, to the caller of evaluate
        with _usable(folder):
            (folder / _TASKS).mkdir(exist_ok=True)
            (folder / _RUNNING).touch()
            for left_by_a_kill in [*folder.glob(PARTIAL), *folder.glob(f"*/{PARTIAL}")]:
                left_by_a_kill.unlink(missing_ok=True)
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
        part = Path(error.filename or folder)
        if folder in part.parents:
            with writing(part, RESUME):
                raise
        raise FileError(
            f"{folder} cannot be used as a run directory: {error.strerror}.",
            "Choose a folder that you can write to, on a disk with room.",
        ) from error


def check_folder(folder: Path) -> None:
    """Refuse what could not become a run directory, without writing anything."""
    with _usable(folder):
        names = {path.name for path in folder.iterdir()} - _NOBODYS if folder.exists() else set()
        names = {name for name in names if not Path(name).match(PARTIAL)}
        begun = (folder / MANIFEST).exists()  # asked second, since a rival may just have begun
    if begun or OUTCOMES in names or (RESULT in names and _finished(folder)):
        with _telling_damage(folder):
            read_manifest(folder)
    elif names:
        raise NestfoldError(
            f"{folder} is no run directory, and holds other files: {listing(sorted(names), 3)}.",
            "Nothing was written. Choose a new or empty folder.",
        )


def manifest_to_read_by(folder: Path, stacklevel: int) -> Manifest | None:
    """None, with a warning, if it is damaged but the result is whole: reading needs no more."""
    with _telling_damage(folder):
        try:
            return read_manifest(folder)
        except UnreadableManifestError:
            if not _finished(folder):
                raise
    warnings.warn(f"{_damage_to_manifest(folder)} Its result is whole.", stacklevel=stacklevel + 1)
    return None


def load_record(folder: Path) -> Record:
    manifest, record = manifest_to_read_by(folder, stacklevel=3), stored_record(folder)
    return _with_ledger(folder, record, manifest) if manifest else record


def stored_record(folder: Path) -> Record:
    """The result as it was written, or an error that says why there is none."""
    try:
        return read_record(folder / RESULT)
    except DAMAGE as error:
        if read_if_there(folder / RESULT) is None:
            raise NestfoldError(
                f"The run in {folder} has not finished: it has no {RESULT}.",
                ("Repeat the ", CALL, " that began it to resume."),
            ) from None
        raise NestfoldError(
            f"{folder / RESULT} is damaged ({error}).",
            ("Repeat the ", CALL, " that made it: the result is rebuilt from the finished tasks."),
        ) from None


def _with_ledger(folder: Path, record: Record, manifest: Manifest) -> Record:
    """Bring the count of procedures up to date. Moving a directory away does not lower it."""
    now = place_in_ledger(folder, manifest)
    ledger = max(now[0], record.info.ledger[0]), max(now[1], record.info.ledger[1])
    return replace(record, info=replace(record.info, ledger=ledger))
