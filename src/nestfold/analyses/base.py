"""What an analysis offers to an evaluation and to its report."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, TypeAlias

import numpy as np

from nestfold.design import Design, Note
from nestfold.drawing import Section, SummaryLine
from nestfold.engine import Refitted, Runner
from nestfold.errors import Given, NestfoldError
from nestfold.results import Record, Schema, Tables

Findings: TypeAlias = tuple[Tables, list[Note]]


@dataclass(frozen=True)
class Extra(ABC):
    """Work that leaves tables in the result. Its fields are options, but for `declared` ones."""

    name: ClassVar[str]
    asked_as: ClassVar[str] = ""  # in `extras`, where that is not its name
    title: ClassVar[str]  # for the progress bar and the plan
    reuses: ClassVar[bool] = False  # the fits of other extras, so it runs after them

    def __post_init__(self) -> None:
        for option in (one for one in fields(self) if "range" in one.metadata):
            value, (least, most) = getattr(self, option.name), option.metadata["range"]
            if not np.issubdtype(type(value), np.integer) or not least <= value <= most:
                raise NestfoldError(
                    (Given(option.name, value), f" of the extra {self.name!r} is no usable count."),
                    f"Give a whole number from {least:,} to {most:,}.",
                )
            object.__setattr__(self, option.name, int(value))

    @property
    def options(self) -> dict[str, Any]:
        """Plain values. A stored result that holds the same ones needs no further work."""
        return vars(self)

    @property
    def designs(self) -> Mapping[str, Design]:
        """Of other procedures that it runs, by the digests that `engine.Beside` takes."""
        return {}

    @abstractmethod
    def fits(self, design: Design) -> int:
        """How many more fits it takes. Raises NestfoldError if it cannot run on this design."""

    def evaluations(self, design: Design) -> float:
        """Its time, as a multiple of the evaluation's own."""
        return self.fits(design) / design.n_fits

    def cautions(self, design: Design) -> Iterable[Note]:
        """What a plan should say before those fits are spent."""
        return ()

    @abstractmethod
    def run(self, design: Design, runner: Runner, refitted: Sequence[Refitted]) -> Tables:
        """Its tables. Work done through `runner` is shared out, stored and resumed."""

    def beside_final_model(self, runner: Runner) -> Tables:
        """Further tables, which only a run that keeps a final model needs."""
        return {}


def count_option(default: int, *, least: int, most: int) -> Any:
    return field(default=default, metadata={"range": (least, most)})


def declared(default: Any) -> Any:
    """A field that an argument of `evaluate` fills, and that `extras` cannot."""
    return field(default=default, metadata={"declared": True})


def refuse_time(design: Design, doing: str) -> None:
    if design.outer.scheme == "forward" or design.data.time is not None:
        raise NestfoldError(
            f"{doing}, which is not valid for rows in time order.",
            "Leave it out, and report each period's score beside the baseline's.",
        )


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """The `ANALYSIS` in a folder's analysis.py. It gives only the parts that it has.

    Attributes
    ----------
    extras
        Further fits, which run when the user names them.
    findings
        Tables and notes made from the data at the end of every evaluation. The record that it is
        handed holds the core tables, and none of another analysis.
    needs
        A table that not every result has. Without it, the analysis has nothing to say.
    lines, sections
        Its share of the summary and of the report. They read the record alone, and need nothing
        of matplotlib until a chart is drawn.
    """

    extras: Sequence[type[Extra]] = ()
    findings: Callable[[Design, Sequence[Refitted], Record], Findings] = lambda *_: ({}, [])
    needs: Schema | None = None
    lines: Callable[[Record], Iterable[SummaryLine]] = lambda _: ()
    sections: Callable[[Record], Iterable[Section]] = lambda _: ()
