"""Words for how long a run takes, and for what would shorten it."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

from nestfold.drawing import Line
from nestfold.errors import Message, Option
from nestfold.results import SpeedUp
from nestfold.runs.forecast import Forecast
from nestfold.wording import counted

Speller: TypeAlias = Callable[[Message], str]

_UNITS = ("day", 86_400), ("hour", 3_600), ("minute", 60), ("second", 1)
_PRICES = {
    Option("shortcuts", "all"): "Inner scores then agree only to the solver's tolerance.",
    Option("inner", "shared"): "That is another procedure, which chooses on other inner folds.",
}


def time_words(forecast: Forecast) -> str:
    words = f"About {_duration(forecast.seconds)} on one core"
    if forecast.wait < forecast.seconds:
        words += f", or {_duration(forecast.wait)} with {forecast.n_workers} workers"
    if forecast.is_guessed:
        return f"{words}, if the steps that are your own code are quick."
    return f"{words}. This is reckoned from sizes, and may be out by a factor of three."


def speed_lines(change: SpeedUp | None, speller: Speller) -> Iterator[Line]:
    if change is None:
        return
    gain = f"the run would be about {_rounded(change.times)} times as fast"
    if change.option:
        option = Option(change.option, change.value)
        price = _PRICES.get(option, "The numbers stay the same.")
        yield "Speed", f"With {speller(option)}, {gain}. {price}"
    else:
        cause = f"The shortcut {change.shortcut!r} does not serve these fits: {change.declined}."
        yield "Speed", f"{cause} If it did, {gain}."


def _duration(seconds: float) -> str:
    unit, size = next((one for one in _UNITS if seconds >= 2 * one[1]), _UNITS[-1])
    return counted(max(1, round(float(f"{seconds / size:.1g}"))), unit)


def _rounded(times: float) -> str:
    return f"{float(f'{times:.{2 if times < 3 else 1}g}'):,g}"
