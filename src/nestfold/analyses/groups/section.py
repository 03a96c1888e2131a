"""Results for each site, or other group."""

import numpy as np
from matplotlib.figure import Figure

from nestfold.drawing import marks
from nestfold.drawing.section import BLUE, Chart, Section
from nestfold.results.record import Record
from nestfold.wording import counted, number

_GROUPS_NAMED = 30


def sections(result: Record) -> list[Section]:
    if "groups" not in result.table_names:
        return []
    table, metric = result.table("groups"), result.info.metric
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

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        marks.mark_estimate(axes, result, upright=True)
        axes.plot(
            scored["score"], range(len(scored)), "o", color=BLUE, markersize=6 if named else 3
        )
        if named:
            pairs = zip(scored["group"], scored["n_rows"], strict=True)
            marks.name_rows(axes, [f"{marks.label(group, 22)} ({n:,})" for group, n in pairs])
            axes.grid(axis="y", color=marks.PALE_GREY)
        else:
            axes.set(yticks=[], ylim=(len(scored), -1), ylabel="Groups, from best to worst")
        axes.set_xlabel(marks.metric_label(metric))
        marks.legend_above(figure)

    caption = f"Held-out {metric.label} by {name}, from models that had not seen that group."
    caption += " Numbers of rows are in brackets." * named
    size = marks.rows_high(len(scored) + 1) if named else (marks.WIDTH, 3.4)
    charts = [Chart("groups", caption, table, draw, size)] if len(scored) else []
    shown = scored.astype({"group": str}).set_axis([name, "Rows", metric.label], axis=1)
    tables = {"Groups, from best to worst": shown} if len(scored) else {}
    return [Section(f"Results by {name}", [" ".join(words)], charts, tables)]
