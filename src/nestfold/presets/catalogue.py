"""The presets by name, and those that suit a table."""

import re
from collections.abc import Callable

from nestfold.data import OutcomeType
from nestfold.errors import NestfoldError, Option, suggest
from nestfold.presets import flexible, linear, survival
from nestfold.presets.recipe import Recipe, Shape

Maker = Callable[[Shape], Recipe]
SPECTRA = "spectra"
# Those in which `keep` lifts a penalty. In the others, its columns only pass the filter.
PENALISED = ("ridge", "lasso", "elastic_net", "logistic", "cox", "coxnet")


def _uncensored(maker: Maker) -> dict[OutcomeType, Maker]:
    return {"regression": maker, "binary": maker, "multiclass": maker}


PRESETS: dict[str, dict[OutcomeType, Maker]] = {
    "ridge": _uncensored(linear.ridge),
    "lasso": _uncensored(linear.lasso),
    "elastic_net": _uncensored(linear.elastic_net),
    "logistic": {"binary": linear.logistic, "multiclass": linear.logistic},
    "pls": _uncensored(linear.pls),
    SPECTRA: _uncensored(linear.pls),
    "svm": _uncensored(flexible.svm),
    "knn": _uncensored(flexible.knn),
    "forest": {**_uncensored(flexible.forest), "survival": survival.forest},
    "boosting": {**_uncensored(flexible.boosting), "survival": survival.boosting},
    "cox": {"survival": survival.cox},
    "coxnet": {"survival": survival.coxnet},
}


def find_preset(typed: str) -> str:
    """A preset's own name, from that name in any case and with any separator."""
    squeezed = re.sub(r"[-_ ]", "", typed.lower())
    for name in PRESETS:
        if name.replace("_", "") == squeezed:
            return name
    raise NestfoldError(f"Unknown preset {typed!r}.", suggest(typed.lower(), PRESETS))


def default_presets(shape: Shape) -> list[str]:
    """For the shape of the whole table, from the simplest on. Trees need rows enough to grow."""
    if shape.task == "survival":
        return ["coxnet"] if shape.wide or shape.width > 50 else ["coxnet", "cox"]
    names = ["lasso", "logistic" if shape.classifies else "ridge"]
    if shape.wide:
        return names if shape.classifies else [*names, "pls"]
    return [*names, "boosting"] if shape.rows >= 150 and shape.width <= 200 else names


def maker_of(name: str, task: OutcomeType) -> Maker:
    if task not in PRESETS[name]:
        suitable = ", ".join(other for other, makers in PRESETS.items() if task in makers)
        hint = (" For censored times, name the event column with ", Option("event"), ".")
        raise NestfoldError(
            f"The preset {name!r} does not apply to a {task} target.",
            (f"Choose from {suitable}.", hint if PRESETS[name].keys() == {"survival"} else ""),
        )
    return PRESETS[name][task]
