"""Sibling composites on one split: each distinct part is fitted once, and the outputs joined."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy import sparse

from nestfold.arrays import Matrix
from nestfold.data import GROUPS, TIME, Rows, is_frame
from nestfold.data.matrix import as_floats, float_type
from nestfold.design import Step
from nestfold.design.composites import Columns, Composite, taken
from nestfold.engine.descent import Transformed, letting_go, visiting
from nestfold.engine.schedule import Node, Siblings

_Pair = tuple[Matrix, Matrix]  # of the training rows and the held-out rows
_Output = tuple[frozenset[int], _Pair]  # with the candidates that it is for

# Where two parts vary, the second's outputs are kept up to this many values, or else made again.
_MOST_KEPT = 2**22


@dataclass
class Lanes:
    siblings: Siblings
    composite: Composite
    train: Rows
    held: Rows
    transformed: Callable[[Siblings, Rows, Rows], Transformed]
    _kept: dict[str, list[_Output]] = field(default_factory=dict)

    def outputs(self) -> Transformed:
        """Leaves out the composites of which a part fails, or gives what cannot be joined."""
        self._columns = self.composite.columns(self.train.X)
        # The part that varies most comes first, so that its outputs need never be kept.
        names = sorted(self._columns, key=lambda name: -self.siblings.lanes[name].n_chains)
        for node, parts in self._combined(names, self.siblings.nodes, {}):
            train, held = self._joined([parts[name] for name in self._columns], node)
            del parts
            yield node, self.train.with_X(train), self.held.with_X(held)
            del train, held

    def _combined(
        self, names: Sequence[str], nodes: Sequence[Node], done: Mapping[str, _Pair]
    ) -> Iterator[tuple[Node, Mapping[str, _Pair]]]:
        if not names:
            yield from ((node, done) for node in nodes)
            return
        for candidates, pair in self._recalled(names[0]) if done else self._made(names[0]):
            if own := [node for node in nodes if node.candidates[0] in candidates]:
                yield from self._combined(names[1:], own, {**done, names[0]: pair})
            del pair

    def _recalled(self, name: str) -> Iterator[_Output]:
        if name in self._kept:
            yield from self._kept[name]
            return
        kept: list[_Output] = []
        size, alone = 0, self.siblings.lanes[name].n_chains == 1
        for output in self._made(name):
            size += sum(np.prod(X.shape) for X in output[1])
            kept = [*kept, output] if alone or size <= _MOST_KEPT else []
            yield output
        if alone or size <= _MOST_KEPT:
            self._kept[name] = kept

    def _made(self, name: str) -> Iterator[_Output]:
        lane, sides = self.siblings.lanes[name], (self.train, self.held)
        if lane.passing:
            given = (taken(one.X, self._columns[name]) for one in sides)
            yield frozenset(lane.passing), self._weighted(name, *given)
        for root in lane.roots:
            rows = [_given(one, self._columns[name], root.nodes[0].step) for one in sides]
            for node, trained, tested in visiting([root], rows, self._ends):
                yield frozenset(node.candidates), self._weighted(name, trained.X, tested.X)
                del trained, tested

    def _ends(self, siblings: Siblings, train: Rows, held: Rows) -> Transformed:
        outputs = self.transformed(siblings, train, held)
        del train, held
        for node, *rows in letting_go(siblings, outputs):
            if not node.children:
                yield node, rows[0], rows[1]
            yield from visiting(node.children, rows, self._ends)

    def _weighted(self, name: str, train: Matrix, held: Matrix) -> _Pair:
        weight = self.composite.weights.get(name)
        return (train, held) if weight is None else (train * weight, held * weight)

    def _joined(self, parts: Sequence[_Pair], node: Node) -> list[Matrix]:
        sides, framed = list(zip(*parts, strict=True)), node.step.gives_frames
        for side, rows in zip(sides, (self.train, self.held), strict=True):
            if any(X.shape[:-1] != (len(rows.y),) for X in side):
                raise ValueError("a part's output is not a table of these rows")
            indexes = [X.index for X in (rows.X, *side) if isinstance(X, pd.DataFrame)]
            if framed and not all(index.equals(indexes[0]) for index in indexes):
                raise ValueError("the parts' frames would be aligned by their indexes")
        if framed:  # in the layout in which the next step would read the frame
            return [np.asfortranarray(np.hstack([_numbers(X) for X in side])) for side in sides]
        if any(map(sparse.issparse, sides[0])):
            stored = sum(X.nnz if sparse.issparse(X) else np.prod(X.shape) for X in sides[0])
            if stored / sum(np.prod(X.shape) for X in sides[0]) < self.composite.sparse_below:
                return [
                    sparse.hstack([X if sparse.issparse(X) else _numbers(X) for X in side]).tocsr()
                    for side in sides
                ]
        return [np.hstack([_dense(X) for X in side]) for side in sides]


def _given(rows: Rows, columns: Columns, step: Step) -> Rows:
    """A composite passes its parts no per-row values, but their own folds follow these two."""
    structure = {name: one for name, one in rows.metadata.items() if name in (GROUPS, TIME)}
    X = taken(rows.X, columns)
    kinds = set(X.dtypes) if isinstance(X, pd.DataFrame) and not step.wants_frame else ()
    plain = kinds and all(isinstance(kind, np.dtype) and kind.kind in "fi" for kind in kinds)
    return replace(rows, X=X.to_numpy() if plain else X, metadata=structure)


def _numbers(X: Matrix) -> Matrix:
    if float_type(X) is None:
        raise ValueError("a part's output is not all numbers")
    values = np.asarray(X)
    return as_floats(X) if values.dtype == object else values


def _dense(X: Matrix) -> Matrix:
    values = X.toarray() if sparse.issparse(X) else np.asarray(X)
    if is_frame(X) and values.dtype == object and any(one is pd.NA for one in values.flat):
        raise ValueError("a part's output holds pandas.NA")
    return values
