"""A linear removal of confounds makes them further columns of the equation."""

from functools import partial

import numpy as np
import pandas as pd

from nestfold.arrays import Estimator, Floats
from nestfold.design import flatten
from nestfold.engine.equation.learners import Form, form_of
from nestfold.engine.equation.terms import Levels, NoEquationError, Terms
from nestfold.engine.equation.transformers import through
from nestfold.estimators.confounds import RemoveConfounds


def with_confounds(model: Estimator, times: Floats | None) -> tuple[Form, list[str]]:
    """Its form over the predictors and then any confounds, and the names of those."""
    *before, last = (step for _, step in flatten(model))
    form = form_of(last, times)
    names, added = list[str](), [Terms.of(0.0, np.empty(0))] * len(form.sums)
    for step in reversed(before):
        if type(step) is RemoveConfounds and not names:
            form = form.each(partial(_of_inputs, step))
            names, added = step.terms_.names_, [_of_confounds(step, one) for one in form.sums]
        else:
            form = form.each(partial(through, step))
    sums = [*map(_side_by_side, form.sums, added)]
    return Form(sums, form.link, form.baseline), names


def _of_inputs(step: RemoveConfounds, terms: Terms) -> Terms:
    if terms.levels:
        raise NoEquationError(step, "changes the values that are then read as categories")
    return Terms.of(terms.constant, terms.slope * ~step.explained_)


def _of_confounds(step: RemoveConfounds, terms: Terms) -> Terms:
    """What is subtracted. A missing confound counts as training's mean."""
    coders, centres = step.terms_.coders_, step.terms_.centres_
    constant, weights = np.split(-step.coef_ @ terms.slope, [1])
    blocks = np.split(weights, np.cumsum([len(centre) for centre in centres])[:-1])
    gap = np.array([own @ centre for own, centre in zip(blocks, centres, strict=True)])
    slope, filled, levels = np.zeros(len(gap)), np.full(len(gap), None), {}
    for column, (coder, own) in enumerate(zip(coders, blocks, strict=True)):
        if isinstance(coder, float):
            slope[column], filled[column] = own[0] / coder, centres[column][0] * coder
        elif isinstance(coder, pd.Index):
            adds = dict(zip(coder, [0.0, *own.tolist()], strict=False))
            levels[column] = Levels({k: adds[k] for k in sorted(adds, key=str)}, np.nan)
        else:
            raise NoEquationError(step, "removes a curve of each confound")
    return Terms(float(constant[0] - gap.sum()), slope, gap, filled, levels)


def _side_by_side(left: Terms, right: Terms) -> Terms:
    places = np.arange(width := len(left) + len(right))
    return left.placed(places[: len(left)], width) + right.placed(places[len(left) :], width)
