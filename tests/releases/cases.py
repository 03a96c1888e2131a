"""The calls that made the stored runs.

They stand for scripts that users keep, so never edit one: add another. A manifest holds a digest of
the bytecode of `worst_error`, `least_bad_fold` and `last_of_the_best`, and of all the data.
"""

import contextlib
import io
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import uniform
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LassoCV, LogisticRegression, PoissonRegressor, Ridge
from sklearn.metrics import f1_score, fbeta_score, hinge_loss, make_scorer, mean_absolute_error
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import nestfold as nf
from nestfold.cli import main

# Eighths from NumPy's frozen generator have the same bits on every machine.
RANDOM = np.random.RandomState(0)
X = pd.DataFrame(RANDOM.randint(100, size=(48, 4)) / 8, columns=["age", "dose", "mass", "größe"])
Y = pd.Series(np.where(X["age"] + RANDOM.randint(8, size=48) > 10, "yes", "no"), name="relapse")
PATIENT = pd.Series([f"{row // 2:03}" for row in range(48)], name="patient")
ROW = np.arange(48)
LEVEL = (X["age"] + X["dose"] / 2 + RANDOM.randint(32, size=48) / 8).rename("level")
GRADE = np.array(["low", "middle", "high"])[np.searchsorted([8.5, 13.5], LEVEL)]
MONTHS = 200 - 8 * LEVEL + ROW / 64
DIED = ROW % 4 > 0
DAY = np.datetime64("2020-01-01") + 2 * ROW
UNTIDY = X.assign(
    mass=X["mass"].where(ROW % 7 > 0),
    stage=np.where(ROW % 11 == 5, None, np.array(["I", "II", "III"])[RANDOM.randint(3, size=48)]),
)


def command(*arguments):
    """What the command prints. It must succeed."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main([str(argument) for argument in arguments])
    assert status == 0, err.getvalue()
    return out.getvalue()


@dataclass(frozen=True, kw_only=True)
class Case:
    needs: tuple[str, ...] = ()  # packages that come with an extra
    own_code: bool = False  # its manifest then holds for one version of Python


@dataclass(frozen=True)
class Script(Case):
    call: Callable[[Path], Any]

    def run(self, folder):
        return self.call(folder).estimate

    def predict(self, folder):
        model = nf.load_model(folder)
        columns = {"y_pred": model.predict(X)}
        if hasattr(model.estimator, "predict_proba"):
            columns |= {f"proba_{k}": one for k, one in enumerate(model.predict_proba(X).T)}
        return {name: column.tolist() for name, column in columns.items()}


@dataclass(frozen=True)
class Command(Case):
    table: pd.DataFrame
    flags: str = ""
    study: str = ""

    def run(self, folder):
        source = self._saved(self.table, folder.with_name("table.csv"))
        if self.study:
            source = folder.with_name("study.toml")
            source.write_text(self.study, encoding="utf-8")
        flags = self.flags.split()
        printed = command("run", source, *flags, "--out", folder, "--jobs", 1, "--json")
        return json.loads(printed)["estimate"]

    def predict(self, folder):
        """On training rows and on new ones, with their outcomes."""
        table = self.table.assign(age=self.table["age"] + ROW % 2)
        path = self._saved(table, folder.with_name("new.csv"))
        printed = json.loads(command("predict", folder, path, "--json"))
        scores = ("estimate", "baseline", "shared_rows", "estimate_without_shared")
        validation = {name: printed["validation"][name] for name in scores}
        return pd.DataFrame(printed["predictions"]).to_dict("list") | validation

    @staticmethod
    def _saved(table, path):
        table.to_csv(path, index=False)
        return path


def worst_error(y, predicted, sample_weight=None):
    return abs(y - predicted).max()


def least_bad_fold(table):
    return table["fold_scores"].map(max).idxmin()


def last_of_the_best(results):
    return int(np.flatnonzero(results["rank_test_score"] <= 2)[-1])


def renamed(names):
    """Under another name, a built-in metric enters the manifest as the code that computes it."""
    return {f"my {name}": name for name in names.split()}


def ridge():
    return nf.grid(Ridge(), {"alpha": [1, 300]})


def two_families(folder):
    logistic = make_pipeline(StandardScaler(), SelectKBest(), LogisticRegression())
    families = {
        "logistic": nf.grid(logistic, {"selectkbest__k": [2, "all"]}),
        "tree": nf.grid(DecisionTreeClassifier(max_depth=2)),
    }
    return nf.evaluate(
        nf.Procedure(families, metric="roc_auc", inner=2),
        X,
        Y,
        groups=PATIENT,
        outer=2,
        repeats=2,
        also=["accuracy"],
        extras={"gap_split": {}, "importance": {}, "permutation": {"n_permutations": 3}},
        run_dir=folder,
    )


def search_with_refit(folder):
    search = GridSearchCV(
        Ridge(),
        {"alpha": [1, 30, 1000]},
        scoring="neg_mean_squared_error",
        refit=last_of_the_best,
        cv=2,
    )
    return nf.evaluate(search, X, LEVEL, outer=2, run_dir=folder)


def search_with_scorers(folder):
    scoring = {
        "f2": make_scorer(fbeta_score, beta=2, pos_label="yes"),
        "hinge": make_scorer(
            hinge_loss, greater_is_better=False, response_method="decision_function"
        ),
        "mcc": "matthews_corrcoef",
        "jaccard": "jaccard_macro",
    }
    search = RandomizedSearchCV(
        LogisticRegression(),
        {"C": uniform(0, 1)},
        n_iter=2,
        scoring=scoring,
        refit="f2",
        cv=2,
        random_state=0,
    )
    return nf.evaluate(search, X, Y, outer=2, run_dir=folder)


def search_by_own_score(folder):
    search = GridSearchCV(PoissonRegressor(solver="newton-cholesky"), {"alpha": [1, 100]}, cv=2)
    return nf.evaluate(search, X, LEVEL, outer=2, run_dir=folder)


def own_metric_and_rule(folder):
    worst = nf.metric(worst_error, direction="lower", name="worst", units="mg")
    procedure = nf.Procedure(ridge(), metric=worst, rule=least_bad_fold, inner=2)
    return nf.evaluate(procedure, X, LEVEL, sample_weight=1 + ROW % 3, outer=2, run_dir=folder)


def one_se_and_column_sets(folder):
    def family(**options):
        model = make_pipeline(StandardScaler(), nf.ElasticNetLogistic(l1_ratio=0.25))
        name = "elasticnetlogistic__alpha"
        return nf.grid(model, {name: [0.01, 0.1]}, simpler={name: "high"}, **options)

    families = {"few": family(columns=["age", "größe"], thresholds=[0.4, 0.6]), "all": family()}
    also = renamed(
        "accuracy balanced_accuracy f1_macro matthews_corrcoef f1 precision recall specificity "
        "log_loss brier_score roc_auc average_precision roc_auc_ovr"
    )
    procedure = nf.Procedure(families, metric="balanced_accuracy", rule="one_se", inner=2)
    return nf.evaluate(procedure, X, Y, outer=2, also=also, run_dir=folder)


def all_extras(folder):
    extras = {
        "bates": {"repeats": 2, "folds": 3},
        "conservative_z": {"halvings": 2, "splits": 2},
        "bbc": {"bootstraps": 100},
        "permutation": {"n_permutations": 3},
        "gap_split": {},
        "importance": {"shuffles": 2},
    }
    procedure = nf.Procedure(ridge(), metric="mse", inner=2)
    return nf.evaluate(procedure, X, LEVEL, outer=2, extras=extras, run_dir=folder)


def forward_inner_folds(folder):
    procedure = nf.Procedure(ridge(), metric="r2", inner=nf.ForwardFolds(2, "36h", window=60))
    also = renamed("mse rmse mae r2 correlation")
    outer = nf.ForwardFolds(2, embargo=3)
    return nf.evaluate(procedure, X, LEVEL, time=DAY, outer=outer, also=also, run_dir=folder)


def procedure_as_candidate(folder):
    """Its model holds a fitted Procedure, with a family, a metric and a splitter inside."""
    error = nf.metric(mean_absolute_error, direction="lower")
    inside = nf.Procedure(ridge(), metric=error, inner=nf.ForwardFolds(2))
    procedure = nf.Procedure(nf.grid(inside, {"seed": [0, 1]}), metric="mse", inner=2)
    return nf.evaluate(procedure, X, LEVEL, outer=2, run_dir=folder)


def classifying_procedure_as_candidate(folder):
    """A metric of scikit-learn's borrows the built-in one's test of where it is defined."""
    family = nf.grid(LogisticRegression(), {"C": [0.01, 1]})
    inside = nf.Procedure(family, metric=nf.metric(f1_score, direction="higher"), inner=2)
    procedure = nf.Procedure(inside, metric="accuracy", inner=2)
    return nf.evaluate(procedure, X, Y, outer=2, run_dir=folder)


def self_tuning(folder):
    return nf.evaluate(LassoCV(cv=2, eps=0.1), X, LEVEL, outer=2, run_dir=folder)


def survival_metrics(folder):
    from sksurv.linear_model import CoxPHSurvivalAnalysis
    from sksurv.util import Surv

    cox = nf.grid(CoxPHSurvivalAnalysis(), {"alpha": [1, 100]})
    return nf.evaluate(
        nf.Procedure(cox, metric="c_index", inner=2),
        X,
        Surv.from_arrays(DIED, MONTHS),
        outer=2,
        also=renamed("c_index uno_c_index integrated_brier_score"),
        run_dir=folder,
    )


STUDY = """
format = 1
data = "table.csv"
target = "relapse"
group = "patient"
metric = "balanced_accuracy"
rule = "one_se"
outer = 2
inner = 2
seed = 3
also = ["roc_auc"]

[extras.gap_split]

[families.clinical]
preset = "logistic"
columns = ["age", "stage"]
thresholds = [0.4, 0.5]

[families.own]
preprocess = true
steps = [
    { name = "filter", class = "sklearn.feature_selection.SelectKBest", k = 2 },
    { name = "model", class = "nestfold.ElasticNetLogistic" },
]
search = "random"
trials = 2
tune.model__alpha = { uniform = [0.0625, 0.125] }
simpler = { model__alpha = "high" }
"""
FOLDS = "--outer 2 --inner 2"

CASES = {
    "two_families": Script(two_families),
    "search_with_refit": Script(search_with_refit, own_code=True),
    "search_with_scorers": Script(search_with_scorers),
    "search_by_own_score": Script(search_by_own_score),
    "own_metric_and_rule": Script(own_metric_and_rule, own_code=True),
    "one_se_and_column_sets": Script(one_se_and_column_sets),
    "all_extras": Script(all_extras),
    "forward_inner_folds": Script(forward_inner_folds),
    "procedure_as_candidate": Script(procedure_as_candidate),
    "classifying_procedure_as_candidate": Script(classifying_procedure_as_candidate),
    "self_tuning": Script(self_tuning),
    "survival_metrics": Script(survival_metrics, needs=("sksurv",)),
    "command_defaults": Command(UNTIDY.assign(relapse=Y), f"--target relapse {FOLDS}"),
    "command_elastic_net": Command(
        X.assign(relapse=Y), f"--target relapse --models elastic_net --metric log_loss {FOLDS}"
    ),
    "command_pls": Command(X.assign(grade=GRADE), f"--target grade --models pls {FOLDS}"),
    "command_embargo": Command(
        X.assign(day=DAY, level=LEVEL),
        f"--target level --time day --embargo 3 --models ridge {FOLDS}",
    ),
    "command_survival": Command(
        X.assign(months=MONTHS, died=DIED.astype(int)),
        f"--target months --event died --models cox --filter 2 {FOLDS}",
        needs=("sksurv",),
    ),
    "command_study_file": Command(UNTIDY.assign(patient="P" + PATIENT, relapse=Y), study=STUDY),
}
