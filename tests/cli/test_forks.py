"""The command's workers are forks of it, where that is safe."""

import subprocess
import sys
import time
from pathlib import Path

import pytest

import nestfold as nf
from tests.helpers import assert_same_tables

psutil = pytest.importorskip("psutil")
STUDY = "run cohort.csv --target y --group patient --models boosting,logistic --outer 3 --inner 2"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
@pytest.mark.slow
def test_forks_end_with_the_command_and_give_the_same_result(nestfold, save):
    save()
    line = [sys.executable, "-m", "nestfold", *STUDY.split(), "--jobs", "2", "--out", "killed"]
    with psutil.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as command:
        while command.poll() is None and not any(Path().glob("killed/tasks/*.npz")):
            time.sleep(0.01)
        command.suspend()
        lines = [worker.cmdline() for worker in command.children()]
        workers = command.children(recursive=True)
        command.kill()
    assert lines == [line] * 2
    give_up = time.monotonic() + 30
    while any(map(_runs, workers)):
        assert time.monotonic() < give_up
        time.sleep(0.01)
    for folder in ("killed", "whole"):
        assert nestfold(f"{STUDY} --out {folder}").status == 0
    assert_same_tables(nf.load("killed"), nf.load("whole"))


def _runs(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
