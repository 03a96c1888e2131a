"""The flags of `run` and `plan`, each above its help. This module loads no heavy library."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Group, Parameter

from nestfold.tables.options import ReadOptions

Switch = Annotated[bool, Parameter(negative=())]
Json = Annotated[Switch, Parameter(help="Print one JSON object instead of text.")]
_MODELS = """\
Presets to choose among, with commas between them. By default, a set that suits the table:
ridge, lasso, elastic_net, logistic, pls, spectra, svm, knn, forest, boosting, cox, coxnet"""
_EXTRAS = """Further analyses, with commas between them:
bates, conservative_z, bbc, gap_split, importance, permutation, families, centres, learning_curve,
instability, models, signatures"""


def parted(lists: Iterable[str]) -> tuple[str, ...]:
    return tuple(part.strip() for typed in lists for part in typed.split(",") if part.strip())


def _section(title: str, place: int) -> Parameter:
    return Parameter(name="*", group=Group(title, sort_key=place))


@dataclass(frozen=True)
class ColumnFlags:
    """The roles of columns. Every other column is a predictor."""

    target: tuple[str, ...] = ()
    """The column to predict, or several, each by itself. With --event, the time to the event."""
    group: str | None = None
    """The column of patients, sites or batches. Folds keep each one whole."""
    time: str | None = None
    """The column of dates or times. Folds then predict later rows from earlier ones."""
    event: str | None = None
    """For survival: the column that says whether the event occurred."""
    horizon: float | None = None
    """For survival: predict the risk by this time, in the target's unit, and check calibration."""
    weight: str | None = None
    """The column of row weights, used in fitting and in scoring."""
    confound: tuple[str, ...] = ()
    """Columns such as age and sex. They do not predict: a test asks what the predictors add."""
    batch: str | None = None
    """The column of batches or scanners, which the presets correct by ComBat inside the folds."""
    stratify: str | None = None
    """A column that the folds balance, such as the site or a numeric target."""
    drop: tuple[str, ...] = ()
    """Columns to leave out. Put commas between them, or repeat the flag."""
    task: str | None = None
    """regression, classification, binary, multiclass or survival. Inferred by default."""
    positive: str | None = None
    """The positive class. By default 1, true or yes, or else the rarer class."""


@dataclass(frozen=True)
class SelectionFlags:
    """How a model is chosen."""

    models: Annotated[tuple[str, ...], Parameter(help=_MODELS)] = ()
    filter: tuple[str, ...] = ()
    """Numbers of columns for a univariate filter to keep, such as 10,100,all."""
    keep: tuple[str, ...] = ()
    """Predictors that pass the filter, and go unpenalised in linear, logistic and Cox presets."""
    adjust: Annotated[list[str] | None, Parameter(consume_multiple=True, negative=())] = None
    """Remove the confounds from the predictors: linear (if given alone) or spline. Of several, such
    as none,linear, the inner folds choose."""
    metric: str | None = None
    """Selects and scores. By default rmse, roc_auc, balanced_accuracy or c_index, by task."""
    aggregate: str | None = None
    """How folds are combined: pooled, mean or weighted. By default, as suits the metric."""
    per_group: Annotated[bool | None, Parameter(negative=())] = None
    """Score one vote per group instead of each row."""
    undefined_folds: str | None = None
    """refuse (the default), or skip a fold that cannot be scored, as a centre with no events."""
    rule: str | None = None
    """best (the default), or one_se for the simplest within a standard error of the best."""
    shortcuts: str | None = None
    """all (the default), exact or off."""


@dataclass(frozen=True)
class EvaluationFlags:
    """How that choice is evaluated."""

    outer: str | None = None
    """The number of outer folds (5 by default), or loo to leave out one row or group."""
    inner: str | None = None
    """The same for the inner folds, or shared to use the other outer folds, in half the fits."""
    repeats: int | None = None
    """How often to draw the outer folds afresh."""
    embargo: str | None = None
    """With --time: how long before a test fold its training rows end. Days for dates, or 36h."""
    window: str | None = None
    """With --time: train on only this much of the latest time."""
    seed: int | None = None
    """Drives the folds and the models. 0 by default."""
    also: tuple[str, ...] = ()
    """Further metrics to report, with commas between them. They select nothing."""
    interval: str | None = None
    """corrected_t (the default), or jackknife, which is narrower and serves any metric."""
    against: tuple[str, ...] = ()
    """Compare with one simple model on all these predictors. A study file can name several."""
    by: tuple[str, ...] = ()
    """Columns whose values are subgroups to report. age:50:65 cuts a number into bands."""
    risk_thresholds: tuple[str, ...] = ()
    """Risks from which one would act, such as 0.1,0.2, for sensitivity and the like."""
    extras: Annotated[tuple[str, ...], Parameter(help=_EXTRAS)] = ()
    permutations: int | None = None
    """Test the whole procedure against this many shuffles of the target. With --confound it is
    99 by default, and 0 leaves the test out."""
    time_limit: float | None = None
    """Seconds after which one fit counts as its candidate's failure."""
    out: Path | None = None
    """The run directory, which ends with report.html. The same command resumes it."""


@dataclass(frozen=True)
class MachineFlags:
    """What a study file cannot set, because it is a matter of this machine or of trust."""

    jobs: int = -1
    """Worker processes. All cores by default."""
    scheduler: str | None = None
    """The address of a Dask scheduler to run on."""
    allow: tuple[str, ...] = ()
    """Further packages that the study file may take estimators from."""
    json: Json = False


@dataclass(frozen=True)
class NewColumnFlags:
    """For a new table whose columns go by other names than in training, or a run from Python."""

    target: str | None = None
    """The column of outcomes. For survival, of times."""
    event: str | None = None
    """For survival: the column that says whether the event occurred."""
    group: str | None = None
    """The column of patients or sites."""
    weight: str | None = None
    """The column of row weights."""


NewColumns = Annotated[NewColumnFlags | None, _section("Columns, if not named as in training", 4)]
ReadFlags = Annotated[ReadOptions | None, _section("Reading the table", 5)]


@Parameter(name="*")
@dataclass(frozen=True)
class StudyFlags:
    columns: Annotated[ColumnFlags, _section("Columns", 1)] = ColumnFlags()
    selection: Annotated[SelectionFlags, _section("Selection", 2)] = SelectionFlags()
    evaluation: Annotated[EvaluationFlags, _section("Evaluation", 3)] = EvaluationFlags()
    machine: Annotated[MachineFlags, _section("Running", 4)] = MachineFlags()
    reading: ReadFlags = None

    def as_keys(self) -> dict[str, Any]:
        """The flags that were given, as a study file would hold them."""
        keys: dict[str, Any] = {}
        for section in filter(None, (self.columns, self.selection, self.evaluation, self.reading)):
            for name, value in vars(section).items():
                if value not in (None, ()):
                    keys[name] = list(value) if isinstance(value, tuple) else value
        if keys.get("adjust") == []:
            keys["adjust"] = True
        return keys
