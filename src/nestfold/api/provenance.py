"""What was run, in plain facts: for the result, and for the run directory's manifest."""

import platform
import time
from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

import sklearn

import nestfold
from nestfold.api.baseline import describe_baseline
from nestfold.api.study import Study
from nestfold.arrays import Matrix
from nestfold.data import matrix
from nestfold.design.families import Family
from nestfold.design.fingerprint import Fingerprinter
from nestfold.design.identity import package_versions, short_digest
from nestfold.design.method import Method
from nestfold.design.metrics import Metric
from nestfold.design.metrics.foreign import FunctionCall, UnsignedScorer
from nestfold.design.metrics.resolve import BUILT_IN
from nestfold.design.spelling import spelled
from nestfold.design.steps import flatten
from nestfold.engine.job import libraries_of
from nestfold.record import Info, MetricInfo
from nestfold.store.ledger import column_marks
from nestfold.store.manifest import Manifest

_DISTRIBUTIONS = {
    "sklearn": "scikit-learn",
    "imblearn": "imbalanced-learn",
    "sksurv": "scikit-survival",
}
# Settings of scikit-learn's that can change a result, with their defaults.
_CONFIG = {"transform_output": "default", "assume_finite": False, "array_api_dispatch": False}


def versions(method: Method, packages: Iterable[str] = ()) -> dict[str, str]:
    names = {"sklearn", "numpy", "scipy", *libraries_of(method), *packages}
    names |= {"optuna"} if method.adaptive else set()
    found = {_DISTRIBUTIONS.get(name, name): v for name, v in package_versions(names).items()}
    python = ".".join(platform.python_version_tuple()[:2])
    return {"nestfold": nestfold.__version__, "python": python, **found}


def make_info(study: Study, extras: dict[str, dict[str, Any]]) -> Info:
    data, method, scoring = study.data, study.method, study.method.scoring
    classes, rule = data.outcome.classes.tolist(), study.settings["rule"]
    return Info(
        metric=MetricInfo.of(scoring.metric),
        aggregate=scoring.aggregate,
        per_group=bool(scoring.per_group),
        task=data.outcome.task,
        classes=classes,
        positive=classes[scoring.positive] if len(classes) == 2 else None,
        n_rows=data.n_rows,
        n_features=data.n_features,
        n_groups=None if data.group_codes is None else int(data.group_codes.max()) + 1,
        n_candidates=method.n_candidates,
        families=[_family_facts(method, name, family) for name, family in method.families.items()],
        rule=rule if isinstance(rule, str) else "custom",
        shortcuts=method.shortcuts,
        black_box=method.black_box,
        baseline=describe_baseline(data, scoring.metric),
        seed=method.seed,
        outer_seed=study.spec.seed,
        names=study.names,
        fingerprints=study.fingerprints,
        versions=versions(method),
        extras=extras,
    )


def _family_facts(method: Method, name: str, family: Family) -> dict[str, Any]:
    own = [candidate for candidate in method.examples if candidate.family_name == name]
    steps = list(flatten(family.estimator if family.calibrate else own[0].build()))
    tuned = list(dict.fromkeys(parameter for c in own for parameter in c.settings))
    return {
        "name": name,
        "steps": [type(step).__name__ for _, step in steps],
        "spelled": [
            f"a choice of {path}" if path in tuned else spelled(step, tuned, path)
            for path, step in steps
        ],
        "search": family.search,
        "candidates": len(own) * (family.trials if family.search == "optuna" else 1),
        "tuned": tuned,
        "columns": None if family.columns is None else [str(column) for column in family.columns],
        "calibrate": family.calibrate,
        "stops_early": any(candidate.steps[-1].stops_early for candidate in own),
    }


def make_manifest(study: Study, time_limit: float | None) -> Manifest:
    """Its shape is part of the run format. An entry added later must be None by default."""
    method, scoring, prints = study.method, study.method.scoring, Fingerprinter()
    rule, config = study.settings["rule"], sklearn.get_config()
    procedure = {
        "families": list(method.families),  # ties follow their order
        "candidates": {name: _family(prints, family) for name, family in method.families.items()},
        "metric": _metric(prints, scoring.metric),
        "aggregate": scoring.aggregate,
        "positive": int(scoring.positive),
        "per_group": bool(scoring.per_group),
        "inner": "its own" if method.black_box else prints.describe(method.inner.given),
        "rule": prints.describe(getattr(rule, "function", rule)),
        "shortcuts": method.shortcuts,
        "seed": method.seed,
        "sklearn_config": {k: config[k] for k, default in _CONFIG.items() if config[k] != default},
    }
    evaluation = {
        "seed": study.spec.seed,
        "also": [_metric(prints, other.metric) for other in method.also],
        "time_limit": time_limit and float(time_limit),
    }
    return {
        "started": time.time(),
        "versions": versions(method, prints.packages),
        "data": study.fingerprints | {"column types": _column_types(study.data.X)},
        "splits": {
            "description": study.outer.description,
            "outer": study.outer.digest,
            "inner": short_digest([run.inner and run.inner.digest for run in study.runs]),
        },
        "evaluation": evaluation,
        "procedure": procedure,
        "unidentified": sorted(prints.unidentified),
        "columns": " ".join(column_marks(study.data.X)),
    }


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
        compute = prints.state(type(compute), vars(compute), cloned=False)
    else:
        compute = prints.describe(compute, cloned=False)
    return {"name": metric.name, "direction": metric.direction, "computed by": compute}


def _column_types(X: Matrix) -> str | None:
    """Steps pick columns by type and code categories by order, which the values do not show."""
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
