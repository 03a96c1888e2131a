"""A ridge whose fits can be watched, held up and made to die, from any process."""

import hashlib
import os
import signal
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path

import numpy as np
from filelock import FileLock
from sklearn.linear_model import Ridge

import nestfold as nf

WINDOWS = sys.platform == "win32"
KILLED = signal.SIGTERM if WINDOWS else -signal.SIGKILL  # the exit code after `kill`
X = np.random.RandomState(0).normal(size=(30, 4))
Y = X[:, 0] + np.random.RandomState(1).normal(size=30)
ALPHAS = (0.1, 3.0, 30.0)
FITS = 2 * (2 * len(ALPHAS) + 1)  # each is a task of its own
FITS_WITH_FINAL = FITS + FITS // 2


def wait_until(condition):
    """The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + 180
    while not (answer := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return answer


def kill(pid):
    os.kill(pid, signal.SIGTERM if WINDOWS else signal.SIGKILL)


def die():
    kill(os.getpid())


def exhaust_memory():
    raise MemoryError


def stay_in_compiled_code():
    hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1)


def hold_the_interpreter():
    sum(range(2**62))


def wait_for_ever():
    time.sleep(1000)


def fail():
    raise RuntimeError("an ordinary failure")


class Stage:
    """A folder through which a test and the fits of its run talk."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.run_dir = self.folder / "runs" / "run"

    def procedure(self, fault=None, alphas=ALPHAS):
        """`fault` happens in every fit with alpha=3."""
        family = nf.grid(Actor(folder=str(self.folder), fault=fault), {"alpha": list(alphas)})
        return nf.Procedure(family, metric="mse", inner=2)

    def evaluate(self, fault=None, **options):
        options = {"outer": 2, "run_dir": self.run_dir} | options
        return nf.evaluate(self.procedure(fault), X, Y, **options)

    def fits(self):
        """The process of each fit that has begun."""
        return self._read("fits")

    def hold_after(self, n_fits):
        (self.folder / "hold").write_text(str(n_fits))

    def held(self, n_processes=1):
        wait_until(lambda: len(self._read("held")) >= n_processes)
        return self._read("held")

    def release(self):
        (self.folder / "hold").write_text("")  # Windows cannot delete what a fit is reading

    def committed(self):
        """Each task file, with marks that a rewrite would change."""
        stats = {path.name: path.stat() for path in self.run_dir.glob("tasks/*.npz")}
        return {name: (stat.st_ino, stat.st_mtime_ns) for name, stat in stats.items()}

    def enter(self):
        sys.audit("tests.fit", str(self.run_dir))
        self.sign("fits")
        if any(len(self.fits()) > after for after in self._read("hold")):
            self.sign("held")
            wait_until(lambda: not self._read("hold"))

    def sign(self, name):
        # On Windows, two appends can overwrite each other.
        with (
            FileLock(self.folder / "signing") if WINDOWS else nullcontext(),
            (self.folder / name).open("a") as file,
        ):
            file.write(f"{os.getpid()}\n")

    def _read(self, name):
        try:
            return list(map(int, (self.folder / name).read_text().split()))
        except FileNotFoundError:
            return []


class Actor(Ridge):
    def __init__(self, alpha=1.0, folder=None, fault=None):
        super().__init__(alpha=alpha)
        self.folder, self.fault = folder, fault

    def fit(self, X, y):
        Stage(self.folder).enter()
        if self.fault and self.alpha == 3:
            Stage(self.folder).sign("held")
            self.fault()
        return super().fit(X, y)


def coordinate(stage, options, die_at=None):
    """A whole run, for a process of its own. It may die at one of its fits or file operations."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if not WINDOWS:
        os.setpgid(0, 0)  # so that a test can send Ctrl-C as a terminal does
    tempfile.tempdir, events = str(stage.folder), []

    def count(event, arguments):
        writes = event in ("tests.fit", "os.rename", "os.mkdir", "os.remove") or (
            event == "open" and arguments[2] & os.O_CREAT
        )
        if writes and str(stage.run_dir) in str(arguments[0]):
            events.append(event)
            if len(events) == die_at:
                die()

    sys.addaudithook(count)
    try:
        stage.evaluate(**options)
    except KeyboardInterrupt as interrupt:
        (stage.folder / "advice").write_text("".join(interrupt.__notes__))


def snapshot(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
