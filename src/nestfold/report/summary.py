"""One screen that a newcomer reads correctly."""

import textwrap
from collections.abc import Iterator, Sequence

import pandas as pd

from nestfold.analyses.catalogue import analyses_of
from nestfold.drawing import Line, Place, SummaryLine, phrases
from nestfold.errors import spell
from nestfold.report.speed import Speller, speed_lines
from nestfold.results import Record

_NOTES_SHOWN = 3
_QUOTED_END = 220  # characters
_QUOTING_ESTIMATORS = ("candidate-failed", "fit-warning", "no-final-model")


def summarise(result: Record, speller: Speller = spell) -> tuple[str, list[Line]]:
    lines = analysis_lines(result)
    return f"{phrases.subject_words(result)}: {phrases.data_words(result)}", [
        ("Estimate", phrases.estimate_words(result)),
        *placed(lines, Place.ESTIMATE),
        ("Of", phrases.scope_words(result)),
        ("Baseline", phrases.baseline_words(result)),
        *placed(lines, Place.WARNING, Place.SCORES, Place.PROCEDURE, Place.EXTRAS, Place.CHECKS),
        *ledger_lines(result),
        *speed_lines(result.info.speed_up, speller),
        *note_lines(result.notes, _NOTES_SHOWN, brief=True),
    ]


def analysis_lines(result: Record) -> list[SummaryLine]:
    return [line for analysis in analyses_of(result) for line in analysis.lines(result)]


def placed(lines: Sequence[SummaryLine], *places: Place, on_page: bool = False) -> list[Line]:
    chosen = (line for place in places for line in lines if line.place is place)
    return [(line.heading, (on_page and line.on_page) or line.text) for line in chosen]


def ledger_lines(result: Record) -> Iterator[Line]:
    place, count = result.info.ledger
    if count > 1:
        yield (
            "Ledger",
            f"This is procedure {place} of {count} evaluated on these data. Choosing among them by "
            "outer score is selection again, and flatters the one chosen: it needs a fresh "
            "evaluation, on new data or with all of them as candidates of one procedure.",
        )


def note_lines(notes: pd.DataFrame, most: int, *, brief: bool = False) -> Iterator[Line]:
    """Every warning, and as many other notes as make up `most`.

    With `brief`, one of each kind stands for the rest, and an estimator's long message is cut.
    """
    shown = notes.drop_duplicates(["code", "level"]) if brief else notes
    shown = shown.head(max(most, int((shown["level"] == "warning").sum())))
    for note in shown.to_dict("records"):
        message = note["message"]
        if brief and note["code"] in _QUOTING_ESTIMATORS:
            message = _without_its_middle(message)
        yield note["level"].capitalize(), message + phrases.repeated_words(note)
    if len(notes) > len(shown):
        yield "", f"The notes table has {len(notes) - len(shown)} more."


def _without_its_middle(message: str) -> str:
    """Its start says what failed, and its end what to do about it."""
    message = " ".join(message.split())
    if len(message) <= 2 * _QUOTED_END:
        return message
    start = textwrap.shorten(message, _QUOTED_END, placeholder=" [...]")
    return f"{start} {message[-_QUOTED_END:].partition(' ')[2]}"
