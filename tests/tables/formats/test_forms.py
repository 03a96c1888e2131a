"""Each way of saving a table gives the same result as its clean twin."""

import gzip
import io
import re
import unicodedata

import numpy as np
import pandas as pd
import pytest

from nestfold.errors import NestfoldError
from nestfold.tables.options import ReadOptions
from nestfold.tables.roles import Roles
from nestfold.tables.study import read_study_table
from tests.tables.refusals import refused

CLEAN = """\
site,visit,age,dose,sex,smoker,y
Zürich,2021-03-04,63,1234.5,male,True,yes
Köln,2021-03-15,41,-0.5,female,False,no
Zürich,2021-04-01,,2.125,female,True,no
Genève,2021-05-20,55,3.5,male,False,yes
"""
HEADER, *ROWS = CLEAN.splitlines()
ROLES = Roles("y", group="site", time="visit")
FRAME = pd.read_csv(io.StringIO(CLEAN), parse_dates=["visit"])
SEMICOLONS = CLEAN.replace(",", ";")
GERMAN = SEMICOLONS.replace(".", ",")


def lines(*parts):
    return "\n".join(parts) + "\n"


def dated(style):
    return FRAME.to_csv(index=False, date_format=style, sep=";")


FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": FRAME.to_csv(index=False, sep=" ", na_rep="NA"),
    "semicolons": SEMICOLONS,
    "decimal comma": GERMAN,
    "quoted decimal comma": FRAME.to_csv(index=False, decimal=","),
    "thousands comma": CLEAN.replace("1234.5", '"1,234.5"'),
    "thousands point": GERMAN.replace("1234", "1.234"),
    "thousands no-break space": GERMAN.replace("1234", "1\u202f234"),
    "thousands apostrophe": CLEAN.replace("1234", "1'234"),
    "currency": CLEAN.replace("1234.5", "$1234.5").replace("-0.5", "-$0.50"),
    "exponent": CLEAN.replace("1234.5", "1.2345E+03"),
    "unicode minus": CLEAN.replace("-0.5", "\u22120.5"),
    "gzip": gzip.compress(CLEAN.encode()),
    **{name: CLEAN.encode(name) for name in ["utf-8-sig", "utf-16", "utf-32", "cp1252"]},
    "separate accents": unicodedata.normalize("NFD", CLEAN),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "mac line ends": CLEAN.replace("\n", "\r"),
    "sep line": "sep=;\n" + GERMAN,
    "title": lines("Cohort, spring 2021", "", "Exported by:,lab", CLEAN),
    "padded title": lines("Cohort;;;;;;", ";;;;;;", GERMAN),
    "row of group names": lines("Where,When,Who,What,Who,Who,Outcome", CLEAN),
    "empty rows": lines("", HEADER, ROWS[0], ",,,,,,", "   ", *ROWS[1:], "", ",,,,,,"),
    "empty columns": lines(*(f",{line}," for line in [HEADER, *ROWS])),
    "named empty column": lines(HEADER + ",notes", *(row + ",NA" for row in ROWS)),
    "spare separator": lines(HEADER, *(row + "," for row in ROWS)),
    "stray spaces": CLEAN.replace(",", " , ").replace("male ", "male\xa0"),
    "all quoted": FRAME.to_csv(index=False, quoting=1),
    **{
        f"missing as {marker}": CLEAN.replace(",,", f",{marker},")
        for marker in ["NA", "?", "#N/A", "NaN", "n/a", ".", "NULL", "#DIV/0!"]
    },
    "row names from write.csv": FRAME.to_csv(quoting=2, date_format="%Y-%m-%d"),
    "row names from write.table": FRAME.to_csv(sep="\t", index_label=False),
    "row names saved twice": FRAME.to_csv(index_label="Unnamed: 0"),
    "role names in capitals": CLEAN.replace("site", "SITE").replace(",y\n", ",Y\n"),
    "truth in any case": CLEAN.replace("True", "TRUE", 1).replace("False", "false"),
    "repeated header row": lines(HEADER, *ROWS[:2], "\ufeff" + HEADER, *ROWS[2:]),
    "totals": lines(CLEAN, "Total,,159,1239.625,,,2", "Mean,,53,309.9,,,0.5", "SD,,9,5,,,0.5"),
    "footnotes": lines(CLEAN, "Source: registry, 2021", "* age was not recorded for one"),
    "row without a target": lines(CLEAN, ",soon,old,much,,,"),
    **{
        f"dates as {style}": dated(style)
        for style in [
            *["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%m/%d/%y", "%d-%b-%Y", "%d%b%Y"],
            *["%d %B %Y", "%b %d, %Y", "%Y-%m-%dT%H:%M:%SZ", "%a, %d %b %Y 12:00 AM"],
        ]
    },
}


def assert_clean(table):
    assert table.X.columns.tolist() == ["age", "dose", "sex", "smoker"]
    assert table.X.dtypes.tolist() == [float, float, object, object]
    np.testing.assert_array_equal(table.X["age"], [63, 41, np.nan, 55])
    assert table.X["dose"].tolist() == [1234.5, -0.5, 2.125, 3.5]
    assert table.X["sex"].tolist() == ["male", "female", "female", "male"]
    assert table.X["smoker"].tolist() == ["True", "False", "True", "False"]
    assert table.y.tolist() == ["yes", "no", "no", "yes"]
    assert table.groups.tolist() == ["Zürich", "Köln", "Zürich", "Genève"]
    np.testing.assert_array_equal(table.time, FRAME["visit"].to_numpy())


@pytest.mark.parametrize("form", FORMS)
def test_text_form(read, form):
    assert_clean(read(FORMS[form], ROLES))


def test_options_override_detection(read):
    text = lines("y^b^c^d^e^f^g", CLEAN.replace(",", "^")).encode("mac_roman")
    assert_clean(read(text, ROLES, separator="^", header_row=2, encoding="mac_roman"))


@pytest.mark.parametrize("label", ["é", "µg/l ±5 °C", "Müller", "€ “x” ™", "ÀÉÎÕÜß÷", "€x"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("before", [0, 3000])
def test_a_few_special_letters_anywhere_survive(read, label, encoding, before):
    text = "x,y\n" + "a,1\n" * before + f"{label},0\n" + "b,1\n" * (before // 7 + 1)
    assert read(text.encode(encoding)).X["x"][before] == label


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("site", ["Bern", "Łódź", "Москва", "北京"])
def test_utf_16_without_its_mark_is_refused_with_the_flag_that_reads_it(read, encoding, site):
    data = f"site,y\n{site},1\nRome,2\n".encode(encoding)
    with refused(f"--encoding {encoding}"):
        read(data)
    assert read(data, encoding=encoding).X["site"].tolist() == [site, "Rome"]


def test_zero_bytes_never_join_the_digits_around_them(read):
    with refused("zero bytes"):
        read(b"x,y\n1\0\0\x002,1\n3,2\n", encoding="utf-8")


def test_an_accent_may_follow_the_byte_order_mark(read):
    assert read("âge,y\n1,2\n".encode("utf-8-sig")).X.columns.tolist() == ["âge"]


def test_notices_say_what_was_read_and_lines_point_into_the_file(read):
    table = read('Title\n\n,x,note,Y\na,1,"two\nlines",5\nb,2,c,\n\nc,3,d,7\nTotal,6,,12\n')
    assert table.lines.tolist() == [4, 8]
    assert table.ids.tolist() == ["a", "c"]
    assert table.roles == Roles("Y")
    assert table.notices == (
        "Read 2 rows and 2 predictors, with target 'Y'.",
        "Read 1 predictor as categories: 'note'.",
        "Skipped line 1 of table.csv, above the column names.",
        "Skipped line 7 of table.csv, as empty.",
        "Skipped line 9 of table.csv, as totals or notes below the table.",
        "Dropped 1 row with no 'Y': line 6.",
        "Set aside 'column 1' as row names.",
    )


def excel_rows():
    return [list(FRAME), *FRAME.astype(object).where(FRAME.notna(), None).to_numpy().tolist()]


def test_excel_with_title_margin_error_cell_and_number_as_text(workbook):
    rows = excel_rows()
    rows[3][2], rows[4][3] = "#N/A", " 3,5"
    path = workbook({"Data": [["Cohort"], [], *([None, *row] for row in rows), [None, "end"]]})
    table = read_study_table(path, ROLES)
    assert_clean(table)
    assert table.lines.tolist() == [4, 5, 6, 7]


def test_the_only_sheet_with_the_target_is_chosen(workbook):
    table = read_study_table(workbook({"About": [["Hello"]], "Data": excel_rows()}), ROLES)
    assert_clean(table)
    assert any("sheet 'Data'" in notice for notice in table.notices)


def test_rival_sheets_need_a_choice(workbook):
    path = workbook({"Old": excel_rows()[:3], "New": excel_rows()})
    with refused(r"'Old', 'New'.\n.*--sheet"):
        read_study_table(path, ROLES)
    with refused("Did you mean 'New'"):
        read_study_table(path, ROLES, ReadOptions(sheet="Neww"))
    for sheet in ["new", "2"]:
        assert_clean(read_study_table(path, ROLES, ReadOptions(sheet=sheet)))


def test_a_cell_merged_down_belongs_to_each_row(workbook):
    rows = [["x", "y"], [1, "case"], [2, None], [3, "control"]]
    path = workbook({"Data": rows}, lambda book: book["Data"].merge_cells("B2:B3"))
    assert read_study_table(path, Roles("y")).y.tolist() == ["case", "case", "control"]


@pytest.mark.parametrize(
    "frame",
    [FRAME, FRAME.set_axis(list("abcd")), FRAME.astype({"sex": "category", "age": "Int64"})],
)
def test_parquet(read, frame):
    pytest.importorskip("pyarrow")
    table = read(frame.to_parquet(), ROLES)
    assert_clean(table)
    assert table.lines.tolist() == [1, 2, 3, 4]


DAMAGED = {
    "is empty": "",
    "no rows below": HEADER,
    "Line 5 of table.csv, which starts with 'Genève', has 4 fields": CLEAN[:-17],
    "Line 5 of table.csv, which starts with 'Gen', has 1 fields": lines(HEADER, *ROWS[:3], "Gen"),
    "Line 3 of table.csv, which starts with 'Köln', has 8 fields": CLEAN.replace("-0.5", "-0,5"),
    "Line 2 of table.csv, which starts with '1', has 4": "a,b,y\n1,2,5,0\n2,3,5,1\n",
    "Line 5 of table.csv opens a quotation": CLEAN[:-4] + '"ye',
    "Line 3 of table.csv opens a quotation": CLEAN.replace("female", '"'),
    "Columns 3 and 4 of table.csv are both named 'age'": CLEAN.replace("dose", "age "),
    "Line 6 of table.csv holds the sums": CLEAN + "All,2021-06-01,159,1239.625,male,True,no",
    "Line 3 of table.csv looks like a summary": lines(HEADER, ROWS[0], "Total,,1,2,,,", *ROWS[1:]),
    "row of units": lines(HEADER, "-,-,years,mg,-,-,-", *ROWS),
    "damaged or cut short": gzip.compress(CLEAN.encode())[:-20],
    "Cannot open table.csv as a workbook": b"PK\x03\x04 and no more",
    "--encoding": b"a,y\n\x81\x8d\x00\xd8\x00\xd8\xd8\x00\xd8\x00\x90",
}


@pytest.mark.parametrize("message", DAMAGED)
def test_damage_is_named(read, message):
    with refused(re.escape(message)):
        read(DAMAGED[message], ROLES if message.startswith("row") else None)


def test_labels_like_those_of_a_totals_row_can_be_data(read):
    assert len(read("resection,x,y\ntotal,1,0\npartial,2,1\ntotal,5,1\n").y) == 3
    assert len(read("resection,x,y\nnone,1,no\npartial,2,no\ntotal,5,yes\n").y) == 3
    assert len(read("y,x,z\nPD,1,0\nCR,2,1\nSD,5,1\n").y) == 3


def test_an_absent_file_is_named(tmp_path):
    with refused(r"Cannot open .*nowhere\.csv"):
        read_study_table(tmp_path / "nowhere.csv", ROLES)


def test_random_damage_gives_a_table_or_a_message(read):
    rng = np.random.default_rng(0)
    forms = [form for form in FORMS.values() if isinstance(form, str)]
    outcomes = set()
    for _ in range(400):
        text = list(forms[rng.integers(len(forms))])
        for place in rng.integers(len(text), size=3):
            text[place] = rng.choice([*',;"\n\t .-09e%', ""])
        try:
            table = read("".join(text), ROLES)
            assert len(table.X) == len(table.y) == len(table.groups) == len(table.lines)
            outcomes.add("table")
        except NestfoldError:
            outcomes.add("message")
    assert outcomes == {"table", "message"}
