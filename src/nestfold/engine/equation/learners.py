"""A fitted learner's linear predictors, and how its predictions follow from them.

Both are checked against the learner's own outputs, so that no class is taken at its word.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from scipy.special import expit, softmax

from nestfold.arrays import Array, Estimator, Floats
from nestfold.design import flatten, is_chain
from nestfold.engine.equation.terms import NoEquationError, Terms
from nestfold.engine.equation.transformers import through, through_all
from nestfold.engine.features.learners import coefficients_of
from nestfold.engine.features.transformers import known_name
from nestfold.engine.model import read_output
from nestfold.estimators.forced import ForcingCox

# score: it only ranks, or decides by its sign. hazard: it is a log hazard ratio.
Link = Literal["identity", "log", "logit", "softmax", "hazard", "score"]

_NOT_LINEAR = "is not a linear model"
_PROBES = 6


@dataclass(frozen=True)
class Form:
    sums: Sequence[Terms]  # one, or one for each of several classes
    link: Link
    baseline: Floats | None = None  # survival at the times asked for, where the sum is zero

    def each(self, change: Callable[[Terms], Terms]) -> "Form":
        return replace(self, sums=[change(terms) for terms in self.sums])


def form_of(model: Estimator, times: Floats | None) -> Form:
    """`times` are given for a survival model alone."""
    name = known_name(model)
    if is_chain(model):
        *before, last = (step for _, step in flatten(model))
        return form_of(last, times).each(lambda terms: through_all(before, terms))
    if name == "CalibratedClassifierCV":
        return _calibrated(model)
    if name == "TransformedTargetRegressor":
        return _transformed_target(model)
    if name in ("RFE", "RFECV"):
        return form_of(model.estimator_, times).each(lambda terms: through(model, terms))
    wraps = name in ("FrozenEstimator", "RANSACRegressor") or isinstance(model, ForcingCox)
    if wraps or name.endswith("SearchCV"):
        inside = next(
            filter(vars(model).__contains__, ("best_estimator_", "estimator_", "estimator"))
        )
        return form_of(getattr(model, inside), times)
    return _plain(model, times)


def _calibrated(model: Estimator) -> Form:
    one, *others = model.calibrated_classifiers_
    form = form_of(one.estimator, None)
    if model.method != "sigmoid":
        raise NoEquationError(model, f"uses {model.method} calibration")
    if others or len(form.sums) > 1:
        raise NoEquationError(model, "passes the scores through more than one sigmoid curve")
    [curve] = one.calibrators
    return Form([form.sums[0].scaled(-float(curve.a_), -float(curve.b_))], "logit")


def _transformed_target(model: Estimator) -> Form:
    form = form_of(model.regressor_, None)
    if form.link == "identity" and getattr(model.transformer_, "inverse_func", None) is np.exp:
        return replace(form, link="log")
    forward = through(model.transformer_, Terms.of(0.0, np.ones(1)))
    if form.link != "identity":
        raise NoEquationError(model, _NOT_LINEAR)
    return form.each(lambda own: own.scaled(1, -forward.constant).scaled(1 / forward.slope[0]))


def _plain(model: Estimator, times: Floats | None) -> Form:
    if (found := coefficients_of(model)) is None:
        raise NoEquationError(model, _NOT_LINEAR)
    slopes = np.asarray(found, np.float64)
    classifies = hasattr(model, "classes_")
    if classifies and not hasattr(model, "decision_function"):
        raise NoEquationError(model, _NOT_LINEAR)
    if len(slopes) > 1 and getattr(model, "decision_function_shape", None) == "ovo":
        raise NoEquationError(model, "scores each pair of classes, and not each class")
    method = "decision_function" if classifies else "predict"

    def output(method: str, rows: Floats) -> Array:
        given = read_output(getattr(model, method)(rows), model, method, rows, times)
        return np.asarray(given, np.float64).reshape(len(rows), -1)

    steps = np.random.default_rng(0).normal(size=(_PROBES, slopes.shape[1]))
    steps /= np.linalg.norm(slopes) or 1
    link: Link = "score" if classifies or times is not None else "identity"
    at_zero = output(method, 0 * steps[:1])[0]
    if at_zero.shape != slopes.shape[:1]:
        raise NoEquationError(model, _NOT_LINEAR)
    far = np.vstack([steps, 100 * steps])
    if not _agree(output(method, far) - at_zero, far @ slopes.T, at_zero):
        logs = np.log(output(method, steps) / at_zero)
        if link != "identity" or not _agree(logs, steps @ slopes.T):
            raise NoEquationError(model, _NOT_LINEAR)
        link, at_zero = "log", np.log(at_zero)
    form = Form([*map(Terms.of, at_zero.tolist(), slopes)], link)
    # Around a sum of zero, no probability is so near 0 or 1 that any link would fit it.
    rows = steps + np.linalg.lstsq(slopes, -at_zero)[0]
    sums = rows @ slopes.T + at_zero
    if classifies and hasattr(model, "predict_proba"):
        proba = output("predict_proba", rows)
        if len(slopes) == 1 and _agree(proba[:, 1:], expit(sums)):
            return replace(form, link="logit")
        if len(slopes) > 1 and _agree(proba, softmax(sums, axis=1)):
            return replace(form, link="softmax")
    if times is not None and getattr(model, "fit_baseline_model", True):
        return _with_baseline(form, model, rows - steps, rows, sums, output)
    if hasattr(model, "fit_baseline_model"):  # a Cox model that was fitted without one
        return replace(form, link="hazard")
    return form


def _with_baseline(
    form: Form, model: Estimator, centres: Floats, rows: Floats, sums: Floats, output: Any
) -> Form:
    if hasattr(model, method := "predict_survival_function"):
        baseline = output(method, centres[:1])[0]
        if _agree(output(method, rows), baseline ** np.exp(sums)):
            return Form(form.sums, "hazard", baseline)
    return form


def _agree(found: Array, expected: Array, offset: Any = 0) -> bool:
    """To single precision, in which a model may have been fitted."""
    return bool(np.allclose(found, expected, rtol=1e-4, atol=1e-5 + 1e-6 * np.abs(offset).max()))
