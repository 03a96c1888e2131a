"""A candidate fitted whole, by the user's real estimator."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from nestfold.arrays import Array, Estimator, Matrix, Positions
from nestfold.data import WEIGHT, Dataset, Metadata, Rows, copy_of
from nestfold.design import Candidate, FoldSpec, Metric, Response, Step, draw_folds, flatten
from nestfold.design.frames import giving_arrays
from nestfold.design.metrics.survival import curve_times
from nestfold.design.private_api import predicts_time
from nestfold.design.requests import APPLYING, requests_of
from nestfold.design.steps import fit_arguments
from nestfold.engine.fitting import Fitter, transform
from nestfold.engine.responses import Alignment, method_for

Params: TypeAlias = Mapping[str, Any] | None  # per-row values by name
Held = TypeVar("Held", bound=Rows | None)


@dataclass(frozen=True, eq=False, kw_only=True)
class Fitted:
    """A fitted estimator, whose outputs are read in terms of the data's own classes."""

    estimator: Estimator
    classes: Array
    positive: int  # a place in `classes`
    threshold: float | None
    known: Array  # this and `coded` are as in Alignment
    coded: bool
    routed: bool = False  # some step requests per-row values to predict

    def respond(
        self, response: Response, X: Matrix, times: Array | None = None, *, params: Params = None
    ) -> Array:
        X, metadata = self._inputs(X, params)
        method = method_for(response, self.estimator, self.threshold)
        output = read_output(self._call(method, X, metadata), self.estimator, method, X, times)
        alignment = Alignment(self.classes, self.positive, self.known, self.coded)
        return np.asarray(alignment.response(response, method, output[None], self.threshold)[0])

    def _inputs(self, X: Matrix, params: Params) -> tuple[Matrix, Metadata]:
        """The data's own rows were checked once already."""
        return X, params or {}

    def _call(self, method: str, X: Matrix, metadata: Metadata) -> Any:
        """What one of the estimator's methods gives, with each step given what it requests."""
        if not self.routed:
            return getattr(self.estimator, method)(X)
        *before, last = (part for _, part in flatten(self.estimator))
        for part in before:
            if not hasattr(part, "fit_resample"):
                X = requests_of(part, APPLYING).call(part, "transform", X, metadata)
        return requests_of(last, APPLYING).call(last, method, X, metadata)


@dataclass(frozen=True, eq=False, kw_only=True)
class Model(Fitted):
    """A candidate fitted on the training rows of a split."""

    train: Positions  # without those that early stopping watched

    def last_step(self, steps: Sequence[Step], rows: Rows) -> tuple["Model", Rows]:
        """The model without its transformers, and what they make of these rows."""
        *before, last = (part for _, part in flatten(self.estimator))
        for step, part in zip(steps[:-1], before, strict=True):
            rows = transform(step, part, rows)
        return replace(self, estimator=last), rows

    def held_out(self, data: Dataset, rows: Rows, wanted: Metric | Response) -> Array:
        """A response on held-out rows. Only a scorer is ever shown their outcomes."""
        if not isinstance(wanted, Metric):
            times = survival_times(data, self.train, wanted)
            return self.respond(wanted, rows.X, times, params=rows.metadata)
        if wanted.response != "model":
            return self.held_out(data, rows, wanted.response)
        recoded = self.coded and self.known.tolist() != [*range(len(self.known))]
        fitted = _Decoded(self.estimator, self.known) if recoded else self.estimator
        weights = {} if rows.weight is None else {WEIGHT: rows.weight.copy()}

        def score(y: Any) -> float:
            return float(np.squeeze(wanted.compute(fitted, copy_of(rows.X), y, **weights)))

        return np.asarray(data.outcome.form.hand_to(score, rows.y, rows.positions))


class _Decoded(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A booster that was taught class numbers, as a scorer must see it: with the labels."""

    def __init__(self, fitted: Estimator, labels: Array) -> None:
        self.fitted, self.labels = fitted, labels
        self.classes_ = labels

    def predict(self, X: Matrix) -> Array:
        return np.asarray(self.labels[np.asarray(self.fitted.predict(X), np.intp)])

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "fitted":
            raise AttributeError(name)
        return getattr(self.fitted, name)


def read_output(
    output: Any, fitted: Estimator, method: str, X: Matrix, times: Array | None
) -> Array:
    """A method's output with a row for each of X: curves at `times`, and times as risks."""
    if method == "predict_survival_function":
        assert times is not None
        output = [curve(times.clip(*curve.domain)) for curve in output]
    array = np.asarray(output)
    if len(array) != X.shape[0]:
        raise ValueError(f"{method} gave {len(array)} results for {X.shape[0]} rows")
    return -array if method == "predict" and predicts_time(fitted) else array


def survival_times(data: Dataset, train: Positions, response: Response) -> Array | None:
    if response == "risk":
        return np.array([data.outcome.horizon])
    return curve_times(data.outcome.values[train]) if response == "survival" else None


def fit_model(
    fitter: Fitter, candidate: Candidate, train: Positions, *, named: bool = False
) -> Model:
    """`named` keeps column names even where no step reads them."""
    estimator = candidate.build()
    *before, (last, learner) = (
        (step, step.prepared(part, fitter.seed))
        for step, (_, part) in zip(candidate.steps, flatten(estimator), strict=True)
    )
    for step, part in () if named or fitter.shows_models else before:
        if step.frames_unread and not step.gives_frames:
            giving_arrays(part)
    watched = None
    if last.stops_early:
        train, to_watch = carve(fitter.data, train, last.seed(fitter.seed))
        watched = fitter.rows(to_watch, train, candidate, named=named)
    rows = fitter.rows(train, train, candidate, named=named)
    rows, watched = fit_transformers(fitter, before, rows, watched)
    options = {}
    if watched:
        options = watch_options(last, learner, fitter.alignment(last, rows).encoded(watched))
    alignment = fitter.fit_last(last, learner, rows, **options)
    return as_model(estimator, candidate, alignment, train)


def fit_transformers(
    fitter: Fitter, steps: Iterable[tuple[Step, Estimator]], train: Rows, held: Held
) -> tuple[Rows, Held]:
    for step, part in steps:
        train = fitter.fit_transform(step, part, train)
        held = held if held is None else transform(step, part, held)  # type: ignore[assignment]
    return train, held


def as_model(
    estimator: Estimator, candidate: Candidate, alignment: Alignment, train: Positions
) -> Model:
    routed = any(step.requests.names(APPLYING) for step in candidate.steps)
    facts: dict[str, Any] = vars(alignment) | {"threshold": candidate.threshold}
    return Model(estimator=estimator, routed=routed, train=train, **facts)


def carve(data: Dataset, rows: Positions, seed: int) -> tuple[Positions, Positions]:
    """Rows for early stopping, before any step learns: the last of the default folds."""
    split = draw_folds(FoldSpec(None, "early-stopping", seed), data, rows).splits[-1]
    return split.train, split.test


def watch_options(step: Step, estimator: Estimator, watched: Rows) -> dict[str, Any]:
    """The arguments of `fit` that give a booster its rows to watch."""
    X, y, weights = watched.X, watched.y, None if watched.weight is None else [watched.weight]
    if step.library == "xgboost":
        return {"eval_set": [(X, y)], "sample_weight_eval_set": weights, "verbose": False}
    if "eval_X" in fit_arguments(estimator):  # LightGBM 4.7 deprecates eval_set
        return {"eval_X": (X,), "eval_y": (y,), "eval_sample_weight": weights}
    return {"eval_set": [(X, y)], "eval_sample_weight": weights}
