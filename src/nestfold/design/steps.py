"""Pipeline steps, each examined once so that fitting it many times costs nothing extra."""

import inspect
import sys
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from numbers import Real
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import RFECV, SequentialFeatureSelector, VarianceThreshold
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier, OutputCodeClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder
from sklearn.utils import Tags, get_tags

from nestfold.arrays import Estimator
from nestfold.data import CONFOUNDS, GROUPS, STRATIFY, TIME, WEIGHT, ModelKind
from nestfold.design.correction import Correction
from nestfold.design.identity import describe
from nestfold.design.own_folds import fold_settings
from nestfold.design.private_api import output_container, parameter_fault, weight_request
from nestfold.design.requests import Requests, requests_of

_SCALARS = (type(None), bool, int, float, str, np.number)
_BOOSTERS = ("lightgbm", "xgboost")
_ONLY_BY_ROUTING = (
    FixedThresholdClassifier, OneVsOneClassifier, OneVsRestClassifier, OutputCodeClassifier, RFECV,
    SequentialFeatureSelector, TunedThresholdClassifierCV,
)  # fmt: skip
_UNSUPERVISED = (
    "decomposition",
    "impute",
    "kernel_approximation",
    "pipeline",
    "preprocessing",
    "random_projection",
)
_PATIENCE = ("early_stopping_rounds", "early_stopping_round", "early_stopping", "n_iter_no_change")


def library_of(thing: Any) -> str:
    named = thing if inspect.isroutine(thing) else type(thing)
    return str(getattr(named, "__module__", "")).partition(".")[0]


def is_chain(estimator: Any) -> bool:
    """Whether this is a pipeline whose behaviour is known. A subclass may do anything."""
    resampling = getattr(sys.modules.get("imblearn.pipeline"), "Pipeline", Pipeline)
    return type(estimator) in (Pipeline, resampling)


def is_skipped(step: Any) -> bool:
    return step is None or (isinstance(step, str) and step == "passthrough")


def flatten(estimator: Estimator, name: str = "") -> Iterator[tuple[str, Estimator]]:
    """The working steps of nested pipelines, in order, under their parameter prefixes."""
    if is_chain(estimator):
        for part, step in estimator.steps:
            yield from flatten(step, f"{name}__{part}" if name else part)
    elif not is_skipped(estimator):
        yield name, estimator


@dataclass(frozen=True, eq=False)
class Step:
    name: str
    estimator: Estimator  # a private, unfitted template
    key: str  # equal for steps that would learn the same thing
    params: dict[str, Any]
    fault: str | None  # why its parameters are invalid
    unseeded: tuple[str, ...]
    parallel: tuple[str, ...]
    native: bool  # made of scikit-learn's and nestfold's own parts alone
    flat: bool  # native, with plain parameters, so a shallow copy is a clone
    may_write: bool
    reads_names: bool
    gives_frames: bool
    takes_weight: bool
    requests: Requests
    parts: tuple[Estimator, ...]  # the estimators inside it
    stops_early: bool
    # XGBoost refuses labels other than 0, 1, 2, ..., and LightGBM misreads them in watched rows.
    needs_class_numbers: bool
    frames_unread: bool = False  # set_output asks for frames, which no later step can tell
    path: str = ""  # inside the composite step `name`, the prefix of this part's parameters

    @property
    def library(self) -> str:
        return library_of(self.estimator)

    @property
    def resamples(self) -> bool:
        return hasattr(self.estimator, "fit_resample")

    @cached_property
    def ignores_outcome(self) -> bool:
        return all(map(_ignores_outcome, (self.estimator, *self.parts)))

    @cached_property
    def draws_folds(self) -> bool:
        return bool(fold_settings(self.estimator))

    @cached_property
    def takes_structure(self) -> bool:
        """Whether it draws folds from groups and time itself, as a Procedure does."""
        return {GROUPS, TIME} <= fit_arguments(self.estimator)

    def fit_wants(self, names: Collection[str]) -> dict[str, str]:
        """The arguments that `fit` gets, each with the name of its values among those at hand."""
        unasked = {WEIGHT} if self.takes_weight and not self.requests.relays else set()
        unasked |= {GROUPS, TIME} if names and self.takes_structure else set()
        wants = {name: name for name in unasked} | self.addressed(names)
        wants |= self.requests.wanted.get("fit", {})
        return {key: name for key, name in wants.items() if name in names}

    def addressed(self, names: Iterable[str]) -> dict[str, str]:
        """The arguments of `fit` among `params`: "model__batch", or for a bare model "batch"."""
        prefix = f"{self.name}__" if self.name else ""
        own = {name.removeprefix(prefix): name for name in names if name.startswith(prefix)}
        taken = fit_arguments(self.estimator) if own else frozenset()
        if "**" in taken and self.parts and not self.name:
            # A bare wrapper hands its parts anything, even values meant for another candidate.
            inside = {name for part in self.parts for name in fit_arguments(part)}
            taken = taken - {"**"} | {key for key in own if key.rpartition("__")[2] in inside}
        unnamed = {GROUPS, TIME, WEIGHT, CONFOUNDS, STRATIFY, *self.requests.names()}
        return {
            key: name for key, name in own.items() if name not in unnamed and taken & {key, "**"}
        }

    def seed(self, base: tuple[int, int], parameter: str = "") -> int:
        """A seed from the procedure's seed, the split and this step's name, and nothing else."""
        parameter = parameter and self.path + parameter
        return zlib.crc32(f"{base}|{self.name}|{parameter}".encode()) >> 1

    def fresh(self, base: tuple[int, int]) -> Estimator:
        made = _shallow_copy(self.estimator) if self.flat else clone(self.estimator, safe=False)
        return self.prepared(made, base)

    @cached_property
    def wants_frame(self) -> bool:
        """Whether it could tell a frame from one array. An encoder keeps each column's type."""
        encoders = (
            type(one) in (OneHotEncoder, OrdinalEncoder) for one in (self.estimator, *self.parts)
        )
        return self.reads_names or self.gives_frames or any(encoders)

    def varied(self, changes: Mapping[str, Any]) -> "Step | None":
        """This step with other plain values, if that needs no cloning: ten times quicker."""
        ordinary = getattr(type(self.estimator), "set_params", None) is BaseEstimator.set_params
        plain = all(k in self.params and isinstance(v, _SCALARS) for k, v in changes.items())
        if not (self.flat and ordinary and plain):
            return None
        estimator = _shallow_copy(self.estimator)
        estimator.__dict__.update(changes)
        return make_step(self.name, estimator, self.params | dict(changes))

    def prepared(self, estimator: Estimator, base: tuple[int, int]) -> Estimator:
        """Fill unset seeds, and leave parallel work to the one pool."""
        values = {name: self.seed(base, name) for name in self.unseeded}
        values |= dict.fromkeys(self.parallel, 1)
        if self.flat:
            estimator.__dict__.update(values)
        elif values:
            estimator.set_params(**values)
        return estimator


def _shallow_copy(estimator: Estimator) -> Estimator:
    made: Estimator = object.__new__(type(estimator))
    made.__dict__.update(vars(estimator))
    return made


def make_step(name: str, estimator: Estimator, params: dict[str, Any] | None = None) -> Step:
    if params is None:
        params = estimator.get_params(deep=True) if hasattr(estimator, "get_params") else {}
    others = [value for value in params.values() if not isinstance(value, _SCALARS)]
    owners = {"": estimator} | {f"{k}__": v for k, v in params.items() if hasattr(v, "fit")}
    code = [*owners.values(), *filter(inspect.isroutine, others)]
    native = all(library_of(part) in ("sklearn", "nestfold") for part in code) and not any(
        callable(value) and library_of(value) != "sklearn" and not _is_arithmetic(value)
        for value in others
    )
    frozen = isinstance(estimator, FrozenEstimator)

    def named(stem: str) -> Iterator[tuple[str, Any, Any]]:
        for key, value in params.items():
            if stem in key and not frozen and key.rpartition("__")[2].startswith(stem):
                yield key, value, owners.get(key[: key.rfind("__") + 2] if "__" in key else "")

    asked = {get_config()["transform_output"], *map(output_container, owners.values())}
    by_name = "candidates" in params or any(  # a Procedure has predictor sets
        isinstance(owner, ColumnTransformer | FunctionTransformer) for owner in owners.values()
    )
    stops_early = library_of(estimator) in _BOOSTERS and any(
        isinstance(rounds, Real) and float(rounds) > 0 for rounds in map(params.get, _PATIENCE)
    )
    # Other wrappers than the calibrator may have settings that name labels.
    reached = owners.values() if isinstance(estimator, CalibratedClassifierCV) else [estimator]
    flat = native and not frozen and all(map(_is_immutable, vars(estimator).values()))
    seeds, jobs = named("random_state"), named("n_jobs")
    return Step(
        name,
        estimator,
        key=repr((name, id(type(estimator)), describe(params if flat else estimator))),
        params={key: value for key, value in params.items() if "__" not in key},
        fault=None if frozen else parameter_fault(estimator),
        unseeded=tuple(key for key, value, owner in seeds if value is None and _takes_seed(owner)),
        parallel=tuple(key for key, value, owner in jobs if _runs_in_parallel(owner, key, value)),
        native=native and not frozen,
        flat=flat,
        may_write=not native
        or any(not value for _, value, _ in named("copy"))
        or any(value for _, value, _ in named("kw_args")),
        reads_names=not native or frozen or by_name or _names_columns(params),
        gives_frames=asked != {"default"},
        takes_weight=not frozen and takes_weight(estimator),
        requests=Requests()
        if flat and not isinstance(estimator, Correction)
        else _requests(estimator),
        parts=() if frozen else tuple(owners.values())[1:],
        stops_early=stops_early,
        needs_class_numbers=stops_early or any(library_of(one) == "xgboost" for one in reached),
    )


def _requests(estimator: Estimator) -> Requests:
    """A step that takes weights gets them unasked, even if routing would want each part asked."""
    requests = requests_of(estimator)
    if requests.wanted == {"fit": {WEIGHT: WEIGHT}} and takes_weight(estimator):
        declined = any(weight_request(part) is False for part in _wrapped(estimator))
        return requests if declined else Requests()
    return requests


def _ignores_outcome(part: Estimator) -> bool:
    """No tag tells: a filter says that it does not require y, and yet reads it."""
    home = type(part).__module__.split(".")
    unsupervised = (
        home[0] == "sklearn" and home[1] in _UNSUPERVISED and type(part) is not TargetEncoder
    )
    unsupervised |= home[0] == "chemotools" and home[1] in ("derivative", "scatter")
    unsupervised |= home[0] == "nestfold" and isinstance(part, Correction)
    return unsupervised or type(part) in (ColumnTransformer, VarianceThreshold)


def _runs_in_parallel(owner: Any, key: str, n_jobs: Any) -> bool:
    return key.endswith("n_jobs") and (
        isinstance(n_jobs, Real) or (n_jobs is None and library_of(owner) in _BOOSTERS)
    )


def _takes_seed(owner: Any) -> bool:
    """An unshuffled TargetEncoder refuses one."""
    return not (isinstance(owner, TargetEncoder) and owner.shuffle is False)


def _is_arithmetic(value: Any) -> bool:
    """Such as `np.log1p`, or an encoder's `dtype`."""
    numeric = isinstance(value, type) and value in np.ScalarType
    return numeric or (isinstance(value, np.ufunc) and getattr(np, value.__name__, None) is value)


def _is_immutable(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_immutable, value))
    return isinstance(value, _SCALARS) or inspect.isroutine(value)


def _names_columns(params: dict[str, Any]) -> bool:
    endings = ("categorical_features", "monotonic_cst", "importance_getter")
    factors = (v for k, v in params.items() if k.endswith("penalty_factor") and type(v) is dict)
    return any(isinstance(column, str) for own in factors for column in own) or any(
        key.endswith(endings) and not isinstance(v, _SCALARS) for key, v in params.items()
    )


def cross_validates(estimator: Estimator) -> bool:
    """Whether it tunes or calibrates on folds, by scikit-learn's naming convention."""
    return hasattr(estimator, "cv") and any(
        base.__name__.endswith("CV") for base in type(estimator).__mro__
    )


def fit_arguments(estimator: Estimator) -> frozenset[str]:
    """The names that `fit` takes, with "**" if it takes any."""
    return _arguments(type(estimator).fit) if hasattr(type(estimator), "fit") else frozenset()


@cache
def _arguments(function: Any) -> frozenset[str]:
    parameters = inspect.signature(function).parameters.values()
    return frozenset("**" if p.kind is p.VAR_KEYWORD else p.name for p in parameters)


def _wrapped(estimator: Estimator) -> list[Estimator]:
    parts = [
        getattr(estimator, name, None) for name in ("estimator", "regressor", "final_estimator")
    ]
    if library_of(estimator) == "sklearn":  # a vote or a stack
        parts += [part for _, part in getattr(estimator, "estimators", ())]
    return [part for part in parts if hasattr(part, "fit")]


def takes_weight(estimator: Estimator) -> bool:
    if weight_request(estimator) is False:
        return False
    arguments = fit_arguments(estimator)
    wrapped = _wrapped(estimator)
    if wrapped and "**" in arguments and "sample_weight" not in arguments:
        return all(map(takes_weight, wrapped)) and not isinstance(estimator, _ONLY_BY_ROUTING)
    return "sample_weight" in arguments


def tunes_itself(estimator: Estimator) -> bool:
    return cross_validates(estimator) and not isinstance(estimator, CalibratedClassifierCV)


def tags_of(estimator: Estimator) -> Tags:
    try:
        return get_tags(estimator)
    except AttributeError:  # it does not descend from BaseEstimator, which a Pipeline allows
        return get_tags(BaseEstimator())


def kind_of(estimator: Estimator) -> ModelKind | None:
    """What an estimator says it is. A mixin counts even where the order of bases hides its tags."""
    stated = tags_of(estimator).estimator_type
    if stated == "classifier" or isinstance(estimator, ClassifierMixin):
        return "classification"
    return "regression" if stated == "regressor" or isinstance(estimator, RegressorMixin) else None
