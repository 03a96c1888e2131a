"""Nested cross-validation from end to end, and its plan."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from nestfold.analyses.base import Extra
from nestfold.api.procedure import Procedure
from nestfold.api.result import Result, as_result
from nestfold.arrays import Matrix
from nestfold.data import Metadata, gather, is_frame, is_survival
from nestfold.design import Design, Family, FoldSpec, make_design
from nestfold.design.families import Unsized
from nestfold.design.metrics.resolve import further_metrics
from nestfold.design.searches import (
    OWNS_ITS_METRIC,
    estimator_settings,
    is_search,
    search_settings,
    with_times_as_predicted,
)
from nestfold.design.settings import ProcedureSettings, Shortcuts, check_seed
from nestfold.design.sizing import with_presets_sized
from nestfold.errors import NestfoldError
from nestfold.report.plan import Plan, plan_of
from nestfold.runs.comparators import selecting_alike, simple_model
from nestfold.runs.evaluation import carry_out
from nestfold.runs.questions import Questions
from nestfold.runs.resources import Resources

PER_ROW = ("groups", "time", "sample_weight", "confounds", "stratify")


def evaluate(
    procedure: Any,
    X: Matrix,
    y: Any,
    *,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    params: Mapping[str, Any] | None = None,
    confounds: Any = None,
    stratify: Any = None,
    outer: Any = None,
    repeats: int = 1,
    also: Any = (),
    extras: Sequence[str] | Mapping[str, Mapping[str, Any]] = (),
    interval: str | None = None,
    against: Mapping[str, Any] | None = None,
    by: Mapping[str, Any] | None = None,
    risk_thresholds: Sequence[float] = (),
    metric: Any = None,
    shortcuts: Shortcuts | None = None,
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
    params : dict of arrays, optional
        Further per-row values, for the steps, scorers and splitters that request them through
        scikit-learn's metadata routing. "step__argument" goes to that step's `fit`.
    confounds : array, frame or dict of arrays, optional
        What may explain the outcome, and is no predictor. They bring a comparator on them alone,
        and make the permutation test ask whether X adds to them. That test runs unasked, with 99
        permutations. `RemoveConfounds` gets them too.
    stratify : array, optional
        Labels, or numbers to cut at quantiles, that the folds balance at both levels.
    outer : int, "loo", splitter or list of splits, optional
        5 folds by default, or as many as there are groups if fewer.
    repeats : int
        How often to draw shuffled outer folds afresh.
    also : list of metrics, or dict of them by name
        Scored from the same predictions. They select nothing.
    extras : list of str, or dict of options by name
        Analyses that need the data or more fits.
    interval : {"corrected_t", "jackknife"}, optional
        The method of the intervals in the summary, the report and `metrics`. The first by default.
    against : dict, optional
        Comparators by name, to run on the same outer folds: procedures, searches, estimators,
        families, or lists of columns for a simple model. They give the table "comparators".
    by : dict of arrays, or frame, optional
        Labels by name. Their levels are the subgroups in the table "subgroups".
    risk_thresholds : list of float
        Probabilities of the positive class from which one would act, for the table of that name.
    metric : optional
        For a bare estimator, or a search whose `refit` function reads several metrics. A procedure
        or any other search owns its metric.
    shortcuts : {"off", "exact", "all"}, optional
        For a search or a bare estimator, "exact" by default. A procedure says it itself.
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
    call = Call.of(locals())
    return as_result(carry_out(*call.asked(call.design()), call.resources))


def plan(
    procedure: Any,
    X: Matrix,
    y: Any,
    *,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    params: Mapping[str, Any] | None = None,
    confounds: Any = None,
    stratify: Any = None,
    outer: Any = None,
    repeats: int = 1,
    also: Any = (),
    extras: Sequence[str] | Mapping[str, Mapping[str, Any]] = (),
    interval: str | None = None,
    against: Mapping[str, Any] | None = None,
    by: Mapping[str, Any] | None = None,
    risk_thresholds: Sequence[float] = (),
    metric: Any = None,
    shortcuts: Shortcuts | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    scheduler: Any = None,
    time_limit: float | None = None,
    run_dir: str | PathLike[str] | None = None,
    progress: bool | None = None,
) -> Plan:
    """Check a design and show its folds, fits, shortcuts and time. Takes what `evaluate` takes.

    Nothing is fitted, written or connected to.
    """
    call = Call.of(locals())
    return plan_of(*call.asked(call.design()), call.resources)


@dataclass(frozen=True, eq=False)
class Call:
    """The arguments of `evaluate`."""

    procedure: Any
    X: Any
    y: Any
    options: Mapping[str, Any]

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> "Call":
        return cls(arguments["procedure"], arguments["X"], arguments["y"], dict(arguments))

    def design(self) -> Design:
        given = self.options
        metadata = gather(given["params"], **{name: given[name] for name in PER_ROW})
        folds = FoldSpec(given["outer"], "outer", check_seed(given["seed"]), given["repeats"])
        further = given["also"], given["metric"], given["shortcuts"]
        probabilities = (
            given["risk_thresholds"] is not None and np.size(given["risk_thresholds"]) > 0
        )
        return design_of(self.procedure, self.X, self.y, metadata, folds, *further, probabilities)

    def asked(self, design: Design) -> tuple[Design, list[Extra]]:
        given, against = self.options, _comparators(self.options["against"], design, self.y)
        asked = Questions(
            given["extras"], given["interval"], against, given["by"], given["risk_thresholds"]
        )
        return asked.put_to(design, self.X, self.y)

    @property
    def resources(self) -> Resources:
        return Resources(**{field.name: self.options[field.name] for field in fields(Resources)})


def design_of(
    procedure: Any,
    X: Any,
    y: Any,
    metadata: Metadata,
    outer: FoldSpec,
    also: Any,
    metric: Any,
    shortcuts: Shortcuts | None = None,
    probabilities: bool = False,
) -> Design:
    """`probabilities` says that something other than a metric needs them."""
    if isinstance(procedure, Unsized) and metric is not None:
        procedure, metric = (
            Procedure(procedure, metric=metric, shortcuts=shortcuts or "exact"),
            None,
        )
    elif isinstance(procedure, Unsized):
        raise NestfoldError("A preset has no metric of its own.", "Give metric, such as 'rmse'.")
    if isinstance(procedure, Procedure):
        if metric is not None:
            raise NestfoldError(*OWNS_ITS_METRIC)
        settings = procedure._settings()
    elif is_search(procedure):
        settings = search_settings(procedure, metric, y)
    else:
        settings = estimator_settings(procedure, metric, y)
    if shortcuts is not None and shortcuts != settings.shortcuts:
        if isinstance(procedure, Procedure):
            raise NestfoldError(
                f"The procedure has shortcuts={settings.shortcuts!r}, for its final model too.",
                f"Set Procedure(..., shortcuts={shortcuts!r}) instead.",
            )
        settings = replace(settings, shortcuts=shortcuts)
    settings = replace(settings, also=(*settings.also, *further_metrics(also)))
    settings = with_presets_sized(settings, X, y, metadata, outer, probabilities=probabilities)
    if is_survival(y):
        settings = with_times_as_predicted(settings)
    return make_design(settings, X, y, metadata, outer)


def _comparators(
    against: Any, design: Design, y: Any
) -> dict[str, Callable[[], ProcedureSettings]]:
    against = {} if against is None else against
    if not isinstance(against, Mapping) or not all(isinstance(one, str) and one for one in against):
        raise NestfoldError(
            "against does not name its comparators.",
            'Give a dict, such as {"clinical": ["age", "sex"]} or {"untuned": Ridge()}.',
        )
    return {name: partial(_comparator, given, design, y) for name, given in against.items()}


def _comparator(given: Any, design: Design, y: Any) -> ProcedureSettings:
    settings = _as_given(given, design, y)
    needed = any(
        one.metric.response == "proba" for one in (design.procedure.scoring, *design.procedure.also)
    )
    data = design.data
    return with_presets_sized(settings, data.X, y, data.metadata, design.spec, probabilities=needed)


def _as_given(given: Any, design: Design, y: Any) -> ProcedureSettings:
    """What has no metric or folds of its own takes the procedure's."""
    if isinstance(given, Procedure):
        return given._settings()
    if is_search(given):
        return search_settings(given, None, y)
    if is_frame(given):
        raise NestfoldError("It is a table.", "Give the names of some columns of X.")
    if isinstance(given, str | list | tuple | pd.Index | np.ndarray):
        return simple_model(design, np.atleast_1d(np.array(given, dtype=object)).tolist())
    settings = selecting_alike(design, given)
    return (
        settings
        if isinstance(given, Family | Mapping | Unsized)
        else replace(settings, origin="estimator")
    )
