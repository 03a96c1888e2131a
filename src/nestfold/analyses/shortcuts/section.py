"""The shortcuts that stood in for inner fits, and what they guarantee."""

import pandas as pd

from nestfold.drawing.section import Section
from nestfold.results.record import Record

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
    methods = " ".join(
        f"Inner fits shared work through shortcuts ({', '.join(own['shortcut'].unique())}) that "
        f"{_GUARANTEES[guarantee]}."
        for guarantee, own in taken.groupby("guarantee")
    )
    words = methods or "No shortcut applied, so every candidate was fitted separately."
    shown = pd.DataFrame(
        {
            "Shortcut": table["shortcut"],
            "Guarantee": table["guarantee"],
            "Inner fits": table["fits"],
            "Outcome": [f"declined: {why}" if why else "taken" for why in table["declined"]],
        }
    )
    paragraph = f"{words} Winners were always refitted by the estimators themselves."
    return [
        Section(
            "Shortcuts",
            [paragraph],
            (),
            {"Inner fits that each shortcut took or declined": shown},
            methods,
        )
    ]
