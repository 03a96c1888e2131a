"""A procedure as the user stated it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from nestfold.arrays import Estimator
from nestfold.design.families import Family, Unsized
from nestfold.design.folds import FoldSpec
from nestfold.design.folds.shared import SHARED
from nestfold.design.scoring import Aggregate
from nestfold.errors import Given, NestfoldError, check_choice

Shortcuts = Literal["off", "exact", "all"]
UndefinedFolds = Literal["refuse", "skip"]


@dataclass(frozen=True)
class ProcedureSettings:
    """The arguments of a Procedure, or those that repeat a search or a bare estimator."""

    candidates: Estimator | Family | Unsized | Mapping[str, Estimator | Family | Unsized]
    metric: Any
    inner: Any = None
    rule: str | Callable[[Any], Any] = "best"
    aggregate: Aggregate | None = None
    positive: Any = None
    per_group: bool = False
    shortcuts: Shortcuts = "exact"
    seed: int = 0
    n_jobs: int | None = None
    undefined_folds: UndefinedFolds = "refuse"
    horizon: float | None = None
    also: tuple[Any, ...] = ()  # metrics that select nothing
    origin: Literal["procedure", "search", "estimator"] = "procedure"

    def __post_init__(self) -> None:
        check_seed(self.seed)
        check_choice("shortcuts", self.shortcuts, get_args(Shortcuts))
        check_choice("undefined_folds", self.undefined_folds, get_args(UndefinedFolds))

    @property
    def inner_folds(self) -> FoldSpec:
        """Shared folds need outer ones. Without those, they are the default count."""
        return FoldSpec(None if self.shares_folds else self.inner, "inner", int(self.seed))

    @property
    def shares_folds(self) -> bool:
        return isinstance(self.inner, str) and self.inner == SHARED


def check_seed(seed: Any) -> int:
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**32:
        raise NestfoldError(
            (Given("seed", seed), " is not a seed."), "Give a whole number from 0 to 2**32 - 1."
        )
    return int(seed)
