import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import nestfold as nf
from nestfold.engine.inner_task import InnerTask
from tests.helpers import (
    Fussy,
    Spy,
    assert_same_tables,
    classification,
    logistic,
    note,
    numbered,
    regression,
    ridge,
    spied,
)

X, Y = classification(72)
FRAME = pd.DataFrame(X).add_prefix("x").assign(stage=np.resize(["I", "II", None], 72))
FAMILIES = {
    "logistic": nf.grid(LogisticRegression(), {"C": [0.01, 1]}, simpler={"C": "low"}),
    "trees": nf.random_search(
        ExtraTreesClassifier(3), {"max_depth": [1, 2, 3, 9]}, trials=2, simpler={"max_depth": "low"}
    ),
    "bayes": nf.grid(GaussianNB(), columns=[0, 1]),
}
DESIGNS = {
    "repeats": ({}, {"repeats": 2}),
    "groups and weights": (
        {"rule": "one_se"},
        {"groups": np.arange(72) // 2, "sample_weight": 1 + np.arange(72) % 3},
    ),
    "shared folds": ({"inner": "shared"}, {}),
    "time": ({}, {"time": np.arange(72)}),
}


def rows_of(result, name):
    return result.table("comparators").query("comparator == @name").reset_index()


@pytest.mark.parametrize("design", DESIGNS)
def test_a_family_and_a_comparator_each_equal_running_it_alone(design):
    options, run = DESIGNS[design]
    options, run = {"metric": "log_loss", "inner": 2} | options, {"outer": 3, "also": "auc"} | run
    alone = {name: nf.Procedure({name: one}, **options) for name, one in FAMILIES.items()}
    whole = nf.Procedure(FAMILIES, **options)
    result = nf.evaluate(whole, X, Y, extras=["families"], against={"again": alone["trees"]}, **run)
    plain = nf.evaluate(whole, X, Y, **run)
    for name in plain.table_names:
        if name != "notes":
            pd.testing.assert_frame_equal(result.table(name), plain.table(name))
    for name in [*FAMILIES, "again"]:
        own, found = (
            nf.evaluate(alone.get(name, alone["trees"]), X, Y, **run),
            rows_of(result, name),
        )
        assert found["estimate"].tolist() == pytest.approx(own.metrics["estimate"].tolist())
        for place, metric in enumerate(["log_loss", "roc_auc"]):
            expected = nf.compare(plain, own, method="jackknife", metric=metric).table.iloc[0]
            for column in ("difference", "low", "high", "p_value"):
                assert found[column][place] == pytest.approx(expected[column], nan_ok=True)


def test_a_positive_difference_favours_the_procedure_whichever_way_the_metric_runs():
    result = nf.evaluate(ridge(), *regression(), also=["r2"], against={"flat": Ridge(1e9)})
    table = result.table("comparators")
    assert " ".join(table.columns[:6]) == "comparator metric estimate difference low high"
    assert (table["low"] > 0).all()
    assert "flat" in str(result)


def test_a_comparator_selects_by_its_own_metric_and_is_scored_by_ours():
    search = GridSearchCV(LogisticRegression(), {"C": [1e-3, 1]}, scoring="neg_log_loss", cv=2)
    result = nf.evaluate(logistic(), X, Y, against={"search": search})
    alone = nf.evaluate(search, X, Y, also=["auc"])
    assert rows_of(result, "search")["estimate"][0] == pytest.approx(alone.metrics["estimate"][1])
    assert result.table("comparator_folds")["selected"].tolist() == alone.folds["selected"].tolist()


def test_columns_give_a_simple_model_that_takes_text_and_gaps():
    main = nf.Procedure(nf.grid(GaussianNB(), columns=["x0"]), metric="auc", inner=2)
    result = nf.evaluate(main, FRAME, Y, against={"clinical": ["x1", "stage"]}, outer=3)
    other = FRAME.assign(x2=0.0, x3=FRAME["x4"])
    same = nf.evaluate(main, other, Y, against={"clinical": ["x1", "stage"]}, outer=3)
    assert rows_of(result, "clinical").equals(rows_of(same, "clinical"))
    assert {"comparators", "comparators_roc", "comparators_decision_curve"} <= set(
        nf.figures(result)
    )


def test_a_comparator_never_trains_on_its_held_out_rows_or_groups():
    X, y = regression()
    groups = np.arange(60) // 3
    spy = nf.grid(make_pipeline(Spy(), Ridge()), {"ridge__alpha": [1, 2]})
    seen = spied(lambda: nf.evaluate(ridge(), numbered(X), y, groups=groups, against={"spy": spy}))
    assert len(seen) == 5 * 5 + 5
    assert not any(set(groups[train]) & set(groups[test]) for train, test in seen)


def test_comparators_resume_leave_the_model_and_the_ledger_alone(tmp_path, monkeypatch):
    X, y = regression()
    plain = nf.evaluate(ridge(), X, y, run_dir=tmp_path / "run")
    model = (tmp_path / "run/model.pkl").read_bytes()

    def run(alpha):
        return nf.evaluate(ridge(), X, y, against={"other": Ridge(alpha)}, run_dir=tmp_path / "run")

    first, changed = run(0.01), run(500)
    assert rows_of(first, "other")["estimate"][0] < rows_of(changed, "other")["estimate"][0]
    monkeypatch.setattr(InnerTask, "compute", None)
    assert_same_tables(run(0.01), first)
    assert_same_tables(nf.load(tmp_path / "run"), first)
    assert first.info.ledger == plain.info.ledger == (1, 1)
    assert (tmp_path / "run/model.pkl").read_bytes() == model


def test_a_comparator_that_fails_costs_only_its_own_row(tmp_path):
    X, y = regression()
    families = {"sound": Ridge(), "broken": Fussy(on_row=X[0, 0])}
    result = nf.evaluate(
        nf.Procedure(families, metric="mse"), X, y, extras=["families"],
        against={"late": Fussy(on_size=48)},
    )  # fmt: skip
    table = result.table("comparators").set_index("comparator")
    assert table["estimate"].isna().to_dict() == {"late": True, "sound": False, "broken": True}
    assert "cannot fit these rows" in table["unavailable"]["late"]
    assert (result.notes["code"] == "comparator-failed").sum() == 2
    nf.write_report(result, tmp_path / "report.html")


def test_a_comparators_warnings_are_noted():
    result = nf.evaluate(GaussianNB(), X, Y, against={"hasty": LogisticRegression(max_iter=1)})
    assert "ConvergenceWarning" in note(result, "comparator-fits")


def test_the_plan_counts_their_fits():
    planned = nf.plan(logistic(), X, Y, against={"other": logistic(inner=2)})
    assert planned.n_fits == (5 * 5 * 2 + 5) + (5 * 2 * 2 + 5)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"against": GaussianNB()}, "does not name"),
        ({"against": {"a": Ridge()}}, "'a': Ridge is for regression"),
        ({"against": {"a": RidgeClassifier()}}, "'a': log loss needs predict_proba"),
        ({"against": {"a": ["age"]}}, "no column 'age'"),
        ({"against": {"a": []}}, "needs some columns"),
        ({"against": {"a": logistic(inner=500)}}, "'a'"),
        ({"extras": ["families"]}, "there is only"),
        ({"extras": {"families": {"against": ()}}}, "Unknown option"),
    ],
)
def test_refusals_come_before_any_fit(options, words, monkeypatch):
    monkeypatch.setattr(InnerTask, "compute", None)
    with pytest.raises(nf.NestfoldError, match=words):
        nf.evaluate(logistic("log_loss"), X, Y, **options)


def test_noise_adds_nothing_to_a_simple_model_where_auc_selects():
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 4))
    y = 1.5 * X[:, 0] + X[:, 1] + random.logistic(size=600) > 0
    asked = {"also": ["log_loss"], "against": {"real": np.array([0, 1])}}
    result = nf.evaluate(LogisticRegression(), X, y, metric="roc_auc", **asked)
    assert (result.table("comparators")["low"] < 0).all()


def test_what_would_be_said_of_a_comparator_alone_is_said():
    asked = {"sample_weight": 1 + np.arange(72) % 3, "against": {"near": KNeighborsClassifier()}}
    for found in (nf.plan(GaussianNB(), X, Y, **asked), nf.evaluate(GaussianNB(), X, Y, **asked)):
        assert "'near'" in note(found, "comparator-fitted-without-weights")
