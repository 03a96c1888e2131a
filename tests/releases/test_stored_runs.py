"""Run directories that a release wrote open, predict and resume in every later one.

Only public names and the files of the run format are used here, so that no change inside the
package is a reason to edit these tests.
"""

import importlib.metadata
import io
import json
import os
import pickle
import re
import shutil
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import nestfold as nf
from tests.releases.cases import CASES, Case, X, Y, command
from tests.releases.write import HERE, KEPT, cells

PYTHON = "{}.{}".format(*sys.version_info)
LONG_AGO = 10**9


@dataclass
class Stored:
    case: Case
    folder: Path
    recorded: dict

    @classmethod
    def unpack(cls, path, parent):
        with zipfile.ZipFile(path) as archive:
            archive.extractall(parent)
        for file in parent.rglob("*"):
            os.utime(file, (LONG_AGO, LONG_AGO))
        recorded = json.loads((parent / "recorded.json").read_bytes())
        return cls(CASES[path.stem], parent / "run", recorded)

    @property
    def manifest(self):
        return json.loads((self.folder / "manifest.json").read_bytes())

    def files(self):
        """When each was written. A fit leaves a task file, so this shows all work."""
        found = (file for pattern in KEPT for file in self.folder.glob(pattern))
        return {file.relative_to(self.folder).as_posix(): file.stat().st_mtime for file in found}

    def other_versions(self):
        """The installed versions that are not those that wrote it."""
        return {
            name: now
            for name, then in self.manifest["versions"].items()
            if name != "nestfold"
            and (now := PYTHON if name == "python" else importlib.metadata.version(name)) != then
        }

    def need_its_packages(self):
        for package in self.case.needs:
            pytest.importorskip(package)

    def need_its_call(self):
        self.need_its_packages()
        if self.case.own_code and "python" in self.other_versions():
            pytest.skip("bytecode holds for one version of Python only")


@pytest.fixture(params=sorted(HERE.glob("*/*.zip")), ids=lambda p: f"{p.parent.name}-{p.stem}")
def stored(request, tmp_path):
    return Stored.unpack(request.param, tmp_path)


@pytest.fixture
def first(tmp_path):
    return Stored.unpack(HERE / "0.1.0" / "two_families.zip", tmp_path)


@pytest.fixture
def blank_figures(monkeypatch):
    """Figures are built but not rendered, which would take most of the time."""

    def savefig(figure, target, **options):
        blank = '<svg xmlns="http://www.w3.org/2000/svg"></svg>'
        if isinstance(target, str | os.PathLike):
            Path(target).write_text(blank)
        else:
            target.write(blank if isinstance(target, io.TextIOBase) else blank.encode())

    monkeypatch.setattr("matplotlib.figure.Figure.savefig", savefig)


INTERVAL = "low", "high", "warning", "unavailable"


def assert_same(found, expected, tolerance, name="predictions"):
    """A later release may add columns."""
    expected = pd.DataFrame(expected)
    found = pd.DataFrame(found)[expected.columns]
    limits = {"rtol": tolerance, "atol": tolerance / 100}
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, obj=name, **limits)


def test_every_case_is_stored():
    assert {path.stem for path in HERE.glob("*/*.zip")} == set(CASES)


def test_it_loads_with_every_cell(stored):
    result, recorded = nf.load(stored.folder), stored.recorded
    assert result.estimate == recorded["estimate"]
    assert [repr(split.test.tolist()) for split in result.outer.splits] == recorded["test rows"]
    for name, columns in recorded["tables"].items():
        assert columns.items() <= cells(result.table(name)).items()


@pytest.mark.usefixtures("blank_figures")
@pytest.mark.slow
def test_it_is_printed_and_reported(stored, tmp_path):
    summary = command("report", stored.folder, "--out", tmp_path / "report.html")
    assert summary.split() == str(nf.load(stored.folder)).split()
    for text in (summary, (tmp_path / "report.html").read_text(encoding="utf-8")):
        assert stored.recorded["printed estimate"] in text


def test_its_model_predicts(stored):
    stored.need_its_packages()
    if stored.other_versions().keys() & {"scikit-learn", "scikit-survival"}:
        pytest.skip("scikit-learn's pickles hold for one version only")
    assert_same(stored.case.predict(stored.folder), stored.recorded["predictions"], 1e-9)


def test_what_its_model_names_of_nestfold_can_be_imported(stored):
    """This holds even where the libraries are too new to load the model."""

    class Anything(dict):
        def __init__(self, *arguments, **options):
            pass

        def __setstate__(self, state):
            pass

    class Reader(pickle.Unpickler):
        def find_class(self, module, name):
            if module.partition(".")[0] == "nestfold":
                super().find_class(module, name)
            return Anything

    assert "estimator" in Reader(io.BytesIO((stored.folder / "model.pkl").read_bytes())).load()


@pytest.mark.usefixtures("blank_figures")
def test_the_call_that_made_it_is_recognised_without_a_fit(stored):
    stored.need_its_call()
    shutil.rmtree(stored.folder / "tasks")
    before = stored.files()
    assert stored.case.run(stored.folder) == stored.recorded["estimate"]
    assert stored.files() == before


@pytest.mark.usefixtures("blank_figures")
@pytest.mark.slow
def test_it_resumes_from_the_tasks_that_are_left(stored):
    stored.need_its_call()
    folder, whole, expected = stored.folder, stored.files(), nf.load(stored.folder)
    if other := stored.other_versions():  # nestfold would refuse to mix them
        manifest = stored.manifest
        manifest["versions"] |= other
        (folder / "manifest.json").write_text(json.dumps(manifest))
    tasks = sorted(name for name in whole if name.startswith("tasks/"))
    model = [name for name in tasks if "final-model" in name]
    for name in {"result.npz", "model.pkl", "table.json", *model, *tasks[::3]} & whole.keys():
        (folder / name).unlink()
    left = stored.files()
    assert left.keys() & set(tasks)

    stored.case.run(folder)

    assert left.items() <= stored.files().items()
    # Permutations on fixed folds, and the fits that BBC and the gap share, are other tasks now.
    redone = "permutation-", "outer-fits-", "-bbc-", "-gap-split-"
    assert all(any(one in name for one in redone) for name in stored.files().keys() ^ whole.keys())
    if "scikit-learn" in other and stored.case is CASES["command_pls"]:
        pytest.skip("discriminant analysis gives other labels in other versions of scikit-learn")
    resumed, tolerance = nf.load(folder), 1e-2 if other else 1e-6
    for name in set(expected.table_names) - {"shortcuts"} - ({"notes"} if other else set()):
        # Messages may be reworded, and 0.1.0 did not store the range of a renamed metric.
        table = expected.table(name).drop(columns=["message", *INTERVAL], errors="ignore")
        if name == "metrics" and stored.case is CASES["forward_inner_folds"]:
            # 0.1.0 gave a renamed MAE the baseline of the mean.
            mae = table["metric"].str.contains("mae")
            assert (resumed.metrics["baseline"] != table["baseline"])[mae].all()
            table["baseline"] = table["baseline"].mask(mae, resumed.metrics["baseline"])
        if name == "groups":  # 0.1.0 gave an AUC to groups of two rows
            table["score"] = table["score"].where(resumed.table(name)["withheld"] == "")
        assert_same(resumed.table(name), table, tolerance, name)
    assert_same(stored.case.predict(folder), stored.recorded["predictions"], tolerance)


def test_it_holds_no_path(stored):
    for file in stored.folder.parent.rglob("*.*"):
        content = file.read_bytes()
        assert not re.search(rb"site-packages|/(home|root|tmp|Users|work)/|tests\.rel", content)


def test_a_run_is_analysed_and_reported_with_its_place_in_the_ledger(first, tmp_path):
    nf.evaluate(LogisticRegression(), X, Y, metric="roc_auc", outer=2, run_dir=tmp_path / "new")
    result, estimate = nf.load(first.folder), f"{first.recorded['estimate']:.3f}"
    assert estimate in repr(result)
    for analysis in (nf.gap, nf.interval, nf.stability, nf.calibration):
        assert str(analysis(result))
    nf.write_report(result, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert estimate in page
    assert "procedure 1 of 2 evaluated on these data" in page.lower()


def test_a_recognised_call_writes_nothing_at_all(first):
    def snapshot():
        return {path: path.read_bytes() for path in first.folder.rglob("*") if path.is_file()}

    before = snapshot()
    assert first.case.run(first.folder) == first.recorded["estimate"]
    assert snapshot() == before


def test_facts_that_a_later_release_adds_are_no_obstacle(first):
    path, info = first.folder / "result.npz", nf.load(first.folder).info
    with np.load(path) as archive:
        arrays = dict(archive)
    header = json.loads(arrays["header"].tobytes())
    facts = header["facts"]
    facts["info"]["later"] = facts["info"]["metric"]["later"] = facts["later"] = 1
    arrays[f"arr_{len(header['arrays'])}"] = np.zeros(1)
    header["arrays"].append("later")
    np.savez(path, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    assert nf.load(first.folder).info == info
