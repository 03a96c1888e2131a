"""A predictor that names rows."""

from nestfold.analysis.checks.evidence import FEWEST_ROWS, Evidence
from nestfold.analysis.checks.finding import Finding, noted, passed, unchecked
from nestfold.errors import listing


def check(evidence: Evidence) -> Finding:
    if evidence.data.n_rows < FEWEST_ROWS:
        return unchecked(f"With fewer than {FEWEST_ROWS} rows, an id looks like any other column.")
    names = [evidence.columns.name(place) for place in evidence.ids if evidence.used[place]]
    if not names:
        return passed("No predictor looks like an id.")
    looks = "looks like an id" if len(names) == 1 else "look like ids"
    return noted(
        f"{listing(names, 4)} {looks}, with a different value in all or nearly all rows. An id can "
        "give away the order or source of rows, and tells nothing about new ones. Drop it.",
        worrying=True,
    )
