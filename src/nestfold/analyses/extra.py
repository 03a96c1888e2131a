"""An extra: an analysis that needs the data or more fits, and leaves tables in the result."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from nestfold.design.whole import Design
from nestfold.engine.loop import Refitted
from nestfold.engine.work import Runner
from nestfold.errors import Given, NestfoldError
from nestfold.results.schema import Tables


class Extra(ABC):
    """A frozen dataclass whose fields are the user's options, all plain values."""

    name: ClassVar[str]
    title: ClassVar[str]  # for the progress bar and the plan

    @abstractmethod
    def fits(self, design: Design) -> int:
        """How many more fits it takes. Raises NestfoldError if it cannot run on this study."""

    @abstractmethod
    def run(self, design: Design, runner: Runner, refitted: Sequence[Refitted]) -> Tables:
        """Its tables. Work done through `runner` is shared out, stored and resumed."""


def check_count(extra: Extra, option: str, least: int, most: int) -> None:
    """Refuse anything but a whole number in range, and store it as a plain one."""
    value = getattr(extra, option)
    if not np.issubdtype(type(value), np.integer) or not least <= value <= most:
        raise NestfoldError(
            (Given(option, value), f" of the extra {extra.name!r} is no usable count."),
            f"Give a whole number from {least:,} to {most:,}.",
        )
    object.__setattr__(extra, option, int(value))


def refuse_time(design: Design, doing: str) -> None:
    if design.outer.scheme == "forward" or design.data.time is not None:
        raise NestfoldError(
            f"{doing}, which is not valid for rows in time order.",
            "Leave it out, and report each period's score beside the baseline's.",
        )
