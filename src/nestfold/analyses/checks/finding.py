"""What one check found."""

from dataclasses import dataclass
from typing import Literal

CHANCE = 1e-4  # a pattern is reported only if noise would show it less often than this


@dataclass(frozen=True)
class Finding:
    status: Literal["passed", "note", "could not check"]
    message: str
    worrying: bool = False  # it bears on whether to trust the estimate


def passed(message: str) -> Finding:
    return Finding("passed", message)


def noted(message: str, *, worrying: bool = False) -> Finding:
    return Finding("note", message, worrying)


def unchecked(message: str) -> Finding:
    return Finding("could not check", message)
