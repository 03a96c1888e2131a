"""The error that users can mend, and help with wording it."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class NestfoldError(ValueError):
    """A problem with the input. The message gives the cause, then the remedy."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause}\n{remedy}" if remedy else cause)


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
