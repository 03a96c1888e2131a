"""Penalised paths beside R's cv.glmnet in an outer loop, on the same folds and penalties."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from sklearn.linear_model import Lasso
from sklearn.model_selection import KFold, StratifiedKFold

import nestfold as nf
from benchmarks import workloads
from benchmarks.timing import header, row, timed


def has_glmnet():
    check = ["Rscript", "-e", "library(glmnet)"]
    return shutil.which("Rscript") and not subprocess.run(check, capture_output=True).returncode


def in_r(X, y, result, splitter, penalties, family, mixing):
    outer, inner = np.zeros(len(y)), np.zeros((len(y), 5))
    for fold, split in enumerate(result.outer.splits):
        outer[split.test] = fold + 1
        for number, (_, test) in enumerate(splitter.split(split.train, y[split.train])):
            inner[split.train[test], fold] = number + 1
    with tempfile.TemporaryDirectory() as folder:
        X.tofile(Path(folder, "X"))
        for name, values in {
            "y": y,
            "outer": outer,
            "inner": inner,
            "penalties": penalties,
        }.items():
            np.savetxt(Path(folder, name), values)
        command = ["Rscript", Path(__file__).with_suffix(".R"), folder, family, str(mixing)]
        seconds, *losses = map(float, subprocess.check_output(command).split())
    return seconds, np.mean(losses)


def measure(name, X, y, model, penalties):
    binomial = isinstance(model, nf.ElasticNetLogistic)
    splitter = (StratifiedKFold if binomial else KFold)(5, shuffle=True, random_state=1)
    family = nf.grid(workloads.scaled(model), {"model__alpha": penalties})
    metric = "log_loss" if binomial else "mse"
    procedure = nf.Procedure(family, metric=metric, inner=splitter, shortcuts="all")
    nf.evaluate(procedure, X, y, progress=False)  # loads compiled code, once a process
    seconds, result = timed(lambda: nf.evaluate(procedure, X, y, progress=False))
    theirs = "not installed", ""
    if has_glmnet():
        kind = "binomial" if binomial else "gaussian"
        r_seconds, r_loss = in_r(X, y, result, splitter, penalties, kind, model.l1_ratio)
        theirs = f"{r_seconds:.2f}", f"{r_loss:.4f}"
    row(name, theirs[0], f"{seconds:.2f}", theirs[1], f"{result.folds['outer_score'].mean():.4f}")


def measure_elastic_net(name, X, y):
    measure(name, X, y, nf.ElasticNetLogistic(l1_ratio=0.5), np.geomspace(0.4, 0.01, 30))


def main():
    header("workload", "glmnet, s", "nestfold, s", "glmnet's loss", "nestfold's loss")
    measure("lasso", *workloads.regression(100, 2_000), Lasso(), workloads.PENALTIES)
    measure_elastic_net("elastic-net logistic", *workloads.expression())
