"""Arrays and JSON in one .npz file, written whole or not at all, and read without pickle."""

import io
import json
import os
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from nestfold.arrays import Array
from nestfold.errors import NestfoldError

PARTIAL = ".partial"
DAMAGE = (EOFError, KeyError, ValueError, NotImplementedError, zipfile.BadZipFile, OSError)


def write_atomically(path: Path, content: bytes, *, durable: bool = True) -> None:
    """Only one process writes to a directory, so one name serves for the partial file."""
    partial = path.with_name(path.name + PARTIAL)
    try:
        with partial.open("wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise NestfoldError(
            f"Could not write {path}: {error.strerror}.",
            "Make room or allow writing there, then repeat the call. Finished work is kept.",
        ) from error


def pack(facts: Any, arrays: Mapping[str, Array]) -> bytes:
    buffer = io.BytesIO()
    header = json.dumps({"facts": facts, "arrays": list(arrays)}, default=_plain).encode()
    if any(array.dtype.hasobject for array in arrays.values()):
        raise TypeError("object arrays cannot be stored without pickle")
    np.savez(buffer, *arrays.values(), header=np.frombuffer(header, np.uint8))
    return buffer.getvalue()


def unpack(path: Path) -> tuple[Any, dict[str, Array]]:
    """Raises one of DAMAGE for a torn file: the zip format checks every member's CRC."""
    with np.load(io.BytesIO(path.read_bytes()), allow_pickle=False) as archive:
        header = json.loads(archive["header"].tobytes())
        arrays = {name: archive[f"arr_{i}"] for i, name in enumerate(header["arrays"])}
    return header["facts"], arrays


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else str(value)
