"""What was run, in plain facts: for the result, and for the run directory's manifest."""

import platform
import sys
import time
from typing import Any

import nestfold
from nestfold.api.baseline import describe_baseline
from nestfold.api.study import Study
from nestfold.design.families import Family
from nestfold.design.identity import describe, opaque_parts, short_digest
from nestfold.design.method import Method
from nestfold.design.metrics import Metric
from nestfold.design.metrics.foreign import FunctionCall, UnsignedScorer
from nestfold.design.metrics.resolve import BUILT_IN
from nestfold.design.steps import flatten
from nestfold.record import Info, MetricInfo
from nestfold.store.ledger import column_marks
from nestfold.store.manifest import Manifest

_DISTRIBUTIONS = {
    "sklearn": "scikit-learn",
    "imblearn": "imbalanced-learn",
    "sksurv": "scikit-survival",
}


def versions(method: Method) -> dict[str, str]:
    modules = {
        "sklearn",
        "numpy",
        "scipy",
        *(step.library for c in method.examples for step in c.steps),
    }
    modules |= {"optuna"} if method.adaptive else set()
    found = {
        _DISTRIBUTIONS.get(name, name): str(version)
        for name in sorted(modules - {"__main__"})
        if (version := getattr(sys.modules.get(name), "__version__", None))
    }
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
    return {
        "name": name,
        "steps": [
            type(step).__name__
            for _, step in flatten(own[0].build() if not family.calibrate else family.estimator)
        ],
        "search": family.search,
        "candidates": len(own) * (family.trials if family.search == "optuna" else 1),
        "tuned": list(dict.fromkeys(parameter for c in own for parameter in c.settings)),
        "columns": None if family.columns is None else [str(column) for column in family.columns],
        "calibrate": family.calibrate,
        "stops_early": any(candidate.steps[-1].stops_early for candidate in own),
    }


def make_manifest(study: Study, time_limit: float | None) -> Manifest:
    """Its shape is part of the run format, so it lists fields by name."""
    method, scoring = study.method, study.method.scoring
    procedure = {
        "candidates": {name: _describe_family(family) for name, family in method.families.items()},
        "metric": _describe_metric(scoring.metric),
        "aggregate": scoring.aggregate,
        "positive": scoring.positive,
        "per_group": bool(scoring.per_group),
        "inner": "its own" if method.black_box else describe(method.inner.given),
        "rule": describe(getattr(study.settings["rule"], "function", study.settings["rule"])),
        "shortcuts": method.shortcuts,
        "seed": method.seed,
    }
    evaluation = {
        "outer": study.outer.description,
        "seed": study.spec.seed,
        "also": [_describe_metric(other.metric) for other in method.also],
        "time_limit": time_limit,
    }
    return {
        "started": time.time(),
        "versions": versions(method),
        "data": study.fingerprints,
        "splits": [
            study.outer.digest,
            short_digest([run.inner and run.inner.digest for run in study.runs]),
        ],
        "evaluation": evaluation,
        "procedure": procedure,
        "unidentified": sorted(set(opaque_parts([procedure, evaluation]))),
        "columns": " ".join(column_marks(study.data.X)),
    }


def _describe_family(family: Family) -> dict[str, Any]:
    fields = (
        "estimator",
        "space",
        "columns",
        "simpler",
        "thresholds",
        "calibrate",
        "search",
        "trials",
        "seed",
    )
    return {name: describe(getattr(family, name)) for name in fields}


def _describe_metric(metric: Metric) -> Any:
    if metric.name in BUILT_IN and metric.compute == BUILT_IN[metric.name].compute:
        return metric.name
    compute: Any = metric.compute
    if isinstance(compute, FunctionCall | UnsignedScorer):
        compute = vars(compute)
    return {"name": metric.name, "direction": metric.direction, "computed by": describe(compute)}
