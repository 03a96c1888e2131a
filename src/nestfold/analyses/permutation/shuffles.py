"""Which outcomes may change places when they have nothing to do with the predictors."""

from collections.abc import Set
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import gammaln

from nestfold.arrays import Matrix, Positions
from nestfold.data import GROUPS, STRATIFY, Dataset, Outcome, take_rows
from nestfold.data.covariates import follows_outcome, outcome_parts
from nestfold.design import Design, Folds
from nestfold.errors import NestfoldError, Option

SHUFFLES = ("auto", "within_groups", "equal_groups", "any_groups")
SHUFFLE_WORDS = {
    "rows": "between rows",
    "within_groups": "within each group",
    "equal_groups": "between whole groups of equal size",
    "any_groups": "between whole groups",
}
ENOUGH_LABELLINGS = 1_000  # to reach the p-value that 999 permutations can give
_MOST_STUCK = 0.1  # of the rows


@dataclass(frozen=True, eq=False)
class Shuffle:
    """Units, which are rows or groups, swap outcomes with others of their block."""

    name: str
    unit: Positions  # of each row
    block: Positions  # of each unit
    place: Positions  # of each row within its unit, or zero where a unit has one outcome
    given: str = ""  # how it keeps the outcome's tie to the confounds, if it does

    @property
    def cells(self) -> Positions:
        """Numbers the sets of rows among which outcomes change places."""
        pairs = self.block[self.unit] * (self.place.max() + 1) + self.place
        return np.unique(pairs, return_inverse=True)[1]

    @property
    def moving(self) -> int:
        """How many rows have another to change places with."""
        cells = self.cells
        return int((np.bincount(cells)[cells] > 1).sum())

    def within(self, folds: Folds) -> "Shuffle":
        """The same, but no outcome leaves its fold."""
        fold = np.empty(len(self.block), np.intp)
        for split in folds.splits:
            fold[self.unit[split.test]] = split.fold
        block = np.unique(self.block * len(folds.splits) + fold, return_inverse=True)[1]
        return replace(self, block=block)

    def donors(self, random: np.random.Generator) -> Positions:
        """For each unit, the unit whose outcomes it takes."""
        donors = np.empty(len(self.block), np.intp)
        donors[np.argsort(self.block, kind="stable")] = np.lexsort(
            (random.random(len(self.block)), self.block)
        )
        return donors

    def order(self, random: np.random.Generator) -> Positions:
        """For each row, the row whose outcome it takes."""
        donors, sizes = self.donors(random), np.bincount(self.unit)
        starts = np.cumsum(sizes) - sizes
        return np.argsort(self.unit, kind="stable")[starts[donors[self.unit]] + self.place]

    def outcome(self, real: Outcome, order: Positions) -> Outcome:
        """A stack of orders gives a stack of outcomes."""
        return real.reordered(order)

    def apply(self, data: Dataset, order: Positions, weights: Set[str]) -> Dataset:
        metadata, outcome = dict(data.metadata), self.outcome(data.outcome, order)
        if (part := strata_follow(data)) is not None:  # or only the real folds would be balanced
            real, new = (outcome_parts(one)[part] for one in (data.outcome, outcome))
            alike = np.argsort(real, kind="stable")[np.argsort(np.argsort(new, kind="stable"))]
            metadata[STRATIFY] = take_rows(metadata[STRATIFY], alike)
        # Weights may derive from the outcome, so they go with it wherever they can.
        for name in metadata.keys() & weights:
            # They may also derive from the confounds, which stay with their rows.
            can_move = self.name != "any_groups" and not self.given
            if can_move or _weighs_outcomes(data, metadata[name]):
                metadata[name] = take_rows(metadata[name], order)
        return data.with_outcome(outcome, metadata)

    def labellings(self, data: Dataset) -> float:
        """How many distinct labellings it can give, up to 1e18."""
        outcomes = pd.Series(_codes(data)).groupby(self.unit)
        content = outcomes.agg(tuple) if self.place.any() else outcomes.first()
        alike = pd.DataFrame({"block": self.block, "content": content.factorize()[0]})
        repeated = gammaln(alike.value_counts().to_numpy() + 1).sum()
        logarithm = gammaln(np.bincount(self.block) + 1).sum() - repeated
        return float(np.exp(min(logarithm, np.log(1e18))).round())


def strata_follow(data: Dataset) -> int | None:
    """Which part of the outcome the folds are balanced for by `stratify`, if any."""
    return follows_outcome(data.stratifier, data.outcome) if STRATIFY in data.metadata else None


def generator(seed: int, number: int) -> np.random.Generator:
    return np.random.default_rng([seed, number, *b"permutation"])


def choose_shuffle(data: Dataset, wanted: str) -> Shuffle:
    if data.group_codes is None and wanted != "auto":
        raise NestfoldError(
            f"shuffle={wanted!r} needs groups.", ("Pass ", Option(GROUPS), ", or leave it out.")
        )
    if wanted == "any_groups" and varies_in_groups(data):
        raise NestfoldError(
            'shuffle="any_groups" needs one outcome a group, but it varies within some.',
            'Use "within_groups" or "equal_groups".',
        )
    shuffle = _make(data, _automatic(data) if wanted == "auto" else wanted)
    if shuffle.labellings(data) < 2:
        raise NestfoldError(
            f"shuffle={shuffle.name!r} cannot change any outcome of these data.",
            'Use shuffle="auto".',
        )
    return shuffle


def shuffle_in_folds(design: Design, shuffle: Shuffle) -> Shuffle | None:
    """With shared folds, outcomes that stay in their fold leave both levels stratified as before.

    The folds then need no redrawing, and the test is exact given their class counts.
    """
    outer, data = design.outer, design.data
    if not (design.procedure.shares_folds and outer.stratified and outer.n_repeats == 1):
        return None
    if STRATIFY in data.metadata:  # only the real classes would be balanced within each stratum
        return None
    inside = shuffle.within(outer)
    # Folds of few groups may leave little to shuffle that the whole table would not.
    stuck = (shuffle.moving - inside.moving) / data.n_rows
    roomy = stuck <= _MOST_STUCK and inside.labellings(data) >= ENOUGH_LABELLINGS**2
    return inside if roomy else None


def _automatic(data: Dataset) -> str:
    if data.group_codes is None:
        return "rows"
    if varies_in_groups(data):
        return "within_groups"
    one_size = np.ptp(np.bincount(data.group_codes)) == 0
    enough = one_size or _make(data, "equal_groups").labellings(data) >= ENOUGH_LABELLINGS
    return "equal_groups" if enough else "any_groups"


def _make(data: Dataset, name: str) -> Shuffle:
    groups, zeros = data.group_codes, np.zeros(data.n_rows, np.intp)
    if groups is None or name == "within_groups":
        return Shuffle(name, np.arange(data.n_rows), zeros if groups is None else groups, zeros)
    sizes = np.bincount(groups)
    if name == "any_groups":
        return Shuffle(name, groups, np.zeros_like(sizes), zeros)
    return Shuffle(name, groups, sizes, pd.Series(groups).groupby(groups).cumcount().to_numpy())


def _codes(data: Dataset) -> Positions:
    return np.unique(data.outcome.coded, return_inverse=True)[1]


def varies_in_groups(data: Dataset) -> bool:
    return bool(pd.Series(_codes(data)).groupby(data.group_codes).nunique().max() > 1)


def _weighs_outcomes(data: Dataset, weights: Matrix) -> bool:
    """Whether the weights are class weights."""
    by_outcome = pd.Series(np.ravel(weights)).groupby(_codes(data))
    return data.outcome.classifies and bool(by_outcome.nunique().max() == 1)
