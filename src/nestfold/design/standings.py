"""The inner results on which a rule decides."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from nestfold.arrays import Array, Floats
from nestfold.design.candidates import Candidate
from nestfold.design.metrics import Direction

TIE_TOLERANCE = 1e-12


@dataclass(frozen=True)
class Standings:
    """The inner results of the candidates, in the order declared. NaN marks the ineligible."""

    candidates: Sequence[Candidate]
    scores: Floats
    fold_scores: Floats  # a row per inner split
    fold_weights: Floats
    direction: Direction

    @property
    def losses(self) -> Floats:
        return self.scores if self.direction == "lower" else -self.scores

    def tied_with(self, index: int) -> Array:
        score = self.scores[index]
        return np.asarray(np.abs(self.scores - score) <= TIE_TOLERANCE * abs(score))

    def of_family(self, name: str) -> "Standings":
        own = np.array([candidate.family_name == name for candidate in self.candidates])
        scores = {"scores": self.scores[own], "fold_scores": self.fold_scores[:, own]}
        return replace(self, candidates=list(compress(self.candidates, own)), **scores)

    def first_best(self, among: Array) -> int:
        leader = int(np.nanargmin(np.where(among, self.losses, np.nan)))
        return int(np.argmax(among & self.tied_with(leader)))
