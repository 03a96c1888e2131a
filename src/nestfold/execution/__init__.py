"""Where tasks run: here, in local worker processes, or on a Dask cluster."""

import multiprocessing
import sys
from typing import Any

import joblib
import numpy as np

from nestfold.errors import Given, NestfoldError, require
from nestfold.execution.base import Executor, Lost
from nestfold.execution.local import LocalExecutor
from nestfold.execution.task import ABANDONED_THREADS, Workload

__all__ = ["Executor", "Lost", "count_workers", "make_executor"]
_MOST_ON_WINDOWS = 60  # it waits on no more than 63 handles


def count_workers(n_jobs: int | None) -> int:
    if n_jobs is not None and (not isinstance(n_jobs, int | np.integer) or n_jobs == 0):
        raise NestfoldError(
            (Given("n_jobs", n_jobs), " is not a number of workers."),
            "Give 1 or more, or -1 for all cores.",
        )
    inside_a_worker = bool(joblib.parallel.get_active_backend()[0].nesting_level)
    n_workers = 1 if inside_a_worker else int(joblib.effective_n_jobs(n_jobs))
    return min(n_workers, _MOST_ON_WINDOWS) if sys.platform == "win32" else n_workers


def make_executor(
    job: Workload,
    n_jobs: int | None,
    scheduler: Any,
    *,
    resumable: bool = False,
    after_a_death: bool = False,
) -> Executor:
    """`after_a_death`: the last process to run this job was killed, perhaps by one of its fits."""
    n_workers = count_workers(n_jobs)
    backend, _ = joblib.parallel.get_active_backend()
    if scheduler is None and not backend.nesting_level:
        scheduler = getattr(backend, "client", None)  # inside parallel_config(backend="dask")
    if scheduler is not None:
        require("distributed", "dask", "Running on a Dask scheduler")
        from nestfold.execution.dask import DaskExecutor

        return DaskExecutor(job, scheduler)
    occupied = any(thread.is_alive() for thread in ABANDONED_THREADS)  # a task here would wait
    isolate = after_a_death or occupied or (n_workers > 1 and job.may_crash)
    daemon = multiprocessing.current_process().daemon  # which can start no worker
    if daemon and job.time_limit is not None:
        raise NestfoldError(
            "time_limit needs a worker process, which a daemonic process cannot start.",
            "Leave it out, or call from a ProcessPoolExecutor in place of a multiprocessing.Pool.",
        )
    return LocalExecutor(job, n_workers, resumable=resumable, isolate=isolate and not daemon)
