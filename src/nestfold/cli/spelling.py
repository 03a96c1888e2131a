"""How the command writes the options that errors refer to: as flags, or as a study file's keys."""

import json
import shlex
from collections.abc import Collection

from nestfold.errors import Message, Option, spell

# The library's arguments that go by another name here.
RENAMED = {
    "y": "target",
    "groups": "group",
    "confounds": "confound",
    "sample_weight": "weight",
    "n_jobs": "jobs",
    "n_permutations": "permutations",
}


def in_command_terms(message: Message, flags: Collection[str] | None = None) -> str:
    """A message as text. Its options are flags: all, or only those named, and the rest keys."""

    def spelling(option: Option) -> str:
        name = RENAMED.get(option.name, option.name)
        return (_as_flag if flags is None or name in flags else _as_key)(name, option.value)

    return spell(message, spelling)


def _as_flag(name: str, value: object) -> str:
    flag = ("--no-" if value is False else "--") + name.replace("_", "-")
    if value is None or isinstance(value, bool):
        return flag
    like_a_flag = isinstance(value, str) and value.startswith("-")
    return flag + ("=" if like_a_flag else " ") + shlex.quote(str(value))


def _as_key(name: str, value: object) -> str:
    if isinstance(value, dict):
        return f"{name} = {{ {', '.join(_as_key(*item) for item in value.items())} }}"
    return f"`{name}`" if value is None else f"{name} = {as_toml(value)}"


def as_toml(value: object) -> str:
    """JSON's text, truth values and lists are also TOML's."""
    as_json = isinstance(value, str | bool | list | tuple)
    return json.dumps(value, ensure_ascii=False, default=str) if as_json else str(value)
