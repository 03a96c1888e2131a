"""One data set's intervals, through the public functions, each beside its true figure."""

import warnings
import zlib
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

import nestfold as nf
from validation.coverage import populations
from validation.coverage.settings import LOGISTIC
from validation.coverage.truth import THRESHOLD, true_figure

FRESH_ROWS = 3_000
_STRIDE, _MOST_REFUSALS = 1_000_000, 20


def simulate(setting, number):
    """A data set that nestfold refuses, such as one with too few cases, is drawn again."""
    for seed in range(number, _MOST_REFUSALS * _STRIDE, _STRIDE):
        with suppress(nf.NestfoldError), warnings.catch_warnings(action="ignore"):
            random = np.random.default_rng([zlib.crc32(setting.name.encode()), seed])
            return list(
                (_centres if isinstance(setting, Centres) else _cells)(setting, random, seed)
            )
    raise SystemExit(f"{setting.name}: {_MOST_REFUSALS} data sets in a row were refused")


def _cells(setting, random, seed):
    sample, fresh = setting.draw(random, setting.n), setting.draw(random, FRESH_ROWS)
    (ours, rival), names = setting.procedures(seed), setting.metrics.split()
    # Not an outer training set: those are stratified, but rows and groups are in random order.
    units = np.arange(setting.n) if sample.groups is None else sample.groups
    training = sample.take(units < (units.max() if setting.outer else 0.8 * (units.max() + 1)))
    for one in filter(None, (ours, rival if setting.rival == "fewer" else None)):
        one.fit(training.X, training.y, groups=training.groups, sample_weight=training.weight)
    truths = {
        name: true_figure(name, ours, fresh, training) for name in names + setting.figures.split()
    }
    subgroup = {
        n: true_figure(n, ours, fresh.take(fresh.minority), training)
        for n in setting.subgroup.split()
    }
    leads = dict.fromkeys(names if rival else (), 0.0)
    for name in names if setting.rival == "fewer" else ():
        lead = truths[name] - true_figure(name, rival, fresh, training)
        leads[name] = -lead if "loss" in name or "error" in name else lead
    for repeats in (1,) if setting.outer else (1, 5):
        result = nf.evaluate(
            ours, sample.X, sample.y, groups=sample.groups, sample_weight=sample.weight,
            outer=setting.outer, repeats=repeats, seed=seed, also=names[1:], progress=False,
            against={"rival": rival} if rival else None,
            by={"minority": sample.minority} if subgroup else None,
            risk_thresholds=[THRESHOLD] if "sensitivity" in truths else (),
        )  # fmt: skip
        for cell in _read(result, truths, subgroup, leads):
            yield cell | {
                "repeats": repeats,
                "is_null": setting.rival != "fewer" and cell["kind"] == "difference",
            }


def _read(result, truths, subgroup, leads):
    stated = result.table("risk_thresholds") if "sensitivity" in truths else None
    for name, truth in truths.items():
        if stated is not None and name in set(stated["metric"]):
            yield _from_table("figure", name, truth, stated)
            continue
        found = nf.interval(result, "jackknife", name)
        cell = {"kind": "figure", "figure": name, "truth": truth, "warned": bool(found.warnings)}
        if name in set(result.metrics["metric"]):
            usual = nf.interval(result, "corrected_t", name)
            cell |= {"t_low": usual.low, "t_high": usual.high}
        yield cell | {"low": found.low, "high": found.high}
    for name, truth in subgroup.items():
        yield _from_table("subgroup", name, truth, result.table("subgroups").query("level == True"))
    for name, truth in leads.items():
        yield _from_table("difference", name, truth, result.table("comparators"))


def _from_table(kind, name, truth, table, limits=("low", "high")):
    row = table[table["metric"] == name].iloc[0]
    cell = {"kind": kind, "figure": name, "truth": truth, "warned": bool(row.get("warning"))}
    return cell | {"low": row[limits[0]], "high": row[limits[1]], "p_value": row.get("p_value")}


@dataclass(frozen=True)
class Centres:
    n_centres: int
    size: int
    count: int = 200

    @property
    def name(self):
        return f"{self.n_centres} centres"

    @property
    def n(self):
        return self.n_centres * self.size


CENTRES = Centres(5, 120), Centres(10, 60)


def _centres(setting, random, seed):
    traits = [populations.centre_traits(random) for _ in range(setting.n_centres + 6)]
    parts = [populations.centre(random, setting.size, own) for own in traits[: setting.n_centres]]
    X, y = (np.concatenate([getattr(one, name) for one in parts]) for name in "Xy")
    groups = np.arange(setting.n) // setting.size
    procedure = nf.Procedure(LOGISTIC, metric="roc_auc", inner=3, seed=seed)
    result = nf.evaluate(procedure, X, y, groups=groups, outer="loo", progress=False)
    procedure.fit(X[groups > 0], y[groups > 0], groups=groups[groups > 0])
    first, *new = (populations.centre(random, FRESH_ROWS, traits[at]) for at in (0, *range(-6, 0)))
    own, pooled = result.table("centres").query("centre == 0"), result.table("centres_pooled")
    for name in ("roc_auc", "calibration_slope", "observed_expected"):
        elsewhere = [true_figure(name, procedure, one, None) for one in new]
        cells = (
            _from_table("one centre", name, true_figure(name, procedure, first, None), own),
            _from_table("average centre", name, np.median(elsewhere), pooled.assign(warning="")),
            _from_table("new centre", name, elsewhere[0], pooled, ("new_low", "new_high")),
        )
        yield from (cell | {"repeats": 1, "is_null": False} for cell in cells)
