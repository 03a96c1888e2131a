"""What runs on a Dask cluster.

The job travels as a worker plugin. The scheduler hands that to each worker once, latecomers too,
whereas scattered data is lost with its last holder, and dropped and sent again between rounds.
"""

import asyncio
import os
import platform
from functools import cached_property
from typing import Any

import cloudpickle
import distributed

from nestfold.design.identity import package_versions
from nestfold.errors import NestfoldError
from nestfold.execution.shared_job import pickle_job, unpickle_job
from nestfold.execution.task import Workload, run_task
from nestfold.store.task_result import TaskResult


class JobPlugin(distributed.WorkerPlugin):  # type: ignore[misc]
    def __init__(self, job: Workload) -> None:
        self._pickled, self._coordinator = pickle_job(job), _this_process()
        self._versions = package_versions({"nestfold", "sklearn", "numpy", "scipy", *job.libraries})

    @cached_property
    def job(self) -> Workload:
        """Loaded by the first task, so that a fault reaches the coordinator as that task's."""
        job = unpickle_job(self._pickled)
        if job.time_limit is not None and _this_process() == self._coordinator:
            raise NestfoldError(
                "A time limit works by ending a worker's process, but these workers are threads.",
                "Use a cluster of processes, or no time limit.",
            )
        for name, version in package_versions(self._versions).items():
            if version != self._versions[name]:
                raise NestfoldError(
                    f"A Dask worker has {name} {version}, but this process has "
                    f"{self._versions[name]}. Their numbers could differ.",
                    "Start the workers from the same environment.",
                )
        return job


def _this_process() -> tuple[str, int]:
    return platform.node(), os.getpid()


class Sweeper(distributed.SchedulerPlugin):  # type: ignore[misc]
    """Takes the data off the cluster when the coordinator leaves, even if it was killed."""

    def __init__(self, name: str, client: str) -> None:
        self.name, self._client = name, client

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self._client:
            scheduler.remove_plugin(self.name)
            if self.name in scheduler.worker_plugins:
                removal = scheduler.unregister_worker_plugin(None, self.name)
                self._removal = asyncio.ensure_future(removal)


def work(name: str, pickled: bytes) -> TaskResult:
    """The task comes as bytes, so that the scheduler need not import the user's code."""
    job = distributed.get_worker().plugins[name].job
    return run_task(cloudpickle.loads(pickled), job)
