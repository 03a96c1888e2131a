"""Reads a study file, lays the flags over it, and reports every fault at once."""

import tomllib
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from nestfold.cli.console import tell
from nestfold.cli.flags import MachineFlags
from nestfold.cli.remedies import in_command_terms
from nestfold.cli.study.building import EstimatorBuilder
from nestfold.cli.study.family import FamilyKeys
from nestfold.cli.study.keys import FORMAT, PATHS, StudyKeys
from nestfold.errors import NestfoldError, listing, suggest
from nestfold.wording import counted

MOST_BYTES = 10_000_000
_REQUIRED = {
    "format": f"Put format = {FORMAT} at the top of the file.",
    "data": "Name the table.",
    "target": "Name the column to predict.",
}
_IN_TOML_TERMS = {
    "Input should": "This should",
    " or instance of FamilyKeys": "",
    "valid dictionary": "table",
    "a valid string": "text",
    "valid integer": "whole number",
    "a valid boolean": "true or false",
    "valid ": "",
}


def is_study_file(source: Path) -> bool:
    return source.suffix.lower() == ".toml"


def load_study(source: Path, flags: Mapping[str, Any], allowed: Collection[str]) -> StudyKeys:
    """`source` is a study file or a table. `allowed` are further packages to build from."""
    from_file = is_study_file(source)
    keys = _read(source) if from_file else {"format": FORMAT, "data": source}
    if replaced := [key for key in flags if key in keys and key != "out"]:
        tell(f"The flags replace the study file's {listing(replaced)}.")
    keys, builder, faults = keys | dict(flags), EstimatorBuilder(allowed), []
    try:
        study = StudyKeys.model_validate(keys, context=builder)
    except ValidationError as error:
        faults = [
            f"{_place(fault['loc'], as_flag=not from_file or fault['loc'][0] in flags)}: "
            + _explained(fault)
            for fault in error.errors()
        ]
    faults += _family_faults(keys, builder)
    if len(faults) == 1 and not from_file:
        raise NestfoldError(faults[0])
    if faults:
        subject = str(source) if from_file else "The command"
        items = ["- " + fault.replace("\n", "\n  ") for fault in faults]
        raise NestfoldError(f"{subject} has {counted(len(faults), 'fault')}:", "\n".join(items))
    return study


def _read(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        content = file.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise NestfoldError(
            f"{path} is past the limit of {MOST_BYTES:,} bytes for a study file.", "Shorten it."
        )
    try:
        keys = tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise NestfoldError(f"{path} is not in UTF-8, as TOML must be.", "Save it so.") from None
    except (ValueError, RecursionError) as error:
        remedy = "Put text in straight quotes, and a Windows path in single ones."
        if "overwrite" in str(error) or "twice" in str(error):
            remedy = "A key or a [table] is given twice. Keep one."
        raise NestfoldError(f"{path} is not valid TOML: {error}.", remedy) from None
    if type(version := keys.get("format")) is int and version > FORMAT:
        raise NestfoldError(
            f"{path} is in study format {version}. This release reads formats up to {FORMAT}.",
            "Upgrade nestfold to run it.",
        )
    for key in PATHS:
        if isinstance(keys.get(key), str):
            keys[key] = path.parent / Path(keys[key]).expanduser()
    return keys


def _family_faults(keys: Mapping[str, Any], builder: EstimatorBuilder) -> Iterator[str]:
    """Looks into each family whose own keys are sound, whatever is wrong elsewhere."""
    families, one_se = keys.get("families"), keys.get("rule") == "one_se"
    for name, table in families.items() if isinstance(families, dict) else ():
        try:
            with suppress(ValidationError):  # reported with the rest of the file
                family = FamilyKeys.model_validate(table, context=builder)
                family.check(name, "one_se" if one_se else "best")
        except NestfoldError as error:
            yield f"families.{name}: {in_command_terms(str(error), study_file=True)}"
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            yield f"families.{name}: Its estimator cannot be set up so ({error})."


def _place(location: tuple[int | str, ...], *, as_flag: bool) -> str:
    if as_flag:
        return "--" + str(location[0]).replace("_", "-")
    parts = (f" (item {part + 1})" if isinstance(part, int) else f".{part}" for part in location)
    return "".join(parts).removeprefix(".")


def _explained(fault: Any) -> str:
    key, in_family = fault["loc"][-1], len(fault["loc"]) > 1
    if fault["type"] == "missing":
        return f"This is missing. {_REQUIRED[key]}"
    if fault["type"] == "value_error":
        return str(fault["ctx"]["error"])
    if fault["type"] != "extra_forbidden":
        wanted = fault["msg"]
        for theirs, ours in _IN_TOML_TERMS.items():
            wanted = wanted.replace(theirs, ours)
        return f"{wanted}, not {fault['input']!r}."
    if key in (field.name for field in fields(MachineFlags)):
        return f"Only the command can set this. Give it --{key}."
    if in_family and key in StudyKeys.model_fields:
        return "This key belongs to the whole study. Move it above the first [table]."
    return f"Unknown key. {suggest(key, (FamilyKeys if in_family else StudyKeys).model_fields)}"
