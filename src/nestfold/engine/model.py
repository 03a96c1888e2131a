"""A candidate fitted whole, by the user's real estimator."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nestfold.arrays import Array, Estimator, Matrix, Positions
from nestfold.data import Dataset, Rows
from nestfold.data.metadata import WEIGHT, Metadata
from nestfold.design.candidates import Candidate
from nestfold.design.metrics import Metric
from nestfold.design.metrics.base import Response
from nestfold.design.metrics.survival import horizon
from nestfold.design.private_api import predicts_time
from nestfold.design.requests import APPLYING, Requests
from nestfold.design.steps import flatten
from nestfold.engine.decoded import Decoded
from nestfold.engine.early_stopping import carve, watch_options
from nestfold.engine.fitting import Fitter, transform
from nestfold.engine.responses import Alignment, method_for


@dataclass(frozen=True)
class Model:
    estimator: Estimator
    alignment: Alignment
    threshold: float | None
    requests: Sequence[Requests] = ()  # of each step
    train: Positions = field(default_factory=lambda: np.empty(0, np.intp))

    def output(self, method: str, X: Matrix, metadata: Metadata) -> Any:
        """What one of the estimator's methods gives, with each step given what it requests."""
        if not any(own.names(APPLYING) for own in self.requests):
            return getattr(self.estimator, method)(X)
        *before, (last, requests) = zip(
            (part for _, part in flatten(self.estimator)), self.requests, strict=True
        )
        for part, own in before:
            X = X if hasattr(part, "fit_resample") else own.call(part, "transform", X, metadata)
        return requests.call(last, method, X, metadata)

    def respond(
        self, response: Response, X: Matrix, metadata: Metadata, times: Array | None = None
    ) -> Array:
        method = method_for(response, self.estimator, self.threshold)
        output = as_array(self.output(method, X, metadata), self.estimator, method, X, times)
        return np.asarray(
            self.alignment.response(response, method, output[None], self.threshold)[0]
        )

    def held_out(self, data: Dataset, rows: Rows, wanted: Metric | Response) -> Array:
        """A response on held-out rows. Only a scorer is ever shown their outcomes."""
        if not isinstance(wanted, Metric):
            return self.respond(wanted, rows.X, rows.metadata, survival_times(data, self.train))
        if wanted.response != "model":
            return self.held_out(data, rows, wanted.response)
        known = self.alignment.known
        recoded = self.alignment.coded and known.tolist() != [*range(len(known))]
        fitted = Decoded(self.estimator, known) if recoded else self.estimator
        weights = {} if rows.weight is None else {WEIGHT: rows.weight.copy()}
        return np.asarray(float(wanted.compute(fitted, rows.X, rows.y.copy(), **weights)))


def as_array(output: Any, fitted: Estimator, method: str, X: Matrix, times: Array | None) -> Array:
    """A method's output with a row for each of X: curves at `times`, and times as risks."""
    if method == "predict_survival_function":
        assert times is not None
        output = [curve(times.clip(*curve.domain)) for curve in output]
    array = np.asarray(output)
    if len(array) != X.shape[0]:
        raise ValueError(f"{method} gave {len(array)} results for {X.shape[0]} rows")
    return -array if method == "predict" and predicts_time(fitted) else array


def survival_times(data: Dataset, train: Positions) -> Array | None:
    return horizon(data.outcome.values[train]) if data.outcome.type == "survival" else None


def fit_model(
    fitter: Fitter, candidate: Candidate, train: Positions, *, named: bool = False
) -> Model:
    """`named` keeps column names even where no step reads them."""
    estimator = candidate.build()
    *before, (last, learner) = (
        (step, step.prepared(part, fitter.seed))
        for step, (_, part) in zip(candidate.steps, flatten(estimator), strict=True)
    )
    watched = None
    if last.stops_early:
        train, to_watch = carve(fitter.data, train, last.seed(fitter.seed))
        watched = fitter.rows(to_watch, train, candidate, named=named)
    rows = fitter.rows(train, train, candidate, named=named)
    for step, part in before:
        rows = fitter.fit_transform(step, part, rows)
        watched = watched and transform(step, part, watched)
    options = (
        watch_options(last, learner, fitter.alignment(last, rows).encoded(watched))
        if watched
        else {}
    )
    alignment = fitter.fit_last(last, learner, rows, **options)
    requests = [step.requests for step in candidate.steps]
    return Model(estimator, alignment, candidate.threshold, requests, train)
