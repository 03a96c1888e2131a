"""The result of an evaluation, as users hold and read it."""

from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike

import pandas as pd

from nestfold.analyses.intervals.estimation import with_intervals
from nestfold.analyses.outer_models.analysis import MODELS
from nestfold.analyses.reading import with_tables
from nestfold.drawing.prose import as_html, as_text
from nestfold.paths import expanded
from nestfold.report.summary import summarise
from nestfold.results import METRICS, Record
from nestfold.store.directory import load_record
from nestfold.store.table_file import TrainingTable, read_table


@dataclass(frozen=True, eq=False, repr=False)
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

    _training: TrainingTable | None = None  # by which the outer models of a command read new rows

    def table(self, name: str) -> pd.DataFrame:
        """A copy of any of the result's tables, those of `extras` included."""
        return self._metrics.copy() if name == METRICS.name else super().table(name)

    @cached_property
    def _metrics(self) -> pd.DataFrame:
        """Intervals are read from the other tables, so a run of an earlier release has them too."""
        return with_intervals(with_tables(self))

    def __repr__(self) -> str:
        return as_text(*summarise(self))

    def _repr_html_(self) -> str:
        return as_html(*summarise(self))


def as_result(record: Record) -> Result:
    return Result(**vars(with_tables(record)))


def load(run_dir: str | PathLike[str]) -> Result:
    """Read the result of a finished run. This needs neither the data nor pickle."""
    result = as_result(load_record(folder := expanded(run_dir)))
    has_models = MODELS.name in result.table_names
    return replace(result, _training=read_table(folder, [])) if has_models else result
