"""Inner scores by family, and along each tuned parameter."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from nestfold.analyses.reading import SPLIT
from nestfold.design import short_names, told_apart
from nestfold.drawing import BLUE, ORANGE, Axes, Chart, marks
from nestfold.results import Record

_FAMILIES_DRAWN = 8
_PANELS = 6
_SPLITS_DRAWN = 25
_POINTS_DRAWN = 5000
_CATEGORIES_DRAWN = 12
_FEW_VALUES = 12
_EACH = "Each outer split"
_CAVEAT = "These inner scores are not performance."


@dataclass(frozen=True)
class _Panel:
    name: str
    table: pd.DataFrame  # repeat, fold, value, inner_score and selected
    joined: bool  # the values lie on a grid that every split tried


def tuning_charts(result: Record) -> Iterator[Chart]:
    info, candidates = result.info, result.candidates
    scores = result.inner_scores.rename(columns={"score": "inner_score"})
    scores = scores[scores["eligible"]]
    scores = scores.assign(family=scores["candidate"].map(candidates["family"]))
    best = "max" if info.metric.direction == "higher" else "min"
    metric = f"Inner {marks.label(info.metric.label, 28)}"
    if scores["family"].nunique() > 1:
        table = _profile(scores.assign(value=scores["family"]), best)
        draw = partial(_draw, [_Panel("Family", table, joined=False)], metric, "", best)
        caption = f"The best inner score of each family, in each outer split. {_CAVEAT}"
        yield Chart("families", caption, table.rename(columns={"value": "family"}), draw)
    wins = candidates.groupby("family")["wins"].sum()
    leading = (wins if len(wins) <= _FAMILIES_DRAWN else wins[wins > 0]).nlargest(_FAMILIES_DRAWN)
    for number, facts in enumerate(info.families, 1):
        if (name := facts["name"]) not in leading.index:
            continue
        settings = candidates["params"][candidates["family"] == name]
        if not (panels := [*_panels(scores[scores["family"] == name], settings, facts, best)]):
            continue
        tables = [one.table.astype({"value": object}).assign(parameter=one.name) for one in panels]
        columns = ["parameter", "value", *SPLIT, "inner_score", "selected"]
        table = pd.concat(tables, ignore_index=True)[columns]
        caption = f"Tuning of {name}: the inner score at each value that was tried"
        caption += ", at the best of the other settings." if len(panels) > 1 else "."
        caption += f" {_PANELS} of {len(panels)} parameters are drawn." * (len(panels) > _PANELS)
        draw = partial(_draw, panels[:_PANELS], metric, marks.label(name), best)
        rows = -(-len(panels[:_PANELS]) // 2)
        grid = {"nrows": rows, "ncols": min(len(panels), 2), "sharey": True}
        yield Chart(f"tuning_{number}", f"{caption} {_CAVEAT}", table, draw, 1.3 + 1.7 * rows, grid)


def _panels(
    scores: pd.DataFrame, settings: pd.Series, facts: dict[str, Any], best: str
) -> Iterator[_Panel]:
    names = list(dict.fromkeys(name for own in settings for name in own))
    for name, short in short_names(names).items():
        values = {label: own[name] for label, own in settings.items() if name in own}
        if not _lie_on_a_line(list(values.values())):
            values = dict(zip(values, told_apart(list(values.values())), strict=True))
        placed = scores.assign(value=scores["candidate"].map(values)).dropna(subset="value")
        if (count := placed["value"].nunique()) > 1:
            gridded = facts["search"] == "grid" or count <= _FEW_VALUES
            yield _Panel(short, _profile(placed, best), gridded)


def _lie_on_a_line(values: list[Any]) -> bool:
    """Whether all are numbers of one meaning: to many parameters, 1 is a count and 1.0 a share."""
    numbers = all(type(value) in (int, float) and np.isfinite(value) for value in values)
    return numbers and len(set(values)) == len({(type(value), value) for value in values})


def _profile(scores: pd.DataFrame, best: str) -> pd.DataFrame:
    grouped = scores.groupby([*SPLIT, "value"], sort=False)
    return grouped.agg({"inner_score": best, "selected": "any"}).reset_index()


def _draw(panels: list[_Panel], metric: str, title: str, best: str, made: Any) -> None:
    grid = np.atleast_2d(made)
    for axes, panel in zip(grid.flat, panels, strict=False):
        _draw_panel(axes, panel, best, 52 // grid.shape[1] - 4)
    for axes in grid.flat[len(panels) :]:
        axes.remove()
    for axes in grid[:, 0]:
        axes.set_ylabel(metric)
    grid[0, 0].set_title(title, fontweight="bold", in_layout=bool(title))
    lines = [line for axes in grid.flat[: len(panels)] for line in axes.lines]
    entries = {line.get_label(): line for line in reversed(lines) if np.size(line.get_xydata())}
    named = [entries[name] for name in (_EACH, "Mean", "Winner") if name in entries]
    marks.legend(grid[0, 0], handles=named, loc="outside lower center", ncols=3)


def _draw_panel(axes: Axes, panel: _Panel, best: str, letters: int) -> None:
    table, numeric = panel.table, panel.table["value"].dtype.kind in "iuf"
    table = _on_number_axis(axes, table) if numeric else _on_name_axis(axes, table, best, letters)
    axes.set_xlabel(marks.label(panel.name, letters))
    # A mean over only some splits would show how hard those are, and not how good the value is.
    scores = table.groupby("x")["inner_score"]
    means = scores.mean().where(scores.size() == panel.table.groupby(SPLIT).ngroups)
    if numeric and panel.joined:
        splits = table.pivot(index="x", columns=SPLIT, values="inner_score")
        drawn = splits.iloc[:, marks.spread(splits.shape[1], _SPLITS_DRAWN)]
        lines = axes.plot(drawn, color=BLUE, linewidth=0.7, alpha=0.6 * marks.faint(drawn.shape[1]))
        lines[0].set_label(_EACH)
        axes.plot(means, color=BLUE, linewidth=2, label="Mean")
    else:
        drawn = table.iloc[marks.spread(len(table), _POINTS_DRAWN)]
        alpha = marks.faint(len(drawn) // 4)
        marks.dots(axes, drawn["x"], drawn["inner_score"], alpha=alpha, ms=3.5, label=_EACH)
        if not numeric:
            axes.plot(means, "_", color=BLUE, markersize=16, markeredgewidth=2, label="Mean")
    won = table[table["selected"]].head(500)
    axes.plot(won["x"], won["inner_score"], "o", color=ORANGE, markersize=4, label="Winner")


def _on_number_axis(axes: Axes, table: pd.DataFrame) -> pd.DataFrame:
    values = np.unique(table["value"])
    # A log axis suits values that crowd at the low end.
    if values[0] > 0 and values[-1] >= 10 * values[0] and np.median(values) < 0.3 * values[-1]:
        axes.set_xscale("log")
        axes.locator_params(axis="x", numticks=4)
    else:
        axes.locator_params(axis="x", nbins=4, integer=bool((values % 1 == 0).all()))
    if len(values) <= 4 or (axes.get_xscale() == "log" and values[-1] < 100 * values[0]):
        ticks = values[marks.spread(len(values), 4)]
        texts = [f"{tick:.3g}" if tick % 1 else f"{tick:g}" for tick in ticks]
        axes.set_xticks(ticks, texts if len(set(texts)) == len(ticks) else told_apart(list(ticks)))
    return table.assign(x=table["value"])


def _on_name_axis(axes: Axes, table: pd.DataFrame, best: str, letters: int) -> pd.DataFrame:
    means = table.groupby("value", sort=False)["inner_score"].mean()
    leading = (means if best == "max" else -means).nlargest(_CATEGORIES_DRAWN).index
    places = {name: place for place, name in enumerate(means.index[means.index.isin(leading)])}
    names = marks.labels(places, 18)
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    crowded = len(names) * (max(map(len, names)) + 1) > letters
    axes.set_xticks(range(len(names)), names, **(slant if crowded else {}))
    axes.set_xlim(-0.6, len(names) - 0.4)
    if len(places) < len(means):
        axes.set_title(f"best {len(places)} of {len(means):,}", loc="right", size=8)
    return table.assign(x=table["value"].map(places)).dropna(subset="x")
