"""Shuffles that keep the outcome's tie to the confounds, and break only that to the predictors."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import expit

from nestfold.analyses.permutation.shuffles import (
    ENOUGH_LABELLINGS,
    Shuffle,
    choose_shuffle,
    varies_in_groups,
)
from nestfold.arrays import Array, Floats, Positions
from nestfold.data import CONFOUNDS, Dataset, Outcome
from nestfold.data.covariates import as_columns, holds_labels
from nestfold.data.form import Form
from nestfold.errors import NestfoldError
from nestfold.estimators.confounds import ConfoundTerms
from nestfold.estimators.elastic_net_logistic import ElasticNetLogistic
from nestfold.solvers.ridge_cox import ridge_cox

CELLS, RESIDUALS, SWAPS = "cells", "residuals", "swaps"
STEPS = 50
_MOST_LEVELS = 5  # of a number that is taken for a category
_LARGE_GROUP = 10  # rows
_MOST_STUCK = 0.2  # the share of rows that finer blocks may leave without a partner
_CASES_PER_TERM = 4
_PENALTY = 0.01  # on the summed loss, so that a confound which separates has a finite fit


@dataclass(frozen=True, eq=False, kw_only=True)
class Residuals(Shuffle):
    """Freedman and Lane: what the confounds leave of a number changes places."""

    fitted: Floats

    def outcome(self, real: Outcome, order: Positions) -> Outcome:
        return replace(real, values=self.fitted + (real.values - self.fitted)[order], form=Form())


@dataclass(frozen=True, eq=False, kw_only=True)
class Swaps(Shuffle):
    """Berrett and others: pairs swap with the odds that the confounds give to having done so.

    The log likelihood of unit i with the outcome of unit j is `effects[i] @ statistics[j]`.
    """

    effects: Floats
    statistics: Floats
    seed: int

    def donors(self, random: np.random.Generator) -> Positions:
        return self._walk(self._hub, random)

    @cached_property
    def _hub(self) -> Positions:
        """Copies from here are exchangeable with the real outcomes, however few the steps."""
        return self._walk(np.arange(len(self.block)), np.random.default_rng([self.seed, *b"hub"]))

    def _walk(self, start: Positions, random: np.random.Generator) -> Positions:
        donors, blocks = start.copy(), np.sort(self.block)
        is_even = (np.arange(len(blocks)) - blocks.searchsorted(blocks)) % 2 == 0
        firsts = np.flatnonzero(is_even[:-1] & (blocks[:-1] == blocks[1:]))
        for _ in range(STEPS):
            order = np.lexsort((random.random(len(blocks)), self.block))
            i, j = order[firsts], order[firsts + 1]
            gained = self.statistics[donors[j]] - self.statistics[donors[i]]
            log_odds = ((self.effects[i] - self.effects[j]) * gained).sum(axis=1)
            swaps = random.random(len(i)) < expit(log_odds)
            i, j = i[swaps], j[swaps]
            donors[i], donors[j] = donors[j], donors[i]
        return donors


def conditional_shuffle(data: Dataset, wanted: str, seed: int) -> Shuffle:
    """Rows or groups that lack a confound keep their outcomes: they could not be matched."""
    columns = as_columns(data.metadata[CONFOUNDS], CONFOUNDS)
    few = [name for name, own in columns.items() if own.nunique() <= _MOST_LEVELS]
    columns = columns.astype(dict.fromkeys(few, "category"))
    labels = columns[[name for name, own in columns.items() if holds_labels(own)]]
    complete = columns.notna().all(axis=1).to_numpy()
    whole = _plain(data, wanted)
    plain = _refined(whole, np.where(complete, -1, np.arange(data.n_rows)))
    shuffle, exact = plain, False
    if labels.shape[1]:
        cell = labels.groupby(list(labels), dropna=False, sort=False).ngroup().to_numpy()
        if (in_cells := _refined(plain, cell)).moving >= (1 - _MOST_STUCK) * plain.moving:
            shuffle, exact = in_cells, labels.shape[1] == columns.shape[1]
    if shuffle.labellings(data) < 2:
        raise NestfoldError(
            "No two rows or groups that are alike in the confounds differ in outcome, so nothing "
            "can be shuffled. The confounds may determine the outcome, or be missing.",
            "The predictors' share cannot be told from theirs in these data.",
        )
    shuffle = replace(shuffle, given=CELLS)
    return shuffle if exact else _modelled(data, shuffle, columns, complete, seed)


def _plain(data: Dataset, wanted: str) -> Shuffle:
    """Families move whole if enough are of one size: within them, little is left to shuffle."""
    if wanted == "auto" and data.n_groups and varies_in_groups(data):
        sizes = np.bincount(data.units)
        if sizes.mean() < _LARGE_GROUP and np.mean(np.bincount(sizes)[sizes] > 1) > 1 - _MOST_STUCK:
            families = choose_shuffle(data, "equal_groups")
            if families.labellings(data) >= ENOUGH_LABELLINGS:
                return families
    return choose_shuffle(data, wanted)


def _refined(shuffle: Shuffle, cell: Positions) -> Shuffle:
    """Only units whose rows lie in the same cells change places."""
    by_unit = pd.Series(cell).groupby(shuffle.unit)
    cells = by_unit.agg(tuple if shuffle.place.any() else frozenset)
    return replace(
        shuffle, block=pd.factorize(pd.Series([*zip(shuffle.block, cells, strict=True)]))[0]
    )


def _modelled(
    data: Dataset, shuffle: Shuffle, columns: pd.DataFrame, complete: Array, seed: int
) -> Shuffle:
    # A group with one outcome is one case, with the means of its rows' confounds.
    by_row = shuffle.name in ("rows", "within_groups") or varies_in_groups(data)
    case = data.every_row if by_row else shuffle.unit
    first, known = np.unique(case, return_index=True)[1], np.bincount(case, ~complete) == 0
    sites = shuffle.name == "within_groups" and np.bincount(data.units).mean() >= _LARGE_GROUP
    columns = columns.assign(**{"(group)": data.units.astype(str).astype(object)} if sites else {})
    terms = _terms(columns, case, known)
    y, units = data.outcome.coded[first], (shuffle.name, shuffle.unit, shuffle.block, shuffle.place)
    if data.outcome.type == "regression":
        centre = y[known].mean()
        fitted = centre + terms @ np.linalg.lstsq(terms[known], y[known] - centre)[0]
        return Residuals(*units, RESIDUALS, fitted=fitted[case])
    model = _of_classes if data.outcome.classifies else _of_survival
    place = shuffle.place[first] * by_row
    parts = []
    for part in model(terms, y, known):
        by_unit = np.zeros((len(shuffle.block), place.max() + 1, part.shape[1]))
        by_unit[shuffle.unit[first], place] = part
        parts.append(by_unit.reshape(len(by_unit), -1))
    return Swaps(*units, SWAPS, effects=parts[0], statistics=parts[1], seed=seed)


def _terms(columns: pd.DataFrame, case: Positions, known: Array) -> Floats:
    """Uncorrelated columns of unit variance: splines, and products where the cases allow."""
    terms = ConfoundTerms("spline").fit_transform(columns)
    plain = ConfoundTerms("linear").fit(columns).blocks(columns)
    pairs, most = list(combinations(plain, 2)), known.sum() / _CASES_PER_TERM
    if terms.shape[1] + sum(a.shape[1] * b.shape[1] for a, b in pairs) <= most:
        products = ((a[:, :, None] * b[:, None]).reshape(len(a), -1) for a, b in pairs)
        terms = np.hstack([terms, *products])
    terms = pd.DataFrame(terms).groupby(case).mean().to_numpy()
    terms = terms - terms[known].mean(axis=0)
    _, sizes, axes = np.linalg.svd(terms[known], full_matrices=False)
    kept = sizes > 1e-8 * sizes[0]
    if not 0 < kept.sum() <= 2 * most:
        raise NestfoldError(
            f"The confounds take {kept.sum():,} terms to describe, which {known.sum():,} complete "
            "rows or groups cannot support.",
            "Declare fewer confounds, or merge their levels.",
        )
    return np.asarray(terms @ axes[kept].T / sizes[kept] * np.sqrt(known.sum()))


def _of_classes(terms: Floats, y: Positions, known: Array) -> tuple[Floats, Floats]:
    model = ElasticNetLogistic(_PENALTY / known.sum(), l1_ratio=0.0).fit(terms[known], y[known])
    effects = model.decision_function(terms).reshape(len(y), -1)
    return effects, 1.0 * (y[:, None] == model.classes_[-effects.shape[1] :])


def _of_survival(terms: Floats, y: Array, known: Array) -> tuple[Floats, Floats]:
    """A Cox model of the event and one of censoring, since the confounds may bear on both."""
    effects, statistics = [], []
    for ended in (y["event"], ~y["event"]):
        if ended[known].any():
            slopes, hazard = ridge_cox(terms[known], ended[known], y["time"][known], _PENALTY)
            effects += [terms @ slopes, np.exp(terms @ slopes)]
            statistics += [1.0 * ended, -hazard(y["time"])]
    return np.transpose(effects), np.transpose(statistics)
