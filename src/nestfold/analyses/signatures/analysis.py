"""The signatures in the summary and the report."""

import numpy as np
import pandas as pd

from nestfold.analyses.base import Analysis
from nestfold.analyses.reading import SPLIT
from nestfold.analyses.signatures.fits import SIGNATURES, UNSIZED, Signatures
from nestfold.drawing import BLUE, GREY, Axes, Chart, Place, Section, SummaryLine, marks
from nestfold.drawing.parts import ROWS_SHOWN, first_rows
from nestfold.drawing.phrases import event_words, joined
from nestfold.results import Record
from nestfold.wording import count_range, counted

_NAMED = 5
_HEADINGS = {
    "splits": "Splits that used it",
    "mean": "Mean coefficient",
    "lowest": "Lowest where used",
    "highest": "Highest where used",
    "vip": "Mean VIP",
}
_UNITS = {"regression": "the predicted outcome", "survival": "the log hazard, or the risk score"}


def _named(result: Record) -> pd.DataFrame:
    table = result.table(SIGNATURES.name)
    if "class" in table:
        table["feature"] += (" (" + table["class"].astype(str) + ")").where(
            table["class"].notna(), ""
        )
    return table


def _ranked(result: Record) -> pd.DataFrame:
    """By mean size over the linear winners, where one that left a feature out counts as zero."""
    table = _named(result)
    n_sized = len(result.outer.splits) - len(result.table(UNSIZED.name))
    by_feature = table.groupby("feature", sort=False)
    sizes = by_feature["coefficient"]
    ranked = pd.DataFrame({"splits": sizes.size()})
    if n_sized:
        ranked = ranked.assign(mean=sizes.sum() / n_sized, lowest=sizes.min(), highest=sizes.max())
    if "vip" in table:
        ranked["vip"] = by_feature["vip"].mean()
    order = "mean" if n_sized else "splits"
    return ranked.sort_values(order, key=np.abs, ascending=False, kind="stable").reset_index()


def _headline(result: Record, ranked: pd.DataFrame) -> str:
    if ranked.empty:
        return "No winner has features to show."
    counts = result.table(SIGNATURES.name).groupby(SPLIT)["feature"].nunique()
    always = int((ranked["splits"] == len(result.outer.splits)).sum())
    common = "the same" if always == len(ranked) else f"{always:,} of them" if always else "none"
    used = counted(1, "feature") if counts.max() == 1 else f"{count_range(counts)} features"
    words = f"The winners used {used}, {common} in every split."
    largest = f" The largest coefficients: {joined(ranked['feature'].head(_NAMED))}."
    return words + largest * ("mean" in ranked)


def lines(result: Record) -> list[SummaryLine]:
    return [SummaryLine(Place.EXTRAS, "Signature", _headline(result, _ranked(result)))]


def sections(result: Record) -> list[Section]:
    table, ranked, task = _named(result), _ranked(result), result.info.task
    words, charts = [_headline(result, ranked)], []
    if "mean" in ranked and len(ranked):
        of = (
            "the log odds or decision score of "
            f"{event_words(result) if task == 'binary' else 'a class'}"
        )
        words.append(
            f"A coefficient is the change in {_UNITS.get(task, of)} for one standard deviation of "
            "a feature, after any correction. Penalties shrink them, and correlated features stand "
            "in for each other, so they are not effects and have no p-values. The splits share "
            "most of their rows: their range understates the uncertainty. In the mean, a split "
            "that left a feature out counts as zero."
        )
        if any(family.get("swapped") for family in result.info.families):
            words.append(
                "Splits that chose different corrections, such as different derivatives, give "
                "values for different quantities under the same name."
            )
        charts = [_coefficients(table, ranked)]
    if "vip" in table and table["vip"].notna().any():
        words.append("VIP is a feature's part in what PLS explains. Its mean square is 1.")
        charts.insert(0 if len(ranked) > 2 * ROWS_SHOWN else 1, _vip(table))
    for reason, own in result.table(UNSIZED.name).groupby("reason", sort=False):
        words.append(f"In {counted(len(own), 'split')} the winner has no coefficients: {reason}.")
    tables = first_rows("Features of the outer models", ranked, _HEADINGS) if len(ranked) else {}
    methods = (
        "The features and standardised coefficients of each outer split's model were recorded."
    )
    return [Section("Signature", words, charts, tables, methods)]


def _coefficients(table: pd.DataFrame, ranked: pd.DataFrame) -> Chart:
    top = pd.Index(ranked["feature"].head(ROWS_SHOWN))
    shown = table[table["feature"].isin(top)]

    def draw(axes: Axes) -> None:
        marks.listing_axes(axes, marks.labels(top, 30), "Coefficient per standard deviation")
        axes.axvline(0, color=GREY, linewidth=0.8)
        axes.locator_params(axis="x", nbins=5)
        marks.dots(axes, shown["coefficient"], top.get_indexer(shown["feature"]), alpha=0.6)

    caption = "The largest coefficients, with a point for each outer split that used the feature."
    return Chart("signatures", caption, shown, draw, marks.rows_high(len(top)))


def _vip(table: pd.DataFrame) -> Chart:
    by_feature = table.dropna(subset="vip").groupby("feature", sort=False)["vip"]
    curve = by_feature.agg(mean="mean", lowest="min", highest="max").reset_index()
    order = "in the table's order"
    if by_feature.size().nunique() > 1:  # a filter chose differently, so that order is lost
        curve, order = curve.sort_values("mean", ascending=False, ignore_index=True), "by mean VIP"

    def draw(axes: Axes) -> None:
        band = curve["lowest"], curve["highest"]
        axes.fill_between(
            curve.index,
            *band,
            color=marks.PALE_BLUE,
            lw=0,
            rasterized=len(curve) > marks.MOST_VECTORS,
        )
        axes.plot(curve["mean"], color=BLUE, linewidth=1)
        axes.axhline(1, color=GREY, linewidth=0.8, linestyle="--")
        ticks = marks.spread(len(curve), 5)
        axes.set_xticks(ticks, marks.labels(curve["feature"].iloc[ticks], 10))
        axes.set(xlabel=f"Feature, {order}", ylabel="VIP", ylim=(0, None))

    return Chart("vip", "Mean VIP, with its range over the outer splits.", curve, draw)


ANALYSIS = Analysis(extras=[Signatures], needs=SIGNATURES, lines=lines, sections=sections)
