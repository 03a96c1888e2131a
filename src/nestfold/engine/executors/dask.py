"""A Dask cluster. Each worker gets the data once, and only the coordinator writes results."""

from collections import Counter, deque
from collections.abc import Generator, Sequence
from concurrent.futures import CancelledError
from typing import Any

from nestfold.engine.executors.base import Executor, Lost, T
from nestfold.engine.job import Job, Task, run_task
from nestfold.errors import NestfoldError, require
from nestfold.store.results import TaskResult

_CONNECT_SECONDS = 4
_IN_FLIGHT = 512
_MOST_CANCELLATIONS = 3


class DaskExecutor(Executor):
    def __init__(self, job: Job, scheduler: Any) -> None:
        self._distributed = require("distributed", "dask", "Running on a Dask scheduler")
        self._job, self._shipped = job, None
        self._owns_client = not isinstance(scheduler, self._distributed.Client)
        self._client = self._connect(scheduler) if self._owns_client else scheduler
        if job.time_limit is not None and self._client.scheduler.address.startswith("inproc"):
            self.close()
            raise NestfoldError(
                "A time limit works by ending a worker's process, but these workers are threads.",
                "Use a cluster of processes, or no time limit.",
            )

    def _connect(self, scheduler: Any) -> Any:
        try:
            return self._distributed.Client(
                scheduler, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, TypeError, ValueError) as error:
            raise NestfoldError(
                f"No Dask scheduler answered at {scheduler!r} ({error}).",
                "Check the address that `dask scheduler` printed, such as tcp://127.0.0.1:8786.",
            ) from None

    def _submit(self, task: Task) -> Any:
        self._check_connected()
        if self._shipped is None or self._shipped.status != "finished":
            self._client.wait_for_workers(1)  # they may still be queueing on a batch system
            [self._shipped] = self._client.scatter([self._job], hash=False)
        return self._client.submit(run_task, task, self._shipped, pure=False)

    def _check_connected(self) -> None:
        if self._client.status != "running":
            raise NestfoldError(
                "The connection to the Dask scheduler was lost.",
                "Start it again and repeat the call. A run directory keeps the finished work.",
            )

    def run(self, tasks: Sequence[T]) -> Generator[tuple[T, TaskResult | Lost]]:
        waiting, cancellations = deque(tasks), Counter[T]()
        running: dict[Any, T] = {}
        ended = self._distributed.as_completed(
            loop=self._client.loop, with_results=True, raise_errors=False
        )
        try:
            while waiting or running:
                while waiting and len(running) < _IN_FLIGHT:
                    future = self._submit(waiting[0])
                    running[future] = waiting.popleft()
                    ended.add(future)
                future, result = next(ended)
                task = running.pop(future)
                if isinstance(result, TaskResult):
                    yield task, result
                    continue
                error = result[1] if isinstance(result, tuple) else result
                if isinstance(
                    error, CancelledError
                ):  # the data went with the last worker to hold it
                    cancellations[task] += 1
                    if cancellations[task] < _MOST_CANCELLATIONS:
                        waiting.appendleft(task)
                        continue
                elif not isinstance(error, self._distributed.KilledWorker | MemoryError):
                    raise error
                # Dask has by now tried it on several workers, restarted ones among them.
                yield task, Lost(fresh=True)
        finally:
            if running and self._client.status == "running":
                self._client.cancel(list(running))

    def run_alone(self, task: Task) -> TaskResult | Lost:
        return dict(self.run([task]))[task]

    def close(self) -> None:
        self._shipped = None
        if self._owns_client:
            self._client.close()
