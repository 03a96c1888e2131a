"""A run's final model, with all that a fitted procedure offers."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from sklearn.utils import ClassifierTags, RegressorTags, Tags, TargetTags
from sklearn.utils.metaestimators import available_if

from nestfold.arrays import Array, Estimator, Matrix
from nestfold.data import Metadata, gather, matrix
from nestfold.data.covariates import named_columns
from nestfold.engine.final_model import FinalModel
from nestfold.engine.input_form import with_names
from nestfold.engine.model import Params
from nestfold.errors import NestfoldError, listing
from nestfold.results import Record
from nestfold.store.table_file import TrainingTable
from nestfold.tables.cells.text import Names, as_text
from nestfold.tables.frames import read_frame


def _offered(method: str) -> Any:
    return available_if(lambda model: hasattr(model.estimator, method))


def _present(value: Any) -> Any:
    """As in scikit-learn, an attribute that does not apply is absent."""
    if value is None:
        raise AttributeError("This model has no such attribute, or its run did not keep it.")
    return value


def under_names(values: Any, role: str, names: Sequence[str]) -> pd.DataFrame:
    """Per-row values as training's columns: by name where both have names, else by position."""
    frame = pd.DataFrame(named_columns(values, role))
    nameless = not matrix.is_frame(values) or names[0] == f"{role} 0" or len(names) == 1
    if nameless and frame.shape[1] == len(names):
        return frame.set_axis(names, axis=1)
    given = Names(map(as_text, frame), role)
    if absent := [name for name in names if name not in frame and not given.find(name)]:
        raise NestfoldError(
            f"The {role} of the new rows lack {listing(absent)}.", "Give those of training."
        )
    return frame


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class LoadedModel(FinalModel):
    """What `load_model` gives. It has the methods and attributes of a fitted `Procedure`."""

    _inner_scores: pd.DataFrame | None
    _table: TrainingTable | None = None  # where the command made the run
    _record: Record | None = None

    def predictors(self, X: Matrix) -> Matrix:
        if self._table is None or self.names is None or self.columns is None:
            return super().predictors(X)
        frame = with_names(matrix.as_matrix(X), self.names)
        read, doubts = read_frame(frame, self._table.schema_of(self.columns), self._table.complete)
        for doubt in doubts:
            warnings.warn(doubt, stacklevel=2)
        return read

    def as_trained(self, values: Metadata) -> Metadata:
        """Confounds and batches too are read as the command read them."""
        given = dict(values)
        for role, names in self._table.covariates.items() if self._table else ():
            if role in given and self._table:
                frame = under_names(given[role], role, names)
                given[role] = read_frame(frame, self._table.schema_of(names))[0]
        return given

    predict_proba = _offered("predict_proba")(FinalModel.predict_proba)
    predict_event_proba = _offered("predict_survival_function")(FinalModel.predict_event_proba)

    @_offered("decision_function")  # type: ignore[untyped-decorator]
    def decision_function(self, X: Matrix, *, params: Params = None, confounds: Any = None) -> Any:
        return self.output("decision_function", X, gather(params, confounds=confounds))

    @_offered("predict_survival_function")  # type: ignore[untyped-decorator]
    def predict_survival_function(
        self, X: Matrix, *, params: Params = None, confounds: Any = None
    ) -> Any:
        return self.output("predict_survival_function", X, gather(params, confounds=confounds))

    def score(
        self,
        X: Matrix,
        y: Any,
        sample_weight: Any = None,
        *,
        params: Params = None,
        confounds: Any = None,
    ) -> float:
        return super().score(
            X, self.labels_as_trained(y), sample_weight, params=params, confounds=confounds
        )

    def labels_as_trained(self, y: Any) -> Any:
        """To the command, TRUE or 0.5 was a label, as text."""
        if not self._table or self.classes.dtype.kind not in "OU":
            return y
        target = {"name": "y", "kind": "text", "labels": self.classes.tolist()}
        given = pd.DataFrame({"y": np.ravel(matrix.as_array(y))})
        return read_frame(given, self._table.schema | {"predictors": [target]})[0]["y"]

    def fit(self, X: Matrix, y: Any) -> NoReturn:
        """scikit-learn's tools take only what has this method, even those that never call it."""
        raise NestfoldError(
            "A loaded model cannot be fitted again: it holds only the winner.",
            "Fit the procedure instead, or wrap the model in sklearn.frozen.FrozenEstimator.",
        )

    @property
    def selected_(self) -> str:
        return self.selected

    @property
    def estimator_(self) -> Estimator:
        return self.estimator

    @property
    def params_(self) -> dict[str, Any]:
        return dict(_present(self.settings))

    @property
    def inner_scores_(self) -> pd.DataFrame:
        return _present(self._inner_scores)

    @property
    def classes_(self) -> Array:
        return np.asarray(_present(self.classes if len(self.classes) else None))

    @property
    def n_features_in_(self) -> int:
        return int(_present(self.width))

    @property
    def feature_names_in_(self) -> Array:
        worded = self.names and all(isinstance(name, str) for name in self.names)
        return np.array(_present(self.names if worded else None), dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Tags:
        target = TargetTags(required=True)
        if len(self.classes):
            return Tags("classifier", target, classifier_tags=ClassifierTags())
        if self.training_outcome is None:
            return Tags("regressor", target, regressor_tags=RegressorTags())
        return Tags(None, target)

    def __repr__(self) -> str:
        return f"<final model {self.selected!r}>"
