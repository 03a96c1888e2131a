"""Which candidates won, and what the procedure chose on all rows."""

import pandas as pd
from matplotlib.figure import Figure

from nestfold.record import Record
from nestfold.report import marks
from nestfold.report.parts.tuning import tuning_charts
from nestfold.report.section import BLUE, Chart, Section
from nestfold.wording import counted

_WINNERS_SHOWN = 10
_RUNNERS_UP = 4


def sections(result: Record) -> list[Section]:
    found = []
    if result.inner is not None and result.info.n_candidates > 1:
        words = (
            "It is normal for different folds to select different candidates, most of all where "
            "several do about equally well. Inner scores chose the winners, which flatters them: "
            "they are not estimates of performance."
        )
        found.append(Section("Selection", [words], [_wins(result), *tuning_charts(result)]))
    if "final_selection" in result.table_names:
        found.append(_final_model(result))
    return found


def _wins(result: Record) -> Chart:
    candidates = result.candidates[["candidate", "family", "wins"]]
    table = candidates.sort_values("wins", ascending=False, kind="stable").reset_index(drop=True)
    winners = table[table["wins"] > 0]
    drawn, splits = winners.head(_WINNERS_SHOWN), len(result.outer.splits)

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.bar_label(axes.barh(range(len(drawn)), drawn["wins"], 0.3, color=BLUE), padding=3)
        for row, name in enumerate(drawn["candidate"]):
            axes.text(0, row - 0.22, marks.label(name, 64), size=8.5, in_layout=False)
        axes.set(yticks=[], ylim=(len(drawn) - 0.5, -0.7), xlim=(0, 1.1 * drawn["wins"].max()))
        axes.locator_params(axis="x", integer=True)
        axes.set_xlabel(f"Outer splits won, of {splits:,}")
        axes.spines["left"].set_visible(False)

    caption = f"How often each candidate won. {len(winners):,} of the {len(table):,} won a split"
    caption += f"; the first {len(drawn)} are drawn." if len(drawn) < len(winners) else "."
    return Chart("wins", caption, table, draw, (marks.WIDTH, 0.8 + 0.36 * len(drawn)))


def _final_model(result: Record) -> Section:
    info, table = result.info, result.table("final_selection")
    winner = table["candidate"][table["selected"]].iloc[0]
    words = (
        f"The final model is the same procedure run on all {counted(info.n_rows, 'row')}. It "
        f"selected {winner}. Outer scores played no part in that, and no rows are left to test "
        "this one model: quote the estimate at the top."
    )
    order = [False, info.metric.direction == "lower"]
    top = table[table["eligible"]].sort_values(["selected", "score"], ascending=order)
    top = top.head(1 + _RUNNERS_UP)
    shown = pd.DataFrame(
        {
            "Candidate": top["candidate"],
            f"Inner {info.metric.label}": top["score"],
            "Selected": top["selected"].map({True: "yes", False: ""}),
        }
    )
    caption = "The leading candidates on all rows. Their inner scores are not performance."
    methods = f"The final model came from the same procedure on all rows, which selected {winner}."
    return Section("Final model", [words], (), {caption: shown} if len(top) > 1 else {}, methods)
