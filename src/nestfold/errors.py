"""The error that users can mend, and help with wording it."""

import difflib
import importlib
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from types import ModuleType
from typing import TypeAlias

from nestfold.wording import one_line


@dataclass(frozen=True)
class Option:
    """An argument of the library, with the value to give it if there is one.

    Messages hold these in place of text, so that the command can name its flag or key instead.
    """

    name: str
    value: object = None

    def __str__(self) -> str:
        value = f'"{self.value}"' if isinstance(self.value, str) else self.value
        return self.name if value is None else f"{self.name}={value}"


class Given(Option):
    """An argument with the value that the user gave it."""

    def __str__(self) -> str:
        return f"{self.name}={self.value!r}"


@dataclass(frozen=True)
class InPython:
    """Words that make sense only to someone who calls the library."""

    words: str
    otherwise: "Message" = ""


Message: TypeAlias = str | Option | InPython | tuple["Message", ...]
Spelling: TypeAlias = Callable[[Option], str]


CALL = InPython("call", "command")


def spell(message: Message, spelling: Spelling | None = None) -> str:
    """A message as text: for Python, or with another front end's spelling of the options."""
    if isinstance(message, tuple):
        return "".join(spell(part, spelling) for part in message)
    if isinstance(message, InPython):
        return spell(message.otherwise, spelling) if spelling else message.words
    return spelling(message) if spelling and isinstance(message, Option) else str(message)


class NestfoldError(ValueError):
    """A problem with the input. The message gives the cause, then the remedy."""

    def __init__(self, cause: Message, remedy: Message = "") -> None:
        self.cause = cause
        self.message: Message = (cause, "\n", remedy) if remedy else cause
        super().__init__(spell(self.message))


def listing(items: Iterable[object], limit: int = 8) -> str:
    """Quote the first few items, and count the rest."""
    quoted = [repr(getattr(item, "item", lambda item=item: item)()) for item in items]
    rest = f" and {len(quoted) - limit:,} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + rest


def suggest(name: object, known: Iterable[object]) -> str:
    """A remedy for a mistyped name: the nearest known one, or else the choices."""
    choices = [str(choice) for choice in known]
    nearest = difflib.get_close_matches(str(name), choices, n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from {listing(choices, 12)}."


def check_choice(noun: str, given: object, choices: Collection[str]) -> None:
    if not isinstance(given, str) or given not in choices:
        raise NestfoldError(f"Unknown {noun} {given!r}.", suggest(given, choices))


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say which extra installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise NestfoldError(
            f"{purpose} needs the package {module!r}, which could not be imported ({error}).",
            f"Install nestfold with its {extra!r} extra: in nestfold's folder, "
            f'pip install ".[{extra}]".',
        ) from error


def failure_of(error: Exception) -> str:
    if isinstance(error, MemoryError):  # a fact about the machine, not yet about the candidate
        raise error
    return one_line(f"{type(error).__name__}: {error}")
