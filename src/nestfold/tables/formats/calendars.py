"""SPSS, Stata and SAS store dates and durations as counts, and tell them by a display format."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal, TypeAlias

from nestfold.tables.formats.typed import as_cell

Step: TypeAlias = Literal["milliseconds", "seconds", "days", "weeks", "months"]


@dataclass(frozen=True)
class Unit:
    step: Step
    size: int = 1
    is_duration: bool = False


@dataclass(frozen=True, eq=False)
class Calendar:
    maker: str  # with its article
    origin: datetime
    units: dict[str, Unit]  # by a pattern for the format, of which the first to fit counts

    def unit_of(self, form: str) -> Unit | None:
        fitting = (unit for p, unit in self.units.items() if re.fullmatch(rf"(?:{p})[\d.]*", form))
        return next(fitting, None)


SPSS = Calendar(
    "an SPSS",
    datetime(1582, 10, 14),
    {
        "[DM]?TIME": Unit("seconds", is_duration=True),
        "[AEJS]?DATE|DATETIME|YMDHMS|QYR|MOYR|WKYR": Unit("seconds"),
    },
)
STATA = Calendar(
    "a Stata",
    datetime(1960, 1, 1),
    {
        "%-?t[cC][HhMmSs:._aApP]+": Unit("milliseconds", is_duration=True),
        "%-?t[cC].*": Unit("milliseconds"),
        "%-?t?d.*": Unit("days"),
        "%-?tw.*": Unit("weeks"),
        "%-?tm.*": Unit("months"),
        "%-?tq.*": Unit("months", 3),
        "%-?th.*": Unit("months", 6),
    },
)
SAS = Calendar(
    "a SAS",
    datetime(1960, 1, 1),
    {
        "(?i:TIME(AMPM)?|HHMM|MMSS|HOUR|TOD|NLTIME?|[BEIS]+8601(T[MZ]|LZ))": Unit(
            "seconds", is_duration=True
        ),
        "(?i:DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|NLDATM[A-Z]*|EURDFDT"
        "|[BEIS]+8601D[NTXZ])": Unit("seconds"),
        "(?i:DATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|MONYY|YYMON|YEAR|JULIAN"
        "|(WEEK|WORD)DAT[EX]|NLDATE[A-Z]*|EURDF(DD|DE|MY|WDX|WKX)|[BEIS]+8601DA)": Unit("days"),
    },
)


def as_moments(counts: list[float | None], calendar: Calendar, unit: Unit) -> list[object]:
    def moment(count: float) -> datetime | timedelta:
        origin = calendar.origin
        if unit.step == "months":
            years, month = divmod(int(count) * unit.size, 12)
            return datetime(origin.year + years, month + 1, 1)
        if unit.step == "weeks":  # each of Stata's years has 52, from the first of January
            years, week = divmod(int(count), 52)
            return datetime(origin.year + years, 1, 1) + timedelta(weeks=week)
        span = timedelta(**{str(unit.step): count})
        return span if unit.is_duration else origin + span

    cells = ("" if count is None else as_cell(moment(count)) for count in counts)
    return [cell if unit.is_duration else str(cell).removesuffix(" 00:00:00") for cell in cells]
