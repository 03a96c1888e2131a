"""This process, and worker processes once there is enough work to repay starting them."""

import shutil
import tempfile
import threading
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from pickle import PickleBuffer
from queue import Empty, SimpleQueue
from typing import Any

from nestfold.execution.aside import run_aside, wait_for
from nestfold.execution.base import Executor, Keep, Lost, T
from nestfold.execution.parcel import Parcel, make_parcel, pickle_job
from nestfold.execution.task import Task, Workload, run_task
from nestfold.execution.worker import Worker
from nestfold.store.task_result import TaskResult

_WORTH_WORKERS = 2.5  # seconds of work; starting a worker takes about half of that
_TELLING = 0.5  # seconds of work from which the rest can be guessed

Order = tuple[Task[Any], Keep, SimpleQueue[Any]]  # with the queue that takes its outcome


class LocalExecutor(Executor):
    """Each worker has a thread here that feeds it. This process works too until one is ready."""

    def __init__(
        self, job: Workload, n_workers: int, *, resumable: bool, after_a_death: bool
    ) -> None:
        self._job, self._n_workers = job, n_workers
        self._aside = resumable or n_workers > 1
        self._orders: SimpleQueue[Order | None] = SimpleQueue()
        self._crew: list[tuple[Worker, threading.Thread]] = []
        self._spare: Worker | None = None
        self._folder: Path | None = None
        self._parcel: Parcel | None = None
        self._packed: tuple[bytes, list[PickleBuffer]] | None = None
        self._seconds_here = 0.0
        wary = after_a_death or (n_workers > 1 and job.may_crash)
        self._works_here = job.time_limit is None and not wary

    def run(self, tasks: Sequence[T], keep: Keep) -> Generator[tuple[T, TaskResult | Lost]]:
        outcomes: SimpleQueue[Any] = SimpleQueue()
        for task in tasks:
            self._orders.put((task, keep, outcomes))
        try:
            done_here = 0
            for task, outcome in self._run_here(sum(task.cost for task in tasks)):
                done_here += 1
                if isinstance(outcome, TaskResult):
                    keep(task, outcome)
                yield task, outcome
            if not self._works_here:
                self._hire()
            for _ in range(len(tasks) - done_here):
                task, outcome = wait_for(outcomes)
                if isinstance(outcome, BaseException):
                    raise outcome
                yield task, outcome
        finally:
            while self._take():
                pass

    def _run_here(self, fits: int) -> Iterator[tuple[Any, TaskResult | Lost]]:
        done, spent = 0, 0.0
        while self._works_here and (order := self._take()):
            task, start = order[0], time.perf_counter()
            outcome = self._attempt(task)
            seconds = time.perf_counter() - start
            done, spent = done + task.cost, spent + seconds
            self._seconds_here += seconds
            ahead = spent / max(done, 1) * (fits - done)
            worthwhile = max(ahead, self._seconds_here) > _WORTH_WORKERS
            if worthwhile and self._seconds_here > _TELLING:
                self._call_for_help()
            yield task, outcome

    def _attempt(self, task: Task[Any]) -> TaskResult | Lost:
        if self._n_workers > 1:
            self._pack()  # not later, when a task may be filling the job's caches
        work = partial(run_task, task, self._job)
        try:
            return run_aside(work, self._call_for_help) if self._aside else work()
        except MemoryError:
            return Lost()

    def _call_for_help(self) -> None:
        if self._n_workers > 1:
            self._hire()

    def _take(self) -> Order | None:
        with suppress(Empty):
            return self._orders.get_nowait()
        return None

    def _hire(self) -> None:
        for _ in range(min(self._n_workers, self._orders.qsize()) - len(self._crew)):
            worker = self._new_worker(expects_deaths=self._job.time_limit is not None)
            thread = threading.Thread(target=self._feed, args=[worker], daemon=True)
            self._crew.append((worker, thread))
            thread.start()

    def _feed(self, worker: Worker) -> None:
        failure: BaseException | None = None
        try:
            worker.start()
        except Exception as error:
            failure = error
        self._works_here = False
        for task, keep, outcomes in iter(self._orders.get, None):
            try:
                outcome = failure or worker.run(task)
                if isinstance(outcome, TaskResult):
                    keep(task, outcome)
            except BaseException as error:  # raised again in the thread that waits
                outcome = error
            outcomes.put((task, outcome))

    def _pack(self) -> tuple[bytes, list[PickleBuffer]]:
        if self._packed is None:
            self._job.before_sending()
            buffers: list[PickleBuffer] = []
            self._packed = pickle_job(self._job, buffers), buffers
        return self._packed

    def _new_worker(self, *, expects_deaths: bool) -> Worker:
        if self._parcel is None:
            with suppress(OSError):
                self._folder = Path(tempfile.mkdtemp(prefix="nestfold-"))
            self._parcel = make_parcel(*self._pack(), self._folder)
        return Worker(self._parcel, self._folder, expects_deaths=expects_deaths)

    def run_alone(self, task: Task[Any]) -> TaskResult | Lost:
        idle = (worker for worker, _ in self._crew if worker.expects_deaths)
        self._spare = self._spare or next(idle, None) or self._new_worker(expects_deaths=True)
        return self._spare.run(task)

    def close(self) -> None:
        while self._take():
            pass
        for worker, _ in self._crew:
            worker.close()
            self._orders.put(None)
        for _, thread in self._crew:
            thread.join()
        if self._spare:
            self._spare.close()
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)
