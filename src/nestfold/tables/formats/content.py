"""A file's bytes, unpacked if they are gzip, and within the size limit."""

import gzip
import io
import zlib
from pathlib import Path

from nestfold.errors import NestfoldError
from nestfold.tables.limits import check_limit

_BEST_COMPRESSION = 1032


def read_bytes(path: Path) -> bytes:
    try:
        check_limit(path.name, path.stat().st_size, "bytes")
        with path.open("rb") as file:
            data = _read_within_limit(file, path.name)
    except OSError as error:
        raise NestfoldError(
            f"Cannot open {str(path)!r}: {error.strerror}.", "Check the file's name and folder."
        ) from error
    if not data.startswith(b"\x1f\x8b"):
        return data
    # gzip ends with its unpacked size, which saves unpacking. It may understate, so count too.
    subject, stated = f"{path.name}, once unpacked,", int.from_bytes(data[-4:], "little")
    if stated <= _BEST_COMPRESSION * len(data):
        remedy = "Save a smaller table. If it should not be that large, the file is cut short."
        check_limit(subject, stated, "bytes", remedy)
    try:
        return _read_within_limit(gzip.open(io.BytesIO(data)), subject)
    except (OSError, EOFError, zlib.error) as error:
        raise NestfoldError(
            f"{path.name} is damaged or cut short ({error}).", "Copy or download it again."
        ) from error


def _read_within_limit(file: io.BufferedIOBase, subject: str) -> bytes:
    data = io.BytesIO()
    while chunk := file.read(1 << 20):
        check_limit(subject, data.tell() + len(chunk), "bytes")
        data.write(chunk)
    return data.getvalue()
