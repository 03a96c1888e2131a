"""The permutation test in the summary and the report."""

from collections.abc import Iterator

import numpy as np

from nestfold.analyses.base import Analysis
from nestfold.analyses.permutation.fits import Permutation
from nestfold.analyses.permutation.significance import (
    SHUFFLE_WORDS,
    permutation_headline,
    permutation_paragraphs,
)
from nestfold.drawing import ORANGE, Axes, Chart, Place, Section, SummaryLine, marks
from nestfold.drawing.phrases import p_words
from nestfold.results.record import Record
from nestfold.wording import counted

_MOST_BINS = 30


def lines(result: Record) -> Iterator[SummaryLine]:
    if "permutation_test" in result.table_names:
        yield SummaryLine(Place.EXTRAS, "Chance", permutation_headline(result))


def sections(result: Record) -> Iterator[Section]:
    if "permutation_test" not in result.table_names:
        return
    table = result.table("permutation")[["permutation", "score"]]
    test, scores = result.table("permutation_test").iloc[0], table["score"].dropna()

    def draw(axes: Axes) -> None:
        bins = min(_MOST_BINS, scores.round(9).nunique(), int(np.sqrt(len(scores))) + 3)
        axes.hist(scores.round(9), bins, color=marks.PALE_BLUE, label="Shuffled outcomes")
        axes.axvline(result.estimate, color=ORANGE, label="Real outcomes")
        axes.set_xlabel(marks.label(result.info.metric.label))
        axes.set_ylabel("Permutations")

    caption = "The estimate, beside those that the whole procedure gave on shuffled outcomes."
    yield Section(
        "Better than chance?",
        permutation_paragraphs(result),
        [Chart("permutations", caption, table, draw)] if len(scores) else [],
        methods=f"Significance was assessed by {counted(len(table), 'permutation')} of the outcome "
        f"{SHUFFLE_WORDS[test['shuffle']]}, drawing the folds afresh and repeating the whole "
        f"nested evaluation for each ({p_words(test['p_value'])}).",
    )


ANALYSIS = Analysis(extras=[Permutation], lines=lines, sections=sections)
