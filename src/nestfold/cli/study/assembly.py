"""Reads a study's table, settles what was left open, and says so."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nestfold.analyses.base import Extra
from nestfold.analyses.description.words import RECODED
from nestfold.cli.console import tell
from nestfold.cli.study.candidates import FamilyMaker
from nestfold.cli.study.family import ComparatorKeys
from nestfold.cli.study.keys import UNNAMED, StudyKeys
from nestfold.cli.study.target import choose_task, find_positive, named, target_values
from nestfold.data import ModelKind, Outcome, OutcomeType, gather, make_dataset
from nestfold.design import Design, FoldSpec, Note, Scoring, fewest_training_rows, make_design
from nestfold.design.candidates import expand
from nestfold.design.covariate_checks import corrections_in
from nestfold.design.folds import ForwardFolds
from nestfold.design.folds.draw import DEFAULT_FOLDS
from nestfold.design.horizon import with_horizon
from nestfold.design.procedure import make_scorings
from nestfold.design.settings import ProcedureSettings
from nestfold.errors import NestfoldError, Option, listing, require
from nestfold.presets.catalogue import SPECTRA
from nestfold.presets.spectra import strangers
from nestfold.runs.comparators import selecting_alike, simple_model
from nestfold.runs.questions import Questions
from nestfold.tables.study import read_study_table
from nestfold.tables.table import StudyTable
from nestfold.wording import counted

DEFAULT_METRICS: dict[OutcomeType, str] = {
    "regression": "root_mean_squared_error",
    "binary": "roc_auc",
    "multiclass": "balanced_accuracy",
    "survival": "c_index",
}
_SPECTRAL = ("rpd", "bias")
# A fold of one row has no AUC, and its RMSE is only an absolute error.
ONE_ROW_METRICS = DEFAULT_METRICS | {
    "regression": "mean_squared_error",
    "binary": "brier_score",
    "multiclass": "accuracy",
}


def assemble(
    study: StudyKeys, other_targets: Sequence[str] = (), earlier: Sequence[StudyTable] = ()
) -> tuple[StudyTable, Design, list[Extra]]:
    """`earlier` are the tables of other targets, with which one copy of X may do."""
    roles = replace(study.roles, outcomes=tuple(other_targets))
    table = read_study_table(study.data, roles, study.read_options, study.quantities)
    same = (one.X for one in earlier if np.array_equal(one.lines, table.lines))
    table = replace(table, X=next(filter(table.X.equals, same), table.X))
    tell(*table.notices, *_strangers(table, study))
    task, reason = choose_task(table, study)
    tell(reason)
    classifies = task in ("binary", "multiclass")
    y = target_values(table.y, table.event, as_text=classifies and table.y.dtype.kind == "f")
    one_row = "loo" in (study.outer, study.inner) and table.groups is None
    defaults = ONE_ROW_METRICS if one_row else DEFAULT_METRICS
    if table.weight is not None:
        defaults = defaults | {"survival": "auc_at_horizon"}  # C takes no weights
    procedure = ProcedureSettings(
        candidates={},
        metric=study.metric or defaults[task],
        inner=study.inner,
        rule=study.rule,
        aggregate=study.aggregate,
        positive=find_positive(study.positive, list(set(y.tolist())), table.target_coding),
        per_group=study.per_group,
        shortcuts=study.shortcuts,
        seed=study.seed,
        undefined_folds=study.undefined_folds,
        horizon=study.horizon,
        also=(*study.also, *_SPECTRAL * (task == "regression" and SPECTRA in study.presets)),
    )
    if task == "survival":
        require("sksurv", "survival", "--event")
    y = named(y, table.roles.target)
    groups, time = named(table.groups, table.roles.group), named(table.time, table.roles.time)
    metadata = gather(table.per_row, groups=groups, time=time, sample_weight=table.weight)
    kind: ModelKind = "survival" if task == "survival" else "regression"
    data = make_dataset(table.X, y, "classification" if classifies else kind, metadata)
    data = with_horizon(data, study.horizon)
    scorings = make_scorings(data, procedure)
    outer = FoldSpec(_outer(study), "outer", study.seed, study.repeats)
    rows = fewest_training_rows(data, procedure, outer)  # which the presets' grids must fit
    _tell_scoring(scorings[0], data.outcome, study)
    needs_probabilities = any(one.metric.response == "proba" for one in scorings)
    maker = FamilyMaker(table, task, rows, needs_probabilities)
    families = replace(
        maker, needs_probabilities=needs_probabilities or bool(study.risk_thresholds)
    ).all_of(study)
    defaulted = not study.models and not study.families
    tell(f"Models: {', '.join(families)}{' (--models sets others)' if defaulted else ''}.")
    if study.batch and not study.presets and not corrections_in(expand(families, 0)[1]):
        raise NestfoldError(
            (Option("batch"), " is for presets and ComBat, and this study has neither."),
            "Put nestfold.ComBat among a family's steps.",
        )
    design = make_design(replace(procedure, candidates=families), table.X, y, metadata, outer)
    design = replace(design, remarks=tuple(_remarks(table)), labels=table.labels)
    design = replace(design, left_out=table.left_out, ids=table.ids)
    against = dict(_comparator(*one, design, maker) for one in study.against.items())
    asked = Questions(
        study.all_extras, study.interval, against, table.subgroups, study.risk_thresholds
    )
    return table, *asked.put_to(design, table.X, y)


def _comparator(
    name: str, keys: ComparatorKeys, design: Design, maker: FamilyMaker
) -> tuple[str, Callable[[], ProcedureSettings]]:
    name = (
        " + ".join(maker.table.resolve(keys.columns or (), "against")) if name == UNNAMED else name
    )

    def settings() -> ProcedureSettings:
        if keys.is_simple:
            return simple_model(design, maker.table.resolve(keys.columns or (), "against"))
        return selecting_alike(design, {name: maker.one(name, keys, None)})

    return name, settings


def _strangers(table: StudyTable, study: StudyKeys) -> Iterator[str]:
    """Fractional amounts beside a spectrum may be its other analytes. Age and sex are not."""
    meant = {*table.resolve(study.keep, "keep"), table.roles.stratify}
    found = [
        name
        for name in (strangers(list(table.X)) if table.y.dtype.kind == "f" else ())
        if name not in meant and table.X[name].dtype.kind == "f" and (table.X[name] % 1 > 0).any()
    ]
    if found:
        yield (
            f"Unlike the other predictors in name: {listing(found)}. If they are outcomes too, "
            "they must not predict this one: give each as a --target, or --drop them."
        )


def _remarks(table: StudyTable) -> Iterator[Note]:
    if markers := table.schema["missing"]:
        yield Note(RECODED, f"These values were read as missing: {listing(markers)}.")
    if table.exclusions:
        reasons = "; ".join(map(str, table.exclusions))
        yield Note("rows-excluded", f"Excluded before the analysis: {reasons}.")
    if count := table.n_without_target:
        message = f"The table had {counted(count, 'further row')} with no outcome, left out."
        yield Note("rows-without-outcome", message)


def _outer(study: StudyKeys) -> Any:
    if (study.embargo is None and study.window is None) or study.outer == "loo":
        return study.outer
    return ForwardFolds(study.outer or DEFAULT_FOLDS, study.embargo or 0, study.window)


def _tell_scoring(scoring: Scoring, outcome: Outcome, study: StudyKeys) -> None:
    if outcome.type == "binary":
        hint = " (--positive sets the other)" if study.positive is None else ""
        tell(f"Positive class: {outcome.classes.tolist()[scoring.positive]!r}{hint}.")
    hint = " (--metric sets another)" if study.metric is None else ""
    tell(f"Metric: {scoring.metric.label}, {scoring.metric.direction} is better{hint}.")
