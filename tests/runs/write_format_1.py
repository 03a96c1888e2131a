"""Writes the directory format_1, and format_1.json with what it holds.

    python -m tests.runs.write_format_1

The directory stands for those that users keep. Once a release has written format 1, do not write
it again: mend the reader, or add another directory beside it.
"""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import nestfold as nf

FOLDER = Path(__file__).with_name("format_1")
CONTENTS = FOLDER.with_suffix(".json")

RANDOM = np.random.RandomState(0)
X = pd.DataFrame(RANDOM.randint(100, size=(48, 4)) / 8, columns=["age", "dose", "mass", "größe"])
Y = pd.Series(np.where(X["age"] + RANDOM.randint(8, size=48) > 10, "yes", "no"), name="relapse")
PATIENT = pd.Series([f"{row // 2:03}" for row in range(48)], name="patient")


def evaluate(folder):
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


def cells(table):
    """A table as text, in a form that no version of pandas changes."""
    return {name: repr(column.tolist()) for name, column in table.items()}


def main():
    with tempfile.TemporaryDirectory() as parent:
        result = evaluate(Path(parent, "run"))
        shutil.rmtree(FOLDER, ignore_errors=True)
        shutil.copytree(Path(parent, "run"), FOLDER, ignore=shutil.ignore_patterns(".*"))
    contents = {
        "estimate": result.estimate,
        "test rows": [repr(split.test.tolist()) for split in result.outer.splits],
        "final predictions": " ".join(nf.load_model(FOLDER).predict(X)),
        "tables": {name: cells(result.table(name)) for name in result.table_names},
    }
    CONTENTS.write_text(json.dumps(contents, indent=1) + "\n")


if __name__ == "__main__":
    main()
