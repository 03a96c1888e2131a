"""The analyses that `evaluate(extras=...)` can add."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from nestfold.analyses.extra import Extra
from nestfold.analyses.gap.fits import GapSplit
from nestfold.analyses.importance.fits import Importance
from nestfold.analyses.intervals.fits.bates import Bates
from nestfold.analyses.intervals.fits.bbc import Bbc
from nestfold.analyses.intervals.fits.conservative_z import ConservativeZ
from nestfold.analyses.permutation.fits import Permutation
from nestfold.errors import NestfoldError, suggest

__all__ = ["EXTRAS", "Extra", "resolve_extras"]

EXTRAS: dict[str, Any] = {
    extra.name: extra for extra in (Bates, Bbc, ConservativeZ, GapSplit, Importance, Permutation)
}


def resolve_extras(given: Any) -> list[Extra]:
    """From a name, a list of names, or a dict of options by name."""
    if not isinstance(given, Mapping):
        given = {name: {} for name in ([given] if isinstance(given, str) else given or ())}
    extras = []
    for name, options in given.items():
        if name not in EXTRAS:
            raise NestfoldError(f"Unknown extra {name!r}.", suggest(name, EXTRAS))
        known = [field.name for field in fields(EXTRAS[name])]
        if not isinstance(options, Mapping):
            raise NestfoldError(
                f"The options of the extra {name!r} are {options!r}.", "Give a dict, empty or not."
            )
        for option in options:
            if option not in known:
                remedy = suggest(option, known) if known else "It has none."
                raise NestfoldError(f"Unknown option {option!r} of the extra {name!r}.", remedy)
        extras.append(EXTRAS[name](**options))
    return extras
