"""The user's data, checked once and addressed by position from then on."""

from nestfold.data.dataset import Dataset, Rows, make_dataset
from nestfold.data.matrix import as_pandas, copy_of, digest, is_frame, is_polars, take_rows
from nestfold.data.metadata import (
    BATCH,
    CONFOUNDS,
    GROUPS,
    STRATIFY,
    TIME,
    WEIGHT,
    Metadata,
    gather,
    take_metadata,
)
from nestfold.data.outcome import ModelKind, Outcome, OutcomeType, is_survival, make_outcome

__all__ = [
    "BATCH", "CONFOUNDS", "GROUPS", "STRATIFY", "TIME", "WEIGHT", "Dataset", "Metadata",
    "ModelKind", "Outcome", "OutcomeType", "Rows", "as_pandas", "copy_of", "digest", "gather",
    "is_frame", "is_polars", "is_survival", "make_dataset", "make_outcome", "take_metadata",
    "take_rows",
]  # fmt: skip
