"""Shows what an evaluation would do, without fitting anything."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

from nestfold.analyses.catalogue import resolve_extras
from nestfold.api.arguments import design_of
from nestfold.arrays import Matrix
from nestfold.data.metadata import gather
from nestfold.report.plan import Plan, plan_of
from nestfold.runs.resources import Resources


def plan(
    procedure: Any,
    X: Matrix,
    y: Any,
    *,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    params: Mapping[str, Any] | None = None,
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
    metadata = gather(params, groups=groups, time=time, sample_weight=sample_weight)
    design = design_of(
        procedure, X, y, metadata, outer=outer, repeats=repeats, also=also, seed=seed, metric=metric
    )
    return plan_of(
        design, resolve_extras(extras), Resources(time_limit=time_limit, run_dir=run_dir)
    )
