"""External validation as users hold and read it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from nestfold.analyses.calibration import analysis as calibrating
from nestfold.analyses.calibration.probabilities import Calibration, calibration
from nestfold.analyses.comparators import analysis as comparators
from nestfold.analyses.comparators.fits import COMPARATORS
from nestfold.analyses.external.case_mix import (
    CASE_MIX,
    LARGE,
    OUTCOME,
    beyond_training,
    largest,
    mostly_missing,
)
from nestfold.analyses.subgroups import analysis as subgroups
from nestfold.analyses.thresholds import analysis as thresholds
from nestfold.drawing import Line
from nestfold.drawing.phrases import data_words, joined, span, with_limits
from nestfold.drawing.prose import as_html, as_text
from nestfold.errors import NestfoldError, suggest
from nestfold.results import Record
from nestfold.wording import counted, number

_NAMED = 5


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Validation:
    """One model's performance on another table. Print it, or pass it to `write_report`.

    Attributes
    ----------
    metrics : DataFrame
        A row per `metric`, the one that selected first and calibration last: its `estimate`, the
        95% limits `low` and `high`, its `baseline`, and the `nested` estimate if that is known.
    predictions : DataFrame
        A row for each that has an outcome. `in_training` marks copies and training's groups.
    calibration : Calibration
        With the calibration and decision curves, for a model that gives probabilities.
    n_rows, shared_rows, rows_in_shared_groups : int
        The rows with an outcome, and those among them that overlap with training.
    estimate_without_shared : float or None
        The first metric on the others.
    """

    n_rows: int
    shared_rows: int
    rows_in_shared_groups: int
    estimate_without_shared: float | None
    selected: str  # the model's label
    steps: Sequence[Mapping[str, Any]]  # and its outline
    view: Record  # the rows in the form of a result
    trained: Record | None  # and training's, as far as they are known
    remarks: Sequence[Line]
    worries: Sequence[Line]
    _tables: Mapping[str, pd.DataFrame]

    @property
    def table_names(self) -> tuple[str, ...]:
        return tuple(self._tables)

    def table(self, name: str) -> pd.DataFrame:
        """A copy of one of its tables, such as "case_mix", "subgroups" or "comparators"."""
        if name not in self._tables:
            raise NestfoldError(
                f"This validation has no table {name!r}.", suggest(name, self._tables)
            )
        return self._tables[name].copy()

    @property
    def metrics(self) -> pd.DataFrame:
        return self.table("metrics")

    @property
    def predictions(self) -> pd.DataFrame:
        return self.table("predictions")

    @property
    def estimate(self) -> float:
        """Of the metric that selected."""
        return float(self.metrics["estimate"].iloc[0])

    @cached_property
    def calibration(self) -> Calibration:
        return calibration(self.view)

    def __repr__(self) -> str:
        return as_text(*summarise(self))

    def _repr_html_(self) -> str:
        return as_html(*summarise(self))


def title_words(found: Validation) -> str:
    names = found.view.info.names
    return "External validation of the final model" + (
        f" for {names['target']}" if "target" in names else ""
    )


def interval_words(row: Any) -> str:
    if row["unavailable"]:
        return f"None. {row['unavailable']}"
    doubt = f" Warning: it may be too narrow. {row['warning']}" * bool(row["warning"])
    return f"{span(row['low'], row['high'])} (95%, jackknife).{doubt}"


def scope_words(found: Validation) -> str:
    words = f'This one model ("{found.selected}"), unchanged, on rows like those of this table.'
    if np.isnan(nested := found.metrics["nested"].iloc[0]):
        return words
    return (
        f"{words} It is a separate evaluation from the nested estimate ({number(nested)}), which "
        "is of the whole procedure. Report both."
    )


def warning_lines(found: Validation) -> list[Line]:
    lines = [*found.worries, *((one.heading, one.text) for one in calibrating.lines(found.view))]
    if len(shares := mostly_missing(found.table(CASE_MIX.name))):
        listed = first_few([f"{name} ({share:.0%})" for name, share in shares.items()])
        lines.append(("Warning", f"Most rows lack {listed}. The model's rule for that stands in."))
    return lines


def first_few(items: Sequence[str]) -> str:
    return joined([*items[:_NAMED], *[f"{len(items) - _NAMED:,} more"] * (len(items) > _NAMED)])


def case_mix_words(found: Validation) -> str:
    table = found.table(CASE_MIX.name)
    if table["development_n_rows"][table["role"] != OUTCOME].isna().all():
        return "The training rows' predictors were not kept, so the two tables cannot be compared."
    sizes = largest(table)
    words = f"No predictor of the model differs from training by over {LARGE} standard deviations."
    if len(apart := sizes.index[sizes > LARGE]):
        words = f"The model's predictors that differ from training by over {LARGE} standard "
        words += f"deviations: {first_few(apart.tolist())}."
    if len(counts := beyond_training(table)):
        listed = first_few([f"{name} in {counted(int(n), 'row')}" for name, n in counts.items()])
        words += f" Values beyond training's range, which can sway calibration: {listed}."
    return words


def details(found: Validation) -> list[Line]:
    """For the page's first screen."""
    compared = COMPARATORS.name in found.table_names
    lines = comparators.lines(found.view) if compared else ()
    return [*((one.heading, one.text) for one in lines), *found.remarks]


def summarise(found: Validation) -> tuple[str, list[Line]]:
    return f"{title_words(found)}: {data_words(found.view)}", [*_lines(found)]


def _lines(found: Validation) -> Iterator[Line]:
    (_, first), *further = found.metrics.iterrows()
    words = f"{first['label']} {number(first['estimate'])} ({first['direction']} is better"
    if pd.notna(first["baseline"]):
        words += f"; {number(first['baseline'])} from {found.view.info.baseline}"
    yield "Score", f"{words})" + ", one vote per group" * found.view.info.per_group
    yield "Interval", interval_words(first)
    yield "Also", "\n".join(_further_words(row) for _, row in further)
    yield "Of", scope_words(found)
    yield from warning_lines(found)
    yield "Case mix", case_mix_words(found)
    for analysis in (subgroups.ANALYSIS, thresholds.ANALYSIS):
        if analysis.needs and analysis.needs.name in found.table_names:
            yield from ((one.heading, one.text) for one in analysis.lines(found.view))
    yield from details(found)


def _further_words(row: Any) -> str:
    if np.isnan(row["estimate"]):
        return f"{row['label']} is not scored. {row['unavailable']}"
    words = f"{row['label']} {with_limits(row['estimate'], row['low'], row['high'])}"
    return words + f"; nested {number(row['nested'])}" * bool(pd.notna(row["nested"]))
