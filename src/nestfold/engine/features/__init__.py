"""Which of the data's own columns a refitted model uses, and in which direction."""

import warnings

import numpy as np

from nestfold.arrays import Array
from nestfold.engine.features.learners import roles_in
from nestfold.engine.features.roles import (
    UNSIGNED,
    UntraceableError,
    as_only,
    flipped,
    gathered,
    signs,
    spread,
)
from nestfold.engine.job import Job
from nestfold.engine.model import Model
from nestfold.wording import one_line

__all__ = ["signs", "trace"]


def trace(job: Job, family: str, model: Model) -> dict[str, Array]:
    """`roles`, nonzero for each column of X that is used, or else `untraced`, the reason why not.

    It never raises: an estimate must not be lost for the sake of a description.
    """
    if job.procedure.pairwise:
        return {"untraced": np.asarray("X is a precomputed kernel, which has no features")}
    columns, width = job.procedure.columns[family], job.data.n_features
    try:
        with warnings.catch_warnings(action="ignore"):
            roles = roles_in(model.estimator)
        roles = (
            spread(roles, width) if columns is None else gathered(roles, np.array(columns), width)
        )
    except UntraceableError as error:
        return {"untraced": np.asarray(str(error))}
    except Exception as error:
        reason = one_line(f"its steps could not be followed ({type(error).__name__}: {error})")
        return {"untraced": np.asarray(reason)}
    alignment = model.alignment
    if len(alignment.classes) > 2:  # even if the training rows held only two of them
        roles = as_only(UNSIGNED, roles)
    elif len(alignment.classes) and alignment.known[-1] != alignment.classes[alignment.positive]:
        roles = flipped(roles)
    return {"roles": roles}
