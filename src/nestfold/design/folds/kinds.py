"""What a splitter's type tells of its splits. Its name tells nothing."""

from typing import Any

from sklearn import model_selection as ms

from nestfold.data import GROUPS
from nestfold.design.requests import requests_of

K_FOLDS = ms.KFold, ms.StratifiedKFold, ms.GroupKFold, ms.StratifiedGroupKFold
REPEATED = ms.RepeatedKFold, ms.RepeatedStratifiedKFold
SUBSAMPLES = ms.ShuffleSplit, ms.StratifiedShuffleSplit, ms.GroupShuffleSplit
STRATIFIED = (
    ms.StratifiedKFold,
    ms.StratifiedGroupKFold,
    ms.RepeatedStratifiedKFold,
    ms.StratifiedShuffleSplit,
)


def splits_as(given: Any, *kinds: type) -> bool:
    """Whether it is one of these splitters, or a subclass that leaves the splitting alone."""
    lineage = type(given).__mro__
    return any(
        not any(_splits(own) for own in lineage[: lineage.index(kind)])
        for kind in kinds
        if kind in lineage
    )


def _splits(own: type) -> bool:
    """Whether a class has methods of its own, any of which may be a step in splitting."""
    return any(callable(part) and not name.endswith("__") for name, part in vars(own).items())


def leaves_one_out(given: Any, *, grouped: bool) -> bool:
    """Whether it leaves out each row, or each of the data's groups and not of other labels."""
    kind = ms.LeaveOneGroupOut if grouped else ms.LeaveOneOut
    return splits_as(given, kind) and requests_of(given, ["split"]).names(["split"]) <= {GROUPS}
