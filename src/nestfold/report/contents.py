"""What a page holds, in a paper's order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from nestfold.analyses.catalogue import analyses_of
from nestfold.analyses.external import sections as external
from nestfold.analyses.external import validation
from nestfold.analyses.external.validation import Validation
from nestfold.analyses.gap.description import signed
from nestfold.analyses.gap.inside import gap
from nestfold.analyses.reading import check_result
from nestfold.analyses.several import words as several
from nestfold.analyses.several.results import Results
from nestfold.drawing import Line, Place, Section, Standing, marks, phrases
from nestfold.report import summary
from nestfold.report.checklist import checklist_section
from nestfold.report.methods import methods_paragraphs
from nestfold.report.settings import settings_section
from nestfold.results import Record
from nestfold.wording import count_range, number

_METHODS = Section("Methods", standing=Standing.SILENT, items=["7", "11", "12a", "12e", "12g"])


class Tile(NamedTuple):
    anchor: str
    title: str
    figure: str
    unit: str = ""
    lines: Sequence[Line] = ()
    remark: str = ""


@dataclass(frozen=True, kw_only=True)
class Contents:
    title: str
    subtitle: str
    tiles: Sequence[Tile]
    scope: str  # what the first tile's figure is of
    worries: Sequence[str]
    details: Sequence[Line]
    checked: Sequence[str] = ()
    sections: Sequence[Section]
    methods: Sequence[Line]


Reportable: TypeAlias = Record | Validation | Results[Record]


def contents_of(result: Reportable) -> Contents:
    if isinstance(result, Results):
        return _of_several(result)
    if isinstance(result, Validation):
        return _of_validation(result)
    sections, lines = report_sections(result), summary.analysis_lines(result)
    warnings = summary.note_lines(result.notes.query("level == 'warning'"), 0, brief=True)
    worries = *summary.placed(lines, Place.WARNING), *summary.ledger_lines(result), *warnings
    return Contents(
        title=phrases.subject_words(result),
        subtitle=phrases.data_words(result),
        tiles=_tiles(result, summary.placed(lines, Place.ESTIMATE, on_page=True)),
        scope=phrases.scope_words(result),
        worries=[text for _, text in worries],
        details=summary.placed(lines, Place.SCORES, on_page=True),
        checked=[text for _, text in summary.placed(lines, Place.CHECKS, on_page=True)],
        sections=[
            checklist_section([*sections, _METHODS], external=False),
            settings_section(result),
            *sections,
        ],
        methods=methods_paragraphs(result, sections),
    )


def report_sections(result: Record) -> list[Section]:
    check_result(result, "A report is made from a result, not from")
    return [section for analysis in analyses_of(result) for section in analysis.sections(result)]


def _tiles(result: Record, under_estimate: Sequence[Line]) -> list[Tile]:
    info, found = result.info, gap(result)
    estimate = number(result.estimate), phrases.unit_words(result), under_estimate
    how = f"{marks.capitalised(phrases.aggregate_words(result))}."
    baseline = Tile("baseline", "Baseline", "", remark=phrases.baseline_words(result))
    if np.isfinite(result.baseline):
        source = f"From {info.baseline}, on the same folds."
        baseline = baseline._replace(figure=number(result.baseline), remark=source)
    flattery = Tile("gap", "Inner-outer gap", "", remark=found.headline)
    if np.isfinite(found.mean):
        scores = f"Tuning scored {number(found.mean_inner)}, and held-out rows "
        scores += f"{number(found.mean_outer)}. Positive means worse outside."
        flattery = flattery._replace(figure=signed(found.mean, found), remark=scores)
    return [Tile("estimate", f"Estimated {info.metric.label}", *estimate, how), baseline, flattery]


def _of_validation(found: Validation) -> Contents:
    sections, first = external.sections(found), found.metrics.iloc[0]
    tiles = [
        Tile(
            "estimate",
            f"External {first['label']}",
            number(first["estimate"]),
            phrases.unit_words(found.view),
            [("Interval", validation.interval_words(first))],
            f"{first['direction'].capitalize()} is better.",
        )
    ]
    if np.isfinite(first["baseline"]):
        tiles.append(
            Tile(
                "baseline",
                "Baseline",
                number(first["baseline"]),
                remark=f"From {found.view.info.baseline}.",
            )
        )
    if np.isfinite(first["nested"]):
        limits = phrases.span(first["nested_low"], first["nested_high"])
        remark = "Of the whole procedure, on the development data"
        remark += f"; 95% interval {limits}." if np.isfinite(first["nested_low"]) else "."
        tiles.append(Tile("nested", "Nested estimate", number(first["nested"]), remark=remark))
    return Contents(
        title=validation.title_words(found),
        subtitle=phrases.data_words(found.view),
        tiles=tiles,
        scope=validation.scope_words(found),
        worries=[text for _, text in validation.warning_lines(found)],
        details=validation.details(found),
        sections=[checklist_section([*sections, _METHODS], external=True), *sections],
        methods=external.methods_paragraphs(found, sections),
    )


def _of_several(results: Results[Record]) -> Contents:
    table, (name, first) = results.table, next(iter(results.items()))
    tiles = [Tile("outcomes", "Outcomes", f"{len(table):,}", remark="Each has its own selection.")]
    if table["p_value"].notna().any():
        count, remark = (table["p_holm"] <= several.LEVEL).sum(), "By Holm's method."
        tiles.append(
            Tile(
                "tests",
                f"With an adjusted p of {several.LEVEL} or less",
                f"{count:,}",
                remark=remark,
            )
        )
    lead = (
        f"We evaluated {len(table):,} outcomes, each by its own nested cross-validation on the "
        "rows "
        f"that had it. {several.tests_words(table)} What follows is for {name}; each outcome's own "
        "report has its numbers."
    )
    shown = [one for one in report_sections(first) if one.standing is Standing.FOLDED]
    return Contents(
        title=several.title(results),
        subtitle=f"{count_range(table['n_rows'])} rows, {first.info.n_features:,} predictors",
        tiles=tiles,
        scope=several.SCOPE,
        worries=list(several.worries(results, table)),
        details=[several.estimates(results, table, 6), *several.details(results, table)],
        sections=[*several.sections(results, table, results.metrics), settings_section(first)],
        methods=[("Outcomes", lead), *methods_paragraphs(first, shown)],
    )
