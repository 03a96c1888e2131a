"""Refits a winner, and predicts its held-out rows with one column after another shuffled."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from nestfold.arrays import Array, Floats, Matrix, Positions
from nestfold.data import Rows, as_pandas, copy_of, is_frame, is_polars, take_rows
from nestfold.design import Candidate, Split
from nestfold.design.metrics.base import ratio
from nestfold.engine import REFIT, Fitter, Job
from nestfold.engine.features import trace
from nestfold.engine.model import Model, fit_model
from nestfold.errors import NestfoldError, failure_of
from nestfold.execution.task import Task
from nestfold.store.task_result import TaskResult


@dataclass(eq=False)
class ImportanceTask(Task[Job]):
    """Gives the numbers of the blocks `shuffled` and `skipped`, and the former's `responses`."""

    split: Split
    candidate: Candidate
    donors: Positions  # for each shuffle and held-out row, the row whose value it takes
    blocks: Sequence[Sequence[int]] | None  # columns shuffled together; by default each alone
    most: int

    def compute(self, job: Job) -> TaskResult:
        fitter = Fitter(job.data, job.procedure, REFIT)
        remedy = "Mend or remove that candidate."
        try:
            with job.timed():
                model = fit_model(fitter, self.candidate, self.split.train)
            remedy = "Name the columns that may be shuffled in its option columns, or leave it out."
            return TaskResult(self._shuffle(job, fitter, model))
        except Exception as error:
            raise NestfoldError(
                f"Importance could not be measured for {self.candidate.label}. {failure_of(error)}",
                remedy,
            ) from error

    def _shuffle(self, job: Job, fitter: Fitter, model: Model) -> dict[str, Array]:
        given = job.procedure.columns[self.candidate.family_name]
        seen = np.arange(job.data.n_features) if given is None else np.array(given)
        if self.blocks is None:
            shuffled, skipped = np.split(self._by_priority(job, fitter, model, seen), [self.most])
            blocks: Sequence[Sequence[int]] = shuffled[:, None].tolist()
        else:
            shuffled = np.flatnonzero([np.isin(block, seen).any() for block in self.blocks])
            skipped, blocks = shuffled[:0], [self.blocks[number] for number in shuffled.tolist()]
        own, donated = (
            fitter.rows(positions, model.train, self.candidate)
            for positions in (np.tile(self.split.test, len(self.donors)), self.donors.ravel())
        )
        responses = [
            self._respond(job, model, own.with_X(_spliced(own.X, donated.X, np.isin(seen, block))))
            for block in blocks
        ]
        return {"shuffled": shuffled, "skipped": skipped, "responses": np.array(responses)}

    def _by_priority(self, job: Job, fitter: Fitter, model: Model, seen: Positions) -> Positions:
        """The columns worth shuffling. Held-out rows have no say, or the figures would flatter."""
        if len(np.unique(seen)) <= self.most:
            return np.unique(seen)
        train = fitter.rows(self.split.train, model.train, self.candidate)
        predicted = model.respond("prediction", copy_of(train.X), params=train.metadata)
        targets = predicted[:, None]
        if job.data.outcome.classifies:
            targets = targets == np.unique(predicted)
        ranked = pd.unique(seen[np.argsort(-_association(train.X, targets), kind="stable")])
        roles = trace(job, self.candidate.family_name, model).get("roles")
        return np.asarray(ranked if roles is None else ranked[roles[ranked] > 0])

    def _respond(self, job: Job, model: Model, rows: Rows) -> Array:
        """A response for each shuffle, in one call where all the code reads row by row."""
        data, metric = job.data, job.procedure.scoring.metric
        parts = np.arange(self.donors.size).reshape(self.donors.shape)
        if metric.response == "model" or not all(step.native for step in self.candidate.steps):
            each = (data.rows(self.split.test, take_rows(rows.X, part)) for part in parts)
            return np.array([model.held_out(data, one, metric) for one in each])
        return np.asarray(model.held_out(data, rows, metric)[parts])


def _spliced(own: Matrix, donated: Matrix, chosen: Array) -> Matrix:
    """A copy of `own` whose chosen columns come from `donated`."""
    if sparse.issparse(own):
        order = np.arange(len(chosen)) + len(chosen) * chosen
        return sparse.hstack([own, donated], format=own.format)[:, order]
    places = np.flatnonzero(chosen).tolist()
    if is_polars(own):
        return own.with_columns(donated[:, places].get_columns())
    spliced = own.copy()
    if isinstance(own, pd.DataFrame):
        for place in places:
            spliced.isetitem(place, donated.iloc[:, place].array)
    else:
        spliced[:, places] = donated[:, places]
    return spliced


def _association(X: Matrix, targets: Array) -> Floats:
    """Each column's largest absolute correlation with a target, or infinity if it is no number."""
    numeric = np.ones(X.shape[1], bool)
    if not sparse.issparse(X):
        if is_frame(X) or X.dtype.kind not in "fiub":
            frame = as_pandas(X) if is_frame(X) else pd.DataFrame(X).infer_objects()
            numeric = np.array([pd.api.types.is_numeric_dtype(kind) for kind in frame.dtypes])
            X = frame.loc[:, numeric].to_numpy(float, na_value=np.nan)
        X = np.ma.masked_invalid(X.astype(float)).anom(axis=0).filled(0)
    squares = X.multiply(X) if sparse.issparse(X) else X**2
    variance = np.ravel(squares.mean(axis=0)) - np.ravel(X.mean(axis=0)) ** 2
    centred = targets - targets.mean(axis=0)
    scale = np.outer(np.sqrt(variance.clip(0)), centred.std(axis=0)) * len(targets)
    strength = np.full(len(numeric), np.inf)
    strength[numeric] = ratio(np.abs(X.T @ centred), scale).max(axis=1)
    return strength
