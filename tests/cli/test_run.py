import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

import nestfold as nf
from nestfold.analyses.catalogue import EXTRAS
from nestfold.presets import PRESETS, Shape
from nestfold.tables.roles import Roles
from nestfold.tables.study import read_study_table
from tests.helpers import preset_family
from tests.report.cases import methods_of

COHORT = "cohort.csv --target y --group patient"
QUICK = f"{COHORT} --models ridge --outer 3 --inner 2"


def test_the_command_gives_the_librarys_numbers(nestfold, save):
    save()
    found = nestfold(f"run {QUICK} --seed 4 --also accuracy,mcc --json")
    table = read_study_table("cohort.csv", Roles("y", "patient"))
    family = preset_family("ridge", Shape.of(table.X, "binary", 20))
    procedure = nf.Procedure(family, metric="roc_auc", inner=2, seed=4)
    expected = nf.evaluate(procedure, table.X, table.y, groups=table.groups, outer=3, seed=4)
    facts = found.json
    assert (facts["estimate"], facts["gap"]) == (expected.estimate, nf.gap(expected).mean)
    assert (facts["metric"], facts["n_rows"], facts["n_groups"]) == ("roc_auc", 60, 30)
    assert [one["metric"] for one in facts["metrics"]][1:] == ["accuracy", "matthews_corrcoef"]
    for said in ("Read 60 rows", "Task: binary", "Positive class: 'yes'", "Metric: ROC AUC"):
        assert said in found.err


def test_out_ends_with_a_report_and_a_second_call_fits_nothing(nestfold, save, pages, monkeypatch):
    save()
    first = nestfold(f"run {QUICK} --out study")
    assert "Estimate" in first.out
    assert "ROC AUC" in Path("study/report.html").read_text("utf-8")
    monkeypatch.setattr("nestfold.runs.evaluation.cross_validate", None)
    monkeypatch.setattr("nestfold.report.export.write_outputs", lambda _, folder, cores: folder)
    assert nestfold(f"run {QUICK} --out study").out == first.out
    Path("cohort.csv").rename("gone.csv")
    assert nestfold("report study").out == first.out
    changed = nestfold(f"run {QUICK.replace('cohort', 'gone')} --out study --seed 1")
    assert changed.status == 1
    assert "different run" in changed.err


@pytest.mark.parametrize("out", ["cohort.csv", "cohort.csv/study", "."])
def test_a_bad_out_is_refused_before_fitting(nestfold, save, monkeypatch, out):
    save()
    monkeypatch.setattr("nestfold.runs.evaluation.cross_validate", None)
    found = nestfold(f"run {QUICK} --out {out}")
    assert found.status == 1
    assert "run directory" in found.err
    assert [path.name for path in Path().iterdir()] == ["cohort.csv"]


@pytest.mark.parametrize(
    ("labels", "flags", "said"),
    [
        (None, "", "Task: regression"),
        ((1, 2, 3), "--models logistic", "Task: multiclass"),
        ((1, 2, 3), "", "--task regression would also fit"),
        ((1, 2, 3), "--task regression", "Metric: RMSE"),
        ((1, 2, 3), "--metric mae", "Task: regression"),
        (("a", "b", "c"), "", "Metric: balanced accuracy"),
        (("a", "b", "c"), "--metric roc_auc --models svm", "sigmoid calibration"),
        ((0.5, 1.5), "--positive 0.50", "Positive class: '0.5'"),
        ((1, 2), "--positive 1 --metric f1", "Positive class: 1."),
        ((0, 1), "--positive 0", "Positive class: 0."),
        (("TRUE", "FALSE"), "", "Positive class: 'True'"),
        (("Ill", "Well"), "--positive ill", "Positive class: 'Ill'"),
    ],
)
def test_task_metric_and_positive_class(nestfold, save, labels, flags, said):
    save(labels=labels)
    found = nestfold(f"plan {COHORT} {flags}")
    assert found.status == 0, found.err
    assert said in found.err


def test_leaving_one_row_out_defaults_to_a_metric_of_single_rows(nestfold, save):
    save(labels=None, n=8)
    facts = nestfold(
        "run cohort.csv --target y --id patient --models ridge --outer loo --inner 2 --json"
    ).json
    assert (facts["metric"], facts["aggregate"]) == ("mean_squared_error", "pooled")


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--outer 40", "Use --outer 30."),
        ("--outer one", "--outer: Give a whole number"),
        ("--metric f1", "for example --positive b."),
        ("--positive c", "Choose from 'a', 'b'"),
        ("--metric rocauc", "Did you mean 'roc_auc'?"),
        ("--models cox", "--event"),
        ("--task regression", "read as labels"),
        ("--task multiclass", "Use --task binary"),
        ("--task survival", "Give --event"),
        ("--embargo 3", "--embargo: This needs a time column"),
        ("--decimal dot", "Use point or comma"),
        ("--drop agee", "Did you mean 'age'?"),
        ("--extras batez", "Did you mean 'bates'?"),
        ("--rule worst --seed -1 --filter 0", "3 faults"),
        ("--jobs 0", "--jobs 0 is not"),
        ("--modles ridge", "--modles"),
    ],
)
def test_errors_name_the_cause_and_the_flag(nestfold, save, flags, said):
    save(labels=("a", "b"))
    found = nestfold(f"run {COHORT} {flags}")
    assert (bool(found.status), found.out) == (True, "")
    assert said in found.err


def test_missing_files_and_too_many_classes(nestfold, save):
    assert "nowhere.csv" in nestfold("run nowhere.csv --target y").err
    assert "nowhere.toml" in nestfold("run nowhere.toml").err
    save(labels=None, n=120)
    assert "--target: This is missing" in nestfold("run cohort.csv").err
    assert "does not apply to a regression" in nestfold(f"run {COHORT} --models logistic").err
    assert "limit of 100 classes" in nestfold(f"run {COHORT} --task classification").err


def test_time_with_an_embargo_and_a_window(nestfold, save):
    save(
        change=lambda frame: frame.assign(day=pd.date_range("2024-01-01", periods=60)), labels=None
    )
    line = "plan cohort.csv --target y --drop patient --time day --outer 2 --inner 2 --json"
    folds = nestfold(line, "--embargo", "48h", "--window", "15").json["folds"]
    assert [(fold["n_train"], fold["n_test"]) for fold in folds] == [(15, 20), (15, 20)]


def test_weights_votes_rule_and_extras_reach_the_run(nestfold, save):
    def per_patient(frame):
        return frame.assign(y=frame.groupby("patient")["y"].transform("first"), w=frame["age"])

    save(change=per_patient)
    flags = "--per-group --rule one_se --aggregate weighted --extras gap-split --permutations 3"
    facts = nestfold(f"run {QUICK} {flags} --weight w --filter 2 --out study --json").json
    assert facts["p_value"] in (0.25, 0.5, 0.75, 1)
    result = nf.load("study")
    info = result.info
    assert (info.per_group, info.rule, info.aggregate) == (True, "one_se", "weighted")
    assert info.extras.keys() == {"gap_split", "permutation"}
    assert info.extras["permutation"]["n_permutations"] == 3
    assert "weight" in result.table("rows")
    assert result.folds["selected"].str.contains("k=2").all()


def test_the_machines_flags_reach_evaluate(nestfold, save, monkeypatch):
    def stop(design, extras, resources):
        seen.update(vars(resources), shortcuts=design.procedure.shortcuts)
        raise KeyboardInterrupt

    save()
    seen = {}
    monkeypatch.setattr("nestfold.cli.running.carry_out", stop)
    found = nestfold(f"run {QUICK} --jobs 3 --scheduler somewhere --time-limit 5")
    names = ("n_jobs", "scheduler", "time_limit", "shortcuts")
    assert [seen[name] for name in names] == [3, "somewhere", 5, "all"]
    assert (found.status, "Nothing was kept" in found.err) == (130, True)


def test_every_reading_option_is_a_flag_and_a_key(nestfold):
    from nestfold.cli import flags
    from nestfold.cli.study.keys import StudyKeys

    sections = (flags.ColumnFlags, flags.SelectionFlags, flags.EvaluationFlags, flags.ReadOptions)
    names = {name for section in sections for name in vars(section())}
    assert names == StudyKeys.model_fields.keys() - {"format", "data", "families"}
    shown = nestfold("run --help").out
    assert all(f"--{name.replace('_', '-')} " in shown for name in [*names, "no_ignore_case"])


def test_reading_flags_reach_the_reader(nestfold, save):
    save(change=lambda frame: frame.fillna(-99).assign(stage=["AA", "Aa", "aa"] * 20))
    assert "--no-ignore-case" in nestfold(f"plan {COHORT}").err
    found = nestfold(f"plan {COHORT} --no-ignore-case --missing=-99")
    assert found.status == 0
    assert "6 missing values" in found.err


def test_drop_takes_commas_between_names_or_within_one(nestfold, save):
    save(change=lambda frame: frame.assign(**{"age,stage": 1}))
    assert "Dropped 'age', 'marker' as" in nestfold(f"plan {COHORT} --drop age,marker").err
    assert "Dropped 'age,stage' as" in nestfold(f"plan {COHORT} --drop age,stage").err


def test_markup_and_control_characters_stay_text(nestfold, save):
    save(labels=("[red]x[/red]", "z"), change=lambda f: f.rename(columns={"y": "[bold]y"}))
    found = nestfold("plan cohort.csv --target [bold]y --group patient")
    assert "'[red]x[/red]'" in found.err
    assert "'[bold]y'" in found.err
    assert "\x1b" not in nestfold("plan --target y", "\x1b[2J.csv").err
    assert "\x1b" not in nestfold("plan cohort.csv", "--\x1b[2J").err


def test_gap_from_another_tools_scores(nestfold):
    inner, outer = [0.78, 0.81, 0.76, 0.79, 0.83, 0.77], [0.74, 0.77, 0.72, 0.80, 0.78, 0.75]
    scores = pd.DataFrame({"repeat": np.repeat([1, 2, 3], 2), "inner": inner, "outer": outer})
    scores.to_csv("scores.csv", index=False)
    facts = nestfold("gap scores.csv --direction lower --json").json
    assert (facts["gap"], facts["max"]) == pytest.approx((-0.03, 0.01))
    assert "+3.0 percentage points" in nestfold("gap scores.csv --metric accuracy").out
    assert "--direction higher" in nestfold("gap scores.csv").err


def test_compare_and_gap_read_run_directories(nestfold, save):
    frame = save()
    facts = nestfold(f"run {QUICK} --out a --json").json
    assert nestfold("gap a --json").json["gap"] == facts["gap"]
    nestfold(f"run {QUICK} --filter 1 --out b")
    expected = nf.compare({"a": nf.load("a"), "b": nf.load("b")}, rope=0.01)
    assert nestfold("compare a b --rope 0.01").out == f"{expected}\n"
    assert len(nestfold("compare a b --json").json["comparisons"]) == 1
    assert "two or more different" in nestfold("compare a ./a").err
    family = preset_family("ridge", Shape("binary", 20, 1, 1))
    procedure = nf.Procedure(family, metric="roc_auc", inner=2)
    nf.evaluate(procedure, frame[["age"]], frame["y"], outer=KFold(2), run_dir="c")
    assert nestfold("compare a c").status == 1


def test_help_loads_no_heavy_library():
    code = (
        "import sys; from nestfold.cli import main; main(['--version']); main(['run', '--help']);"
        "print({'numpy', 'pandas', 'sklearn', 'pydantic'} & set(sys.modules))"
    )
    shown = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert shown.startswith(nf.__version__)
    assert shown.endswith("set()\n")


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_says_how_to_resume(save):
    save()
    line = f"-m nestfold run {COHORT} --models forest --jobs 1 --out study"
    with subprocess.Popen(
        [sys.executable, *line.split()],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not any(Path().glob("study/tasks/*")):
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=30)[1]
    assert process.returncode == 130
    assert "Repeat the same command or call to resume" in said
    assert "Traceback" not in said


def test_the_help_names_every_extra_and_preset(nestfold):
    words = set(re.findall(r"\w+", nestfold("run --help").out))
    assert {*EXTRAS, *PRESETS} <= words


def test_rows_are_excluded_from_a_transposed_table_by_flag_or_key(nestfold, save):
    clean = save(labels=None, n=16, change=lambda frame: frame[["age", "y"]])
    controls = pd.DataFrame({"age": ["n.d."] * 2, "y": 0, "type": ["QC", "blank"]})
    turned = pd.concat([controls, clean.assign(type="plasma")], ignore_index=True).T
    turned.to_csv("wide.csv")
    quick = "--target y --models pls --outer 2 --inner 2 --json"
    line = f"run wide.csv {quick} --transpose --out study --exclude type=QC,blank"
    facts = nestfold(line).json
    assert facts["estimate"] == nestfold(f"run cohort.csv {quick}").json["estimate"]
    [counted] = [note["message"] for note in facts["notes"] if note["code"] == "rows-excluded"]
    assert "1 row where 'type' is 'QC'; 1 row where 'type' is 'blank'" in counted
    assert "1 where 'type' is 'QC' and 1 where 'type' is 'blank' were left out" in methods_of(
        nf.load("study")
    )
    assert nestfold("predict study wide.csv --json").json["n_rows"] == 16
    assert "holds a different run" in nestfold(line, "--exclude", "line 1=5").err
    keys = 'format = 1\ndata = "wide.csv"\ntranspose = true\nexclude = ["type=QC", "type=blank"]'
    Path("study.toml").write_text(keys)
    assert nestfold(f"run study.toml {quick} --out study").json == facts


def test_an_embargo_counts_days_between_dates_without_separators(nestfold, save):
    def plan(form):
        days = pd.date_range("2022-12-02", periods=60, freq="2D").strftime(form)
        save(labels=None, change=lambda frame: frame[["age", "y"]].assign(day=days))
        folds = "--time day --embargo 6 --inner 2 --outer 3"
        return nestfold(f"plan cohort.csv --target y --models pls {folds} --json")

    assert plan("%Y%m%d").json["folds"] == plan("%Y-%m-%d").json["folds"]
    assert "would not measure spans" in plan("%y%m%d").err


def test_a_target_that_its_file_calls_categories_is_classes(nestfold):
    head = "@relation r\n@attribute x real\n@attribute y {1,2,3}\n@data\n"
    Path("t.arff").write_text(head + "".join(f"{row},{row % 3 + 1}\n" for row in range(12)))
    line = "plan t.arff --target y --outer 2 --inner 2 --models pls"
    assert "Task: multiclass" in nestfold(line).err
    assert "Task: regression" in nestfold(f"{line} --task regression").err


def test_advice_on_speed_is_spelled_as_a_flag(nestfold, save, monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)
    monkeypatch.setattr("nestfold.report.plan.SLOW", -1)
    monkeypatch.setattr("nestfold.runs.evaluation.SLOW", -1)
    save(labels=None)
    study = "cohort.csv --target y --drop patient --models ridge --shortcuts off --jobs 1"
    for command in ("plan", "run"):
        assert "With --shortcuts exact," in nestfold(f"{command} {study}").out
    assert nestfold(f"plan {study} --json").json["seconds"] > 0
