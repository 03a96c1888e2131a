"""The user's data, checked once and addressed by position from then on."""

from nestfold.data.dataset import Dataset, Rows, make_dataset
from nestfold.data.outcome import ModelKind, Outcome, OutcomeType

__all__ = ["Dataset", "ModelKind", "Outcome", "OutcomeType", "Rows", "make_dataset"]
