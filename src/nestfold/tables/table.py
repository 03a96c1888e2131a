"""A table once it is read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from nestfold.arrays import Array, Positions
from nestfold.data import CONFOUNDS
from nestfold.errors import NestfoldError, Option
from nestfold.tables.cells.coding import Coding
from nestfold.tables.cells.raw import Exclusion
from nestfold.tables.cells.text import Names
from nestfold.tables.lists import parted
from nestfold.tables.roles import Roles

NO_OUTCOME = "with no outcome"
COVARIATES = "covariates"  # in a schema: the entries of the confounds and of the batch
Kind: TypeAlias = Literal["number", "date", "text"]
ColumnFacts: TypeAlias = dict[str, Any]
Target = TypeVar("Target", bound=Array | None, covariant=True)


@dataclass(frozen=True, eq=False, kw_only=True)
class Table(Generic[Target]):
    """Predictors and the columns with a role, row for row."""

    X: pd.DataFrame  # in the file's order: float64 or text, with NaN for missing
    y: Target  # text, int64 where every value is whole, or float64
    groups: Array | None = None  # text, as written
    time: Array | None = None  # float64 or datetime64
    event: Array | None = None  # True where a survival time ended in the event
    weight: Array | None = None
    ids: Array | None = None  # the `id` column, or else the file's row names, as written
    labels: Mapping[str, Array] = field(default_factory=dict)  # the id and unused columns, as text
    subgroups: Mapping[str, Any] = field(default_factory=dict)  # labels, by their column
    per_row: Mapping[str, Any] = field(default_factory=dict)  # confounds, batch and stratify
    roles: Roles  # under the names that the file gives them
    lines: Positions  # where each row stands in the file, or in the sample sheet
    schema: ColumnFacts  # what `read_new_table` needs to read another in the same way, fit for JSON
    notices: tuple[str, ...]  # sentences that say what was read and what was left out
    n_without_target: int = 0  # rows left out because they have no outcome
    exclusions: tuple[Exclusion, ...] = ()
    positions: Positions | None = None  # of a new table's rows, before any were excluded
    target_coding: Coding = field(default_factory=Coding)
    names: Names = field(repr=False)

    @property
    def left_out(self) -> tuple[tuple[str, int], ...]:
        """Each reason for which rows of the file are not here, with their number."""
        reasons = [(f"where {one.condition}", one.count) for one in self.exclusions]
        return tuple(one for one in (*reasons, (NO_OUTCOME, self.n_without_target)) if one[1])

    def resolve(self, typed: Iterable[str], option: str) -> list[str]:
        """The predictors that a user means by these names."""
        listed = (name for one in typed for name in parted(one, self.names.find))
        found = list(dict.fromkeys(map(self.names.resolve, listed)))
        for name in found:
            if name not in self.X.columns:
                raise NestfoldError(
                    f"Column {name!r} is not a predictor: it has a role, such as target, group or "
                    "confound, or was set aside.",
                    ("Leave it out of ", Option(option), "."),
                )
        return found


StudyTable: TypeAlias = Table[Array]
NewTable: TypeAlias = Table[Array | None]


def as_frame(columns: Mapping[str, Array]) -> pd.DataFrame:
    """A frame made of one block of numbers and one of text, which keeps wide ones quick."""
    blocks = []
    for dtype in (np.float64, object):
        if part := {name: values for name, values in columns.items() if values.dtype == dtype}:
            block = np.array(list(part.values())).T
            blocks.append(pd.DataFrame(block, columns=list(part), dtype=dtype))
    return pd.concat(blocks, axis=1)[list(columns)]


def as_values(role: str, columns: pd.DataFrame) -> Any:
    """A role's columns as the library takes them."""
    return columns if role == CONFOUNDS else columns.iloc[:, 0]


def as_target(values: Array) -> Array:
    """Whole numbers become integers, so that classes read as 0 and 1."""
    whole = values.dtype != object and ((values == values.round()) & (abs(values) < 2**53)).all()
    return values.astype(np.int64) if whole else values
