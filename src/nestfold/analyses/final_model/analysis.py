"""What the procedure chose on all rows."""

from nestfold.analyses.base import Analysis
from nestfold.drawing import Section, headed
from nestfold.results import FINAL_SELECTION, Record
from nestfold.wording import counted

_RUNNERS_UP = 4


def sections(result: Record) -> list[Section]:
    info, table = result.info, result.table(FINAL_SELECTION.name)
    winner = table["candidate"][table["selected"]].iloc[0]
    chosen = f'selected "{winner}"' if info.n_candidates > 1 else f'fitted "{winner}"'
    words = (
        f"The final model is the same procedure run on all {counted(info.n_rows, 'row')}. It "
        f"{chosen}. Outer scores played no part in that, and no rows are left to test "
        "this one model: quote the estimate at the top."
    )
    order = [False, info.metric.direction == "lower"]
    top = table[table["eligible"]].sort_values(["selected", "score"], ascending=order)
    top = top.head(1 + _RUNNERS_UP)[["candidate", "score", "selected"]]
    top["selected"] = top["selected"].map({True: "yes", False: ""})
    caption = "The leading candidates on all rows. Their inner scores are not performance."
    methods = f"The final model came from the same procedure on all rows, which {chosen}."
    tables = {caption: headed(top, {"score": f"Inner {info.metric.label}"})} if len(top) > 1 else {}
    return [Section("Final model", [words], (), tables, methods)]


ANALYSIS = Analysis(needs=FINAL_SELECTION, sections=sections)
