"""`nestfold predict`: the final model on a new table."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nestfold.analyses.external.scores import NewRows
from nestfold.analyses.external.validation import Validation, in_training_groups, validate_model
from nestfold.api.final_model import load_model
from nestfold.api.result import load
from nestfold.arrays import Array
from nestfold.cli.console import facts_of, show, show_json, tell
from nestfold.cli.spelling import in_command_terms
from nestfold.cli.study.target import target_values
from nestfold.cli.training_table import recall_table, row_digests
from nestfold.engine.final_model import FinalModel
from nestfold.errors import NestfoldError, failure_of
from nestfold.paths import expanded
from nestfold.results import Record
from nestfold.store.files import write_whole
from nestfold.tables.new import read_new_table
from nestfold.tables.options import ReadOptions
from nestfold.tables.table import NewTable
from nestfold.tables.writing import as_csv
from nestfold.wording import counted

_OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".parquet", ".tsv", ".json")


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
    if out and out.exists() and (not overwrite or out.samefile(data)):
        other = "." if overwrite else ", or add --overwrite."
        raise NestfoldError(f"{out} exists, and was left as it is.", f"Choose another name{other}")
    result, model = load(folder), load_model(folder)
    training = recall_table(expanded(folder), model.columns or [])
    table = read_new_table(data, training.schema, training.roles, options)
    tell(*table.notices, f"Final model: {model.selected}.")
    predictions = _predictions(model, table, survival=result.info.task == "survival")
    copies = np.array([digest in training.rows for digest in row_digests(table.X)])
    predictions["in_training"] = copies | in_training_groups(result, table.groups)
    validation = _validation(result, model, table, copies)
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


def _validation(
    result: Record, model: FinalModel, table: NewTable, copies: Array
) -> Validation | None:
    """None where the table holds no outcomes, or they cannot be scored."""
    if table.y is None or pd.isna(table.y).all():
        return None
    spelled = model.classes.dtype.kind in "OU" and table.y.dtype != object
    y = target_values(table.y, table.event, as_text=spelled)
    if spelled:
        y[pd.isna(table.y)] = None
    try:
        return validate_model(
            result, model, NewRows(table.X, y, table.groups, table.weight, copies)
        )
    except NestfoldError as error:
        tell(f"Warning: The outcomes were not scored. {in_command_terms(error.message)}")
        return None


def _facts(found: Validation) -> dict[str, Any]:
    scores = [
        {"estimate": one.estimate, "metric": one.metric.name, "baseline": one.baseline}
        for one in found.scores
    ]
    names = "n_rows", "shared_rows", "rows_in_shared_groups", "estimate_without_shared"
    return {**scores[0], **facts_of(found, *names), "metrics": scores}


def _predictions(model: FinalModel, table: NewTable, *, survival: bool) -> pd.DataFrame:
    columns: dict[str, Any] = {"row": np.arange(len(table.X))}
    columns |= {k: v for k, v in {"id": table.ids, "group": table.groups}.items() if v is not None}
    try:
        columns["risk" if survival else "y_pred"] = model.predict(table.X)
        if len(model.classes) and hasattr(model.estimator, "predict_proba"):
            shares = zip(model.classes, model.predict_proba(table.X).T, strict=True)
            columns |= {f"proba_{label}": share for label, share in shares}
        elif len(model.classes) == 2 and hasattr(model.estimator, "decision_function"):
            columns["score"] = model.respond("score", table.X)[:, model.positive]
    except (TypeError, ValueError) as error:
        raise NestfoldError(
            f"The final model cannot predict for this table: {failure_of(error)}",
            "Look for missing values or new categories that its pipeline does not handle.",
        ) from error
    return pd.DataFrame(columns)
