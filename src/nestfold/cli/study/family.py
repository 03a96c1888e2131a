"""A table under [families]: a preset, or the user's own estimator, with what to tune."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainValidator, ValidationInfo, field_validator, model_validator
from sklearn.pipeline import Pipeline

from nestfold.arrays import Estimator
from nestfold.cli.study.building import EstimatorBuilder
from nestfold.cli.study.fields import Adjustments, FilterSizes, Keys, PresetName, Texts, refuse_all
from nestfold.design import Family, is_skipped, resolve_rule
from nestfold.design.candidates import CandidateMaker, expand
from nestfold.design.families import Calibration, Search
from nestfold.errors import Message, NestfoldError, require
from nestfold.presets import preprocessing

DEFAULT_TRIALS = 30
_OWN_ONLY = ("preprocess", "tune", "search", "trials", "simpler")
_ENCODING_PARTS = ("encode__categories", "encode__remainder")


def _builder(info: ValidationInfo) -> EstimatorBuilder:
    assert isinstance(info.context, EstimatorBuilder)
    return info.context


_Estimator = Annotated[Any, PlainValidator(lambda given, info: _builder(info).estimator(given))]
_Step = Annotated[Any, PlainValidator(lambda given, info: _builder(info).step(given))]
_Probability = Annotated[float, Field(gt=0, lt=1)]


class FamilyKeys(Keys):
    preset: PresetName | None = None
    filter: FilterSizes | None = None
    keep: Texts | None = None
    adjust: Adjustments | None = None
    estimator: _Estimator = None
    steps: Annotated[list[_Step], Field(min_length=1)] | None = None
    preprocess: bool = False
    tune: list[dict[str, Any]] = Field(default_factory=list)
    search: Search = "grid"
    trials: Annotated[int, Field(ge=1)] | None = None
    simpler: dict[str, Any] | None = None
    columns: Annotated[Texts, Field(min_length=1)] | None = None
    thresholds: Annotated[list[_Probability], Field(min_length=1)] | None = None
    calibrate: Calibration | None = None

    @field_validator("tune", mode="plain")
    @classmethod
    def _spaces(cls, given: Any, info: ValidationInfo) -> list[dict[str, Any]]:
        tables = given if isinstance(given, list) else [given]
        if not all(isinstance(table, dict) for table in tables):
            raise NestfoldError("Give a table of parameters, each with a list of values.")
        spaces: list[dict[str, Any]] = [{} for _ in tables]
        faults: list[Message] = []
        for table, space in zip(tables, spaces, strict=True):
            for name, values in table.items():
                try:
                    space[name] = _builder(info).choices(name, values)
                except NestfoldError as error:
                    faults.append((f"{name}: ", error.message))
        refuse_all(faults)
        return spaces

    @field_validator("simpler")
    @classmethod
    def _orders(cls, given: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        return {name: _builder(info).parameter(name, order) for name, order in given.items()}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.is_simple:
            return self
        if len(self.model_fields_set & {"preset", "estimator", "steps"}) != 1:
            raise NestfoldError("Give exactly one of preset, estimator and steps.")
        needless = [key for key in _OWN_ONLY if key in self.model_fields_set]
        preset_faults = [f"A preset has its own {key}." for key in needless]
        refuse_all(preset_faults if self.preset else list(self._conflicts()))
        return self

    @property
    def is_simple(self) -> bool:
        return False

    def _conflicts(self) -> Iterator[str]:
        if self.filter is not None:
            yield "filter is for presets. Put a SelectKBest among the steps instead."
        if self.keep is not None:
            yield "keep is for presets. Give the model a penalty_factor instead."
        if self.adjust is not None:
            yield "adjust is for presets. Put nestfold.RemoveConfounds among the steps instead."
        if self.search == "grid" and self.trials:
            yield 'trials needs search = "random" or "optuna".'
        if self.search == "grid" and not all(isinstance(values, list) for values in self._tried):
            yield 'A distribution needs search = "random" or "optuna".'
        if self.search == "optuna" and len(self.tune) > 1:
            yield 'search = "optuna" takes one tune table.'
        if self.search != "grid" and not any(self.tune):
            yield "A search needs a tune table."

    @property
    def _tried(self) -> list[Any]:
        """For each tuned parameter, a list of values or a distribution."""
        return [values for space in self.tune for values in space.values()]

    def check(self, name: str, rule: Literal["best", "one_se"]) -> None:
        """Find the faults that show without the data."""
        if self.preset:
            return
        # A lone estimator is checked bare, so that messages name its parameters as the file does.
        bare = self if self.steps else self.model_copy(update={"preprocess": False})
        family, faults = bare.own_family(None), {}
        for space in self.tune:
            swaps = {k: v[0] for k, v in space.items() if isinstance(v, list) and "__" not in k}
            swaps = {k: v for k, v in swaps.items() if hasattr(v, "get_params")}
            for key, values in space.items():
                value = values[0] if isinstance(values, list) else values.median()
                try:
                    CandidateMaker(name, family).make({**swaps, key: value})
                except NestfoldError as error:
                    faults[str(error)] = error.message
        refuse_all(list(faults.values()))
        examples = expand({name: family}, 0)[1]
        invalid = [next((s.fault for s in one.steps if s.fault), None) for one in examples]
        if all(invalid):
            raise NestfoldError(str(invalid[0]))
        resolve_rule(rule, examples)

    def own_family(self, text: tuple[str, ...] | None) -> Family:
        """`text` is None before the table is read. Only with text has the encoding step parts."""
        if text is None:
            in_parts = any(key.startswith(_ENCODING_PARTS) for space in self.tune for key in space)
            text = ("text",) if in_parts else ()
        if self.search == "optuna":
            require("optuna", "optuna", 'search = "optuna"')
        estimator = self.estimator
        if self.steps or self.preprocess:
            own = self.steps or [("model", self.estimator)]
            tried = [
                value for values in self._tried if isinstance(values, list) for value in values
            ]
            estimator = _pipeline([*(preprocessing(text) if self.preprocess else ()), *own], tried)
        # A lone estimator's parameters keep their plain names behind the preprocessing.
        prefix = "model__" if self.preprocess and not self.steps else ""
        spaces = [{prefix + key: values for key, values in one.items()} for one in self.tune]
        simpler = {
            key if key == "threshold" else prefix + key: order
            for key, order in (self.simpler or {}).items()
        }
        return Family(
            estimator,
            spaces[0] if len(spaces) == 1 else spaces or None,
            simpler=simpler or None,
            thresholds=self.thresholds,
            calibrate=self.calibrate,
            search=self.search,
            trials=0 if self.search == "grid" else self.trials or DEFAULT_TRIALS,
        )


class ComparatorKeys(FamilyKeys):
    """With nothing but columns, it is a simple model on those."""

    @property
    def is_simple(self) -> bool:
        return self.model_fields_set == {"columns"}

    def check(self, name: str, rule: Literal["best", "one_se"]) -> None:
        if not self.is_simple:
            super().check(name, "best")


def _pipeline(steps: list[tuple[str | None, Estimator]], tried: list[Any]) -> Estimator:
    named = [
        (name or (step if isinstance(step, str) else type(step).__name__.lower()), step)
        for name, step in steps
    ]
    names = [name for name, _ in named]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise NestfoldError(f"Two steps are named {repeated[0]!r}.", "Give one another name.")
    for name, step in named[:-1]:
        if not (is_skipped(step) or hasattr(step, "transform") or hasattr(step, "fit_resample")):
            raise NestfoldError(f"The step {name!r} cannot transform.", "Make it the last step.")
    # A sampler may also come in as one of the values that are tried for a step.
    if any(hasattr(part, "fit_resample") for part in [*dict(named).values(), *tried]):
        return require("imblearn.pipeline", "imbalanced", "A sampler").Pipeline(named)
    return Pipeline(named)
