"""Counts the procedures that neighbouring run directories evaluated on the same data."""

from pathlib import Path

import numpy as np

from nestfold.arrays import Array, Matrix
from nestfold.data import matrix
from nestfold.errors import NestfoldError
from nestfold.store.manifest import MANIFEST, Manifest, read_manifest

RESULT = "result.npz"
_MOST_COLUMNS = 50_000


def column_marks(X: Matrix) -> list[str]:
    """A short checksum of each numeric column, to know the data again when some are dropped."""
    if matrix.is_frame(X):
        X = matrix.as_pandas(X).select_dtypes("number").to_numpy(dtype=float, na_value=np.nan)
    if not isinstance(X, np.ndarray) or X.ndim != 2 or X.dtype.kind not in "fiu":
        return []
    sample: Array = X[:: 1 + len(X) // 500, :_MOST_COLUMNS].astype(np.float64)
    sample = sample[:, (sample != sample[0]).any(axis=0)]
    bits = np.ascontiguousarray(np.nan_to_num(sample)).view(np.uint64)
    mixers = np.random.RandomState(0).randint(2**62, size=len(bits), dtype=np.uint64) * 2 + 1
    sums = ((bits ^ (bits >> 32)) * mixers[:, None]).sum(axis=0) >> 32
    return [f"{mark:08x}" for mark in np.unique(sums)]


def place_in_ledger(folder: Path, own: Manifest) -> tuple[int, int]:
    """This run's procedure is number [0], by date, of [1]."""
    folder = folder.resolve()
    runs = [own]
    for path in folder.parent.glob(f"*/{MANIFEST}"):
        try:
            if path.parent != folder and (path.parent / RESULT).exists():
                other = read_manifest(path.parent)
                runs += [other] if _same_data(own, other) else []
        except (KeyError, NestfoldError, OSError):
            continue  # someone else's folder, or one that this release cannot read
    runs.sort(key=lambda run: run["started"])
    procedures = list(dict.fromkeys(map(_procedure, runs)))
    return procedures.index(_procedure(own)) + 1, len(procedures)


def _procedure(run: Manifest) -> str:
    """A run on other columns is another procedure. One with other folds or seeds is not."""
    same_anyway = ("seed", "shortcuts")
    parts = {k: v for k, v in run["procedure"].items() if k not in same_anyway and v is not None}
    # What cannot be fingerprinted may differ, so each such run counts.
    return repr((parts, sorted(run["data"].items()), run["unidentified"] and run["started"]))


def _same_data(one: Manifest, other: Manifest) -> bool:
    if one["data"]["y"] != other["data"]["y"]:
        return False
    ours, theirs = set(one["columns"].split()), set(other["columns"].split())
    overlap = len(ours & theirs) > min(len(ours), len(theirs)) / 2
    return bool(one["data"]["X"] == other["data"]["X"] or overlap)
