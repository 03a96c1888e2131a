"""A directory in format 1 opens in every later release."""

import json
import re
import shutil

import numpy as np
import pytest
import sklearn
from sklearn.linear_model import LogisticRegression

import nestfold as nf
from nestfold.store.archive import pack, unpack
from tests.stage import snapshot
from tests.runs.write_format_1 import CONTENTS, FOLDER, X, Y, cells, evaluate

RECORDED = json.loads(CONTENTS.read_text())


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FOLDER, tmp_path / "run")


def test_it_loads_with_every_cell():
    result = nf.load(FOLDER)
    assert result.estimate == RECORDED["estimate"]
    assert [repr(split.test.tolist()) for split in result.outer.splits] == RECORDED["test rows"]
    for name, columns in RECORDED["tables"].items():
        assert columns.items() <= cells(result.table(name)).items()


def test_it_is_printed_analysed_and_reported_with_its_place_in_the_ledger(folder, tmp_path):
    nf.evaluate(LogisticRegression(), X, Y, metric="roc_auc", outer=2, run_dir=tmp_path / "new")
    result, estimate = nf.load(folder), f"{RECORDED['estimate']:.3f}"
    assert estimate in repr(result)
    for analysis in (nf.gap, nf.interval, nf.stability, nf.calibration):
        assert str(analysis(result))
    nf.write_report(result, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert estimate in page
    assert "procedure 1 of 2 evaluated on these data" in page.lower()


def test_the_call_that_made_it_is_still_recognised(folder):
    before = snapshot(folder)
    assert evaluate(folder).estimate == RECORDED["estimate"]
    assert snapshot(folder) == before


def test_its_model_predicts():
    if nf.load(FOLDER).info.versions["scikit-learn"] != sklearn.__version__:
        pytest.skip("scikit-learn's pickles hold for one version only")
    assert " ".join(nf.load_model(FOLDER).predict(X)) == RECORDED["final predictions"]


def test_facts_that_a_later_release_adds_are_no_obstacle(folder):
    facts, arrays = unpack(folder / "result.npz")
    facts["info"]["later"] = facts["info"]["metric"]["later"] = facts["later"] = 1
    (folder / "result.npz").write_bytes(pack(facts, arrays | {"later": np.zeros(1)}))
    assert nf.load(folder).info == nf.load(FOLDER).info


def test_it_holds_no_path():
    for content in snapshot(FOLDER).values():
        assert not re.search(rb"site-packages|/(home|root|tmp|Users|work)/", content)
