"""What a model does with each column, as flags that can be carried backwards through its steps."""

from typing import TypeAlias

import numpy as np

from nestfold.arrays import Array, Estimator

# Flags for each column, or a single value that stands for all columns, however many there are.
Uses: TypeAlias = Array


class Use:
    """The flags. A column with several uses has several."""

    UNUSED, RAISES, LOWERS, UNSIGNED, MISSINGNESS = (np.uint8(flag) for flag in (0, 1, 2, 4, 8))


class UntraceableError(Exception):
    def __init__(self, step: Estimator) -> None:
        super().__init__(f"{type(step).__name__} does not tell which columns it uses")


def spread(uses: Uses, width: int) -> Uses:
    """One value for each of `width` columns."""
    if uses.ndim and len(uses) != width:
        raise ValueError(f"one step gives {width} columns, and the next takes {len(uses)}")
    return uses if uses.ndim else np.full(width, uses)


def as_only(use: np.uint8, uses: Uses) -> Uses:
    return np.asarray((uses != Use.UNUSED) * use)


def flipped(uses: Uses) -> Uses:
    signed = Use.RAISES | Use.LOWERS
    return np.asarray((uses & ~signed) | ((uses & Use.RAISES) << 1) | ((uses & Use.LOWERS) >> 1))


def gathered(uses: Uses, sources: Array, width: int) -> Uses:
    """The uses of `width` inputs, where output i came from input sources[i]."""
    inputs = np.zeros(width, np.uint8)
    np.bitwise_or.at(inputs, sources, spread(uses, len(sources)))
    return inputs


def signs(uses: Uses) -> Array:
    """1 or -1 where every use of a column's value points that way, and otherwise 0."""
    of_value = uses & ~Use.MISSINGNESS
    return np.asarray((of_value == Use.RAISES).astype(np.int8) - (of_value == Use.LOWERS))
