"""Which candidates won, and how their inner scores ran."""

from collections.abc import Iterator

from nestfold.analyses.base import Analysis
from nestfold.analyses.selection.tuning import tuning_charts
from nestfold.drawing import BLUE, Axes, Chart, Place, Section, SummaryLine, marks
from nestfold.results import Record
from nestfold.wording import counted

_WINNERS_LISTED, _WINNERS_DRAWN = 3, 10


def lines(result: Record) -> Iterator[SummaryLine]:
    selected = result.folds["selected"]
    if result.info.n_candidates == 1:
        yield SummaryLine(Place.PROCEDURE, "Model", selected.iloc[0])
        return
    wins = selected.value_counts(sort=False).sort_values(ascending=False, kind="stable")
    words = [f"{n} of {len(selected)}  {label}" for label, n in wins.head(_WINNERS_LISTED).items()]
    if len(wins) > 1:
        rest = len(wins) - _WINNERS_LISTED
        others = f"And {counted(rest, 'other')}. " if rest > 0 else ""
        words.append(f"{others}It is normal for different folds to select different candidates.")
    yield SummaryLine(Place.PROCEDURE, "Winners", "\n".join(words))


def sections(result: Record) -> list[Section]:
    if result.inner is None or result.info.n_candidates == 1:
        return []
    words = "Inner scores chose the winners, which flatters them: they do not estimate performance."
    return [Section("Selection", [words], [_wins(result), *tuning_charts(result)])]


def _wins(result: Record) -> Chart:
    candidates = result.candidates[["candidate", "family", "wins"]]
    table = candidates.sort_values("wins", ascending=False, kind="stable").reset_index(drop=True)
    winners = table[table["wins"] > 0]
    drawn, splits = winners.head(_WINNERS_DRAWN), len(result.outer.splits)

    def draw(axes: Axes) -> None:
        axes.bar_label(axes.barh(range(len(drawn)), drawn["wins"], 0.3, color=BLUE), padding=3)
        for row, name in enumerate(marks.labels(drawn["candidate"], 64)):
            axes.text(0, row - 0.26, name, size=8.5, in_layout=False)
        axes.set(yticks=[], ylim=(len(drawn) - 0.5, -0.7), xlim=(0, 1.1 * drawn["wins"].max()))
        axes.locator_params(axis="x", integer=True)
        axes.set_xlabel(f"Outer splits won, of {splits:,}")
        axes.spines["left"].set_visible(False)

    caption = f"How often each candidate won. {len(winners):,} of the {len(table):,} won a split"
    caption += f"; the first {len(drawn)} are drawn." if len(drawn) < len(winners) else "."
    return Chart("wins", caption, table, draw, 0.8 + 0.36 * len(drawn))


ANALYSIS = Analysis(lines=lines, sections=sections)
