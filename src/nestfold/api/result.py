"""The result of an evaluation and its final model, as users hold and load them."""

from os import PathLike

from nestfold.engine.final_model import FinalModel
from nestfold.errors import NestfoldError
from nestfold.paths import expanded
from nestfold.report.summary import summary_html, summary_text
from nestfold.results import Record
from nestfold.store.directory import MODEL, load_record
from nestfold.store.manifest import read_manifest
from nestfold.store.names import unpickle


class Result(Record):
    """What `evaluate` found. Print it to read it. Its tables are copies, so it never changes.

    Attributes
    ----------
    estimate, baseline : float
    folds, inner_scores, candidates, predictions, metrics, notes : DataFrame
    info : Info
        What was run: metric, task, sizes, seeds, versions and data fingerprints.
    outer : Folds
        The outer folds, whose `splits` each have `train` and `test` row positions.
    """

    def __repr__(self) -> str:
        return summary_text(self)

    def _repr_html_(self) -> str:
        return summary_html(self)


def as_result(record: Record) -> Result:
    return Result(**vars(record))


def load(run_dir: str | PathLike[str]) -> Result:
    """Read the result of a finished run. This needs neither the data nor pickle."""
    return as_result(load_record(expanded(run_dir)))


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
