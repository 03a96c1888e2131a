"""Tasks in a thread of this process, so that the main thread hears Ctrl-C during compiled code."""

import multiprocessing
import threading
import time
from collections.abc import Callable
from typing import Any

from nestfold.execution.base import Lost
from nestfold.execution.task import ABANDONED_THREADS, Task
from nestfold.store.task_result import TaskResult

_PARTING_SECONDS = 0.5


class ThreadWorker:
    ready = True

    def __init__(self, attempt: Callable[[Task[Any]], TaskResult | Lost]) -> None:
        self._attempt = attempt
        self.connection, self._signal_end = multiprocessing.Pipe(duplex=False)
        self._thread: threading.Thread | None = None
        self._outcome: TaskResult | Lost | BaseException = Lost()
        self.began: float | None = None  # of the task under way
        self.seconds_spent, self.fits_done = 0.0, 0

    def begin(self, task: Task[Any]) -> None:
        self.began = time.perf_counter()
        self._thread = threading.Thread(target=self._work, args=[task, self.began], daemon=True)
        self._thread.start()

    def _work(self, task: Task[Any], began: float) -> None:
        try:
            self._outcome = self._attempt(task)
        except BaseException as error:  # raised again by `poll`
            self._outcome = error
        self.seconds_spent += time.perf_counter() - began
        self.fits_done += task.cost
        self._signal_end.send(None)

    def poll(self) -> TaskResult | Lost | None:
        if not self.connection.poll():
            return None
        self.connection.recv()
        self.began = None
        if isinstance(self._outcome, BaseException):
            raise self._outcome
        return self._outcome

    def close(self) -> None:
        """Nothing stops a thread safely, so a fit under way is left to finish."""
        if self._thread and self._thread.is_alive():
            ABANDONED_THREADS.add(self._thread)
            self._thread.join(_PARTING_SECONDS)
