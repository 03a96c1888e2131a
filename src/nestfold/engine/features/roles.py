"""What a model does with each column, as flags that can be carried backwards through its steps."""

from typing import TypeAlias

import numpy as np

from nestfold.arrays import Array, Estimator

# Flags for each column, or a single value that stands for all columns, however many there are.
Roles: TypeAlias = Array

UNUSED, RAISES, LOWERS, UNSIGNED, MISSINGNESS = (np.uint8(flag) for flag in (0, 1, 2, 4, 8))
ALL_UNSIGNED: Roles = np.asarray(UNSIGNED)


class UntraceableError(Exception):
    def __init__(self, step: Estimator) -> None:
        super().__init__(f"{type(step).__name__} does not tell which columns it uses")


def spread(roles: Roles, width: int) -> Roles:
    """One value for each of `width` columns."""
    if roles.ndim and len(roles) != width:
        raise ValueError(f"one step gives {width} columns, and the next takes {len(roles)}")
    return roles if roles.ndim else np.full(width, roles)


def as_only(role: np.uint8, roles: Roles) -> Roles:
    return np.asarray((roles != UNUSED) * role)


def flipped(roles: Roles) -> Roles:
    signed = RAISES | LOWERS
    return np.asarray((roles & ~signed) | ((roles & RAISES) << 1) | ((roles & LOWERS) >> 1))


def gathered(roles: Roles, sources: Array, width: int) -> Roles:
    """The roles of `width` inputs, where output i came from input sources[i]."""
    inputs = np.zeros(width, np.uint8)
    roles = spread(roles, len(sources))
    if (sources[1:] > sources[:-1]).all():  # none comes twice, and this is ten times quicker
        inputs[sources] = roles
    else:
        np.bitwise_or.at(inputs, sources, roles)
    return inputs


def signs(roles: Roles) -> Array:
    """1 or -1 where every use of a column's value points that way, and otherwise 0."""
    of_value = roles & ~MISSINGNESS
    return np.asarray((of_value == RAISES).astype(np.int8) - (of_value == LOWERS))
