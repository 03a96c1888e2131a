"""One local worker process, whose death costs only the task that it holds."""

import multiprocessing
import sys
import threading
import warnings
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path
from typing import Any

from joblib.externals.loky.backend import get_context

from nestfold.errors import NestfoldError
from nestfold.execution.base import Lost
from nestfold.execution.child import Child, DiedError
from nestfold.execution.parcel import Parcel
from nestfold.execution.task import Task, Workload, run_task
from nestfold.store.task_result import TaskResult

_MOST_STARTS = 3
_FORKS_SAFELY = sys.platform == "linux"
_ONE_THREAD = {
    f"{library}_THREADS": "1"
    for library in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "BLIS_NUM", "VECLIB_MAXIMUM")
}

# In the worker:
_job: Workload
_fork: Child | None = None


class Worker:
    """It serves one job only: a process kept from an earlier call could hold outdated code.

    Once deaths are expected, the process fits nothing itself. Its forks do, which are as fresh
    as it is and cost no imports.
    """

    def __init__(self, parcel: Parcel, scratch: Path | None, *, expects_deaths: bool) -> None:
        self._parcel, self._scratch, self.expects_deaths = parcel, scratch, expects_deaths
        self._child: Child | None = None
        self._closed = False
        self._lock = threading.Lock()  # `close` comes from another thread

    def start(self) -> Child:
        """A process with the job loaded, so that no task is blamed for a death before it."""
        for _ in range(_MOST_STARTS):
            with self._lock:
                if self._closed:
                    raise CancelledError
                if self._child:
                    return self._child
                # Unlike "spawn", loky does not run the user's script again.
                child = self._child = Child(get_context("loky"), self._scratch, env=_ONE_THREAD)
            with suppress(DiedError):
                child.call(_load, self._parcel)
                return child
            self._end_process()
        raise NestfoldError(
            f"A worker process died {_MOST_STARTS} times while loading the data and the procedure.",
            "Use fewer workers or more memory. A run directory keeps the finished work.",
        )

    def run(self, task: Task[Any]) -> TaskResult | Lost:
        child, forks = self.start(), self.expects_deaths and _FORKS_SAFELY
        fresh, child.used = not (child.used or forks), True
        try:
            outcome: TaskResult | Lost = child.call(_work_in_fork if forks else _work, task)
        except DiedError:
            self._end_process()
            self.expects_deaths = True
            return Lost(fresh)
        return outcome

    def _end_process(self) -> None:
        with self._lock:
            if self._child:
                self._child.end()
            self._child = None

    def close(self) -> None:
        self._closed = True
        self._end_process()


def _load(parcel: Parcel) -> None:
    global _job
    _job = parcel.open()


def _work(task: Task[Any]) -> TaskResult:
    return run_task(task, _job)


def _work_in_fork(task: Task[Any]) -> TaskResult | Lost:
    global _fork
    # Python warns of forking beside a thread. The only one here sleeps, and holds no lock.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        fork = _fork = _fork or Child(multiprocessing.get_context("fork"))
    fresh, fork.used = not fork.used, True
    try:
        result: TaskResult = fork.call(_work, task)
    except DiedError:
        fork.end()
        _fork = None
        return Lost(fresh)
    return result
