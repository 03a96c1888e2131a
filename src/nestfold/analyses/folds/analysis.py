"""Diagrams of the outer and the inner folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from nestfold.analyses.base import Analysis
from nestfold.arrays import Array, Positions
from nestfold.design import Folds, Split
from nestfold.drawing import BLUE, ORANGE, Axes, Chart, Place, Section, Standing, SummaryLine, marks
from nestfold.drawing.phrases import inner_words
from nestfold.results import Record

_SPLITS_SHOWN = 25
_STRIPES = 400  # rows are sampled down to this many
_GROUPS_NAMED = 6
_LETTERS = 60  # that fit side by side under the diagram
_GROUPS_OUTLINED = 50


@dataclass(frozen=True)
class _Layout:
    """How rows run from left to right."""

    order: Positions
    words: str
    ticks: dict[float, str]
    borders: Sequence[int] = ()


def lines(result: Record) -> list[SummaryLine]:
    words = f"Outer: {result.outer.description}. Inner: {inner_words(result)}."
    return [SummaryLine(Place.PROCEDURE, "Folds", words)]


def sections(result: Record) -> list[Section]:
    outer, inner = result.outer, result.inner
    caption = f"The outer folds. Each band is one split of the {result.info.n_rows:,} rows."
    charts = [_chart(result, outer, caption)]
    if inner is None:
        words = "The estimator tunes itself on each training set, so its inner folds are not shown."
    else:
        caption = f"The inner folds of outer {outer.name(outer.splits[0])}. "
        caption += "Its held-out rows take no part in the selection."
        charts.append(_chart(result, inner, caption, outer.splits[0].test))
        words = f"The inner loop divided each training set again: {inner_words(result)}. " + (
            "It chose a winner, which was refitted on that whole training set, and only then "
            "predicted the held-out rows."
            if result.info.n_candidates > 1
            else "With one candidate, it chose nothing, and serves only to show the gap."
        )
    words = f"The outer loop had {outer.description}. {words}"
    return [Section("Folds", [words], charts, standing=Standing.FOLDED)]


def _chart(result: Record, folds: Folds, caption: str, held_out: Positions | None = None) -> Chart:
    """Inner folds come with the rows that their outer split holds out."""
    rows, count = result.table("rows"), len(folds.splits)
    draw = partial(_draw, folds, _layout(result, rows, folds.splits, held_out), held_out)
    caption += f" Only {_SPLITS_SHOWN} of the {count:,} splits are drawn." * (count > _SPLITS_SHOWN)
    height = float(np.clip(1.2 + 0.1 * len(result.outer.splits), 2.1, 3.4))
    name = "outer_folds" if held_out is None else "inner_folds"
    return Chart(name, caption, _table(folds, rows), draw, height)


def _table(folds: Folds, rows: pd.DataFrame) -> pd.DataFrame:
    def describe(split: Split) -> dict[str, object]:
        facts: dict[str, object] = {"repeat": split.repeat, "fold": split.fold}
        facts |= {"n_train": split.n_train, "n_test": len(split.test)}
        if "group" in rows:
            facts["n_test_groups"] = rows["group"].take(split.test).nunique()
        if "time" in rows:
            for side, own in (("train", split.train), ("test", split.test)):
                times = rows["time"].take(own)
                facts |= {f"{side}_from": times.min(), f"{side}_to": times.max()}
        return facts

    return pd.DataFrame(map(describe, folds.splits))


def _layout(
    result: Record, rows: pd.DataFrame, splits: Sequence[Split], held_out: Positions | None = None
) -> _Layout:
    count = len(rows)
    if "time" in rows:
        order = np.argsort(rows["time"].to_numpy(), kind="stable")
        places = marks.spread(count, 4)
        times = rows["time"].take(order[places])
        times = times.map("{:.6g}".format) if times.dtype.kind == "f" else times.astype(str)
        ticks = {p + 0.5: t[:16].replace(" ", "\n") for p, t in zip(places, times, strict=True)}
        return _Layout(order, f"Rows, by {marks.role_name(result, 'time', 'time')}", ticks)
    if result.outer.scheme == "forward":
        return _Layout(np.arange(count), "Rows, in the table's order", {})
    first_tested = np.full(count, len(splits))
    for index, split in reversed([*enumerate(splits)]):
        first_tested[split.test] = index
    if held_out is not None:
        first_tested[held_out] = -1
    if "group" not in rows:
        return _Layout(np.argsort(first_tested, kind="stable"), "Rows, by fold", {})
    codes, names = pd.factorize(rows["group"])
    order = np.lexsort((codes, first_tested))
    words = f"Rows, by fold and {marks.role_name(result, 'groups', 'group')}"
    borders = (np.flatnonzero(np.diff(codes[order])) + 1).tolist()
    ticks = {}
    if len(names) <= _GROUPS_NAMED:
        edges = np.array([0, *borders, count])
        ticks = _group_ticks(names[codes[order[edges[:-1]]]], edges)
    return _Layout(order, words, ticks, borders if len(names) <= _GROUPS_OUTLINED else ())


def _group_ticks(names: Sequence[object], edges: Positions) -> dict[float, str]:
    """Names that would touch alternate between two lines."""
    middles, room = (edges[1:] + edges[:-1]) / 2, _LETTERS * np.diff(edges) / edges[-1]
    texts = [marks.label(name, min(6 + int(n), 20)) for name, n in zip(names, room, strict=True)]
    spare = room - [len(text) + 1 for text in texts]
    crowded = bool((spare[1:] + spare[:-1] < 0).any())
    texts = ["\n" * (crowded and index % 2) + text for index, text in enumerate(texts)]
    return dict(zip(middles, texts, strict=True))


def _draw(folds: Folds, layout: _Layout, held_out: Positions | None, axes: Axes) -> None:
    count = len(layout.order)
    shown: Positions = np.arange(len(folds.splits))[:_SPLITS_SHOWN]
    if folds.n_repeats == 1:
        shown = marks.spread(len(folds.splits), _SPLITS_SHOWN)
    splits = [folds.splits[index] for index in shown]
    tested = ("Held out", ORANGE) if held_out is None else ("Validation", BLUE)
    layers = {("Training", marks.PALE_BLUE): [split.train for split in splits]}
    layers[tested] = [split.test for split in splits]
    if held_out is not None:
        layers["Held out", ORANGE] = [held_out] * len(splits)
    place = np.argsort(layout.order)
    used = min(split.n_train + len(split.test) for split in splits)
    idle = used + (0 if held_out is None else len(held_out)) < count
    axes.barh(range(len(splits)), count, 0.8, color=marks.PALE_GREY, label="Not used" * idle)
    for depth, ((name, colour), layer) in enumerate(layers.items()):
        stripes = np.array([_stripes(place[own], count) for own in layer])
        if depth == 0:  # lies under the tested rows, which saves drawing each gap
            stripes |= np.array([_stripes(place[split.test], count) for split in splits])
        _bands(axes, stripes, count, color=colour, linewidth=0, label=name)
    axes.vlines(layout.borders, -0.5, len(splits), color="white", linewidth=0.6)
    _name_splits(axes, splits, repeated=folds.n_repeats > 1, inner=held_out is not None)
    axes.set(xlim=(0, count), ylim=(len(splits) - 0.5, -0.5), xlabel=layout.words)
    if layout.ticks:
        axes.set_xticks(list(layout.ticks), list(layout.ticks.values()), fontsize=8)
    axes.spines[["left", "bottom"]].set_visible(False)
    marks.legend_above(axes, 4)


def _stripes(places: Positions, count: int) -> Array:
    """Which stripes these rows fill. A set too small to be hit by sampling still shows."""
    stripes = min(count, _STRIPES)
    if len(places) * _STRIPES < 4 * count:
        return np.isin(np.arange(stripes), places * stripes // count)
    return np.isin(marks.spread(count, stripes), places)


def _bands(axes: Axes, stripes: Array, count: int, **style: Any) -> None:
    from matplotlib import patches, path

    steps = np.diff(np.pad(stripes, ((0, 0), (1, 1))).astype(int))
    (band, start), (_, stop) = np.nonzero(steps == 1), np.nonzero(steps == -1)
    x = np.column_stack([start, stop, stop, start]) * count / stripes.shape[1]
    y = band[:, None] + np.array([-0.4, -0.4, 0.4, 0.4])
    outline = path.Path.make_compound_path_from_polys(np.stack([x, y], axis=-1))
    axes.add_artist(patches.PathPatch(outline, **style))


def _name_splits(axes: Axes, splits: Sequence[Split], *, repeated: bool, inner: bool) -> None:
    named = {
        place: str(split.repeat if repeated else split.fold)
        for place, split in enumerate(splits)
        if not repeated or split.fold == 0
    }
    every = -(-len(named) // 10)
    axes.set_yticks(list(named)[::every], list(named.values())[::every])
    axes.set_ylabel(f"{'Inner' if inner else 'Outer'} {'repeat' if repeated else 'fold'}")
    axes.tick_params(axis="y", length=0)


ANALYSIS = Analysis(lines=lines, sections=sections)
