"""The tables of which features the refitted winners use."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from nestfold.analyses.base import Findings
from nestfold.arrays import Array
from nestfold.data import Dataset
from nestfold.design.whole import Design
from nestfold.engine.features import signs
from nestfold.engine.loop import Refitted
from nestfold.results.record import Record
from nestfold.results.schema import Schema, split_columns

REFITS = Schema("refits", "repeat fold n_selected untraced")
FEATURES = Schema("features", "family feature selected positive negative")


def findings(design: Design, refitted: Sequence[Refitted], record: Record) -> Findings:
    return {REFITS: refits_table(refitted), FEATURES: features_table(design.data, refitted)}, []


def refits_table(finished: Sequence[Refitted]) -> pd.DataFrame:
    """A row per outer split: how many features its model uses, or why that is unknown."""
    traces = [one.refit.arrays for one in finished]
    return pd.DataFrame(
        {
            **split_columns([one.split for one in finished], 1),
            "n_selected": [
                float(np.count_nonzero(one["roles"])) if "roles" in one else np.nan
                for one in traces
            ],
            "untraced": [str(one.get("untraced", "")) for one in traces],
        }
    )


def features_table(data: Dataset, finished: Sequence[Refitted]) -> pd.DataFrame:
    """Counts of refits, with a row per family and feature that it ever selected."""
    by_family: dict[str, list[Array]] = {}
    for one in finished:
        if "roles" in one.refit.arrays:
            family = one.choice.candidate.family_name
            by_family.setdefault(family, []).append(one.refit.arrays["roles"])
    counts = np.zeros((3, len(by_family), data.n_features), np.int32)
    for place, own in enumerate(by_family.values()):
        roles = np.stack(own)
        directions = signs(roles)
        counts[:, place] = [
            kind.sum(axis=0) for kind in (roles > 0, directions > 0, directions < 0)
        ]
    columns, families = np.nonzero(counts[0].T)  # in the order of X, which ties then keep
    names = [data.feature_names[column] for column in columns.tolist()]
    values = pd.Index(list(by_family)).take(families), names, *counts[:, families, columns]
    return pd.DataFrame(dict(zip(FEATURES.columns.split(), values, strict=True)))
