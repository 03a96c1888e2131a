"""A digest of a table's content."""

import hashlib

import numpy as np
import pandas as pd
from scipy import sparse

from nestfold.arrays import Matrix
from nestfold.data import matrix


def digest(part: Matrix) -> str:
    """A digest of shape and content, which does not depend on memory layout or a frame's index."""
    part = part.to_frame() if isinstance(part, pd.Series) else part
    running = hashlib.sha256(repr(tuple(part.shape)).encode())
    if matrix.is_frame(part):
        frame = matrix.as_pandas(part)
        running.update(repr([str(name) for name in frame.columns]).encode())
        plain = np.array([isinstance(k, np.dtype) and k.kind in "fiub" for k in frame.dtypes], bool)
        pieces = [frame.loc[:, plain].to_numpy(), frame.loc[:, ~plain].to_numpy(dtype=object)]
    elif sparse.issparse(part):
        rows = part.tocsr().sorted_indices()
        pieces = [rows.indptr.astype(np.int64), rows.indices.astype(np.int64), rows.data]
    else:
        pieces = [np.asarray(part)]
    for piece in pieces:
        if piece.dtype.kind in "OU":
            cells = piece.astype(object)
            cells[pd.isna(piece)] = None
            running.update(repr(cells.tolist()).encode())
        elif piece.size:
            running.update(piece.dtype.str.encode())
            for block in np.array_split(piece, 1 + piece.nbytes // 2**24):
                running.update(block.tobytes())
    return running.hexdigest()[:16]
