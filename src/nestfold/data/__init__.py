"""The user's data, checked once and addressed by position from then on."""

from nestfold.data.dataset import Dataset, make_dataset
from nestfold.data.outcome import Kind, Outcome, Task

__all__ = ["Dataset", "Kind", "Outcome", "Task", "make_dataset"]
