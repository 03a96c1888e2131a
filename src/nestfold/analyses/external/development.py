"""What is known of a model's training, whether a run or a fitted procedure made it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from nestfold.analyses.description.characteristics import CHARACTERISTICS
from nestfold.analyses.description.predictors import PREDICTORS, ROW_DIGESTS
from nestfold.analyses.reading import known_scoring, with_tables
from nestfold.data import Dataset, OutcomeType
from nestfold.design import Folds, Scoring, Split
from nestfold.results import Info, MetricInfo, Record
from nestfold.results.tables import ROWS

_KEPT = ROWS, PREDICTORS, CHARACTERISTICS, ROW_DIGESTS


@dataclass(frozen=True, eq=False)
class Development:
    task: OutcomeType
    # The metric that selected comes first. Of the user's own, a run keeps only the description.
    metrics: Sequence[Scoring | MetricInfo]
    per_group: bool
    names: Mapping[str, str]  # of the target, groups and time
    tables: Mapping[str, pd.DataFrame]  # by name. A model from release 0.1.0 lacks some, or all
    nested: Record | None = None

    @classmethod
    def of(cls, result: Record) -> "Development":
        info = result.info
        metrics = [
            known_scoring(with_tables(result, replace(info, metric=one))) or one
            for one in (info.metric, *info.also)
        ]
        tables = {
            one.name: result.table(one.name) for one in _KEPT if one.name in result.table_names
        }
        return cls(info.task, metrics, info.per_group, info.names, tables, result)

    @property
    def rows(self) -> pd.DataFrame | None:
        return self.tables.get(ROWS.name)

    @property
    def is_in_time_order(self) -> bool:
        return "time" in self.tables.get(ROWS.name, ())


def one_split(n_rows: int, n_trained: int = 0) -> Folds:
    """The new rows, which come first, against any training rows after them."""
    rows = np.arange(n_rows + n_trained)
    return Folds((Split(0, 0, rows[:n_rows], rows[n_rows:], by_chance=False),), "external", "")


def record_of(
    data: Dataset,
    scorings: Sequence[Scoring],
    names: Mapping[str, str],
    tables: Mapping[str, pd.DataFrame],
) -> Record:
    """Some rows in the form of a result, so that a result's figures and words serve them."""
    main, classes = scorings[0], data.outcome.classes.tolist()
    info = Info(
        metric=MetricInfo.of(main.metric),
        aggregate="mean",
        per_group=main.per_group,
        task=data.outcome.type,
        classes=classes,
        positive=classes[main.positive] if len(classes) == 2 else None,
        n_rows=data.n_rows,
        n_features=data.n_features,
        n_groups=data.n_groups,
        n_candidates=1,
        families=[],
        rule="best",
        shortcuts="off",
        black_box=False,
        baseline="",
        seed=0,
        outer_seed=0,
        names=dict(names),
        fingerprints={} if data.weight is None else {"sample_weight": ""},
        versions={},
        also=[MetricInfo.of(one.metric) for one in scorings[1:]],
        interval="jackknife",
        horizon=data.outcome.horizon,
    )
    return Record(info, one_split(data.n_rows), None, tables)
