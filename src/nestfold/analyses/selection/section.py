"""Which candidates won, and how their inner scores ran."""

from matplotlib.figure import Figure

from nestfold.analyses.selection.tuning import tuning_charts
from nestfold.drawing import marks
from nestfold.drawing.section import BLUE, Chart, Section
from nestfold.results.record import Record

_WINNERS_SHOWN = 10


def sections(result: Record) -> list[Section]:
    if result.inner is None or result.info.n_candidates == 1:
        return []
    words = (
        "It is normal for different folds to select different candidates, most of all where "
        "several do about equally well. Inner scores chose the winners, which flatters them: "
        "they are not estimates of performance."
    )
    return [Section("Selection", [words], [_wins(result), *tuning_charts(result)])]


def _wins(result: Record) -> Chart:
    candidates = result.candidates[["candidate", "family", "wins"]]
    table = candidates.sort_values("wins", ascending=False, kind="stable").reset_index(drop=True)
    winners = table[table["wins"] > 0]
    drawn, splits = winners.head(_WINNERS_SHOWN), len(result.outer.splits)

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.bar_label(axes.barh(range(len(drawn)), drawn["wins"], 0.3, color=BLUE), padding=3)
        for row, name in enumerate(drawn["candidate"]):
            axes.text(0, row - 0.26, marks.label(name, 64), size=8.5, in_layout=False)
        axes.set(yticks=[], ylim=(len(drawn) - 0.5, -0.7), xlim=(0, 1.1 * drawn["wins"].max()))
        axes.locator_params(axis="x", integer=True)
        axes.set_xlabel(f"Outer splits won, of {splits:,}")
        axes.spines["left"].set_visible(False)

    caption = f"How often each candidate won. {len(winners):,} of the {len(table):,} won a split"
    caption += f"; the first {len(drawn)} are drawn." if len(drawn) < len(winners) else "."
    return Chart("wins", caption, table, draw, (marks.WIDTH, 0.8 + 0.36 * len(drawn)))
