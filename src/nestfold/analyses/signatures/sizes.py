"""A fitted model's coefficients per standard deviation, and its VIP, by the features' names."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
from sklearn.cross_decomposition import PLSRegression

from nestfold.arrays import Estimator, Floats, Matrix
from nestfold.data import Dataset, Rows, matrix
from nestfold.design import Step, flatten
from nestfold.engine.equation.learners import form_of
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
    *before, last = (part for _, part in flatten(model.estimator))
    times = data.outcome.values["time"][:1] if data.outcome.type == "survival" else None
    form, depth = form_of(last, times), len(before)
    with suppress(NoEquationError):
        while depth and not keeps_columns(before[depth - 1]):
            earlier = form.each(lambda terms, step=before[depth - 1]: through(step, terms))  # type: ignore[misc]
            if any(terms.levels for terms in earlier.sums):
                break
            form, depth = earlier, depth - 1
    stages = [names]
    for part in before:
        stages.append(_names_after(part, stages[-1]))
    for step, part in zip(steps[:depth], before, strict=False):
        train = transform(step, part, train)
    slopes = np.array([terms.slope for terms in form.sums]) * _spreads(train.X, train.weight)
    if len(model.classes) == 2 and model.known[-1] != model.classes[model.positive]:
        slopes = -slopes
    classes, columns = np.nonzero(np.nan_to_num(slopes))
    table = pd.DataFrame({"feature": np.array(stages[depth], object)[columns]})
    table["coefficient"] = slopes[classes, columns]
    if (pls := _pls_in(last)) and len(set(stages[-1])) == len(stages[-1]):
        table["vip"] = table["feature"].map(pd.Series(vip(pls), stages[-1]))
    if len(model.classes) > 2:
        table["class"] = model.known[-len(slopes) :][classes]
    return table


def _names_after(step: Estimator, names: list[str]) -> list[str]:
    if hasattr(step, "fit_resample") or (
        known_name(step) == "FunctionTransformer" and keeps_columns(step)
    ):
        return names
    if not hasattr(step, "get_feature_names_out"):
        raise NoEquationError(step, "does not name its columns")
    found = map(str, step.get_feature_names_out(getattr(step, "feature_names_in_", names)))
    if known_name(step) == "ColumnTransformer" and step.verbose_feature_names_out is True:
        bare = [
            name.partition("__")[2]
            for name in step.get_feature_names_out(getattr(step, "feature_names_in_", names))
        ]
        return bare if len(set(bare)) == len(bare) else list(found)
    return list(found)


def _spreads(X: Matrix, weight: Floats | None) -> Floats:
    """Of each column's known values."""
    frame = (
        matrix.as_pandas(X)
        if matrix.is_frame(X)
        else pd.DataFrame(X.toarray() if hasattr(X, "toarray") else X)
    )
    if matrix.float_type(frame) is None:
        frame = frame.apply(pd.to_numeric, errors="coerce")
    values = np.ma.masked_invalid(frame.to_numpy(np.float64, na_value=np.nan))
    centred = values - np.ma.average(values, axis=0, weights=weight)
    return np.asarray(np.sqrt(np.ma.filled(np.ma.average(centred**2, axis=0, weights=weight), 0)))


def _pls_in(model: Estimator) -> PLSRegression | None:
    inside = model, getattr(model, "pls_", None), getattr(model, "regressor_", None)
    return next((one for one in inside if isinstance(one, PLSRegression)), None)


def vip(pls: PLSRegression) -> Floats:
    """Variable importance in projection. Its mean square over the columns is 1."""
    explained = (pls.x_scores_**2).sum(axis=0) * (pls.y_loadings_**2).sum(axis=0)
    return np.asarray(
        np.sqrt(len(pls.x_weights_) * pls.x_weights_**2 @ explained / explained.sum())
    )
