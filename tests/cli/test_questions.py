"""Comparators, subgroups and thresholds, by flag and by key."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nestfold as nf
from tests.helpers import assert_same_tables

STUDY = "cohort.csv --target y --drop patient --models logistic --outer 3 --inner 2"
KEYS = """format = 1
data = "cohort.csv"
target = "y"
drop = ["patient"]
models = ["logistic"]
outer = 3
inner = 2
"""


def test_flags_and_keys_ask_the_same(nestfold, save):
    frame = save()
    flags = "--against AGE,stage --by stage --by age:55:65 --risk-thresholds 0.4,0.2"
    facts = nestfold(f"run {STUDY} {flags} --interval Jackknife --out flags --json").json
    Path("study.toml").write_text(
        f"""{KEYS}interval = "jackknife"
by = ["stage", "age:65:55"]
risk_thresholds = [0.2, 0.4]
[against."age + stage"]
columns = ["age", "stage"]"""
    )
    assert nestfold("run study.toml --out keys").status == 0
    assert_same_tables(nf.load("flags"), nf.load("keys"))
    assert (facts["interval"]["method"], facts["n_features"]) == ("jackknife", 3)
    sizes = {row["level"]: row["n_rows"] for row in facts["subgroups"]}
    assert sizes["55 to under 65"] == frame["age"].between(55, 65, "left").sum()
    assert list(sizes) == ["I", "II", "III", "under 55", "55 to under 65", "65 or more"]
    alone = nestfold(f"run {STUDY} --drop marker --metric log_loss --also auc --json").json
    assert facts["comparators"][0]["estimate"] == pytest.approx(alone["metrics"][1]["estimate"])


def test_a_dropped_column_with_gaps_and_a_colon_gives_subgroups(nestfold, save):
    save(change=lambda frame: frame.assign(**{"arm:2": np.resize([1, 2, np.nan], 60)}))
    facts = nestfold(f"run {STUDY} --by arm:2 --drop arm:2 --json").json
    assert facts["n_features"] == 3
    assert list(dict.fromkeys(row["level"] for row in facts["subgroups"])) == [1, 2, "(missing)"]


def test_a_study_file_names_an_untuned_comparator(nestfold, save):
    save()
    Path("study.toml").write_text(
        f"""{KEYS}[against.untuned]
preprocess = true
estimator = {{ class = "sklearn.naive_bayes.GaussianNB" }}"""
    )
    [row] = nestfold("run study.toml --json").json["comparators"]
    assert (row["comparator"], row["low"] < row["difference"] < row["high"]) == ("untuned", True)


def test_runs_that_selected_by_different_metrics_are_compared_on_one(nestfold, save):
    save()
    for metric in ("auc", "log_loss"):
        nestfold(f"run {STUDY} --metric {metric} --out {metric}")
    assert "--metric" in nestfold("compare auc log_loss").err
    found = nestfold("compare auc log_loss --metric Brier --method jackknife --json").json
    expected = nf.compare(nf.load("auc"), nf.load("log_loss"), method="jackknife", metric="brier")
    assert found["comparisons"][0]["low"] == expected.low


def test_the_remedy_for_a_centre_without_events_works(nestfold, save):
    def with_sites(frame):
        site = pd.Series(np.resize(list("abcd"), 60))
        return frame.assign(
            site=site.mask((frame["y"] == "no").cumsum().le(3) & (frame["y"] == "no"), "z")
        )

    save(change=with_sites)
    line = "run cohort.csv --target y --drop patient --group site --models logistic"
    assert "--undefined-folds skip" in nestfold(line).err
    assert "'z', 3 rows" in " ".join(nestfold(f"{line} --undefined-folds skip").out.split())


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--against height", "height"),
        ("--against y", "not a predictor"),
        ("--by height", "height"),
        ("--by marker", "--by marker:50:65"),
        ("--by age:old", "no number to cut"),
        ("--by stage:2", "cannot be cut"),
        ("--risk-thresholds 20%", "0.2 for 20%"),
        ("--interval bootstrap", "jackknife"),
        ("--extras families", "there is only"),
        ("--extras centres", "--group"),
    ],
)
def test_refusals(nestfold, save, flags, words):
    save()
    outcome = nestfold(f"plan {STUDY} {flags}")
    assert outcome.status == 1
    assert words in outcome.err
