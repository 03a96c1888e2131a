"""The model that the procedure gives when it is run on all rows."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from typing import Any

import cloudpickle
import numpy as np
from sklearn.metrics import accuracy_score, r2_score

from nestfold.arrays import Array, Matrix
from nestfold.data import (
    WEIGHT,
    Dataset,
    Metadata,
    copy_of,
    gather,
    is_survival,
    make_outcome,
    matrix,
)
from nestfold.data.metadata import check_pairing, make_metadata
from nestfold.design import Candidate, NestedSplit, Response, Split, flatten, short_digest
from nestfold.design.horizon import HORIZON, checked_horizon
from nestfold.design.metrics import Truth
from nestfold.design.metrics.survival import curve_times, harrell
from nestfold.design.requests import APPLYING, refuse_unmet, requests_of
from nestfold.engine.cell_values import Cells, PerRow, per_row_cells, predictor_cells
from nestfold.engine.diagnosis import diagnose
from nestfold.engine.equation import Equation, equation_of
from nestfold.engine.fitting import REFIT, Fitter
from nestfold.engine.input_form import ColumnKind, as_polars, column_kinds, with_kinds, with_names
from nestfold.engine.job import Job
from nestfold.engine.model import Fitted, Params, fit_model
from nestfold.engine.refit_task import MEND_CANDIDATE
from nestfold.engine.responses import method_for
from nestfold.errors import NestfoldError, failure_of
from nestfold.execution.task import Task
from nestfold.store.model_file import FINAL_TASK, PICKLE
from nestfold.store.task_result import TaskResult

EQUATION_ARRAY = "equation"


@dataclass(frozen=True, eq=False, kw_only=True)
class FinalModel(Fitted):
    """The selected candidate, refitted on all rows. It takes a frame's columns by name.

    Its fields are stored as a plain dict, so a field added later needs a default.
    """

    selected: str
    columns: list[Any] | None  # its predictors: names where X had them, else positions
    training_outcome: Array | None  # survival metrics need it on new data
    names: list[Any] | None  # of all the columns of X, which an array is taken to have
    width: int | None = None  # of X
    kinds: dict[Any, ColumnKind] | None = None  # of a frame's predictors that were not numbers
    polars: bool = False  # whether that frame was one of polars
    settings: dict[str, Any] | None = None  # the winner's
    horizon: float | None = None
    pairwise: bool = False  # X is a precomputed kernel
    # By which the command reads a table for it, where the run was made from Python.
    cells: dict[Any, Cells] | None = None  # of its predictors
    per_row: dict[str, PerRow] | None = None  # of what it requests

    def predict(self, X: Matrix, *, params: Params = None, confounds: Any = None) -> Array:
        """Labels, values or risks. `params` holds the per-row values that steps request."""
        predicted = self.respond("prediction", X, params=gather(params, confounds=confounds))
        return self.classes[predicted.astype(np.intp)] if len(self.classes) else predicted

    def predict_proba(self, X: Matrix, *, params: Params = None, confounds: Any = None) -> Array:
        """Probabilities, a column for each of `classes`."""
        return self.respond("proba", X, params=gather(params, confounds=confounds))

    def predict_event_proba(
        self,
        X: Matrix,
        horizon: float | None = None,
        *,
        params: Params = None,
        confounds: Any = None,
    ) -> Array:
        """The probability of the event by the procedure's horizon, or by another."""
        if (time := self.horizon_or(horizon)) is None:
            raise NestfoldError("The model has no horizon.", ("Give a ", HORIZON, "."))
        return self.respond("risk", X, np.array([time]), params=gather(params, confounds=confounds))

    def horizon_or(self, other: float | None) -> float | None:
        return self.horizon if other is None else self.checked_time(other)

    def checked_time(self, time: Any) -> float:
        trained = np.empty(0) if self.training_outcome is None else self.training_outcome
        horizon = checked_horizon(time, trained, "the training rows' follow-up")
        method, last = "predict_survival_function", [*flatten(self.estimator)][-1][1]
        if not hasattr(self.estimator, method) or not getattr(last, "fit_baseline_model", True):
            raise NestfoldError(
                f"{self.selected} gives no survival curves, and so no risk by a time.",
                ("Leave out the ", HORIZON, ", or fit a model that does."),
            )
        return horizon

    def score(
        self,
        X: Matrix,
        y: Any,
        sample_weight: Any = None,
        *,
        params: Params = None,
        confounds: Any = None,
    ) -> float:
        """Accuracy, R2 or unweighted Harrell's C, as scikit-learn expects, whatever the metric."""
        predicted, given = (
            self.predict(X, params=gather(params, confounds=confounds)),
            gather({"y": y, WEIGHT: sample_weight}),
        )
        check_pairing(X, len(predicted), list(given.items()))
        y, sample_weight = given.get("y"), given.get(WEIGHT)
        if is_survival(y):
            outcome = make_outcome(y, "survival")
            truth = Truth(outcome.values, np.ones(len(y)), outcome.classes)
            return float(harrell(truth, predicted[None])[0])
        function = accuracy_score if len(self.classes) else r2_score
        return float(function(y, predicted, sample_weight=sample_weight))

    def equation(self, times: Sequence[float] | None = None) -> Equation:
        """Baseline survival is at `times`, or the horizon, or some round times among the events."""
        if self.pairwise:
            return Equation(obstacle="X is a precomputed kernel, which has no predictors")
        names = self.columns and (self.columns if self.names else self.predictor_names(0))
        if (trained := self.training_outcome) is None:
            return equation_of(self, names, None)
        if times is None and self.horizon is None:
            quartiles = np.quantile(trained["time"][trained["event"]], [0.25, 0.5, 0.75])
            times = [min(float(f"{time:.2g}"), trained["time"].max()) for time in quartiles]
        at = np.array([self.horizon] if times is None else times, np.float64)
        return equation_of(self, names, np.unique(at))

    def predictor_names(self, count: int) -> list[str]:
        """As a result's tables have them. `count` is for a model that takes all of an array."""
        if self.names is None:
            return [f"x{place}" for place in self.columns or range(count)]
        as_text = str if len(set(map(str, self.names))) == len(self.names) else repr
        return [as_text(name) for name in self.columns or ()]

    def for_its_predictors(self) -> "FinalModel":
        """The same model, for what `predictors` has already given."""
        return _Prepared(**{one.name: getattr(self, one.name) for one in fields(FinalModel)})

    def responses(self, data: Dataset, *, curves: bool = False) -> dict[str, Array]:
        """All that it can say of these rows, by name. Survival `curves` are only given if asked."""
        times: dict[Response, Array | None] = {"prediction": None}
        if len(self.classes) and hasattr(self.estimator, "predict_proba"):
            times["proba"] = None
        if len(self.classes) and hasattr(self.estimator, method_for("score", self.estimator)):
            times["score"] = None
        if data.outcome.horizon is not None:
            times["risk"] = np.array([data.outcome.horizon])
        if curves and self.training_outcome is not None:
            times["survival"] = curve_times(self.training_outcome)
        return {
            name: self.respond(name, copy_of(data.X), at, params=data.metadata)
            for name, at in times.items()
        }

    def output(self, method: str, X: Matrix, params: Params) -> Any:
        """What one of the estimator's own methods gives."""
        return self._call(method, *self._inputs(X, params))

    @property
    def requested(self) -> set[str]:
        """The per-row values that it needs to predict."""
        parts = flatten(self.estimator) if self.routed else ()
        return {name for _, part in parts for name in requests_of(part).names(APPLYING)} - {WEIGHT}

    def _inputs(self, X: Matrix, params: Params) -> tuple[Matrix, Metadata]:
        given, predictors = gather(params), self.predictors(X)
        refuse_unmet(self.requested, given, "To predict, a step", arguments=())
        check_pairing(X, predictors.shape[0], list(given.items()))
        return predictors, make_metadata(self.as_trained(given))

    def as_trained(self, values: Metadata) -> Metadata:
        return values

    def predictors(self, X: Matrix) -> Matrix:
        X = matrix.as_matrix(X)
        if self.columns is None:
            return X
        if self.names is None:
            if self.width and X.shape[1:] != (self.width,):
                raise NestfoldError(
                    f"The model was fitted on {self.width:,} columns, but X has shape {X.shape}.",
                    "Pass all the columns in their order, and the model picks its own.",
                )
            return matrix.take_columns(X, self.columns)
        if matrix.is_polars(X) and (self.polars or self.kinds is None):  # 0.1.0 kept neither fact
            return matrix.take_columns(X, matrix.column_positions(X, self.columns))
        frame = with_names(X, self.names)
        frame = matrix.take_columns(frame, matrix.column_positions(frame, self.columns))
        frame = frame if self.kinds is None else with_kinds(frame, self.kinds)
        return as_polars(frame) if self.polars else frame


class _Prepared(FinalModel):
    def predictors(self, X: Matrix) -> Matrix:
        return X

    def _inputs(self, X: Matrix, params: Params) -> tuple[Matrix, Metadata]:
        """They were paired before reading gave some of them a new index."""
        refuse_unmet(self.requested, params or {}, "To predict, a step", arguments=())
        return X, params or {}


def fit_final(job: Job, candidate: Candidate, split: Split | None = None) -> FinalModel:
    """On all rows, or on the training rows of a split."""
    data, procedure = job.data, job.procedure
    rows = split.train if split else np.arange(data.n_rows)
    try:
        with job.timed():
            fitter = Fitter(data, procedure, REFIT)
            model = fit_model(fitter, candidate, rows, named=True)
    except Exception as error:
        raise NestfoldError(
            f"The selected candidate ({candidate.label}) failed when refitted "
            f"on {'its training' if split else 'all'} rows. {failure_of(error)}",
            diagnose(job, candidate, rows, rows) or MEND_CANDIDATE,
        ) from error
    positions = procedure.columns[candidate.family_name]
    columns: list[Any] | None = None if positions is None else list(positions)
    names = list(data.X.columns) if matrix.is_frame(data.X) and not procedure.pairwise else None
    if names is not None:
        columns = names if positions is None else [names[position] for position in positions]
    elif procedure.pairwise and split:
        columns = model.train.tolist()
    final = FinalModel(
        **{field.name: getattr(model, field.name) for field in fields(Fitted)},
        selected=candidate.label,
        columns=columns,
        training_outcome=data.outcome.values[rows] if data.outcome.type == "survival" else None,
        names=names,
        width=data.n_features,
        kinds=None if names is None else column_kinds(matrix.take_columns(data.X, positions)),
        polars=matrix.is_polars(data.X),
        settings=candidate.settings,
        horizon=data.outcome.horizon,
        pairwise=procedure.pairwise,
        cells=predictor_cells(data.X, positions),
    )
    requested = {name: own for name, own in data.metadata.items() if name in final.requested}
    return replace(final, per_row=per_row_cells(requested))


class ModelTask(Task[Job]):
    """Gives a model as pickled bytes, which the coordinator writes but never opens.

    Without a split it is the final model, with its equation and its responses for all rows.
    """

    cost = 1

    def __init__(self, candidate: Candidate, split: NestedSplit | None = None) -> None:
        name = f"{split.name}-model" if split else FINAL_TASK
        self.key, self.candidate = f"{name}-{short_digest(candidate.key)}", candidate
        self.split = split.outer if split else None

    def compute(self, job: Job) -> TaskResult:
        try:
            model = fit_final(job, self.candidate, self.split)
            files = {PICKLE: cloudpickle.dumps(vars(model))}
        except NestfoldError as error:
            return TaskResult(failures=[(0, str(error).replace("\n", " "))])
        except Exception as error:  # pickling runs the model's own code
            return TaskResult(failures=[(0, f"It cannot be pickled. {failure_of(error)}")])
        arrays = {}
        if self.split is None:
            files[EQUATION_ARRAY] = model.equation().packed()
            curves = job.procedure.scoring.metric.response == "survival"
            with (
                suppress(Exception),
                warnings.catch_warnings(action="ignore"),
            ):  # they only describe
                arrays = model.responses(job.data, curves=curves)
        return TaskResult(
            arrays | {key: np.frombuffer(own, np.uint8) for key, own in files.items()}
        )

    def crashed(self, job: Job, reason: str) -> TaskResult:
        return TaskResult(failures=[(0, f"Its fit {reason}.")])
