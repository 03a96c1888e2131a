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
from nestfold.cli.spelling import as_toml, in_command_terms
from nestfold.cli.study.building import EstimatorBuilder
from nestfold.cli.study.family import ComparatorKeys, FamilyKeys
from nestfold.cli.study.keys import FORMAT, PATHS, StudyKeys
from nestfold.errors import Message, NestfoldError, Option, listing, suggest
from nestfold.paths import expanded
from nestfold.wording import counted

MOST_BYTES = 10_000_000
_MACHINE = [field.name for field in fields(MachineFlags)]
_TOML_REMEDY = (
    "Put text in straight quotes, and a Windows path in single ones. "
    "If a key or a [table] is given twice, keep one."
)
_REQUIRED = {
    "format": f"Put format = {FORMAT} at the top of the file.",
    "data": "Name the table.",
    "target": "Name the column to predict.",
}
# By the type of pydantic's error, with the fields of its context.
_EXPECTED = {
    "string_type": "text",
    "path_type": "text",
    "int_type": "a whole number",
    "float_type": "a number",
    "bool_type": "true or false",
    "list_type": "a list",
    "too_short": "a list with something in it",
    "dict_type": "a table",
    "model_type": "a table",
    "literal_error": "{expected}",
    "greater_than": "greater than {gt:.12g}",
    "greater_than_equal": "greater than or equal to {ge}",
    "less_than": "less than {lt:.12g}",
}


def _is_study_file(source: Path) -> bool:
    return source.suffix.lower() == ".toml"


def flags_in_force(source: Path, given: Collection[str]) -> set[str]:
    """The options to name as flags. Beside a study file, those that no key would change."""
    return {*_MACHINE, *(given if _is_study_file(source) else StudyKeys.model_fields)}


def load_study(source: Path, flags: Mapping[str, Any], allowed: Collection[str]) -> StudyKeys:
    """`source` is a study file or a table. `allowed` are further packages to build from."""
    from_file = _is_study_file(source)
    keys = _read(source) if from_file else {"format": FORMAT, "data": source}
    if replaced := [key for key in flags if key in keys and key != "out"]:
        tell(f"The flags replace the study file's {listing(replaced)}.")
    keys, builder, faults = keys | dict(flags), EstimatorBuilder(allowed), list[Message]()
    try:
        study = StudyKeys.model_validate(keys, context=builder)
    except ValidationError as error:
        for fault in error.errors():
            as_flag = not from_file or fault["loc"][0] in flags
            place = Option(str(fault["loc"][0])) if as_flag else _place(fault["loc"])
            faults.append((place, ": ", _explained(fault)))
    faults += _family_faults(keys, builder)
    if len(faults) == 1 and not from_file:
        raise NestfoldError(faults[0])
    if faults:
        subject = str(source) if from_file else "The command"
        texts = [in_command_terms(fault, flags_in_force(source, flags)) for fault in faults]
        items = ["- " + text.replace("\n", "\n  ") for text in texts]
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
        raise NestfoldError(f"{path} is not valid TOML: {error}.", _TOML_REMEDY) from None
    if type(version := keys.get("format")) is int and version > FORMAT:
        raise NestfoldError(
            f"{path} is in study format {version}. This release reads formats up to {FORMAT}.",
            "Upgrade nestfold to run it.",
        )
    for key in PATHS:
        if isinstance(typed := keys.get(key), str):
            if min(typed, default=" ") < " ":  # as "C:\new" holds a line break
                raise NestfoldError(
                    f"In {path}, a backslash in {key} = {as_toml(typed)} is read as an escape.",
                    "Put a Windows path in single quotes.",
                )
            keys[key] = path.parent / expanded(typed)
    return keys


def _family_faults(keys: Mapping[str, Any], builder: EstimatorBuilder) -> Iterator[Message]:
    """Looks into each family whose own keys are sound, whatever is wrong elsewhere."""
    one_se = keys.get("rule") == "one_se"
    for key, kind in (("families", FamilyKeys), ("against", ComparatorKeys)):
        for name, table in tables.items() if isinstance(tables := keys.get(key), dict) else ():
            try:
                with suppress(ValidationError):  # reported with the rest of the file
                    family = kind.model_validate(table, context=builder)
                    family.check(name, "one_se" if one_se else "best")
            except NestfoldError as error:
                yield f"{key}.{name}: ", error.message
            except (AttributeError, LookupError, TypeError, ValueError) as error:
                yield f"{key}.{name}: Its estimator cannot be set up so ({error})."


def _place(location: tuple[int | str, ...]) -> str:
    parts = (f" (item {part + 1})" if isinstance(part, int) else f".{part}" for part in location)
    return "".join(parts).removeprefix(".")


def _explained(fault: Any) -> Message:
    key, in_family = fault["loc"][-1], len(fault["loc"]) > 1
    if fault["type"] == "missing":
        return f"This is missing. {_REQUIRED[key]}"
    if fault["type"] == "value_error":
        return getattr(fault["ctx"]["error"], "message", str(fault["ctx"]["error"]))
    if expected := _EXPECTED.get(fault["type"]):
        return f"This should be {expected.format(**fault.get('ctx', {}))}, not {fault['input']!r}."
    if fault["type"] != "extra_forbidden":
        return f"{fault['msg']}, not {fault['input']!r}."
    if key in _MACHINE:
        return f"Only the command can set this. Give it --{key}."
    if in_family and key in StudyKeys.model_fields:
        return "This key belongs to the whole study. Move it above the first [table]."
    return f"Unknown key. {suggest(key, (FamilyKeys if in_family else StudyKeys).model_fields)}"
