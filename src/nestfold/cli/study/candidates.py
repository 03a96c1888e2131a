"""The families of a study: presets sized to the table, and the user's own."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
from sklearn.utils import get_tags

from nestfold.cli.console import tell
from nestfold.cli.study.family import FamilyKeys
from nestfold.cli.study.fields import refuse_all
from nestfold.cli.study.keys import StudyKeys
from nestfold.data import OutcomeType
from nestfold.design import Family, flatten, make_step
from nestfold.errors import Message, NestfoldError, listing
from nestfold.presets import Shape, default_presets
from nestfold.presets.preprocessing import text_columns
from nestfold.tables.table import StudyTable

# scikit-learn's trees leave a node unsplit if its standard deviation is under 1.5e-8.
_LEAST_SPREAD = 1e-6


def chosen_families(study: StudyKeys, shape: Shape) -> dict[str, FamilyKeys]:
    """The presets in `models`, then the study file's families. With neither, the defaults."""
    presets = study.models or ([] if study.families else default_presets(shape))
    if both := [name for name in presets if name in study.families]:
        raise NestfoldError(
            f"{listing(both)} is both among the models and the name of a family.",
            "Rename the family.",
        )
    chosen = {name: FamilyKeys(preset=name) for name in presets} | study.families
    if study.filter and not any(keys.preset for keys in chosen.values()):
        raise NestfoldError(
            "The filter is for presets, and this study has none.",
            "Put a SelectKBest among a family's steps instead.",
        )
    return chosen


@dataclass(frozen=True)
class FamilyMaker:
    table: StudyTable
    task: OutcomeType
    rows: int  # in the smallest part that any candidate will be trained on
    needs_probabilities: bool

    def all_of(self, study: StudyKeys) -> dict[str, Family]:
        families, faults, X = {}, list[Message](), self.table.X
        for name, keys in chosen_families(study, Shape.of(X, self.task, len(X))).items():
            try:
                families[name] = self.one(name, keys, study.filter)
            except NestfoldError as error:
                faults.append((f"families.{name}: " * (name in study.families), error.message))
        refuse_all(faults)
        return families

    def one(self, name: str, keys: FamilyKeys, default_filter: list[Any]) -> Family:
        table = self.table
        columns = keys.columns and table.resolve(keys.columns)
        X = table.X[columns] if columns else table.X
        shape = Shape.of(X, self.task, self.rows, table.weight)
        family = replace(keys.family(shape, default_filter), columns=columns)
        if keys.preset and self._lacks_probabilities(family):
            tell(f"Probabilities are needed, so {name!r} gets them by sigmoid calibration.")
            family = replace(family, calibrate="sigmoid")
        elif not keys.preset and not keys.preprocess and (trouble := _unprepared(family, X)):
            tell(f"{name!r} is given {trouble}. If it cannot take them, set preprocess = true.")
        if keys.preset == "forest" and self.task == "regression" and table.y.std() < _LEAST_SPREAD:
            raise NestfoldError(
                f"{table.roles.target!r} varies too little for a forest, whose trees would take "
                "its values for equal.",
                "Write it in a smaller unit, such as nM for M.",
            )
        return family

    def _lacks_probabilities(self, family: Family) -> bool:
        needed, model = family.thresholds or self.needs_probabilities, family.estimator[-1]
        able = family.calibrate or hasattr(model, "predict_proba")
        return bool(needed and not able and get_tags(model).estimator_type == "classifier")


def _unprepared(family: Family, X: pd.DataFrame) -> str | None:
    """What the first step is given, and may not be able to take."""
    first = next(iter(flatten(family.estimator)), None)
    if first is None or make_step(*first).reads_names:
        return None
    if text_columns(X):
        return "columns of text"
    takes_gaps = get_tags(first[1]).input_tags.allow_nan
    return "missing values" if not takes_gaps and X.isna().to_numpy().any() else None
