"""A child process that answers calls, and never outlives its parent.

This imports little, so that a child is tied to its parent before its slow imports begin.
"""

import multiprocessing
import os
import shutil
import signal
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import cloudpickle

_PATIENCE = 0.2  # seconds between looks at the other process


class DiedError(Exception):
    """The child ended or ran out of memory before it answered."""


class Child:
    """Not a pool, which fails every task for one death and restarts large workers unasked."""

    def __init__(self, context: Any, scratch: Path | None = None, **options: Any) -> None:
        """If the parent is killed, the child removes the folder `scratch`."""
        self._line, theirs = multiprocessing.Pipe()
        with theirs:
            tie = theirs, os.getpid(), scratch
            self._process = context.Process(target=_serve, args=tie, daemon=True, **options)
            self._process.start()
        self._lock = threading.Lock()  # a process must not be signalled once it is reaped
        self.used = False

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        request = cloudpickle.dumps((function, arguments))
        try:
            self._line.send_bytes(request)
            while not self._line.poll(_PATIENCE):
                with self._lock:  # a grandchild may hold the line open
                    if not self._process.is_alive():
                        raise DiedError
            reply = self._line.recv_bytes()
        except (EOFError, OSError):
            raise DiedError from None
        answer, trace = cloudpickle.loads(reply)
        if isinstance(answer, MemoryError):
            raise DiedError
        if trace:
            raise answer from RuntimeError(f"in a worker process\n{trace}")
        return answer

    def end(self) -> None:
        """Safe from any thread. A call that is under way raises DiedError."""
        with self._lock:
            if self._process.is_alive():
                os.kill(self._process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
            self._process.join()


def _serve(line: Any, parent: int, scratch: Path | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's business
    multiprocessing.current_process().daemon = False  # or it could have no children

    def leave() -> None:
        if scratch:
            shutil.rmtree(scratch, ignore_errors=True)
        os._exit(1)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_PATIENCE)
        leave()

    threading.Thread(target=watch, daemon=True).start()
    with suppress(EOFError, OSError):
        while True:
            reply = _answer(line.recv_bytes())
            print(end="", flush=True)  # what a fit printed, since this process ends by a kill
            line.send_bytes(reply)
    leave()


def _answer(request: bytes) -> bytes:
    try:
        function, arguments = cloudpickle.loads(request)
        return bytes(cloudpickle.dumps((function(*arguments), "")))
    except Exception as error:
        return bytes(cloudpickle.dumps((error, traceback.format_exc())))
