"""Which of the data's own columns a refitted model uses, and in which direction."""

import warnings

import numpy as np

from nestfold.arrays import Array
from nestfold.engine.features import uses as flags
from nestfold.engine.features.learners import uses_in
from nestfold.engine.features.uses import UntraceableError, Use, signs
from nestfold.engine.job import Job
from nestfold.engine.model import Model
from nestfold.wording import one_line

__all__ = ["signs", "trace"]


def trace(job: Job, family: str, model: Model) -> dict[str, Array]:
    """`roles`, the Uses of the columns of X, or else `untraced`, the reason why there are none.

    It never raises: an estimate must not be lost for the sake of a description.
    """
    if job.procedure.pairwise:
        return {"untraced": np.asarray("X is a precomputed kernel, which has no features")}
    columns, width = job.procedure.columns[family], job.data.n_features
    try:
        with warnings.catch_warnings(action="ignore"):
            uses = uses_in(model.estimator)
        if columns is not None:
            uses = flags.gathered(uses, np.array(columns), width)
        uses = flags.spread(uses, width)
    except UntraceableError as error:
        return {"untraced": np.asarray(str(error))}
    except Exception as error:
        reason = one_line(f"its steps could not be followed ({type(error).__name__}: {error})")
        return {"untraced": np.asarray(reason)}
    if len(model.classes) > 2:  # even if the training rows held only two of them
        uses = flags.as_only(Use.UNSIGNED, uses)
    elif len(model.classes) and model.known[-1] != model.classes[model.positive]:
        uses = flags.flipped(uses)
    return {"roles": uses}  # the name that stored tasks have
