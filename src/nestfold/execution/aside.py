"""Work in a thread of its own, since a thread that is in compiled code does not hear Ctrl-C."""

import ctypes
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

R = TypeVar("R")
_SECONDS = 0.5


def run_aside(work: Callable[[], R], meanwhile: Callable[[], None] = lambda: None) -> R:
    """After Ctrl-C the thread ends by itself, as soon as its compiled code returns."""
    outcomes: SimpleQueue[Any] = SimpleQueue()

    def attempt() -> None:
        try:
            outcomes.put(work())
        except BaseException as error:  # raised again in the thread that waits
            outcomes.put(error)

    thread = threading.Thread(target=attempt, daemon=True)
    try:
        thread.start()
        outcome: R = wait_for(outcomes, meanwhile)
    except BaseException:
        if thread.is_alive():
            ident, reason = ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, reason)
            thread.join(_SECONDS)
        raise
    if isinstance(outcome, BaseException):
        raise outcome
    return outcome


def wait_for(queue: SimpleQueue[R], meanwhile: Callable[[], None] = lambda: None) -> R:
    """The next item. On Windows, Ctrl-C would not end a wait without a limit."""
    while True:
        with suppress(Empty):
            return queue.get(timeout=_SECONDS)
        meanwhile()
