"""The rows, the outcome and the missing values in sentences, and characteristics as cells."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nestfold.analyses.description.characteristics import INCOMPLETE
from nestfold.analyses.description.predictors import CATEGORY, PREDICTORS
from nestfold.analyses.reading import data_without_predictors, units
from nestfold.data.outcome import survival_outcome
from nestfold.design.metrics.horizon import FollowUp
from nestfold.drawing.phrases import joined, predictor_count
from nestfold.results import Record
from nestfold.wording import count_range, counted

_NAMED, _GAPS_NAMED, _CLASSES_NAMED = 60, 5, 10
RECODED = "values-recoded"  # the code of the note on the markers that the user named
INDENT = "\N{NO-BREAK SPACE}" * 4


def amount(value: float, like: float | None = None) -> str:
    """A measurement, to three significant digits of `like`, without trailing zeros."""
    if not np.isfinite(value):
        return "\N{EN DASH}"
    size = abs(like or value) or 1
    if not 1e-4 <= size < 1e9:
        return f"{value:.3g}"
    places = max(0, 2 - int(np.floor(np.log10(size))))
    text = f"{value:z,.{places + (not places and value % 1 == 0.5)}f}"  # a median may end in a half
    return text.rstrip("0").removesuffix(".") if "." in text else text


def share(count: float, total: float) -> str:
    """Such as '12 (4%)'. Some, or not all, never look like none or all."""
    part = count / total if total else np.nan
    digits = 1 if 0 < min(part, 1 - part) < 0.01 else 0
    return f"{count:,.0f}" + f" ({part:.{digits}%})" * bool(total)


def rows_words(result: Record) -> str:
    info, rows = result.info, result.table("rows")
    words = f"The analysis used {counted(info.n_rows, 'row')}"
    if info.left_out:
        read = info.n_rows + sum(count for _, count in info.left_out)
        reasons = joined(f"{count:,} {reason}" for reason, count in info.left_out)
        words = f"Of {read:,} rows read, {reasons} were left out, and {info.n_rows:,} were used"
    elif info.left_out is not None:
        words = f"All {counted(info.n_rows, 'row')} were used"
    if "group" in rows:
        name = f" ({info.names['groups']})" if "groups" in info.names else ""
        sizes = rows["group"].value_counts()
        words += f", in {counted(len(sizes), 'group')}{name} of {count_range(sizes)} rows"
    if "time" in rows and "time" in info.names:
        ends = rows["time"].agg(["min", "max"])
        ends = ends.map(amount) if ends.dtype.kind in "fiu" else ends.astype(str)
        words += f", with {info.names['time']} from {' to '.join(ends)}"
    return f"{words}."


def outcome_words(result: Record) -> str:
    info, rows = result.info, units(result)
    subject = f"The outcome, {info.names['target']}," if "target" in info.names else "The outcome"
    if info.task == "regression":
        y = rows["y"]
        figures = y.mean(), y.std(), y.median(), y.min(), y.max()
        mean, sd, median, least, most = (amount(one, min(y.std(), abs(one))) for one in figures)
        return (
            f"{subject} had a mean of {mean} (SD {sd}) and a median of {median}, and ran from "
            f"{least} to {most}."
        )
    if info.task == "survival":
        return " ".join(_survival_words(result, rows, subject))
    counts = rows["y"].value_counts().reindex(info.classes, fill_value=0)
    if info.task == "binary":
        events = counts.pop(info.positive)
        return (
            f"{subject} was {info.positive!r} (the event) in "
            f"{share(events, len(rows))} of the {len(rows):,} {info.unit}s, and "
            f"{info.classes[info.classes[0] == info.positive]!r} in the other {counts.sum():,}."
        )
    if len(counts) > _CLASSES_NAMED:
        return f"{subject} had {len(counts):,} classes of {count_range(counts)} {info.unit}s."
    listed = joined(f"{label!r} in {share(n, len(rows))}" for label, n in counts.items())
    return f"{subject} was {listed} of the {len(rows):,} {info.unit}s."


def median_follow_up(y: Any) -> float:
    """By reverse Kaplan-Meier. NaN if it is not reached."""
    times = np.unique(y["time"][~y["event"]])
    lost = np.bincount(np.searchsorted(times, y["time"][~y["event"]]), minlength=len(times))
    staying = len(y) - np.searchsorted(np.sort(y["time"]), times, side="right")
    reached = times[np.cumprod(staying / (staying + lost)) <= 0.5 + 1e-12]
    return float(reached[0]) if len(reached) else np.nan


def _survival_words(result: Record, rows: pd.DataFrame, subject: str) -> Iterator[str]:
    y, horizon = survival_outcome(rows["event"], rows["y"]), result.info.horizon
    yield (
        f"{subject} was a time to event, with {counted(int(y['event'].sum()), 'event')} among the "
        f"{len(y):,} {result.info.unit}s. Times are in its own unit."
    )
    median = median_follow_up(y)
    usual = f"Median follow-up was {amount(median)} by reverse Kaplan-Meier, and the longest"
    lead = usual if np.isfinite(median) else "The longest follow-up was"
    yield f"{lead} {amount(y['time'].max())}."
    if horizon is not None:
        known = FollowUp(y, np.ones(len(y)), horizon)
        yield (
            f"At the horizon, a time of {horizon:g}, there had been "
            f"{counted(int(known.case.sum()), 'event')}; {known.lost.sum():,} had been censored "
            "and "
            f"{known.control.sum():,} were still followed. The Kaplan-Meier risk was "
            f"{known.risk:.1%}."
        )


def predictors_words(result: Record) -> str:
    count = predictor_count(result.info)
    words = f"There {'was' if count == 1 else 'were'} {counted(count, 'candidate predictor')}"
    if PREDICTORS.name not in result.table_names:
        return f"{words}."
    table = result.table(PREDICTORS.name)
    if len(table) <= _NAMED:
        return f"{words}: {joined(table['column'])}."
    text = table["column"][table["kind"] == CATEGORY]
    ends = table["column"].iloc[[0, -1]]
    words += f", from {' to '.join(ends)}"
    return (
        f"{words}, of which {counted(len(text), 'was', 'were')} categorical."
        if len(text)
        else f"{words}."
    )


def events_per_parameter(result: Record) -> str:
    """Each level but one of a category counts, and so do its missing values."""
    strata, info = data_without_predictors(result).outcome.strata, result.info
    if strata is None or info.per_group or PREDICTORS.name not in result.table_names:
        return ""
    table = result.table(PREDICTORS.name)
    text = table[table["kind"] == CATEGORY]
    if "labels" not in text or text["labels"].isna().any():
        return ""
    count = (
        len(table) - 2 * len(text) + sum(map(len, text["labels"])) + (text["n_missing"] > 0).sum()
    )
    events = np.bincount(strata).min() if info.classes else strata.sum()
    noun = "rows of the rarest class" if info.classes else "events"
    return (
        f"As linear terms they take {counted(count, 'parameter')}, with "
        + f"{amount(events / max(count, 1))} {noun} for each."
    )


def gaps_words(result: Record) -> str:
    recoded = result.notes["message"][result.notes["code"] == RECODED]
    words = [*recoded, missing_words(result.table(PREDICTORS.name), result.info.n_rows)]
    if INCOMPLETE.name in result.table_names and (
        count := result.table(INCOMPLETE.name)["n_incomplete"][0]
    ):
        words.append(
            f"In all, {share(count, result.info.n_rows)} of the rows lacked some predictor."
        )
    return " ".join(words)


def missing_words(table: pd.DataFrame, n_rows: int) -> str:
    """`table` has each predictor's `column` and `n_missing`."""
    gaps = table[table["n_missing"] > 0].sort_values("n_missing", ascending=False, kind="stable")
    if gaps.empty:
        return "No predictor had a missing value."
    total, worst = int(gaps["n_missing"].sum()), gaps.head(_GAPS_NAMED)
    listed = joined(
        f"{name} in {share(count, n_rows)}"
        for name, count in zip(worst["column"], worst["n_missing"], strict=True)
    )
    return (
        f"The predictors had {counted(total, 'missing value')} "
        f"({total / n_rows / len(table):.1%} of all), in {len(gaps):,} of the {len(table):,}"
        f"{'. The most were' if len(gaps) > len(worst) else ''}: {listed} of the rows."
    )


def as_cells(table: pd.DataFrame, headings: Sequence[str]) -> pd.DataFrame:
    """A line for each number or level, and a column for each stratum, in the table's order.

    Of two levels, only the second is shown. The index holds each line's column and level.
    """
    lines = {}
    for name, own in table.groupby("column", sort=False):
        levels = list(own.groupby("level", sort=False, dropna=False))
        if len(levels) > 2:
            lines[name, ""] = [name, *[""] * len(headings)]
        for level, rows in levels[1:] if len(levels) == 2 else levels:
            if pd.isna(level):
                size = rows[["median", "q1", "q3"]].abs().max(axis=None)
                size = min(size, 10 * (rows["q3"] - rows["q1"]).max()) or size
                cells = [_median_cell(row, size) for row in rows.itertuples()]
                lines[name, ""] = [name, *cells]
            else:
                counts = zip(rows["count"], rows["n_rows"] - rows["n_missing"], strict=True)
                title = f"{INDENT}{level}" if len(levels) > 2 else f"{name}: {level}"
                lines[name, level] = [title, *(share(*pair) for pair in counts)]
    index = pd.MultiIndex.from_tuples(list(lines), names=["column", "level"])
    return pd.DataFrame(list(lines.values()), index, ["Predictor", *headings])


def _median_cell(row: Any, size: float) -> str:
    median, low, high = (amount(one, size) for one in (row.median, row.q1, row.q3))
    return f"{median} ({low} to {high})" if pd.notna(row.median) else median


def on_first_lines(cells: pd.DataFrame, by_column: pd.Series) -> list[str]:
    """Each predictor's entry, on the first of its lines."""
    names = cells.index.get_level_values("column")
    return [
        by_column[name] * (not again) for name, again in zip(names, names.duplicated(), strict=True)
    ]


CELLS_NOTE = (
    "Numbers are given as median (quartiles), and levels as count (share of the rows that have a "
    "value)."
)
