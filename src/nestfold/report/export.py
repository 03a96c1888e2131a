"""The report's figures and a result's tables, for Python and as files."""

from os import PathLike
from pathlib import Path

from nestfold.drawing.rendering import Drawing, save_all_forms
from nestfold.paths import expanded
from nestfold.report.page import charts_of, render_page, report_sections
from nestfold.results import Record
from nestfold.tables.writing import write_csv


def figures(result: Record) -> dict[str, Drawing]:
    """The figures of a result's report, by name.

    Each has `figure` (matplotlib's), `table` (the numbers behind it), `caption` and `save(path)`.
    """
    return {chart.name: Drawing(chart) for chart in charts_of(report_sections(result))}


def write_outputs(result: Record, folder: str | PathLike[str]) -> Path:
    """Write report.html, figures/ and tables/ into a folder. Gives the path of the page."""
    folder, sections = expanded(folder), report_sections(result)
    (folder / "tables").mkdir(parents=True, exist_ok=True)
    for name in result.table_names:
        write_csv(result.table(name), folder / "tables" / f"{name}.csv")
    svgs = {chart.name: save_all_forms(chart, folder / "figures") for chart in charts_of(sections)}
    page = folder / "report.html"
    page.write_text(render_page(result, sections, svgs), encoding="utf-8")
    return page
