"""Arrays and JSON in one .npz file, which is read without pickle."""

import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from nestfold.arrays import Array

DAMAGE = (EOFError, KeyError, ValueError, RuntimeError, OSError, zipfile.BadZipFile, zlib.error)


def pack(facts: Any, arrays: Mapping[str, Array]) -> bytes:
    buffer = io.BytesIO()
    header = to_json({"facts": facts, "arrays": list(arrays)}).encode()
    if any(array.dtype.hasobject for array in arrays.values()):
        raise TypeError("object arrays cannot be stored without pickle")
    np.savez(buffer, *arrays.values(), header=np.frombuffer(header, np.uint8))
    return buffer.getvalue()


def unpack(path: Path) -> tuple[Any, dict[str, Array]]:
    """Raises one of DAMAGE for a torn file: the zip format checks every member's CRC."""
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as archive:

        def member(name: str) -> Array:
            # Read whole, since np.load can stop short of the end, where the CRC is checked.
            array: Array = np.load(io.BytesIO(archive.read(f"{name}.npy")), allow_pickle=False)
            return array

        header = json.loads(member("header").tobytes())
        arrays = {name: member(f"arr_{i}") for i, name in enumerate(header["arrays"])}
    return header["facts"], arrays


def to_json(facts: Any) -> str:
    return json.dumps(facts, default=_plain)


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else str(value)
