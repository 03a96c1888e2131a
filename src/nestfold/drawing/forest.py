"""Figures with their intervals: as forest plots, as cells of a table, and with their caveats."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nestfold.drawing import marks
from nestfold.drawing.parts import Bullets, Chart
from nestfold.drawing.phrases import with_limits

MOST_PANELS, _MOST_LINES, _NAMED = 4, 40, 6


@dataclass(frozen=True, eq=False)
class Panel:
    """`lines` has a `name`, `estimate`, `low` and `high` for each, and may flag a `summary`."""

    quantity: str
    lines: pd.DataFrame
    reference: float = np.nan
    log: bool = False
    limits: tuple[float, float] | None = None  # of the axis


def forest_chart(name: str, caption: str, table: pd.DataFrame, panels: Sequence[Panel]) -> Chart:
    """One panel above another."""
    drawn = [one for one in panels if one.lines["estimate"].notna().any()]
    if len(drawn) > MOST_PANELS or any(len(one.lines) > _MOST_LINES for one in drawn):
        caption += " The table behind the figure has more."
    if any((one.lines["estimate"].notna() & one.lines["low"].isna()).any() for one in drawn):
        caption += " A hollow point has no interval."
    drawn = drawn[:MOST_PANELS] or list(panels[:1])
    if any(_ends(_first_lines(one.lines)) and not one.limits for one in drawn):
        caption += " An interval that reaches the edge goes on beyond it."
    counts = [len(_first_lines(one.lines)) + 0.5 for one in drawn]

    def draw(all_axes: Any) -> None:
        for axes, panel in zip(all_axes[:, 0], drawn, strict=True):
            _draw(axes, panel)

    layout = {"nrows": len(drawn), "squeeze": False, "height_ratios": counts}
    return Chart(name, caption, table, draw, 0.6 * len(drawn) + 0.21 * sum(counts) + 0.1, layout)


def _first_lines(lines: pd.DataFrame) -> pd.DataFrame:
    lines = lines.assign(summary=lines.get("summary", False)).reset_index(drop=True)
    return lines[lines["summary"] | (lines.index < _MOST_LINES)].reset_index(drop=True)


def _draw(axes: marks.Axes, panel: Panel) -> None:
    lines = _first_lines(panel.lines)
    if np.isfinite(panel.reference):
        axes.axvline(panel.reference, color=marks.GREY, linewidth=0.9, linestyle="--", zorder=1)
    for summary, own in lines.groupby("summary"):
        colour, style = (marks.ORANGE, "D") if summary else (marks.BLUE, "o")
        axes.hlines(own.index, own["low"], own["high"], color=colour)
        marks.dots(
            axes, own["estimate"].where(own["low"].notna()), own.index, style, color=colour, ms=5
        )
        axes.plot(
            own["estimate"].where(own["low"].isna()),
            own.index,
            style,
            color=colour,
            ms=5,
            mfc="none",
        )
    for place in lines.index[lines[["estimate", "low"]].isna().all(axis=1)]:
        blended = axes.get_yaxis_transform()
        axes.text(0.02, place, "undefined", transform=blended, color=marks.GREY, va="center")
    marks.name_rows(axes, marks.labels(lines["name"], 28))
    ends = _ends(lines)
    axes.set_xlim(panel.limits or ends, auto=not (panel.limits or ends))
    low, high = axes.get_xlim() if ends else (lines["low"].min(), lines["high"].max())
    if panel.log and 0 < 4 * low < high < 4096 * low:  # or it has one tick, or too many
        axes.set_xscale("log", base=2)
    else:
        axes.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10])
    axes.set_xlabel(marks.label(panel.quantity, 46))


def _ends(lines: pd.DataFrame) -> tuple[float, float] | None:
    """Of an axis that cuts off a very long interval, which would squash all the others."""
    least, most = lines["estimate"].min(), lines["estimate"].max()
    reach = 4 * max(most - least, min((lines["high"] - lines["low"]).median(), abs(most)))
    low, high = lines["low"].min(), lines["high"].max()
    beyond = ((lines["low"] < least - reach) | (lines["high"] > most + reach))[lines["low"].notna()]
    if not reach > 0 or not beyond.any() or beyond.all():
        return None
    return max(min(low, least), least - reach) - reach / 50, min(
        max(high, most), most + reach
    ) + reach / 50


def cells(table: pd.DataFrame, value: str = "estimate", *, signed: bool = False) -> list[str]:
    """Each row's figure, with its limits in brackets."""
    rows = table[[value, "low", "high"]].to_numpy(float)
    return [with_limits(*row, signed=signed) for row in rows.tolist()]


def side_by_side(table: pd.DataFrame, keys: list[str], sizes: list[str]) -> pd.DataFrame:
    """A long table of figures with a column for each `metric`, headed by its `label`."""
    wide = table.drop_duplicates(keys)[[*keys, *sizes]].reset_index(drop=True)
    wide[sizes] = wide[sizes].astype("Int64")
    columns = [
        pd.Series(cells(own), name=marks.capitalised(own["label"].iloc[0]))
        for _, own in table.groupby("metric", sort=False)
    ]
    return pd.concat([wide.dropna(axis=1, how="all"), *columns], axis=1)


def caveats(table: pd.DataFrame, subjects: pd.Series) -> Iterator[Bullets]:
    """Each reason once, after its subjects, and their `label`s if it applies only to some."""

    def name(subject: Any, own: pd.DataFrame) -> str:
        whole = len(own) == (subjects == subject).sum()
        return str(subject) if whole else f"{subject} ({', '.join(own['label'])})"

    leads = {"unavailable": "Without an interval:", "warning": "These may be too narrow:"}
    for column, lead in leads.items():
        items = []
        for reason, own in table.groupby(column, sort=False):
            names = [name(*pair) for pair in own.groupby(subjects, sort=False)]
            rest = f"; and {len(names) - _NAMED} more" * (len(names) > _NAMED)
            who = "All of them" if len(own) == len(table) > 1 else "; ".join(names[:_NAMED]) + rest
            items += [f"{who}. {reason}"] * bool(reason)
        if items:
            more = [f"And {len(items) - _NAMED} more, in the table."] * (len(items) > _NAMED)
            yield Bullets(lead, items[:_NAMED] + more)
