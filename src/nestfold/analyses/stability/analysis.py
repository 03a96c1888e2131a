"""The report's sections on how the choices and the features varied."""

import numpy as np
import pandas as pd

from nestfold.analyses.base import Analysis
from nestfold.analyses.stability import description
from nestfold.analyses.stability.description import Stability, selects
from nestfold.analyses.stability.frequencies import findings, stability
from nestfold.drawing import BLUE, GREY, ORANGE, Axes, Chart, Section, Standing, marks
from nestfold.drawing.parts import ROWS_SHOWN, first_rows
from nestfold.results import Record

_WINNERS = 10
_HEADINGS = {
    "margin": "Median lead",
    "nogueira": "Nogueira's index",
    "share": "Share (%)",
    "share_of_family": "Share of the family's wins (%)",
}


def sections(result: Record) -> list[Section]:
    found = stability(result)
    chose = result.inner is not None and result.info.n_candidates > 1
    return [*([_choices(found)] if chose else []), _features(found)]


def _choices(found: Stability) -> Section:
    tables = {}
    if len(found.families) > 1:
        caption = "Families, with the median lead of their wins over the best other family"
        tables[caption] = found.families.dropna(axis=1, how="all")
    tables["Winners, with their median lead over the runner-up"] = found.winners
    tables["Settings that won"] = found.settings[found.settings["wins"] > 0]
    charts = [_margins_chart(found)] if found.margins["margin"].notna().any() else []
    shown = _shown({caption: table for caption, table in tables.items() if len(table)})
    return Section(
        "Stability of the choice",
        description.choice_words(found),
        charts,
        shown,
        standing=Standing.SEQUEL,
    )


def _features(found: Stability) -> Section:
    words, signs = description.feature_words(found), description.sign_words(found)
    # Among many features that are all always used, the first few are no more telling than any.
    if not selects(found) and not (signs and found.info.n_features <= ROWS_SHOWN):
        return Section("Features", words, standing=Standing.SILENT)
    tables = {"Features, by the refits that selected them": found.features}
    if found.features_by_family["family"].nunique() > 1:
        for family, own in found.features_by_family.groupby("family", sort=False):
            if len(own) < found.info.n_features or own["share"].min() < 1:
                tables[f"Features within the wins of {family}"] = own.drop(columns="family")
    methods = selects(found) * (
        "The stability of feature selection across outer training sets was described by "
        "selection frequencies and Nogueira's index."
    )
    standing = Standing.QUESTION if selects(found) else Standing.SILENT
    charts, shown = [_features_chart(found)], _shown(tables)
    return Section("Features", [*words, *signs], charts, shown, methods, standing=standing)


def _shown(tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """With shares in percent, and signs only where there are any."""
    shown: dict[str, pd.DataFrame] = {}
    for caption, table in tables.items():
        signs = table.head(ROWS_SHOWN).filter(["positive", "negative"])
        kept = table if signs.to_numpy().any() else table.drop(columns=signs.columns)
        percent = (100 * kept.filter(like="share")).round().astype(int)
        shown |= first_rows(caption, kept.assign(**percent), _HEADINGS)
    return shown


def _margins_chart(found: Stability) -> Chart:
    winners = found.winners["candidate"].head(_WINNERS)
    # A line for the family and one for its settings: cut short, they could all look the same.
    families = found.margins.groupby("selected")["family"].first()[winners]
    names = pd.Series("", families.index)
    by_family = families.groupby(families, sort=False)
    for heading, (family, own) in zip(marks.labels(families.unique(), 36), by_family, strict=True):
        settings = marks.labels((one[len(f"{family}: ") :] for one in own.index), 36)
        names[own.index] = [f"{heading}\n{one}".strip() for one in settings]

    def draw(axes: Axes) -> None:
        marks.listing_axes(axes, names, f"Lead in inner {marks.label(found.info.metric.label)}")
        axes.axvline(0, color=GREY, linewidth=0.8)
        for line, winner in enumerate(winners):
            if line % 2 == 0:
                axes.axhspan(line - 0.5, line + 0.5, color=marks.PALE_GREY, alpha=0.5, lw=0)
            leads = found.margins.loc[found.margins["selected"] == winner, "margin"]
            offsets = np.linspace(-0.3, 0.3, len(leads) + 2)[1:-1]  # keeps equal leads apart
            marks.dots(axes, leads, line + offsets, alpha=0.7)

    caption = "Each winner's lead over the runner-up, with a point for every split that it won."
    caption += marks.first_drawn(len(winners), len(found.winners))
    return Chart("margins", caption, found.margins, draw, marks.rows_high(len(winners) * 3 // 2))


def _features_chart(found: Stability) -> Chart:
    top, traced = found.features.head(ROWS_SHOWN), found.refits["n_selected"].count()
    kinds = {
        "Positive": (top["positive"], ORANGE),
        "Negative": (top["negative"], BLUE),
        "No sign": (top["selected"] - top["positive"] - top["negative"], GREY),
    }
    names = marks.labels(top["feature"], 30)
    signed = bool(top[["positive", "negative"]].to_numpy().any())

    def draw(axes: Axes) -> None:
        marks.listing_axes(axes, names, f"Selected in % of {traced:,} refits")
        left = np.zeros(len(top))
        for name, (counts, colour) in kinds.items():
            if counts.any():
                percent = 100 * counts / traced
                axes.barh(range(len(top)), percent, 0.7, left, color=colour, label=name * signed)
                left = left + percent
        axes.set(xlim=(0, 100), xticks=range(0, 101, 25))

    caption = f"The most often selected features{', by the sign of their coefficient' * signed}."
    caption += " Ties stand in the order of the columns."
    caption += marks.first_drawn(len(top), len(found.features))
    return Chart("features", caption, found.features, draw, marks.rows_high(len(top)))


ANALYSIS = Analysis(findings=findings, sections=sections)
