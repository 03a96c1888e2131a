"""What a LogisticRegression's settings mean, across scikit-learn's versions."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from nestfold.arrays import Estimator
from nestfold.shortcuts.base import Shortcut


class LogisticShortcut(Shortcut):
    classes = (LogisticRegression,)
    options = """C class_weight dual fit_intercept intercept_scaling l1_ratio max_iter multi_class
        n_jobs penalty random_state solver tol verbose warm_start"""

    @classmethod
    def declines(cls, estimator: Estimator) -> str | None:
        return _unusable_settings(estimator) or super().declines(estimator)


def penalty_of(estimator: Estimator) -> str | None:
    """The kind of penalty. From scikit-learn 1.8, l1_ratio gives it unless `penalty` is set."""
    penalty: str | None = getattr(estimator, "penalty", "deprecated")
    if penalty != "deprecated":
        return penalty
    return {None: "l2", 0: "l2", 1: "l1"}.get(estimator.l1_ratio, "elasticnet")


def _unusable_settings(estimator: Estimator) -> str | None:
    """Why these settings do not describe one penalised problem that the estimator would solve."""
    if getattr(estimator, "multi_class", "auto") not in ("auto", "deprecated"):
        return f"multi_class={estimator.multi_class!r}"
    penalty, solver = penalty_of(estimator), estimator.solver
    if penalty is None or np.isinf(estimator.C):
        return "no penalty"
    if penalty == "elasticnet" and estimator.l1_ratio is None:
        return "l1_ratio is not set"
    able = {"l2": (solver,), "l1": ("liblinear", "saga"), "elasticnet": ("saga",)}[penalty]
    if solver not in able or (estimator.dual and (solver, penalty) != ("liblinear", "l2")):
        return f"solver {solver!r} does not support these settings"
    return None
