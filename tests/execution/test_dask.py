"""A real scheduler and two worker processes on loopback."""

import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest

import nestfold as nf
from tests.helpers import assert_same_tables, note, ridge
from tests.stage import FITS_WITH_FINAL, X, Y, exhaust_memory, wait_until

pytestmark = pytest.mark.slow

distributed = pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    def __init__(self, folder):
        self.folder, self.processes = folder, []

    def launch(self, *arguments):
        command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
        command += ["--scheduler-file", self.folder / "scheduler.json"]
        environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
        self.processes.append(subprocess.Popen(command, cwd=self.folder, env=environment))

    @property
    def address(self):
        try:
            return json.loads((self.folder / "scheduler.json").read_text())["address"]
        except (OSError, ValueError):
            return None

    @property
    def is_whole(self):
        return bool(self.processes) and all(one.poll() is None for one in self.processes)

    def start(self):
        self.launch("scheduler", "--port", "0")
        for _ in range(2):
            self.launch("worker", "--nthreads", "1", "--no-nanny", "--local-directory", ".")
        with distributed.Client(wait_until(lambda: self.address), set_as_default=False) as client:
            client.wait_for_workers(2, timeout=180)

    def stop(self):
        while self.processes:
            process = self.processes.pop()
            process.kill()
            process.wait()
        (self.folder / "scheduler.json").unlink(missing_ok=True)


@pytest.fixture(scope="module")
def kept_cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("dask"))
    yield cluster
    cluster.stop()


@pytest.fixture
def cluster(kept_cluster):
    """Some tests end a part of it, and tests may run in any order."""
    if not kept_cluster.is_whole:
        kept_cluster.stop()
        kept_cluster.start()
    return kept_cluster


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster.address, set_as_default=False) as client:
        yield client


def jobs_held(client):
    names = client.run(lambda dask_worker: list(dask_worker.plugins))
    return [name for own in names.values() for name in own if name.startswith("nestfold")]


def test_the_data_goes_to_each_worker_once_and_leaves_with_the_run(cluster, client):
    def count_bytes(dask_worker):
        from distributed.comm import tcp

        real, dask_worker.received = tcp.from_frames, 0

        def counting(frames, *more, **options):
            dask_worker.received += sum(memoryview(frame).nbytes for frame in frames)
            return real(frames, *more, **options)

        tcp.from_frames = counting

    wide = np.random.RandomState(0).normal(size=(len(Y), 4000))
    client.run(count_bytes)
    result = nf.evaluate(ridge(), wide, Y, scheduler=cluster.address)
    received = client.run(lambda dask_worker: dask_worker.received)
    assert [1 < size / wide.nbytes < 1.5 for size in received.values()] == [True, True]
    assert_same_tables(result, nf.evaluate(ridge(), wide, Y))
    wait_until(lambda: not jobs_held(client))


def test_a_client_is_used_and_left_as_it_was(stage, client, uninterrupted):
    assert_same_tables(stage.evaluate(scheduler=client), uninterrupted)
    assert os.getpid() not in stage.fits()
    assert jobs_held(client) == []


def test_comparators_and_smaller_sizes_run_on_the_cluster(client):
    asked = {"against": {"other": ridge("mae", inner="shared")}, "extras": ["learning_curve"]}
    here, there = (nf.evaluate(ridge(), X, Y, scheduler=one, **asked) for one in (None, client))
    assert_same_tables(here, there)


def test_joblibs_dask_backend_is_followed(stage, client, uninterrupted):
    with joblib.parallel_config(backend="dask", client=client):
        assert_same_tables(stage.evaluate(), uninterrupted)
    assert os.getpid() not in stage.fits()


def test_running_out_of_memory_alone_is_a_candidates_failure(stage, client):
    result = stage.evaluate(exhaust_memory, scheduler=client)
    assert result.inner_scores["eligible"].tolist() == [True, False, True] * 2
    assert "ran out of memory" in note(result, "candidate-failed")


def test_workers_with_other_versions_are_refused(client, monkeypatch):
    monkeypatch.setattr("sklearn.__version__", "9.9")
    with pytest.raises(nf.NestfoldError, match=r"A Dask worker has sklearn .* this process has 9"):
        nf.evaluate(ridge(), X, Y, scheduler=client)


def test_a_worker_killed_in_mid_run_changes_nothing(stage, cluster, client, uninterrupted):
    stage.hold_after(4)
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(stage.evaluate, scheduler=cluster.address)
        try:
            [victim] = [worker for worker in cluster.processes if worker.pid == stage.held()[0]]
            wait_until(lambda: len(stage.committed()) == len(stage.fits()) - len(stage.held()))
            wait_until(lambda: not any(client.has_what().values()))
            victim.kill()
            victim.wait()
        finally:
            stage.release()
    assert_same_tables(run.result(), uninterrupted)
    assert len(stage.fits()) == FITS_WITH_FINAL + 1


def test_a_run_that_loses_its_scheduler_says_so_and_resumes_here(stage, cluster, uninterrupted):
    stage.hold_after(4)
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(stage.evaluate, scheduler=cluster.address)
        try:
            wait_until(stage.committed)
            cluster.processes[0].kill()
            with pytest.raises(nf.NestfoldError, match="connection to the Dask scheduler was lost"):
                run.result(180)
        finally:
            stage.release()
    kept = stage.committed()
    assert_same_tables(stage.evaluate(), uninterrupted)
    assert kept.items() <= stage.committed().items()


@pytest.mark.parametrize("listens", [False, True], ids=["closed", "silent"])
def test_an_unreachable_scheduler_is_a_clear_error(stage, monkeypatch, listens):
    monkeypatch.setattr("nestfold.execution.dask._CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if listens:
            ours.listen()
        address = "tcp://{}:{}".format(*ours.getsockname())
        with pytest.raises(nf.NestfoldError, match=f"No Dask scheduler answered at '{address}'"):
            stage.evaluate(scheduler=address)
    assert not stage.run_dir.exists()


def test_a_time_limit_is_refused_where_workers_are_threads(stage):
    options = {"n_workers": 1, "host": "127.0.0.1", "protocol": "tcp://", "scheduler_port": 0}
    with (
        distributed.LocalCluster(
            processes=False, dashboard_address="127.0.0.1:0", **options
        ) as own,
        pytest.raises(nf.NestfoldError, match="these workers are threads"),
    ):
        stage.evaluate(scheduler=own, time_limit=100)
    assert stage.fits() == []
