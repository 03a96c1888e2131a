"""Predicted against observed numbers, and both through time."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from nestfold.analyses.reading import units
from nestfold.drawing import BLUE, GREY, ORANGE, Axes, Chart, marks
from nestfold.drawing.phrases import tested
from nestfold.results import Record

_POINTS_DRAWN = 3000


def regression_charts(result: Record, held_out: pd.DataFrame) -> Iterator[Chart]:
    unit = result.info.unit
    once = held_out.drop_duplicates(unit)
    table = once[[unit, "repeat", "fold", "y_true", "y_pred", "weight"]].assign(
        residual=once["y_true"] - once["y_pred"]
    )
    drawn = table.iloc[marks.spread(len(table), _POINTS_DRAWN)]
    target = marks.role_name(result, "target", "outcome")
    about = f" Each {unit} appears once, with its first prediction." * (len(once) < len(held_out))
    about += f" {len(drawn):,} of the {len(table):,} {unit}s are drawn." * (len(drawn) < len(table))
    about += " A point is a group, at its mean prediction." * result.info.per_group
    about += " Area follows weight." * (table["weight"].nunique() > 1)

    def against_observed(axes: Axes) -> None:
        _scatter(axes, drawn, "y_true", "y_pred")
        limits = [*axes.get_xlim(), *axes.get_ylim()]
        ends = (min(limits), max(limits))
        axes.plot(ends, ends, "--", color=GREY, linewidth=0.9)
        axes.set(xlim=ends, ylim=ends, xlabel=f"Observed {target}", ylabel=f"Predicted {target}")

    def residuals(axes: Axes) -> None:
        _scatter(axes, drawn, "y_pred", "residual")
        axes.axhline(0, linestyle="--", color=GREY, linewidth=0.9)
        axes.set(xlabel=f"Predicted {target}", ylabel="Observed minus predicted")

    if "time" in held_out:
        yield _through_time(result, once)
    caption = f"{tested(result).capitalize()} predictions. "
    caption += f"On the dashed line they equal what was observed.{about}"
    yield Chart("predicted_observed", caption, table, against_observed)
    caption = f"Errors by predicted value. Above zero, the prediction was too low.{about}"
    yield Chart("residuals", caption, table, residuals)


def _scatter(axes: Axes, rows: pd.DataFrame, x: str, y: str) -> None:
    area = (18 if len(rows) < 300 else 10) * (rows["weight"] / rows["weight"].mean()).clip(upper=20)
    area = area.iloc[0] if area.nunique() == 1 else area  # one size makes a smaller file
    points = axes.scatter(rows[x], rows[y], area, BLUE, linewidths=0)
    points.set(alpha=marks.faint(len(rows) // 20), rasterized=len(rows) > marks.MOST_VECTORS)


def _through_time(result: Record, held_out: pd.DataFrame) -> Chart:
    rows, unit = units(result), result.info.unit
    observed, predicted = _mean_by_time(rows, "y"), _mean_by_time(held_out, "y_pred")
    table = pd.DataFrame({"observed": observed, "predicted": predicted}).reset_index()

    def draw(axes: Axes) -> None:
        drawn = table.iloc[marks.spread(len(table), _POINTS_DRAWN)]
        plot = partial(axes.plot, drawn["time"], lw=0.8, marker="." if len(drawn) < 60 else "")
        plot(drawn["observed"], color="#9aa1ab", label="Observed")
        plot(drawn["predicted"], color=BLUE, label="Predicted")
        starts = held_out.groupby(["repeat", "fold"])["time"].min()
        for index, start in enumerate(starts if len(starts) <= 30 else ()):
            axes.axvline(start, color=ORANGE, linewidth=0.8, label=None if index else "Refit")
        if table["time"].dtype.kind == "M":
            from matplotlib import dates

            locator = dates.AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
            axes.xaxis.set_major_locator(locator)
            axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
        axes.set_xlabel(marks.role_name(result, "time", "Time"))
        axes.set_ylabel(marks.role_name(result, "target", "Outcome"))

    caption = "The outcome and its prediction through time."
    caption += " At each refit the procedure ran afresh on earlier rows."
    caption += " Each group stands at its first time." * result.info.per_group
    caption += f" {unit.capitalize()}s of the same time are averaged." * (len(table) < len(rows))
    if len(table) > _POINTS_DRAWN:
        caption += f" {_POINTS_DRAWN:,} of the {len(table):,} times are drawn."
    return Chart("through_time", caption, table, draw)


def _mean_by_time(rows: pd.DataFrame, name: str) -> pd.Series:
    weights = rows.groupby("time")["weight"].sum().replace(0, np.nan)
    return (rows[name] * rows["weight"]).groupby(rows["time"]).sum() / weights
