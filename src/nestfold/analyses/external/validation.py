"""External validation: the final model's scores on new rows, and their overlap with training."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from nestfold.analyses.external.scores import NewRows, Score, score
from nestfold.arrays import Array
from nestfold.drawing import Line
from nestfold.drawing.prose import as_text
from nestfold.engine.final_model import FinalModel
from nestfold.errors import NestfoldError, listing
from nestfold.results import Record
from nestfold.tables.cells.labels import unpadded
from nestfold.wording import counted, number


@dataclass(frozen=True, repr=False)
class Validation:
    """Its counts are of the rows that have an outcome. It prints as a summary."""

    scores: Sequence[Score]  # the metric that selected comes first
    n_rows: int
    shared_rows: int
    rows_in_shared_groups: int
    estimate_without_shared: float | None
    lines: Sequence[Line]

    def __repr__(self) -> str:
        rows = counted(self.n_rows, "row")
        return as_text(f"External validation of the final model on {rows}", self.lines)


def in_training_groups(result: Record, groups: Array | None) -> Array | bool:
    trained = set(map(unpadded, result.table("rows").get("group", [])))
    return groups is not None and np.array([unpadded(group) in trained for group in groups])


def validate_model(
    result: Record, model: FinalModel, new: NewRows, alike: Array | bool = False
) -> Validation:
    """Raises NestfoldError where the outcomes cannot be scored.

    `alike` marks the rows that have a training row's predictor values, if only by chance.
    """
    info, known = result.info, new.known
    if not known.any():
        raise NestfoldError("No new row has an outcome.", "Give the outcomes to score against.")
    scores = [score(result, model, new, known, metric) for metric in (info.metric, *info.also)]
    copies, grouped = known & new.copies, known & in_training_groups(result, new.groups)
    by_chance = int((known & alike & ~copies).sum())
    overlap = _overlap_lines(result, new, copies, grouped, by_chance)
    lines = [*_score_lines(result, scores), *overlap]
    apart = known & ~copies & ~grouped
    without = scores[0].estimate if apart.any() else None
    if 0 < apart.sum() < known.sum():
        without = score(result, model, new, apart, info.metric).estimate
        rest = counted(apart.sum(), "other row")
        lines.append(("", f"On the {rest}, {info.metric.label} is {number(without)}."))
    if by_chance:
        matching = f"{counted(by_chance, 'row')} with the predictor values of a training row"
        lines.append(("Note", f"Not counted as overlap: {matching}. Chance gives as many."))
    if not known.all():
        lines.append(("Note", f"Not scored: {counted((~known).sum(), 'row')} with no outcome."))
    return Validation(scores, known.sum(), copies.sum(), grouped.sum(), without, lines)


def _score_lines(result: Record, scores: Sequence[Score]) -> Iterator[Line]:
    first, *further = (one.words for one in scores)
    yield "Score", first + (", one vote per group" if result.info.per_group else "")
    if further:
        yield "Also", "\n".join(further)
    yield (
        "Of",
        "This one model, on this table. It is a separate evaluation from the nested estimate "
        f"({number(result.estimate)}), which is of the whole procedure. Report both.",
    )


def _overlap_lines(
    result: Record, new: NewRows, copies: Array, grouped: Array, by_chance: int
) -> Iterator[Line]:
    if copies.any():
        yield (
            "Warning",
            f"The predictor values of {counted(copies.sum(), 'row')} are those of a training row, "
            "beyond what chance gives. The table is not external, and the score is optimistic.",
        )
    if new.groups is not None and grouped.any():
        yield (
            "Warning",
            f"Training had the group of {counted(grouped.sum(), 'row')}: "
            f"{listing(dict.fromkeys(new.groups[grouped]), 4)}. The score is not of new groups.",
        )
    elif new.groups is None and result.info.n_groups is not None:
        yield "Note", "The table has no group column, so shared groups could not be looked for."
    elif not copies.any() and not by_chance:
        what = "row" if new.groups is None else "row or group"
        yield "Overlap", f"No {what} was found in the training table."
