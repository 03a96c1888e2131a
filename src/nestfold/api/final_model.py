"""The final model of a run directory. Pickled procedures find `FinalModel` under this module."""

from os import PathLike

from nestfold.engine.final_model import FinalModel
from nestfold.errors import NestfoldError
from nestfold.paths import expanded
from nestfold.store.directory import MODEL
from nestfold.store.manifest import read_manifest
from nestfold.store.names import unpickle


def load_model(run_dir: str | PathLike[str]) -> FinalModel:
    """Load a run's final model.

    This unpickles a file, which can run any code: load only directories that you trust.
    """
    folder = expanded(run_dir)
    read_manifest(folder)
    if not (folder / MODEL).exists():
        raise NestfoldError(
            f"{folder} holds no final model.",
            "Finish the run. If it has finished, its notes say why there is none.",
        )
    try:
        return FinalModel(**unpickle((folder / MODEL).read_bytes()))
    except Exception as error:  # a damaged pickle can raise anything
        raise NestfoldError(
            f"The model in {folder} cannot be loaded ({error}).",
            "Use the packages and versions that its manifest.json lists.",
        ) from error
