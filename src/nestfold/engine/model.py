"""A candidate fitted whole, by the user's real estimator."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import get_config

from nestfold.arrays import Array, Estimator, Matrix, Positions
from nestfold.design.candidates import Candidate
from nestfold.design.metrics import Metric
from nestfold.design.metrics.base import Response
from nestfold.design.metrics.survival import horizon
from nestfold.design.private_api import predicts_time
from nestfold.design.steps import flatten
from nestfold.engine.decoded import Decoded
from nestfold.engine.early_stopping import carve, watch_options
from nestfold.engine.fitting import Fitter, encoded_labels, transform
from nestfold.engine.responses import Alignment, method_for


@dataclass(frozen=True)
class Model:
    estimator: Estimator
    alignment: Alignment
    threshold: float | None
    train: Positions

    def respond(self, response: Response, X: Matrix, times: Array | None = None) -> Array:
        method = method_for(response, self.estimator, self.threshold)
        output = call(self.estimator, method, X, times)
        return np.asarray(
            self.alignment.response(response, method, output[None], self.threshold)[0]
        )

    def predict(self, X: Matrix) -> Array:
        """Predictions as the user would read them: labels, values or risks."""
        predicted, classes = self.respond("prediction", X), self.alignment.classes
        return classes[predicted.astype(np.intp)] if len(classes) else predicted


def call(fitted: Estimator, method: str, X: Matrix, times: Array | None) -> Array:
    output = getattr(fitted, method)(X)
    if method == "predict_survival_function":
        assert times is not None
        output = [curve(times.clip(*curve.domain)) for curve in output]
    output = np.asarray(output)
    if len(output) != X.shape[0]:
        raise ValueError(f"{method} gave {len(output)} results for {X.shape[0]} rows")
    return -output if method == "predict" and predicts_time(fitted) else output


def survival_times(fitter: Fitter, train: Positions) -> Array | None:
    outcome = fitter.data.outcome
    return horizon(outcome.values[train]) if outcome.type == "survival" else None


def needs_names(candidate: Candidate) -> bool:
    return candidate.steps[0].reads_names or get_config()["transform_output"] != "default"


def fit_model(
    fitter: Fitter, candidate: Candidate, rows: Positions, *, named: bool = False
) -> Model:
    """Fit a candidate on `rows`. `named` keeps column names even where no step reads them."""
    named, family = named or needs_names(candidate), candidate.family_name
    estimator = candidate.build()
    parts = [
        step.prepared(part, fitter.seed)
        for step, (_, part) in zip(candidate.steps, flatten(estimator), strict=True)
    ]
    *before, (last, learner) = zip(candidate.steps, parts, strict=True)
    watched = None
    if last.stops_early:
        rows, watched = carve(fitter.data, rows, last.seed(fitter.seed))
    training = fitter.training(rows, family, named)
    for step, part in before:
        training = fitter.fit_transform(step, part, training)
    options: dict[str, Any] = {}
    if watched is not None:
        held = fitter.training(watched, family, named)
        X = held.X
        for step, part in before:
            X = transform(step, part, X)
        y = encoded_labels(held.y, fitter.alignment(last, training))
        options = watch_options(last, learner, X, y, held.weight)
    alignment = fitter.fit_last(last, learner, training, **options)
    return Model(estimator, alignment, candidate.threshold, rows)


def held_out(
    fitter: Fitter, candidate: Candidate, model: Model, rows: Positions, wanted: Metric | Response
) -> Array:
    """A fitted model's response on held-out rows. Only a scorer is ever shown their outcomes."""
    data = fitter.data
    X = fitter.predictors(rows, model.train, candidate.family_name, needs_names(candidate))
    if isinstance(wanted, Metric):
        if wanted.response == "model":
            weights = {} if data.weight is None else {"sample_weight": data.weight[rows]}
            fitted, alignment = model.estimator, model.alignment
            recoded = alignment.coded and alignment.known.tolist() != [*range(len(alignment.known))]
            fitted = Decoded(fitted, alignment.known) if recoded else fitted
            return np.asarray(
                float(wanted.compute(fitted, X, data.outcome.values[rows], **weights))
            )
        wanted = wanted.response
    return model.respond(wanted, X, survival_times(fitter, model.train))
