"""Calibration in the summary and the report."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from nestfold.analyses.base import Analysis
from nestfold.analyses.calibration import probabilities
from nestfold.analyses.calibration.curve import calibration_chart
from nestfold.analyses.calibration.figures import (
    RATIO,
    SLOPE,
    calibration_figures,
    ideal_of,
    is_off,
)
from nestfold.analyses.calibration.probabilities import Calibration, calibration
from nestfold.analyses.calibration.updating import recalibration_words
from nestfold.analyses.reading import SPLIT, fold_sizes, held_out_units
from nestfold.drawing import Paragraph, Place, Section, SummaryLine, first_rows, forest
from nestfold.drawing.phrases import event_words, is_external, joined, p_words, span, tested
from nestfold.errors import spell
from nestfold.results import Record
from nestfold.wording import counted, number

_HEADINGS = {"label": "Class", "n": "Cases"}
_BIN_SIZE = 15  # in smaller bins, a calibration curve shows little but noise
_MOST_SPLITS = 50
_LEVEL = 0.05
_FAULTS = {SLOPE: ("too extreme", "too timid"), RATIO: ("too high", "too low")}


def lines(result: Record) -> Iterator[SummaryLine]:
    """Of two classes or an event. Ranking metrics cannot see this, so nobody need have asked."""
    if result.info.task == "multiclass" or probabilities.why_no_calibration(result):
        return
    sets = [risks for _, risks in probabilities.risks_of(result)]
    with np.errstate(all="ignore"):
        rough = [(one.line[1], one.share @ one.event / (one.share @ one.risk)) for one in sets]
    if any(map(is_off, np.array(rough).mean(axis=0))):
        yield from _verdict(result, pd.DataFrame(probabilities.intervals_of(result)))


def _verdict(result: Record, intervals: pd.DataFrame) -> Iterator[SummaryLine]:
    off = intervals[intervals["metric"].isin(_FAULTS) & intervals["estimate"].map(is_off)]
    if off.empty:
        return
    labels = calibration_figures(result.info.task)
    is_sure = (off["low"] > 1) | (off["high"] < 1) | off["low"].isna()
    faults = joined(
        "perhaps " * bool(is_sure.any() and not sure)
        + f"{_FAULTS[row.metric][row.estimate > 1]} ({labels[row.metric].label} "
        + number(row.estimate)
        + (f", 95% interval {span(row.low, row.high)})" if pd.notna(row.low) else ")")
        for row, sure in zip(off.itertuples(), is_sure, strict=True)
    )
    words = f"The probabilities {'are' if is_sure.any() else 'may be'} miscalibrated: {faults}."
    yield SummaryLine(Place.WARNING, "Calibration", f"{words} {_blind_selection(result)}".strip())


def _blind_selection(result: Record) -> str:
    info = result.info
    if not info.metric.pooling_understates or info.n_candidates == 1:  # it reads only the order
        return ""
    proper = "brier_at_horizon" if info.task == "survival" else "log_loss"
    return f"Selecting by {info.metric.label} ignores calibration; the metric {proper} does not."


def _of_each_model(result: Record) -> str:
    """Pooling can hide that one winner was too timid, and another too extreme."""
    if is_external(result):
        return recalibration_words(next(probabilities.risks_of(result))[1])
    if len(result.outer.splits) > _MOST_SPLITS or fold_sizes(result).min() < 2 * _BIN_SIZE:
        return ""
    slopes = pd.Series([risks.line[1] for _, risks in probabilities.risks_of(result, SPLIT)])
    if slopes.count() < 2:
        return ""
    return (
        "These figures pool several models, and the final model is another. Within an outer split, "
        f"the slope ran from {span(slopes.min(), slopes.max())}. {_blind_selection(result)}"
    )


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
    facts: dict[str, Any] = {"items": ["23a"], "jackknifed": bool(figures["low"].notna().any())}
    facts["items"] += ["12f"] * is_external(result)
    return [Section("Calibration", words, [chart], tables, _methods(result), **facts)]


def _means(result: Record, found: Calibration) -> Iterator[str]:
    if result.info.task == "multiclass":
        yield "Each class's probability is judged against the other classes together."
        return
    predicted, observed = found.table[["predicted", "observed"]].mean()
    words = (
        f"The mean {tested(result)} risk of {event_words(result)} was {number(predicted)}, and "
        f"{number(observed)} was observed{' by Kaplan-Meier' * (not result.info.classes)}."
    )
    words += (
        f" On average the smooth curve lay {number(found.table['ici'].mean())} from the ideal "
        "(the integrated calibration index, which chance alone keeps above 0)."
    )
    for reason, count in found.table["undefined"][lambda own: own != ""].value_counts().items():
        where = f" in {count} of {counted(len(found.table), 'repeat')}" * (len(found.table) > 1)
        words += f" The slope is undefined{where}: {reason}."
    yield words
    yield _of_each_model(result)
    if "p_proportional" in found.table:
        yield _on_proportional_hazards(found.table["p_proportional"].dropna())


def _on_proportional_hazards(p_values: pd.Series) -> str:
    if p_values.empty:
        return (
            "Proportional hazards were not tested: that takes a slope, and independent cases "
            "of equal weight."
        )
    p = p_values.median()
    return (
        "Schoenfeld's residuals give "
        + ("evidence" if p < _LEVEL else "no clear evidence")
        + " that the slope changes with time before the horizon "
        f"({'median ' * (len(p_values) > 1)}{p_words(p)}). This tests proportional hazards for the "
        "risk as a whole, and not for each predictor."
    )


def _shown(figures: pd.DataFrame) -> pd.DataFrame:
    if figures["of"].nunique() > 1:
        wide = forest.side_by_side(figures.assign(of=figures["of"].map(str)), ["of"], [])
        return wide.rename(columns={"of": "Class"})
    ideals = figures["metric"].map(ideal_of).astype(int)
    columns = {"Measure": figures["label"].str.capitalize(), "Estimate": forest.cells(figures)}
    return pd.DataFrame(columns | {"Ideal": ideals})


def _methods(result: Record) -> str:
    how = "the slope of a Cox regression on log(-log(1 - risk)), up to the horizon"
    if result.info.classes:
        how = "the slope of a logistic regression on the logits of the risks, its intercept with "
        how += "that slope fixed at 1"
    smoothed = "outcomes" if result.info.classes else "pseudo-values"
    source = "" if is_external(result) else ", all from the pooled held-out predictions"
    return (
        f"Calibration was described by {how}, the ratio of observed to expected events, and a "
        f"local linear regression of the {smoothed} on the risks (span 0.75){source}"
        + " of each repeat" * (result.outer.n_repeats > 1)
        + "."
    )


ANALYSIS = Analysis(lines=lines, sections=sections)
