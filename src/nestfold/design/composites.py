"""A ColumnTransformer or a FeatureUnion, taken apart into the chains of steps that run abreast."""

import inspect
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.feature_selection import chi2, f_classif, f_regression, r_regression
from sklearn.pipeline import FeatureUnion

from nestfold.arrays import Matrix, Positions
from nestfold.data import is_frame
from nestfold.design.frames import mixes_containers, on_arrays
from nestfold.design.identity import describe, short_digest
from nestfold.design.private_api import input_positions
from nestfold.design.steps import Step, flatten, make_step

Chain = tuple[Step, ...]  # empty where columns pass through
Columns = Positions | slice | int | None  # one number gives a vector, and None the whole input

_KNOWN = {
    ColumnTransformer: "transformers remainder sparse_threshold force_int_remainder_cols",
    FeatureUnion: "transformer_list",
}
_COMMON = "n_jobs transformer_weights verbose verbose_feature_names_out"
_NEVER_RANDOM = (chi2, f_classif, f_regression, r_regression)


@dataclass(frozen=True, eq=False)
class Composite:
    layout: str  # equal for composites that differ only in their chains
    chains: dict[str, Chain]  # by the names of the parts that are not dropped, in their order
    selections: dict[str, Any] | None  # as the user gave them; None in a union
    weights: dict[str, float]
    sparse_below: float  # the density under which sparse parts give a sparse whole
    _latest: list[Any] = field(default_factory=lambda: [None])

    def columns(self, X: Matrix) -> dict[str, Columns]:
        """What each part reads, as scikit-learn itself finds it."""
        if self.selections is None:
            return dict.fromkeys(self.chains)
        called = {name: one(X) for name, one in self.selections.items() if callable(one)}
        header = pd.Index(X.columns) if is_frame(X) else pd.RangeIndex(X.shape[1])
        facts, latest = (type(X), describe(called)), self._latest[0]
        if not (latest and latest[0] == facts and header.equals(latest[1])):
            self._latest[0] = latest = facts, header, self._find(X, self.selections | called)
        return dict(latest[2])

    def _find(self, X: Matrix, selections: dict[str, Any]) -> dict[str, Columns]:
        probe = ColumnTransformer([(name, "drop", own) for name, own in selections.items()])
        probe.set_output(transform="default").fit(X)
        found: dict[str, Columns] = {}
        for name in self.chains:
            if positions := input_positions(probe, name):
                given = selections.get(name)
                if isinstance(given, slice) and not is_frame(X):
                    found[name] = given  # a view, whose layout decides the order of sums
                else:
                    found[name] = int(positions[0]) if np.isscalar(given) else np.array(positions)
        return found


def taken(X: Matrix, columns: Columns) -> Matrix:
    if columns is None:
        return X
    return X.iloc[:, columns] if isinstance(X, pd.DataFrame) else X[:, columns]


@lru_cache(64)
def taken_apart(step: Step) -> Composite | None:
    """None unless its parts, fitted one by one, would learn what they do inside it."""
    whole, kind = step.estimator, type(step.estimator)
    if kind not in _KNOWN or whole.get_params(False).keys() - f"{_KNOWN[kind]} {_COMMON}".split():
        return None
    read_later = step.gives_frames and (mixes_containers(step) or not step.frames_unread)
    if read_later or step.fault or step.requests or step.takes_weight:
        return None
    if kind is FeatureUnion:
        parts, selections = list(whole.transformer_list), None
    else:
        parts = [*(one[:2] for one in whole.transformers), ("remainder", whole.remainder)]
        selections = {name: columns for name, _, columns in whole.transformers}
    if len(dict(parts)) < len(parts) or any(part is None for _, part in parts):
        return None
    chains = {name: _chain(step, name, part) for name, part in parts if part != "drop"}
    steps = [one for chain in chains.values() for one in chain]
    if not all(hasattr(one.estimator, "transform") for one in steps):
        return None
    if any(one.resamples or one.takes_structure for one in steps):
        return None
    # The global generators are seeded once for the whole, so a second user would draw otherwise.
    selectors = [one for one in (selections or {}).values() if callable(one)]
    foreign = [one for one in selectors if type(one) is not make_column_selector]
    if sum(map(_may_draw, steps)) + bool(foreign) > 1:
        return None
    weights, below = whole.transformer_weights or {}, getattr(whole, "sparse_threshold", np.inf)
    facts = [step.name, step.gives_frames, list(chains), selections, weights, below]
    return Composite(short_digest(describe(facts)), chains, selections, weights, below)


def _chain(whole: Step, name: str, part: Any) -> Chain:
    """Each step keeps the name of the whole, from which its seeds are drawn."""
    return on_arrays(
        [
            replace(make_step(path, estimator), name=whole.name, path=f"{path}__")
            for path, estimator in flatten(part, whole.path + name)
        ]
    )


def _may_draw(step: Step) -> bool:
    return (step.draws_folds or not step.native) or any(
        inspect.isroutine(value) and value not in _NEVER_RANDOM
        for value in step.estimator.get_params().values()
    )
