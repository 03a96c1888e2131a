"""A run's final model with a new table, as `predict` and `validate` both read it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nestfold.analyses.description.predictors import NUMBER, PREDICTORS, as_label
from nestfold.analyses.external.development import Development
from nestfold.analyses.external.judging import NewRows
from nestfold.analyses.external.validating import copies_among, in_training_groups
from nestfold.api.final_model import completed, read_model
from nestfold.api.result import Result, load
from nestfold.arrays import Array, Matrix
from nestfold.cli.console import tell
from nestfold.cli.copies import find_overlap
from nestfold.cli.flags import NewColumnFlags
from nestfold.cli.study.target import target_values
from nestfold.engine.final_model import FinalModel
from nestfold.errors import NestfoldError, Option, listing
from nestfold.paths import expanded
from nestfold.store.table_file import TrainingTable, read_table
from nestfold.tables.new import other_columns, read_new_table
from nestfold.tables.options import ReadOptions
from nestfold.tables.roles import Roles
from nestfold.tables.table import ColumnFacts, NewTable, as_values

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
        result = load(folder)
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

    def read(self, predictors: Sequence[str]) -> NewTable:
        schema = self.training.schema_of(predictors) if self.training else self._schema(predictors)
        return read_new_table(
            self.data, schema, self.roles, self.options, optional_by=self.optional_by
        )

    @cached_property
    def _all_names(self) -> list[str]:
        """In the table, of all the columns of training's X."""
        model = self.model
        if model.names is not None:
            return [str(name) for name in model.names]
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
        if model.names is None and model.columns is not None:
            return [self._all_names[place] for place in model.columns]
        return self._all_names if model.columns is None else [*map(str, model.columns)]

    def _schema(self, predictors: Sequence[str]) -> ColumnFacts:
        """As the command would have recorded it, from what a run made from Python keeps."""
        model, facts = self.model, {}
        if PREDICTORS.name in self.result.table_names:
            facts = self.result.table(PREDICTORS.name).set_index("column").to_dict("index")
        entries, keys = [], dict(zip(self._all_names, model.names or count(), strict=False))
        for name in predictors:
            key, entry = keys[name], dict[str, Any](name=name, kind="number")
            known = facts.get(name if model.names else f"x{key}", {})
            if key in (model.kinds or {}) or known.get("kind", NUMBER) != NUMBER:
                entry |= {"kind": "text", "labels": known.get("labels") or []}
            elif known.get("labels"):  # of truth values
                entry |= {"kind": "text", "labels": known["labels"]}
            elif np.isfinite(known.get("lowest", np.nan)):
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
        if not self.training and model.names and model.names != self.model.names:
            own = replace(self, model=model)  # the confounds' comparator, which reads none of X
            return model.predictors(own._as_trained(own.read(own._names_of(model)), model))
        frame = self._as_trained(self._with(self._names_of(model)), model)
        return frame if self.training or model.names is None else model.predictors(frame)

    def all_predictors(self) -> Matrix:
        """Those of every family, since an outer split's winner may be of another."""
        sets = [family["columns"] for family in self.result.info.families]
        some = self.model.names is not None and None not in sets
        names = [n for n in self._all_names if not some or any(n in own for own in sets)]
        return self._as_trained(self._with(names), self.model)

    def _with(self, names: list[str]) -> NewTable:
        return self.table if names == list(self.table.X) else self.read(names)

    def _as_trained(self, table: NewTable, model: FinalModel) -> Matrix:
        """A frame in Python may have had numbers for its names, and any values for its levels."""
        frame = table.X
        if self.training:
            return frame
        if model.names is None:
            return frame.to_numpy()
        frame = frame.rename(columns=dict(zip(self._all_names, model.names, strict=True)))
        for name, entry in zip(frame.columns, table.schema["predictors"], strict=True):
            kind = (model.kinds or {}).get(name)
            if isinstance(kind, tuple) or (
                entry.get("labels") == ["False", "True"] and kind != "text"
            ):
                levels = kind[0] if isinstance(kind, tuple) else [False, True]
                by_label = {as_label(level): level for level in levels}
                frame[name] = [by_label.get(as_label(cell), cell) for cell in frame[name]]
        return frame

    def params_of(self, *models: FinalModel) -> dict[str, Any]:
        """The confounds and the batch, as far as these models need them to predict."""
        needed = {name for model in models for name in model.requested}
        known = self.training.covariates if self.training else {}
        if unknown := needed - known.keys():
            raise NestfoldError(
                f"The model needs {listing(sorted(unknown))} for each row, which this run took "
                "from Python and not from a table.",
                "Apply it in Python, with nestfold.load_model.",
            )
        for role in sorted(needed - self._covariates.keys()):
            table = self.read(known[role])
            tell(*(one for one in table.notices if one.startswith("Warning")))
            self._covariates[role] = as_values(role, table.X)
        return {role: self._covariates[role] for role in sorted(needed)}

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
        rows = NewRows(self.X, self.y, table.groups, table.weight, self.params, table.ids)
        return replace(
            rows, positions=table.positions, left_out=table.left_out, overlap=self.overlap
        )
