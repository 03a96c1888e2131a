"""Local workers, and what happens when they die."""

import multiprocessing
import os
import tempfile
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import nestfold as nf
from nestfold.execution import local
from nestfold.execution.process_worker import ProcessWorker
from nestfold.execution.task import ABANDONED_THREADS
from tests.helpers import assert_same_tables, note, ridge
from tests.stage import (
    ALPHAS,
    FITS_WITH_FINAL,
    Actor,
    X,
    Y,
    die,
    exhaust_memory,
    fail,
    kill,
    wait_for_ever,
)

pytestmark = pytest.mark.slow

ONE = ShuffleSplit(1, test_size=0.3, random_state=0)


def assert_only_that_candidate_failed(result, expected):
    for name in ("folds", "inner_scores", "predictions"):
        assert result.table(name).equals(expected.table(name))
    assert result.inner_scores["eligible"].tolist() == [True, False, True] * len(result.folds)


def test_work_lost_with_a_worker_is_retried(stage, uninterrupted):
    stage.hold_after(FITS_WITH_FINAL - 9)  # in the refits
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(stage.evaluate, n_jobs=2)
        victim = stage.held()[0]
        assert victim != os.getpid()
        kill(victim)
        stage.release()
    assert_same_tables(run.result(), uninterrupted)
    assert len(stage.fits()) == FITS_WITH_FINAL + 1


def test_a_fit_that_crashes_a_fresh_worker_alone_is_its_candidates_failure(stage, monkeypatch):
    def evaluate(fault, **options):
        pipeline = make_pipeline(StandardScaler(), Actor(folder=str(stage.folder), fault=fault))
        family = nf.grid(pipeline, {"actor__alpha": ALPHAS})
        return nf.evaluate(nf.Procedure(family, metric="mse", inner=2), X, Y, outer=ONE, **options)

    # One task holds both inner splits and, as they share the scaler, all the candidates.
    monkeypatch.setattr("nestfold.engine.job.MOST_TASKS", 1)
    result = evaluate(die, n_jobs=2)
    assert_only_that_candidate_failed(result, evaluate(fail))
    assert "crashed, alone on a fresh worker" in note(result, "candidate-failed")


def test_running_out_of_memory_here_is_tried_again_on_a_worker(stage):
    result = stage.evaluate(exhaust_memory, run_dir=None)
    assert len(set(stage.fits())) > 1
    assert_only_that_candidate_failed(result, stage.evaluate(fail, run_dir=None))
    assert "ran out of memory" in note(result, "candidate-failed")


def test_a_fit_that_passes_the_time_limit_is_its_candidates_failure(stage):
    family = nf.grid(Actor(folder=str(stage.folder), fault=wait_for_ever), {"alpha": ALPHAS})
    procedure = nf.Procedure(family, metric="mse", inner=ONE)
    result = nf.evaluate(procedure, X, Y, outer=ONE, time_limit=1)
    assert result.inner_scores["eligible"].tolist() == [True, False, True]
    assert "passed the time limit of 1 s" in note(result, "candidate-failed")


def test_a_short_run_starts_no_worker(monkeypatch):
    monkeypatch.setattr(local, "ProcessWorker", lambda _: pytest.fail("a worker was started"))
    monkeypatch.setattr(local, "_TELLING", np.inf)  # however slow this machine is
    assert_same_tables(nf.evaluate(ridge(), X, Y, n_jobs=2), nf.evaluate(ridge(), X, Y))


def test_workers_that_join_a_run_under_way_change_nothing(monkeypatch):
    run_here, done_there, poll = local.run_task, threading.Event(), ProcessWorker.poll

    def here(task, job):
        assert done_there.wait(180)
        return run_here(task, job)

    def there(worker):
        if outcome := poll(worker):
            done_there.set()
        return outcome

    expected = nf.evaluate(ridge(), X, Y)
    monkeypatch.setattr(local, "run_task", here)
    monkeypatch.setattr(ProcessWorker, "poll", there)
    assert_same_tables(nf.evaluate(ridge(), X, Y, n_jobs=2), expected)


def test_without_room_for_the_shared_file_workers_are_sent_the_data(monkeypatch, tmp_path):
    expected = nf.evaluate(ridge(), X, Y)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    assert_same_tables(nf.evaluate(ridge(), X, Y, time_limit=1000), expected)


def test_a_fit_left_by_ctrl_c_is_its_tasks_last_and_delays_no_other_run(
    stage, monkeypatch, recwarn
):
    def interrupt(*_):
        stage.held()
        raise KeyboardInterrupt

    expected = nf.evaluate(ridge(), X, Y)
    stage.hold_after(0)
    with monkeypatch.context() as patch:
        patch.setattr("nestfold.engine.job.MOST_TASKS", 1)  # a task of several fits
        patch.setattr(local, "wait", interrupt)
        with pytest.raises(KeyboardInterrupt):
            stage.evaluate()
    [thread] = [thread for thread in ABANDONED_THREADS if thread.is_alive()]
    assert_same_tables(nf.evaluate(ridge(), X, Y), expected)
    assert thread.is_alive()
    warnings.warn("the user's own", stacklevel=1)
    np.random.seed(1)
    stage.release()
    thread.join(180)
    assert len(stage.fits()) == 1
    assert "the user's own" in [str(one.message) for one in recwarn]
    assert np.random.rand() == np.random.RandomState(1).rand()


def test_a_time_limit_is_refused_where_no_worker_can_start(monkeypatch):
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    with pytest.raises(nf.NestfoldError, match="daemonic process"):
        nf.evaluate(ridge(), X, Y, time_limit=60)


def test_a_procedure_that_cannot_travel_is_refused():
    lock = threading.Lock()
    pipeline = make_pipeline(FunctionTransformer(lambda X: lock and X), Ridge())
    with pytest.raises(nf.NestfoldError, match="cannot be sent to worker processes"):
        nf.evaluate(pipeline, X, Y, metric="mse", n_jobs=2)


@pytest.mark.parametrize(
    "bad", [{"n_jobs": 0}, {"n_jobs": 1.5}, {"time_limit": 0}, {"time_limit": "1h"}], ids=str
)
def test_bad_settings_leave_no_folder(stage, bad):
    with pytest.raises(nf.NestfoldError, match=next(iter(bad))):
        stage.evaluate(**bad)
    assert not stage.run_dir.exists()
