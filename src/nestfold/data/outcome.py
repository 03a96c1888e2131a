"""The target, checked against the kind of model that will predict it."""

import warnings
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_list_like
from sklearn.exceptions import DataConversionWarning

from nestfold.arrays import Array, Positions
from nestfold.data.form import Form, form_of
from nestfold.data.matrix import as_array
from nestfold.errors import InPython, Message, NestfoldError, Option, listing

ModelKind = Literal["regression", "classification", "survival"]
OutcomeType = Literal["regression", "binary", "multiclass", "survival"]

_TARGET = InPython("The target y", "The target")


@dataclass(frozen=True)
class Outcome:
    type: OutcomeType
    values: Array  # what estimators are given
    classes: Array  # sorted labels; empty unless classifying
    strata: Positions | None  # each row's place in `classes`, or its event flag
    form: Form = field(default_factory=Form)
    horizon: float | None = None  # the time by which the risk of an event is predicted

    @property
    def classifies(self) -> bool:
        return self.type in ("binary", "multiclass")

    @property
    def coded(self) -> Array:
        """What metrics are given: class numbers where there are classes."""
        return self.strata if self.classifies and self.strata is not None else self.values

    def stratum_name(self, stratum: int) -> str:
        if self.classifies:
            return f"class {self.classes.tolist()[stratum]!r}"
        return "an event" if stratum else "a censored time"

    def reordered(self, order: Positions | int) -> "Outcome":
        strata = None if self.strata is None else self.strata[order]
        return replace(self, values=self.values[order], strata=strata)


def is_survival(y: Any) -> bool:
    return isinstance(y, np.ndarray) and y.dtype.names is not None


def survival_outcome(event: Any, time: Any) -> Array:
    values = np.empty(len(time), dtype=[("event", bool), ("time", np.float64)])
    values["event"], values["time"] = event, time
    return values


def make_outcome(y: Any, kind: ModelKind) -> Outcome:
    if y is None:
        raise NestfoldError(
            "Nested cross-validation requires y to be passed, but the target y is None.",
            "Pass the outcome of each row as y.",
        )
    if kind == "survival":
        return replace(_survival(y), form=form_of(y))
    values = _one_column(y)
    refuse_missing(values, _TARGET, "Drop those rows from X and y; do not impute outcomes.")
    outcome = _classes(values) if kind == "classification" else _numbers(values)
    if (outcome.coded == outcome.coded[0]).all():
        one_class = ", one class only" if outcome.classifies else ""
        raise NestfoldError(
            (_TARGET, f" is constant: every row is {listing(values[:1])}{one_class}."),
            ("There is nothing to predict. Check that ", Option("y"), " is the right column."),
        )
    return replace(outcome, form=form_of(y))


def new_outcomes(y: Any, kind: OutcomeType) -> Array:
    """Of rows to be judged, which may lack some, or all have the same."""
    if is_survival(y) != (kind == "survival"):
        raise NestfoldError(
            f"The model is for a {kind} outcome, and y is not one.",
            "Pass y in the form that training had.",
        )
    if kind == "survival":
        return _event_and_time(y)
    values = _one_column(y)
    if kind != "regression":
        return values
    known, numbers = pd.notna(values), np.full(len(values), np.nan)
    numbers[known] = _numbers(values[known]).values
    refuse_missing(numbers[known], _TARGET, "Correct those rows.")
    return numbers


def refuse_missing(values: Array, subject: Message, remedy: str) -> None:
    missing = np.isinf(values) | np.isnan(values) if values.dtype.kind == "f" else pd.isna(values)
    if missing.any():
        rows = np.flatnonzero(missing)
        where = f"{len(rows):,} of {len(values):,} rows, at positions {listing(rows, 5)}"
        raise NestfoldError((subject, f" is missing (NaN) or infinite in {where}."), remedy)


def _one_column(y: Any) -> Array:
    values = as_array(y)
    if values.ndim == 2 and values.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected."
        warnings.warn(message, DataConversionWarning, stacklevel=2)
        values = values[:, 0]
    if values.ndim != 1 or (values.dtype.kind == "O" and any(map(is_list_like, values))):
        form = "holds lists" if values.ndim == 1 else f"has shape {values.shape}"
        raise NestfoldError(
            f"The target y {form}, but one outcome a row is needed.",
            "Pass a single column, or give several to nestfold.evaluate_each.",
        )
    if values.dtype.kind == "c":
        raise NestfoldError("Complex data not supported in y.", "Pass real numbers or labels.")
    return values


def _classes(values: Array) -> Outcome:
    if values.dtype.kind == "O":
        if len({isinstance(value, str) for value in values}) > 1:
            raise NestfoldError(
                (_TARGET, " mixes text and numbers."), "Spell every class label the same way."
            )
        values = np.array(values.tolist())  # native dtypes sort many times faster
    if values.dtype.kind == "f" and (values != np.round(values)).any():
        raise NestfoldError(
            "Unknown label type: the target y is continuous, but the candidates are classifiers.",
            "Use regressors, or pass class labels.",
        )
    classes, codes = np.unique(values, return_inverse=True)
    return Outcome("binary" if len(classes) == 2 else "multiclass", values, classes, codes)


def refuse_units(values: Array, subject: Message) -> None:
    """NumPy would count dates and durations in a unit of its choice, and drop imaginary parts."""
    kind = infer_dtype(values)
    if kind.startswith(("date", "time", "period")):
        raise NestfoldError(
            (subject, " holds dates or durations, so its unit is unclear."),
            'Convert it to numbers, such as values / np.timedelta64(1, "D") for days.',
        )
    if kind == "complex":
        raise NestfoldError((subject, " holds complex numbers."), "Pass real ones.")


def _numbers(values: Array) -> Outcome:
    refuse_units(values, _TARGET)
    if values.dtype.kind not in "fiu":
        try:
            values = values.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise NestfoldError(
                f"The candidates are regressors, but the target y is not numeric ({error}).",
                "Use classifiers, or pass numbers.",
            ) from None
        refuse_missing(values, _TARGET, "Drop those rows from X and y.")
    return Outcome("regression", values, np.empty(0), None)


def _event_and_time(y: Array) -> Array:
    names = y.dtype.names or ()
    if y.ndim != 1 or len(names) != 2 or y[names[0]].dtype != bool:
        raise NestfoldError(
            "A survival target needs two fields: whether the event occurred (bool), then the time.",
            "Build it with sksurv.util.Surv.from_arrays(event, time).",
        )
    values = survival_outcome(y[names[0]], y[names[1]])
    if (values["time"] < 0).any():
        raise NestfoldError("Some survival times are negative.", "Count them from study entry.")
    return values


def _survival(y: Array) -> Outcome:
    values = _event_and_time(y)
    refuse_missing(values["time"], "The survival time", "Drop those rows from X and y.")
    if not values["event"].any():
        raise NestfoldError("Every row is censored.", "Mark the rows with an event as True.")
    return Outcome("survival", values, np.empty(0), values["event"].astype(np.intp))
