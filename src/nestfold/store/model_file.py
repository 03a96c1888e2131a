"""model.pkl, and whether it is as it was written, told without unpickling it."""

import hashlib
import pickletools
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from nestfold.store.archive import DAMAGE, unpack
from nestfold.store.files import read_if_there

MODEL = "model.pkl"
FINAL_TASK, PICKLE = "final-model", "pickle"  # the task that holds a copy, and that array
_CHECKSUM = "model.sha256"


def model_files(folder: Path, model: bytes) -> dict[Path, bytes]:
    return {folder / MODEL: model, folder / _CHECKSUM: _checksum(model)}


def whole_model(folder: Path) -> bytes | None:
    """The pickle, unless it is missing or damaged."""
    model = read_if_there(folder / MODEL)
    if model is None:
        return None
    checksum = read_if_there(folder / _CHECKSUM)
    if checksum == _checksum(model):
        return model
    # Release 0.1.0 wrote no checksum, and the checksum may be what is damaged.
    if copies := list(_copies(folder)):
        return model if model in copies else None
    return model if checksum is None and _is_a_pickle(model) else None


def _checksum(model: bytes) -> bytes:
    """As sha256sum writes it."""
    return f"{hashlib.sha256(model).hexdigest()}  {MODEL}\n".encode()


def _copies(folder: Path) -> Iterator[bytes]:
    for path in folder.glob(f"*/{FINAL_TASK}-*.npz"):
        with suppress(*DAMAGE):
            yield unpack(path)[1][PICKLE].tobytes()


def _is_a_pickle(content: bytes) -> bool:
    """Whether its instructions can be listed to the very end. None is carried out."""
    try:
        return max(place or 0 for _, _, place in pickletools.genops(content)) == len(content) - 1
    except ValueError:
        return False
