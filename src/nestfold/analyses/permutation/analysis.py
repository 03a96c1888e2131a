"""The permutation test in the summary and the report."""

from collections.abc import Sequence

import numpy as np

from nestfold.analyses.base import Analysis, Findings
from nestfold.analyses.permutation import significance
from nestfold.analyses.permutation.fits import Permutation
from nestfold.analyses.permutation.significance import PERMUTATION_TEST, PERMUTATIONS
from nestfold.design import Design
from nestfold.drawing import ORANGE, Axes, Chart, Place, Section, SummaryLine, marks
from nestfold.engine import Refitted
from nestfold.results import Record

_MOST_BINS = 30


def findings(design: Design, refitted: Sequence[Refitted], result: Record) -> Findings:
    return {}, significance.cautions(result) if PERMUTATIONS.name in result.table_names else []


def lines(result: Record) -> list[SummaryLine]:
    noted = set(result.notes["code"])  # the summary shows those anyway
    unnoted = [note.message for note in significance.cautions(result) if note.code not in noted]
    heading = "Confounds" if _is_conditional(result) else "Chance"
    return [SummaryLine(Place.SCORES, heading, " ".join([significance.headline(result), *unnoted]))]


def _is_conditional(result: Record) -> bool:
    return significance.GIVEN in result.table(PERMUTATION_TEST.name)


def sections(result: Record) -> list[Section]:
    table = result.table(PERMUTATIONS.name)[["permutation", "score"]]
    scores = table["score"].dropna()

    def draw(axes: Axes) -> None:
        bins = min(_MOST_BINS, scores.round(9).nunique(), int(np.sqrt(len(scores))) + 3)
        axes.hist(scores.round(9), bins, color=marks.PALE_BLUE, label="Shuffled outcomes")
        axes.axvline(result.estimate, color=ORANGE, label="Real outcomes")
        axes.set(xlabel=marks.label(result.info.metric.label), ylabel="Permutations")

    caption = "The estimate, beside those that the whole procedure gave on shuffled outcomes."
    charts = [Chart("permutations", caption, table, draw)] if len(scores) else []
    words, methods = significance.paragraphs(result), significance.methods_words(result)
    title = "More than the confounds?" if _is_conditional(result) else "Better than chance?"
    return [Section(title, words, charts, methods=methods)]


ANALYSIS = Analysis(
    extras=[Permutation], findings=findings, needs=PERMUTATION_TEST, lines=lines, sections=sections
)
