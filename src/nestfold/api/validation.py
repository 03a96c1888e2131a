"""What is done with a final model: publishing its equation, and validating it on other rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
from pandas.api.types import is_list_like

from nestfold.analyses.comparators.final_models import COMPARATOR_MODELS
from nestfold.analyses.external.development import Development
from nestfold.analyses.external.judging import USUAL, NewRows
from nestfold.analyses.external.rivals import Rivals
from nestfold.analyses.external.validating import Asked, copies_among, validate_model
from nestfold.analyses.external.validation import Validation
from nestfold.analyses.final_model.equation import SHARE_INSTEAD
from nestfold.analyses.reading import check_result, data_of_rows
from nestfold.analyses.subgroups.levels import checked_levels
from nestfold.analyses.thresholds.figures import checked_thresholds
from nestfold.api.final_model import unpickled
from nestfold.api.loaded_model import LoadedModel, under_names
from nestfold.api.procedure import Procedure
from nestfold.arrays import Matrix
from nestfold.data import CONFOUNDS, GROUPS, WEIGHT, Metadata, OutcomeType, gather, matrix
from nestfold.data.metadata import check_pairing, make_metadata
from nestfold.data.outcome import new_outcomes
from nestfold.design import Scoring, resolve_metric
from nestfold.design.metrics.resolve import further_metrics
from nestfold.design.procedure import make_scorings
from nestfold.design.requests import refuse_unmet
from nestfold.engine.final_model import FinalModel
from nestfold.errors import NestfoldError, spell
from nestfold.results import Record
from nestfold.runs.confounds import ALONE
from nestfold.store.model_file import PICKLE


def equation(
    model: Procedure | LoadedModel, *, times: Sequence[float] | None = None
) -> pd.DataFrame:
    """The equation of a linear, logistic, PLS or Cox model, in the units of X.

    To predict, put `if_missing` in place of a missing value. Then add up the `coefficient` of
    "(intercept)", of each number times that number, and of each `level` that applies. The level
    "(missing)" applies where the value was missing, and "(other)" to a level that is not listed.

    With a column `odds_ratio` the sum is the log odds of the positive class. With `hazard_ratio`
    the risk by a time is `1 - S ** exp(sum)`, where S is the coefficient of "(baseline survival)"
    at that `level`. With `ratio` the prediction is `exp(sum)`. Otherwise the sum is the prediction,
    or the decision score.

    Parameters
    ----------
    model : Procedure or loaded model
        A fitted one. Any other than these kinds is refused, with the step that stands in the way.
    times : list of float, optional
        For the baseline survival. By default the horizon, or else some times among the events.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.linear_model import LinearRegression
    >>> X = pd.DataFrame({"dose": np.arange(10.0)})
    >>> model = Procedure(LinearRegression(), metric="mse").fit(X, 3 + 2 * X["dose"])
    >>> equation(model).set_index("column")["coefficient"].round(9).to_dict()
    {'(intercept)': 3.0, 'dose': 2.0}
    """
    final = _final(model, "An equation")
    if times is not None:
        times = [final.checked_time(one) for one in (times if is_list_like(times) else [times])]
    found = final.equation(times)
    if found.obstacle:
        raise NestfoldError(f"{final.selected} has no equation: {found.obstacle}.", SHARE_INSTEAD)
    return found.table()


def validate(
    model: Procedure | LoadedModel,
    X: Matrix,
    y: Any,
    *,
    groups: Any = None,
    sample_weight: Any = None,
    params: Mapping[str, Any] | None = None,
    confounds: Any = None,
    also: Any = (),
    against: Mapping[str, Procedure | LoadedModel] | None = None,
    by: Mapping[str, Any] | None = None,
    risk_thresholds: Sequence[float] = (),
    horizon: float | None = None,
    result: Record | None = None,
) -> Validation:
    """Judge a final model, unchanged, on rows that had no part in making it.

    Parameters
    ----------
    model : Procedure or loaded model
        A fitted one. Its metrics are scored, and the usual ones for its kind of outcome.
    X, y : array or frame
        As in training. Rows without an outcome are counted, and not scored.
    groups, sample_weight, params, confounds, also, by, risk_thresholds : optional
        As for `evaluate`, but of the new rows.
    against : dict, optional
        Other final models by name, to compare on the same rows. A loaded model brings its run's
        comparators by itself.
    horizon : float, optional
        For survival, in place of the model's own.
    result : Result, optional
        The procedure's nested evaluation, to stand beside it. A loaded model has its run's.

    Returns
    -------
    Validation
        Has `metrics`, `calibration` and `predictions`, and prints as prose. `write_report` and
        `figures` take it.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = Procedure(Ridge(0.1), metric="r2").fit(X[:300], y[:300])
    >>> first = validate(model, X[300:], y[300:]).metrics.iloc[0]
    >>> first["metric"], bool(first["low"] < model.score(X[300:], y[300:]) < first["high"])
    ('r2', True)
    """
    final = _final(model, "External validation")
    development = development_of(model, result)
    given, X, y = (
        gather(params, groups=groups, sample_weight=sample_weight, confounds=confounds),
        matrix.as_matrix(X),
        matrix.at_hand(y, "y"),
    )
    check_pairing(X, X.shape[0], [("y", y), *given.items()])
    metadata, ids = dict(make_metadata(final.as_trained(given))), matrix.row_names(X)
    predictors = final.predictors(X)
    y = model.labels_as_trained(y) if isinstance(model, LoadedModel) else y
    outcomes, own_groups = new_outcomes(y, development.task), metadata.get(GROUPS)
    overlap = copies_among(development, predictors, outcomes, own_groups)
    new = NewRows(
        predictors, outcomes, own_groups, metadata.pop(WEIGHT, None), metadata, ids, overlap=overlap
    )
    levels = checked_levels({} if by is None else by, X, y)
    cuts = checked_thresholds(() if risk_thresholds is None else risk_thresholds)
    rivals, remarks = _rivals(model, against, X, metadata)
    asked = Asked(further_metrics(also), levels, cuts, horizon, rivals, remarks)
    return validate_model(development, final.for_its_predictors(), new, asked)


def _rivals(
    model: Procedure | LoadedModel, against: Any, X: Matrix, params: Metadata
) -> tuple[Rivals, list[str]]:
    if against is not None and not isinstance(against, Mapping):
        raise NestfoldError("against does not name its models.", "Give a dict of them by name.")
    rivals, remarks = dict[str, tuple[FinalModel, Matrix]](), list[str]()
    if against is None and isinstance(model, LoadedModel) and model._record:
        as_loaded = {"_inner_scores": None, "_table": model._table}
        declared = CONFOUNDS in model._record.info.names

        def predictors(name: str, own: FinalModel) -> Matrix:
            source = X
            if declared and name == ALONE and own.names:
                if CONFOUNDS in params:
                    source = under_names(params[CONFOUNDS], CONFOUNDS, own.names)
                elif not (matrix.is_frame(X) and {*own.names} <= {*X.columns}):
                    raise NestfoldError("The new rows' confounds were not given.")
            refuse_unmet(own.requested, params, "It")
            return LoadedModel(**vars(own), **as_loaded).predictors(source)  # type: ignore[arg-type]

        rivals, remarks = run_comparators(model._record, predictors)
    for name, given in (against or {}).items():
        own = _final(given, f"The comparator {name!r}")
        rivals[str(name)] = own.for_its_predictors(), own.predictors(X)
    return rivals, remarks


def run_comparators(
    result: Record, predictors: Callable[[str, FinalModel], Matrix]
) -> tuple[dict[str, tuple[FinalModel, Matrix]], list[str]]:
    """Those that the new table serves, and why any other is left out. This unpickles them."""
    rivals, remarks = {}, []
    kept = COMPARATOR_MODELS.name in result.table_names
    for row in result.table(COMPARATOR_MODELS.name).to_dict("records") if kept else ():
        name = row["comparator"]
        try:
            if row["failure"]:
                raise NestfoldError(row["failure"])
            model = unpickled(row[PICKLE], "Its model", "Use the run's own package versions.")
            rivals[name] = model.for_its_predictors(), predictors(name, model)
        except NestfoldError as error:
            remarks.append(f"The comparator {name!r} is left out. {spell(error.cause)}")
    return rivals, remarks


def _final(model: object, purpose: str) -> FinalModel:
    if isinstance(model, FinalModel):
        return model
    if isinstance(model, Procedure) and hasattr(model, "estimator_"):
        return model._model
    given = (
        "a Procedure that is not fitted"
        if isinstance(model, Procedure)
        else f"a {type(model).__name__}"
    )
    raise NestfoldError(
        f"{purpose} needs a final model, not {given}.",
        "Pass procedure.fit(X, y), or nestfold.load_model(run_dir).",
    )


def development_of(model: Procedure | FinalModel, result: Record | None) -> Development:
    final = _final(model, "")
    task: OutcomeType = "regression" if final.training_outcome is None else "survival"
    if len(final.classes):
        task = "binary" if len(final.classes) == 2 else "multiclass"
    usual = Scoring(resolve_metric(USUAL[task][0], task), "mean", final.positive)
    found = Development(task, [usual], False, {}, {})
    if isinstance(model, LoadedModel) and model._record:
        found = Development.of(model._record)
    elif isinstance(model, Procedure):
        found = _of_procedure(model, found)
    if result is None:
        return found
    check_result(result, "result must be a nested evaluation, not")
    if found.rows is not None and found.rows["y"].tolist() != result.table("rows")["y"].tolist():
        raise NestfoldError(
            "result is of other rows than those that the model was fitted on.",
            "Pass the evaluation of this procedure on its training data, or leave it out.",
        )
    return replace(found, nested=result)


def _of_procedure(procedure: Procedure, plain: Development) -> Development:
    """One that release 0.1.0 pickled kept nothing of its training rows."""
    model, metric = procedure._model, resolve_metric(procedure.metric, plain.task)
    names, tables = vars(procedure).get("_training", ({}, {}))
    scorings = [Scoring(metric, "mean", model.positive)]
    if tables:
        trained = data_of_rows(tables["rows"], plain.task, model.classes, model.horizon)
        scorings = make_scorings(trained, procedure._settings())
    return Development(plain.task, scorings, bool(procedure.per_group), names, tables)
