"""The exact settings of a run, which the methods leave to a table."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from nestfold.design import short_names, show, told_apart
from nestfold.drawing import Line, Section, Standing
from nestfold.drawing.phrases import inner_words, software_words
from nestfold.errors import listing
from nestfold.results import Record
from nestfold.wording import counted

_VALUES_LISTED = 20


def settings_section(result: Record) -> Section:
    table = pd.DataFrame(_settings(result), columns=["Of", "Setting"])
    tables = {"Exact settings. Any that is not listed had its library's default.": table}
    return Section("Settings", tables=tables, standing=Standing.FOLDED)


def _settings(result: Record) -> Iterator[Line]:
    info = result.info
    for facts in info.families:
        yield f"{facts['name']}: steps", ", then ".join(facts["spelled"])
        if facts["columns"]:
            yield f"{facts['name']}: predictors", listing(facts["columns"], 60)
        if tuned := _tuned(result, facts["name"]):
            count = counted(facts["candidates"], "setting")
            yield f"{facts['name']}: {count}, {facts['search']}", tuned
    yield "Outer folds", f"{result.outer.description}; seed {info.outer_seed}"
    yield "Inner folds", inner_words(result)
    yield "Seed", f"{info.seed}, for inner folds and any random step without a seed of its own"
    yield "Selection", f"metric {info.metric.name}, aggregate {info.aggregate}, rule {info.rule}"
    yield "Shortcuts", info.shortcuts
    yield "Software", software_words(info.versions)
    yield "Data fingerprints", ", ".join(f"{part} {one}" for part, one in info.fingerprints.items())


def _tuned(result: Record, family: str) -> str:
    candidates = result.candidates
    settings = candidates["params"][candidates["family"] == family].tolist()
    names = short_names(list(dict.fromkeys(name for own in settings for name in own)))
    return "; ".join(
        f"{short} {_values([own[name] for own in settings if name in own])}"
        for name, short in names.items()
    )


def _values(values: list[Any]) -> str:
    shown = list(dict.fromkeys(told_apart(values)))
    if len(shown) <= _VALUES_LISTED:
        return f"in {{{', '.join(shown)}}}"
    if all(isinstance(value, int | float) for value in values):
        return f"at {len(shown):,} values from {show(min(values))} to {show(max(values))}"
    return f"at {len(shown):,} values"
