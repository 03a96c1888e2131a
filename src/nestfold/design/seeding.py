"""The process's global generators, from which code without a seed of its own draws."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

# They belong to the process, so all who seed them take turns.
TURNS = threading.RLock()


def seed_globally(seed: int) -> None:
    np.random.seed(seed)
    random.seed(seed)


def global_state() -> Any:
    return np.random.get_state(), random.getstate()


def restore(state: Any) -> None:
    np.random.set_state(state[0])
    random.setstate(state[1])


@contextmanager
def seeded(seed: int = 0) -> Iterator[None]:
    """Make a call of the user's code repeatable, and leave the generators as they were."""
    with TURNS:
        state = global_state()
        seed_globally(seed)
        try:
            yield
        finally:
            restore(state)
