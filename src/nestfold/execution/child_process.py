"""A child process that ends with its parent, and the connection to it."""

import ctypes
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from nestfold.execution.base import POLL_SECONDS

_GRACE_SECONDS = 1
_SET_PDEATHSIG = 1  # asks for a signal when the thread that started this process ends


class DiedError(Exception):
    """The child ended before it answered."""


class ChildProcess:
    """Not a pool, which fails every task for one death and restarts large workers unasked."""

    def __init__(
        self, context: Any, main: Callable[..., None], *arguments: Any, **options: Any
    ) -> None:
        """The child calls `main` with its end of the connection, then the arguments."""
        self.connection, theirs = multiprocessing.Pipe()
        with theirs:
            call = main, theirs, *arguments
            self._process = context.Process(target=_enter, args=call, daemon=True, **options)
            self._process.start()
        self.pid = self._process.pid

    def send(self, message: bytes) -> None:
        with suppress(OSError):  # `receive` reports the death
            self.connection.send_bytes(message)

    def receive(self, seconds: float = 0) -> bytes | None:
        """The child's next message, if it comes in time."""
        alive = self._process.is_alive()  # a grandchild may hold the connection open
        with suppress(EOFError, OSError):
            if self.connection.poll(seconds):
                return self.connection.recv_bytes()
            if alive:
                return None
        raise DiedError

    def end(self) -> None:
        self._process.terminate()  # not a kill at once, so that it can end its own child
        self._process.join(_GRACE_SECONDS)
        if self._process.is_alive() and sys.platform != "win32":
            with suppress(ProcessLookupError):  # a host that ignores SIGCHLD has reaped it unseen
                os.kill(self.pid, signal.SIGKILL)  # loky's processes cannot `kill`
        self._process.join()
        self.connection.close()


def _enter(main: Callable[..., None], *arguments: Any) -> None:
    multiprocessing.current_process().daemon = False  # or it could have no children
    # Linux needs no thread for this, and also stops compiled code that holds Python's lock.
    tied = sys.platform == "linux" and not ctypes.CDLL(None).prctl(_SET_PDEATHSIG, signal.SIGKILL)
    if not (tied and _parent_is_alive()):
        threading.Thread(target=_exit_with_parent, daemon=True).start()
    main(*arguments)


def _exit_with_parent() -> None:
    while _parent_is_alive():
        time.sleep(POLL_SECONDS)
    os._exit(1)


def _parent_is_alive() -> bool:
    parent: Any = multiprocessing.parent_process()
    # On Windows a parent's id outlasts it. Elsewhere loky gives no handle of the parent.
    return bool(parent.is_alive() if sys.platform == "win32" else os.getppid() == parent.pid)
