"""An extra: an analysis that needs the data or more fits, and leaves tables in the result."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar

import numpy as np

from nestfold.design.whole import Design
from nestfold.engine.loop import Refitted
from nestfold.engine.work import Runner
from nestfold.errors import Given, NestfoldError
from nestfold.results.schema import Tables


@dataclass(frozen=True)
class Extra(ABC):
    """A frozen dataclass whose fields are the user's options, all plain values."""

    name: ClassVar[str]
    title: ClassVar[str]  # for the progress bar and the plan

    def __post_init__(self) -> None:
        for option in (one for one in fields(self) if "range" in one.metadata):
            value, (least, most) = getattr(self, option.name), option.metadata["range"]
            if not np.issubdtype(type(value), np.integer) or not least <= value <= most:
                raise NestfoldError(
                    (Given(option.name, value), f" of the extra {self.name!r} is no usable count."),
                    f"Give a whole number from {least:,} to {most:,}.",
                )
            object.__setattr__(self, option.name, int(value))

    @abstractmethod
    def fits(self, design: Design) -> int:
        """How many more fits it takes. Raises NestfoldError if it cannot run on this study."""

    @abstractmethod
    def run(self, design: Design, runner: Runner, refitted: Sequence[Refitted]) -> Tables:
        """Its tables. Work done through `runner` is shared out, stored and resumed."""


def count_option(default: int, *, least: int, most: int) -> Any:
    return field(default=default, metadata={"range": (least, most)})


def refuse_time(design: Design, doing: str) -> None:
    if design.outer.scheme == "forward" or design.data.time is not None:
        raise NestfoldError(
            f"{doing}, which is not valid for rows in time order.",
            "Leave it out, and report each period's score beside the baseline's.",
        )
