"""A fitted model as a sum of one term for each of the table's own columns, where it is one."""

from nestfold.engine.equation.learners import Link
from nestfold.engine.equation.table import (
    BASELINE,
    INTERCEPT,
    MISSING,
    OTHER,
    RATIOS,
    Equation,
    equation_of,
)

__all__ = ["BASELINE", "INTERCEPT", "MISSING", "OTHER", "RATIOS", "Equation", "Link", "equation_of"]
