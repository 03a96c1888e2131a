"""A Record as one archive."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nestfold.arrays import Array, Positions
from nestfold.design import Folds, Split, resolve_metric
from nestfold.errors import NestfoldError
from nestfold.results import Info, MetricInfo, Record, SpeedUp
from nestfold.store.archive import pack, unpack

_MANY_SPLITS = 100  # fewer are simply listed


def pack_record(record: Record) -> bytes:
    arrays: dict[str, Array] = {}
    facts = {
        "info": asdict(record.info),
        "outer": _pack_folds(record.outer, "outer", arrays),
        "inner": record.inner and _pack_folds(record.inner, "inner", arrays),
        "tables": {one: _pack_table(record.table(one), one, arrays) for one in record.table_names},
    }
    return pack(facts, arrays)


def read_record(path: Path) -> Record:
    facts, arrays = unpack(path)
    tables = {name: _read_table(columns, name, arrays) for name, columns in facts["tables"].items()}
    info = facts["info"]
    if "also" not in info:
        info = _with_standard_metrics(info, tables["metrics"])
    main, *also = (_build(MetricInfo, one) for one in (info["metric"], *info["also"]))
    info |= {"metric": main, "also": also, "ledger": tuple(info["ledger"])}
    info["speed_up"] = info.get("speed_up") and _build(SpeedUp, info["speed_up"])
    inner = facts["inner"] and _read_folds(facts["inner"], "inner", arrays)
    return Record(_build(Info, info), _read_folds(facts["outer"], "outer", arrays), inner, tables)


def _with_standard_metrics(info: dict[str, Any], metrics: pd.DataFrame) -> dict[str, Any]:
    """Release 0.1.0 did not store which metric each was. A standard one matches in every fact."""

    def completed(stored: dict[str, Any]) -> dict[str, Any]:
        with suppress(NestfoldError):
            known = asdict(MetricInfo.of(resolve_metric(stored["name"], info["task"])))
            if all(known.get(fact, value) == value for fact, value in stored.items()):
                return known
        return {"low": -np.inf, "high": np.inf, "per_row": False} | stored

    further = metrics.rename(columns={"metric": "name"})[["name", "label", "direction", "units"]]
    main, *also = map(completed, [info["metric"], *further[1:].to_dict("records")])
    return info | {"metric": main, "also": also}


def _build(kind: Any, stored: dict[str, Any]) -> Any:
    """A later release may add facts within this format."""
    known = {field.name for field in fields(kind)}
    return kind(**{name: value for name, value in stored.items() if name in known})


def _pack_table(table: pd.DataFrame, name: str, arrays: dict[str, Array]) -> list[dict[str, Any]]:
    return [
        {"name": title, **_pack_column(column, f"{name}/{title}", arrays)}
        for title, column in table.items()
    ]


def _pack_column(column: pd.Series, key: str, arrays: dict[str, Array]) -> dict[str, Any]:
    """Numbers, dates and bytes are arrays. The rest is a list of values, and positions in it."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufmM":
        arrays[key] = column.to_numpy()
        return {}
    if isinstance(column.dtype, pd.CategoricalDtype):
        arrays[key] = column.cat.codes.to_numpy()
        return {"categories": column.cat.categories.tolist(), "ordered": bool(column.cat.ordered)}
    if pd.api.types.infer_dtype(column) == "bytes":
        arrays[key] = np.frombuffer(b"".join(column), np.uint8)
        return {"lengths": [len(value) for value in column]}
    if pd.api.types.infer_dtype(column) == "string" and column.notna().all():
        positions, values = pd.factorize(column)
    else:  # factorize would merge 1, 1.0 and True
        positions, values = np.arange(len(column)), column
    arrays[key] = positions.astype(np.int32)
    listed = [None if value is pd.NA else value for value in values.tolist()]
    return {"values": listed, "type": str(column.dtype)}


def _read_table(columns: list[dict[str, Any]], name: str, arrays: dict[str, Array]) -> pd.DataFrame:
    return pd.DataFrame(
        {entry["name"]: _read_column(entry, arrays[f"{name}/{entry['name']}"]) for entry in columns}
    )


def _read_column(entry: dict[str, Any], stored: Array) -> Any:
    if "categories" in entry:
        return pd.Categorical.from_codes(stored, entry["categories"], entry["ordered"])
    if "lengths" in entry:
        return [part.tobytes() for part in np.split(stored, np.cumsum(entry["lengths"])[:-1])]
    if "values" in entry:
        values = pd.Series(entry["values"], dtype=entry["type"])
        return values.take(stored).reset_index(drop=True)
    return stored


def _pack_folds(folds: Folds, name: str, arrays: dict[str, Array]) -> dict[str, Any]:
    splits = folds.splits
    pool = _one_pool(splits)
    pools = [split.train.astype(np.int32) for split in splits] if pool is None else [pool]
    arrays[f"{name}:test"] = np.concatenate([split.test for split in splits])
    arrays[f"{name}:train"] = np.concatenate(pools, dtype=np.int32)
    return {
        "scheme": folds.scheme,
        "description": folds.description,
        "stratified": folds.stratified,
        "one_pool": pool is not None,
        "by_chance": all(split.by_chance for split in splits),
        "splits": [
            [s.repeat, s.fold, s.n_test, s.n_train if pool is None else len(pool)] for s in splits
        ],
    }


def _one_pool(splits: Sequence[Split]) -> Positions | None:
    """The rows of which each split trains on all that it does not test, if there are such."""
    if splits[0].pool_holds_test:
        return splits[0].pool
    if len(splits) < _MANY_SPLITS:
        return None
    pool = np.union1d(splits[0].train, splits[0].test)
    same = (np.array_equal(split.train, pool[~np.isin(pool, split.test)]) for split in splits)
    return pool if all(same) else None


def _read_folds(facts: dict[str, Any], name: str, arrays: dict[str, Array]) -> Folds:
    repeats, numbers, test_sizes, pool_sizes = zip(*facts["splits"], strict=True)
    tests = np.split(arrays[f"{name}:test"], np.cumsum(test_sizes)[:-1])
    train, shared = arrays[f"{name}:train"].astype(np.intp), facts["one_pool"]
    pools = [train] * len(tests) if shared else np.split(train, np.cumsum(pool_sizes)[:-1])
    flags = ([flag] * len(tests) for flag in (shared, facts.get("by_chance", True)))
    splits = tuple(map(Split, repeats, numbers, tests, pools, *flags))
    return Folds(splits, facts["scheme"], facts["description"], facts["stratified"])
