"""The instability of predictions in the summary and the report."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from nestfold.analyses.base import Analysis
from nestfold.analyses.instability.fits import INSTABILITY, SAMPLES, Instability
from nestfold.analyses.reading import weighted_rows
from nestfold.drawing import BLUE, GREY, ORANGE, Axes, Chart, Place, Section, SummaryLine, marks
from nestfold.drawing.phrases import event_words, percent
from nestfold.results import Record
from nestfold.wording import counted, number

_ROWS_DRAWN, _FEWEST_GROUPS, _BANDS = 1000, 15, 5
_DENIAL = (
    "It is no confidence interval and no measure of accuracy: a model that predicts the same for "
    "everyone is perfectly stable."
)


def _table(result: Record) -> pd.DataFrame:
    table = result.table(INSTABILITY.name).merge(weighted_rows(result)[["row", "weight"]])
    return table[table["weight"] > 0]


def _subject(result: Record) -> str:
    nouns = {"regression": "prediction", "multiclass": "probability of the predicted class"}
    return nouns.get(result.info.task) or f"predicted risk of {event_words(result)}"


def _headline(result: Record) -> str:
    samples = result.table(SAMPLES.name)
    failed = samples["failure"][samples["failure"] != ""]
    if len(failed) == len(samples):
        return f"It could not be measured. {failed.iloc[0]}"
    table, words = _table(result), f"Over {len(samples) - len(failed):,} bootstrap samples"
    means = table.filter(["mean_absolute_difference", "share_crossing"]).apply(
        np.average, weights=table["weight"]
    )
    words += f", a row's {_subject(result)} was {number(means.iloc[0])} from the final model's"
    words += " on average."
    if "share_crossing" in table:
        change = "changed class"
        if "threshold" in table:
            cut = table["threshold"].iloc[0]
            change = f"crossed {f'{cut:g}' if result.info.task == 'regression' else percent(cut)}"
        words += f" It {change} in {means['share_crossing']:.1%} of these predictions."
    if len(failed):
        words += f" The procedure failed on {len(failed):,} more, which flatters this."
        words += f" {failed.iloc[0]}"
    return words


def lines(result: Record) -> Iterator[SummaryLine]:
    yield SummaryLine(Place.EXTRAS, "Instability", f"{_headline(result)} This is no interval.")


def sections(result: Record) -> list[Section]:
    title, info = "Instability of predictions", result.info
    if result.table(INSTABILITY.name).empty:
        return [Section(title, [_headline(result)])]
    table, units = _table(result), "rows" if info.n_groups is None else "whole groups"
    count = counted(len(result.table(SAMPLES.name)), "bootstrap sample")
    how = (
        f"The whole procedure, tuning included, was repeated on {count} of {units}, with all "
        "copies of a row in one inner fold, and each resulting model predicted the original rows."
    )
    words = [_headline(result), f"{how} {_DENIAL}"]
    if info.n_groups and info.n_groups < _FEWEST_GROUPS:
        words.append(f"With only {info.n_groups} groups to resample, this is a rough guide.")
    tables = {"Instability by the final model's prediction": _in_bands(table)}
    methods = f"To show the instability of predictions, t{how[1:]}"
    return [Section(title, words, [_chart(result, table)], tables, methods)]


def _in_bands(table: pd.DataFrame) -> pd.DataFrame:
    bands = pd.qcut(table["prediction"].rank(), _BANDS, labels=False, duplicates="drop").fillna(0)
    grouped = table.assign(width=table["high"] - table["low"]).groupby(bands)
    ends, size = grouped["prediction"].agg(["min", "max"]), table["prediction"].abs().max()
    shown = {
        "Prediction": [" to ".join(number(end, like=size) for end in own) for own in ends.values],
        "Rows": grouped.size(),
        "Mean difference": grouped["mean_absolute_difference"].mean(),
        "Mean range": grouped["width"].mean(),
    }
    if "share_crossing" in table:
        shown["Crossing"] = grouped["share_crossing"].mean().map("{:.1%}".format)
    return pd.DataFrame(shown)


def _chart(result: Record, table: pd.DataFrame) -> Chart:
    drawn = table.sort_values("prediction").iloc[marks.spread(len(table), _ROWS_DRAWN)]

    def draw(axes: Axes) -> None:
        ranges = (drawn[name] for name in ("prediction", "low", "high"))
        axes.vlines(*ranges, color=BLUE, linewidth=0.8, alpha=marks.faint(len(drawn) // 8))
        ends = drawn["prediction"].agg(["min", "max"])
        axes.plot(ends, ends, "--", color=GREY, linewidth=0.9, label="No change")
        if "threshold" in table:
            axes.axhline(table["threshold"].iloc[0], color=ORANGE, lw=0.9, label="Threshold")
        axes.set(xlabel="The final model's prediction", ylabel="In bootstrap samples")

    caption = f"Each row's {_subject(result)}, from its 2.5th to its 97.5th percentile."
    caption += f" {len(drawn):,} of the {len(table):,} rows are drawn." * (len(drawn) < len(table))
    return Chart("instability", caption, result.table(INSTABILITY.name), draw)


ANALYSIS = Analysis(extras=[Instability], needs=INSTABILITY, lines=lines, sections=sections)
