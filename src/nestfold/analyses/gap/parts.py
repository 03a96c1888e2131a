"""The gap's common part and the winner's excess, in words."""

import pandas as pd

from nestfold.results.record import Record
from nestfold.wording import counted, number

_PARTS = ["common", "winners_excess"]


def gap_parts(result: Record) -> pd.DataFrame:
    """A row per outer split. It has no columns unless the extra "gap_split" was asked for."""
    if "gap_split" not in result.table_names:
        return result.folds[[]]
    return result.table("gap_split")[_PARTS]


def parts_words(gaps: pd.DataFrame, like: float) -> list[str]:
    """A paragraph on the parts, if this table of gaps has them. `like` lends its precision."""
    if "common" not in gaps:
        return []
    matched = gaps.dropna(subset="gap")
    known = matched.dropna(subset=_PARTS)
    why = "some candidate could not be refitted or scored"
    if known.empty:
        return [f"The gap could not be split: in every outer split, {why}."]
    whole, common, excess = (
        number(known[name].mean(), signed=True, like=like) for name in ("gap", *_PARTS)
    )
    words = (
        f"The gap of {whole} splits into a common part of {common} and a winner's excess of "
        f"{excess}. The common part is the mean gap of all eligible candidates, and comes from "
        "training size and the folds' case mix. The excess is what the winner's gap adds to it."
    )
    if lost := len(matched) - len(known):
        words += f" This leaves out {counted(lost, 'split')} in which {why}."
    return [words]
