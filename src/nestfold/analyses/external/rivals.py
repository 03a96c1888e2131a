"""Other models on the same new rows, each paired with the one that is validated."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from nestfold.analyses.comparators.fits import (
    COMPARATOR_PREDICTIONS,
    COMPARATORS,
    DECLARED,
    compared_figures,
    paired,
    stacked,
)
from nestfold.analyses.external.judging import responses_of
from nestfold.analyses.jackknife import jackknife
from nestfold.analyses.parts import Judged
from nestfold.analyses.predictions import predictions_table
from nestfold.arrays import Array, Matrix
from nestfold.data import Dataset
from nestfold.engine.final_model import FinalModel
from nestfold.errors import NestfoldError

Rivals = Mapping[str, tuple[FinalModel, Matrix]]  # each with its predictors, of the scored rows


def rival_tables(
    judged: Judged, data: Dataset, rivals: Rivals, thresholds: Sequence[float], numbers: Array
) -> dict[str, pd.DataFrame]:
    """`numbers` are those of the scored rows, in their table."""
    ours, rows, predictions = compared_figures(judged, thresholds), [], []
    own = [jackknife(one, judged.outer) for one in ours]
    for name, (model, X) in rivals.items():
        try:
            if not np.array_equal(model.classes, data.outcome.classes):
                raise NestfoldError("It predicts another kind of outcome.", "Leave it out.")
            model.horizon_or(data.outcome.horizon)
            theirs = responses_of(
                model, replace(data, X=X), curves="survival" in judged.responses[0]
            )
        except NestfoldError as error:
            raise NestfoldError((f"The comparator {name!r}: ", error.message)) from error
        for scores, found in zip(ours, own, strict=True):
            if (response := theirs.get((metric := scores.scoring.metric).response)) is not None:
                other = jackknife(replace(scores, responses=[response]), judged.outer)
                rows.append({"comparator": name, "kind": DECLARED} | paired(metric, found, other))
        table = predictions_table([theirs], ours[0]).drop(columns="row_score", errors="ignore")
        table.insert(0, "comparator", name)
        predictions.append(table.assign(row=numbers))
    return {
        COMPARATORS.name: pd.DataFrame(rows, columns=COMPARATORS.columns.split()),
        COMPARATOR_PREDICTIONS.name: stacked(COMPARATOR_PREDICTIONS, predictions),
    }
