"""Whether a few rows carry so much of a loss that a sample understates its spread."""

import numpy as np

from nestfold.arrays import Floats

_LIGHT_TAILS = 3  # variance over squared mean, which is 2 for the squares of normal errors
# The errors of a numeric outcome have no bound, so a sample understates their skewness.
_ROWS_PER_SQUARED_SKEWNESS = {"classes": 25, "numbers": 100}


def are_heavy(losses: Floats, count: float, *, of_classes: bool) -> bool:
    """`count` is of the independent rows or groups."""
    if not losses.var() > _LIGHT_TAILS * losses.mean() ** 2:
        return False
    skewness = np.mean(((losses - losses.mean()) / losses.std()) ** 3)
    rows = _ROWS_PER_SQUARED_SKEWNESS["classes" if of_classes else "numbers"]
    return bool(count < rows * skewness**2)


def heavy_tails_words(noun: str) -> str:
    return f"A few {noun}s carry much of the loss, and new data may hold worse ones."
