"""The shortcuts that stood in for inner fits, and what they guarantee."""

from nestfold.analyses.base import Analysis
from nestfold.drawing import Section, Standing, headed
from nestfold.results import Record

_GUARANTEES = {
    "exact": "equal separate fits, up to rounding",
    "tolerance": "solve the same problem to the estimator's tolerance, so inner scores and the "
    "winner can differ from those of separate fits",
}


def sections(result: Record) -> list[Section]:
    table = result.table("shortcuts")
    if table.empty:
        return []
    taken = table[table["declined"] == ""]
    words = " ".join(
        f"Inner fits shared work through shortcuts ({', '.join(own['shortcut'].unique())}) that "
        f"{_GUARANTEES[guarantee]}."
        for guarantee, own in taken.groupby("guarantee")
    )
    methods = (
        "Inner fits along a path of penalties were solved together, to the solver's tolerance."
    ) * bool((taken["guarantee"] == "tolerance").any())
    words = words or "No shortcut applied, so every candidate was fitted separately."
    words += " Winners were always refitted by the estimators themselves."
    outcome = [f"declined: {why}" if why else "taken" for why in table["declined"]]
    shown = headed(table.drop(columns="declined").assign(outcome=outcome), {"fits": "Inner fits"})
    tables = {"Inner fits that each shortcut took or declined": shown}
    return [Section("Shortcuts", [words], (), tables, methods, standing=Standing.FOLDED)]


ANALYSIS = Analysis(sections=sections)
