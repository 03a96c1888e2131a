"""The declared columns of a result's table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, count
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from nestfold.arrays import Array
from nestfold.design import Split


@dataclass(frozen=True)
class Schema:
    """Column names are separated by spaces, and stand in the table's order."""

    name: str
    columns: str
    optional: str = ""  # those that not every result has
    prefix: str = ""  # the entry in `columns` that stands for a column per metric, class or setting

    def titles(self, names: Iterable[object]) -> list[str]:
        """Columns for the user's names. One that is taken gets a number, and overwrites nothing."""
        taken, titles = set(self.columns.split()) - {self.prefix}, []
        for name in names:
            numbered = (f"{self.prefix}{name}_{number}" for number in count(2))
            free = (one for one in chain([f"{self.prefix}{name}"], numbered) if one not in taken)
            titles.append(next(free))
            taken.add(titles[-1])
        return titles

    def of(self, *columns: Any) -> pd.DataFrame:
        """A table from all its columns, in their order."""
        return pd.DataFrame(dict(zip(self.columns.split(), columns, strict=True)))

    def checked(self, table: pd.DataFrame) -> pd.DataFrame:
        declared, titles = self.columns.split(), table.columns.tolist()
        further = {one for one in titles if one not in declared and one.startswith(self.prefix)}
        found = [self.prefix if self.prefix and title in further else title for title in titles]
        absent = {self.prefix, *self.optional.split()} - set(found)
        if list(dict.fromkeys(found)) != [title for title in declared if title not in absent]:
            raise TypeError(f"the table {self.name!r} has undeclared columns: {list(table)}")
        return table


Tables: TypeAlias = dict[Schema, pd.DataFrame]


def by_name(tables: Tables) -> dict[str, pd.DataFrame]:
    return {schema.name: schema.checked(table) for schema, table in tables.items()}


def split_columns(splits: Sequence[Split], counts: Any) -> dict[str, Array]:
    """`repeat` and `fold`, each split's repeated for its share of a long table."""
    return {
        "repeat": np.repeat([split.repeat for split in splits], counts),
        "fold": np.repeat([split.fold for split in splits], counts),
    }
