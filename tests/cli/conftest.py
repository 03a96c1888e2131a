import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from nestfold.cli import main


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=lambda word: pytest.fail(f"{word} in JSON"))


def make_cohort(n=60, seed=0, first_patient=0):
    rng = np.random.default_rng(seed)
    age, marker = rng.normal(60, 10, n).round(1), rng.normal(size=n).round(3)
    signal = (age - 60) / 10 + marker + rng.normal(scale=0.7, size=n)
    return pd.DataFrame(
        {
            "patient": [f"P{first_patient + row // 2}" for row in range(n)],
            "age": age,
            "marker": np.where(np.arange(n) % 11, marker, np.nan),
            "stage": rng.choice(["I", "II", "III"], n),
            "y": (1000 * signal).round(),
        }
    )


@pytest.fixture
def save(tmp_path, monkeypatch):
    """Writes a cohort into the working directory, which is a fresh one."""
    monkeypatch.chdir(tmp_path)

    def write(name="cohort.csv", labels=("no", "yes"), change=lambda frame: frame, **options):
        frame = make_cohort(**options)
        if labels:
            frame["y"] = np.asarray(pd.qcut(frame["y"], len(labels), labels=labels))
        frame = change(frame)
        frame.to_csv(name, index=False)
        return frame

    return write


@pytest.fixture
def nestfold(capsys, save, monkeypatch, request):
    """Calls the command in this process. Only tests that ask for `pages` wait for the figures."""
    if "pages" not in request.fixturenames:
        monkeypatch.setattr("nestfold.report.export.write_outputs", lambda _, folder, cores: folder)

    def call(line, *more):
        arguments = [*line.split(), *more]
        if arguments[0] == "run" and "--jobs" not in arguments:
            arguments += ["--jobs", "1"]
        status = main(arguments)
        return Outcome(status, *capsys.readouterr())

    return call


@pytest.fixture
def pages():
    """Leaves the writing of the report in place."""
