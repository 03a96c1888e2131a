"""The flags of `run` and `plan`. This module loads no heavy library."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Group, Parameter

from nestfold.tables import ReadOptions

Switch = Annotated[bool, Parameter(negative=(), show_default=False)]


def _section(title: str, place: int) -> Parameter:
    return Parameter(name="*", group=Group(title, sort_key=place))


@dataclass(frozen=True)
class Columns:
    """The roles of columns. Every other column is a predictor.

    Parameters
    ----------
    target
        The column to predict. With --event, the time to the event.
    group
        The column of patients, sites or batches. Folds keep each one whole.
    time
        The column of dates or times. Folds then predict later rows from earlier ones.
    event
        For survival: the column that says whether the event occurred.
    weight
        The column of row weights, used in fitting and in scoring.
    drop
        Columns to leave out. Put commas between them, or repeat the flag.
    task
        regression, classification, binary, multiclass or survival. Inferred by default.
    positive
        The positive class. By default 1, true or yes, or else the rarer class.
    """

    target: str | None = None
    group: str | None = None
    time: str | None = None
    event: str | None = None
    weight: str | None = None
    drop: tuple[str, ...] = ()
    task: str | None = None
    positive: str | None = None


@dataclass(frozen=True)
class Selection:
    """How a model is chosen.

    Parameters
    ----------
    models
        Presets to choose among, with commas between them. By default, a set that suits the table:
        ridge, lasso, elastic_net, logistic, pls, svm, knn, forest, boosting, cox, coxnet
    filter
        Numbers of columns for a univariate filter to keep, such as 10,100,all.
    metric
        Selects and scores. By default rmse, roc_auc, balanced_accuracy or c_index, by task.
    aggregate
        How folds are combined: pooled, mean or weighted. By default, as suits the metric.
    per_group
        Score one vote per group instead of each row.
    rule
        best (the default), or one_se for the simplest within a standard error of the best.
    shortcuts
        all (the default), exact or off.
    """

    models: tuple[str, ...] = ()
    filter: tuple[str, ...] = ()
    metric: str | None = None
    aggregate: str | None = None
    per_group: Annotated[bool | None, Parameter(negative=())] = None
    rule: str | None = None
    shortcuts: str | None = None


@dataclass(frozen=True)
class Evaluation:
    """How that choice is evaluated.

    Parameters
    ----------
    outer
        The number of outer folds (5 by default), or loo to leave out one row or group.
    inner
        The same for the inner folds.
    repeats
        How often to draw the outer folds afresh.
    embargo
        With --time: how long before a test fold its training rows end. Days for dates, or 36h.
    window
        With --time: train on only this much of the latest time.
    seed
        Drives the folds and the models. 0 by default.
    also
        Further metrics to report, with commas between them. They select nothing.
    extras
        Further analyses, with commas between them:
        bates, conservative_z, bbc, gap_split, importance, permutation
    permutations
        Test the whole procedure against this many shuffles of the target.
    time_limit
        Seconds after which one fit counts as its candidate's failure.
    out
        The run directory, which ends with report.html. The same command resumes it.
    """

    outer: str | None = None
    inner: str | None = None
    repeats: int | None = None
    embargo: str | None = None
    window: str | None = None
    seed: int | None = None
    also: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()
    permutations: int | None = None
    time_limit: float | None = None
    out: Path | None = None


@dataclass(frozen=True)
class Machine:
    """What a study file cannot set, because it is a matter of this machine or of trust.

    Parameters
    ----------
    jobs
        Worker processes. All cores by default.
    scheduler
        The address of a Dask scheduler to run on.
    allow
        A further package that the study file may take estimators from.
    json
        Print one JSON object instead of text.
    """

    jobs: Annotated[int, Parameter(show_default=False)] = -1
    scheduler: str | None = None
    allow: tuple[str, ...] = ()
    json: Switch = False


ColumnFlags = Annotated[Columns | None, _section("Columns", 1)]
SelectionFlags = Annotated[Selection | None, _section("Selection", 2)]
EvaluationFlags = Annotated[Evaluation | None, _section("Evaluation", 3)]
MachineFlags = Annotated[Machine | None, _section("Running", 4)]
ReadFlags = Annotated[ReadOptions | None, _section("Reading the table", 5)]

_WITH_COMMAS = ("models", "filter", "also", "extras")  # the reader parts `drop`, knowing the names


def as_keys(*sections: Any) -> dict[str, Any]:
    """The flags that were given, as a study file would hold them."""
    keys: dict[str, Any] = {}
    for name, value in (item for one in sections if one for item in vars(one).items()):
        if name in _WITH_COMMAS:
            value = tuple(part.strip() for typed in value for part in typed.split(","))
        if value not in (None, ()):
            keys[name] = list(value) if isinstance(value, tuple) else value
    return keys
