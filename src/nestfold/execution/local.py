"""This process, and worker processes once there is enough work to repay starting them."""

import time
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from multiprocessing.connection import wait
from typing import Any

from nestfold.execution.base import POLL_SECONDS, Executor, Lost, T
from nestfold.execution.process_worker import ProcessWorker
from nestfold.execution.shared_job import SharedJob
from nestfold.execution.task import Task, Workload, run_task
from nestfold.execution.thread_worker import ThreadWorker
from nestfold.store.task_result import TaskResult

_WORTH_WORKERS = 2.5  # seconds of work; starting a worker takes about half of that
_TELLING = 0.5  # seconds of work from which the rest can be guessed

Worker = ProcessWorker | ThreadWorker


class LocalExecutor(Executor):
    """One loop hands out tasks and collects outcomes. This process works until a worker can."""

    def __init__(self, job: Workload, n_workers: int, *, resumable: bool, isolate: bool) -> None:
        """With `isolate`, or a time limit, no task runs in this process."""
        self._job, self._n_workers = job, n_workers
        self._works_here = job.time_limit is None and not isolate
        self._in_calling_thread = self._works_here and n_workers == 1 and not resumable
        self._thread: ThreadWorker | None = None
        self._processes: list[ProcessWorker] = []
        self._shared: SharedJob | None = None

    def run(self, tasks: Sequence[T]) -> Generator[tuple[T, TaskResult | Lost]]:
        if self._in_calling_thread:
            yield from ((task, self._attempt_here(task)) for task in tasks)
            return
        waiting, unfinished = deque(tasks), len(tasks)
        fits_left = sum(task.cost for task in tasks)
        try:
            while unfinished:
                workers = self._workers(len(waiting), fits_left)
                for task, outcome in _take_turn(workers, waiting):
                    unfinished, fits_left = unfinished - 1, fits_left - task.cost
                    yield task, outcome
        finally:
            if unfinished:  # or their outcomes would turn up in the next run
                self.close()

    def run_alone(self, task: Task[Any]) -> TaskResult | Lost:
        """Always on the same worker, so that the try after a death meets a fresh one."""
        self._start_processes(1)
        waiting = deque([task])
        while True:
            for _, outcome in _take_turn(self._processes[:1], waiting):
                return outcome

    def _workers(self, n_waiting: int, fits_left: int) -> list[Worker]:
        """Those that take the next turn, started if need be."""
        if self._n_workers > 1 and any(process.ready for process in self._processes):
            self._works_here = False
        if not self._works_here:
            self._start_processes(min(self._n_workers, n_waiting))
            finishing = [self._thread] if self._thread and self._thread.task else []
            return [*self._processes, *finishing]
        self._thread = self._thread or ThreadWorker(self._attempt_here)
        if self._n_workers == 1:
            return [self._thread]
        self._share_job()  # not later, when a task may be filling the job's caches
        if _worth_processes(self._thread, fits_left):
            self._start_processes(min(self._n_workers, n_waiting))
        return [*self._processes, self._thread]

    def _attempt_here(self, task: Task[Any]) -> TaskResult | Lost:
        try:
            return run_task(task, self._job)
        except MemoryError:
            return Lost()

    def _share_job(self) -> SharedJob:
        self._shared = self._shared or SharedJob(self._job)
        return self._shared

    def _start_processes(self, total: int) -> None:
        while len(self._processes) < total:
            self._processes.append(ProcessWorker(self._share_job()))

    def close(self) -> None:
        parts = [*self._processes, self._shared, self._thread]
        self._processes, self._shared, self._thread = [], None, None
        for part in parts:
            if part:
                part.close()


def _take_turn(
    workers: Sequence[Worker], waiting: deque[Any]
) -> Iterator[tuple[Any, TaskResult | Lost]]:
    """Give each idle worker a task, wait for news, and yield the tasks that have ended."""
    for worker in workers:
        if waiting and worker.ready and worker.task is None:
            worker.begin(waiting.popleft())
    wait([worker.connection for worker in workers], POLL_SECONDS)
    for worker in workers:
        if (outcome := worker.poll()) is not None:
            task, worker.task = worker.task, None
            yield task, outcome


def _worth_processes(here: ThreadWorker, fits_left: int) -> bool:
    if here.task and time.perf_counter() - here.began > _TELLING:
        return True
    ahead = here.seconds_spent / max(here.fits_done, 1) * fits_left
    return here.seconds_spent > _TELLING and max(ahead, here.seconds_spent) > _WORTH_WORKERS
