"""How a job travels to workers. Local ones map its arrays, and so share one copy of the data."""

import io
import mmap
import os
import sys
import tempfile
from contextlib import ExitStack, suppress
from itertools import accumulate
from multiprocessing.reduction import recv_handle, send_handle
from pickle import PickleBuffer, PicklingError
from typing import IO, Any

import cloudpickle
import numpy as np

from nestfold.errors import NestfoldError
from nestfold.execution.task import Workload

if sys.platform == "win32":
    import _winapi
    import msvcrt
    from multiprocessing.reduction import DupHandle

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


class SharedJob:
    """A pickled job, whose arrays go to a temporary file when the first worker asks for them.

    Workers are handed the open file. The system deletes it with its last holder, however that ends.
    """

    def __init__(self, job: Workload) -> None:
        job.before_sending()
        buffers: list[PickleBuffer] = []
        self._pickled = pickle_job(job, buffers)
        self._arrays = [buffer.raw() for buffer in buffers]
        sizes = list(map(len, self._arrays))
        starts = accumulate((size + -size % _ALIGNMENT for size in sizes), initial=0)
        self._spans = [slice(at, at + size) for size, at in zip(sizes, starts, strict=False)]
        self._file: IO[bytes] | None = None

    def send(self, connection: Any, pid: int) -> None:
        """Where the arrays cannot be written, as on a full disk, the worker is sent a copy."""
        if self._file is None and any(self._arrays):
            with suppress(OSError), ExitStack() as unless_written:
                file = unless_written.enter_context(tempfile.TemporaryFile(prefix="nestfold-"))
                self._write_arrays(file)
                unless_written.pop_all()
                self._file = file
        if self._file is None:
            self._write_arrays(copy := io.BytesIO())
            connection.send((self._pickled, self._spans, copy.getvalue()))
            return
        connection.send((self._pickled, self._spans, None))
        if sys.platform == "win32":  # where `send_handle` would not grant reading
            handle = msvcrt.get_osfhandle(self._file.fileno())
            connection.send(DupHandle(handle, _winapi.FILE_GENERIC_READ, pid))
        else:
            send_handle(connection, self._file.fileno(), pid)
            os.set_blocking(connection.fileno(), True)  # a default socket timeout would undo it

    def _write_arrays(self, file: IO[bytes]) -> None:
        for array, span in zip(self._arrays, self._spans, strict=True):
            file.writelines([bytes(span.start - file.tell()), array])
        file.flush()

    def close(self) -> None:
        if self._file:
            self._file.close()


def receive_job(connection: Any) -> Workload:
    """The worker's side of `SharedJob.send`."""
    pickled, spans, copy = connection.recv()
    content = _map_file(recv_handle(connection)) if copy is None else bytearray(copy)
    return unpickle_job(pickled, [memoryview(content)[span] for span in spans])


def _map_file(handle: int) -> mmap.mmap:
    if sys.platform == "win32":
        handle = msvcrt.open_osfhandle(handle, os.O_RDONLY)
    with os.fdopen(handle, "rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
