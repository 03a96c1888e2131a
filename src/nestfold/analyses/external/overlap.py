"""Tells the new rows that are copies of training rows from those that match one by chance.

Sex and stage give few distinct rows, so nearly every new patient matches an old one. Matches
count only where there are more of them than the training rows have among themselves.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd
from scipy.stats import binom

from nestfold.analyses.external.digests import Chance, shares
from nestfold.arrays import Array, Floats

_LEVEL = 0.01
_MOST_CODES = 15
_RARITIES = (
    1e-9,
    1e-5,
    1e-3,
    1e-2,
    np.inf,
)  # rarer rows are tried first, lest common ones drown them


@dataclass(frozen=True)
class Keys:
    """Something that a copy shares with its original, for each training row and each new one."""

    trained: Sequence[Hashable]
    new: Sequence[Hashable]

    def along_with(self, other: "Keys") -> "Keys":
        return Keys(
            [*zip(self.trained, other.trained, strict=True)],
            [*zip(self.new, other.new, strict=True)],
        )

    def matches(self, among: Array | None = None) -> Array:
        """Whether each new row equals a training row, or one of some."""
        known = {key for row, key in enumerate(self.trained) if among is None or among[row]}
        return np.array([key in known for key in self.new])


def outcome_keys(trained: Array, new: Array) -> Keys:
    """For survival, the times. Numbers are in single precision, as in the digests of rows."""

    def plain(y: Array) -> list[Hashable]:
        values = y["time"] if y.dtype.names else y
        return list((values.astype(np.float32) if values.dtype.kind == "f" else values).tolist())

    return Keys(plain(trained), plain(new))


def find_copies(
    predictor_sets: Sequence[tuple[Keys, Chance | None]],
    outcomes: Keys | None,
    ids: Keys | None,
    groups: Keys,
) -> Array:
    """Whether each new row is a copy. `groups` numbers the rows where there are no groups."""
    found = np.zeros(len(groups.new), bool)
    for rows, chance in predictor_sets:
        if chance is None:  # a run of release 0.1.0
            twinned = float(np.mean(_groups_with_each(rows, groups) > 1))
            chance = Chance([twinned] * len(rows.trained), most_values=0)
        twins = np.array(chance.twins)
        if ids:
            found |= _under_the_same_id(rows, ids)
        if outcomes:
            whole, rarer = rows.along_with(outcomes), twins * shares(pd.Series(outcomes.trained))
            found |= _in_the_same_order(whole) | (Counter(whole.new) == Counter(whole.trained))
            found = _beyond_chance(whole, rarer, chance.most_values, groups, found)
        found = _beyond_chance(rows, twins, chance.most_values, groups, found)
    return found


def _groups_with_each(keys: Keys, groups: Keys) -> Array:
    """Rows of one patient may be alike by design, and are not so by chance."""
    counts = Counter(key for key, _ in set(zip(keys.trained, groups.trained, strict=True)))
    return np.array([counts[key] for key in keys.trained])


def _beyond_chance(
    keys: Keys, twins: Floats, most_values: int, groups: Keys, found: Array
) -> Array:
    """Adds to `found` the further matches that are too many for chance."""
    seen, n = _groups_with_each(keys, groups), len(twins)
    few = seen <= max(3, n / 20)
    # Twins that the columns' own frequencies cannot explain are duplicates among measurements.
    # Elsewhere they show that columns go together, and among a questionnaire's codes they do so
    # strongly that no row is rare.
    measured = most_values > max(_MOST_CODES, len(set(keys.trained)) / 4)
    duplicated = measured & few & (twins < _RARITIES[-2])
    none_is_rare = most_values <= _MOST_CODES and seen.max() > 1
    in_groups = keys.along_with(groups).new
    for rarity in _RARITIES[-1:] if none_is_rare else _RARITIES:
        part = (twins < rarity) & (few | np.isinf(rarity))
        twinned = np.mean(part & (seen > 1) & ~duplicated)
        at_most = twinned + 2 * np.sqrt(2 * twinned * (1 - twinned) / n)  # two standard errors
        rate = min(1, max(at_most, np.mean(part * -np.expm1(-twins))))
        hits = keys.matches(part) & ~found
        n_hits, n_tried = (len({*compress(in_groups, rows)}) for rows in (hits, ~found))
        if binom.sf(n_hits - 1, n_tried, rate) < _LEVEL:
            found = found | hits
    return found


def _under_the_same_id(rows: Keys, ids: Keys) -> Array:
    """Two tables may both number their rows from 1, but then most of those rows differ."""
    named, same = ids.matches().sum(), rows.along_with(ids).matches()
    rate = shares(pd.Series(rows.trained)).mean()
    return np.asarray(
        same & (same.sum() == named or binom.sf(same.sum() - 1, named, rate) < _LEVEL)
    )


def _in_the_same_order(rows: Keys) -> Array:
    """Stretches of the training table, twice as long as any that recurs within it."""
    codes = pd.factorize(pd.Series([*rows.trained, *rows.new]))[0]
    n, length, recurs = len(rows.trained), 1, True
    while recurs:  # each round numbers the stretches of twice the length, by their first row
        within = codes[: max(0, n - length + 1)]
        recurs = len(set(within)) < len(within)
        codes = pd.factorize(codes[:-length] * len(codes) + codes[length:])[0]
        length *= 2
    found = np.zeros(len(rows.new), bool)
    for start in np.flatnonzero(np.isin(codes[n:], codes[: max(0, n - length + 1)])):
        found[start : start + length] = True
    return found
