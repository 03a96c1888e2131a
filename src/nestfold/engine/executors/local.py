"""This process, and a joblib pool once there is enough work to repay starting one."""

import os
import signal
import tempfile
import threading
import time
import warnings
from collections import Counter, deque
from collections.abc import Generator, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from functools import cache, lru_cache
from pathlib import Path
from pickle import PicklingError
from typing import Any

import cloudpickle
import joblib
import numpy as np

from nestfold.engine.executors.base import Executor, Lost, T
from nestfold.engine.job import Job, Task, run_task
from nestfold.errors import NestfoldError
from nestfold.store.results import TaskResult

_WORTH_A_POOL = 3.0  # seconds of work; starting workers takes about half of that
_SMALL_DATA = 5_000_000  # cells
_WORKER_DEATHS = (BrokenProcessPool, MemoryError)


class LocalExecutor(Executor):
    def __init__(self, job: Job, n_workers: int) -> None:
        self._job, self._n_workers = job, n_workers
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._seconds_here = 0.0
        self._fresh = False
        # Foreign code and large data may take a process down, so they never start in this one.
        harmless = job.data.n_rows * job.data.n_features <= _SMALL_DATA and all(
            step.native for candidate in job.method.examples for step in candidate.steps
        )
        self._pooled = job.time_limit is not None or (n_workers > 1 and not harmless)

    def run(self, tasks: Sequence[T]) -> Generator[tuple[T, TaskResult | Lost]]:
        waiting, done, left, spent = deque(tasks), 0, sum(task.cost for task in tasks), 0.0
        while waiting and not self._pooled:
            task, start = waiting.popleft(), time.perf_counter()
            result = run_task(task, self._job)
            seconds = time.perf_counter() - start
            spent, done, left = spent + seconds, done + task.cost, left - task.cost
            self._seconds_here += seconds
            ahead = spent / max(done, 1) * left
            self._pooled = self._n_workers > 1 and (
                ahead > _WORTH_A_POOL or (self._seconds_here > _WORTH_A_POOL and ahead > 0.1)
            )
            yield task, result
        yield from self._through_deaths(list(waiting))

    def _through_deaths(self, tasks: list[T]) -> Generator[tuple[T, TaskResult | Lost]]:
        waiting, strikes = dict.fromkeys(tasks), Counter[T]()
        while waiting:
            try:
                with closing(self._in_pool(list(waiting))) as results:
                    for task, result in results:
                        del waiting[task]
                        yield task, result
            except _WORKER_DEATHS:
                self._fresh = True
                for task in list(waiting)[: self._n_workers]:  # the pool takes them in order
                    strikes[task] += 1
                    if strikes[task] == 2 or self._n_workers == 1:
                        del waiting[task]
                        yield task, Lost()

    def run_alone(self, task: Task) -> TaskResult | Lost:
        fresh = self._fresh
        try:
            return dict(self._in_pool([task]))[task]
        except _WORKER_DEATHS:
            self._fresh = True
            return Lost(fresh)

    def _in_pool(self, tasks: list[T]) -> Generator[tuple[T, TaskResult]]:
        path, single = self._shipped_job(), self._n_workers == 1
        with joblib.parallel_config(backend="loky", inner_max_num_threads=1):
            pool = joblib.Parallel(
                n_jobs=max(2, self._n_workers),  # joblib runs a pool of one in this process
                return_as="generator_unordered",
                batch_size=1,
                pre_dispatch=1 if single else "2*n_jobs",
                max_nbytes=None,
            )
            results = pool(
                joblib.delayed(_work)(path, os.getpid(), *pair) for pair in enumerate(tasks)
            )
        try:
            for position, result in results:
                self._fresh = False
                yield tasks[position], result
        finally:
            with warnings.catch_warnings(action="ignore"):  # joblib remarks on unfinished tasks
                results.close()

    def _shipped_job(self) -> Path:
        """Write the job once. Workers map its arrays, so they share one copy of the data."""
        if self._folder is None:
            self._folder = tempfile.TemporaryDirectory(
                prefix="nestfold-", ignore_cleanup_errors=True
            )
            _write_job(self._job, Path(self._folder.name))
        return Path(self._folder.name)

    def close(self) -> None:
        if self._folder is not None:
            self._folder.cleanup()


def _write_job(job: Job, folder: Path) -> None:
    buffers: list[Any] = []

    def stays_inside(buffer: Any) -> bool:
        small = bool(buffer.raw().nbytes < 2**20)
        buffers.extend([] if small else [buffer])
        return small

    try:
        (folder / "job").write_bytes(cloudpickle.dumps(job, 5, buffer_callback=stays_inside))
    except (PicklingError, TypeError) as error:
        raise NestfoldError(
            f"The procedure cannot be sent to worker processes: {error}",
            "Remove open files, locks and the like from its estimators, or use n_jobs=1.",
        ) from error
    for number, buffer in enumerate(buffers):
        (folder / f"{number:06}.bin").write_bytes(buffer.raw())


@lru_cache(maxsize=1)
def _read_job(folder: Path) -> Job:
    buffers = [np.memmap(path, mode="c") for path in sorted(folder.glob("*.bin"))]
    job: Job = cloudpickle.loads((folder / "job").read_bytes(), buffers=buffers)
    return job


def _work(folder: Path, coordinator: int, position: int, task: Task) -> tuple[int, TaskResult]:
    _serve(coordinator)
    return position, run_task(task, _read_job(folder))


@cache
def _serve(coordinator: int) -> None:
    """Leave Ctrl-C to the coordinator, and do not outlive it."""
    if os.getpid() == coordinator:  # joblib could start no processes
        return
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
