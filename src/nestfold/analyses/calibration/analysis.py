"""Calibration in the summary and the report."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from nestfold.analyses.base import Analysis
from nestfold.analyses.calibration import probabilities
from nestfold.analyses.calibration.curve import calibration_chart
from nestfold.analyses.calibration.figures import RATIO, SLOPE, calibration_figures, ideal_of
from nestfold.analyses.calibration.probabilities import Calibration, calibration
from nestfold.analyses.reading import held_out_units
from nestfold.drawing import Paragraph, Place, Section, SummaryLine, first_rows, forest
from nestfold.drawing.phrases import event_words, is_external, jackknife_words, joined, span, tested
from nestfold.errors import spell
from nestfold.results import Record
from nestfold.wording import counted, number

_HEADINGS = {"label": "Class", "n": "Cases"}
_BIN_SIZE = 15  # in smaller bins, a calibration curve shows little but noise
_TOLERATED = 0.8, 1.25  # of the slope, and of observed/expected
_FAULTS = {SLOPE: ("too extreme", "too timid"), RATIO: ("too high", "too low")}


def lines(result: Record) -> Iterator[SummaryLine]:
    """Of two classes or an event. Ranking metrics cannot see this, so nobody need have asked."""
    if result.info.task == "multiclass" or probabilities.why_no_calibration(result):
        return
    sets = [risks for _, risks in probabilities.risks_of(result)]
    with np.errstate(all="ignore"):
        rough = [(one.line[1], one.share @ one.event / (one.share @ one.risk)) for one in sets]
    if any(map(_is_off, np.array(rough).mean(axis=0))):
        yield from _verdict(result, pd.DataFrame(probabilities.intervals_of(result)))


def _is_off(value: float) -> bool:
    return bool(value < _TOLERATED[0] or value > _TOLERATED[1])


def _verdict(result: Record, intervals: pd.DataFrame) -> Iterator[SummaryLine]:
    off = intervals[intervals["metric"].isin(_FAULTS) & intervals["estimate"].map(_is_off)]
    if off.empty:
        return
    labels = calibration_figures(result.info.task)
    faults = joined(
        f"{_FAULTS[row.metric][row.estimate > 1]} ({labels[row.metric].label} "
        + number(row.estimate)
        + (f", 95% interval {span(row.low, row.high)})" if pd.notna(row.low) else ")")
        for row in off.itertuples()
    )
    is_sure = bool(((off["low"] > 1) | (off["high"] < 1) | off["low"].isna()).any())
    words = f"The probabilities {'are' if is_sure else 'may be'} miscalibrated: {faults}."
    if not is_sure:
        words += " Chance could explain that."
    if result.info.metric.pooling_understates and not is_external(result):
        proper = "brier_at_horizon" if result.info.task == "survival" else "log_loss"
        words += f" Selecting by {result.info.metric.label} ignores calibration; {proper} does not."
    yield SummaryLine(Place.WARNING, "Calibration", words)


def sections(result: Record) -> list[Section]:
    info = result.info
    if obstacle := probabilities.why_no_calibration(result):
        told = Section("Calibration", [" ".join(map(spell, obstacle))])
        return [told] * (info.task != "regression")
    cases = len(held_out_units(result)) // result.outer.n_repeats
    found = calibration(result, bins=min(10, max(3, cases // _BIN_SIZE)))
    labels = {name: one.label for name, one in calibration_figures(info.task).items()}
    figures = found.intervals.assign(of=found.intervals["label"])
    figures["label"] = figures["metric"].map(labels)
    words: list[Paragraph] = [
        *_means(result, found),
        " ".join(
            [
                probabilities.ideal_words(not info.classes),
                *probabilities.doubts(found, pooled=not is_external(result)),
            ]
        ),
        *forest.caveats(
            figures,
            "Class " + figures["of"].map(str)
            if info.task == "multiclass"
            else figures["label"].str.capitalize(),
        ),
    ]
    if info.per_group:
        words.insert(0, "Each group is one case, with the mean of its rows' probabilities.")
    tables = {"Calibration, with 95% intervals": _shown(figures)}
    if result.outer.n_repeats > 1:
        idle = [name for name in ("certain_but_wrong", "undefined") if not found.table[name].any()]
        table = found.table.drop(columns=idle).dropna(axis=1, how="all").astype({"label": str})
        tables |= first_rows("Calibration in each repeat", table, _HEADINGS)
    chart = calibration_chart(result, found)
    return [Section("Calibration", words, [chart], tables, _methods(result, found), items=["23a"])]


def _means(result: Record, found: Calibration) -> Iterator[str]:
    if result.info.task == "multiclass":
        yield "Each class's probability is judged against the other classes together."
        return
    predicted, observed = found.table[["predicted", "observed"]].mean()
    words = (
        f"The mean {tested(result)} risk of {event_words(result)} was {number(predicted)}, and "
        f"{number(observed)} was observed{' by Kaplan-Meier' * (not result.info.classes)}."
    )
    for reason, count in found.table["undefined"][lambda own: own != ""].value_counts().items():
        where = f" in {count} of {counted(len(found.table), 'repeat')}" * (len(found.table) > 1)
        words += f" The slope is undefined{where}: {reason}."
    yield words


def _shown(figures: pd.DataFrame) -> pd.DataFrame:
    if figures["of"].nunique() > 1:
        wide = forest.side_by_side(figures.assign(of=figures["of"].map(str)), ["of"], [])
        return wide.rename(columns={"of": "Class"})
    ideals = figures["metric"].map(ideal_of).astype(int)
    columns = {"Measure": figures["label"].str.capitalize(), "Estimate": forest.cells(figures)}
    return pd.DataFrame(columns | {"Ideal": ideals})


def _methods(result: Record, found: Calibration) -> str:
    how = (
        "the slope and the intercept of logistic regressions on the logits of the predicted risks"
        if result.info.classes
        else "the slope of a Cox regression on log(-log(1 - risk)), up to the horizon"
    )
    smoothed = "outcomes" if result.info.classes else "pseudo-values"
    source = "" if is_external(result) else ", from the pooled held-out predictions of each repeat"
    intervals = f" Their 95% intervals came from {jackknife_words(result)}."
    return (
        f"Calibration was described by {how}, by the ratio of observed to expected events, and by "
        f"local linear regression of the {smoothed} on the risks{source}."
    ) + intervals * bool(found.intervals["low"].notna().any())


ANALYSIS = Analysis(lines=lines, sections=sections)
