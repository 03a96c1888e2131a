"""An Optuna study that proposes candidates for one training set, and sees no other."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pandas.api.types import is_list_like

from nestfold.design.families import Family
from nestfold.design.metrics import Direction
from nestfold.errors import NestfoldError, require


class Trials:
    def __init__(self, family: Family, seed: int, direction: Direction) -> None:
        self._optuna = optuna = require("optuna", "optuna", "optuna_search")
        self._family = family
        self._sign = -1 if direction == "higher" else 1
        self._trial: Any = None
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        try:
            self._study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
        finally:
            optuna.logging.set_verbosity(verbosity)

    @property
    def has_more(self) -> bool:
        return self._trial is None or bool(self._trial.number + 1 < self._family.trials)

    def propose(self) -> dict[str, Any]:
        """The next trial's setting."""
        self._trial = trial = self._study.ask()
        space = self._family.space
        if callable(space):
            params = space(trial)
        elif isinstance(space, Mapping):
            params = {name: _suggest(trial, name, values) for name, values in space.items()}
        else:
            raise NestfoldError(
                f"Optuna cannot search {space!r}.", "Give one dict, or a function of a trial."
            )
        if not isinstance(params, Mapping):
            raise NestfoldError(
                f"The search space function returned {params!r}.",
                "Return a dict of the estimator's parameters.",
            )
        return dict(params)

    def record(self, scores: Any) -> None:
        if np.isfinite(scores).any():
            self._study.tell(self._trial, float(np.nanmin(self._sign * scores)))
        else:
            self._study.tell(self._trial, state=self._optuna.trial.TrialState.FAIL)


def _suggest(trial: Any, name: str, values: Any) -> Any:
    kind = values.dist.name if hasattr(values, "dist") else None
    if kind == "randint":
        return trial.suggest_int(name, *map(int, values.support()))
    if kind in ("uniform", "loguniform", "reciprocal"):
        return trial.suggest_float(name, *map(float, values.support()), log=kind != "uniform")
    if is_list_like(values, allow_sets=False) and len(values):
        return values[trial.suggest_categorical(name, range(len(values)))]
    what = f"{kind} distribution" if kind else f"value {values!r}"
    raise NestfoldError(
        f"Optuna cannot search the {what} of {name!r}.",
        "Use uniform, loguniform, randint or a list, or write the space as a function of a trial.",
    )
