"""The report's figures and a result's tables, for Python and as files."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import pandas as pd

from nestfold.analyses.external.validation import Validation
from nestfold.analyses.several.results import Results
from nestfold.drawing.rendering import Drawing
from nestfold.drawing.side_by_side import forms_of
from nestfold.errors import Message, Option
from nestfold.paths import expanded
from nestfold.report.contents import Reportable, contents_of
from nestfold.report.page import charts_of, render_page
from nestfold.results import Record
from nestfold.store.files import write_whole
from nestfold.store.model_file import PICKLE
from nestfold.tables.writing import as_csv


def figures(result: Reportable) -> dict[str, Drawing]:
    """The figures of a result's report, or of a validation's, by name.

    Each has `figure` (matplotlib's), `table` (the numbers behind it), `caption` and `save(path)`.
    """
    return {chart.name: Drawing(chart) for chart in charts_of(contents_of(result).sections)}


def write_outputs(result: Reportable, folder: str | PathLike[str], cores: int = 1) -> Path:
    """Write report.html, figures/ and tables/ into a folder. Gives the path of the page."""
    folder = expanded(folder)
    again = (
        f'run nestfold report "{folder}". With ',
        Option("out"),
        " it writes the page elsewhere.",
    )
    write_with_files(result, page := folder / "report.html", folder, cores, again)
    return page


def write_with_files(
    result: Reportable, page: Path, folder: Path, cores: int, again: Message
) -> list[Path]:
    """The page, with figures/ and tables/ in a folder. Gives the other files that those hold.

    `again` says how to retry.
    """
    contents = contents_of(result)
    files = {folder / "tables" / f"{name}.csv": as_csv(own) for name, own in _tables(result)}
    charts = charts_of(contents.sections)
    forms = forms_of(charts, cores)
    for name in (chart.name for chart in charts):
        files |= {folder / "figures" / f"{name}.{kind}": own for kind, own in forms[name].items()}
    svgs = {chart.name: forms[chart.name]["svg"].decode() for chart in charts}
    files[page] = render_page(contents, svgs).encode()
    write_whole(files, then=again)
    return sorted({*folder.glob("figures/[!.]*"), *folder.glob("tables/[!.]*")} - files.keys())


def _tables(result: Reportable) -> Iterable[tuple[str, pd.DataFrame]]:
    if isinstance(result, Results):
        return {"outcomes": result.table, "metrics": result.metrics}.items()
    record = result.view if isinstance(result, Validation) else result
    return ((name, _to_write(result.table(name), record)) for name in result.table_names)


def _to_write(table: pd.DataFrame, record: Record) -> pd.DataFrame:
    """A table of rows ends in each one's id and group, so that no column of a release moves."""
    table = table.drop(columns=PICKLE, errors="ignore")
    if "row" not in table:
        return table
    known = record.table("rows").set_index("row").filter(["id", "group"])
    return table.join(known.drop(columns=table.columns, errors="ignore"), on="row")
