"""The results of several outcomes, as users hold and read them."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Generic, TypeVar

import pandas as pd

from nestfold.analyses.several import words
from nestfold.analyses.several.table import outcomes_table
from nestfold.drawing.prose import as_html, as_text
from nestfold.errors import suggest
from nestfold.results import Record

R = TypeVar("R", bound=Record, covariant=True)


class Results(Mapping[str, R], Generic[R]):
    """What `evaluate_each` found: each outcome's `Result`, by name. Print it to read it.

    Attributes
    ----------
    table : DataFrame
        A row per outcome, with its estimate, its p-value, and that adjusted over the outcomes by
        Holm's method (`p_holm`) and by Benjamini and Hochberg's (`p_fdr`).
    metrics : DataFrame
        A row per outcome and metric.
    """

    def __init__(self, results: Mapping[str, R]) -> None:
        self._results = dict(results)

    def __getitem__(self, name: str) -> R:
        if name not in self:
            raise KeyError(f"There is no outcome {name!r}. {suggest(name, self._results)}")
        return self._results[str(name)]

    def __contains__(self, name: object) -> bool:
        return str(name) in self._results  # a column of Y may be numbered

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    @property
    def table(self) -> pd.DataFrame:
        return self._table.copy()

    @cached_property
    def _table(self) -> pd.DataFrame:
        return outcomes_table(self)

    @property
    def metrics(self) -> pd.DataFrame:
        parts = {name: result.metrics for name, result in self.items()}
        return pd.concat(parts, names=["outcome"]).reset_index(0).reset_index(drop=True)

    def __repr__(self) -> str:
        return as_text(words.title(self), words.lines(self, self._table))

    def _repr_html_(self) -> str:
        return as_html(words.title(self), words.lines(self, self._table))
