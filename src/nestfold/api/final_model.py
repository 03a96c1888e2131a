"""The final model of a run directory. Pickled procedures find `FinalModel` under this module."""

from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path

from nestfold.api.loaded_model import LoadedModel
from nestfold.engine.final_model import FinalModel
from nestfold.errors import CALL, Message, NestfoldError, failure_of
from nestfold.paths import expanded
from nestfold.results import FINAL_SELECTION, Record
from nestfold.store.directory import manifest_to_read_by, stored_record
from nestfold.store.model_file import MODEL, whole_model
from nestfold.store.names import unpickle
from nestfold.store.table_file import read_table


def load_model(run_dir: str | PathLike[str]) -> LoadedModel:
    """Load a run's final model, which has the methods and attributes of a fitted `Procedure`.

    It takes a frame's columns by name. If the command made the run, it reads their values as the
    command read the training table.

    This unpickles a file, which can run any code: load only directories that you trust.
    """
    folder = expanded(run_dir)
    manifest_to_read_by(folder, stacklevel=2)
    model, inner_scores, record = read_model(folder), None, None
    with suppress(NestfoldError):  # a model predicts without its result
        record = stored_record(folder)
        model, inner_scores = completed(model, record), record.table(FINAL_SELECTION.name)
    table = read_table(folder, model.columns or [])
    return LoadedModel(**vars(model), _inner_scores=inner_scores, _table=table, _record=record)


def completed(model: FinalModel, record: Record) -> FinalModel:
    """With the facts that release 0.1.0 kept only in the result."""
    tried = dict(zip(record.candidates["candidate"], record.candidates["params"], strict=True))
    settings = tried.get(model.selected) if model.settings is None else model.settings
    return replace(model, width=record.info.n_features, settings=settings)


def read_model(folder: Path) -> FinalModel:
    """The model as it was stored, which takes predictors in the form that it was fitted on."""
    if (content := whole_model(folder)) is None:
        raise _why_none(folder)
    remedy: Message = (
        "Use the packages and versions that its manifest.json lists. If you do, delete ",
        f"{MODEL} and repeat the ",
        CALL,
        " that made the run.",
    )
    return unpickled(content, str(folder / MODEL), remedy)


def unpickled(content: bytes, name: str, remedy: Message) -> FinalModel:
    try:
        return FinalModel(**unpickle(content))
    except Exception as error:  # unpickling runs the code of the model's classes
        if isinstance(error, ModuleNotFoundError):
            remedy = f"Install {error.name!r}, or if it is your own, put its folder on PYTHONPATH."
        raise NestfoldError(f"{name} cannot be loaded. {failure_of(error)}", remedy) from error


def _why_none(folder: Path) -> NestfoldError:
    rebuild = ("Repeat the ", CALL, " that made the run: the model is rebuilt.")
    if (folder / MODEL).exists():
        return NestfoldError(f"{folder / MODEL} is damaged, so it cannot be loaded.", rebuild)
    record = stored_record(folder)
    if FINAL_SELECTION.name in record.table_names:
        return NestfoldError(f"{folder} holds no final model: its {MODEL} is missing.", rebuild)
    why = record.notes.query("code == 'no-final-model'")["message"]
    return NestfoldError(f"{folder} holds no final model. Its notes say:", " ".join(why))
