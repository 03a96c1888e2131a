"""What every task needs, sent to each worker once, and the conditions under which tasks run."""

import faulthandler
import os
import re
import threading
import warnings
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import sklearn
from threadpoolctl import ThreadpoolController

from nestfold.data import Dataset
from nestfold.design.method import Method
from nestfold.engine.schedule import Branch, make_branches
from nestfold.errors import NestfoldError
from nestfold.store.results import TaskResult

MOST_TASKS = 2_000  # tasks are merged beyond this, to bound scheduling and files
_MOST_BRANCHES = 8

# Warning filters and NumPy's generator belong to the process, so its tasks take turns.
_ONE_AT_A_TIME = threading.RLock()


@dataclass(frozen=True, eq=False)
class Job:
    data: Dataset
    method: Method
    branches: tuple[Branch, ...]
    time_limit: float | None = None
    config: dict[str, Any] = field(default_factory=sklearn.get_config)

    @cached_property
    def libraries(self) -> frozenset[str]:
        return libraries_of(self.method)

    @contextmanager
    def timed(self, fits: int = 1) -> Iterator[None]:
        """End this worker if the fits overrun. Nothing gentler stops compiled code."""
        if self.time_limit is None:
            yield
            return
        with Path(os.devnull).open("w") as nowhere:
            faulthandler.dump_traceback_later(self.time_limit * fits, exit=True, file=nowhere)
            try:
                yield
            finally:
                faulthandler.cancel_dump_traceback_later()


def libraries_of(method: Method) -> frozenset[str]:
    return frozenset(step.library for candidate in method.examples for step in candidate.steps)


def make_job(data: Dataset, method: Method, n_runs: int, time_limit: float | None = None) -> Job:
    most = min(_MOST_BRANCHES, MOST_TASKS // n_runs)
    branches = make_branches(method, dict(enumerate(method.candidates)), most)
    return Job(data, method, tuple(branches), time_limit)


class Task(ABC):
    """A piece of work whose result depends on the job and on nothing else."""

    key: str  # names its result in a run directory
    cost: int  # in candidate fits

    @abstractmethod
    def compute(self, job: Job) -> TaskResult: ...

    def pieces(self, job: Job) -> Sequence["Task"]:
        """Smaller tasks that together do this one, for finding the fit that crashes a worker."""
        return ()

    def joined(self, job: Job, results: Sequence[TaskResult]) -> TaskResult:
        """This task's result from those of its `pieces`."""
        raise NotImplementedError

    def crashed(self, job: Job, reason: str) -> TaskResult:
        """The result of a task that cannot be divided, and that no worker survives."""
        raise NestfoldError(
            f"The task {self.key} {reason}, and its fits cannot be tried one by one.",
            "Give workers more memory or time, or remove the candidate that causes it.",
        )


def run_task(task: Task, job: Job) -> TaskResult:
    with contained(job) as caught:
        result = task.compute(job)
    result.warnings.update(caught)
    return result


@contextmanager
def contained(job: Job) -> Iterator[Counter[str]]:
    """Run on one thread with the job's settings, and count warnings instead of showing them."""
    counts: Counter[str] = Counter()
    thread = threading.get_ident()

    def count(message: Any, category: type, *_: Any) -> None:
        # Other threads and the garbage collector warn at times that no seed decides.
        if threading.get_ident() == thread and not issubclass(category, ResourceWarning):
            counts[one_line(f"{category.__name__}: {message}")] += 1

    with (
        _ONE_AT_A_TIME,
        _thread_pools(job.libraries).limit(limits=1),
        joblib.parallel_config(backend="sequential"),
        sklearn.config_context(**job.config | {"enable_metadata_routing": False}),
        warnings.catch_warnings(),
        np.errstate(all="warn", under="ignore"),  # as in a new process
    ):
        warnings.simplefilter("always")
        warnings.showwarning = count  # type: ignore[assignment]
        state = np.random.get_state()
        try:
            yield counts
        finally:
            np.random.set_state(state)


@cache
def _thread_pools(libraries: frozenset[str]) -> Any:
    """Finding thread pools is slow, so look again only when other libraries are in use."""
    return ThreadpoolController()


def one_line(message: str, most: int = 300) -> str:
    text = re.sub(r"\s+", " ", message).strip()
    return text if len(text) <= most else text[: most - 3] + "..."


def failure_of(error: Exception) -> str:
    if isinstance(error, MemoryError):  # a fact about the machine, not yet about the candidate
        raise error
    return one_line(f"{type(error).__name__}: {error}")
