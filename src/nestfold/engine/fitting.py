"""Fits one real step on training rows, as a Pipeline would."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nestfold.arrays import Array, Estimator, Floats, Matrix, Positions
from nestfold.data import Dataset
from nestfold.data.matrix import copy_of, take_columns
from nestfold.design.folds import FoldSpec, draw_folds
from nestfold.design.procedure import CheckedProcedure
from nestfold.design.searches import cross_validates
from nestfold.design.steps import Step, fit_arguments
from nestfold.engine.responses import Alignment

REFIT = -1  # stands for the inner split's number when a seed is drawn for a refit


@dataclass(frozen=True)
class Training:
    """Training rows as they reach a step."""

    X: Matrix
    y: Array
    weight: Floats | None
    rows: Positions | None  # None once a sampler has changed them


@dataclass(frozen=True)
class Fitter:
    """Fits steps for one split."""

    data: Dataset
    procedure: CheckedProcedure
    split_number: int

    @property
    def seed(self) -> tuple[int, int]:
        return self.procedure.seed, self.split_number

    def predictors(self, rows: Positions, train: Positions, family: str, named: bool) -> Matrix:
        if self.procedure.pairwise:
            return take_columns(self.data.predictors(rows, None, named=False), train.tolist())
        # A scorer that calls the model itself may read columns by name.
        scorings = [self.procedure.scoring, *self.procedure.also * (self.split_number == REFIT)]
        named = named or any(scoring.metric.response == "model" for scoring in scorings)
        return self.data.predictors(rows, self.procedure.columns[family], named=named)

    def training(self, rows: Positions, family: str, named: bool) -> Training:
        weight = None if self.data.weight is None else self.data.weight[rows]
        X = self.predictors(rows, rows, family, named)
        return Training(X, self.data.outcome.values[rows], weight, rows)

    def fit_transform(self, step: Step, estimator: Estimator, part: Training) -> Training:
        X, y, options = self._inputs(step, estimator, part)
        if step.resamples:
            X, y = estimator.fit_resample(X, y)
            return Training(X, np.asarray(y), None, None)
        if hasattr(estimator, "fit_transform"):  # TargetEncoder's differs from fit().transform()
            return replace(part, X=estimator.fit_transform(X, y, **options))
        estimator.fit(X, y, **options)
        return replace(part, X=transform(step, estimator, part.X))

    def fit_last(self, step: Step, estimator: Estimator, part: Training, **more: Any) -> Alignment:
        alignment = self.alignment(step, part)
        part = replace(part, y=encoded_labels(part.y, alignment))
        if alignment.coded and isinstance(by_label := step.params.get("class_weight"), dict):
            estimator.class_weight = dict(enumerate(by_label.get(k, 1) for k in alignment.known))
        X, y, options = self._inputs(step, estimator, part)
        estimator.fit(X, y, **options, **more)
        if alignment.coded or not len(alignment.classes):
            return alignment
        return replace(alignment, known=np.asarray(getattr(estimator, "classes_", alignment.known)))

    def alignment(self, step: Step, part: Training) -> Alignment:
        outcome = self.data.outcome
        known = outcome.classes
        if outcome.classifies and part.rows is None:
            known = np.unique(part.y)
        elif outcome.classifies:
            known = known[np.bincount(outcome.coded[part.rows], minlength=len(known)) > 0]
        coded = outcome.classifies and step.needs_class_numbers
        return Alignment(outcome.classes, self.procedure.scoring.positive, known, coded)

    def seed_globally(self, step: Step) -> None:
        """Make code that offers no random_state, such as mutual_info_classif, repeatable too."""
        if not step.flat or step.hides_randomness:
            np.random.seed(step.seed(self.seed))

    def _inputs(
        self, step: Step, estimator: Estimator, part: Training
    ) -> tuple[Matrix, Array, dict[str, Any]]:
        options: dict[str, Any] = {}
        if part.weight is not None and step.takes_weight:
            options["sample_weight"] = part.weight.copy()
        if part.rows is not None:
            options |= self._structure(step, estimator, part.rows)
        self.seed_globally(step)
        if step.may_write:
            return copy_of(part.X), part.y.copy(), options
        return part.X, part.y, options

    def _structure(self, step: Step, estimator: Estimator, rows: Positions) -> dict[str, Any]:
        """Make an estimator's own folds follow groups and time as well."""
        data = self.data
        if data.groups is None and data.time is None:
            return {}
        if {"groups", "time"} <= fit_arguments(estimator):
            structure = {"groups": data.groups, "time": data.time}
            return {name: column[rows] for name, column in structure.items() if column is not None}
        if cross_validates(estimator) and not isinstance(estimator.cv, str | float):
            spec = FoldSpec(estimator.cv, "estimator's own", step.seed(self.seed))
            estimator.cv = [
                (np.flatnonzero(np.isin(rows, s.train)), np.flatnonzero(np.isin(rows, s.test)))
                for s in draw_folds(spec, data, rows).splits
            ]
            if data.time is not None and hasattr(estimator, "ensemble"):
                estimator.ensemble = True  # a single calibrator needs every row tested once
        return {}


def encoded_labels(y: Array, alignment: Alignment) -> Array:
    return np.searchsorted(alignment.known, y) if alignment.coded else y


def transform(step: Step, fitted: Estimator, X: Matrix) -> Matrix:
    """Pass held-out rows through a fitted step. Samplers never touch them."""
    if step.resamples:
        return X
    return fitted.transform(copy_of(X) if step.may_write else X)
