"""What a run directory accepts, refuses and gives back."""

import ctypes
import errno
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import max_error
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import nestfold as nf
from nestfold.store.archive import DAMAGE, pack, unpack
from tests.helpers import Fussy, assert_same_tables, note, ridge
from tests.stage import FITS_WITH_FINAL, X, Y, snapshot


def edit_manifest(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


def test_a_complete_run_returns_without_fitting_or_writing(stage, uninterrupted):
    stage.evaluate()
    shutil.rmtree(stage.run_dir / "tasks")
    before = snapshot(stage.folder)
    assert_same_tables(stage.evaluate(n_jobs=2), uninterrupted)
    assert snapshot(stage.folder) == before


def test_a_run_directory_changes_no_number(stage, uninterrupted):
    plain = stage.evaluate(run_dir=None)
    for name in plain.table_names:  # a directory keeps more about each predictor
        assert plain.table(name).equals(uninterrupted.table(name)[plain.table(name).columns])


def test_extras_are_added_to_a_complete_run_and_stay(stage):
    def permutations(count):
        return {"permutation": {"n_permutations": count}}

    stage.evaluate(extras=permutations(2))
    before = len(stage.fits())
    both = stage.evaluate(extras={"importance": {"columns": (0, 1)}})
    assert len(stage.fits()) - before == 2  # the refits whose columns are shuffled
    assert set(both.info.extras) == {"permutation", "importance"}
    files = stage.committed(), (stage.run_dir / "result.npz").stat().st_mtime_ns
    assert_same_tables(stage.evaluate(extras={"importance": {"columns": (0, 1)}}), both)
    assert files == (stage.committed(), (stage.run_dir / "result.npz").stat().st_mtime_ns)
    more, fresh = (stage.evaluate(extras=permutations(3), run_dir=d) for d in (stage.run_dir, None))
    assert more.table("permutation").equals(fresh.table("permutation"))


def scaled_ridge(alphas=(1, 10), scaler=None, **options):
    pipeline = make_pipeline(scaler or StandardScaler(), Ridge())
    family = nf.grid(pipeline, {"ridge__alpha": list(alphas)})
    return nf.Procedure(family, **{"metric": "mse", "inner": 2} | options)


CALL = {"procedure": scaled_ridge(), "X": X, "y": Y, "outer": 2}
CHANGES = {
    r"the data \(X\)": {"X": np.where(X[17, 2] == X, np.nextafter(X, 9), X)},
    r"the data \(y\)": {"y": Y[::-1]},
    r"the data \(groups\)": {"groups": np.arange(30) // 2},
    r"the data \(sample_weight\)": {"sample_weight": np.arange(30) + 1},
    "ridge__alpha was 10, is 20": {"procedure": scaled_ridge((1, 20))},
    "ridge__alpha was 1, is 1.0": {"procedure": scaled_ridge((1.0, 10))},
    "with_std was the default, is false": {
        "procedure": scaled_ridge(scaler=StandardScaler(with_std=False))
    },
    'metric was "mean_squared_error", is "r2"': {"procedure": scaled_ridge(metric="r2")},
    r"families were Ridge, are other\.": {
        "procedure": nf.Procedure({"other": Ridge()}, metric="mse")
    },
    "inner was 2, is 3": {"procedure": scaled_ridge(inner=3)},
    "procedure.seed was 0, is 1": {"procedure": scaled_ridge(seed=1)},
    "shortcuts": {"procedure": scaled_ridge(shortcuts="off")},
    "evaluation.seed was 0, is 1": {"seed": 1},
    "outer folds were 2 .*, are 3 ": {"outer": 3},
    "outer folds": {"outer": KFold(2)},
    "also": {"also": ["r2"]},
    "time_limit was null, is 60": {"time_limit": 60},
}


@pytest.fixture(scope="module")
def begun(tmp_path_factory):
    """A complete run, and one that has not finished."""
    complete, unfinished = (tmp_path_factory.mktemp("begun") / "run" for _ in range(2))
    nf.evaluate(**CALL, run_dir=complete)
    shutil.copytree(complete, unfinished, ignore=shutil.ignore_patterns("result.npz"))
    return complete, unfinished


@pytest.mark.parametrize("said", CHANGES)
def test_a_change_is_refused_by_name_and_nothing_is_overwritten(begun, said):
    for folder in begun:
        before = snapshot(folder)
        with pytest.raises(nf.NestfoldError, match=f"What changed: .*{said}"):
            nf.evaluate(**CALL | CHANGES[said], run_dir=folder)
        assert snapshot(folder) == before


def test_another_library_version_may_read_a_run_but_not_add_to_it(begun, tmp_path):
    complete, unfinished = (shutil.copytree(f, tmp_path / str(i)) for i, f in enumerate(begun))
    for folder in (complete, unfinished):
        edit_manifest(folder, lambda m: m["versions"].update({"scikit-learn": "0.1"}))
    assert nf.evaluate(**CALL, run_dir=complete).estimate == nf.load(begun[0]).estimate
    with pytest.raises(nf.NestfoldError, match=r"scikit-learn was version 0\.1"):
        nf.evaluate(**CALL, run_dir=unfinished)


def test_a_newer_format_is_refused_by_name(begun, tmp_path):
    folder = shutil.copytree(begun[0], tmp_path / "run")
    edit_manifest(folder, lambda manifest: manifest.update(nestfold_format=2, data=None))
    before = snapshot(folder)
    for use in (nf.load, nf.load_model, lambda path: nf.evaluate(**CALL, run_dir=path)):
        with pytest.raises(nf.NestfoldError, match="run format 2, from a newer nestfold"):
            use(folder)
    assert snapshot(folder) == before


@pytest.mark.parametrize("name", ["thesis.tex", "manifest.json", "figures/mine.svg", "report.html"])
def test_a_folder_with_someones_files_is_refused(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("{}")
    with pytest.raises(nf.NestfoldError, match="new or empty folder"):
        nf.evaluate(**CALL, run_dir=tmp_path)
    assert snapshot(tmp_path) == {tmp_path / name: b"{}"}


def test_what_is_no_folder_is_refused(tmp_path):
    (tmp_path / "file").write_text("mine")
    for place in (tmp_path / "file", tmp_path / "file" / "run", "", 3):
        with pytest.raises(nf.NestfoldError, match=r"cannot be used as a run dir|is not a path"):
            nf.evaluate(**CALL, run_dir=place)
    assert (tmp_path / "file").read_text() == "mine"


def test_the_report_and_its_files_belong_to_the_run(stage, uninterrupted):
    stage.evaluate()
    for name in ("report.html", "figures/gap.svg", "tables/folds.csv"):
        (stage.run_dir / name).parent.mkdir(exist_ok=True)
        (stage.run_dir / name).touch()
    (stage.run_dir / "result.npz").unlink()
    assert_same_tables(stage.evaluate(), uninterrupted)


def test_what_cannot_be_fingerprinted_runs_once_and_is_never_taken_for_the_same(tmp_path):
    opaque = iter([1])
    procedure = scaled_ridge(scaler=FunctionTransformer(lambda X: opaque and X))
    with pytest.warns(UserWarning, match="list_iterator cannot be fingerprinted") as caught:
        result = nf.evaluate(procedure, X, Y, run_dir=tmp_path)
    assert caught[0].filename == __file__
    with pytest.raises(nf.NestfoldError, match=r"cannot be told .* list_iterator"):
        nf.evaluate(procedure, X, Y, run_dir=tmp_path)
    assert_same_tables(nf.load(tmp_path), result)


def test_a_full_disk_loses_no_finished_work(stage, uninterrupted, monkeypatch):
    real_open = Path.open

    def full(path, mode="r", *more, **options):
        if mode == "wb" and len(stage.committed()) >= 7:
            real_open(path, mode).close()
            raise OSError(errno.ENOSPC, "No space left on device")
        return real_open(path, mode, *more, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", full)
        with pytest.raises(nf.NestfoldError, match=r"No space left on device\.\nMake room"):
            stage.evaluate()
    assert not list(stage.run_dir.rglob("*.partial"))
    with pytest.raises(nf.NestfoldError, match="has not finished"):
        nf.load(stage.run_dir)
    assert_same_tables(stage.evaluate(), uninterrupted)
    assert len(stage.fits()) == FITS_WITH_FINAL + 1


def test_damaged_files_cost_only_their_own_work(stage, uninterrupted):
    stage.evaluate()
    empty, cut = sorted(stage.run_dir.glob("tasks/*.npz"))[:2]
    empty.write_bytes(b"")
    for path in (cut, stage.run_dir / "result.npz"):
        path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(nf.NestfoldError, match=r"result\.npz is damaged"):
        nf.load(stage.run_dir)
    assert_same_tables(stage.evaluate(), uninterrupted)
    assert len(stage.fits()) == FITS_WITH_FINAL + 2


def test_no_cut_or_flipped_bit_changes_a_number_unnoticed(tmp_path):
    path, scores = tmp_path / "task.npz", np.arange(6.0)
    whole = pack({"n": 1}, {"scores": scores})
    for place, bit in np.random.RandomState(0).randint([len(whole), 8], size=(200, 2)).tolist():
        flipped = whole[:place] + bytes([whole[place] ^ 1 << bit]) + whole[place + 1 :]
        for content in (whole[:place], flipped):
            path.write_bytes(content)
            try:
                facts, arrays = unpack(path)
            except DAMAGE:
                continue
            assert (facts, arrays["scores"].tolist()) == ({"n": 1}, scores.tolist())


MIXED = {
    "logistic": nf.grid(LogisticRegression(), {"class_weight": [None, "balanced"]}),
    "tree": nf.grid(DecisionTreeClassifier(), {"max_features": [1, 1.0, "sqrt"]}),
}
LABELS = nf.Procedure(MIXED, metric="accuracy", inner=2)
SITES = np.array(["007", "07", "NA", "Zürich", "=1+1"] * 6)
ROUND_TRIPS = {
    "text labels": (LABELS, np.where(Y > 0, "yes", "no"), {"groups": SITES, "outer": 2}),
    "booleans": (LABELS, Y > 0, {"outer": 2, "repeats": 2}),
    "leave one out": (ridge(inner="loo"), Y, {"groups": SITES, "outer": "loo"}),
    "dates": (ridge(inner=2), Y, {"time": pd.date_range("2024-01-01", periods=30), "outer": 2}),
    "weights": (Ridge(), Y, {"metric": "mae", "sample_weight": np.arange(30) + 1.0}),
}


@pytest.mark.parametrize("case", ROUND_TRIPS)
def test_load_gives_everything_back_without_data_or_pickle(tmp_path, monkeypatch, case):
    procedure, y, options = ROUND_TRIPS[case]
    frame = pd.DataFrame(X, columns=list("abcd"))
    result = nf.evaluate(procedure, frame, y, **options, run_dir=tmp_path / "run")
    (tmp_path / "moved").mkdir()
    for name in ("manifest.json", "result.npz"):
        (tmp_path / "run" / name).rename(tmp_path / "moved" / name)
    for name in ("load", "loads", "Unpickler"):
        monkeypatch.setattr(pickle, name, None)
    loaded = nf.load(tmp_path / "moved")
    assert_same_tables(loaded, result)
    assert repr(loaded.candidates.to_dict()) == repr(result.candidates.to_dict())
    assert (loaded.info, repr(loaded)) == (result.info, repr(result))
    for ours, theirs in [(loaded.outer, result.outer), (loaded.inner, result.inner)]:
        assert (ours and ours.digest) == (theirs and theirs.digest)


def test_the_final_model_is_the_procedure_on_all_rows(tmp_path):
    frame, y = pd.DataFrame(X, columns=list("abcd")), np.where(Y > 0, "yes", "no")
    nf.evaluate(LABELS, frame, y, outer=2, run_dir=tmp_path)
    model, expected = nf.load_model(tmp_path), clone(LABELS).fit(frame, y)
    assert model.selected == expected.selected_
    assert np.array_equal(model.predict_proba(frame[list("dcba")]), expected.predict_proba(frame))


def test_a_model_that_picks_columns_by_position_needs_all_of_them(tmp_path):
    procedure = nf.Procedure(nf.grid(Ridge(), columns=[1, 2]), metric="mse")
    nf.evaluate(procedure, X, Y, outer=2, run_dir=tmp_path)
    model = nf.load_model(tmp_path)
    np.testing.assert_allclose(model.predict(X), Ridge().fit(X[:, 1:3], Y).predict(X[:, 1:3]))
    with pytest.raises(nf.NestfoldError, match="fitted on 4 columns"):
        model.predict(X[:, 1:])


def test_the_estimate_stands_where_the_final_fit_fails(tmp_path):
    result = nf.evaluate(Fussy(on_size=len(X)), X, Y, metric="mse", run_dir=tmp_path)
    assert "cannot fit these rows" in note(result, "no-final-model")
    with pytest.raises(nf.NestfoldError, match=r"(?s)holds no final model.*cannot fit these rows"):
        nf.load_model(tmp_path)


def test_a_deleted_model_is_made_again_and_a_plan_checks_the_folder(tmp_path):
    nf.evaluate(Ridge(), X, Y, outer=2, run_dir=tmp_path / "run")
    expected = nf.load_model(tmp_path / "run").predict(X)
    (tmp_path / "run" / "model.pkl").unlink()
    nf.evaluate(Ridge(), X, Y, outer=2, run_dir=tmp_path / "run")
    np.testing.assert_array_equal(nf.load_model(tmp_path / "run").predict(X), expected)
    with pytest.raises(nf.NestfoldError, match="holds other files"):
        nf.plan(Ridge(), X, Y, run_dir=tmp_path)


def test_a_tilde_is_the_home_folder_unless_it_names_no_user(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    for typed, folder in {"~/run": "home/run", "~no such user": "~no such user"}.items():
        result = nf.evaluate(Ridge(), X, Y, outer=2, run_dir=typed)
        assert (tmp_path / folder / "result.npz").exists()
        assert nf.load(typed).estimate == result.estimate
        assert nf.load_model(typed).selected == "Ridge"


class HoldsAPointer(Ridge):
    def fit(self, X, y):
        self.handle_ = ctypes.pointer(ctypes.c_int())
        return super().fit(X, y)


def test_the_estimate_stands_where_the_final_model_cannot_be_pickled(tmp_path):
    result = nf.evaluate(HoldsAPointer(), X, Y, run_dir=tmp_path)
    assert result.estimate == pytest.approx(nf.evaluate(Ridge(), X, Y).estimate)
    assert "cannot be pickled. ValueError" in note(result, "no-final-model")


def test_a_stored_baseline_is_not_passed_off_as_another(tmp_path):
    def run(baseline):
        metric = nf.metric(max_error, direction="lower", baseline=baseline)
        return nf.evaluate(Ridge(), X, Y, metric=metric, outer=2, run_dir=tmp_path)

    assert run(None).baseline == run("mean").baseline
    with pytest.raises(nf.NestfoldError, match='baseline was the default, is "median"'):
        run("median")
