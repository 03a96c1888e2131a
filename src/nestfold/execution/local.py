"""This process, and worker processes once there is enough work to repay starting them."""

import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from multiprocessing.connection import wait
from typing import Any

from nestfold.execution.base import POLL_SECONDS, Executor, Lost, T
from nestfold.execution.process_worker import ProcessWorker
from nestfold.execution.shared_job import SharedJob
from nestfold.execution.task import Task, Workload, run_task
from nestfold.execution.thread_worker import ThreadWorker
from nestfold.own_process import can_fork
from nestfold.store.task_result import TaskResult

_WORTH_WORKERS = 2.5  # seconds of work; starting a worker takes about half of that
_TELLING = 0.5  # seconds of work from which the rest can be guessed

Worker = ProcessWorker | ThreadWorker


class LocalExecutor(Executor):
    """One loop hands out tasks and collects outcomes. This process works until a worker can."""

    def __init__(self, job: Workload, n_workers: int, *, resumable: bool, isolate: bool) -> None:
        """With `isolate`, or a time limit, no task runs in this process."""
        self._job, self._n_workers = job, n_workers
        starts_at_once = n_workers > 1 and can_fork()
        self._works_here = job.time_limit is None and not isolate and not starts_at_once
        self._in_calling_thread = self._works_here and n_workers == 1 and not resumable
        self._thread: ThreadWorker | None = None
        self._processes: list[ProcessWorker] = []
        self._shared: SharedJob | None = None

    def run(self, tasks: Sequence[T]) -> Generator[tuple[T, TaskResult | Lost]]:
        if self._in_calling_thread:
            return ((task, self._attempt_here(task)) for task in tasks)
        return self._hand_out(tasks, self._workers)

    def run_alone(self, task: Task[Any]) -> TaskResult | Lost:
        """Always on the same worker, so that the try after a death meets a fresh one."""
        self._start_processes(1)
        return dict(self._hand_out([task], lambda *_: self._processes[:1]))[task]

    def _hand_out(
        self, tasks: Sequence[T], choose: Callable[[int, int], Sequence[Worker]]
    ) -> Generator[tuple[T, TaskResult | Lost]]:
        """In each turn, give idle workers a task, wait for news, and yield what has ended."""
        waiting, fits_left = deque(tasks), sum(task.cost for task in tasks)
        running: dict[Worker, T] = {}
        try:
            while waiting or running:
                chosen = choose(len(waiting), fits_left)
                for worker in chosen:
                    if waiting and worker.ready and worker not in running:
                        running[worker] = waiting.popleft()
                        worker.begin(running[worker])
                workers = {*chosen, *running}
                wait([worker.connection for worker in workers], POLL_SECONDS)
                for worker in workers:
                    outcome = worker.poll()
                    if outcome is not None and worker in running:  # an idle one's death is no loss
                        fits_left -= running[worker].cost
                        yield running.pop(worker), outcome
        finally:
            if running:  # or their outcomes would turn up in the next run
                self.close()

    def _workers(self, n_waiting: int, fits_left: int) -> Sequence[Worker]:
        """Those that may begin a task, started if need be."""
        if self._n_workers > 1 and any(process.ready for process in self._processes):
            self._works_here = False
        if not self._works_here:
            self._start_processes(min(self._n_workers, n_waiting))
            return self._processes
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


def _worth_processes(here: ThreadWorker, fits_left: int) -> bool:
    if here.began and time.perf_counter() - here.began > _TELLING:
        return True
    ahead = here.seconds_spent / max(here.fits_done, 1) * fits_left
    return here.seconds_spent > _TELLING and max(ahead, here.seconds_spent) > _WORTH_WORKERS
