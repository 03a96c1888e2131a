"""What is kept of training rows to know them again, and how readily they coincide by chance."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nestfold.arrays import Floats
from nestfold.presets.preprocessing import text_columns
from nestfold.tables.cells.labels import unpadded

_NEGLIGIBLE = 1e-12


@dataclass(frozen=True)
class Chance:
    twins: list[float]  # how many others would equal each row, if the columns were independent
    most_values: int  # in any column that was needed to tell


def row_digests(X: pd.DataFrame) -> list[str]:
    text = list(text_columns(X))
    numbers = X.drop(columns=text).to_numpy(np.float64)
    # Single precision, so that a row is still recognised after a spreadsheet has rounded it.
    with np.errstate(over="ignore"):
        numbers = np.where(np.isnan(numbers), np.inf, numbers + 0.0).astype("<f4")
    return [
        _digest(values.tobytes() + json.dumps(labels).encode())
        for values, labels in zip(numbers, X[text].to_numpy().tolist(), strict=True)
    ]


def id_digests(ids: Iterable[object]) -> list[str]:
    return [_digest(json.dumps(unpadded(one)).encode()) for one in ids]


def _digest(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=8).hexdigest()


def chance_of(X: pd.DataFrame) -> Chance:
    gaps = X.isna().to_numpy()  # which come in blocks, so their pattern counts once
    twins, most_values = (len(X) - 1) * shares(pd.Series([row.tobytes() for row in gaps])), 0
    for (_, column), present in zip(X.items(), ~gaps.T, strict=True):
        if present.any():
            twins[present] *= shares(column[present])
        most_values = max(most_values, int(column.nunique()))
        if 2 * most_values > len(X) and twins.max() < _NEGLIGIBLE:
            break
    return Chance([float(f"{one:.2g}") for one in twins], most_values)


def shares(values: pd.Series) -> Floats:
    """For each row, the chance that another has its value."""
    codes = pd.factorize(values, use_na_sentinel=False)[0]
    counts, n = np.bincount(codes), len(values)
    lone = 1 / n
    if values.dtype.kind in "fiu" and (n_lone := (counts == 1).sum()) > n / 2:
        # Good and Turing's share for what was seen once, unless the rounding implies more.
        lone = min(lone, max(2 * (counts == 2).sum() / n_lone / n, _rounding(values.dropna())))
    return np.where(counts[codes] > 1, (counts[codes] - 1) / n, lone)


def _rounding(numbers: pd.Series) -> float:
    """How often two normal values of this spread are the same, to as many decimals as these."""
    places = (p for p in range(12) if np.allclose(numbers, numbers.round(p), rtol=2e-7, atol=0))
    spread = 2.6 * (numbers.quantile(0.75) - numbers.quantile(0.25))  # 2 sqrt(pi) sd
    return float(10.0 ** -next(places, np.inf) / spread) if spread else 1.0
