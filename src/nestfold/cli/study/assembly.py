"""Reads a study's table, settles what was left open, and says so."""

from dataclasses import dataclass, replace
from typing import Any

from sklearn.dummy import DummyClassifier, DummyRegressor

from nestfold.api.arguments import make_design
from nestfold.api.procedure import Procedure
from nestfold.arrays import Estimator
from nestfold.cli.console import tell
from nestfold.cli.study.candidates import make_families
from nestfold.cli.study.keys import StudyKeys
from nestfold.cli.study.target import choose_task, find_label, named, target_values
from nestfold.data import OutcomeType
from nestfold.design.folds import ForwardFolds
from nestfold.design.folds.draw import DEFAULT_FOLDS
from nestfold.design.metrics import resolve_metric
from nestfold.design.nesting import Design
from nestfold.design.notes import Note
from nestfold.errors import require
from nestfold.tables.study import read_study_table
from nestfold.tables.table import StudyTable
from nestfold.wording import counted

DEFAULT_METRICS: dict[OutcomeType, str] = {
    "regression": "root_mean_squared_error",
    "binary": "roc_auc",
    "multiclass": "balanced_accuracy",
    "survival": "c_index",
}
# A fold of one row has no AUC, and its RMSE is only an absolute error.
ONE_ROW_METRICS = DEFAULT_METRICS | {
    "regression": "mean_squared_error",
    "binary": "brier_score",
    "multiclass": "accuracy",
}


@dataclass(frozen=True, eq=False)
class Assembled:
    table: StudyTable
    procedure: Procedure
    y: Any
    structure: dict[str, Any]  # groups, time and weights
    design: dict[str, Any]  # the outer folds and the further metrics

    def study(self) -> Design:
        made = make_design(self.procedure, self.table.X, self.y, self.structure, **self.design)
        if not (count := self.table.n_without_target):
            return made
        message = f"The table had {counted(count, 'further row')} with no outcome, left out."
        return replace(made, remarks=(Note("rows-without-outcome", message),))


def assemble(settings: StudyKeys) -> Assembled:
    table = read_study_table(settings.data, settings.roles, settings.read_options)
    tell(*table.notices)
    task, reason = choose_task(table, settings)
    tell(reason)
    classifies = task in ("binary", "multiclass")
    y = target_values(table.y, table.event, as_text=classifies and table.y.dtype.kind == "f")
    one_row = "loo" in (settings.outer, settings.inner) and table.groups is None
    options: dict[str, Any] = {
        "metric": settings.metric or (ONE_ROW_METRICS if one_row else DEFAULT_METRICS)[task],
        "inner": settings.inner,
        "aggregate": settings.aggregate,
        "positive": settings.positive and find_label(settings.positive, list(set(y.tolist()))),
        "per_group": settings.per_group,
        "seed": settings.seed,
    }
    y = named(y, table.roles.target)
    structure = {
        "groups": named(table.groups, table.roles.group),
        "time": named(table.time, table.roles.time),
        "sample_weight": table.weight,
    }
    design = {
        "outer": _outer(settings),
        "repeats": settings.repeats,
        "seed": settings.seed,
        "also": settings.also,
    }
    metrics = [resolve_metric(name, task) for name in (options["metric"], *settings.also)]
    # The folds come first, because the presets' grids must fit the smallest training part.
    probe = Procedure(_placeholder(task), **options)
    layout = make_design(probe, table.X, y, structure, **design)
    _tell_scoring(layout, settings)
    rows = min(split.n_train for run in layout.runs for split in run.inner_splits)
    families = make_families(settings, table, task, rows, metrics)
    defaulted = not settings.models and not settings.families
    tell(f"Models: {', '.join(families)}{' (--models sets others)' if defaulted else ''}.")
    procedure = Procedure(families, rule=settings.rule, shortcuts=settings.shortcuts, **options)
    return Assembled(table, procedure, y, structure, design)


def _placeholder(task: OutcomeType) -> Estimator:
    """A model that suits every metric of the task. It is never fitted."""
    if task == "survival":
        return require("sksurv.linear_model", "survival", "--event").CoxPHSurvivalAnalysis()
    return DummyRegressor() if task == "regression" else DummyClassifier()


def _outer(settings: StudyKeys) -> Any:
    if (settings.embargo is None and settings.window is None) or settings.outer == "loo":
        return settings.outer
    return ForwardFolds(settings.outer or DEFAULT_FOLDS, settings.embargo or 0, settings.window)


def _tell_scoring(layout: Design, settings: StudyKeys) -> None:
    scoring, outcome = layout.procedure.scoring, layout.data.outcome
    if outcome.type == "binary":
        hint = " (--positive sets the other)" if settings.positive is None else ""
        tell(f"Positive class: {outcome.classes.tolist()[scoring.positive]!r}{hint}.")
    hint = " (--metric sets another)" if settings.metric is None else ""
    tell(f"Metric: {scoring.metric.label}, {scoring.metric.direction} is better{hint}.")
