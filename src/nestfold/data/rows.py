"""Some rows, with all that is known about them."""

from dataclasses import dataclass

from nestfold.arrays import Array, Floats, Matrix, Positions
from nestfold.data.metadata import WEIGHT, Metadata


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

    def with_X(self, X: Matrix) -> "Rows":
        return Rows(X, self.y, self.positions, self.metadata)
