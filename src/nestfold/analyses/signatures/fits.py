"""Refits each outer split's winner, to read its signature."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nestfold.analyses.base import Extra
from nestfold.analyses.signatures.sizes import sizes_of
from nestfold.design import Design
from nestfold.engine import REFIT, Job, Refitted, Runner, in_order
from nestfold.engine.equation.terms import NoEquationError
from nestfold.engine.fitting import Fitter
from nestfold.engine.model import fit_model
from nestfold.engine.refit_task import RefitTask
from nestfold.errors import NestfoldError, Option, failure_of
from nestfold.results import Schema, Tables
from nestfold.store.archive import to_json
from nestfold.store.task_result import TaskResult

SIGNATURES = Schema("signatures", "repeat fold feature coefficient vip class", optional="vip class")
UNSIZED = Schema("signature_gaps", "repeat fold reason")
MOST_ROWS = 20_000_000


class SignatureTask(RefitTask):
    """Gives its table as JSON, or else a failure that says why there are no coefficients."""

    def compute(self, job: Job) -> TaskResult:
        fitter, data = Fitter(job.data, job.procedure, REFIT), job.data
        columns = job.procedure.columns[self.candidate.family_name] or range(data.n_features)
        try:
            with job.timed():
                model = fit_model(fitter, self.candidate, self.split.train, named=True)
            train = fitter.rows(model.train, model.train, self.candidate, named=True)
            names = [data.feature_names[place] for place in columns]
            table = sizes_of(model, self.candidate.steps, train, names, data)
        except NoEquationError as error:
            return TaskResult(failures=[(0, str(error))])
        except Exception as error:  # an estimate must not be lost for the sake of a description
            return TaskResult(
                failures=[(0, f"its steps could not be followed ({failure_of(error)})")]
            )
        return TaskResult(
            {"table": np.frombuffer(to_json(table.to_dict("list")).encode(), np.uint8)}
        )

    def crashed(self, job: Job, reason: str) -> TaskResult:
        return TaskResult(failures=[(0, f"its fit {reason}")])


@dataclass(frozen=True)
class Signatures(Extra):
    name = SIGNATURES.name
    title = "Signatures"

    def fits(self, design: Design) -> int:
        if design.procedure.pairwise:
            raise NestfoldError("A precomputed kernel has no features.", "Leave out 'signatures'.")
        if (count := len(design.splits) * design.data.n_features) > MOST_ROWS:
            raise NestfoldError(
                f"The extra 'signatures' could need {count:,} rows, past the limit of "
                f"{MOST_ROWS:,}.",
                ("Use fewer ", Option("outer"), " folds or ", Option("repeats"), "."),
            )
        return len(design.splits)

    def run(self, design: Design, runner: Runner, refitted: Sequence[Refitted]) -> Tables:
        tasks = [SignatureTask(one.nested, one.choice.candidate) for one in refitted]
        for task in tasks:
            task.key = f"signature-{task.key}"
        parts, gaps = [], []
        for one, done in zip(refitted, in_order(runner, tasks), strict=True):
            place = {"repeat": one.split.repeat, "fold": one.split.fold}
            if done.failures:
                used = np.flatnonzero(one.refit.arrays.get("roles", ()))
                own = {"feature": [design.data.feature_names[at] for at in used]}
                gaps.append(place | {"reason": done.failures[0][1]})
            else:
                own = json.loads(done.arrays["table"].tobytes())
            parts.append(pd.DataFrame(place | {"coefficient": np.nan} | own))
        table = pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)
        return {
            SIGNATURES: table.filter(SIGNATURES.columns.split()),
            UNSIZED: pd.DataFrame(gaps, columns=UNSIZED.columns.split()),
        }
