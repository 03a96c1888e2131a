import json

import pytest

from nestfold.tables.new import read_new_table
from nestfold.tables.options import ReadOptions
from nestfold.tables.roles import Roles
from nestfold.tables.study import read_study_table


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(save):
    """Read text or bytes as a study table, by default with the target y."""

    def read(content, roles=None, **options):
        return read_study_table(save(content), roles or Roles("y"), ReadOptions(**options))

    return read


@pytest.fixture
def read_after(save):
    """Read text or bytes to predict for, from what a run directory keeps of a training table."""

    def read_after(trained, content, **options):
        schema, path = json.loads(json.dumps(trained.schema)), save(content, "new.csv")
        return read_new_table(path, schema, trained.roles, ReadOptions(**options))

    return read_after


@pytest.fixture
def column(read):
    """Read values as the column x, between bars and beside a plain target."""

    def column(values, roles=None, **options):
        rows = [f"{value}|{row}|{row % 2}" for row, value in enumerate(values)]
        return read("\n".join(["x|z|y", *rows]), roles, **options)

    return column


@pytest.fixture
def workbook(tmp_path):
    openpyxl = pytest.importorskip("openpyxl")

    def workbook(sheets, edit=None):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        if edit:
            edit(book)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return workbook
