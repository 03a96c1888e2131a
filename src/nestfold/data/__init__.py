"""The user's data, checked once and addressed by position from then on."""

from nestfold.data.dataset import Dataset, Rows, make_dataset
from nestfold.data.metadata import GROUPS, TIME, WEIGHT, Metadata, gather
from nestfold.data.outcome import ModelKind, Outcome, OutcomeType, is_survival

__all__ = [
    "GROUPS", "TIME", "WEIGHT", "Dataset", "Metadata", "ModelKind", "Outcome", "OutcomeType",
    "Rows", "gather", "is_survival", "make_dataset",
]  # fmt: skip
