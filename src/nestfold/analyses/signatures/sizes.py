"""A fitted model's coefficients per standard deviation, and its VIP, by the features' names."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import accumulate, compress

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import OneToOneFeatureMixin
from sklearn.cross_decomposition import PLSRegression
from sklearn.preprocessing import StandardScaler

from nestfold.arrays import Estimator, Floats, Matrix
from nestfold.data import Dataset, Rows, matrix
from nestfold.design import Step, flatten, make_step
from nestfold.engine.equation.learners import Form, form_of
from nestfold.engine.equation.terms import NoEquationError
from nestfold.engine.equation.transformers import through
from nestfold.engine.features.transformers import keeps_columns, known_name
from nestfold.engine.fitting import transform
from nestfold.engine.model import Model


def sizes_of(
    model: Model, steps: Sequence[Step], train: Rows, names: list[str], data: Dataset
) -> pd.DataFrame:
    """`feature`, `coefficient`, `vip` and `class`. Raises NoEquationError unless it is linear.

    Features are the earliest columns in which the model is linear and each has one coefficient: a
    category's indicators, or a spectrum's points after their correction.
    """
    (*before, last), gain = _opened(model.estimator)
    times = data.outcome.values["time"][:1] if data.outcome.type == "survival" else None
    form, depth = _earliest(form_of(last, times), before)
    stages = list(accumulate(before, _names_after, initial=names))
    for place, part in enumerate(before[:depth]):
        step = steps[place] if place < len(steps) - 1 else make_step("", part)
        train = transform(step, part, train)
    slopes = gain * np.array([terms.slope for terms in form.sums])
    slopes *= _spreads(train.X, train.weight)
    if len(model.classes) == 2 and model.known[-1] != model.classes[model.positive]:
        slopes = -slopes
    classes, columns = np.nonzero(np.nan_to_num(slopes))
    features = np.array(stages[depth], object)[columns]
    table = pd.DataFrame({"feature": features, "coefficient": slopes[classes, columns]})
    if (pls := _pls_in(last)) and len(set(stages[-1])) == len(stages[-1]):
        table["vip"] = table["feature"].map(pd.Series(vip(pls), stages[-1]))
    if len(model.classes) > 2:
        table["class"] = model.known[-len(slopes) :][classes]
    return table


def _opened(model: Estimator) -> tuple[list[Estimator], float]:
    """Its steps, with those inside a search or a calibrator, and the slope of any calibration."""
    *before, last = (part for _, part in flatten(model))
    if known_name(last) == "CalibratedClassifierCV":
        form_of(last, None)  # which refuses all but one sigmoid curve
        [one] = last.calibrated_classifiers_
        inside, slope = one.estimator, -float(one.calibrators[0].a_)
    elif known_name(last).endswith("SearchCV"):
        inside, slope = last.best_estimator_, 1.0
    else:
        return [*before, last], 1.0
    parts, gain = _opened(inside)
    return [*before, *parts], gain * slope


def _earliest(form: Form, before: Sequence[Estimator]) -> tuple[Form, int]:
    """The form carried back as far as it goes, and how many steps are still before it."""
    depth = len(before)
    with suppress(NoEquationError):
        while depth and not keeps_columns(before[depth - 1]):
            earlier = form.each(partial(through, before[depth - 1]))
            if any(terms.levels for terms in earlier.sums):
                break
            form, depth = earlier, depth - 1
    return form, depth


def _names_after(names: list[str], step: Estimator) -> list[str]:
    one_to_one = isinstance(step, OneToOneFeatureMixin) or keeps_columns(step)
    if one_to_one or hasattr(step, "fit_resample"):
        return names
    if hasattr(step, "get_support"):
        return list(compress(names, step.get_support()))
    if not hasattr(step, "get_feature_names_out"):
        raise NoEquationError(step, "does not name its columns")
    given = getattr(step, "feature_names_in_", names)
    found = [str(name) for name in step.get_feature_names_out(given)]
    if known_name(step) == "ColumnTransformer" and step.verbose_feature_names_out is True:
        bare = [name.partition("__")[2] for name in found]
        return bare if len(set(bare)) == len(bare) else found
    return found


def _spreads(X: Matrix, weight: Floats | None) -> Floats:
    """The standard deviation of each column's known values."""
    if sparse.issparse(X):  # which may be too large to fill in
        scaler = StandardScaler(with_mean=False).fit(X, sample_weight=weight)
        return np.asarray(np.sqrt(scaler.var_))
    frame = matrix.as_pandas(X) if matrix.is_frame(X) else pd.DataFrame(X)
    if matrix.float_type(frame) is None:
        frame = frame.apply(pd.to_numeric, errors="coerce")
    values = np.ma.masked_invalid(frame.to_numpy(np.float64, na_value=np.nan))
    centred = values - np.ma.average(values, axis=0, weights=weight)
    variances = np.ma.average(centred**2, axis=0, weights=weight)
    return np.asarray(np.sqrt(np.ma.filled(variances, 0)))


def _pls_in(model: Estimator) -> PLSRegression | None:
    inside = model, getattr(model, "pls_", None), getattr(model, "regressor_", None)
    return next((one for one in inside if isinstance(one, PLSRegression)), None)


def vip(pls: PLSRegression) -> Floats:
    """Variable importance in projection. Its mean square over the columns is 1."""
    explained = (pls.x_scores_**2).sum(axis=0) * (pls.y_loadings_**2).sum(axis=0)
    shares = pls.x_weights_**2 @ explained / explained.sum()
    return np.asarray(np.sqrt(len(shares) * shares))
