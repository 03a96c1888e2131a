"""What nestfold may do in a process that is its own: the command's, or a worker's."""

import atexit
import gc
import os
import sys
from pathlib import Path

ONE_THREAD = {
    f"{library}_THREADS": "1"
    for library in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "BLIS_NUM", "VECLIB_MAXIMUM")
} | {"JE_ARROW_MALLOC_CONF": "background_thread:false"}  # pandas imports pyarrow, which has one
_is_ours = False


def claim() -> None:
    """Call this before the numerical libraries are imported."""
    global _is_ours
    _is_ours = True
    os.environ.update(ONE_THREAD)
    # Searching the libraries' many objects for cycles takes a fifth of an import or a figure.
    gc.set_threshold(50_000, 20, 20)
    atexit.register(gc.freeze)


def can_fork() -> bool:
    """Another thread could hold a lock. Linux lists those of compiled code too."""
    on_linux = _is_ours and sys.platform == "linux"
    return on_linux and len(list(Path("/proc/self/task").glob("*"))) == 1
