"""Nested cross-validation from end to end."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from nestfold.api.design_checks import with_checks
from nestfold.api.extras import Extra, resolve_extras
from nestfold.api.final_model import FinalTask
from nestfold.api.provenance import make_manifest
from nestfold.api.recording import make_record
from nestfold.api.result import Result, as_result
from nestfold.api.study import Study, make_study
from nestfold.api.tabulate import inner_table
from nestfold.arrays import Matrix
from nestfold.design.identity import short_digest
from nestfold.design.layout import Run, check_fit_count, count_fits, final_run
from nestfold.design.notes import Note
from nestfold.engine.executors import make_executor
from nestfold.engine.job import make_job
from nestfold.engine.nested import run_all, select
from nestfold.engine.progress import Progress
from nestfold.engine.selection import NoEligibleCandidateError
from nestfold.engine.session import Session
from nestfold.errors import NestfoldError
from nestfold.record import Record
from nestfold.store.archive import to_json
from nestfold.store.directory import MODEL, ended_abruptly, finished_record, open_directory


def evaluate(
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
) -> Result:
    """Estimate how well a whole model-selection procedure predicts new data.

    Parameters
    ----------
    procedure : Procedure, GridSearchCV, RandomizedSearchCV or estimator
        An estimator that tunes itself in another way is evaluated as a black box.
    X : array, sparse matrix, pandas or polars frame
    y : array
        Labels, numbers, or scikit-survival's structured array. Rows pair up by position.
    groups, time, sample_weight : array, optional
        Folds keep groups whole and run forward in time, at both levels.
    outer : int, "loo", splitter or list of splits, optional
        5 folds by default, or as many as there are groups if fewer.
    repeats : int
        How often to draw shuffled outer folds afresh.
    also : list of metrics, or dict of them by name
        Scored from the same predictions. They select nothing.
    extras : list of str, or dict of options by name
        Analyses that need the data or more fits.
    metric : optional
        For a bare estimator only. A procedure or a search owns its metric.
    seed : int
        Drives the outer folds.
    n_jobs : int, optional
        Worker processes; -1 for all cores. The procedure's own by default.
    scheduler : str or distributed.Client, optional
        Run on this Dask cluster.
    time_limit : float, optional
        Seconds after which one fit counts as its candidate's failure. This is the one setting
        that can make results depend on the machine.
    run_dir : path, optional
        Keep finished work, the result and the final model here. The same call resumes it.
    progress : bool, optional
        Show a bar on standard error. By default, in a terminal or a notebook.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> from nestfold import Procedure, grid
    >>> procedure = Procedure(grid(SVC(), {"C": [0.1, 1, 10]}), metric="accuracy")
    >>> evaluate(procedure, *load_iris(return_X_y=True)).estimate > 0.9
    True
    """
    structure = {"groups": groups, "time": time, "sample_weight": sample_weight}
    study = make_study(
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
    return evaluate_study(
        study,
        extras,
        n_jobs=n_jobs,
        scheduler=scheduler,
        time_limit=time_limit,
        run_dir=run_dir,
        progress=progress,
    )


def evaluate_study(
    study: Study,
    extras: Any,
    *,
    n_jobs: int | None,
    scheduler: Any,
    time_limit: float | None,
    run_dir: Any,
    progress: bool | None = None,
) -> Result:
    wanted = resolve_extras(extras)
    check_fit_count(sum(extra.fits(study) for extra in wanted))
    check_time_limit(time_limit)
    folder = None if run_dir is None else as_folder(run_dir)
    if folder:
        manifest = make_manifest(study, time_limit)
        complete = finished_record(folder, manifest)
        if complete and _holds(complete, wanted) and not _lost_its_model(complete, folder):
            return as_result(complete)
    final = final_run(study.data, study.method) if folder else None
    job = make_job(study.data, study.method, len(study.runs), time_limit)
    workers = study.settings["n_jobs"] if n_jobs is None else n_jobs
    died = folder is not None and ended_abruptly(folder)
    # The executor comes first, so that a wrong address leaves no folder behind.
    executor = make_executor(job, workers, scheduler, resumable=bool(folder), after_a_death=died)
    session = Session(job, executor, Progress(progress))
    with ExitStack() as lock, closing(session):  # the work stops before the lock is released
        if folder:
            session.directory = lock.enter_context(open_directory(folder, manifest))
        return as_result(_run(study, session, wanted, final))


def check_time_limit(seconds: Any) -> None:
    is_number = isinstance(seconds, Real) and not isinstance(seconds, bool)
    if seconds is not None and not (is_number and 0 < seconds < 1e7):
        raise NestfoldError(f"time_limit={seconds!r} is not a duration.", "Give seconds above 0.")


def as_folder(run_dir: Any) -> Path:
    if not isinstance(run_dir, str | PathLike) or run_dir == "":
        raise NestfoldError(f"run_dir={run_dir!r} is not a path.", "Name a new or empty folder.")
    return Path(run_dir).expanduser()


def _holds(record: Record, extras: Sequence[Extra]) -> bool:
    return all(to_json(record.info.extras.get(e.name)) == to_json(vars(e)) for e in extras)


def _lost_its_model(record: Record, folder: Path) -> bool:
    return "final_selection" in record.table_names and not (folder / MODEL).exists()


def _run(study: Study, session: Session, extras: Sequence[Extra], final: Run | None) -> Record:
    fits = sum(count_fits(study.method, run) for run in study.runs)
    session.progress.begin("Nested cross-validation", fits)
    finished = run_all(session, study.runs)
    tables: dict[str, pd.DataFrame] = {}
    notes: list[Note] = []
    model = _final_model(study, session, final, tables, notes) if final else None
    for extra in extras:
        session.progress.begin(extra.title, extra.fits(study))
        tables |= extra.run(study, session, finished)
    record = make_record(study, finished, notes, {e.name: vars(e) for e in extras}, tables)
    record = with_checks(study, record)
    if session.directory and (earlier := session.directory.finished()):  # its extras stay
        kept = {name: earlier.table(name) for name in earlier.table_names}
        kept |= {name: record.table(name) for name in record.table_names}
        info = replace(
            record.info, extras=earlier.info.extras | record.info.extras, ledger=earlier.info.ledger
        )
        record = Record(info, record.outer, record.inner, kept)
    return session.directory.finish(record, model) if session.directory else record


def _final_model(
    study: Study, session: Session, run: Run, tables: dict[str, pd.DataFrame], notes: list[Note]
) -> bytes | None:
    """Run the procedure on all rows. If that fails the estimate still stands, so it is a note."""
    session.progress.begin("Final model", count_fits(study.method, run))
    try:
        [choice] = select(session, [run])
    except NoEligibleCandidateError as error:
        notes.append(Note("no-final-model", f"There is no final model. {error}", "warning"))
        return None
    task = FinalTask(f"final-model-{short_digest(choice.candidate.label)}", choice.candidate)
    result = dict(session.perform([task]))[task]
    if result.failures:
        notes.append(
            Note("no-final-model", f"There is no final model. {result.failures[0][1]}", "warning")
        )
        return None
    tables["final_selection"] = inner_table([choice])
    return result.arrays["pickle"].tobytes()
