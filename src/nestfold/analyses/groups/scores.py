"""Each group's own score beside its own baseline, where such a score means something."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from nestfold.analyses.base import Findings
from nestfold.analyses.reading import data_without_predictors, known_scoring
from nestfold.data import Dataset
from nestfold.design import Design, Folds, Scoring, Trait
from nestfold.design.baseline import baseline_responses
from nestfold.design.metrics import Truth
from nestfold.engine import OuterScores, Refitted
from nestfold.results import Record, Schema

GROUPS = Schema("groups", "group n_rows score baseline withheld")

_MOST_SCORED = 100
_FEWEST_ROWS = 10
_FEWEST_CASES = 5
_LEAST_VARIANCE = 0.1  # of the outcome in a group, as a share of that in all rows
_TOO_SMALL = f"it has fewer than {_FEWEST_ROWS} rows"


def findings(design: Design, refitted: Sequence[Refitted], record: Record) -> Findings:
    data, scoring = design.data, design.procedure.scoring
    if data.groups is None or data.units.max() >= _MOST_SCORED:
        return {}, []
    if scoring.metric.response == "model":  # a scorer leaves no predictions to score again
        return {}, []
    scores = _by_group(OuterScores.of(data, scoring, refitted))
    tested = list(scores)
    names, sizes = np.unique(data.groups)[tested], np.bincount(data.units)[tested]
    table = pd.DataFrame({"group": names, "n_rows": sizes, "score": list(scores.values())})
    return {GROUPS: _judged(table, data, scoring, design.outer)}, []


def group_scores(result: Record) -> pd.DataFrame:
    """The table `groups`, with the columns that release 0.1.0 did not store."""
    table = result.table(GROUPS.name)
    if "withheld" in table:
        return table
    if scoring := known_scoring(result):
        return _judged(table, data_without_predictors(result), scoring, result.outer)
    reasons = np.select([table["n_rows"] < _FEWEST_ROWS], [_TOO_SMALL], "")
    return _with_reasons(table.assign(baseline=np.nan), reasons.tolist())


def _by_group(scores: OuterScores) -> dict[int, float]:
    """For each group that was tested, the mean of its scores in the splits that held it out."""
    codes, found = scores.data.units, defaultdict(list)
    for split, response in zip(scores.splits, scores.responses, strict=True):
        for code in np.unique(codes[split.test]):
            own = codes[split.test] == code
            found[code].append(scores.on(split.test[own], response[own], split))
    return {code: float(np.mean(found[code])) for code in sorted(found)}


def _judged(table: pd.DataFrame, data: Dataset, scoring: Scoring, outer: Folds) -> pd.DataFrame:
    ignoring = baseline_responses(data, scoring.metric, outer)
    baselines = _by_group(OuterScores(data, scoring, outer.splits, ignoring))
    by_rows = replace(scoring, per_group=False)
    everyone = by_rows.truth(data, np.arange(data.n_rows))
    members = (everyone.take(np.flatnonzero(data.units == code)) for code in baselines)
    reasons = [_why_withheld(scoring, own, everyone) for own in members]
    table = _with_reasons(table.assign(baseline=list(baselines.values())), reasons)
    table.loc[table["withheld"] != "", ["score", "baseline"]] = np.nan
    return table


def _with_reasons(table: pd.DataFrame, reasons: list[str]) -> pd.DataFrame:
    given = pd.Series(reasons)
    return table.assign(withheld=given.mask(table["score"].isna() & (given == ""), "it has none"))


def _why_withheld(scoring: Scoring, own: Truth, everyone: Truth) -> str:
    """A mean loss holds for any rows. Other metrics compare rows, and need enough that differ."""
    metric, y = scoring.metric, own.y[own.weight > 0]
    numeric = not len(own.classes) and not y.dtype.names
    if metric.per_row or (numeric and metric.standard and metric.direction == "lower"):
        return ""
    if scoring.per_group:
        return "it has a single vote"
    if len(y) < _FEWEST_ROWS:
        return _TOO_SMALL
    if numeric:
        flat = _variance(own) < _LEAST_VARIANCE * _variance(everyone)
        return "its outcomes hardly vary" * flat
    if y.dtype.names:
        return f"it has fewer than {_FEWEST_CASES} events" * bool(y["event"].sum() < _FEWEST_CASES)
    counts = np.bincount(y, minlength=len(own.classes))
    fewest = np.sort(counts)[-2]
    if metric.traits & (Trait.POSITIVES_ONLY | Trait.NEGATIVES_ONLY):
        fewest = counts[own.positive if Trait.POSITIVES_ONLY in metric.traits else 1 - own.positive]
    return f"it has fewer than {_FEWEST_CASES} rows of a class" * bool(fewest < _FEWEST_CASES)


def _variance(truth: Truth) -> float:
    return float(truth.mean(np.square(truth.y - truth.mean(truth.y))))
