"""Inner against outer scores, and the gaps between them."""

import numpy as np
import pandas as pd

from nestfold.analyses.base import Analysis
from nestfold.analyses.gap.description import PARTS, Gap, gap_words, signed
from nestfold.analyses.gap.fits import GapSplit
from nestfold.analyses.gap.inside import gap
from nestfold.drawing import BLUE, GREY, ORANGE, Axes, Chart, Place, Section, SummaryLine, marks
from nestfold.drawing.parts import headed
from nestfold.results import Record
from nestfold.wording import number

_LINES_DRAWN, _SPLITS_LISTED = 300, 10
_HEADINGS = {
    "selected": "Winner",
    "inner_score": "Inner",
    "outer_score": "Outer",
    "n_inner_train": "Inner training",
    "n_inner_test": "Validation",
    "n_train": "Training",
    "n_test": "Held out",
}


def lines(result: Record) -> list[SummaryLine]:
    found = gap(result)
    return [SummaryLine(Place.PROCEDURE, "Gap", f"{found.headline} {found.reading}".strip())]


def sections(result: Record) -> list[Section]:
    found = gap(result)
    matched = found.table.dropna(subset="gap").drop(columns="gap_unavailable")
    charts, methods = [], ""
    if len(matched):
        charts = [_joined(found, matched), _by_repeat(found, matched)]
        methods = (
            "The inner score that selected each winner was compared with its outer score, as a "
            "description of the optimism of tuning."
        )
    if len(parts := matched.filter(PARTS).dropna().mean().dropna()):
        charts.append(_split(found, parts))
    tables = {"The outer splits: winners, scores and numbers of rows": _listed(found.table)}
    if len(found.table) > _SPLITS_LISTED:  # so the list goes to the supplement
        tables = {"Inner and outer scores over the outer splits": _ranges(matched)} | tables
    return [Section("Inner-outer gap", gap_words(found), charts, tables, methods)]


def _ranges(table: pd.DataFrame) -> pd.DataFrame:
    scores = table[["inner_score", "outer_score", "gap"]].agg(["mean", "min", "max"])
    return headed(
        scores.assign(splits=["Mean", "Lowest", "Highest"]).iloc[:, [3, 0, 1, 2]], _HEADINGS
    )


def _listed(table: pd.DataFrame) -> pd.DataFrame:
    shown = table.drop(columns=["gap_unavailable", *PARTS], errors="ignore")
    shown = shown.dropna(axis=1, how="all")
    sizes = shown.filter(like="n_inner_").round().astype(int)
    shown = shown.assign(**sizes).drop(columns=[] if table["repeat"].any() else ["repeat"])
    return headed(shown, _HEADINGS)


def _joined(found: Gap, table: pd.DataFrame) -> Chart:
    drawn = table.iloc[marks.spread(len(table), _LINES_DRAWN)]

    def draw(axes: Axes) -> None:
        worse, alpha = drawn["gap"] > 0, marks.faint(len(drawn))
        for rows, colour, name in ((worse, ORANGE, "Worse outside"), (~worse, BLUE, "No worse")):
            scores = drawn.loc[rows, ["inner_score", "outer_score"]].to_numpy().T
            joins = marks.dots(axes, [0, 1], scores, "o-", color=colour, alpha=alpha, lw=1)
            if joins:
                joins[0].set_label(name)
        means = [found.mean_inner, found.mean_outer]
        axes.plot([0, 1], means, "o-", color=marks.INK, linewidth=2.2, label="Mean")
        for x, (mean, side) in enumerate(zip(means, ("right", "left"), strict=True)):
            axes.text(1.1 * x - 0.05, mean, number(mean), ha=side, va="center")
        axes.set_xticks([0, 1], ["Inner (chose the winner)", "Outer (held out)"])
        axes.set(xlim=(-0.4, 1.4), ylabel=marks.metric_label(found.metric))

    caption = "Each line joins the inner score that selected a winner to that winner's outer score."
    caption += f" {len(drawn)} of the {len(table):,} are drawn." * (len(drawn) < len(table))
    return Chart("inner_outer", caption, table, draw)


def _by_repeat(found: Gap, table: pd.DataFrame) -> Chart:
    means = found.by_repeat
    repeated = len(means) > 1

    def draw(axes: Axes) -> None:
        axes.axhline(0, color=GREY, linewidth=0.8)
        x = (marks.side_by_side(table) if repeated else table["fold"]).to_numpy()
        colours = np.where(table["gap"] > 0, ORANGE, BLUE)
        points = axes.scatter(x, table["gap"], 30 if len(x) < 30 else 12, colours, linewidths=0)
        points.set(alpha=0.8, rasterized=len(x) > marks.MOST_VECTORS)
        if repeated:
            ends = means["repeat"] - 0.35, means["repeat"] + 0.35
            axes.hlines(means["gap"], *ends, color=marks.INK, label="Mean of a repeat")
        axes.axhline(found.mean, color=marks.INK, linewidth=0.9, linestyle=":", label="Mean gap")
        marks.whole_ticks(axes, table["repeat" if repeated else "fold"].max() + 1)
        axes.set_xlabel("Outer repeat" if repeated else "Outer fold")
        axes.set_ylabel(f"Gap in {marks.label(found.metric.label)}")

    caption = "The gap of every outer split. Above zero, the winner did worse outside."
    if len(table) > 1:
        caption += f" Their standard deviation, which is no standard error, is {number(found.sd)}."
    own = table[["repeat", "fold", "gap"]]
    own = own.assign(repeat_mean=own.groupby("repeat")["gap"].transform("mean"))
    return Chart("gaps", caption, own, draw)


def _split(found: Gap, means: pd.Series) -> Chart:
    def draw(axes: Axes) -> None:
        bars = axes.barh([0, 1], means, 0.6, color=[GREY, ORANGE])
        axes.bar_label(bars, [signed(mean, found) for mean in means], padding=3)
        axes.axvline(0, color=marks.INK, linewidth=0.8)
        axes.use_sticky_edges = False
        axes.margins(x=0.3)
        axes.locator_params(axis="x", nbins=4)
        marks.name_rows(axes, ["Common", "Winner's excess"])
        axes.set_xlabel(f"Mean gap in {marks.label(found.metric.label, 30)}")

    caption = (
        "The gap in two parts that add up to it: the mean gap of all candidates, and the winner's "
        "excess over that. Both only describe."
    )
    table = means.rename_axis("part").reset_index(name="gap")
    return Chart("gap_split", caption, table, draw, marks.rows_high(3))


ANALYSIS = Analysis(extras=[GapSplit], lines=lines, sections=sections)
