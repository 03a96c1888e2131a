"""What the procedure chose on all rows."""

from nestfold.analyses.base import Analysis
from nestfold.analyses.final_model import equation
from nestfold.analyses.final_model.apparent import apparent_words
from nestfold.drawing import Section, Standing, headed
from nestfold.drawing.phrases import joined
from nestfold.drawing.steps import model_words, setting_name
from nestfold.results import FINAL_SELECTION, Record
from nestfold.wording import counted

_RUNNERS_UP = 4


def sections(result: Record) -> list[Section]:
    info, table = result.info, result.table(FINAL_SELECTION.name)
    winner = table["candidate"][table["selected"]].iloc[0]
    verb, model = "selected" if info.n_candidates > 1 else "fitted", _model(result, winner)
    words = (
        f"The final model is the same procedure run on all {counted(info.n_rows, 'row')}. It "
        f'{verb} {model} ("{winner}"). Outer scores played no part in that, and no rows are left '
        "to test this one model: quote the estimate at the top."
    )
    methods = f"The final model came from the same procedure on all rows, which {verb} {model}"
    methods += f"{_settings(result, winner)}."
    prose = [f"{words} {apparent_words(result)}", *equation.paragraphs(result)]
    items, tables = ["15"], {}
    if equation.EQUATION.name in result.table_names:
        items.append("22")
        if (shown := equation.as_shown(result.table(equation.EQUATION.name), result)) is not None:
            tables["The final model's equation"] = shown
    found = [Section("Final model", prose, (), tables, methods, items=items)]
    order = [False, info.metric.direction == "lower"]
    top = table[table["eligible"]].sort_values(["selected", "score"], ascending=order)
    if len(top := top.head(1 + _RUNNERS_UP)[["candidate", "score", "selected"]]) > 1:
        top["selected"] = top["selected"].map({True: "yes", False: ""})
        caption = "The leading candidates on all rows. Their inner scores are not performance."
        leading = {caption: headed(top, {"score": f"Inner {info.metric.label}"})}
        found.append(Section("Selection on all rows", tables=leading, standing=Standing.FOLDED))
    return found


def _settings(result: Record, winner: str) -> str:
    settings = result.candidates["params"].get(winner, {})
    values = [
        f"{words} at {value:.4g}"
        for name, value in settings.items()
        if (words := setting_name(name)) and isinstance(value, int | float)
    ]
    return f", with {joined(values)}" * bool(values)


def _model(result: Record, winner: str) -> str:
    """An adaptive search's last winner may be a candidate that no outer split tried."""
    families, candidates = result.info.families, result.candidates
    name = candidates["family"].get(winner, families[0]["name"] if len(families) == 1 else None)
    return next((model_words(one) for one in families if one["name"] == name), "one candidate")


ANALYSIS = Analysis(needs=FINAL_SELECTION, sections=sections)
