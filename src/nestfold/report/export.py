"""The report's figures and a result's tables, for Python and as files."""

from os import PathLike
from pathlib import Path

from nestfold.drawing.rendering import Drawing
from nestfold.drawing.side_by_side import forms_of
from nestfold.errors import Option
from nestfold.paths import expanded
from nestfold.report.page import charts_of, render_page, report_sections
from nestfold.results import Record
from nestfold.store.files import write_whole
from nestfold.tables.writing import as_csv


def figures(result: Record) -> dict[str, Drawing]:
    """The figures of a result's report, by name.

    Each has `figure` (matplotlib's), `table` (the numbers behind it), `caption` and `save(path)`.
    """
    return {chart.name: Drawing(chart) for chart in charts_of(report_sections(result))}


def write_outputs(result: Record, folder: str | PathLike[str], cores: int = 1) -> Path:
    """Write report.html, figures/ and tables/ into a folder. Gives the path of the page."""
    folder, sections = expanded(folder), report_sections(result)
    files = {folder / "tables" / f"{n}.csv": as_csv(result.table(n)) for n in result.table_names}
    charts = list(charts_of(sections))
    forms = forms_of(charts, cores)
    for name in (chart.name for chart in charts):
        files |= {folder / "figures" / f"{name}.{kind}": own for kind, own in forms[name].items()}
    svgs = {chart.name: forms[chart.name]["svg"].decode() for chart in charts}
    page = folder / "report.html"
    files[page] = render_page(result, sections, svgs).encode()
    again = (
        f'run nestfold report "{folder}". With ',
        Option("out"),
        " it writes the page elsewhere.",
    )
    write_whole(files, then=again)
    return page
