"""Stores what the nestfold on the path writes, in a folder named after its version.

    git archive RELEASE src | tar -x -C FOLDER
    PYTHONPATH=FOLDER/src python -m tests.releases.write

Each zip holds a run directory, `run/`, and `recorded.json` with what that release read from it.
They stand for the directories that users keep, so a file that exists is never written again: mend
the reader, or add another case. A fitted Procedure holds a table, so write a model that has one
with pandas 2 and without pyarrow, which its pickle would then need.
"""

import json
import re
import tempfile
import zipfile
from pathlib import Path

import nestfold as nf
from tests.releases.cases import CASES
from tests.releases.surface import surface

HERE = Path(__file__).parent
KEPT = ("manifest.json", "model.pkl", "result.npz", "table.json", "tasks/*")


def cells(table):
    """A table as text, in a form that no version of pandas changes."""
    return {name: repr(column.tolist()) for name, column in table.items()}


def record(case, folder):
    result = nf.load(folder)
    return {
        "estimate": result.estimate,
        "printed estimate": re.search(r"\nEstimate\D+(\d[\d.]*)", str(result))[1],
        "test rows": [repr(split.test.tolist()) for split in result.outer.splits],
        "predictions": case.predict(folder),
        "tables": {name: cells(result.table(name)) for name in result.table_names},
    }


def store(path, folder, recorded):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=9) as archive:
        archive.writestr("recorded.json", json.dumps(recorded, indent=1))
        for file in sorted(file for pattern in KEPT for file in folder.glob(pattern)):
            archive.writestr(f"run/{file.relative_to(folder).as_posix()}", file.read_bytes())


def main():
    release = HERE / nf.__version__
    release.mkdir(exist_ok=True)
    for name, case in CASES.items():
        if not (path := release / f"{name}.zip").exists():
            with tempfile.TemporaryDirectory() as parent:
                case.run(folder := Path(parent, "run"))
                store(path, folder, record(case, folder))
    if not (path := release / "surface.json").exists():
        with tempfile.TemporaryDirectory() as parent:
            path.write_text(json.dumps(surface(Path(parent, "run")), indent=1) + "\n")


if __name__ == "__main__":
    main()
