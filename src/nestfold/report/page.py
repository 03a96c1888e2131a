"""One offline page for a result, or for an external validation."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from nestfold.drawing import Chart, Section, Standing
from nestfold.drawing.parts import Bullets
from nestfold.drawing.rendering import as_svg
from nestfold.errors import NestfoldError
from nestfold.paths import expanded
from nestfold.report.contents import Contents, Reportable, contents_of
from nestfold.store.files import write_whole
from nestfold.wording import number, printable

_ROWS_SHOWN = 80
_WORDY, _BESIDE_A_FIGURE = 60, 62  # letters, of a cell and of a table
_NUMBER = re.compile(
    r"[-+<]?[\d,.]+(e[-+]\d+)?%?( \(.*\)| to .*)?|\N{EN DASH}|undefined|reference|"
)


def write_report(result: Reportable, path: str | PathLike[str]) -> Path:
    """Write a result as one HTML page that needs no network, and give its path.

    Parameters
    ----------
    result : Result, Results or Validation
        From `evaluate`, `evaluate_each`, `load` or `validate`.
    path : path
        The file to write, or to replace. Missing folders are made.
    """
    path = expanded(path)
    check_page(path)
    contents = contents_of(result)
    charts = charts_of([one for one in contents.sections if one.standing is not Standing.SILENT])
    write_whole({path: render_page(contents, {c.name: as_svg(c) for c in charts}).encode()})
    return path


def check_page(path: Path) -> None:
    if path.is_dir():
        raise NestfoldError(
            f"{path} is a folder.", f"Name the file to write, such as {path / 'report.html'}."
        )
    if path.suffix.lower() not in (".html", ".htm") and path.is_file() and path.stat().st_size:
        raise NestfoldError(f"{path} exists, and is not a page.", "End the name in .html.")


def charts_of(sections: Sequence[Section]) -> list[Chart]:
    return [chart for section in sections for chart in section.charts]


def render_page(contents: Contents, svgs: Mapping[str, str]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("nestfold.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters["cells"] = _cells
    environment.tests["bullets"] = lambda one: isinstance(one, Bullets)
    questions, folded = laid_out(contents.sections)
    return environment.get_template("page.html").render(
        page=contents,
        questions=questions,
        folded=folded,
        svgs={name: svg[svg.index("<svg") :] for name, svg in svgs.items()},
    )


def laid_out(sections: Sequence[Section]) -> tuple[list[Section], list[Section]]:
    """The questions, each with one figure and one table, and all that is folded away."""
    questions = list(_questions(sections))
    shown = [
        replace(one, charts=one.charts[:1], tables=dict([*one.tables.items()][:1]))
        for one in questions
    ]
    further = [
        Section(f"More on: {one.title}", (), one.charts[1:], dict([*one.tables.items()][1:]))
        for one in questions
    ]
    folded = [*further, *(one for one in sections if one.standing is Standing.FOLDED)]
    return [*filter(_says_something, shown)], [*filter(_says_something, folded)]


def _questions(sections: Sequence[Section]) -> Iterator[Section]:
    last = None
    for one in sections:
        if last and one.standing is Standing.SEQUEL:
            prose, charts = [*last.paragraphs, *one.paragraphs], [*last.charts, *one.charts]
            last = replace(
                last, paragraphs=prose, charts=charts, tables={**last.tables, **one.tables}
            )
        elif one.standing is Standing.QUESTION:
            yield from filter(None, [last])
            last = one
    yield from filter(None, [last])


def _says_something(section: Section) -> bool:
    return bool(section.paragraphs or section.charts or section.tables)


def _cells(table: pd.DataFrame) -> dict[str, Any]:
    """The top of a table as text, with each column's numbers at one precision."""
    top = table.head(_ROWS_SHOWN)
    columns = [_as_text(column) for _, column in top.items()]
    return {
        "headings": [str(name) for name in top.columns],
        "numeric": [all(map(_NUMBER.fullmatch, column)) for column in columns],
        "wordy": any(len(cell) > _WORDY for column in columns for cell in column),
        "wide": _width(top, columns) > _BESIDE_A_FIGURE,
        "rows": list(zip(*columns, strict=True)),
        "more": len(table) - len(top),
    }


def _width(table: pd.DataFrame, columns: Sequence[Sequence[str]]) -> int:
    """In letters, with headings wrapped at each word."""
    words = ([*str(heading).split(), *cells] for heading, cells in zip(table, columns, strict=True))
    return sum(3 + max(map(len, own), default=0) for own in words)


def _as_text(column: pd.Series) -> list[str]:
    def shown(value: Any) -> str:
        if column.dtype.kind == "f":
            return number(value, like=size)
        return f"{value:,}" if column.dtype.kind in "iu" else str(value)

    size = float(column.abs().max()) if column.dtype.kind == "f" else 0.0
    return ["\N{EN DASH}" if pd.isna(value) else shown(value) for value in column]
