"""The one way in which a file is written: whole or not at all. This loads no heavy library."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from nestfold.errors import Message, NestfoldError

PARTIAL = ".nestfold-*.partial"

_ROOM = "Make room on that disk"
_IN_THE_WAY = "Move away the file that stands where its folder should be"
_REFUSED = "Allow writing there, or close the program that has it open, such as Excel"
_REMEDIES = {
    errno.ENOSPC: _ROOM,
    errno.EDQUOT: _ROOM,
    errno.EFBIG: "Raise the limit on the size of files",
    errno.EACCES: _REFUSED,
    errno.EPERM: _REFUSED,
    errno.EROFS: "Use a disk that can be written to",
    errno.EISDIR: "Move away the folder of that name",
    errno.ENOTDIR: _IN_THE_WAY,
    errno.EEXIST: _IN_THE_WAY,
    errno.ENAMETOOLONG: "Choose a shorter name",
}


class FileError(NestfoldError, OSError):
    """The system refused a file. Programs may catch it as either kind of error."""


def write_whole(
    files: Mapping[Path, bytes], *, then: Message = "try again.", durable: bool = True
) -> None:
    """Write files that belong together. None is replaced until all are ready beside their places.

    Missing folders are made, and links are followed. `then` ends the remedy of a failure.
    """
    ready: dict[Path, tuple[Path, Path]] = {}
    try:
        for path, content in files.items():
            with writing(path, then):
                if path.is_char_device() or path.is_fifo():  # a stream has no place to take
                    path.write_bytes(content)
                    continue
                target = Path(os.path.realpath(path))
                partial = target.parent / PARTIAL.replace("*", secrets.token_hex(4))
                ready[path] = partial, target
                _prepare(partial, target, content, durable)
        for path in list(ready):
            with writing(path, then):
                Path.replace(*ready[path])
            del ready[path]
    finally:
        for partial, _ in ready.values():
            with suppress(OSError):
                partial.unlink()


def _prepare(partial: Path, target: Path, content: bytes, durable: bool) -> None:
    if target.is_dir():  # which Windows would report as a lack of permission
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
    if replaces := target.exists():
        os.close(os.open(target, os.O_WRONLY))  # fails if it is read-only, or Excel has it open
    elif not target.parent.is_dir():
        target.parent.mkdir(parents=True, exist_ok=True)
    with partial.open("wb") as file:
        if replaces:  # a private file stays private, on file systems that know of such things
            with suppress(OSError):
                shutil.copymode(target, partial)
        file.write(content)
        if durable:
            file.flush()
            os.fsync(file.fileno())


@contextmanager
def writing(name: object, then: Message = "try again.") -> Iterator[None]:
    """Gives a failure to write the file's name, and the remedy for its cause."""
    try:
        yield
    except BrokenPipeError:  # the reader has had enough, which is no fault
        raise
    except OSError as error:
        remedy = _REMEDIES.get(error.errno or 0, "Check the path and its disk")
        cause = f"Could not write {name}: {error.strerror or error}."
        failure = FileError(cause, (remedy, ", then ", then))
        failure.errno = error.errno
        raise failure from error


def read_if_there(path: Path) -> bytes | None:
    """A file's content, or None if there is no file. A refusal to read it is not damage."""
    try:
        return path.read_bytes() if path.is_file() else None
    except OSError as error:
        raise FileError(
            f"Could not read {path}: {error.strerror or error}.",
            "Check that you may read it, and that its disk is sound.",
        ) from error
