"""One offline page for a result."""

import re
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from nestfold.analyses.catalogue import analyses_of
from nestfold.analyses.reading import check_result
from nestfold.drawing import Chart, Place, Section, phrases
from nestfold.drawing.parts import Bullets
from nestfold.drawing.rendering import as_svg
from nestfold.errors import NestfoldError
from nestfold.paths import expanded
from nestfold.report import summary
from nestfold.report.methods import methods_paragraph
from nestfold.results import Record
from nestfold.store.files import write_whole
from nestfold.wording import number, printable

_ROWS_SHOWN = 30
_NUMBER = re.compile(r"[-+]?[\d,.]+(e[-+]\d+)?%?|\N{EN DASH}|undefined|")


def write_report(result: Record, path: str | PathLike[str]) -> Path:
    """Write a result as one HTML page that needs no network, and give its path.

    Parameters
    ----------
    result : Result
        From `evaluate` or `load`.
    path : path
        The file to write, or to replace. Missing folders are made.
    """
    path = expanded(path)
    if path.is_dir():
        raise NestfoldError(
            f"{path} is a folder.", f"Name the file to write, such as {path / 'report.html'}."
        )
    if path.suffix.lower() not in (".html", ".htm") and path.is_file() and path.stat().st_size:
        raise NestfoldError(f"{path} exists, and is not a page.", "End the name in .html.")
    sections = report_sections(result)
    page = render_page(result, sections, {c.name: as_svg(c) for c in charts_of(sections)})
    write_whole({path: page.encode()})
    return path


def report_sections(result: Record) -> list[Section]:
    check_result(result, "A report is made from a result, not from")
    return [section for analysis in analyses_of(result) for section in analysis.sections(result)]


def charts_of(sections: Sequence[Section]) -> list[Chart]:
    return [chart for section in sections for chart in section.charts]


def render_page(result: Record, sections: Sequence[Section], svgs: Mapping[str, str]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("nestfold.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {"number": number, "cells": _cells}
    environment.tests |= {"bullets": lambda one: isinstance(one, Bullets), "nan": pd.isna}
    return environment.get_template("page.html").render(
        **_first_screen(result),
        sections=[one for one in sections if one.paragraphs or one.charts or one.tables],
        svgs={name: svg[svg.index("<svg") :] for name, svg in svgs.items()},
        figure_numbers={name: place for place, name in enumerate(svgs, 1)},
        methods=methods_paragraph(result, [section.methods for section in sections]),
    )


def _first_screen(result: Record) -> dict[str, Any]:
    warnings = summary.note_lines(result.notes.query("level == 'warning'"), 0, brief=True)
    lines = summary.analysis_lines(result)
    return {
        "result": result,
        "info": result.info,
        "phrases": phrases,
        "under_estimate": summary.placed(lines, Place.ESTIMATE, on_page=True),
        "worries": [text for _, text in (*summary.ledger_lines(result), *warnings)],
        "checked": summary.placed(lines, Place.CHECKS, on_page=True),
        "details": summary.placed(lines, *summary.DETAILS, on_page=True),
    }


def _cells(table: pd.DataFrame) -> dict[str, Any]:
    """The top of a table as text, with each column's numbers at one precision."""
    top = table.head(_ROWS_SHOWN)
    columns = [_as_text(column) for _, column in top.items()]
    return {
        "headings": [str(name) for name in top.columns],
        "numeric": [all(map(_NUMBER.fullmatch, column)) for column in columns],
        "rows": list(zip(*columns, strict=True)),
        "more": len(table) - len(top),
    }


def _as_text(column: pd.Series) -> list[str]:
    def shown(value: Any) -> str:
        if column.dtype.kind == "f":
            return number(value, like=size)
        return f"{value:,}" if column.dtype.kind in "iu" else str(value)

    size = float(column.abs().max()) if column.dtype.kind == "f" else 0.0
    return ["\N{EN DASH}" if pd.isna(value) else shown(value) for value in column]
