"""A table once it is read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from nestfold.arrays import Array, Positions
from nestfold.errors import NestfoldError
from nestfold.tables.roles import Roles
from nestfold.tables.text import Names

Schema: TypeAlias = dict[str, Any]
Target = TypeVar("Target", bound=Array | None, covariant=True)


@dataclass(frozen=True, eq=False, kw_only=True)
class Table(Generic[Target]):
    """Predictors and the columns with a role, row for row.

    Attributes
    ----------
    X
        The predictors in the file's order: float64 or text, with NaN for missing.
    y
        The target: text, int64 where every value is whole, or float64.
    groups, ids
        Text, as written. `ids` holds the `id` column, or else the file's row names.
    time
        float64 or datetime64.
    event
        True where a survival time ended in the event.
    roles
        The roles, under the names that the file gives them.
    lines
        The line of the file, or of the sample sheet, on which each row stands.
    schema
        What `read_new_table` needs to read another table in the same way. Fit for JSON.
    notices
        Sentences that say what was read and what was left out.
    n_without_target
        How many rows were left out because they have no outcome.
    """

    X: pd.DataFrame
    y: Target
    groups: Array | None = None
    time: Array | None = None
    event: Array | None = None
    weight: Array | None = None
    ids: Array | None = None
    roles: Roles
    lines: Positions
    schema: Schema
    notices: tuple[str, ...]
    n_without_target: int = 0
    names: Names = field(repr=False)

    def resolve(self, typed: Iterable[str]) -> list[str]:
        """The predictors that a user means by these names."""
        found = [self.names.resolve(name) for name in typed]
        for name in found:
            if name not in self.X.columns:
                raise NestfoldError(
                    f"Column {name!r} is not a predictor: it has a role or was set aside.",
                    "Leave it out of the list.",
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
