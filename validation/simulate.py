"""Everything that is fitted for one simulated data set. Intervals are read from it later."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

import nestfold as nf
from validation.settings import INTERVALS, PERMUTATION, RIVAL

PERMUTATIONS = 19  # a p-value of 0.05 or less then has probability 5% at most
EXTRAS = {
    "bates": {"repeats": 2},
    "conservative_z": {"halvings": 5, "splits": 3},
    "bbc": {"bootstraps": 200},
}
WITH_EXTRAS = 100  # the first data sets of a setting that asks for them
_KEPT = ("metrics", "folds", "predictions", "rows", *EXTRAS)
_STRIDE, _MOST_REFUSALS = 1_000_000, 20


def simulate(setting, number):
    """A data set that nestfold refuses, such as one with too few cases, is drawn again."""
    for refused in range(_MOST_REFUSALS):
        with suppress(nf.NestfoldError):
            return _simulate(setting, number + refused * _STRIDE) | {"refused": refused}
    raise SystemExit(f"{setting.name}: {_MOST_REFUSALS} data sets in a row were refused")


def _simulate(setting, seed):
    X, y, groups = setting.draw(seed)
    ours, rival = (setting.procedure(block, seed) for block in (0, 1))
    given = {"groups": groups, "seed": seed, "progress": False}
    folds = given | {"outer": "loo" if setting.leave_one_out else 5}
    extras = _extras(setting) if seed % _STRIDE < WITH_EXTRAS else {}
    result = nf.evaluate(ours, X, y, repeats=setting.repeats, extras=extras, **folds)
    found = {"result": _slim(result)}
    if not setting.leave_one_out:
        repeats = setting.repeats if RIVAL in setting.costly else 1
        found["rival"] = _slim(nf.evaluate(rival, X, y, repeats=repeats, **folds))
    if PERMUTATION in setting.costly:
        test = nf.permutation_test(ours, X, y, outer=3, n_permutations=PERMUTATIONS, **given)
        found["permutation"] = test.result.table("permutation_test").iloc[0].to_dict()
    ours.fit(X, y, groups=groups)
    found["flat"] = ours.inner_scores_.query("selected")["score"].item()
    found["final_truth"] = setting.truth(ours.estimator_)
    # Not an outer training set: those are stratified, but rows and groups are in random order.
    units = np.arange(len(y)) if groups is None else groups
    rows = units < (units.max() if setting.leave_one_out else 0.8 * (units.max() + 1))
    ours.fit(X[rows], y[rows], groups=None if groups is None else groups[rows])
    return found | {"fold_truth": setting.truth(ours.estimator_)}


def _extras(setting):
    if INTERVALS not in setting.costly:
        return {}
    has_bates = setting.metric != "roc_auc" and not setting.groups
    return {name: options for name, options in EXTRAS.items() if name != "bates" or has_bates}


def _slim(result):
    tables = {name: result.table(name) for name in _KEPT if name in result.table_names}
    return replace(result, inner=None, _tables=tables)


def first_repeat(result, baseline):
    """What `evaluate` gives with one repeat, whose folds are the first of any more.

    The baseline of one repeat is not kept, and must be given.
    """
    if result.outer.n_repeats == 1:
        return result
    tables = {"folds": result.folds, "predictions": result.predictions}
    tables = {name: table[table["repeat"] == 0] for name, table in tables.items()}
    folds, metrics = tables["folds"], result.metrics
    weights = folds["n_test"] if result.info.aggregate == "pooled" else None
    metrics["baseline"] = baseline
    metrics["estimate"] = np.average(folds["outer_score"], weights=weights)
    outer = replace(result.outer, splits=result.outer.splits[: len(folds)])
    tables |= {"metrics": metrics, "rows": result.table("rows")}
    return replace(result, outer=outer, _tables=tables)
