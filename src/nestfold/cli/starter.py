"""`nestfold init`: a study file to fill in."""

import os
from importlib import resources
from pathlib import Path
from string import Template

from nestfold.cli.console import tell
from nestfold.cli.spelling import as_toml
from nestfold.errors import NestfoldError


def write_starter(path: Path, data: Path | None, target: str | None) -> None:
    if path.suffix.lower() != ".toml":
        raise NestfoldError(
            f"{path} is not the name of a study file.", "End it in .toml. --data names the table."
        )
    table = data or path.parent / "cohort.csv"
    if data is None or not data.is_absolute():
        table = Path(os.path.relpath(table.resolve(), path.parent.resolve()))
    values = {"data": table.as_posix(), "target": target or "outcome", "out": f"{path.stem}-run"}
    template = Template(resources.files("nestfold.cli").joinpath("starter.toml").read_text("utf-8"))
    text = template.substitute({key: as_toml(value) for key, value in values.items()})
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise NestfoldError(
            f"{path} exists, and was left as it is.", "Choose another name."
        ) from None
    tell(f"Wrote {path}. Edit it, check it with `nestfold plan`, then give it to `nestfold run`.")
