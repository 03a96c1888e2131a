"""The uses that a fitted learner makes of its inputs. RAISES is towards its second class."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import reduce
from typing import Any

import numpy as np
from scipy import sparse

from nestfold.arrays import Array, Estimator
from nestfold.design import Family, flatten, is_chain, library_of
from nestfold.engine.features.transformers import known_name, through, through_all
from nestfold.engine.features.uses import UntraceableError, Use, Uses, as_only, flipped, gathered
from nestfold.estimators.forced import ForcingCox

_LIBRARIES = ("sklearn", "nestfold", "imblearn", "lightgbm", "xgboost", "sksurv")
# Each gives coefficients on risk. The models of survival time point the other way.
_SURVIVAL_COEFFICIENTS: dict[str, Callable[[Estimator], Array]] = {
    "ComponentwiseGradientBoostingSurvivalAnalysis": lambda model: (
        model.coef_[1:] * (1 if model.loss == "coxph" else -1)  # after the intercept
    ),
    "CoxnetSurvivalAnalysis": lambda model: model.coef_[:, -1],  # it predicts at its path's end
    "CoxPHSurvivalAnalysis": lambda model: model.coef_,
    **dict.fromkeys(("FastSurvivalSVM", "IPCRidge"), lambda model: -model.coef_),
}


def uses_in(model: Estimator) -> Uses:
    if is_chain(model):
        *before, last = (step for _, step in flatten(model))
        return through_all(before, uses_in(last))
    if rule := _RULES.get(known_name(model)):
        return rule(model)
    if isinstance(model, ForcingCox):
        return _wrapped(model)
    if hasattr(model, "best_estimator_"):
        return uses_in(model.best_estimator_)
    if (coefficients := coefficients_of(model)) is not None:
        if len(coefficients) > 1:  # a row for each class, or each pair of them
            return as_only(Use.UNSIGNED, np.count_nonzero(coefficients, axis=0))
        return np.asarray((coefficients[0] > 0) * Use.RAISES | (coefficients[0] < 0) * Use.LOWERS)
    if _holds_estimators(model):
        raise UntraceableError(model)
    return np.asarray(Use.UNSIGNED)


def coefficients_of(model: Estimator) -> Array | None:
    coef = getattr(model, "coef_", None)
    if coef is not None and library_of(model) == "sksurv":
        read = _SURVIVAL_COEFFICIENTS.get(type(model).__name__)
        coef = read(model) if read else None
    if coef is None:
        return None
    if library_of(model) not in _LIBRARIES and _holds_estimators(model):
        raise UntraceableError(model)  # they may be coefficients of something else
    return np.atleast_2d(coef.toarray() if sparse.issparse(coef) else coef)


def _holds_estimators(model: Estimator) -> bool:
    """Whether it may select columns out of sight."""
    held = model.get_params(deep=False) if library_of(model) in _LIBRARIES else vars(model)
    return _has_estimator(held)


def _has_estimator(value: Any) -> bool:
    if isinstance(value, Mapping):
        return any(map(_has_estimator, value.values()))
    if isinstance(value, list | tuple):
        return any(map(_has_estimator, value))
    return isinstance(value, Family) or hasattr(value, "fit")


def _together(members: Iterable[Uses]) -> Uses:
    return np.asarray(reduce(np.bitwise_or, members))


def _calibrated(model: Estimator) -> Uses:
    def member(one: Estimator) -> Uses:
        uses = uses_in(one.estimator)
        # A sigmoid fitted to scores that are worse than chance turns them round.
        return flipped(uses) if getattr(one.calibrators[0], "a_", 0) > 0 else uses

    return _together(map(member, model.calibrated_classifiers_))


def _transformed_target(model: Estimator) -> Uses:
    uses = uses_in(model.regressor_)
    with suppress(UntraceableError):
        if (through(model.transformer_, np.asarray(Use.RAISES)) == Use.RAISES).all():
            return uses
    return as_only(Use.UNSIGNED, uses)


def _committee(model: Estimator) -> Uses:
    if getattr(model, "passthrough", False):
        raise UntraceableError(model)
    return as_only(Use.UNSIGNED, _together(map(uses_in, model.estimators_)))


def _one_against_rest(model: Estimator) -> Uses:
    return uses_in(model.estimators_[0]) if len(model.estimators_) == 1 else _committee(model)


def _bagged(model: Estimator) -> Uses:
    members = zip(model.estimators_, model.estimators_features_, strict=True)
    width = model.n_features_in_
    return _together(gathered(uses_in(one), columns, width) for one, columns in members)


def _wrapped(model: Estimator) -> Uses:
    return uses_in(model.estimator_)


def _both(stem: str) -> tuple[str, str]:
    return f"{stem}Classifier", f"{stem}Regressor"


_RULES: dict[str, Callable[[Estimator], Uses]] = {
    "CalibratedClassifierCV": _calibrated,
    "FrozenEstimator": lambda model: uses_in(model.estimator),
    # Shrinkage can leave a column's centroid the same in every class.
    "NearestCentroid": lambda model: as_only(Use.UNSIGNED, np.ptp(model.centroids_, axis=0)),
    "OneVsRestClassifier": _one_against_rest,
    "TransformedTargetRegressor": _transformed_target,
    **dict.fromkeys(("RFE", "RFECV"), lambda model: through(model, _wrapped(model))),
    **dict.fromkeys(
        ("FixedThresholdClassifier", "TunedThresholdClassifierCV", "RANSACRegressor"), _wrapped
    ),
    **dict.fromkeys(
        (*_both("Voting"), *_both("Stacking"), *_both("AdaBoost"), "OneVsOneClassifier"), _committee
    ),
    **dict.fromkeys(_both("Bagging"), _bagged),
    **dict.fromkeys(_both("Dummy"), lambda _: np.asarray(Use.UNUSED)),
}
