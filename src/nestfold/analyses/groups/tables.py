"""Each tested group's score on its own rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from nestfold.analyses.analysis import Findings
from nestfold.design.nesting import Design
from nestfold.engine.nested import Refitted
from nestfold.engine.outer_scores import OuterScores
from nestfold.results.record import Record
from nestfold.results.schema import Schema

MOST_SCORED_GROUPS = 100
GROUPS = Schema("groups", "group n_rows score")


def findings(design: Design, refitted: Sequence[Refitted], record: Record) -> Findings:
    data, scoring = design.data, design.procedure.scoring
    groups, codes = data.groups, data.group_codes
    if groups is None or codes is None or codes.max() >= MOST_SCORED_GROUPS:
        return {}, []
    if scoring.metric.response == "model":  # a scorer leaves no predictions to score again
        return {}, []
    scores, by_repeat = OuterScores.of(data, scoring, refitted), dict[int, list[float]]()
    for split, response in zip(scores.splits, scores.responses, strict=True):
        for code in np.unique(codes[split.test]):
            own = codes[split.test] == code
            by_repeat.setdefault(code, []).append(scores.on(split.test[own], response[own], split))
    tested = sorted(by_repeat)
    columns = {
        "group": np.unique(groups)[tested],
        "n_rows": np.bincount(codes)[tested],
        "score": [np.mean(by_repeat[code]) for code in tested],
    }
    return {GROUPS: pd.DataFrame(columns)}, []
