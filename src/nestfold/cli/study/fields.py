"""What the tables of a study file share."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, PlainValidator

from nestfold.cli.flags import parted
from nestfold.design import resolve_metric
from nestfold.errors import Message, NestfoldError
from nestfold.presets import find_preset
from nestfold.presets.preset import adjustments


class Keys(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


def refuse_all(faults: Sequence[Message]) -> None:
    """Raise one error with each fault on a line of its own, if there is any."""
    if faults:
        raise NestfoldError((faults[0], *(("\n", fault) for fault in faults[1:])))


def as_number(given: Any) -> Any:
    """A flag's text as the number that it spells, if it spells one."""
    for kind in (int, float) if isinstance(given, str) else ():
        try:
            return kind(given)
        except ValueError:
            continue
    return given


def metric_name(typed: str) -> str:
    """A known metric's name, from that name in any case and with any separator."""
    name = typed.strip().lower().replace("-", "_").replace(" ", "_")
    resolve_metric(name)
    return name


def count_or(word: str, least: int, *others: str) -> PlainValidator:
    def check(given: Any) -> Any:
        value = as_number(given)
        if isinstance(value, str) and value.lower() in (word, *others):
            return value.lower()
        if type(value) is int and value >= least:
            return value
        words = " or ".join(f'"{one}"' for one in (word, *others))
        raise NestfoldError(f"Give a whole number of {least} or more, or {words}, not {given!r}.")

    return PlainValidator(check)


def _as_text(given: Any) -> Any:
    return str(given) if isinstance(given, int | float) else given


def _as_list(given: Any) -> Any:
    return [given] if isinstance(given, str | int | float) else given


def at_commas(given: Any) -> Any:
    """Not for columns and values: only the table's reader knows which of those hold commas."""
    if not isinstance(items := _as_list(given), list):
        return given
    parts = [parted([item]) if isinstance(item, str) else [item] for item in items]
    return [part for some in parts for part in some] or items


Listed, Parted = BeforeValidator(_as_list), BeforeValidator(at_commas)
Text = Annotated[str, BeforeValidator(_as_text)]  # a column or a label may look like a number
Texts = Annotated[list[Text], Listed]
PresetName = Annotated[str, AfterValidator(find_preset)]
FilterSizes = Annotated[list[Annotated[Any, count_or("all", 1)]], Parted]
Adjustments = Annotated[
    list[str],
    BeforeValidator(
        lambda given: adjustments(given if isinstance(given, bool) else at_commas(given))
    ),
]
