"""Which items of the TRIPOD+AI checklist a page helps with, and what is left to the authors."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from nestfold.drawing import Section, Standing


class _Item(NamedTuple):
    number: str
    topic: str
    to_add: str  # even where the page has its part
    only_for: str = ""  # D for a model's development, E for its evaluation on other data


_ITEMS = [
    _Item("1 to 4", "Title, abstract, background, aims", "All"),
    _Item("5, 6", "Sources of data, dates, setting, eligibility, treatments", "All"),
    _Item("7", "Preparing the data", "Whatever was done to the table beforehand"),
    _Item("8", "The outcome's definition and assessment", "All"),
    _Item("9a", "Choice of predictors", "All", "D"),
    _Item("9b", "The predictors", "Definitions, units and timing"),
    _Item("9c", "Who assessed the predictors", "All"),
    _Item("10", "Sample size", "Why it is enough"),
    _Item("11", "Missing data", "Why values are missing"),
    _Item("12a to 12c", "Use of the data, model building, validation", "Why these models", "D"),
    _Item("12d, 23b", "Differences between centres", "What may explain them"),
    _Item("12e", "Measures of performance", "Why these measures"),
    _Item("12f, 24", "Updating the model", "All, if it is updated", "E"),
    _Item("12g", "How predictions were calculated", "Where the model can be had", "E"),
    _Item("13", "Class imbalance", "Why any resampling or weighting was used"),
    _Item("14", "Fairness", "Which groups matter, and why"),
    _Item("15", "The model's output", "The reasons for any threshold", "D"),
    _Item("16", "How the new setting differs", "All"),
    _Item("17 to 19", "Ethics, funding, protocol, sharing, public involvement", "All"),
    _Item("20a", "Flow of participants", "Those excluded before the table was made"),
    _Item("20b", "Characteristics", "Dates, treatments and whatever is no predictor"),
    _Item("20c", "Case mix beside the development data", "Whatever is no predictor", "E"),
    _Item("21", "Numbers of participants and events", ""),
    _Item("22", "The full model", "Any limits on its use", "D"),
    _Item("23a", "Performance, with intervals", ""),
    _Item("25 to 27", "Interpretation, limitations, usability", "All"),
]


def checklist_section(sections: Sequence[Section], *, external: bool) -> Section:
    """An item counts as supplied where a section lists it among its `items`."""
    rows = []
    for item in _ITEMS:
        if item.only_for in ("", "E" if external else "D"):
            number = item.number.replace(",", " ").split()[0]
            places = dict.fromkeys(one.title for one in sections if number in one.items)
            to_add = item.to_add if places else "All, where it applies"
            if item.to_add.startswith("All"):
                to_add = item.to_add
            rows.append((item.number, item.topic, ", ".join(places), to_add))
    table = pd.DataFrame(rows, columns=["Item", "Topic", "On this page", "The authors add"])
    words = (
        "This page supplies material for some items of TRIPOD+AI (Collins and others, BMJ 2024; "
        "385: e078378). That does not make a paper compliant: use the checklist itself."
    )
    tables = {"TRIPOD+AI items, and who supplies each": table}
    return Section("Reporting checklist", [words], (), tables, standing=Standing.FOLDED)
