"""How folds are combined where the run's own way leaves a figure undefined, or unsound."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nestfold.arrays import Array
from nestfold.design import Aggregate
from nestfold.design.notes import pooling_understates
from nestfold.engine import OuterScores

_AMPLE = 20  # rows, in fewer of which a fold's R2, RMSE or F1 is much biased


def as_reported(scores: OuterScores) -> OuterScores:
    """The pooled figure stands in for a mean that some fold leaves undefined."""
    pools = scores.scoring.metric.poolable and np.isnan(scores.combined())
    return aggregated(scores, "pooled") if pools else scores


def for_parts(scores: OuterScores, parts: Sequence[Array]) -> OuterScores:
    """One way for all these sets of rows: the run's, if each fold has enough of each, or none."""
    data, scoring = scores.data, scores.scoring

    def is_ample(part: Array) -> bool:
        held = ((split, split.test[part[split.test]]) for split in scores.splits)
        return all(
            len(rows) >= min(_AMPLE, split.n_test) and not scoring.undefined(data, rows, split)
            for split, rows in held
            if len(rows)
        )

    if scoring.aggregate == "pooled" or all(map(is_ample, parts)):
        return scores
    pools = scoring.metric.poolable and not pooling_understates(scoring.metric)
    return aggregated(scores, "pooled" if pools else "weighted")


def aggregated(scores: OuterScores, aggregate: Aggregate) -> OuterScores:
    return replace(scores, scoring=replace(scores.scoring, aggregate=aggregate))
