"""The final model of a run directory. Pickled procedures find `FinalModel` under this module."""

from os import PathLike
from pathlib import Path

from nestfold.engine.final_model import FinalModel
from nestfold.errors import CALL, Message, NestfoldError, failure_of
from nestfold.paths import expanded
from nestfold.results import FINAL_SELECTION
from nestfold.store.directory import manifest_to_read_by, stored_record
from nestfold.store.model_file import MODEL, whole_model
from nestfold.store.names import unpickle


def load_model(run_dir: str | PathLike[str]) -> FinalModel:
    """Load a run's final model.

    This unpickles a file, which can run any code: load only directories that you trust.
    """
    folder = expanded(run_dir)
    manifest_to_read_by(folder, stacklevel=2)
    return read_model(folder)


def read_model(folder: Path) -> FinalModel:
    """The model as it was stored, which takes predictors in the form that it was fitted on."""
    if (content := whole_model(folder)) is None:
        raise _why_none(folder)
    try:
        return FinalModel(**unpickle(content))
    except Exception as error:  # unpickling runs the code of the model's classes
        remedy: Message = (
            "Use the packages and versions that its manifest.json lists. If you do, delete ",
            f"{MODEL} and repeat the ",
            CALL,
            " that made the run.",
        )
        if isinstance(error, ModuleNotFoundError):
            remedy = f"Install {error.name!r}, or if it is your own, put its folder on PYTHONPATH."
        cause = f"{folder / MODEL} cannot be loaded. {failure_of(error)}"
        raise NestfoldError(cause, remedy) from error


def _why_none(folder: Path) -> NestfoldError:
    rebuild = ("Repeat the ", CALL, " that made the run: the model is rebuilt.")
    if (folder / MODEL).exists():
        return NestfoldError(f"{folder / MODEL} is damaged, so it cannot be loaded.", rebuild)
    record = stored_record(folder)
    if FINAL_SELECTION.name in record.table_names:
        return NestfoldError(f"{folder} holds no final model: its {MODEL} is missing.", rebuild)
    why = record.notes.query("code == 'no-final-model'")["message"]
    return NestfoldError(f"{folder} holds no final model. Its notes say:", " ".join(why))
