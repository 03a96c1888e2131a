"""Names for the array types that pass between layers."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.floating[Any]]
Positions: TypeAlias = NDArray[np.integer[Any]]

# scikit-learn ships no type information, and both of these are duck-typed.
Estimator: TypeAlias = Any
Matrix: TypeAlias = Any  # a NumPy array, a SciPy sparse matrix, or a pandas or polars frame
