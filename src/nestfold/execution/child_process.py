"""A child process and the connection to it."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

_GRACE_SECONDS = 1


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
            os.kill(self.pid, signal.SIGKILL)  # loky's processes cannot `kill`
        self._process.join()
        self.connection.close()


def _enter(main: Callable[..., None], *arguments: Any) -> None:
    multiprocessing.current_process().daemon = False  # or it could have no children
    main(*arguments)


def parent_is_alive() -> bool:
    parent: Any = multiprocessing.parent_process()
    # On Windows a parent's id outlasts it. Elsewhere loky gives no handle of the parent.
    return bool(parent.is_alive() if sys.platform == "win32" else os.getppid() == parent.pid)
