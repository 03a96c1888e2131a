"""A damaged file of a run directory is called that, and its remedy works."""

import json
import pickle
import shutil
import zipfile

import numpy as np
import pytest
from sklearn.linear_model import Ridge

import nestfold as nf
from tests.releases.write import HERE
from tests.stage import X, Y, snapshot


def evaluate(folder):
    return nf.evaluate(Ridge(), X, Y, outer=2, run_dir=folder)


def flip(content, place):
    return content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :]


DAMAGES = {
    "empty": lambda content: b"",
    "cut": lambda content: content[:-3],
    "flipped": lambda content: flip(content, len(content) // 2),
}


def damage(path, how):
    path.write_bytes(DAMAGES[how](path.read_bytes()))


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    evaluate(folder := tmp_path_factory.mktemp("whole") / "run")
    return folder


@pytest.fixture
def run(whole, tmp_path):
    return shutil.copytree(whole, tmp_path / "run")


@pytest.mark.parametrize(
    ("how", "also_lost"),
    [("cut", ""), ("empty", ""), ("flipped", "model.sha256"), ("flipped", "tasks/*")],
)
def test_a_damaged_model_is_rebuilt_without_being_unpickled(run, how, also_lost):
    for path in run.glob(also_lost or "nothing"):
        path.unlink()
    damage(run / "model.pkl", how)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("nestfold.store.names._Unpickler", None)
        patch.setattr(pickle, "loads", None)
        with pytest.raises(nf.NestfoldError, match=r"model\.pkl is damaged.*\nRepeat the call"):
            nf.load_model(run)
        evaluate(run)
    np.testing.assert_allclose(nf.load_model(run).predict(X), Ridge().fit(X, Y).predict(X))


def test_a_first_release_model_without_its_tasks_is_still_seen_to_be_cut(tmp_path):
    with zipfile.ZipFile(HERE / "0.1.0" / "two_families.zip") as archive:
        archive.extractall(tmp_path)
    shutil.rmtree(tmp_path / "run" / "tasks")
    damage(tmp_path / "run" / "model.pkl", "cut")
    with pytest.raises(nf.NestfoldError, match=r"model\.pkl is damaged"):
        nf.load_model(tmp_path / "run")


def test_one_damaged_file_after_another_costs_neither_the_result_nor_the_model(run, whole):
    expected, predicted = nf.load(whole).estimate, nf.load_model(whole).predict(X)
    for path in [*run.glob("tasks/final-model*"), *sorted(run.glob("model.*")), run / "result.npz"]:
        damage(path, "cut")
        assert evaluate(run).estimate == nf.load(run).estimate == expected
        np.testing.assert_array_equal(nf.load_model(run).predict(X), predicted)


@pytest.mark.parametrize(
    "change",
    [
        lambda path: damage(path, "cut"),
        lambda path: path.write_bytes(b"\xff\0" * 9),
        lambda path: path.write_text(path.read_text().replace('"y"', '"x"')),
        lambda path: path.unlink(),
    ],
)
def test_a_damaged_manifest_leads_to_the_result(run, whole, change):
    change(run / "manifest.json")
    before, said = snapshot(run), r"manifest\.json is (damaged|missing)"
    with pytest.raises(nf.NestfoldError, match=rf"{said}.*\n.*nestfold\.load\("):
        evaluate(run)
    with pytest.warns(UserWarning, match=said) as caught:
        result, model = nf.load(run), nf.load_model(run)
    assert [one.filename for one in caught] == [__file__] * 2
    assert (result.estimate, model.selected) == (nf.load(whole).estimate, "Ridge")
    assert snapshot(run) == before


def test_a_damaged_digest_is_not_taken_for_other_data(run):
    manifest = json.loads((run / "manifest.json").read_bytes())
    manifest["data"]["X"] = flip(manifest["data"]["X"].encode(), 0).decode()
    (run / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(nf.NestfoldError, match=r"manifest\.json is damaged"):
        evaluate(run)


def test_a_damaged_manifest_promises_no_result_where_there_is_none(run):
    damage(run / "manifest.json", "empty")
    (run / "result.npz").unlink()
    for use in (evaluate, nf.load):
        with pytest.raises(nf.NestfoldError, match=r"is damaged.*\nIt holds no result"):
            use(run)


@pytest.mark.parametrize("name", ["manifest.json", "result.npz", "model.pkl"])
def test_a_file_that_may_not_be_read_is_not_called_damaged(run, monkeypatch, name):
    read = type(run).read_bytes

    def guarded(path):
        if path.name == name:
            raise PermissionError(13, "Permission denied")
        return read(path)

    monkeypatch.setattr(type(run), "read_bytes", guarded)
    with pytest.raises(nf.NestfoldError, match=f"Could not read .*{name}: Permission denied"):
        nf.load(run), nf.load_model(run)
