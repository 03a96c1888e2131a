"""Where tasks run: here, in local worker processes, or on a Dask cluster."""

from typing import Any

import joblib
import numpy as np

from nestfold.engine.executors.base import Executor, Lost
from nestfold.engine.executors.dask import DaskExecutor
from nestfold.engine.executors.local import LocalExecutor
from nestfold.engine.job import Job
from nestfold.errors import NestfoldError

__all__ = ["Executor", "Lost", "make_executor"]


def make_executor(job: Job, n_jobs: int | None, scheduler: Any) -> Executor:
    if n_jobs is not None and (not isinstance(n_jobs, int | np.integer) or n_jobs == 0):
        raise NestfoldError(
            f"n_jobs={n_jobs!r} is not a number of workers.", "Give 1 or more, or -1 for all cores."
        )
    backend, _ = joblib.parallel.get_active_backend()
    if scheduler is None and not backend.nesting_level:
        scheduler = getattr(backend, "client", None)  # inside parallel_config(backend="dask")
    if scheduler is not None:
        return DaskExecutor(job, scheduler)
    inside_a_worker = bool(backend.nesting_level)
    return LocalExecutor(job, 1 if inside_a_worker else joblib.effective_n_jobs(n_jobs))
