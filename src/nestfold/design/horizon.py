"""Checks the time by which risks are predicted against the follow-up."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from nestfold.arrays import Array
from nestfold.data import Dataset
from nestfold.design.folds import Folds
from nestfold.design.metrics import Metric
from nestfold.errors import Given, InPython, NestfoldError, Option

HORIZON = Option("horizon")


def checked_horizon(horizon: Any, y: Array, whose: str = "follow-up") -> float:
    """Nothing is known of the risk after the last row has left."""
    if y.dtype.names is None:
        outcome = InPython("y has no events and times.", "the target has no events.")
        remedy = InPython("Leave it out.", ("Name their column with ", Option("event"), "."))
        raise NestfoldError((HORIZON, " is for survival, but ", outcome), remedy)
    counts = isinstance(horizon, Real) and not isinstance(horizon, bool | np.timedelta64)
    if not counts or not 0 < horizon < np.inf:
        raise NestfoldError(
            (Given("horizon", horizon), " is no time."),
            "Give a number above 0, in the unit of the survival times.",
        )
    if horizon > (last := y["time"].max()):
        raise NestfoldError(
            f"The horizon {horizon:g} is past {whose}, which ends at {last:g}.",
            ("Give an earlier ", HORIZON, ", in the unit of the survival times."),
        )
    if horizon < (first := y["time"][y["event"]].min(initial=np.inf)) < np.inf:
        raise NestfoldError(
            f"The horizon {horizon:g} is before the first event, at {first:g}.",
            (f"Follow-up runs to {last:g}. Give ", HORIZON, " in the unit of those times."),
        )
    return float(horizon)


def with_horizon(data: Dataset, horizon: Any) -> Dataset:
    if horizon is None:
        return data
    horizon = checked_horizon(horizon, data.outcome.values)
    return replace(data, outcome=replace(data.outcome, horizon=horizon))


def refuse_without_horizon(data: Dataset, metrics: Iterable[Metric]) -> None:
    for metric in metrics if data.outcome.horizon is None else ():
        if metric.response == "risk":
            raise NestfoldError(
                f"The metric {metric.name!r} judges risks by a time, and none is given.",
                ("Set ", InPython("the Procedure's "), HORIZON, "."),
            )


def check_training_follow_up(data: Dataset, folds: Folds, level: str, within: str = "") -> None:
    """A model would carry its last risk forward to the horizon."""
    if (horizon := data.outcome.horizon) is None:
        return
    times = data.outcome.values["time"]
    for split in folds.splits:
        if (last := times[split.train].max()) < horizon:
            raise NestfoldError(
                f"The horizon {horizon:g} is past follow-up in the training rows of {level} "
                f"{folds.name(split)}{within}, which ends at {last:g}.",
                ("Give an earlier ", HORIZON, ", at which more rows are still followed."),
            )
