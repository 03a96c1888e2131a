"""One screen that a newcomer reads correctly, as text or as HTML."""

import html
import textwrap
from collections.abc import Iterator, Sequence

import pandas as pd

from nestfold.analyses.gap.gap import gap
from nestfold.design.scoring import AGGREGATE_WORDS
from nestfold.drawing import phrases
from nestfold.report import inference, models
from nestfold.results.record import Record
from nestfold.wording import counted, number, printable

Line = tuple[str, str]  # a heading, and its text

_UNSEEN = "What was done to the table beforehand cannot be seen."
_WIDTH = 96
_WINNERS_SHOWN = 3
_NOTES_SHOWN = 3
_LONGEST_QUOTE = 320
_QUOTING_ESTIMATORS = ("candidate-failed", "fit-warning", "no-final-model")


def summary_text(result: Record) -> str:
    return as_text(_title(result), summary_lines(result))


def summary_html(result: Record) -> str:
    return as_html(_title(result), summary_lines(result))


def _title(result: Record) -> str:
    return f"{phrases.subject_words(result)}: {phrases.data_words(result)}"


def summary_lines(result: Record) -> list[Line]:
    intervals, analyses = analysis_lines(result)
    return [
        ("Estimate", phrases.estimate_words(result)),
        *intervals,
        ("Of", phrases.scope_words(result)),
        ("Baseline", phrases.baseline_words(result)),
        *detail_lines(result),
        *analyses,
        ("Checks", f"{phrases.check_words(result)} {_UNSEEN}"),
        *ledger_lines(result),
        *note_lines(result.notes, _NOTES_SHOWN, brief=True),
    ]


def analysis_lines(result: Record) -> tuple[list[Line], list[Line]]:
    """The intervals, which belong under the estimate, and what other analyses have to say."""
    lines = [*inference.summary_lines(result), *models.summary_lines(result)]
    return [x for x in lines if x[0] == "Interval"], [x for x in lines if x[0] != "Interval"]


def detail_lines(result: Record) -> list[Line]:
    found = gap(result)
    return [
        *_further_metrics(result),
        ("Folds", f"Outer: {result.outer.description}. Inner: {phrases.inner_words(result)}."),
        ("Gap", f"{found.headline} {found.reading}".strip()),
        ("Winners", _winners(result))
        if result.info.n_candidates > 1
        else ("Model", result.folds["selected"].iloc[0]),
    ]


def _further_metrics(result: Record) -> Iterator[Line]:
    words = [
        f"{row.label} {number(row.pooled)} ({AGGREGATE_WORDS['pooled']}, as some folds have none)"
        if pd.isna(row.estimate) and pd.notna(row.pooled)
        else f"{row.label} {number(row.estimate)} "
        f"({AGGREGATE_WORDS[row.aggregate]}; baseline {number(row.baseline)})"
        for row in result.metrics.iloc[1:].itertuples()
    ]
    if words:
        yield "Also", "\n".join(words)


def _winners(result: Record) -> str:
    wins = (
        result.folds["selected"]
        .value_counts(sort=False)
        .sort_values(ascending=False, kind="stable")
    )
    lines = [
        f"{count} of {wins.sum()}  {label}" for label, count in wins.head(_WINNERS_SHOWN).items()
    ]
    if len(wins) > 1:
        rest = len(wins) - _WINNERS_SHOWN
        others = f"And {counted(rest, 'other')}. " if rest > 0 else ""
        lines.append(f"{others}It is normal for different folds to select different candidates.")
    return "\n".join(lines)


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
        times = (
            f" ({note['count']:,} times)"
            if note["code"] == "fit-warning" and note["count"] > 1
            else ""
        )
        message = note["message"]
        if brief and note["code"] in _QUOTING_ESTIMATORS:
            message = textwrap.shorten(message, _LONGEST_QUOTE, placeholder=" [...]")
        yield note["level"].capitalize(), message + times
    if len(notes) > len(shown):
        yield "", f"The notes table has {len(notes) - len(shown)} more."


def as_text(title: str, lines: Sequence[Line]) -> str:
    indent = max(len(heading) for heading, _ in lines) + 2
    rows = [textwrap.fill(printable(title), _WIDTH), ""]
    for heading, text in lines:
        wrapped = [
            part
            for line in printable(text).split("\n")
            for part in textwrap.wrap(line, _WIDTH - indent, break_on_hyphens=False)
        ]
        rows += [
            f"{heading if not index else '':{indent}}{part}" for index, part in enumerate(wrapped)
        ]
    return "\n".join(rows)


def as_html(title: str, lines: Sequence[Line]) -> str:
    cell = 'style="text-align:left;vertical-align:top;white-space:pre-line"'
    rows = "".join(
        f"<tr><th {cell}>{html.escape(heading)}</th><td {cell}>{html.escape(text)}</td></tr>"
        for heading, text in lines
    )
    # These two classes keep Jupyter from reading dollar signs in labels as mathematics.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{html.escape(title)}</b></p>'
        f"<table>{rows}</table></div>"
    )
