"""The further splits behind the interval of Bates, Hastie and Tibshirani."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd

from nestfold.analyses.base import count_option
from nestfold.analyses.intervals.fits.reruns import Reruns
from nestfold.arrays import Floats
from nestfold.design import Design, FoldSpec, NestedSplit, Split, draw_folds
from nestfold.design.metrics.regression import rmse, squared_error
from nestfold.engine import OuterScores
from nestfold.errors import NestfoldError
from nestfold.results import Schema


@dataclass(frozen=True)
class Bates(Reruns):
    name = "bates"
    title = "Bates interval"
    schema = Schema(name, "repeat fold tested n_test mean variance")

    repeats: int = count_option(25, least=1, most=200)
    folds: int = count_option(5, least=3, most=10)

    @property
    def n_splits(self) -> int:
        return self.repeats * len(self._pairs)

    @property
    def _pairs(self) -> list[tuple[int, int]]:
        """The folds that each split leaves out. One without two serves both their orders."""
        return list(combinations_with_replacement(range(self.folds), 2))

    def draw(self, design: Design) -> list[NestedSplit]:
        self._check(design)
        # Stratified folds would hide the variation in class shares that the method must see.
        spec = FoldSpec(self.folds, "outer", design.spec.seed, self.repeats, stratify=False)
        rows = np.arange(design.data.n_rows)
        tests = [split.test for split in draw_folds(spec, design.data, rows).splits]
        nested = []
        for repeat in range(self.repeats):
            own = tests[repeat * self.folds :]
            for number, pair in enumerate(self._pairs):
                test = np.concatenate([own[fold] for fold in dict.fromkeys(pair)])
                split = Split(repeat, number, test, np.delete(rows, test))
                nested.append(self.checked_split(design, split))
        return nested

    def _check(self, design: Design) -> None:
        data, metric = design.data, design.procedure.scoring.metric
        instead = 'Use the extra "conservative_z".'
        if metric.per_row is None and metric.compute is not rmse:
            raise NestfoldError(
                f"The Bates interval needs a loss for each row, and {metric.label} has none.",
                instead,
            )
        if data.groups is not None or data.weight is not None:
            raise NestfoldError("The Bates interval needs independent rows of one weight.", instead)
        if data.n_rows < 2 * self.folds:
            raise NestfoldError(
                f"The Bates interval needs two rows in each of its {self.folds} folds, "
                f"but there are {data.n_rows} rows.",
                "Give it fewer folds, down to 3.",
            )

    def table(self, scores: OuterScores) -> pd.DataFrame:
        """The losses on fold `tested`, from training without it and without fold `fold`."""
        sizes = [len(part) for part in np.array_split(range(scores.data.n_rows), self.folds)]
        rows = []
        for index, split in enumerate(scores.splits):
            first, second = self._pairs[split.fold]
            parts = np.split(_losses(scores, index), [sizes[first]])
            for fold, tested, losses in ((second, first, parts[0]), (first, second, parts[1])):
                if len(losses):
                    facts = len(losses), losses.mean(), losses.var(ddof=1)
                    rows.append((split.repeat, fold, tested, *facts))
        return pd.DataFrame(rows, columns=self.schema.columns.split())


def _losses(scores: OuterScores, index: int) -> Floats:
    data, scoring, rows = scores.data, scores.scoring, scores.splits[index].test
    responses = scoring.voted(data, rows, scores.responses[index][None])
    per_row = scoring.metric.per_row or squared_error
    return np.asarray(per_row(scoring.truth(data, rows), responses)[0])
