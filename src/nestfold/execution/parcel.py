"""A job packed for local workers, which map its arrays and so share one copy of the data."""

import io
import mmap
from dataclasses import dataclass
from pathlib import Path
from pickle import PickleBuffer, PicklingError
from typing import Any

import cloudpickle
import numpy as np

from nestfold.errors import NestfoldError
from nestfold.execution.task import Workload

_ALIGNMENT = 64


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if type(value) is np.ndarray and not value.flags.forc:  # NumPy would put it in the pickle
            return value.copy(order="K").__reduce_ex__(5)
        return super().reducer_override(value)


def pickle_job(job: Workload, buffers: list[PickleBuffer] | None = None) -> bytes:
    """The content of arrays goes to `buffers`, if given."""
    file = io.BytesIO()
    try:
        _Pickler(file, 5, buffer_callback=None if buffers is None else buffers.append).dump(job)
    except (PicklingError, TypeError) as error:
        raise NestfoldError(
            f"The procedure cannot be sent to worker processes: {error}.",
            "Remove open files, locks and the like from its estimators, or run without workers.",
        ) from error
    return file.getvalue()


def unpickle_job(pickled: bytes, buffers: Any = None) -> Workload:
    try:
        job: Workload = cloudpickle.loads(pickled, buffers=buffers)
    except (AttributeError, ImportError) as error:
        raise NestfoldError(
            f"A worker could not load the procedure: {error}.",
            "Make the same packages and modules importable there, or run without workers.",
        ) from error
    return job


@dataclass(frozen=True)
class Parcel:
    pickled: bytes
    spans: list[slice]
    content: Path | bytearray

    def open(self) -> Workload:
        content: Any = self.content
        if isinstance(content, Path):
            with content.open("rb") as file:
                content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
        return unpickle_job(self.pickled, [memoryview(content)[span] for span in self.spans])


def make_parcel(pickled: bytes, buffers: list[PickleBuffer], folder: Path | None) -> Parcel:
    """Where the arrays cannot be written, as on a full disk, each worker is sent a copy."""
    pieces: list[Any] = []
    spans, start = [], 0
    for view in map(PickleBuffer.raw, buffers):
        pieces += [view, bytes(-len(view) % _ALIGNMENT)]
        spans.append(slice(start, start + len(view)))
        start += len(view) + len(pieces[-1])
    if folder is not None and start:
        path = folder / "arrays"
        try:
            with path.open("wb") as file:
                file.writelines(pieces)
            return Parcel(pickled, spans, path)
        except OSError:
            path.unlink(missing_ok=True)
    return Parcel(pickled, spans, bytearray().join(pieces))
