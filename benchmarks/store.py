"""What a run directory costs, how it grows, and how many tasks the coordinator gets through."""

import tempfile
import time
from contextlib import closing
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge

import nestfold as nf
from benchmarks import workloads
from benchmarks.timing import header, row, timed
from nestfold.api.evaluation import design_of
from nestfold.design import FoldSpec
from nestfold.engine.job import make_job
from nestfold.execution import make_executor
from nestfold.execution.coordinator import Coordinator
from nestfold.execution.progress import Progress
from nestfold.execution.task import Task, run_task
from nestfold.runs.provenance import make_manifest
from nestfold.store.directory import open_directory
from nestfold.store.task_result import TaskResult

N_TASKS = 2_000


def ridge(n_penalties):
    penalties = {"model__alpha": np.logspace(-2, 5, n_penalties)}
    return nf.Procedure(nf.grid(workloads.scaled(Ridge()), penalties), metric="mse")


def outside_tasks(procedure, X, y, **options):
    """Seconds in all, and outside the fits, whose own noise would drown the store's cost."""
    inside = []

    def run_timed(*arguments):
        seconds, result = timed(lambda: run_task(*arguments), most=1)
        inside.append(seconds)
        return result

    with mock.patch("nestfold.execution.local.run_task", run_timed):
        whole, _ = timed(lambda: nf.evaluate(procedure, X, y, progress=False, **options), most=1)
    return whole, whole - sum(inside)


def cost_of(name, procedure, X, y):
    """A run directory also fits the final model, which is in the run's time and is no overhead."""
    _, plain = outside_tasks(procedure, X, y)
    with tempfile.TemporaryDirectory() as parent:
        whole, stored = outside_tasks(procedure, X, y, run_dir=Path(parent, "run"))
    row(name, f"{whole:.2f}", f"{stored - plain:.2f}", f"{(stored - plain) / whole:.1%}")


def cost():
    header("run", "with run_dir, s", "added by the store, s", "share")
    nf.evaluate(ridge(2), *workloads.regression(60, 20), progress=False)  # loads the modules
    cost_of("ridge-wide", ridge(50), *workloads.regression(200, 5_000))
    params = {"max_features": [3, 6], "max_depth": [3, 6, None]}
    forests = nf.Procedure(nf.grid(RandomForestClassifier(120), params), metric="roc_auc")
    cost_of("six forests of 120 trees", forests, *workloads.cancer())


def size():
    header("candidate fits", "files", "MB", "load, s")
    with tempfile.TemporaryDirectory() as parent:
        folder, (X, y) = Path(parent, "run"), workloads.regression(60, 20)
        result = nf.evaluate(ridge(1_000), X, y, repeats=40, run_dir=folder, progress=False)
        sizes = [path.stat().st_size for path in folder.rglob("*") if path.is_file()]
        seconds, _ = timed(lambda: nf.load(folder))
    fits = len(result.table("inner_fold_scores"))
    row(f"{fits:,}", f"{len(sizes):,}", f"{sum(sizes) / 1e6:.0f}", f"{seconds:.2f}")


@dataclass(eq=False)
class Idle(Task):
    """No fitting, and the result of 50 candidates."""

    key: str
    cost: int = 1

    def compute(self, job):
        return TaskResult({"scores": np.zeros((1, 50))})


def rate(name, n_jobs=None, scheduler=None):
    """A worker on tasks of one second asks for one a second, so the rate is the workers fed."""
    study = design_of(
        ridge(2), *workloads.regression(60, 20), {}, FoldSpec(5, "outer", 0), (), None
    )
    job, manifest = make_job(study.data, study.procedure, 1), make_manifest(study, None)
    executor = make_executor(job, n_jobs, scheduler, after_a_death=True)  # so only workers work
    with (
        tempfile.TemporaryDirectory() as parent,
        open_directory(Path(parent, "run"), manifest) as directory,
        closing(Coordinator(job, executor, Progress(False), directory)) as coordinator,
    ):
        list(coordinator.perform([Idle(f"warm-{number}") for number in range(200)]))
        tasks = [Idle(f"timed-{number}") for number in range(N_TASKS)]
        start, own = time.perf_counter(), time.process_time()
        list(coordinator.perform(tasks))
        seconds, own = time.perf_counter() - start, time.process_time() - own
    row(name, f"{N_TASKS / seconds:,.0f}", f"{own / N_TASKS * 1e3:.2f}", int(N_TASKS / seconds / 2))


def throughput():
    header("two workers", "tasks a second", "coordinator's CPU, ms a task",
           "workers fed at half load, on tasks of 1 s")  # fmt: skip
    rate("local", n_jobs=2)
    if find_spec("distributed"):
        from distributed import LocalCluster

        place = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        with LocalCluster(n_workers=2, threads_per_worker=1, **place) as cluster:
            rate("Dask, its scheduler in this process", scheduler=cluster.scheduler_address)


def main():
    cost()
    size()
    throughput()
