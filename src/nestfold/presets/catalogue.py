"""The presets by name, and how one becomes a family of candidates."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal

from sklearn.feature_selection import SelectKBest, f_classif, f_regression
from sklearn.pipeline import Pipeline

from nestfold.data import OutcomeType
from nestfold.design import Family, grid
from nestfold.errors import NestfoldError, Option, suggest
from nestfold.presets import flexible, linear, survival
from nestfold.presets.preprocessing import preprocessing
from nestfold.presets.recipe import Recipe, Shape

Maker = Callable[[Shape], Recipe]
Kept = int | Literal["all"]


def _uncensored(maker: Maker) -> dict[OutcomeType, Maker]:
    return {"regression": maker, "binary": maker, "multiclass": maker}


PRESETS: dict[str, dict[OutcomeType, Maker]] = {
    "ridge": _uncensored(linear.ridge),
    "lasso": _uncensored(linear.lasso),
    "elastic_net": _uncensored(linear.elastic_net),
    "logistic": {"binary": linear.logistic, "multiclass": linear.logistic},
    "pls": _uncensored(linear.pls),
    "svm": _uncensored(flexible.svm),
    "knn": _uncensored(flexible.knn),
    "forest": {**_uncensored(flexible.forest), "survival": survival.forest},
    "boosting": {**_uncensored(flexible.boosting), "survival": survival.boosting},
    "cox": {"survival": survival.cox},
    "coxnet": {"survival": survival.coxnet},
}
_SCORES = {"regression": f_regression, "survival": survival.cox_scores}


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


def preset_family(name: str, shape: Shape, keep: Sequence[Kept] = ()) -> Family:
    """A preset's pipeline and grid. `keep` gives the sizes of a univariate filter to try."""
    if shape.task not in PRESETS[name]:
        suitable = ", ".join(other for other, makers in PRESETS.items() if shape.task in makers)
        hint = (" For censored times, name the event column with ", Option("event"), ".")
        raise NestfoldError(
            f"The preset {name!r} does not apply to a {shape.task} target.",
            (f"Choose from {suitable}.", hint if PRESETS[name].keys() == {"survival"} else ""),
        )
    steps, grids = preprocessing(shape.text), []
    simpler: dict[str, Any] = {}
    sizes = _filter_sizes(keep, shape)
    if keep:
        steps.append(("filter", SelectKBest(_SCORES.get(shape.task, f_classif))))
        simpler["filter__k"] = sizes
    for size in sizes:
        left = shape
        if size != "all":
            left = replace(shape, columns=min(size, shape.columns), width=size)
        recipe = PRESETS[name][shape.task](left)
        # Simplest first, since a tie goes to the first.
        settings = {
            f"model__{parameter}": sorted(values, reverse=way == "high")
            for parameter, (way, values) in recipe.tuned.items()
        }
        grids.append(settings | ({"filter__k": [size]} if keep else {}))
    simpler |= {f"model__{parameter}": way for parameter, (way, _) in recipe.tuned.items()}
    pipeline = Pipeline([*steps, ("model", recipe.model)])
    return grid(pipeline, grids if keep else grids[0], simpler=simpler)


def _filter_sizes(keep: Sequence[Kept], shape: Shape) -> list[Kept]:
    counts = sorted({size for size in keep if size != "all" and size < shape.width})
    return [*counts, "all"] if not keep or len(counts) < len(set(keep)) else [*counts]
