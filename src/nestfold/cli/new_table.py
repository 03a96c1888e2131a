"""A run's final model with a new table, as `predict` and `validate` both read it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nestfold.analyses.description.predictors import PREDICTORS
from nestfold.analyses.external.development import Development
from nestfold.analyses.external.judging import NewRows
from nestfold.analyses.external.validating import copies_among, in_training_groups
from nestfold.api.final_model import completed, read_model
from nestfold.api.result import Result, as_result, load
from nestfold.arrays import Array, Matrix
from nestfold.cli.console import tell
from nestfold.cli.copies import find_overlap
from nestfold.cli.flags import NewColumnFlags
from nestfold.cli.python_run import entry_for, per_row_values, restored
from nestfold.cli.study.target import target_values
from nestfold.data import GROUPS, TIME
from nestfold.data.outcome import new_outcomes
from nestfold.engine.final_model import FinalModel
from nestfold.errors import NestfoldError, Option
from nestfold.paths import expanded
from nestfold.store.table_file import TrainingTable, read_table
from nestfold.tables.new import other_columns, read_new_table
from nestfold.tables.options import ReadOptions
from nestfold.tables.roles import Roles
from nestfold.tables.table import COVARIATES, ColumnFacts, NewTable, as_values

_NO_TARGET = "(target)"


@dataclass(frozen=True, eq=False)
class Applying:
    result: Result
    model: FinalModel
    training: TrainingTable | None  # None for a run made from Python
    data: Path
    options: ReadOptions | None
    roles: Roles
    optional_by: bool  # the subgroups are the run's, which this table need not have

    @classmethod
    def of(
        cls,
        folder: Path,
        data: Path,
        options: ReadOptions | None,
        columns: NewColumnFlags,
        by: Sequence[str] | None = (),
    ) -> "Applying":
        """`by` is None for the run's own subgroups."""
        folder = expanded(folder)
        result = as_result(load(folder))  # whose outer models take the table as it is read here
        model = completed(read_model(folder), result)
        training, names = read_table(folder, model.columns or []), result.info.names
        roles: dict[str, Any] = {
            "target": names.get("target", _NO_TARGET),
            "group": names.get("groups"),
        }
        roles = dict(training.roles) if training else roles
        if not training and result.info.task == "survival":
            roles["event"] = names.get("event", "event")
        given = {role: name for role, name in vars(columns).items() if name}
        if "event" in given and result.info.task != "survival":
            raise NestfoldError((Option("event"), " is for a survival model."), "Leave it out.")
        if (optional := by is None) and not training:
            by = [name for name, _ in result.info.extras.get("subgroups", {}).get("by", ())]
        subgroups = tuple(training.by if training and by is None else by or ())
        found = cls(
            result,
            model,
            training,
            expanded(data),
            options,
            Roles(**roles | given, by=subgroups),
            optional,
        )
        for role, name in given.items():
            if role not in found.table.roles.named() or (
                found.table.y is None and role in ("target", "event")
            ):
                raise NestfoldError(
                    (f"{data} has no values in a column {name!r}, which ", Option(role), " names."),
                    "Check its spelling."
                    + " Survival needs both the time and the event."
                    * (found.roles.event is not None),
                )
        return found

    @cached_property
    def table(self) -> NewTable:
        table = self.read(self._names_of(self.model))
        tell(*table.notices, f"Final model: {self.model.selected}.")
        return table

    def read(self, predictors: Sequence[str], model: FinalModel | None = None) -> NewTable:
        if self.training:
            return self._read_by(self.training.schema_of(predictors))
        return self._read_by(self._schema(predictors, model or self.model))

    def _read_by(self, schema: ColumnFacts) -> NewTable:
        return read_new_table(
            self.data, schema, self.roles, self.options, optional_by=self.optional_by
        )

    def _further(self, table: NewTable) -> NewTable:
        """Says what is doubtful in columns other than the final model's predictors."""
        about = "Warning", *map(repr, table.X)
        doubts = [one for one in table.notices if one.startswith(about) and one not in self._told]
        self._told.extend(doubts)
        tell(*doubts)
        return table

    @cached_property
    def _told(self) -> list[str]:
        return [*self.table.notices]

    def _keys(self, model: FinalModel) -> dict[str, Any]:
        """All the columns of its X, by their names in the table."""
        if model.names is None:
            return {name: place for place, name in enumerate(self._nameless)}
        return {str(name): name for name in model.names}

    @cached_property
    def _nameless(self) -> list[str]:
        model = self.model
        found = other_columns(self.data, self.roles, self.options)
        if len(found) != model.width:
            raise NestfoldError(
                f"The model was fitted on {model.width:,} columns without names, but {self.data} "
                f"has {len(found):,} besides those with a role.",
                (
                    "Give it those columns in their order. Name the outcome with ",
                    Option("target"),
                    ".",
                ),
            )
        tell("The model's columns have no names, so the table's are taken in their order.")
        return found

    def _names_of(self, model: FinalModel) -> list[str]:
        if model.names is not None:
            return [*map(str, model.columns or ())]
        return [self._nameless[place] for place in model.columns or range(len(self._nameless))]

    def _schema(self, predictors: Sequence[str], model: FinalModel) -> ColumnFacts:
        """As the command would have recorded it, from what a run made from Python keeps."""
        facts = {}
        if PREDICTORS.name in self.result.table_names:
            facts = self.result.table(PREDICTORS.name).set_index("column").to_dict("index")
        entries, keys = [], self._keys(model)
        for name in predictors:
            entry = entry_for(name, (model.cells or {}).get(keys[name], "number"))
            known = facts.get(name if model.names else f"x{keys[name]}", {})
            if entry["kind"] == "number" and np.isfinite(known.get("lowest", np.nan)):
                entry["range"] = [known["lowest"], known["highest"]]
            entries.append(entry)
        target: dict[str, Any] = {"name": self.roles.target, "kind": "number"}
        if model.classes.dtype.kind in "OUb":
            target |= {"kind": "text", "labels": [*map(str, model.classes)]}
        return {"predictors": entries, "target": target, "missing": [], "numeric": [], "id": None}

    @cached_property
    def X(self) -> Matrix:
        """As the model's steps take it."""
        return self.predictors_of(self.model)

    def predictors_of(self, model: FinalModel) -> Matrix:
        frame = self._as_trained(self._names_of(model), model)
        return frame if self.training or model.names is None else model.predictors(frame)

    def all_predictors(self, models: Sequence[FinalModel]) -> Matrix:
        """Those of all these models, since outer splits' winners may be of several families."""
        used = {name for model in models for name in self._names_of(model)}
        names = [one for one in self._keys(self.model) if one in used or not self.model.names]
        cells = {key: own for model in models for key, own in (model.cells or {}).items()}
        return self._as_trained(names, replace(self.model, cells=cells))

    def _as_trained(self, names: list[str], model: FinalModel) -> Matrix:
        """A frame in Python may have had numbers for its names, and any values for its labels."""
        is_read = names == list(self.table.X) and model.cells == self.model.cells
        frame = (self.table if is_read else self._further(self.read(names, model))).X
        if self.training:
            return frame
        frame, cells = frame.rename(columns=self._keys(model)), model.cells or {}
        for key in cells.keys() & {*frame}:
            frame[key] = restored(frame[key], cells[key])
        return frame.to_numpy() if model.names is None else frame

    def params_of(self, *models: FinalModel) -> dict[str, Any]:
        """The confounds, batch and other per-row values that these models need to predict."""
        needed = {role: model for model in models for role in sorted(model.requested)}
        for role, model in needed.items():
            if role not in self._covariates:
                self._covariates[role] = self._per_row(role, model)
        return {role: self._covariates[role] for role in needed}

    def _per_row(self, role: str, model: FinalModel) -> Any:
        if self.training and (names := self.training.covariates.get(role)):
            return as_values(role, self._further(self.read(names)).X)
        if (form := (model.per_row or {}).get(role)) is None:
            raise NestfoldError(
                f"The model needs {role!r} for each row, in a form that a table cannot give.",
                "Apply it in Python, with nestfold.load_model.",
            )
        named = {GROUPS: self.roles.group, TIME: self.result.info.names.get(TIME)}.get(role)
        entries = [entry_for(named or name, cells) for name, cells in form[1].items()]
        schema = {**self.table.schema, "predictors": entries, COVARIATES: {role: entries}}
        return per_row_values(role, self._further(self._read_by(schema)).X, form)

    @cached_property
    def _covariates(self) -> dict[str, Any]:
        """Those read so far."""
        return {}

    @cached_property
    def params(self) -> dict[str, Any]:
        return self.params_of(self.model)

    @cached_property
    def ready(self) -> FinalModel:
        """The model, for `X`."""
        return self.model.for_its_predictors()

    @cached_property
    def y(self) -> Array | None:
        """In the form that training had, if the table holds any."""
        table, classes = self.table, self.model.classes
        if table.y is None or pd.isna(table.y).all():
            return None
        if classes.dtype.kind == "b":
            return np.array(
                [{"True": True, "False": False}.get(one, one) for one in table.y], object
            )
        spelled = classes.dtype.kind in "OU" and table.y.dtype != object
        y = target_values(table.y, table.event, as_text=spelled)
        if spelled:
            y[pd.isna(table.y)] = None
        return y

    @cached_property
    def development(self) -> Development:
        return Development.of(self.result)

    @cached_property
    def overlap(self) -> tuple[Array, Array] | None:
        if self.training:
            return find_overlap(self.result, self.training, self.table, self.y, self.read)
        return copies_among(self.development, self.X, self.y, self.table.groups)

    @property
    def in_training(self) -> Array | bool:
        grouped = in_training_groups(self.development.rows, self.table.groups)
        return grouped if self.overlap is None else self.overlap[0] | grouped

    def new_rows(self) -> NewRows:
        table = self.table
        if self.y is None:
            named = " and ".join(repr(one) for one in (self.roles.target, self.roles.event) if one)
            lack = "" if self.roles.target == _NO_TARGET else f" in {named}"
            event = (" and ", Option("event")) if self.roles.event else ""
            raise NestfoldError(
                f"{self.data} has no outcomes{lack}.",
                ("If they go by another name, give ", Option("target"), event, "."),
            )
        y = new_outcomes(self.y, self.result.info.task)
        rows = NewRows(self.X, y, table.groups, table.weight, self.params, table.ids)
        return replace(
            rows, positions=table.positions, left_out=table.left_out, overlap=self.overlap
        )
