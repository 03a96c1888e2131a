"""One predictor, or a few together, that all but give the outcome away."""

from collections.abc import Iterator
from functools import partial
from itertools import chain

import numpy as np

from nestfold.analyses.checks import strength
from nestfold.analyses.checks.evidence import Evidence, Finding, noted, passed, unchecked
from nestfold.analyses.checks.strength import CHANCE, FEWEST_ROWS
from nestfold.arrays import Floats, Positions
from nestfold.errors import listing

_SINGLES = 3
_SHORTLIST = 40
_ALONE, _TOGETHER = 0.95, 0.99  # shares of variance
_WORTH_RANKING = 0.25
_DIVIDING = 0.5  # a normal score that divides two equal classes has 0.64
_ADVICE = (
    "If that comes from the outcome, or would not be known at the time of prediction, the "
    "estimate is too good: drop it."
)

Clue = tuple[str, bool]  # what was found, and whether it should worry


def check(evidence: Evidence) -> Finding:
    if evidence.data.n_rows < FEWEST_ROWS or not evidence.informative:
        return unchecked("Too few rows differ in outcome to tell a leak from chance.")
    columns, views = evidence.columns, {"": evidence}
    if evidence.data.outcome.type == "survival" and (events := evidence.on_events()).informative:
        views[" The outcome here is whether the event occurred."] = events
    for which, view in views.items():
        for words, worrying in chain(_from_levels(view), _from_numbers(view)):
            return noted(f"{words}{which} {_ADVICE}", worrying=worrying)
    if columns.width == 1 and len(columns.text):
        return unchecked("X is a single column of text.")
    read = len(columns.numeric) + len(columns.text)
    among = f", among the {read:,} fullest columns" if read < columns.width else ""
    return passed(f"No predictor or combination of a few nearly determines the outcome{among}.")


def _from_levels(evidence: Evidence) -> Iterator[Clue]:
    for place, codes in evidence.levels.items():
        # Many levels that each fix the outcome are reported as a group.
        if place not in evidence.columns.text or evidence.like_groups(codes):
            continue
        share, chance = evidence.explained_by(codes)
        if evidence.used[place] and share >= _ALONE and chance * len(evidence.levels) < CHANCE:
            name = evidence.columns.name(place)
            yield f"{name!r} alone explains {share:.1%} of the outcome's variance.", True


def _from_numbers(evidence: Evidence) -> Iterator[Clue]:
    columns, rows = evidence.columns, evidence.rows
    if not len(columns.numeric):
        return
    screened = []
    for number, block in enumerate(columns.blocks(rows)):
        spread = evidence.data.once((strength.spreads, number), partial(strength.spreads, block))
        screened.append(strength.screen(block, spread, evidence.directions))
    by_value, by_absence = np.hstack(screened) * evidence.used[columns.numeric]
    tried = len(by_value)
    if by_absence.max() >= _ALONE:
        place = columns.numeric[[by_absence.argmax()]]
        absent = np.isnan(columns.numbers(place, rows)[:, 0]).astype(np.intp)
        if evidence.explained_by(absent)[1] * tried < CHANCE:
            name = columns.name(place[0])
            yield f"Whether {name!r} is missing nearly determines the outcome.", True
    leading = np.sort(np.argpartition(-by_value, min(_SHORTLIST, tried - 1))[:_SHORTLIST])
    leading = leading[evidence.used[columns.numeric[leading]]]
    places, block = columns.numeric[leading], columns.numbers(columns.numeric[leading], rows)
    for index in np.argsort(-by_value[leading])[:_SINGLES]:
        if by_value[leading[index]] >= _WORTH_RANKING:
            yield from _judged(evidence, places[[index]], block[:, index], tried)
    if len(places) > 1:
        scaled = strength.standardised(block)
        for chosen, fitted, share in strength.best_combinations(scaled, evidence.target):
            if share >= (_DIVIDING if evidence.data.outcome.type == "binary" else _TOGETHER):
                yield from _judged(evidence, places[chosen], fitted, tried)


def _judged(evidence: Evidence, places: Positions, score: Floats, tried: int) -> Iterator[Clue]:
    """Judge by order alone, which an outlier cannot fake and a logarithm cannot hide."""
    known, count = np.isfinite(score), len(places)
    score, target = score[known], evidence.target[known]
    if len(score) < FEWEST_ROWS:
        return
    of = f"{len(score):,} {'sampled ' * (len(evidence.rows) < evidence.data.n_rows)}rows"
    if evidence.data.outcome.classifies:
        wrong, chance = strength.misplaced(score, target.astype(np.intp), count)
        if chance * float(tried) ** count < CHANCE:
            but = f"all but {wrong} of" if wrong else "all"
            # Among more columns than rows, a marker that is no copy of the label may be real.
            suspect = tried < len(score) or np.corrcoef(score, target)[0, 1] ** 2 >= _ALONE
            words = f"{_subject(evidence, places)} sorts {but} {of} into their classes."
            yield words, bool(count == 1 and not wrong and suspect)
    else:
        share, chance = strength.rank_fit(score, target, count)
        if share >= _ALONE and chance * float(tried) ** count < CHANCE:
            how = f"rank correlation {share**0.5:.3f}"
            yield f"{_subject(evidence, places)} nearly determines the outcome ({how}).", True


def _subject(evidence: Evidence, places: Positions) -> str:
    names = listing(map(evidence.columns.name, np.sort(places)))
    return f"{names} alone" if len(places) == 1 else f"A linear combination of {names}"
