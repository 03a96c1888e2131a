"""Every key of a study. A flag sets the key of the same name."""

import dataclasses
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator

from nestfold.analyses.catalogue import resolve_extras
from nestfold.analyses.thresholds.figures import checked_thresholds
from nestfold.cli.study import fields
from nestfold.cli.study.family import ComparatorKeys, FamilyKeys
from nestfold.cli.study.fields import (
    Adjustments,
    FilterSizes,
    Keys,
    Parted,
    PresetName,
    Text,
    Texts,
)
from nestfold.design import Aggregate
from nestfold.design.settings import Shortcuts, UndefinedFolds
from nestfold.errors import NestfoldError
from nestfold.tables.options import ReadOptions
from nestfold.tables.roles import Roles

FORMAT = 1
UNNAMED = ""
PATHS = ("data", "samples", "out")


def _extras(given: Any) -> Any:
    if isinstance(given, str | list):
        given = {str(name): {} for name in fields.at_commas(given)}
    if isinstance(given, dict):
        given = {name.lower().replace("-", "_"): options for name, options in given.items()}
        resolve_extras(given)
    return given


def _word(given: Any) -> Any:
    return (
        given.strip().lower().replace("-", "_").replace(" ", "_")
        if isinstance(given, str)
        else given
    )


def _comparators(given: Any) -> Any:
    """A list of columns is one simple model, whose name comes once they are found."""
    return given if isinstance(given, dict) else {UNNAMED: {"columns": given}} if given else {}


def risks(given: Any) -> list[float]:
    listed = fields.at_commas(given)
    return list(
        checked_thresholds([*map(fields.as_number, listed)] if isinstance(listed, list) else given)
    )


def _span(given: Any, info: ValidationInfo) -> Any:
    if type(span := fields.as_number(given)) not in (int, float, str):
        raise NestfoldError('Give a number, or for dates text such as "36h".')
    if info.data.get("time", "") is None:  # absent, if it has a fault of its own
        raise NestfoldError("This needs a time column.")
    return span


_Metric = Annotated[str, AfterValidator(fields.metric_name)]
_Folds = Annotated[Any, fields.count_or("loo", 2)]
_Span = Annotated[Any, AfterValidator(_span)]
_Path = Annotated[Path, Field(strict=False)]
_TaskName = Literal["regression", "classification", "binary", "multiclass", "survival"]


class StudyKeys(Keys):
    format: Literal[1]
    data: _Path
    out: _Path | None = None

    target: Annotated[Texts, Field(min_length=1)]
    group: Text | None = None
    time: Text | None = None
    event: Text | None = None
    horizon: Annotated[float, Field(gt=0)] | None = None
    weight: Text | None = None
    confound: Texts = Field(default_factory=list)
    batch: Text | None = None
    stratify: Text | None = None
    drop: Texts = Field(default_factory=list)
    task: _TaskName | None = None
    positive: Text | None = None

    sheet: Text | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    date_order: str | None = None
    missing: Texts = Field(default_factory=list)
    exclude: Texts = Field(default_factory=list)
    categorical: Texts = Field(default_factory=list)
    numeric: Texts = Field(default_factory=list)
    ignore_case: bool | None = None
    id: Text | None = None
    transpose: bool | None = None
    samples: _Path | None = None
    samples_sheet: Text | None = None

    models: Annotated[list[PresetName], Parted] = Field(default_factory=list)
    filter: FilterSizes = Field(default_factory=list)
    keep: Texts = Field(default_factory=list)
    adjust: Adjustments = Field(default_factory=list)
    families: dict[str, FamilyKeys] = Field(default_factory=dict)
    metric: _Metric | None = None
    aggregate: Aggregate | None = None
    per_group: bool = False
    undefined_folds: UndefinedFolds = "refuse"
    rule: Literal["best", "one_se"] = "best"
    shortcuts: Shortcuts = "all"

    outer: _Folds = None
    inner: Annotated[Any, fields.count_or("loo", 2, "shared")] = None
    repeats: Annotated[int, Field(ge=1)] = 1
    embargo: _Span = None
    window: _Span = None
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    also: Annotated[list[_Metric], Parted] = Field(default_factory=list)
    interval: Annotated[Literal["corrected_t", "jackknife"], BeforeValidator(_word)] = "corrected_t"
    against: Annotated[dict[str, ComparatorKeys], BeforeValidator(_comparators)] = Field(
        default_factory=dict
    )
    by: Texts = Field(default_factory=list)
    risk_thresholds: Annotated[list[float], BeforeValidator(risks)] = Field(default_factory=list)
    extras: Annotated[dict[str, Any], BeforeValidator(_extras)] = Field(default_factory=dict)
    permutations: Annotated[int, Field(ge=0)] | None = None
    time_limit: Annotated[float, Field(gt=0)] | None = None

    @field_validator("separator", "decimal", "header_row", "date_order")
    @classmethod
    def _readable(cls, given: Any, info: ValidationInfo) -> Any:
        ReadOptions(**{str(info.field_name): given})
        return given

    @field_validator("permutations")
    @classmethod
    def _some(cls, given: int | None, info: ValidationInfo) -> int | None:
        if given == 0 and not info.data.get("confound", True):
            raise NestfoldError("This should be greater than or equal to 1, not 0.")
        return given

    @property
    def roles(self) -> Roles:
        return dataclasses.replace(Roles(**self._values_for(Roles)), target=self.target[0])

    @property
    def presets(self) -> list[str]:
        return [*self.models, *filter(None, (one.preset for one in self.families.values()))]

    @property
    def read_options(self) -> ReadOptions:
        return ReadOptions(**self._values_for(ReadOptions))

    @property
    def quantities(self) -> set[str]:
        """The roles whose values must be amounts, and not just codes or an order."""
        needed = {"target": self.task == "regression", "time": self.embargo or self.window}
        return {role for role, is_needed in needed.items() if is_needed}

    @property
    def all_extras(self) -> dict[str, Any]:
        if self.permutations is None:
            return self.extras
        options = {**self.extras.get("permutation", {}), "n_permutations": self.permutations}
        return {**self.extras, "permutation": options}

    def _values_for(self, kind: type) -> dict[str, Any]:
        values = {
            field.name: getattr(self, field.name)
            for field in dataclasses.fields(kind)
            if field.name in type(self).model_fields
        }
        return {name: tuple(v) if isinstance(v, list) else v for name, v in values.items()}
