"""What today's intervals and tests say about each stored data set. Nothing is fitted here."""

import numpy as np
import pandas as pd
from scipy import stats

import nestfold as nf
from validation.simulate import EXTRAS, first_repeat


def readings(found):
    """A row per data set and method: its limits, whether it warned, and any p-value."""
    rows = [{"data_set": n} | row for n, one in enumerate(found) for row in _read(one)]
    return pd.DataFrame(rows).astype({"warned": bool})


def _read(one):
    result, rival = one["result"], one.get("rival")
    baseline = (rival or result).baseline
    single, repeated = first_repeat(result, baseline), result.outer.n_repeats > 1
    yield _interval("one repeat", nf.interval(single))
    if repeated:
        yield _interval("repeats", nf.interval(result))
    yield _interval("wald", nf.interval(single, "wald"))
    for method in EXTRAS:
        if method in result.table_names:
            yield _interval(method, nf.interval(result, method))
    scores = result.folds["outer_score"]
    half = stats.norm.ppf(0.975) * scores.sem()
    naive = {"low": result.estimate - half, "high": result.estimate + half}
    yield {"method": "naive", "warned": False, **naive}
    if rival:
        yield _test("compare", nf.compare(single, first_repeat(rival, baseline)))
        if rival.outer.n_repeats > 1:
            yield _test("compare with repeats", nf.compare(result, rival))
    p_value = one.get("permutation", {}).get("p_value", np.nan)
    yield {"method": "permutation", "warned": False, "p_value": p_value}


def _interval(name, found):
    return {"method": name, "low": found.low, "high": found.high, "warned": bool(found.warnings)}


def _test(name, found):
    return {"method": name, "p_value": found.p_value, "warned": bool(found.warnings)}
