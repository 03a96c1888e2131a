"""A task, and the conditions under which it runs."""

import faulthandler
import os
import threading
import warnings
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar
from weakref import WeakSet

import joblib
import numpy as np
import sklearn
from threadpoolctl import ThreadpoolController

from nestfold.design.seeding import TURNS, global_state, restore
from nestfold.errors import NestfoldError
from nestfold.store.task_result import TaskResult
from nestfold.wording import one_line

# Threads whose task nobody waits for any more. Each ends before its next fit.
ABANDONED_THREADS: WeakSet[threading.Thread] = WeakSet()


@dataclass(frozen=True, eq=False, kw_only=True)
class Workload:
    """What all the tasks of an evaluation need. It is sent to each worker once."""

    libraries: frozenset[str] = frozenset()  # that its fits use
    may_crash: bool = False  # its fits could take a process down
    time_limit: float | None = None
    config: dict[str, Any] = field(default_factory=sklearn.get_config)

    def before_sending(self) -> None:
        """Work out what each worker would otherwise work out for itself."""

    def timed(self, fits: int = 1) -> AbstractContextManager[None]:
        """Wraps fits in the time limit. A thread that Ctrl-C left behind ends here instead."""
        if ABANDONED_THREADS and threading.current_thread() in ABANDONED_THREADS:
            raise SystemExit
        return nullcontext() if self.time_limit is None else _ending_after(self.time_limit * fits)


@contextmanager
def _ending_after(seconds: float) -> Iterator[None]:
    """End this worker if the fits overrun. Nothing gentler stops compiled code."""
    with Path(os.devnull).open("w") as nowhere:
        faulthandler.dump_traceback_later(seconds, exit=True, file=nowhere)
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()


W = TypeVar("W", bound=Workload)


@dataclass(eq=False)
class Task(ABC, Generic[W]):
    """A piece of work whose result depends on the job and on nothing else."""

    key: str  # names its result in a run directory
    cost: int  # in candidate fits
    kept: ClassVar[bool] = False  # its result stays in memory, for a later phase that asks again

    @abstractmethod
    def compute(self, job: W) -> TaskResult: ...

    def pieces(self, job: W) -> Sequence["Task[W]"]:
        """Smaller tasks that together do this one, for finding the fit that crashes a worker."""
        return ()

    def joined(self, job: W, results: Sequence[TaskResult]) -> TaskResult:
        """This task's result from those of its `pieces`."""
        raise NotImplementedError

    def crashed(self, job: W, reason: str) -> TaskResult:
        """The result of a task that cannot be divided, and that no worker survives."""
        raise NestfoldError(
            f"The task {self.key} {reason}, and its fits cannot be tried one by one.",
            "Give workers more memory or time, or remove the candidate that causes it.",
        )


def run_task(task: Task[W], job: W) -> TaskResult:
    with contained(job) as caught:
        result = task.compute(job)
    result.warnings.update(caught)
    return result


@contextmanager
def contained(job: Workload) -> Iterator[Counter[str]]:
    """Run on one thread with the job's settings, and count warnings instead of showing them."""
    counts: Counter[str] = Counter()
    thread = threading.current_thread()

    def count(message: Any, category: type[Warning], *place: Any) -> None:
        # Other threads and the garbage collector warn at times that no seed decides.
        if threading.current_thread() is not thread:
            if thread in ABANDONED_THREADS:  # the user has the process back
                show(message, category, *place)
        elif not issubclass(category, ResourceWarning):
            counts[one_line(f"{category.__name__}: {message}")] += 1

    with (
        TURNS,  # warning filters belong to the process too
        _thread_pools(job.libraries).limit(limits=1),
        joblib.parallel_config(backend="sequential"),
        sklearn.config_context(**job.config | {"enable_metadata_routing": False}),
        warnings.catch_warnings(),
        np.errstate(all="warn", under="ignore"),  # as in a new process
    ):
        warnings.simplefilter("always")
        show, warnings.showwarning = warnings.showwarning, count  # type: ignore[assignment]
        state = global_state()
        try:
            yield counts
        finally:
            if thread not in ABANDONED_THREADS:
                restore(state)


@cache
def _thread_pools(libraries: frozenset[str]) -> Any:
    """Finding thread pools is slow, so look again only when other libraries are in use."""
    return ThreadpoolController()
