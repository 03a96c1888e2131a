"""Everything that an evaluation found, as plain facts and long tables."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from nestfold.data import OutcomeType
from nestfold.design import Aggregate, Direction, Folds, Metric
from nestfold.design.metrics.foreign import FunctionCall, telling_options
from nestfold.design.notes import pooling_understates
from nestfold.errors import NestfoldError, suggest
from nestfold.results.tables import GROUP_PREDICTIONS
from nestfold.results.votes import group_predictions


@dataclass(frozen=True)
class MetricInfo:
    name: str
    label: str
    direction: Direction
    units: str
    low: float
    high: float
    per_row: bool  # the score is a mean of per-row values
    standard: str = ""  # the name that nestfold knows it by; empty for the user's own
    options: str | None = None  # those of a user's function, where they are known
    pooling_understates: bool = False  # it would read the differences between the folds' models
    of_other_class: bool = False  # its positive class is not the run's

    @classmethod
    def of(cls, metric: Metric, *, of_other_class: bool = False) -> "MetricInfo":
        facts = metric.name, metric.label, metric.direction, metric.units
        limits = float(metric.low), float(metric.high)
        call, options = metric.compute, None
        if isinstance(call, FunctionCall) and not metric.standard:
            options = telling_options(call.function, call.options)
        per_row, understates = metric.per_row is not None, pooling_understates(metric)
        return cls(*facts, *limits, per_row, metric.standard, options, understates, of_other_class)


@dataclass(frozen=True)
class SpeedUp:
    """The one change that would save the most time: an option, or what a shortcut declined."""

    times: float  # faster, as reckoned
    option: str = ""
    value: str | int | None = None
    shortcut: str = ""
    declined: str = ""


@dataclass(frozen=True)
class Info:
    """What was run. A field added later needs a default, so that older directories still open."""

    metric: MetricInfo
    aggregate: Aggregate
    per_group: bool
    task: OutcomeType
    classes: list[Any]
    positive: Any  # the label, where there are two classes
    n_rows: int
    n_features: int
    n_groups: int | None
    n_candidates: int
    families: list[dict[str, Any]]  # facts about each, for the methods paragraph
    rule: str
    shortcuts: str
    black_box: bool
    baseline: str  # what the baseline predicts
    seed: int
    outer_seed: int
    names: dict[str, str]  # of the target, groups and time, where they came with one
    fingerprints: dict[str, str]
    versions: dict[str, str]
    extras: dict[str, dict[str, Any]] = field(default_factory=dict)  # with their options
    # This is procedure [0] of [1] that were evaluated on these data in neighbouring directories.
    ledger: tuple[int, int] = (1, 1)
    also: list[MetricInfo] = field(default_factory=list)  # the metrics that select nothing
    skips_undefined: bool = False  # folds on which a metric is undefined do not count for it
    interval: str = "corrected_t"  # the method that was chosen beforehand
    horizon: float | None = None
    # Each reason for which rows were left out, with their number. None where it was not kept.
    left_out: list[list[Any]] | None = None
    speed_up: SpeedUp | None = field(default=None, compare=False)  # only after a slow run

    @property
    def unit(self) -> str:
        """What the metric counts, and with it every figure."""
        return "group" if self.per_group else "row"


@dataclass(frozen=True, eq=False, repr=False)
class Record:
    info: Info
    outer: Folds
    inner: Folds | None  # those of the first outer split
    _tables: Mapping[str, pd.DataFrame]

    def __post_init__(self) -> None:
        # Made here, so that a run that was stored without it has it too.
        if self.info.per_group and GROUP_PREDICTIONS.name not in self._tables:
            votes = group_predictions(self.predictions, self.table("rows"), self.info.classes)
            object.__setattr__(self, "_tables", {**self._tables, GROUP_PREDICTIONS.name: votes})

    @property
    def table_names(self) -> tuple[str, ...]:
        return tuple(self._tables)

    def table(self, name: str) -> pd.DataFrame:
        """A copy of any of the result's tables, those of `extras` included."""
        if name not in self._tables:
            raise NestfoldError(f"This result has no table {name!r}.", suggest(name, self._tables))
        return self._tables[name].copy()

    @property
    def estimate(self) -> float:
        """The procedure's performance on new data, in the metric's own units."""
        return float(self._tables["metrics"]["estimate"].iloc[0])

    @property
    def baseline(self) -> float:
        """The same score, on the same folds, for predictions that ignore X."""
        return float(self._tables["metrics"]["baseline"].iloc[0])

    @property
    def folds(self) -> pd.DataFrame:
        """A row per outer split: its winner, inner and outer score, gap and sizes."""
        return self.table("folds")

    @property
    def inner_scores(self) -> pd.DataFrame:
        """A row per outer split and candidate. These scores chose; they are not performance."""
        return self.table("inner_scores")

    @property
    def candidates(self) -> pd.DataFrame:
        """A row per candidate, indexed by its label: family, settings and number of wins."""
        return self.table("candidates").set_index("candidate", drop=False).rename_axis(None)

    @property
    def predictions(self) -> pd.DataFrame:
        """A row per held-out row and repeat. `per_group` adds the table "group_predictions"."""
        return self.table("predictions")

    @property
    def metrics(self) -> pd.DataFrame:
        """A row per metric, the one that selected first."""
        return self.table("metrics")

    @property
    def notes(self) -> pd.DataFrame:
        """A row per thing to know, warnings first."""
        return self.table("notes")
