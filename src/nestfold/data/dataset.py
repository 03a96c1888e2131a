"""Predictors, outcome and per-row values, held together so that no loop can forget a part."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd

from nestfold.arrays import Array, Floats, Matrix, Positions
from nestfold.data import matrix
from nestfold.data import metadata as per_row
from nestfold.data.covariates import as_columns
from nestfold.data.metadata import CONFOUNDS, GROUPS, STRATIFY, TIME, WEIGHT, Metadata
from nestfold.data.outcome import ModelKind, Outcome, make_outcome
from nestfold.errors import InPython, NestfoldError

T = TypeVar("T")


@dataclass(frozen=True)
class Rows:
    """Training or held-out rows as they reach a step. Other steps share these arrays."""

    X: Matrix
    y: Array  # held-out outcomes are read by scorers and early stopping, and by nothing else
    positions: Positions | None  # in the data set; None once a sampler has changed the rows
    metadata: Metadata

    @property
    def weight(self) -> Floats | None:
        return self.metadata.get(WEIGHT)

    def take(self, places: Positions) -> "Rows":
        positions = None if self.positions is None else self.positions[places]
        metadata = per_row.take_metadata(self.metadata, places)
        return Rows(matrix.take_rows(self.X, places), self.y[places], positions, metadata)

    def with_X(self, X: Matrix) -> "Rows":
        return Rows(X, self.y, self.positions, self.metadata)


@dataclass(frozen=True)
class Dataset:
    X: Matrix
    outcome: Outcome
    metadata: Metadata = field(default_factory=dict)

    @property
    def groups(self) -> Array | None:
        return self.metadata.get(GROUPS)

    @property
    def time(self) -> Array | None:
        """Numbers or datetime64."""
        return self.metadata.get(TIME)

    @property
    def weight(self) -> Floats | None:
        return self.metadata.get(WEIGHT)

    @property
    def n_rows(self) -> int:
        return int(self.X.shape[0])

    @property
    def every_row(self) -> Positions:
        return np.arange(self.n_rows)

    @cached_property
    def stratifier(self) -> pd.Series:
        return as_columns(self.metadata[STRATIFY], STRATIFY).iloc[:, 0]

    @property
    def n_features(self) -> int:
        return int(self.X.shape[1]) if len(self.X.shape) > 1 else 1

    @cached_property
    def feature_names(self) -> list[str]:
        return self.once("names", self._feature_names)

    def _feature_names(self) -> list[str]:
        if matrix.is_frame(self.X):
            names = [str(name) for name in self.X.columns]
            return names if len(set(names)) == len(names) else list(map(repr, self.X.columns))
        return [f"x{position}" for position in range(self.n_features)]

    @cached_property
    def group_codes(self) -> Positions | None:
        return None if self.groups is None else np.unique(self.groups, return_inverse=True)[1]

    @cached_property
    def units(self) -> Positions:
        """Each row's group, or its own number: what folds and resampling keep whole."""
        return np.arange(self.n_rows) if self.group_codes is None else self.group_codes

    @property
    def n_groups(self) -> int | None:
        return None if self.groups is None else int(self.units.max()) + 1

    @cached_property
    def numbers(self) -> Array | None:
        """A wholly numeric frame as one array, which slices and scales several times faster."""
        return matrix.numeric_array(self.X)

    def predictors(self, rows: Positions, columns: Sequence[int] | None, *, named: bool) -> Matrix:
        """A fresh copy of part of X. A numeric frame becomes an array unless `named`."""
        source = self.X if named or self.numbers is None else self.numbers
        part = matrix.take_rows(matrix.take_columns(source, columns), rows)
        if not named and matrix.is_frame(part) and columns is not None:
            numbers = matrix.numeric_array(part)
            return part if numbers is None else numbers.copy()
        return part

    def rows(self, positions: Positions, X: Matrix) -> Rows:
        """These rows whole, with the predictors that a model is to see of them."""
        metadata = per_row.take_metadata(self.metadata, positions)
        return Rows(X, self.outcome.values[positions], positions, metadata)

    def with_outcome(self, outcome: Outcome, metadata: Metadata | None = None) -> "Dataset":
        """The same rows and groups, and so whatever is already known of X."""
        other = Dataset(self.X, outcome, self.metadata if metadata is None else metadata)
        vars(other).update(group_codes=self.group_codes)
        other.take_over(self)
        return other

    def take_over(self, other: "Dataset") -> None:
        """Share all that is or becomes known of X with another that has the same X."""
        vars(self).update(numbers=other.numbers, _of_X=other._of_X)

    @cached_property
    def _of_X(self) -> dict[Hashable, Any]:
        return {}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_of_X"}

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Something that follows from X and the key alone, and so serves every outcome."""
        if key not in self._of_X:
            self._of_X[key] = compute()
        return cast("T", self._of_X[key])

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        """A digest of each part."""
        parts = {"y": self.outcome.values}
        for name, values in self.metadata.items():
            parts[fingerprint_name(name)] = values
        digests = {name: matrix.digest(part) for name, part in parts.items()}
        return {"X": self.once("digest", lambda: matrix.digest(self.X)), **digests}


def fingerprint_name(name: str) -> str:
    return name if name in (GROUPS, TIME, WEIGHT, CONFOUNDS, STRATIFY) else f"params[{name!r}]"


def make_dataset(X: Any, y: Any, kind: ModelKind, metadata: Mapping[str, Any]) -> Dataset:
    X, y = matrix.at_hand(X, "X"), matrix.at_hand(y, "y")
    table = matrix.as_matrix(X)
    n_rows = table.shape[0]
    if n_rows < 2:
        raise NestfoldError(
            (InPython("X", "The table"), f" has too few rows for any folds (n_samples={n_rows})."),
            InPython("Pass more rows.", "More rows are needed."),
        )
    per_row.check_pairing(X, n_rows, [*([] if y is None else [("y", y)]), *metadata.items()])
    return Dataset(table, make_outcome(y, kind), per_row.make_metadata(metadata))
