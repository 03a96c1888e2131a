"""The task, and the target in the form that it needs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from nestfold.arrays import Array
from nestfold.cli.study.fields import as_number
from nestfold.cli.study.keys import StudyKeys
from nestfold.data import OutcomeType
from nestfold.data.outcome import survival_outcome
from nestfold.design import resolve_metric
from nestfold.design.candidates import expand
from nestfold.design.steps import kind_of
from nestfold.errors import NestfoldError, Option, listing
from nestfold.presets import PRESETS
from nestfold.tables.cells.coding import Coding
from nestfold.tables.table import StudyTable
from nestfold.wording import counted

MOST_CLASSES = 100
MOST_CODES = 10  # more whole numbers than this are taken for a quantity
FEWEST_WITH_A_CODE = 5
_SPEAK_FOR_THEMSELVES = {"yes", "true", "1", "positive", "pos", "+"}


def choose_task(table: StudyTable, study: StudyKeys) -> tuple[OutcomeType, str]:
    """The task, and a sentence that says why."""
    name, stated = repr(table.roles.target), study.task
    if (table.event is not None) != (stated == "survival") and stated is not None:
        raise NestfoldError(
            "A survival task and an event column go together.",
            ("Give ", Option("event"), " for survival, and for no other task."),
        )
    if table.event is not None and table.weight is not None and study.horizon is None:
        raise NestfoldError(
            "No survival metric takes weights, but those at a horizon.",
            ("Leave out ", Option("weight"), ", or give ", Option("horizon"), "."),
        )
    if table.event is not None:
        return "survival", f"Task: survival, with {counted(int(table.event.sum()), 'event')}."
    values, counts = np.unique(table.y, return_counts=True)
    if len(values) == 1:
        raise NestfoldError(
            f"The target {name} is {listing(values)} in every row.",
            "There is nothing to predict. Check that it is the right column.",
        )
    is_text = table.y.dtype == object
    coded = table.y.dtype.kind == "i" and len(values) <= MOST_CODES
    kind, why = stated or (None if is_text else _implied(study)), ""
    declared = table.target_coding.categories
    if not (stated or is_text or declared) and len(values) > MOST_CODES and counts.min() == 1:
        kind = "regression"  # a classifier or its metric is then refused by name
    if kind is None:
        common = coded and counts.min() >= FEWEST_WITH_A_CODE
        classes = is_text or declared or len(values) == 2 or common
        kind = "classification" if classes else "regression"
        other = "regression" if classes else "classification"
        if table.target_coding.labels and is_text and len(values) > 2:
            why = " --task regression would predict their codes."
        elif (coded or (declared and not is_text)) and len(values) > 2:
            why = f" {name} has {len(values)} whole values: --task {other} would also fit."
    if kind == "regression":
        if is_text:
            raise NestfoldError(
                f"Regression needs numbers, but {name} is read as labels: {listing(values, 3)}.",
                ("Use ", Option("task", "classification"), ", or choose another target."),
            )
        return "regression", f"Task: regression, from {values[0]:g} to {values[-1]:g}.{why}"
    task: OutcomeType = "binary" if len(values) == 2 else "multiclass"
    if len(values) > MOST_CLASSES:
        quantity = ("For a quantity, use ", Option("task", "regression"), ".")
        raise NestfoldError(
            f"{name} has {len(values):,} values, past the limit of {MOST_CLASSES} classes.",
            "Check the choice of target." if is_text else quantity,
        )
    if kind not in ("classification", task):
        raise NestfoldError(
            f"The task cannot be {kind}: {name} has {len(values)} classes, {listing(values)}.",
            ("Use ", Option("task", task), ", or correct the labels."),
        )
    sizes = [f"{value!r} ({count:,})" for value, count in zip(values.tolist(), counts, strict=True)]
    rest = f" and {len(sizes) - MOST_CODES} more" if len(sizes) > MOST_CODES else ""
    return task, f"Task: {task}, with classes {', '.join(sizes[:MOST_CODES])}{rest}.{why}"


def _implied(study: StudyKeys) -> str | None:
    """The kind of task that the user's own estimators, metric or presets leave open, if one."""
    own = {name: keys.own_family(None) for name, keys in study.families.items() if not keys.preset}
    for candidate in expand(own, 0)[1]:
        if kind := kind_of(candidate.steps[-1].estimator):
            return kind
    served = [set(resolve_metric(study.metric).tasks)] if study.metric else []
    for tasks in [*served, *(set(PRESETS[name]) for name in study.presets)]:
        if ("regression" in tasks) != bool(tasks & {"binary", "multiclass"}):
            return "regression" if "regression" in tasks else "classification"
    return None


def target_values(y: Array, event: Array | None, *, as_text: bool) -> Array:
    """`as_text` is for classes such as 0.5 and 1.5, which scikit-learn takes only as text."""
    if event is not None:
        return survival_outcome(event, y)
    return np.array([repr(float(value)) for value in y], dtype=object) if as_text else y


def named(values: Array | None, name: str | None) -> Any:
    """A column that carries its name into the summary and the report."""
    if values is None:
        return None
    if values.dtype.names:
        return values.astype([(f"{name} ended in the event", bool), (str(name), np.float64)])
    return pd.Series(values, name=name, dtype=values.dtype)


def find_positive(typed: str | None, labels: Sequence[Any], coding: Coding) -> Any:
    """The class that the user names by its label or code, or else the one coded 1 beside 0."""
    if typed is not None:
        found = find_label(typed, labels)
        return found if found in labels else coding.label(typed) or typed
    zero, one = coding.label("0"), coding.label("1")
    plain = {str(label).casefold() for label in labels} & _SPEAK_FOR_THEMSELVES
    return one if set(labels) == {zero, one} and not plain else None


def find_label(typed: str, labels: Sequence[Any]) -> Any:
    """The class that the user means, or the text itself for the library to refuse."""
    if typed in labels:
        return typed
    word, value = typed.strip().casefold(), as_number(typed)
    matches = [one for one in labels if str(one).casefold() == word or as_number(one) == value]
    return matches[0] if len(matches) == 1 else typed
