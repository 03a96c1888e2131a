"""The final model on its own training rows."""

from collections.abc import Mapping

import numpy as np

from nestfold.analyses.calibration.figures import SLOPE
from nestfold.analyses.parts import Judged
from nestfold.arrays import Array
from nestfold.design import Design, Folds, Split
from nestfold.drawing.phrases import joined
from nestfold.results import Record, Schema, Tables
from nestfold.wording import number

APPARENT = Schema("apparent", "metric label estimate")


def apparent_tables(design: Design, responses: Mapping[str, Array]) -> Tables:
    rows, procedure = np.arange(design.data.n_rows), design.procedure
    if procedure.scoring.metric.response not in responses:
        return {}
    scorings = [s for s in (procedure.scoring, *procedure.also) if s.metric.response in responses]
    itself = Folds((Split(0, 0, rows, rows, by_chance=False),), "given", "")
    found = Judged(design.data, itself, scorings, [responses]).figures
    metrics = [one.scoring.metric for one in found]
    names, labels = [one.name for one in metrics], [one.label for one in metrics]
    return {APPARENT: APPARENT.of(names, labels, [one.by_split[0] for one in found])}


def apparent_words(result: Record) -> str:
    if APPARENT.name not in result.table_names:
        return ""
    table = result.table(APPARENT.name).dropna(subset="estimate")
    shown = table[table["metric"].isin([result.info.metric.name, SLOPE])]
    words = joined(f"{row.label} {number(row.estimate)}" for row in shown.itertuples())
    return f"On its own training rows, which is no test, it has {words}." * bool(words) + (
        " A slope above 1 there shows how far its predictions were shrunk."
        * bool((shown["estimate"][shown["metric"] == SLOPE] > 1).any())
    )
