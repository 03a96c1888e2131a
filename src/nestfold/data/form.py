"""The form in which the user gave the outcome, and in which their own code expects it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from nestfold.arrays import Array, Positions
from nestfold.data.matrix import is_polars

T = TypeVar("T")
_WRONG_FORM = (AttributeError, LookupError, TypeError, ValueError)


@dataclass(frozen=True, eq=False)
class Form:
    empty: Any = None  # a series, or an array of records or objects, without rows
    index: pd.Index | None = None

    def hand_to(
        self,
        call: Callable[[Any], T],
        values: Array,
        rows: Positions | None,
        *,
        plain_first: bool = False,
    ) -> T:
        """Give it a copy in this form, as scikit-learn would. Code that needs an array gets one."""
        if self.empty is None:
            return call(values.copy())
        forms: list[Callable[[], Any]] = [lambda: self._of(values.copy(), rows), values.copy]
        first, second = forms[::-1] if plain_first else forms
        try:
            return call(first())
        except _WRONG_FORM as error:
            try:
                return call(second())
            except _WRONG_FORM:
                raise error from None

    def _of(self, values: Array, rows: Positions | None) -> Any:
        empty = self.empty
        if isinstance(empty, np.ndarray):
            return values.astype(empty.dtype)
        if self.index is None:
            return type(empty)(empty.name, values).cast(empty.dtype)
        index = None if rows is None else self.index[rows]
        return pd.Series(values, index, name=empty.name).astype(empty.dtype)


def form_of(y: Any) -> Form:
    if isinstance(y, pd.Series):
        return Form(y.iloc[:0].copy(), y.index)
    if is_polars(y) and len(y.shape) == 1:
        return Form(y.clear())
    return (
        Form(y[:0].copy())
        if isinstance(y, np.ndarray) and y.ndim == 1 and y.dtype.kind in "OV"
        else Form()
    )
