"""Every metric's figure, as the summary, the report and the methods paragraph all give it."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
import pandas as pd

from nestfold.analyses.base import Findings
from nestfold.design import Design
from nestfold.design.notes import pooling_warning
from nestfold.drawing.phrases import combined_words
from nestfold.engine import Refitted
from nestfold.results import Record


def reported(result: Record) -> pd.DataFrame:
    """The metrics, with `how` each was combined. The pooled figure stands in for a missing mean."""
    table, info = result.metrics, result.info
    table = table.assign(**{name: table.get(name, np.nan) for name in ("low", "high")})
    stands_in = table["estimate"].isna() & table["pooled"].notna()
    table.loc[stands_in, "estimate"] = table["pooled"]
    table.loc[stands_in, "aggregate"] = "pooled"
    biased = [metric.pooling_understates for metric in (info.metric, *info.also)]
    table["understated"] = (table["aggregate"] == "pooled") & pd.Series(biased)
    table["how"] = [combined_words(info, aggregate) for aggregate in table["aggregate"]]
    table.loc[stands_in, "how"] += ", as some folds have none"
    table.loc[table["understated"], "how"] += ", and so biased downward"
    return table


def findings(design: Design, refitted: Sequence[Refitted], record: Record) -> Findings:
    """Pooling that was asked for has had its warning before any fit."""
    table = record.metrics
    stands_in = np.isnan(table["estimate"].to_numpy()) & ~np.isnan(table["pooled"].to_numpy())
    pooled = compress((record.info.metric, *record.info.also), stands_in)
    return {}, [pooling_warning(one.label) for one in pooled if one.pooling_understates]
