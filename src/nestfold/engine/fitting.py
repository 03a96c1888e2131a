"""Fits one real step on training rows as a Pipeline would, and applies it to held-out rows."""

import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nestfold.arrays import Array, Estimator, Matrix, Positions
from nestfold.data import GROUPS, TIME, Dataset, Rows, copy_of
from nestfold.data.matrix import take_columns
from nestfold.design import Candidate, CheckedProcedure, FoldSpec, Step, draw_folds
from nestfold.design.requests import forgets_transform_requests
from nestfold.design.steps import cross_validates, takes_folds
from nestfold.engine.responses import Alignment
from nestfold.errors import NestfoldError

REFIT = -1  # stands for the inner split's number when a seed is drawn for a refit


@dataclass(frozen=True)
class Fitter:
    """Fits steps for one split."""

    data: Dataset
    procedure: CheckedProcedure
    split_number: int

    @property
    def seed(self) -> tuple[int, int]:
        return self.procedure.seed, self.split_number

    def rows(
        self, positions: Positions, train: Positions, candidate: Candidate, *, named: bool = False
    ) -> Rows:
        """These rows as a candidate's first step sees them, when it is fitted on `train`."""
        data, procedure = self.data, self.procedure
        if procedure.pairwise:
            X = take_columns(data.predictors(positions, None, named=False), train.tolist())
            return data.rows(positions, X)
        # A scorer that calls the model itself may read columns by name.
        scorings = [procedure.scoring, *procedure.also * (self.split_number == REFIT)]
        named = (
            named or candidate.needs_names or any(s.metric.response == "model" for s in scorings)
        )
        columns = procedure.columns[candidate.family_name]
        return data.rows(positions, data.predictors(positions, columns, named=named))

    def fit_transform(self, step: Step, estimator: Estimator, train: Rows) -> Rows:
        X, y, options = self._inputs(step, estimator, train)
        later = step.requests.arguments(train.metadata, "transform")
        with step.requests.routing():
            if step.resamples:
                X, y = estimator.fit_resample(
                    X, y, **step.requests.arguments(train.metadata, "fit_resample")
                )
                return Rows(X, np.asarray(y), None, {})
            # TargetEncoder's fit_transform differs from fit().transform().
            if hasattr(estimator, "fit_transform") and not (
                later and forgets_transform_requests(estimator)
            ):
                return train.with_X(estimator.fit_transform(X, y, **options | later))
            estimator.fit(X, y, **options)
        return transform(step, estimator, train)

    def fit_last(self, step: Step, estimator: Estimator, train: Rows, **more: Any) -> Alignment:
        alignment = self.alignment(step, train)
        if alignment.coded and isinstance(by_label := step.params.get("class_weight"), dict):
            estimator.class_weight = dict(enumerate(by_label.get(k, 1) for k in alignment.known))
        X, y, options = self._inputs(step, estimator, alignment.encoded(train))
        with step.requests.routing():
            estimator.fit(X, y, **options, **more)
        if alignment.coded or not len(alignment.classes):
            return alignment
        return replace(alignment, known=np.asarray(getattr(estimator, "classes_", alignment.known)))

    def alignment(self, step: Step, train: Rows) -> Alignment:
        outcome = self.data.outcome
        known = outcome.classes
        if outcome.classifies and train.positions is None:
            known = np.unique(train.y)
        elif outcome.classifies:
            known = known[np.bincount(outcome.coded[train.positions], minlength=len(known)) > 0]
        coded = outcome.classifies and step.needs_class_numbers
        return Alignment(outcome.classes, self.procedure.scoring.positive, known, coded)

    def seed_globally(self, step: Step) -> None:
        """Make code that offers no random_state, such as mutual_info_classif, repeatable too."""
        if not step.flat or step.hides_randomness:
            np.random.seed(step.seed(self.seed))

    def _inputs(
        self, step: Step, estimator: Estimator, train: Rows
    ) -> tuple[Matrix, Array, dict[str, Any]]:
        options = {
            key: copy_of(train.metadata[name])
            for key, name in step.fit_wants(train.metadata).items()
        }
        structured = train.metadata.keys() & {GROUPS, TIME}
        if structured and not step.takes_structure and takes_folds(estimator, self.data):
            self._redraw_folds(step, estimator, train.positions)
        self.seed_globally(step)
        if step.may_write:
            return copy_of(train.X), train.y.copy(), options
        return train.X, train.y, options

    def _redraw_folds(self, step: Step, estimator: Estimator, rows: Positions | None) -> None:
        """Make an estimator's own folds follow groups and time as well."""
        if rows is None or isinstance(estimator.cv, str | float):
            return
        spec, folds = FoldSpec(estimator.cv, "estimator's own", step.seed(self.seed)), None
        try:
            folds = draw_folds(spec, self.data, rows)
        except NestfoldError:
            if cross_validates(estimator) or not spec.is_count:
                raise
            with suppress(NestfoldError):  # the default count shrinks to what the rows allow
                folds = draw_folds(replace(spec, given=None), self.data, rows)
            so = "draws fewer folds" if folds else "draws folds that ignore them"
            kind = type(estimator).__name__
            warnings.warn(f"{kind} has too few groups or times for its cv, and {so}.", stacklevel=1)
        if folds is None:
            return
        estimator.cv = [
            (np.flatnonzero(np.isin(rows, s.train)), np.flatnonzero(np.isin(rows, s.test)))
            for s in folds.splits
        ]
        if self.data.time is not None and hasattr(estimator, "ensemble"):
            estimator.ensemble = True  # a single calibrator needs every row tested once


def transform(step: Step, fitted: Estimator, rows: Rows) -> Rows:
    """Pass held-out rows through a fitted step. Samplers never touch them."""
    if step.resamples:
        return rows
    X = copy_of(rows.X) if step.may_write else rows.X
    return rows.with_X(step.requests.call(fitted, "transform", X, rows.metadata))
