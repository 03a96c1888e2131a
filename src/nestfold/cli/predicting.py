"""`nestfold predict`: the final model on a new table."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nestfold.analyses.external.validating import Asked, validate_model
from nestfold.analyses.intervals.estimation import check_level
from nestfold.analyses.outer_models.analysis import MODELS
from nestfold.analyses.outer_models.cv_plus import check_cv_plus, cv_plus_words
from nestfold.api.outer_models import outer_models, prediction_intervals
from nestfold.cli.console import show, show_json, tell
from nestfold.cli.new_table import Applying
from nestfold.cli.spelling import in_command_terms
from nestfold.cli.validating import validation_facts
from nestfold.engine.flaws import Flaw, advise, blame, find_flaws
from nestfold.errors import NestfoldError, failure_of
from nestfold.paths import expanded
from nestfold.results.tables import EVENT_PROBA
from nestfold.store.files import write_whole
from nestfold.tables.writing import as_csv
from nestfold.wording import counted

_OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".parquet", ".tsv", ".json")
_REMEDIES = {
    Flaw.MISSING: "Fill them in or leave out those rows, or run the study again with an imputer.",
    Flaw.UNSEEN: "Write them as in training, or leave out those rows.",
}


def checked_out(out: Path | None, data: Path, *, overwrite: bool) -> Path | None:
    if out is None:
        return None
    data, out = expanded(data), expanded(out)
    if out.is_dir() or out.suffix.lower() in _OTHER_FORMATS:
        raise NestfoldError(
            f"--out {out} is not the name of a CSV file.",
            "Give one such as predictions.csv, which spreadsheets open.",
        )
    if out.exists() and ((is_data := data.exists() and out.samefile(data)) or not overwrite):
        other = "." if is_data else ", or add --overwrite."
        raise NestfoldError(f"{out} exists, and was left as it is.", f"Choose another name{other}")
    return out


def predict_table(
    new: Applying, out: Path | None, horizon: float | None, level: float | None, *, as_json: bool
) -> None:
    horizon, validation = new.model.horizon_or(horizon), None
    predictions = _predictions(new, horizon).assign(in_training=new.in_training)
    if horizon is not None:  # last, so that the columns of release 0.1.0 keep their places
        predictions[EVENT_PROBA] = predictions.pop(EVENT_PROBA)
        tell(f"{EVENT_PROBA} is the probability of the event by {horizon:g}. risk only ranks.")
    predictions = predictions.join(_intervals(new, level))
    if new.y is not None:
        try:
            validation = validate_model(
                new.development, new.ready, new.new_rows(), Asked(horizon=horizon)
            )
        except NestfoldError as error:
            tell(f"Warning: The outcomes were not scored. {in_command_terms(error.message)}")
    if out:
        write_whole({out: as_csv(predictions)})
        tell(f"Wrote {counted(len(predictions), 'prediction')} to {out}.")
    if as_json:
        facts = {"n_rows": len(predictions), "selected": new.model.selected}
        own = validation and validation_facts(validation, len(new.development.metrics))
        show_json(facts | {"validation": own, "predictions": predictions})
    elif not out:
        show(as_csv(predictions).decode("utf-8-sig").replace(os.linesep, "\n").removesuffix("\n"))
    if validation:
        tell("")
        (show if out and not as_json else tell)(str(validation))
        tell("\nnestfold validate writes this as a page, with figures.")


def _intervals(new: Applying, level: float | None) -> pd.DataFrame:
    """Unasked, wherever the run kept its outer models and CV+ applies."""
    result = new.result
    if level is None and (
        MODELS.name not in result.table_names or result.info.task != "regression"
    ):
        return pd.DataFrame()
    try:
        check_cv_plus(result, check_level(0.95 if level is None else level))
        models = outer_models(result)
        X, params = new.all_predictors(models), new.params_of(*models)
        limits = prediction_intervals(result, X, level=level or 0.95, params=params)
    except NestfoldError as error:
        if level is not None:
            raise
        tell(f"There are no intervals. {in_command_terms(error.message)}")
        return pd.DataFrame()
    tell(cv_plus_words(level or 0.95))
    return limits


def _predictions(new: Applying, horizon: float | None) -> pd.DataFrame:
    model, table, X, params = new.ready, new.table, new.X, new.params
    rows = np.arange(len(table.X)) if table.positions is None else table.positions
    columns: dict[str, Any] = {"row": rows}
    columns |= {k: v for k, v in {"id": table.ids, "group": table.groups}.items() if v is not None}
    try:
        if not np.isfinite(model.respond("prediction", X, params=params)).all():
            tell(f"Warning: Some predictions are not finite. {_advice(new)}".strip())
        columns["risk" if new.result.info.task == "survival" else "y_pred"] = model.predict(
            X, params=params
        )
        if len(model.classes) and hasattr(model.estimator, "predict_proba"):
            shares = zip(model.classes, model.predict_proba(X, params=params).T, strict=True)
            columns |= {f"proba_{label}": share for label, share in shares}
        elif len(model.classes) == 2 and hasattr(model.estimator, "decision_function"):
            columns["score"] = model.respond("score", X, params=params)[:, model.positive]
        elif horizon is not None:
            columns[EVENT_PROBA] = model.predict_event_proba(X, horizon, params=params)
    except NestfoldError:
        raise
    except Exception as error:  # the model's own code may raise anything
        raise NestfoldError(
            f"The final model cannot predict for this table: {failure_of(error)}",
            _advice(new) or "Look for values unlike those of training.",
        ) from error
    return pd.DataFrame(columns)


def _advice(new: Applying) -> str:
    entries = enumerate(new.table.schema["predictors"])
    known = {place: entry["labels"] for place, entry in entries if "labels" in entry}
    flaws = {flaw: own for flaw, own in find_flaws(new.X, known).items() if flaw in _REMEDIES}
    blamed = blame(
        new.X, flaws, known, lambda X: new.ready.respond("prediction", X, params=new.params)
    )
    return advise(blamed, new.table.X.columns, _REMEDIES)
