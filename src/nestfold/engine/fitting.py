"""Fits one real step on training rows as a Pipeline would, and applies it to held-out rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nestfold.arrays import Estimator, Positions
from nestfold.data import GROUPS, TIME, Dataset, Rows, copy_of
from nestfold.data.matrix import take_columns
from nestfold.design import Candidate, CheckedProcedure, Step
from nestfold.design.folds.split import has_copies
from nestfold.design.requests import forgets_transform_requests
from nestfold.design.seeding import seed_globally
from nestfold.engine.own_folds import fit_following
from nestfold.engine.responses import Alignment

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

    @property
    def shows_models(self) -> bool:
        """Whether a scorer calls the model itself, and so may read columns by name."""
        scorings = [self.procedure.scoring, *self.procedure.also * (self.split_number == REFIT)]
        return any(one.metric.response == "model" for one in scorings)

    def rows(
        self, positions: Positions, train: Positions, candidate: Candidate, *, named: bool = False
    ) -> Rows:
        """These rows as a candidate's first step sees them, when it is fitted on `train`."""
        data, procedure = self.data, self.procedure
        if procedure.pairwise:
            X = take_columns(data.predictors(positions, None, named=False), train.tolist())
            return data.rows(positions, X)
        named = named or candidate.needs_names or self.shows_models
        columns = procedure.columns[candidate.family_name]
        return data.rows(positions, data.predictors(positions, columns, named=named))

    def fit_transform(self, step: Step, estimator: Estimator, train: Rows) -> Rows:
        later = step.requests.arguments(train.metadata, "transform")
        if step.resamples:
            asked = step.requests.arguments(train.metadata, "fit_resample")
            X, y = self._fit(
                step, estimator, train, lambda X, y, **_: estimator.fit_resample(X, y, **asked)
            )
            return Rows(X, np.asarray(y), None, {})
        # TargetEncoder's fit_transform differs from fit().transform().
        if hasattr(estimator, "fit_transform") and not (
            later and forgets_transform_requests(estimator)
        ):
            return train.with_X(self._fit(step, estimator, train, estimator.fit_transform, later))
        self._fit(step, estimator, train, estimator.fit)
        return transform(step, estimator, train)

    def fit_last(self, step: Step, estimator: Estimator, train: Rows, **more: Any) -> Alignment:
        alignment = self.alignment(step, train)
        if alignment.coded and isinstance(by_label := step.params.get("class_weight"), dict):
            estimator.class_weight = dict(enumerate(by_label.get(k, 1) for k in alignment.known))
        self._fit(step, estimator, alignment.encoded(train), estimator.fit, more)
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
        seed_globally(step.seed(self.seed))

    def _fit(
        self,
        step: Step,
        estimator: Estimator,
        train: Rows,
        method: Callable[..., Any],
        more: Mapping[str, Any] | None = None,
    ) -> Any:
        """Call one of the estimator's fitting methods with all that it is due."""
        data, rows, metadata = self.data, train.positions, train.metadata
        splits = step.takes_structure or step.draws_folds
        if splits and rows is not None and data.groups is None and has_copies(rows):
            data = replace(data, metadata={**data.metadata, GROUPS: np.arange(data.n_rows)})
            metadata = {**metadata, GROUPS: rows}  # copies of a resampled row stay together
        wants = step.fit_wants(metadata)

        def with_outcome(y: Any) -> Any:
            options = {key: copy_of(metadata[name]) for key, name in wants.items()}
            self.seed_globally(step)
            with step.requests.routing():
                X = copy_of(train.X) if step.may_write else train.X
                return method(X, y, **options | dict(more or {}))

        def fit() -> Any:
            if step.needs_class_numbers:
                return with_outcome(train.y.copy())
            form = self.data.outcome.form  # scikit-learn's own steps are quicker on an array
            return form.hand_to(with_outcome, train.y, train.positions, plain_first=step.native)

        structured = metadata.keys() & {GROUPS, TIME} and not step.takes_structure
        if structured and step.draws_folds and rows is not None:
            return fit_following(fit, estimator, data, rows, step.seed(self.seed))
        return fit()


def transform(step: Step, fitted: Estimator, rows: Rows) -> Rows:
    """Pass held-out rows through a fitted step. Samplers never touch them."""
    if step.resamples:
        return rows
    X = copy_of(rows.X) if step.may_write else rows.X
    return rows.with_X(step.requests.call(fitted, "transform", X, rows.metadata))
