"""What the summary, the page and the methods paragraph say in the same words."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from nestfold.design import AGGREGATE_WORDS, Aggregate
from nestfold.results import Info, Record
from nestfold.wording import count_range, counted, number

JACKKNIFE = "a jackknife of the held-out predictions, widened for overlapping training sets"


def subject_words(result: Record) -> str:
    names = result.info.names
    target = f" to predict {names['target']}" if "target" in names else ""
    return f"Nested cross-validation{target}"


def is_external(result: Record) -> bool:
    """Whether it holds one model's predictions for another table."""
    return result.outer.scheme == "external"


def tested(result: Record) -> str:
    return "external" if is_external(result) else "held-out"


def model_noun(result: Record) -> str:
    return "model" if is_external(result) else "procedure"


def event_words(result: Record, label: Any = None) -> str:
    """What a probability is of."""
    info = result.info
    if info.classes:
        label = info.positive if label is None else label
        return f"{info.names['target']} = {label}" if "target" in info.names else f"class {label}"
    return "the event" + (f" by {info.horizon:g}" if info.horizon else "")


def joined(items: Iterable[object]) -> str:
    """Such as 'a, b and c'. Items that hold commas are parted by semicolons."""
    *first, last = [*map(str, items)] or [""]
    if any(", " in item for item in (*first, last)):
        return "; ".join([*first, f"and {last}" if first else last])
    return f"{', '.join(first)} and {last}" if first else last


def software_words(versions: Mapping[str, str]) -> str:
    return joined(f"{'Python' if name == 'python' else name} {v}" for name, v in versions.items())


def predictor_count(info: Info) -> int:
    """Of the columns of X, those that some family is given."""
    sets = [family["columns"] for family in info.families]
    return info.n_features if not sets or None in sets else len({c for own in sets for c in own})


def data_words(result: Record) -> str:
    info, rows = result.info, result.table("rows")
    about = [counted(info.n_rows, "row"), counted(predictor_count(info), "predictor"), info.task]
    if info.n_groups is not None:
        about.insert(1, counted(info.n_groups, "group"))
    if info.positive is not None:
        events = counted(int((rows["y"] == info.positive).sum()), "event")
        about.append(f"{events} (positive class {info.positive!r})")
    elif info.classes:
        about[-1] = counted(len(info.classes), "class", "classes")
    elif info.task == "survival":
        about.append(counted(int(rows["event"].sum()), "event"))
        if info.horizon is not None:
            early = (rows["event"] & (rows["y"] <= info.horizon)).sum()
            about.append(f"{early:,} by the horizon of {info.horizon:g}")
    return ", ".join(about)


def inner_words(result: Record) -> str:
    if result.inner is None:
        return "the estimator's own"
    # The description is that of the first outer split, and others may have more rows or groups.
    counts = result.table("inner_fold_scores").groupby(["repeat", "fold"])["inner_fold"].max() + 1
    if counts.min() == counts.max():
        return result.inner.description
    return result.inner.description.replace(str(len(result.inner.splits)), count_range(counts), 1)


def estimate_words(result: Record) -> str:
    value = f"{result.info.metric.label} {number(result.estimate)}{unit_words(result)}"
    return f"{value} ({aggregate_words(result)})"


def unit_words(result: Record) -> str:
    units = result.info.metric.units
    return "" if units in ("", "proportion") else f" {units}"


def combined_words(info: Info, aggregate: Aggregate) -> str:
    if aggregate == "pooled" and info.per_group:
        return "pooled over held-out groups"
    return AGGREGATE_WORDS[aggregate]


def aggregate_words(result: Record) -> str:
    """The metric's direction, and how folds were combined."""
    info, pooled = result.info, result.metrics["pooled"].iloc[0]
    how = combined_words(info, info.aggregate) + ", one vote per group" * info.per_group
    if info.aggregate != "pooled" and np.isfinite(pooled):
        how += f"; pooled: {number(pooled)}"
    return f"{info.metric.direction} is better; {how}"


def scope_words(result: Record) -> str:
    """What the estimate is an estimate of."""
    info = result.info
    doing, denial = "", "not"
    if info.n_candidates > 1:
        doing = f" (choose among {info.n_candidates:,} candidates, then refit)"
        denial = "not the score of the most frequent winner, nor"
    new = "new rows" if info.n_groups is None else "new groups"
    if "groups" in info.names:
        new += f" ({info.names['groups']})"
    if result.outer.scheme == "forward":
        new = "later times" if info.n_groups is None else f"{new} at later times"
    sizes = result.folds["n_train"]
    rows = count_range(sizes) if sizes.max() > 1.2 * sizes.min() else f"about {sizes.mean():,.0f}"
    return (
        f"This whole procedure{doing}, trained on {rows} rows and predicting {new}. It is "
        f"{denial} a guarantee for the final model."
    )


def baseline_words(result: Record) -> str:
    if np.isnan(result.baseline):
        return "None: this metric is undefined for predictions that ignore the predictors."
    return f"{number(result.baseline)} from {result.info.baseline}, on the same folds."


def p_words(p_value: float) -> str:
    return f"p = {p_value:.3f}" if p_value >= 0.001 else f"p = {p_value:.2g}"


def p_cell(p_value: float) -> str:
    return f"{p_value:.3f}" if p_value >= 0.001 else "<0.001"


def percent(level: float) -> str:
    return f"{100 * level:g}%"


def span(low: float, high: float) -> str:
    size = max(abs(low), abs(high))
    return f"{number(low, like=size)} to {number(high, like=size)}"


def with_limits(value: float, low: float, high: float, *, signed: bool = False) -> str:
    """A figure, and its interval in brackets if it has one."""
    if np.isnan(low):
        return number(value, signed=signed)
    if np.isnan(value):
        return span(low, high)
    size = max(abs(value), min(high - low, 1), 0.01 * (value == 0))
    figure, *limits = (number(one, signed=signed, like=size) for one in (value, low, high))
    return f"{figure} ({' to '.join(limits)})"


def first_lines(lines: Sequence[str], most: int, table: str) -> list[str]:
    """For the summary, which is one screen."""
    rest = len(lines) - most
    return [*lines[:most], *[f"and {rest} more in the table {table}"] * (rest > 0)]


def repeated_words(note: Mapping[Hashable, Any]) -> str:
    """How often a fit's warning came. Other notes hold their count in their message."""
    repeated = note["code"] == "fit-warning" and note["count"] > 1
    return f" ({note['count']:,} times)" if repeated else ""
