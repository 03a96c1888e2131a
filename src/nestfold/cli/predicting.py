"""`nestfold predict`: the final model on a new table."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nestfold.analyses.external.scores import NewRows
from nestfold.analyses.external.validation import Validation, in_training_groups, validate_model
from nestfold.api.final_model import read_model
from nestfold.api.result import load
from nestfold.arrays import Array
from nestfold.cli.console import facts_of, show, show_json, tell
from nestfold.cli.copies import find_overlap
from nestfold.cli.spelling import in_command_terms
from nestfold.cli.study.target import target_values
from nestfold.engine.final_model import FinalModel
from nestfold.engine.flaws import Flaw, advise, blame, find_flaws
from nestfold.errors import NestfoldError, failure_of
from nestfold.paths import expanded
from nestfold.store.files import write_whole
from nestfold.store.table_file import TABLE, read_table
from nestfold.tables.new import read_new_table
from nestfold.tables.options import ReadOptions
from nestfold.tables.roles import Roles
from nestfold.tables.table import NewTable
from nestfold.tables.writing import as_csv
from nestfold.wording import counted

_OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".parquet", ".tsv", ".json")
_REMEDIES = {
    Flaw.MISSING: "Fill them in or leave out those rows, or run the study again with an imputer.",
    Flaw.UNSEEN: "Write them as in training, or leave out those rows.",
}


def predict_table(
    folder: Path,
    data: Path,
    options: ReadOptions | None,
    out: Path | None,
    *,
    overwrite: bool,
    as_json: bool,
) -> None:
    if out and (out.is_dir() or out.suffix.lower() in _OTHER_FORMATS):
        raise NestfoldError(
            f"--out {out} is not the name of a CSV file.",
            "Give one such as predictions.csv, which spreadsheets open.",
        )
    folder, data, out = expanded(folder), expanded(data), out and expanded(out)
    if (
        out
        and out.exists()
        and ((is_data := data.exists() and out.samefile(data)) or not overwrite)
    ):
        other = "." if is_data else ", or add --overwrite."
        raise NestfoldError(f"{out} exists, and was left as it is.", f"Choose another name{other}")
    result, model = load(folder), read_model(folder)
    if (training := read_table(folder, model.columns or [])) is None:
        raise NestfoldError(
            f"{folder} has no {TABLE}, which says how the training table was read.",
            "Repeat the command that made the run. For a run made from Python, use "
            "nestfold.load_model there.",
        )

    def read(predictors: Sequence[str]) -> NewTable:
        return read_new_table(
            data, training.schema_of(predictors), Roles(**training.roles), options
        )

    table = read(model.columns or [])
    tell(*table.notices, f"Final model: {model.selected}.")
    predictions = _predictions(model, table, survival=result.info.task == "survival")
    y = _outcomes(model, table)
    copies, alike = find_overlap(result, training, table, y, read)
    predictions["in_training"] = copies | in_training_groups(result, table.groups)
    validation = None
    if y is not None:
        new = NewRows(table.X, y, table.groups, table.weight, copies)
        try:
            validation = validate_model(result, model, new, alike)
        except NestfoldError as error:
            tell(f"Warning: The outcomes were not scored. {in_command_terms(error.message)}")
    if out:
        write_whole({out: as_csv(predictions)})
        tell(f"Wrote {counted(len(predictions), 'prediction')} to {out}.")
    if as_json:
        facts = {"n_rows": len(predictions), "selected": model.selected}
        show_json(
            facts | {"validation": validation and _facts(validation), "predictions": predictions}
        )
    elif not out:
        show(as_csv(predictions).decode("utf-8-sig").replace(os.linesep, "\n").removesuffix("\n"))
    if validation:
        tell("")
        (show if out and not as_json else tell)(str(validation))


def _outcomes(model: FinalModel, table: NewTable) -> Array | None:
    """In the form that training had, if the table holds any."""
    if table.y is None or pd.isna(table.y).all():
        return None
    spelled = model.classes.dtype.kind in "OU" and table.y.dtype != object
    y = target_values(table.y, table.event, as_text=spelled)
    if spelled:
        y[pd.isna(table.y)] = None
    return y


def _facts(found: Validation) -> dict[str, Any]:
    scores = [
        {"estimate": one.estimate, "metric": one.metric.name, "baseline": one.baseline}
        for one in found.scores
    ]
    names = "n_rows", "shared_rows", "rows_in_shared_groups", "estimate_without_shared"
    return {**scores[0], **facts_of(found, *names), "metrics": scores}


def _predictions(model: FinalModel, table: NewTable, *, survival: bool) -> pd.DataFrame:
    rows = np.arange(len(table.X)) if table.positions is None else table.positions
    columns: dict[str, Any] = {"row": rows}
    columns |= {k: v for k, v in {"id": table.ids, "group": table.groups}.items() if v is not None}
    try:
        if not np.isfinite(model.respond("prediction", table.X)).all():
            tell(f"Warning: Some predictions are not finite. {_advice(model, table)}".strip())
        columns["risk" if survival else "y_pred"] = model.predict(table.X)
        if len(model.classes) and hasattr(model.estimator, "predict_proba"):
            shares = zip(model.classes, model.predict_proba(table.X).T, strict=True)
            columns |= {f"proba_{label}": share for label, share in shares}
        elif len(model.classes) == 2 and hasattr(model.estimator, "decision_function"):
            columns["score"] = model.respond("score", table.X)[:, model.positive]
    except Exception as error:  # the model's own code may raise anything
        raise NestfoldError(
            f"The final model cannot predict for this table: {failure_of(error)}",
            _advice(model, table) or "Look for values unlike those of training.",
        ) from error
    return pd.DataFrame(columns)


def _advice(model: FinalModel, table: NewTable) -> str:
    entries = enumerate(table.schema["predictors"])
    known = {place: entry["labels"] for place, entry in entries if "labels" in entry}
    flaws = {flaw: own for flaw, own in find_flaws(table.X, known).items() if flaw in _REMEDIES}
    blamed = blame(table.X, flaws, known, lambda X: model.respond("prediction", X))
    return advise(blamed, table.X.columns, _REMEDIES)
