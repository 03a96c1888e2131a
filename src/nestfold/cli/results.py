"""The commands that read results: `report`, `gap` and `compare`."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import joblib

import nestfold
from nestfold.analyses.intervals.estimation import FROM_EXTRAS
from nestfold.analyses.several.results import Results
from nestfold.api.result import Result
from nestfold.cli.console import facts_of, show, show_json, tell
from nestfold.cli.spelling import in_command_terms
from nestfold.cli.study.fields import metric_name
from nestfold.design import Direction
from nestfold.drawing.prose import as_text
from nestfold.errors import NestfoldError
from nestfold.paths import expanded
from nestfold.report.summary import summarise
from nestfold.store.outcomes import holds_outcomes, outcome_folders
from nestfold.tables.options import ReadOptions
from nestfold.tables.scores import read_scores

_ASKED = (
    "comparators",
    "subgroups",
    "centres",
    "centres_pooled",
    "learning_curve",
    "risk_thresholds",
)


def present(
    result: Result | Results[Result], folder: Path | None, *, as_json: bool, jobs: int = -1
) -> None:
    """Print a result, then write its report. A disk that is full must not cost the estimate."""
    if as_json and isinstance(result, Results):
        each = {name: _facts(own) for name, own in result.items()}
        show_json({"table": result.table, "outcomes": each, "summary": str(result)})
    elif as_json and isinstance(result, Result):
        show_json(_facts(result))
    else:
        tell("")
        show(_summary(result) if isinstance(result, Result) else result)
    if folder:
        from nestfold.report.export import write_outputs  # matplotlib is slow to load

        cores, more = joblib.effective_n_jobs(jobs), ""
        if isinstance(result, Results):
            for name, own in outcome_folders(folder).items():
                write_outputs(result[name], own, cores)
            more = f", and each outcome's own run in {folder / 'outcomes'}"
        tell(f"\nReport: {write_outputs(result, folder, cores)}{more}")


def _summary(result: Result) -> str:
    return as_text(*summarise(result, in_command_terms))


def _facts(result: Result) -> dict[str, Any]:
    info, tested = result.info, "permutation_test" in result.table_names
    return {
        "estimate": result.estimate,
        "metric": info.metric.name,
        "direction": info.metric.direction,
        "aggregate": info.aggregate,
        "interval": _interval_facts(result, None),
        "other_intervals": [_interval_facts(result, m) for m in FROM_EXTRAS if m in info.extras],
        "p_value": result.table("permutation_test")["p_value"].iloc[0] if tested else None,
        "baseline": result.baseline,
        "gap": nestfold.gap(result).mean,
        **facts_of(info, "task", "positive", "n_rows", "n_features", "n_groups", "n_candidates"),
        **facts_of(result, "metrics", "folds", "notes"),
        **{name: result.table(name) if name in result.table_names else None for name in _ASKED},
        "summary": _summary(result),
        "version": info.versions["nestfold"],
    }


def _interval_facts(result: Result, method: str | None) -> dict[str, Any]:
    interval = nestfold.interval(result, method)
    return facts_of(interval, "low", "high", "level", "method", "warnings", "unavailable")


def report_run(folder: Path, page: Path | None, *, as_json: bool) -> None:
    if page and page.suffix.lower() not in (".html", ".htm"):
        raise NestfoldError(f"--out {page} is not the name of a page.", "End it in .html.")
    result = (nestfold.load_each if holds_outcomes(expanded(folder)) else nestfold.load)(folder)
    present(result, None if page else folder, as_json=as_json)
    if page:
        nestfold.write_report(result, page)
        tell(f"\nReport: {page}")


def show_gap(
    source: Path,
    options: ReadOptions | None,
    metric: str | None,
    direction: Direction | None,
    *,
    as_json: bool,
) -> None:
    if not source.is_dir():
        scores = read_scores(source, options)
        tell(*scores.notices)
        with suppress(NestfoldError):  # with a direction, a metric can have any name
            metric = metric and metric_name(metric)
        splits = facts_of(scores, "inner", "outer", "repeat", "fold")
        gap = nestfold.gap_from_scores(**splits, metric=metric, direction=direction)
    elif metric or direction:
        raise NestfoldError("A run knows its own metric.", "Leave out --metric and --direction.")
    else:
        gap = nestfold.gap(nestfold.load(source))
    if as_json:
        facts = {"gap": gap.mean, "metric": gap.metric.name, "direction": gap.metric.direction}
        facts |= facts_of(gap, "min", "max", "mean_inner", "mean_outer")
        show_json(facts | {"splits": gap.table, "summary": str(gap)})
    else:
        show(gap)


def compare_runs(
    folders: Sequence[Path],
    method: str | None,
    metric: str | None,
    rope: float | None,
    *,
    as_json: bool,
) -> None:
    if len({folder.resolve() for folder in folders}) < max(2, len(folders)):
        raise NestfoldError(
            "A comparison needs two or more different runs.", "Name each run directory once."
        )
    with suppress(NestfoldError):  # a run's own metric can have any name
        metric = metric and metric_name(metric)
    results = {str(folder): nestfold.load(folder) for folder in folders}
    comparison = nestfold.compare(results, method=method, metric=metric, rope=rope)
    if as_json:
        show_json({"comparisons": comparison.table, "summary": str(comparison)})
    else:
        show(comparison)
