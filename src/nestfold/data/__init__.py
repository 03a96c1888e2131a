"""The user's data, checked once and addressed by position from then on."""

from nestfold.data.dataset import Dataset, make_dataset
from nestfold.data.outcome import ModelKind, Outcome, OutcomeType
from nestfold.data.rows import Rows

__all__ = ["Dataset", "ModelKind", "Outcome", "OutcomeType", "Rows", "make_dataset"]
