"""The command gives a run made from Python the values that Python would."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import nestfold as nf

NEW = {"name": "new.csv", "labels": None, "n": 20, "seed": 1}
QUICK = {"metric": "mse", "outer": 2, "run_dir": "run"}


def typed(frame):
    code = frame["stage"].str.len()
    return frame.assign(
        objects=code.astype(object),
        coded=pd.Categorical(code**2 % 7),
        none=frame["stage"].astype(object).where(code > 1, None),
        day=pd.Timestamp("2020-01-01") + pd.to_timedelta(code, "D"),
        spaced=frame["stage"] + " ",
        old=frame["age"] > 60,
        site=np.arange(len(frame)) % 2 + 1,
        marker=frame["marker"].fillna(0),
    )


def predicted(nestfold):
    return pd.DataFrame(nestfold("predict run new.csv --json").json["predictions"])


def test_labels_get_back_the_types_that_a_file_lost(nestfold, save):
    old, new = save(labels=None, change=typed), save(**NEW, change=typed)
    names = ["objects", "coded", "none", "day", "spaced", "old"]
    parts = [(OneHotEncoder(handle_unknown="ignore"), [name]) for name in names]
    model = make_pipeline(make_column_transformer(*parts), Ridge())
    nf.evaluate(nf.grid(model, {}, columns=names), old.drop(columns="y"), old["y"], **QUICK)
    np.testing.assert_allclose(predicted(nestfold)["y_pred"], nf.load_model("run").predict(new))
    assert "patient" not in nf.load_model("run").cells  # whose model file may be shared


@pytest.mark.slow
def test_confounds_and_batches_come_from_columns_of_their_names(nestfold, save):
    pytest.importorskip("combatlearn")
    old, new = save(labels=None, change=typed), save(**NEW, change=typed)

    def given(frame):
        return {"confounds": frame[["coded", "old"]], "params": {"batch": frame["site"]}}

    model = make_pipeline(nf.ComBat(), nf.RemoveConfounds(), Ridge())
    extras = {"permutation": {"n_permutations": 0}, "models": {}}
    result = nf.evaluate(
        model, old[["age", "marker"]], old["y"], extras=extras, **given(old), **QUICK
    )
    found, model = predicted(nestfold), nf.load_model("run")
    np.testing.assert_allclose(found["y_pred"], model.predict(new, **given(new)))
    limits = nf.prediction_intervals(result, new, **given(new))
    np.testing.assert_allclose(found[["low", "high"]], limits)
    rivals = nf.validate(model, new, new["y"], **given(new)).table("comparators")
    [first, *_] = nestfold("validate run new.csv --json").json["comparators"]
    assert first["estimate"] == pytest.approx(rivals["estimate"][0])
    new.assign(old=new["old"].mask(new.index < 2)).to_csv("new.csv", index=False)
    assert "no value in 2 cells of 'old'" in nestfold("predict run new.csv").err
    new.drop(columns="site").to_csv("new.csv", index=False)
    assert "lacks 1 column that the model needs: 'site'" in nestfold("predict run new.csv").err


def test_python_reads_markers_and_dated_confounds_as_the_command_did(nestfold, save):
    def marked(frame):
        day = pd.Timestamp("2020-01-01") + pd.to_timedelta(frame["age"].round(), "D")
        return frame.assign(marker=frame["marker"].fillna(999), day=day).drop(columns="patient")

    save(labels=None, change=marked)
    new = save(**NEW, change=marked)
    asked = "--missing 999 --confound day,stage --adjust --permutations 0 --extras models"
    nestfold(f"run cohort.csv --target y --models ridge --outer 2 --inner 2 --out run {asked}")
    found, model, new = predicted(nestfold)[::-1], nf.load_model("run"), new[::-1]
    known = new[["day", "stage"]]
    arrays = {name: own.to_numpy() for name, own in known.items()}
    for confounds in (known, dict(known.items()), arrays, known.to_numpy()):
        np.testing.assert_allclose(found["y_pred"], model.predict(new, confounds=confounds))
    for confounds in (known, dict(known.items())):
        with pytest.raises(nf.NestfoldError, match="in a different order"):
            model.predict(new.sort_index(), confounds=confounds)
    limits = nf.prediction_intervals(nf.load("run"), new, confounds=known)
    pd.testing.assert_frame_equal(found[["low", "high"]], limits)
