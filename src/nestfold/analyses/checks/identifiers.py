"""A predictor that names rows."""

from nestfold.analyses.checks.evidence import FEWEST_ROWS, Evidence
from nestfold.analyses.checks.finding import Finding, noted, passed, unchecked
from nestfold.errors import listing

_MOSTLY_DISTINCT = 0.6


def check(evidence: Evidence) -> Finding:
    if evidence.data.n_rows < FEWEST_ROWS:
        return unchecked(f"With fewer than {FEWEST_ROWS} rows, an id looks like any other column.")
    names = [evidence.columns.name(place) for place in evidence.ids if evidence.used[place]]
    found = []
    if names:
        looks = "looks like an id" if len(names) == 1 else "look like ids"
        found.append(
            f"{listing(names, 4)} {looks}, with a different value in all or nearly all rows. An id "
            "can give away the order or source of rows, and tells nothing about new ones. Drop it."
        )
    if texts := _free_text(evidence):
        found.append(
            f"{listing(texts, 4)} {'looks' if len(texts) == 1 else 'look'} like names or free "
            "text, with fewer than two rows to a value. As categories, such values tell little "
            "about new rows."
        )
    if not found:
        return passed("No predictor looks like an id.")
    return noted(" ".join(found), worrying=bool(names))


def _free_text(evidence: Evidence) -> list[str]:
    columns = evidence.columns
    return [
        columns.name(place)
        for place in evidence.levels
        if place in columns.text
        and evidence.used[place]
        and place not in evidence.ids
        and columns.width > 1
        and evidence.has_distinct(place, _MOSTLY_DISTINCT)
    ]
