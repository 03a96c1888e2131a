"""What every task needs: the data, the procedure and its schedule."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from nestfold.data import Dataset
from nestfold.design import CheckedProcedure
from nestfold.engine.schedule import Branch, make_branches
from nestfold.execution.task import Workload

MOST_TASKS = 2_000  # tasks are merged beyond this, to bound scheduling and files
_MOST_BRANCHES = 8

_SMALL_DATA = 5_000_000  # cells


@dataclass(frozen=True, eq=False)
class Job(Workload):
    data: Dataset
    procedure: CheckedProcedure
    branches: tuple[Branch, ...]
    most_tasks: int
    scores_only: bool = False  # nothing is wanted of a refit but its metric's responses
    beside: Mapping[str, "Job"] = field(default_factory=dict)  # other procedures, on the same data

    def before_sending(self) -> None:
        for job in (self, *self.beside.values()):
            _ = job.data.numbers

    def joined_by(self, others: Mapping[str, "Job"]) -> "Job":
        jobs = self, *others.values()
        libraries = frozenset().union(*(job.libraries for job in jobs))
        may_crash = any(job.may_crash for job in jobs)
        return replace(self, beside=others, libraries=libraries, may_crash=may_crash)


def libraries_of(procedure: CheckedProcedure) -> frozenset[str]:
    return frozenset(step.library for candidate in procedure.examples for step in candidate.steps)


def make_job(
    data: Dataset, procedure: CheckedProcedure, n_splits: int, time_limit: float | None = None
) -> Job:
    most = min(_MOST_BRANCHES, MOST_TASKS // n_splits)
    branches = make_branches(procedure, dict(enumerate(procedure.candidates)), most)
    foreign = not all(step.native for one in procedure.examples for step in one.steps)
    return Job(
        data,
        procedure,
        tuple(branches),
        MOST_TASKS,
        libraries=libraries_of(procedure),
        may_crash=foreign or data.n_rows * data.n_features > _SMALL_DATA,
        time_limit=time_limit,
    )
