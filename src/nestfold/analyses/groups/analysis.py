"""Results for each site, or other group."""

import pandas as pd

from nestfold.analyses.base import Analysis
from nestfold.analyses.centres.figures import CENTRES
from nestfold.analyses.groups.scores import GROUPS, findings, group_scores
from nestfold.analyses.reading import weighted_rows
from nestfold.design import signed_gap
from nestfold.drawing import Axes, Chart, Section, Standing, marks
from nestfold.results import Record
from nestfold.wording import counted, number

_GROUPS_NAMED = 30


def sections(result: Record) -> list[Section]:
    table, label = group_scores(result), result.info.metric.label
    name = result.info.names.get("groups", "group")
    title, shown = f"Results by {name}", table[table["withheld"] == ""].drop(columns="withheld")
    words = [_range_words(result, shown)] if len(shown) else []
    if len(shown) < len(table):
        reasons = table["withheld"][table["withheld"] != ""].value_counts()
        listed = "; ".join(f"{why} ({counted(n, 'group')})" for why, n in reasons.items())
        words.append(f"A group's own {label} would say little, and is not shown, where {listed}.")
    if shown.empty:
        return [Section(title, words, standing=Standing.SILENT)]
    mix = _case_mix(result)
    headings = [name, "Rows", *mix, label, "Its baseline"]
    columns = shown.join(mix, on="group")[["group", "n_rows", *mix, "score", "baseline"]]
    tables = {"Each group's score": columns.astype({"group": str}).set_axis(headings, axis=1)}
    # Centres have a fuller section, and the scores of many patients say little one by one.
    minor = CENTRES.name in result.table_names or len(shown) > _GROUPS_NAMED
    standing = Standing.FOLDED if minor else Standing.QUESTION
    return [Section(title, words, [_chart(result, shown, name)], tables, standing=standing)]


def _range_words(result: Record, shown: pd.DataFrame) -> str:
    metric = result.info.metric
    words = (
        f"On a single group's held-out rows, {metric.label} ran from "
        f"{number(shown['score'].min())} to {number(shown['score'].max())}."
    )
    if shown["baseline"].notna().all():
        leads = signed_gap(shown["score"], shown["baseline"], metric.direction)
        words += (
            f" It beat the group's own baseline, from {result.info.baseline}, in "
            f"{(leads > 0).sum()} of {len(shown)}."
        )
    return (
        f"{words} The groups are not ranked: a score also follows the group's outcomes, and small "
        "groups give noisy ones."
    )


def _case_mix(result: Record) -> pd.DataFrame:
    """One column by group, or none with several classes."""
    rows, info = weighted_rows(result), result.info
    kinds = {
        "regression": ("Mean outcome", rows["y"]),
        "binary": (f"Share of class {info.positive}", rows["y"] == info.positive),
        "survival": ("Share with an event", rows.get("event")),
    }
    weights = rows.groupby("group")["weight"].sum()
    if info.task not in kinds:
        return pd.DataFrame(index=weights.index)
    heading, values = kinds[info.task]
    return pd.DataFrame({heading: (values * rows["weight"]).groupby(rows["group"]).sum() / weights})


def _chart(result: Record, table: pd.DataFrame, name: str) -> Chart:
    metric, named = result.info.metric, len(table) <= _GROUPS_NAMED
    drawn = table if named else table.sort_values("baseline", kind="stable")

    def draw(axes: Axes) -> None:
        lines, size = range(len(drawn)), 6 if named else 3
        marks.mark_estimate(axes, result, upright=True, baseline=False)
        marks.dots(axes, drawn["score"], lines, ms=size, label="Group")
        if drawn["baseline"].notna().any():
            axes.hlines(lines, drawn["baseline"], drawn["score"], marks.PALE_BLUE, zorder=1)
            marks.baseline_dots(axes, drawn["baseline"], lines, ms=size)
        if named:
            pairs = zip(marks.labels(drawn["group"], 22), drawn["n_rows"], strict=True)
            marks.name_rows(axes, [f"{group} ({n:,})" for group, n in pairs])
            axes.grid(axis="y", color=marks.PALE_GREY)
        else:
            axes.set(yticks=[], ylim=(len(drawn), -1), ylabel="Groups, by their baseline")
        axes.set_xlabel(marks.metric_label(metric))

    caption = f"Held-out {metric.label} by {name}, from models that had not seen that group."
    caption += " Numbers of rows are in brackets." * named
    height = marks.rows_high(len(drawn) + 1) if named else Chart.height
    return Chart("groups", caption, table, draw, height)


ANALYSIS = Analysis(findings=findings, needs=GROUPS, sections=sections)
