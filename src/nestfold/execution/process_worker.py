"""A worker process as its parent sees it. Its death costs only the task that it holds."""

import multiprocessing
from contextlib import suppress
from typing import Any

import cloudpickle
from joblib.externals.loky.backend import get_context

from nestfold.errors import NestfoldError
from nestfold.execution.base import Lost
from nestfold.execution.child_process import ChildProcess, DiedError
from nestfold.execution.shared_job import SharedJob
from nestfold.execution.task import Task
from nestfold.execution.worker_main import serve
from nestfold.own_process import ONE_THREAD, can_fork
from nestfold.store.task_result import TaskResult

_MOST_STARTS = 3


class ProcessWorker:
    """It serves one job only: a process kept from an earlier call could hold outdated code."""

    def __init__(self, job: SharedJob) -> None:
        self._job, self._failed_starts = job, 0
        self._start()

    def _start(self) -> None:
        self.ready = False  # until the job is loaded, so that no task is blamed for that
        self._fresh = True
        if can_fork():  # which has the imports already
            self._child = ChildProcess(multiprocessing.get_context("fork"), serve)
        else:  # unlike "spawn", loky does not run the user's script again
            self._child = ChildProcess(get_context("loky"), serve, env=ONE_THREAD)
        self.connection = self._child.connection

    def begin(self, task: Task[Any]) -> None:
        self._child.send(cloudpickle.dumps(task))

    def poll(self) -> TaskResult | Lost | None:
        """Act on the worker's next message, if any. Gives the task's outcome once there is one."""
        try:
            message = self._child.receive()
        except DiedError:
            return self._restart()
        match message and cloudpickle.loads(message):
            case "started":  # sent earlier, the job would block this process during the imports
                with suppress(OSError):  # the next poll finds it dead
                    self._job.send(self.connection, self._child.pid)
            case "ready":
                self.ready, self._failed_starts = True, 0
            case (Exception() as error, trace):
                raise error from RuntimeError(f"in a worker process\n{trace}")
            case Lost():  # a fork died, and the next task gets a new one
                lost, self._fresh = Lost(self._fresh), True
                return lost
            case TaskResult() as result:
                self._fresh = False
                return result
        return None

    def _restart(self) -> Lost:
        self.close()
        self._failed_starts += not self.ready
        if self._failed_starts == _MOST_STARTS:
            raise NestfoldError(
                f"A worker process died {_MOST_STARTS} times "
                "while loading the data and the procedure.",
                "Use fewer workers or more memory. A run directory keeps the finished work.",
            )
        lost = Lost(self._fresh)
        self._start()
        return lost

    def close(self) -> None:
        self._child.end()
