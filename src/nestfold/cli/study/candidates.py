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
from nestfold.errors import Message, NestfoldError, Option, listing
from nestfold.presets import Preset, Shape, default_presets
from nestfold.presets.catalogue import PENALISED
from nestfold.presets.preprocessing import text_columns
from nestfold.tables.table import StudyTable

# scikit-learn's trees leave a node unsplit if its standard deviation is under 1.5e-8.
_LEAST_SPREAD = 1e-6
_FOR_PRESETS = {
    "filter": ("The filter", "Put a SelectKBest among a family's steps instead."),
    "keep": ("Keeping columns", "Give a family's model a penalty_factor instead."),
    "adjust": ("Adjusting", "Put nestfold.RemoveConfounds among a family's steps instead."),
}


def chosen_families(study: StudyKeys, shape: Shape) -> dict[str, FamilyKeys]:
    """The presets in `models`, then the study file's families. With neither, the defaults."""
    defaults = [one for one in default_presets(shape) if one in PENALISED or not study.keep]
    presets = study.models or ([] if study.families else defaults)
    if both := [name for name in presets if name in study.families]:
        raise NestfoldError(
            f"{listing(both)} is both among the models and the name of a family.",
            "Rename the family.",
        )
    chosen = {name: FamilyKeys(preset=name) for name in presets} | study.families
    for key, (noun, instead) in _FOR_PRESETS.items():
        if getattr(study, key) and not any(keys.preset for keys in chosen.values()):
            raise NestfoldError(f"{noun} is for presets, and this study has none.", instead)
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
                families[name] = self.one(name, keys, study)
            except NestfoldError as error:
                faults.append((f"families.{name}: " * (name in study.families), error.message))
        refuse_all(faults)
        return families

    def one(self, name: str, keys: FamilyKeys, study: StudyKeys | None) -> Family:
        """A comparator gets no `study`, and so nothing that it does not ask for itself."""
        table = self.table
        columns = keys.columns and table.resolve(keys.columns, "columns")
        X = table.X[columns] if columns else table.X
        if keys.preset:
            family = self._preset(name, keys, study, columns)
        else:
            family = replace(
                keys.own_family(Shape.of(X, self.task, self.rows).text), columns=columns
            )
            if not keys.preprocess and (trouble := _unprepared(family, X)):
                tell(f"{name!r} is given {trouble}. If it cannot take them, set preprocess = true.")
        if keys.preset == "forest" and self.task == "regression" and table.y.std() < _LEAST_SPREAD:
            raise NestfoldError(
                f"{table.roles.target!r} varies too little for a forest, whose trees would take "
                "its values for equal.",
                "Write it in a smaller unit, such as nM for M.",
            )
        return family

    def _preset(
        self, name: str, keys: FamilyKeys, study: StudyKeys | None, columns: list[str] | None
    ) -> Family:
        def setting(key: str) -> list[Any]:
            return list(
                getattr(study, key, ()) if getattr(keys, key) is None else getattr(keys, key)
            )

        table, keep = self.table, self.table.resolve(setting("keep"), "keep")
        if keys.keep is None and columns:
            keep = [one for one in keep if one in columns]
        if set(setting("adjust")) - {"none"} and not table.roles.confound:
            raise NestfoldError(
                (Option("adjust"), " has no confounds to remove."),
                ("Name their columns with ", Option("confounds"), "."),
            )
        steps = setting("filter"), keep, setting("adjust"), bool(study and study.batch)
        preset = Preset(str(keys.preset), *steps, columns, keys.thresholds, keys.calibrate)
        family = preset.sized(table.X, self.task, self.rows, table.weight, self.needs_probabilities)
        if family.calibrate and not keys.calibrate:
            tell(f"Probabilities are needed, so {name!r} gets them by sigmoid calibration.")
        if keep and keys.preset not in PENALISED:
            tell(f"{name!r} has no penalty to lift, so the columns to keep only pass its filter.")
        return family


def _unprepared(family: Family, X: pd.DataFrame) -> str | None:
    """What the first step is given, and may not be able to take."""
    first = next(iter(flatten(family.estimator)), None)
    if first is None or make_step(*first).reads_names:
        return None
    if text_columns(X):
        return "columns of text"
    takes_gaps = get_tags(first[1]).input_tags.allow_nan
    return "missing values" if not takes_gaps and X.isna().to_numpy().any() else None
