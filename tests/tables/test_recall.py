"""A new table inherits what training was told, where it does not speak for itself."""

import pytest

from tests.tables.refusals import refused


def test_the_order_of_dates(read, read_after):
    trained = read("x,y\n01/02/1970,1\n", numeric=("x",), date_order="dmy")
    assert read_after(trained, "x,y\n02/01/1970,1\n").X["x"].tolist() == [1]
    assert read_after(trained, "x,y\n02/01/1970,1\n01/13/1970,1\n").X["x"].tolist() == [31, 12]
    assert read_after(trained, "x,y\n02/01/1970,1\n", date_order="mdy").X["x"].tolist() == [31]
    with refused("--date-order"):
        read_after(read("x,y\n13/02/1970,1\n", numeric=("x",)), "x,y\n02/01/1970,1\n")


def test_the_decimal_mark_of_a_file_with_the_same_separator(read, read_after):
    trained = read("x;y\n1,234;1\n", decimal="comma")
    assert read_after(trained, "x;y\n2,345;1\n").X["x"].tolist() == [2.345]
    assert read_after(trained, "x;y\n2.5;1\n").X["x"].tolist() == [2.5]
    with refused("--decimal"):
        read_after(trained, "x,y\n2.345,1\n")


@pytest.mark.parametrize("saved_in", ["told", "utf-8", "utf-16"])
@pytest.mark.parametrize(
    ("told", "city"),
    [("cp1250", "Łódź"), ("cp1251", "Омск"), ("shift_jis", "東京"), ("gbk", "上海")],
)
def test_the_encoding(read, read_after, told, city, saved_in):
    text = f"x,y\n{city},1\nRome,2\n"
    trained = read(text.encode(told), encoding=told)
    assert read_after(trained, text.encode(saved_in.replace("told", told))).X["x"][0] == city


def test_an_unusual_separator(read, read_after):
    trained = read("x^y\n1^2\n", separator="^")
    for new in ("x^y\n3^4\n", "x,y\n3,4\n"):
        assert read_after(trained, new).X["x"].tolist() == [3]
