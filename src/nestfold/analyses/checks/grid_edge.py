"""Winners at the end of a parameter's range, beyond which a better value may lie."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from nestfold.analyses.checks.evidence import Evidence, Finding, noted, passed, unchecked
from nestfold.design import show, signed_gap

_MOSTLY = 2 / 3
_FEWEST_VALUES = 3  # of two, either is an edge
_SHARES = ("ratio", "fraction", "subsample", "max_features", "max_samples", "colsample")
_SHOWN = 3


def check(evidence: Evidence) -> Finding:
    record = evidence.record
    candidates = record.table("candidates")
    labels, families, params = (candidates[n].tolist() for n in ("candidate", "family", "params"))
    grids = {facts["name"] for facts in record.info.families if facts["search"] == "grid"}
    tried: defaultdict[tuple[str, str], set[Any]] = defaultdict(set)
    for family, own in zip(families, params, strict=True):
        for name, value in own.items() if family in grids else ():
            tried[family, name].add(value)
    ends = {key: dict(_open_ends(key[1], v, record.info.n_features)) for key, v in tried.items()}
    if not any(ends.values()):
        return unchecked("No grid has an open-ended range of three or more numbers.")
    if signed_gap(record.estimate, record.baseline, record.info.metric.direction) <= 0:
        return unchecked("Nothing beat the baseline, so where the winners lie says little.")
    folds = record.folds
    places = {label: place for place, label in enumerate(labels)}
    # A tie goes to the first candidate declared, which is at an edge by no merit of its own.
    winners = zip(folds["selected"].tolist(), folds["n_tied"].tolist(), strict=True)
    at_edge = Counter(
        (families[place], name, value)
        for place in (places[label] for label, tied in winners if tied == 1)
        for name, value in params[place].items()
        if value in ends.get((families[place], name), ())
    )
    found = [
        f"In {count} of {len(folds)} splits, {family!r} won with the {ends[family, name][value]} "
        f"{name.rpartition('__')[2]} in its grid, {show(value)}."
        for (family, name, value), count in at_edge.most_common(_SHOWN)
        if count >= _MOSTLY * len(folds)
    ]
    if not found:
        return passed("The winners do not gather at an edge of their grid.")
    return noted(
        f"{' '.join(found)} A better value may lie beyond. The estimate holds for this grid, and a "
        "wider one is a new procedure."
    )


def _open_ends(name: str, values: set[Any], n_features: int) -> Iterator[tuple[Any, str]]:
    """The extreme values, unless they are as far as such a parameter can go."""
    numbers = [value for value in values if type(value) in (int, float)]
    if len(numbers) < _FEWEST_VALUES:
        return
    low, high = min(numbers), max(numbers)
    counts, tail = all(type(value) is int for value in numbers), name.rpartition("__")[2]
    if low != 0 and not (counts and low == 1 and tail not in ("C", "alpha", "gamma")):
        yield low, "lowest"
    whole = (high == 1 and any(word in tail for word in _SHARES)) or (counts and high == n_features)
    if not (whole or values & {None, "all", float("inf")} or (tail, high) == ("percentile", 100)):
        yield high, "highest"
