"""ARFF, the format of Weka and OpenML."""

import re
from collections.abc import Iterator
from datetime import datetime

# liac-arff, in the copy that scikit-learn keeps up. SciPy's reader takes no sparse or string data.
from sklearn.externals import _arff as arff

from nestfold.errors import NestfoldError
from nestfold.tables.cells.coding import Coding
from nestfold.tables.cells.raw import Sheet, Source
from nestfold.tables.formats.typed import Variable, as_cell, typed_sheet
from nestfold.tables.limits import check_shape
from nestfold.tables.options import Reading

_START = re.compile(r"(?:\s|%.*)*+@relation\s", re.IGNORECASE)
_QUOTED = r"'(?:\\.|[^'\\])*'" + r'|"(?:\\.|[^"\\])*"'
_ATTRIBUTE = re.compile(
    rf"""@attribute\s+(?P<name>{_QUOTED}|[^\s{{]+)\s*
    (?:(?P<values>\{{.*\}})|(?P<kind>[a-z]+)\s*(?P<detail>[^%]*))""",
    re.IGNORECASE | re.VERBOSE,
)
# Java's fields of a date. With any other, the text is read as in a CSV file.
_DATE_FIELDS = {"yyyy": "%Y", "yy": "%y", "MM": "%m", "M": "%m", "dd": "%d", "d": "%d"}
_DATE_FIELDS |= {"HH": "%H", "H": "%H", "mm": "%M", "ss": "%S", "SSS": "%f"}
_DATE_PART = re.compile(r"'([^']*)'|([A-Za-z])\2*")
# Weka also takes tabs between values, spaces before a comma, and a remark or a comma at the end.
_LOOSE = re.compile(rf"({_QUOTED})|(?:\s*+,)?(?:\s++%.*|$)|(\s*+,\s*+| *+\t\s*+)")
_FAULTS = {
    arff.BadNominalValue: "has a value that its attribute does not list",
    arff.BadNumericalValue: "has text where its attribute is numeric",
    arff.BadDataFormat: "does not have one value for each attribute",
    arff.BadAttributeType: "declares a type other than numeric, nominal, string or date",
}


def is_arff(text: str) -> bool:
    return bool(_START.match(text))


class _Lines:
    """Feeds the reader, which knows no dates, rounds integers down and wants plain spaces."""

    def __init__(self, text: str) -> None:
        self.text, self.number = text, 0
        self.names: list[str] = []
        self.details: list[str | None] = []  # the format of each attribute that is a date

    def __iter__(self) -> Iterator[str]:
        for line in map(str.strip, self.text.split("\n")):
            self.number += 1
            if line[:9].lower() == "@relation":
                line = "@relation table"
            elif found := _ATTRIBUTE.match(line):
                kind = (found["kind"] or "").lower()
                self.details.append(found["detail"].strip() if kind == "date" else None)
                kind = {"integer": "numeric", "date": "string"}.get(kind, kind)
                line = f"@attribute a{len(self.details)} {found['values'] or kind}"
                self.names.append(re.sub(r"\\(.)", r"\1", _unquoted(found["name"])))
            yield _tidied(line) if re.search(r"\s[,%]|\t|,$", line) else line


def _tidied(line: str) -> str:
    sparse = line.startswith("{")  # where a tab may part an index from its value

    def plain(found: re.Match[str]) -> str:
        return found[1] or ("" if not found[2] else " " if sparse and "," not in found[2] else ",")

    return _LOOSE.sub(plain, line)


def read_arff(text: str, name: str, reading: Reading) -> Sheet:
    source, lines = Source(name, decimal_point=True), _Lines(text)
    rows: dict[int, list[object]] = {}
    try:
        content = arff.load(lines, return_type=arff.DENSE_GEN)
        attributes = content["attributes"]
        check_shape(name, text.rstrip().count("\n") + 1 - lines.number, len(attributes))
        for row in content["data"]:
            rows[lines.number] = row
    except NestfoldError:
        raise
    except (arff.ArffException, ValueError) as error:
        problem = _FAULTS.get(type(error), "is not valid ARFF, or gives its row a weight")
        raise NestfoldError(
            f"{source.at(lines.number)} {problem}.",
            "Correct it, with quotes round any value that has spaces, or save the table as CSV.",
        ) from error
    variables = []
    for place, (title, (_, kind)) in enumerate(zip(lines.names, attributes, strict=True)):
        cells, form = [as_cell(row[place]) for row in rows.values()], lines.details[place]
        if form and (pattern := _date_pattern(_unquoted(form))):
            cells = [
                cell and _date(str(cell), pattern, form, source.at(line))
                for line, cell in zip(rows, cells, strict=True)
            ]
        coding = Coding(categories=isinstance(kind, list))
        variables.append(Variable(title, cells, coding, kind == "STRING" and form is None))
    return typed_sheet(source, variables, list(rows))


def _unquoted(text: str) -> str:
    return text[1:-1] if text[0] in "'\"" else text


def _date_pattern(java: str) -> str | None:
    try:
        return _DATE_PART.sub(lambda part: _DATE_FIELDS[part[0]] if part[2] else part[1], java)
    except KeyError:
        return None


def _date(text: str, pattern: str, form: str, place: str) -> str:
    try:
        return str(datetime.strptime(text, pattern))
    except (ValueError, re.error):
        raise NestfoldError(
            f"{place} has {text[:60]!r}, which is no date of the form {form}.",
            "Correct it, or the form that its attribute declares.",
        ) from None
