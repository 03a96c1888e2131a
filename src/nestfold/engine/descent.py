"""Handing rows down a tree of steps, so that each matrix is freed once its last reader has it.

Memory then follows the forks in a schedule, and not the length of its pipelines.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from nestfold.data import Rows
from nestfold.engine.schedule import Node, Siblings

T = TypeVar("T")
Transformed = Iterator[tuple[Node, Rows, Rows]]  # with the training rows and the held-out rows


def visiting(
    groups: Sequence[Siblings], rows: list[Rows], visit: Callable[..., Iterator[T]]
) -> Iterator[T]:
    """Takes the rows out of the caller's list. `visit` is a generator, which may let them go."""
    visits = [visit(group, *rows) for group in groups]
    rows.clear()
    for one in visits:
        yield from one


def letting_go(siblings: Siblings, outputs: Transformed) -> Transformed:
    """A lone step is run to its end first, which frees its input."""
    if len(siblings.nodes) > 1:
        yield from outputs
    elif done := list(outputs):
        yield done.pop()
