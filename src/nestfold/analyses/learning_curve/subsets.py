"""Smaller training sets, each inside the next."""

from dataclasses import replace

import numpy as np
import pandas as pd

from nestfold.arrays import Floats
from nestfold.design import Design, Split
from nestfold.design.folds.chance import are_centres

_FEWEST_WHOLE = 4  # groups in training, below which whole ones give no curve


def thins_groups(design: Design) -> bool:
    """Whether smaller sets take fewer rows of each centre, in place of fewer whole groups."""
    data = design.data
    most = max(len(np.unique(data.units[split.train])) for split in design.outer.splits)
    return design.outer.scheme != "forward" and most < _FEWEST_WHOLE and are_centres(data)


def joining_shares(design: Design, place: int, *, thin: bool) -> Floats:
    """For each training row of a split, the least share of the whole that includes it."""
    data, split = design.data, design.outer.splits[place]
    rows = split.train
    units, member = np.unique(rows if thin else data.units[rows], return_inverse=True)
    if design.outer.scheme == "forward":
        time = pd.Series(rows if data.time is None else data.time[rows])
        lateness = time.groupby(member).transform("max").rank(method="max", ascending=False)
        return np.asarray(lateness / len(rows))
    # Classes and events keep their shares, as far as whole units allow.
    first = rows[np.unique(member, return_index=True)[1]]
    strata = np.zeros(len(units)) if data.outcome.strata is None else data.outcome.strata[first]
    random = np.random.default_rng([design.spec.seed, place])
    by = [strata, data.units[first]] if thin else [strata]
    draws = pd.Series(random.random(len(units))).groupby(by)
    turns = (draws.rank() - 0.5) / draws.transform("size")
    order = np.lexsort([random.random(len(units)), turns])
    return np.asarray((np.argsort(order)[member] + 0.5) / len(units))


def smaller(split: Split, joining: Floats, share: float) -> Split:
    return replace(split, _pool=split.train[joining <= share], pool_holds_test=False)
