"""The coordinator is killed, interrupted, or has a rival."""

import os
import signal
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import nestfold as nf
from tests.helpers import assert_same_tables, note
from tests.stage import (
    FITS_WITH_FINAL,
    KILLED,
    WINDOWS,
    X,
    die,
    hold_the_interpreter,
    kill,
    stay_in_compiled_code,
    wait_for_ever,
    wait_until,
)

pytestmark = pytest.mark.slow

sends_ctrl_c = pytest.mark.skipif(WINDOWS, reason="needs POSIX signals")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs a signal from the kernel")

# A task is a fit, a write and a rename. Seven events come before the first, and five follow.
LAST_POINT = 3 * FITS_WITH_FINAL + 12
RANDOM_POINTS = np.random.RandomState(0).choice(np.arange(8, LAST_POINT - 4), 4, replace=False)


def exit_code(process):
    wait_until(lambda: not process.is_alive())
    return process.exitcode


def has_ended(member):
    psutil = pytest.importorskip("psutil")
    try:
        return not member.is_running() or member.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def watch_family(process, workers):
    """A check that the process's descendants have ended. On Windows it knows only the workers."""
    if WINDOWS:
        import _winapi

        handles = [_winapi.OpenProcess(_winapi.SYNCHRONIZE, False, pid) for pid in workers]
        return lambda: all(_winapi.WaitForSingleObject(handle, 0) == 0 for handle in handles)
    psutil = pytest.importorskip("psutil")
    family = psutil.Process(process.pid).children(recursive=True)
    assert set(workers) <= {member.pid for member in family}
    return lambda: all(map(has_ended, family))


def assert_share_one_copy(stage, workers):
    """Only Windows shows the file in its folder. Linux tells what each process has mapped."""
    if WINDOWS:
        assert len(list(stage.folder.glob("nestfold-*"))) == 1
    elif sys.platform == "linux":
        maps = [Path(f"/proc/{pid}/maps").read_text().splitlines() for pid in workers]
        inodes = [[line.split()[4] for line in one if str(stage.folder) in line] for one in maps]
        assert len(inodes[0]) == 1
        assert inodes == [inodes[0]] * len(workers)


def assert_resumes(stage, uninterrupted):
    kept, before = stage.committed(), len(stage.fits())
    assert_same_tables(stage.evaluate(), uninterrupted)
    assert len(stage.fits()) - before == FITS_WITH_FINAL - len(kept)
    assert kept.items() <= stage.committed().items()
    assert nf.load_model(stage.run_dir).predict(X).shape == (len(X),)
    assert not list(stage.run_dir.rglob("*.partial"))


@pytest.mark.parametrize("point", [4, *RANDOM_POINTS, LAST_POINT - 3, LAST_POINT - 1])
def test_a_killed_run_resumes_without_redoing_committed_work(stage, start, uninterrupted, point):
    assert exit_code(start(die_at=point)) == KILLED
    assert len(stage.committed()) >= len(stage.fits()) - 1
    # Without this mark the rest runs here, which spares a worker's start. The next tests keep it.
    (stage.run_dir / ".nestfold.running").unlink(missing_ok=True)
    assert_resumes(stage, uninterrupted)


def test_a_second_process_is_refused_and_a_dead_one_is_no_obstacle(stage, start, uninterrupted):
    stage.hold_after(5)
    first = start()
    stage.held()
    with pytest.raises(nf.NestfoldError, match="Another process is running in"):
        stage.evaluate()
    assert len(stage.fits()) == 6
    first.kill()
    exit_code(first)
    stage.release()
    assert len(stage.committed()) == 5
    assert_resumes(stage, uninterrupted)


def test_a_fit_that_killed_a_run_without_workers_only_fails_when_it_is_resumed(stage, start):
    assert exit_code(start(fault=die)) == KILLED
    assert "alpha=3" in note(stage.evaluate(die), "candidate-failed")


@sends_ctrl_c
def test_ctrl_c_does_not_wait_for_compiled_code(stage, start):
    process = start(fault=stay_in_compiled_code)
    stage.held()
    os.killpg(process.pid, signal.SIGINT)
    assert exit_code(process) == 0
    assert len(stage.committed()) == len(stage.fits()) - 1 > 0
    assert f"kept in {stage.run_dir}. Repeat" in (stage.folder / "advice").read_text()


@pytest.mark.parametrize("how", [pytest.param("ctrl-c", marks=sends_ctrl_c), "kill"])
def test_no_worker_and_no_copy_of_the_data_outlives_its_run(stage, start, uninterrupted, how):
    stage.hold_after(4)
    process = start(n_jobs=2) if how == "ctrl-c" else start(time_limit=1000)
    workers = stage.held(2 if how == "ctrl-c" else 1)
    family_has_ended = watch_family(process, workers)
    assert_share_one_copy(stage, workers)
    if how == "kill":
        kill(process.pid)
    else:
        os.killpg(process.pid, signal.SIGINT)
    assert exit_code(process) == (KILLED if how == "kill" else 0)
    wait_until(family_has_ended)
    assert not list(stage.folder.glob("nestfold-*"))
    if how == "ctrl-c":
        assert "the same command or call to resume" in (stage.folder / "advice").read_text()
        stage.release()
        assert_resumes(stage, uninterrupted)


def test_a_worker_that_cannot_clean_up_leaves_no_copy_of_the_data(stage, start):
    process = start(fault=hold_the_interpreter, time_limit=1000)
    [worker] = stage.held()
    family_has_ended = watch_family(process, [worker])
    kill(process.pid)
    if sys.platform != "linux":  # where a fit that never yields to other threads is not stopped
        kill(worker)
    wait_until(family_has_ended)
    assert not list(stage.folder.glob("nestfold-*"))


class LoadsWithAThread:
    """Like a library that starts a thread when it is imported, which rules out forking."""

    def __reduce__(self):
        return load_with_a_thread, ()

    def __call__(self):
        hold_the_interpreter()


def load_with_a_thread():
    threading.Thread(target=wait_for_ever, daemon=True).start()
    return LoadsWithAThread()


@on_linux
@pytest.mark.parametrize("forks", [True, False])
def test_a_fit_that_holds_the_interpreter_ends_with_its_parent(stage, start, forks):
    psutil = pytest.importorskip("psutil")
    fault = hold_the_interpreter if forks else LoadsWithAThread()
    process = start(fault=fault, n_jobs=2, run_dir=None)
    fitting = psutil.Process(stage.held()[0])
    assert (fitting.ppid() != process.pid) == forks
    kill(fitting.ppid())
    wait_until(lambda: has_ended(fitting))
