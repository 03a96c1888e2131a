"""A failure names the columns whose values are to blame, and blames none that are not."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

import nestfold as nf
from tests.helpers import note
from tests.stage import X, Y

CLEAN = pd.DataFrame(X, columns=list("abcd"))
ROW = CLEAN.index == 7
GAP, INFINITE = CLEAN.assign(b=CLEAN["b"].mask(ROW)), CLEAN.assign(c=CLEAN["c"].mask(ROW, np.inf))
TEXT = CLEAN.assign(sex=["f", "m"] * 15, site=["north", "south", "west"] * 10)


def behind(*steps):
    return make_pipeline(*steps, Ridge())


def encoding(*names):
    return behind(make_column_transformer((OneHotEncoder(), list(names)), remainder="passthrough"))


CASES = {
    "a gap": (Ridge(), GAP, ["missing values in column 'b'."], "imputer"),
    "an array": (Ridge(), GAP.to_numpy(), ["missing values in column 'x1'."], "imputer"),
    "sparse": (Ridge(), sparse.csr_array(INFINITE), ["infinite values in column 'x2'."], ""),
    "text": (Ridge(), TEXT, ["text in columns 'sex', 'site'."], "encoder"),
    "text left over": (encoding("sex"), TEXT, ["text in column 'site'."], "encoder"),
    "both": (
        Ridge(),
        TEXT.assign(b=GAP["b"]),
        ["missing values in column 'b'.", "text in columns 'sex', 'site'."],
        "imputer encoder",
    ),
    "a rare label": (
        encoding("sex", "site"),
        TEXT.assign(site=TEXT["site"].mask(ROW, "east")),
        ["labels that training did not have in column 'site'."],
        "",
    ),
    "dates": (
        Ridge(),
        CLEAN.assign(day=pd.date_range("2024", periods=30)),
        ["dates or durations in column 'day'."],
        "",
    ),
    "an infinity beside imputed gaps": (
        behind(SimpleImputer()),
        INFINITE.assign(b=GAP["b"]),
        ["infinite values in column 'c'."],
        "",
    ),
    "gaps that do no harm": (behind(SimpleImputer(), PCA(9)), GAP, [], ""),
    "NaN that a step makes": (behind(FunctionTransformer(np.log)), CLEAN, [], ""),
    "lists of words": (Ridge(), [["a"] * (1 + row % 2) for row in range(30)], [], ""),
    "images": (Ridge(), GAP.to_numpy().reshape(30, 2, 2), [], ""),
}


@pytest.mark.parametrize(
    ("case", "held_out"),
    [*((case, 20) for case in CASES), ("a gap", 0), ("sparse", 0), ("a rare label", 0)],
)
def test_the_remedy_fits_the_data(case, held_out):
    model, table, blamed, steps = CASES[case]
    test = np.arange(10) + held_out  # where it holds row 7, only the refit fails
    outer = [(np.setdiff1d(np.arange(30), test), test)]
    with pytest.raises(nf.NestfoldError) as caught:
        nf.evaluate(nf.Procedure(model, metric="mse", inner=2), table, Y, outer=outer)
    assert ("when refitted" in str(caught.value)) == (held_out == 0)
    remedy = str(caught.value).splitlines()[-1]
    assert remedy.count("It fails on") == len(blamed)
    assert all(words in remedy for words in blamed)
    assert [step for step in ("imputer", "encoder") if step in remedy] == steps.split()


def test_a_polars_frame_is_named_too():
    polars = pytest.importorskip("polars")
    table = polars.DataFrame({"dose": [None, *X[1:, 0].tolist()], "sex": list(TEXT["sex"])})
    with pytest.raises(nf.NestfoldError, match=r"values in column 'dose'.*text in column 'sex'"):
        nf.Procedure(Ridge(), metric="mse", inner=2).fit(table, Y)


def test_a_family_that_only_loses_is_told_why():
    families = {"plain": Ridge(), "imputed": behind(SimpleImputer())}
    table = CLEAN.assign(b=CLEAN["b"].mask(CLEAN.index % 3 == 0))
    result = nf.evaluate(nf.Procedure(families, metric="mse", inner=2), table, Y, outer=2)
    assert "column 'b'. Those need an imputer" in note(result, "candidate-failed")


def test_the_summary_keeps_the_remedy_of_a_long_failure():
    families = {"ridge": nf.grid(Ridge(), {"alpha": [1, 2]}), "filled": behind(SimpleImputer())}
    gaps = CLEAN.assign(b=CLEAN["b"].mask(CLEAN.index % 3 == 0))
    result = nf.evaluate(nf.Procedure(families, metric="mse", inner=2), gaps, Y, outer=2)
    summary = " ".join(str(result).split())
    assert "[...]" in summary
    assert "missing values in column 'b'. Those need an imputer" in summary
