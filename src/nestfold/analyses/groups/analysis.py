"""Results for each site, or other group."""

from collections.abc import Sequence

import numpy as np

from nestfold.analyses.base import Analysis, Findings
from nestfold.design import Design
from nestfold.drawing import BLUE, Axes, Chart, Section, marks
from nestfold.engine import OuterScores, Refitted
from nestfold.results import Record, Schema
from nestfold.wording import counted, number

_GROUPS_NAMED = 30
_MOST_SCORED = 100
GROUPS = Schema("groups", "group n_rows score")


def findings(design: Design, refitted: Sequence[Refitted], record: Record) -> Findings:
    data, scoring = design.data, design.procedure.scoring
    groups, codes = data.groups, data.group_codes
    if groups is None or codes is None or codes.max() >= _MOST_SCORED:
        return {}, []
    if scoring.metric.response == "model":  # a scorer leaves no predictions to score again
        return {}, []
    scores, by_repeat = OuterScores.of(data, scoring, refitted), dict[int, list[float]]()
    for split, response in zip(scores.splits, scores.responses, strict=True):
        for code in np.unique(codes[split.test]):
            own = codes[split.test] == code
            by_repeat.setdefault(code, []).append(scores.on(split.test[own], response[own], split))
    tested = sorted(by_repeat)
    means = [np.mean(by_repeat[code]) for code in tested]
    return {GROUPS: GROUPS.of(np.unique(groups)[tested], np.bincount(codes)[tested], means)}, []


def sections(result: Record) -> list[Section]:
    table, metric = result.table(GROUPS.name), result.info.metric
    name = result.info.names.get("groups", "group")
    scored = table[np.isfinite(table["score"])]
    scored = scored.sort_values("score", ascending=metric.direction == "lower", kind="stable")
    words = []
    if len(scored):
        words.append(
            f"On a single group's held-out rows, {metric.label} ran from "
            f"{number(scored['score'].min())} to {number(scored['score'].max())}. Small groups "
            "give noisy scores."
        )
    if len(scored) < len(table):
        words.append(
            f"Within {len(table) - len(scored)} of the {counted(len(table), 'group')}, "
            f"{metric.label} is undefined, as it is where a group has one outcome only."
        )
    named = len(scored) <= _GROUPS_NAMED

    def draw(axes: Axes) -> None:
        marks.mark_estimate(axes, result, upright=True)
        axes.plot(scored["score"], range(len(scored)), "o", color=BLUE, ms=6 if named else 3)
        if named:
            pairs = zip(scored["group"], scored["n_rows"], strict=True)
            marks.name_rows(axes, [f"{marks.label(group, 22)} ({n:,})" for group, n in pairs])
            axes.grid(axis="y", color=marks.PALE_GREY)
        else:
            axes.set(yticks=[], ylim=(len(scored), -1), ylabel="Groups, from best to worst")
        axes.set_xlabel(marks.metric_label(metric))

    caption = f"Held-out {metric.label} by {name}, from models that had not seen that group."
    caption += " Numbers of rows are in brackets." * named
    height = marks.rows_high(len(scored) + 1) if named else Chart.height
    charts = [Chart("groups", caption, table, draw, height)] if len(scored) else []
    shown = scored.astype({"group": str}).set_axis([name, "Rows", metric.label], axis=1)
    tables = {"Groups, from best to worst": shown} if len(scored) else {}
    return [Section(f"Results by {name}", [" ".join(words)], charts, tables)]


ANALYSIS = Analysis(findings=findings, needs=GROUPS, sections=sections)
