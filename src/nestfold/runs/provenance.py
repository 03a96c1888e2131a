"""What was run, in plain facts: for the result, and for the run directory's manifest."""

import platform
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from importlib.metadata import version
from typing import Any

import sklearn

from nestfold.arrays import Matrix
from nestfold.data import matrix
from nestfold.design import (
    Candidate,
    CheckedProcedure,
    Design,
    Family,
    Metric,
    Trait,
    flatten,
    is_chain,
    is_skipped,
    short_digest,
)
from nestfold.design.baseline import describe_baseline
from nestfold.design.covariate_checks import corrections_in
from nestfold.design.folds.chance import stands_in
from nestfold.design.folds.shared import SHARED
from nestfold.design.identity import package_versions
from nestfold.design.metrics.foreign import FunctionCall, UnsignedScorer, with_what_is_known
from nestfold.design.metrics.resolve import BUILT_IN
from nestfold.design.spelling import outline, spelled
from nestfold.engine.job import libraries_of
from nestfold.presets.forced import forced_columns
from nestfold.results import Info, MetricInfo
from nestfold.runs.corrections import refitted_steps
from nestfold.store.fingerprint import Fingerprinter
from nestfold.store.ledger import column_marks
from nestfold.store.manifest import FORMAT, FORMAT_KEY, Manifest

_DISTRIBUTIONS = {
    "sklearn": "scikit-learn",
    "imblearn": "imbalanced-learn",
    "sksurv": "scikit-survival",
}
# Settings of scikit-learn's that can change a result, with their defaults.
_CONFIG = {"transform_output": "default", "assume_finite": False, "array_api_dispatch": False}


def versions(procedure: CheckedProcedure, packages: Iterable[str] = ()) -> dict[str, str]:
    names = {"sklearn", "numpy", "scipy", *libraries_of(procedure), *packages}
    names |= {"optuna"} if procedure.adaptive else set()
    names |= {name for step in corrections_in(procedure.examples) for name in step.packages}
    found = {_DISTRIBUTIONS.get(name, name): v for name, v in package_versions(names).items()}
    if "chemotools" in names:  # which has no __version__
        found["chemotools"] = version("chemotools")
    python = ".".join(platform.python_version_tuple()[:2])
    return {**package_versions(["nestfold"]), "python": python, **found}


def make_info(design: Design, extras: dict[str, dict[str, Any]]) -> Info:
    data, procedure, scoring = design.data, design.procedure, design.procedure.scoring
    classes, rule = data.outcome.classes.tolist(), design.settings.rule
    return Info(
        metric=MetricInfo.of(scoring.metric),
        aggregate=scoring.aggregate,
        per_group=bool(scoring.per_group),
        task=data.outcome.type,
        classes=classes,
        positive=classes[scoring.positive] if len(classes) == 2 else None,
        n_rows=data.n_rows,
        n_features=data.n_features,
        n_groups=data.n_groups,
        n_candidates=procedure.n_candidates,
        families=_families(design),
        rule=rule if isinstance(rule, str) else "custom",
        shortcuts=procedure.shortcuts,
        black_box=procedure.black_box,
        baseline=describe_baseline(data, scoring.metric),
        seed=procedure.seed,
        outer_seed=design.spec.seed,
        names=design.names,
        fingerprints=design.data.fingerprints,
        versions=versions(procedure),
        extras=extras,
        also=[
            MetricInfo.of(other.metric, of_other_class=other.positive != scoring.positive)
            for other in procedure.also
        ],
        skips_undefined=scoring.skips,
        interval=design.interval,
        horizon=data.outcome.horizon,
        left_out=[list(one) for one in design.left_out],
    )


def _families(design: Design) -> list[dict[str, Any]]:
    """Several outcomes may have one procedure. It is held too, so that no other gets its id."""
    procedure, families = design.procedure, design.procedure.families.items()
    _, facts = design.data.once(
        id(procedure), lambda: (procedure, [_family_facts(design, *one) for one in families])
    )
    return facts


def _family_facts(design: Design, name: str, family: Family) -> dict[str, Any]:
    procedure, names = design.procedure, design.data.feature_names
    places: Sequence[int] = procedure.columns[name] or range(len(names))
    own = [candidate for candidate in procedure.examples if candidate.family_name == name]
    steps = list(flatten(family.estimator if family.calibrate else own[0].build()))
    tuned = list(dict.fromkeys(parameter for c in own for parameter in c.settings))
    return {
        "name": name,
        "steps": [type(step).__name__ for _, step in steps],
        "spelled": [
            f"a choice of {path}" if path in tuned else spelled(step, tuned, path)
            for path, step in steps
        ],
        "outline": _outlines(family, own, steps, tuned),
        "search": family.search,
        "candidates": len(own) * (family.trials if family.search == "optuna" else 1),
        "tuned": tuned,
        "swapped": [
            name for name in tuned if name in dict(getattr(family.estimator, "steps", [])[:-1])
        ],
        "columns": None if family.columns is None else [str(column) for column in family.columns],
        "forced": [
            column if isinstance(column, str) else names[places[column]]
            for _, step in steps[:1]
            for column in forced_columns(step)
        ],
        "calibrate": family.calibrate,
        "stops_early": any(candidate.steps[-1].stops_early for candidate in own),
    }


def _outlines(
    family: Family, own: Sequence[Candidate], steps: Sequence[tuple[str, Any]], tuned: Sequence[str]
) -> list[dict[str, Any]]:
    """A step that the grid swaps has its `choices`, of which None leaves it out."""
    found = {path: outline(step, tuned, path) for path, step in steps}
    names = [name for name, _ in family.estimator.steps] if is_chain(family.estimator) else []
    for name in (one for one in names[:-1] if one in tuned):
        values = {id(c.params[name]): c.params[name] for c in own if name in c.params}.values()
        choices = [None if is_skipped(value) else outline(value) for value in values]
        found = {k: v for k, v in found.items() if k.partition("__")[0] != name}
        found[name] = outline(None, tuned, name) | {"choices": choices}
    order = {name: place for place, name in enumerate(names)}
    return [found[path] for path in sorted(found, key=lambda k: order.get(k.partition("__")[0], 0))]


def make_manifest(design: Design, time_limit: float | None) -> Manifest:
    """Its shape is part of the run format. An entry added later must be None by default."""
    procedure, scoring, prints = design.procedure, design.procedure.scoring, Fingerprinter()
    rule, config = design.settings.rule, sklearn.get_config()
    described = {
        "families": list(procedure.families),  # ties follow their order
        "candidates": {
            name: _family(prints, family) for name, family in procedure.families.items()
        },
        "metric": _metric(prints, scoring.metric),
        "aggregate": scoring.aggregate,
        "positive": int(scoring.positive),
        "per_group": bool(scoring.per_group),
        "inner": "its own"
        if procedure.black_box
        else prints.describe(SHARED if procedure.shares_folds else procedure.inner.given),
        "rule": prints.describe(getattr(rule, "function", rule)),
        "shortcuts": procedure.shortcuts,
        "seed": procedure.seed,
        "undefined_folds": "skip" if scoring.skips else None,
        "horizon": design.data.outcome.horizon,
        "sklearn_config": {k: config[k] for k, default in _CONFIG.items() if config[k] != default},
        "steps given values or folds since 0.2.0": refitted_steps(design) or None,
    }
    evaluation = {
        "seed": design.spec.seed,
        "also": [_metric(prints, other.metric) for other in procedure.also],
        "time_limit": time_limit and float(time_limit),
    }
    if _weighs_own_censoring(design):
        evaluation["censoring"] = "from the rows judged, which corrects release 0.1.0"
    metadata = design.data.metadata
    types = {f"types of {k}": own for k, v in metadata.items() if (own := _column_types(v))}
    return {
        FORMAT_KEY: FORMAT,
        "started": time.time(),
        "versions": versions(procedure, prints.packages),
        "data": design.data.fingerprints | {"column types": _column_types(design.data.X)} | types,
        "splits": {
            "description": design.outer.description,
            "outer": design.outer.digest,
            "inner": short_digest([one.inner and one.inner.digest for one in design.splits]),
        },
        "evaluation": evaluation,
        "procedure": described,
        "unidentified": sorted(prints.unidentified),
        "columns": " ".join(column_marks(design.data.X)),
    }


def _weighs_own_censoring(design: Design) -> bool:
    """Release 0.1.0 always took the training rows', so its scores must not be mixed with these."""
    data, procedure, splits = design.data, design.procedure, list(design.outer.splits)
    main, *also = (
        Trait.WEIGHS_CENSORING in one.metric.traits for one in (procedure.scoring, *procedure.also)
    )
    if main:
        nested = *design.splits, design.all_rows
        splits += [split for one in nested for split in one.inner_splits]
    return (main or any(also)) and not all(stands_in(data, s.test, s) for s in splits)


def _family(prints: Fingerprinter, family: Family) -> dict[str, Any]:
    state = {field.name: getattr(family, field.name) for field in fields(family)}
    if family.search != "optuna" and isinstance(family.space, Mapping):
        state["space"] = dict(sorted(family.space.items()))  # as scikit-learn reads it
    return prints.state(Family, state, cloned=True)


def _metric(prints: Fingerprinter, metric: Metric) -> Any:
    if metric.name in BUILT_IN and metric.compute == BUILT_IN[metric.name].compute:
        return metric.name
    compute: Any = metric.compute
    if isinstance(compute, FunctionCall | UnsignedScorer):
        stored = {k: v for k, v in vars(compute).items() if k != "in_given_form"}
        compute = prints.state(type(compute), stored, cloned=False)
    else:
        compute = prints.describe(compute, cloned=False)
    described = {"name": metric.name, "direction": metric.direction, "computed by": compute}
    later = {"requests": metric.requests, "baseline": _unusual_baseline(metric)}
    return described | {name: fact for name, fact in later.items() if fact}


def _unusual_baseline(metric: Metric) -> str | None:
    """The baseline that the user stated, where the function alone would have given the other."""
    if not isinstance(call := metric.compute, FunctionCall):
        return None
    usual = with_what_is_known(replace(metric, traits=Trait.NONE), call.function, call.options)
    if Trait.MEDIAN_BASELINE not in metric.traits ^ usual.traits:
        return None
    return "median" if Trait.MEDIAN_BASELINE in metric.traits else "mean"


def _column_types(X: Matrix) -> str | None:
    """Steps pick columns by type and code categories by order, which the values do not show."""
    X = X.to_frame() if hasattr(X, "to_frame") else X
    if not matrix.is_frame(X):
        return None
    if matrix.is_polars(X):
        return short_digest([str(kind) for kind in X.dtypes])
    return short_digest(
        [
            (kind.categories.tolist(), kind.ordered) if hasattr(kind, "categories") else kind.kind
            for kind in X.dtypes
        ]
    )
