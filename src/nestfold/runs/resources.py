"""Where an evaluation runs and is kept."""

from dataclasses import dataclass
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

from nestfold.errors import Given, NestfoldError
from nestfold.paths import expanded


@dataclass(frozen=True)
class Resources:
    n_jobs: int | None = None
    scheduler: Any = None
    time_limit: float | None = None
    run_dir: str | PathLike[str] | None = None
    progress: bool | None = None

    def __post_init__(self) -> None:
        seconds, path = self.time_limit, self.run_dir
        is_number = isinstance(seconds, Real) and not isinstance(seconds, bool)
        if seconds is not None and not (is_number and 0 < seconds < 1e7):
            cause = Given("time_limit", seconds), " is not a duration."
            raise NestfoldError(cause, "Give seconds above 0.")
        if path is not None and (not isinstance(path, str | PathLike) or path == ""):
            raise NestfoldError(f"run_dir={path!r} is not a path.", "Name a new or empty folder.")

    @property
    def folder(self) -> Path | None:
        return None if self.run_dir is None else expanded(self.run_dir)
