"""Paths as users type them."""

import os
from pathlib import Path


def expanded(path: str | os.PathLike[str]) -> Path:
    """With ~ as the home folder. Path.expanduser fails on a name that only starts with ~."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
