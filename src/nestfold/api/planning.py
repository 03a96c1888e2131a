"""Shows what an evaluation would do, without fitting anything."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

import pandas as pd

from nestfold.analyses.catalogue import resolve_extras
from nestfold.api.arguments import make_design
from nestfold.api.evaluation import as_folder, check_time_limit
from nestfold.arrays import Matrix
from nestfold.design.folds import Folds, Split
from nestfold.design.nesting import Design, check_fit_count, count_fits, final_run
from nestfold.design.notes import notes_table
from nestfold.design.procedure import CheckedProcedure
from nestfold.design.scoring import AGGREGATE_WORDS
from nestfold.drawing import Line
from nestfold.drawing.prose import as_html, as_text
from nestfold.engine.schedule import make_branches
from nestfold.report.summary import note_lines
from nestfold.runs.tables import fold_sizes
from nestfold.store.directory import check_folder
from nestfold.wording import count_range, counted


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """A checked design. Print it to read it.

    Attributes
    ----------
    folds : DataFrame
        A row per outer split, with its sizes at both levels.
    shortcuts : DataFrame
        Each shortcut's guarantee, and how many candidates it serves or `declined`, and why.
    notes : DataFrame
    n_candidates : int
    n_fits : int
        The fits that plain loops would make: inner fits, refits, extras and the final model.
    """

    folds: pd.DataFrame
    shortcuts: pd.DataFrame
    notes: pd.DataFrame
    n_candidates: int
    n_fits: int
    _lines: Sequence[Line]

    def __repr__(self) -> str:
        return as_text("Plan for nested cross-validation (nothing has been fitted)", self._lines)

    def _repr_html_(self) -> str:
        return as_html("Plan for nested cross-validation (nothing has been fitted)", self._lines)


def plan(
    procedure: Any,
    X: Matrix,
    y: Any,
    *,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    outer: Any = None,
    repeats: int = 1,
    also: Any = (),
    extras: Sequence[str] | Mapping[str, Mapping[str, Any]] = (),
    metric: Any = None,
    seed: int = 0,
    n_jobs: int | None = None,
    scheduler: Any = None,
    time_limit: float | None = None,
    run_dir: str | PathLike[str] | None = None,
    progress: bool | None = None,
) -> Plan:
    """Check a design and show its folds, sizes, fits and shortcuts. Takes what `evaluate` takes.

    Nothing is fitted, written or connected to.
    """
    structure = {"groups": groups, "time": time, "sample_weight": sample_weight}
    design = make_design(
        procedure,
        X,
        y,
        structure,
        outer=outer,
        repeats=repeats,
        also=also,
        seed=seed,
        metric=metric,
    )
    return plan_of(design, extras, time_limit, run_dir)


def plan_of(design: Design, extras: Any, time_limit: float | None, run_dir: Any) -> Plan:
    check_time_limit(time_limit)
    method = design.procedure
    fits = {"inner fits and refits": sum(count_fits(method, run) for run in design.runs)}
    fits |= {f"for {extra.name}": extra.fits(design) for extra in resolve_extras(extras)}
    if run_dir is not None:
        check_folder(as_folder(run_dir))
        fits["for the final model"] = count_fits(method, final_run(design.data, method))
    check_fit_count(sum(fits.values()))
    folds = pd.DataFrame(
        {"repeat": r.split.repeat, "fold": r.split.fold, **fold_sizes(r)} for r in design.runs
    )
    shortcuts, notes = _shortcuts(method), notes_table(design.notes)
    lines = [
        *_design_lines(design),
        ("Fits", ", ".join(f"{count:,} {what}" for what, count in fits.items()) + "."),
        ("Shortcuts", "\n".join(map(_shortcut_words, shortcuts.itertuples())) or "None applies."),
        *note_lines(notes, most=len(notes)),
    ]
    return Plan(folds, shortcuts, notes, method.n_candidates, sum(fits.values()), lines)


def _design_lines(design: Design) -> list[Line]:
    data, method, scoring = design.data, design.procedure, design.procedure.scoring
    about = f"{counted(data.n_rows, 'row')}, {counted(data.n_features, 'column')}"
    if data.group_codes is not None:
        about += f", {counted(int(data.group_codes.max()) + 1, 'group')}"
    about += f"; {data.outcome.type} target"
    if data.outcome.type == "binary":
        about += f", positive {data.outcome.stratum_name(scoring.positive)}"
    metric, how = scoring.metric, AGGREGATE_WORDS[scoring.aggregate]
    inner, inner_words = design.runs[0].inner, "None: the estimator tunes itself."
    if inner is not None:
        inner_words = _fold_words(inner, [s for run in design.runs for s in run.inner_splits])
    return [
        ("Data", f"{about}."),
        ("Metric", f"{metric.label}, {metric.direction} is better; {how}."),
        ("Candidates", f"{method.n_candidates:,} from {', '.join(method.families)}."),
        ("Outer", _fold_words(design.outer, design.outer.splits)),
        ("Inner", inner_words),
    ]


def _fold_words(folds: Folds, splits: Sequence[Split]) -> str:
    trained = count_range(split.n_train for split in splits)
    tested = count_range(len(split.test) for split in splits)
    return f"{folds.description}: train on {trained} rows, score on {tested}."


def _shortcuts(method: CheckedProcedure) -> pd.DataFrame:
    served: Counter[tuple[str, str, str]] = Counter()
    branches = [] if method.black_box else make_branches(method, dict(enumerate(method.examples)))
    for group in (g for branch in branches for root in branch.roots for g in root.descendants()):
        if group.shortcut:
            served[group.shortcut.name, group.shortcut.guarantee, ""] += len(group.candidates)
        elif group.declined:
            served[group.declined[0], "", group.declined[1]] += len(group.candidates)
    rows = [(*key, count) for key, count in served.items()]
    return pd.DataFrame(rows, columns=["shortcut", "guarantee", "declined", "candidates"])


def _shortcut_words(row: Any) -> str:
    count = counted(row.candidates, "candidate")
    if row.declined:
        return f"{row.shortcut}: not taken for {count}; {row.declined}."
    guarantee = "exact" if row.guarantee == "exact" else "to the solver's tolerance"
    return f"{row.shortcut}: {count}, {guarantee}."
