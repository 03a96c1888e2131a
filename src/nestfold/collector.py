"""Python's garbage collector, in a process that is nestfold's own."""

import atexit
import gc


def collect_rarely() -> None:
    """Searching the libraries' many objects for cycles takes a fifth of an import or a figure."""
    gc.set_threshold(50_000, 20, 20)
    atexit.register(gc.freeze)
