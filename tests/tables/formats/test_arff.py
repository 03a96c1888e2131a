import gzip

import numpy as np
import pytest

from nestfold.tables.roles import Roles
from tests.tables.refusals import refused

HEAD = """\
% A trial
@relation trial
@attribute 'body mass' numeric
@attribute arm {0,1,2}
@attribute site string
@attribute y {no,'yes, é'}
@data
"""
ROWS = "1.5,0,a,no\n?,2,'b c','yes, é'\n% a remark\n0,1,?,no\n"
FORMS = {
    "plain": HEAD + ROWS,
    "sparse": HEAD + "{0 1.5,2 a}\n{0 ?, 1 2, 2 'b c', 3 'yes, é'}\n{1 1,2 ?}\n",
    "tabs and capitals": HEAD.replace("@attribute ", "@ATTRIBUTE\t").replace("n t", "n\tt") + ROWS,
    "integer": HEAD.replace("numeric", "integer [0, 9] % as measured") + ROWS,
    "spaces": HEAD.replace(" {0,1,2}", "{ 0 , 1 , 2 }") + ROWS.replace(",0,", " ,\t0 , "),
    "tabs": HEAD + ROWS.replace("1.5,0,a,", "1.5\t0 \ta,\t"),
    "sparse with tabs": HEAD + "{0\t1.5,\t2 a}\n{0 ?,1 2,2 'b c',3 'yes, é'} % odd\n{1 1,2 ?}\n",
    "line ends": HEAD + ROWS.replace("a,no", "a,no, % it's odd").replace("é'", "é',"),
    "double quotes": (HEAD + ROWS).replace("'", '"'),
    "windows": (HEAD + ROWS).replace("\n", "\r\n").encode("cp1252"),
    "utf-16": (HEAD + ROWS).encode("utf-16"),
    "gzip": gzip.compress((HEAD + ROWS).encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_form_of_arff(read, form):
    table = read(FORMS[form])
    expected = {"body mass": [1.5, np.nan, 0], "arm": ["0", "2", "1"], "site": ["a", "b c", np.nan]}
    np.testing.assert_equal(table.X.to_dict("list"), expected)
    assert table.y.tolist() == ["no", "yes, é", "no"]


def test_rows_lead_back_to_their_lines(read):
    assert read(HEAD + ROWS).lines.tolist() == [8, 9, 11]


@pytest.mark.parametrize(
    ("form", "value"),
    [
        ("", "2024-02-01T00:00:00"),
        ('"dd/MM/yyyy"', "01/02/2024"),
        ("'MM/dd/yy HH:mm'", "'02/01/24 00:00'"),
        ("\"yyyy-MM-dd'T'HH:mm:ssZ\"", "2024-02-01T01:00:00+0100"),
    ],
)
def test_a_date_follows_its_declared_form(read, form, value):
    text = f"@relation r\n@attribute t date {form}\n@attribute x real\n@attribute y real\n@data\n"
    assert read(f"{text}{value},1,2", Roles("y", time="t")).time[0] == np.datetime64("2024-02-01")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + "1,3,a,no", "Line 8 .* does not list"),
        (HEAD + ROWS + "5%,1,a", "Line 12 .* one value for each"),
        (HEAD + "1,1,a,no,7", "Line 8 .* one value for each"),
        (HEAD + "low,1,a,no", "Line 8 .* is numeric"),
        (HEAD + "1,1,a,no,{5}", "Line 8 .* a weight"),
        (HEAD + "1,1,a,no\ninf,1,a,no", "Line 9 .*'body mass', which is infinite"),
        (HEAD.replace("string", "relational"), "Line 5 .* a type other"),
        (HEAD.replace("site", "arm") + ROWS, "both named 'arm'"),
        (HEAD.replace("string", "date yyyy") + ROWS, "Line 8 .* no date of the form yyyy"),
        (HEAD, "no rows"),
    ],
)
def test_a_fault_is_placed(read, text, message):
    with refused(message):
        read(text)


def test_a_declared_category_called_na_is_not_missing(read):
    text = "@relation r\n@attribute alley {NA,Paved}\n@attribute y {NA,Europe}\n@data\n"
    table = read(text + "NA,NA\nPaved,Europe\n?,Europe\nPaved,?\n")
    np.testing.assert_equal(table.X["alley"].tolist(), ["NA", "Paved", np.nan])
    assert table.y.tolist() == ["NA", "Europe", "Europe"]


def test_a_named_encoding_leaves_no_byte_order_mark(read):
    assert len(read((HEAD + ROWS).encode("utf-8-sig"), encoding="utf-8").X) == 3
