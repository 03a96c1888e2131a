"""`nestfold init`: a study file to fill in. This module loads no heavy library."""

import os
from importlib import resources
from pathlib import Path
from string import Template

from nestfold.cli.console import tell
from nestfold.cli.spelling import as_toml
from nestfold.errors import NestfoldError
from nestfold.store.files import write_whole


def init(
    file: Path = Path("study.toml"), /, *, data: Path | None = None, target: str | None = None
) -> None:
    """Write a commented study file to fill in.

    Parameters
    ----------
    file
        Where to write it, study.toml by default. An existing file is never replaced.
    data
        The table to name in it.
    target
        The column to name in it.
    """
    if file.suffix.lower() != ".toml":
        raise NestfoldError(
            f"{file} is not the name of a study file.", "End it in .toml. --data names the table."
        )
    table = data or file.parent / "cohort.csv"
    if data is None or not data.is_absolute():
        table = Path(os.path.relpath(table.resolve(), file.parent.resolve()))
    values = {"data": table.as_posix(), "target": target or "outcome", "out": f"{file.stem}-run"}
    template = Template(resources.files("nestfold.cli").joinpath("starter.toml").read_text("utf-8"))
    text = template.substitute({key: as_toml(value) for key, value in values.items()})
    if os.path.lexists(file):
        raise NestfoldError(f"{file} exists, and was left as it is.", "Choose another name.")
    write_whole({file: text.encode()})
    tell(f"Wrote {file}. Edit it, check it with `nestfold plan`, then give it to `nestfold run`.")
