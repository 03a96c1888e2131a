"""From what estimators return to what metrics read, aligned on the data's own classes."""

from dataclasses import dataclass, replace

import numpy as np

from nestfold.arrays import Array, Estimator
from nestfold.data import Rows
from nestfold.design import Response


def method_for(response: Response, estimator: Estimator, threshold: float | None = None) -> str:
    if response == "prediction":
        return "predict" if threshold is None else "predict_proba"
    if response == "score" and hasattr(estimator, "decision_function"):
        return "decision_function"
    return "predict_survival_function" if response in ("survival", "risk") else "predict_proba"


@dataclass(frozen=True)
class Alignment:
    """How one fitted model's classes relate to the data's. Outputs are stacked over candidates."""

    classes: Array  # empty unless classifying
    positive: int
    known: Array  # the labels that the model was trained on, in its own order
    coded: bool = False  # it was trained on positions in `known`, not on the labels

    def encoded(self, rows: Rows) -> Rows:
        """The rows with the labels that the model is trained on."""
        return replace(rows, y=np.searchsorted(self.known, rows.y)) if self.coded else rows

    def response(
        self, response: Response, method: str, outputs: Array, threshold: float | None = None
    ) -> Array:
        if not len(self.classes):
            values = np.asarray(outputs, dtype=np.float64)
            if response == "risk":
                return 1 - _one_a_row(values)
            return values if response == "survival" else _one_a_row(values)
        if method == "predict":
            labels = _one_a_row(outputs)
            return self._places(self.known[labels.astype(np.intp)] if self.coded else labels)
        if method == "decision_function":
            return self._decisions(np.asarray(outputs, dtype=np.float64))
        proba = np.zeros((*outputs.shape[:2], len(self.classes)))
        proba[:, :, self._places(self.known)] = outputs
        if response != "prediction" or threshold is None:
            return proba
        of_positive = proba[:, :, self.positive]
        called = np.where(of_positive >= threshold, self.positive, 1 - self.positive)
        return np.where(np.isfinite(of_positive), called, np.nan)

    def _places(self, labels: Array) -> Array:
        labels = np.array(labels.tolist()) if labels.dtype.kind == "O" else labels
        places = np.searchsorted(self.classes, labels).clip(max=len(self.classes) - 1)
        if (self.classes[places] != labels).any():
            raise ValueError("the model predicted something that is not a class of y")
        return places

    def _decisions(self, scores: Array) -> Array:
        if len(self.known) < len(self.classes):
            raise ValueError("a class is missing from the training rows, so it has no score")
        if len(self.classes) == 2:
            scores = _one_a_row(scores)[:, :, None] * [-1.0, 1.0]
        if scores.shape[2:] != self.classes.shape:
            raise ValueError("decision_function does not give one score for each class")
        return scores[:, :, np.argsort(self._places(self.known))]


def _one_a_row(outputs: Array) -> Array:
    if outputs.ndim != 2 and outputs.shape[2:] != (1,):
        raise ValueError(f"the model gave predictions of shape {outputs.shape[1:]}")
    return outputs.reshape(outputs.shape[:2])
