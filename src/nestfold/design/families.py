"""Families of candidates, as the user declares them."""

import math
import reprlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
from sklearn.model_selection import ParameterGrid, ParameterSampler

from nestfold.arrays import Array, Estimator, Matrix
from nestfold.data import OutcomeType
from nestfold.errors import InPython, Message, NestfoldError, check_choice, require

Search = Literal["grid", "random", "optuna"]
Simpler = Mapping[str, Literal["low", "high"] | Sequence[Any]]
Calibration = Literal["sigmoid", "isotonic"]

MOST_CANDIDATES = 1_000_000
CALIBRATE: Message = InPython(
    'calibrate="sigmoid" in a classifier\'s grid gives it probabilities.',
    'calibrate = "sigmoid" in a family of a study file gives it probabilities.',
)
_RANDOM_SEARCH = InPython("nestfold.random_search.", 'search = "random".')


@dataclass(frozen=True)
class Family:
    """An estimator and the settings to try, from `grid`, `random_search` or `optuna_search`."""

    estimator: Estimator
    space: Any = None
    columns: Sequence[Any] | None = None
    simpler: Simpler | None = None
    thresholds: Sequence[float] | None = None
    calibrate: Calibration | None = None
    search: Search = "grid"
    trials: int = 0
    seed: Any = None  # an imported search's own random_state

    def __post_init__(self) -> None:
        if isinstance(self.estimator, type) or not hasattr(self.estimator, "get_params"):
            raise NestfoldError(
                f"{self.estimator!r} is not a scikit-learn estimator.",
                "Pass an instance such as Ridge(), a pipeline, or nestfold.grid(...).",
            )
        if self.columns is not None and not _are_columns(self.columns):
            raise NestfoldError(
                f"columns={reprlib.repr(self.columns)} is not a list of columns.",
                "List one or more names or positions, each once. For a mask, use X.columns[mask].",
            )
        if not isinstance(self.simpler or {}, Mapping):
            raise NestfoldError(
                f"simpler={self.simpler!r} names no parameter.",
                'Give a dict, such as {"C": "low"}.',
            )
        if self.thresholds is not None and not _are_probabilities(self.thresholds):
            raise NestfoldError(
                f"thresholds={self.thresholds!r} is not a list of probabilities.",
                "List values between 0 and 1, such as [0.1, 0.2, 0.5].",
            )
        if self.calibrate is not None:
            check_choice("calibration", self.calibrate, get_args(Calibration))
        counted = isinstance(self.trials, int | np.integer) and 1 <= self.trials <= MOST_CANDIDATES
        if self.search != "grid" and not counted:
            raise NestfoldError(
                f"trials={self.trials!r} is no usable count.", f"Give 1 to {MOST_CANDIDATES:,}."
            )

    def settings(self, seed: int) -> list[dict[str, Any]]:
        """The settings that are known in advance, in scikit-learn's order."""
        if self.search == "optuna":
            return []
        if self.search == "grid":
            return _expand(self.space)
        try:
            random_state = seed if self.seed is None else self.seed
            return list(ParameterSampler(self.space, self.trials, random_state=random_state))
        except (TypeError, ValueError) as error:
            raise NestfoldError(
                f"The search space cannot be sampled: {error}",
                "Map each parameter to a list or a SciPy distribution.",
            ) from error


class Unsized(ABC):
    """Stands for a family whose grid depends on the table."""

    name: str

    @abstractmethod
    def sized(
        self, X: Matrix, task: OutcomeType, rows: int, weights: Array | None, probabilities: bool
    ) -> Family:
        """`rows` is the fewest that any fit will have. `probabilities` says if they are needed."""


def _are_columns(columns: Any) -> bool:
    if not isinstance(columns, Collection) or isinstance(columns, str):
        return False
    plain = all(isinstance(c, Hashable) and not isinstance(c, bool | np.bool_) for c in columns)
    return plain and 0 < len(columns) == len(set(columns))


def _are_probabilities(values: Any) -> bool:
    array = np.asarray(values)
    numbers = array.ndim == 1 and array.size > 0 and array.dtype.kind == "f"
    return numbers and bool(((array > 0) & (array < 1)).all())


def _expand(params: Any) -> list[dict[str, Any]]:
    grids = [params or {}] if params is None or isinstance(params, Mapping) else params
    if not (isinstance(grids, Sequence) and grids and all(isinstance(g, Mapping) for g in grids)):
        raise NestfoldError(
            f"{params!r} is not a parameter grid.", "Pass a dict of lists, or a list of such dicts."
        )
    for one in grids:
        for name, values in one.items():
            listed = isinstance(values, Sequence | np.ndarray) and not isinstance(values, str)
            if not listed or len(values) == 0:
                raise NestfoldError(
                    f"The grid for {name!r} is {values!r}, not a list of values.",
                    ("List one or more values. For a distribution, use ", _RANDOM_SEARCH),
                )
    size = sum(math.prod(len(values) for values in one.values()) for one in grids)
    if size > MOST_CANDIDATES:
        raise NestfoldError(
            f"The grid has {size:,} settings, past the limit of {MOST_CANDIDATES:,}.",
            ("Use a coarser grid, or ", _RANDOM_SEARCH),
        )
    return list(ParameterGrid([{name: list(v) for name, v in one.items()} for one in grids]))


def grid(
    estimator: Estimator,
    params: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
    *,
    columns: Sequence[Any] | None = None,
    simpler: Simpler | None = None,
    thresholds: Sequence[float] | None = None,
    calibrate: Calibration | None = None,
) -> Family:
    """Declare one family of candidates: an estimator and every combination of its settings.

    Parameters
    ----------
    estimator : estimator or pipeline
        It is copied, and never fitted or changed.
    params : dict or list of dicts, optional
        As `param_grid` in ``GridSearchCV``.
    columns : list, optional
        The family's predictor set, by name or position. All columns by default.
    simpler : dict, optional
        For ``rule="one_se"``: which way each parameter is simpler. "low", "high", or its values
        from the simplest on. Earlier entries count for more.
    thresholds : list of float, optional
        Probabilities from which to call a row positive. The inner folds choose one together with
        the other settings.
    calibrate : {"sigmoid", "isotonic"}, optional
        Calibrate probabilities on further folds of the training rows.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> family = grid(Ridge(), {"alpha": [0.1, 1, 10]}, simpler={"alpha": "high"})
    """
    return Family(estimator, params, columns, simpler, thresholds, calibrate)


def random_search(
    estimator: Estimator,
    space: Mapping[str, Any] | Sequence[Mapping[str, Any]],
    *,
    trials: int = 30,
    **options: Any,
) -> Family:
    """Declare a family whose settings are drawn at random, once, from the procedure's seed.

    `space` maps parameters to lists or SciPy distributions, as in ``RandomizedSearchCV``.
    `options` are the keyword arguments of `grid`.
    """
    return replace(grid(estimator, **options), space=space, search="random", trials=trials)


def optuna_search(
    estimator: Estimator,
    space: Callable[[Any], Mapping[str, Any]] | Mapping[str, Any],
    *,
    trials: int = 30,
    **options: Any,
) -> Family:
    """Declare a family that Optuna searches, with a fresh, seeded study in each outer split.

    `space` is a function from an Optuna trial to a dict of parameters, which may be conditional.
    Or it maps parameters to lists and to SciPy's uniform, loguniform and randint distributions.
    `options` are the keyword arguments of `grid`.
    """
    require("optuna", "optuna", "optuna_search")
    return replace(grid(estimator, **options), space=space, search="optuna", trials=trials)
