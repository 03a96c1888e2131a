"""The per-row values that a step, a scorer or a splitter requests by scikit-learn's routing."""

import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

from sklearn import config_context
from sklearn.base import TransformerMixin
from sklearn.utils.metadata_routing import WARN, MetadataRouter, get_routing_for_object

from nestfold.arrays import Estimator, Matrix
from nestfold.data import BATCH, CONFOUNDS, GROUPS, TIME, WEIGHT, Metadata, copy_of
from nestfold.errors import InPython, Message, NestfoldError, Option, listing

FITTING = ("fit", "fit_resample")
APPLYING = ("transform", "predict", "predict_proba", "decision_function")


@dataclass(frozen=True)
class Requests:
    """For each method, the arguments that it wants, with the name of the values for each."""

    wanted: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    relays: bool = False  # it hands them on to its parts, which it does only with routing on

    def __bool__(self) -> bool:
        return bool(self.wanted)

    def names(self, methods: Iterable[str] = (*FITTING, *APPLYING)) -> set[str]:
        return {name for method in methods for name in self.wanted.get(method, {}).values()}

    def arguments(self, metadata: Metadata, *methods: str) -> dict[str, Any]:
        """Copies, since foreign code may write to them. Only weights may be absent."""
        wanted = (pair for method in methods for pair in self.wanted.get(method, {}).items())
        return {key: copy_of(metadata[name]) for key, name in wanted if name in metadata}

    def call(self, fitted: Estimator, method: str, X: Matrix, metadata: Metadata) -> Any:
        with self.routing():
            return getattr(fitted, method)(X, **self.arguments(metadata, method))

    def routing(self) -> AbstractContextManager[Any]:
        return config_context(enable_metadata_routing=True) if self.relays else nullcontext()


def requests_of(consumer: Any, methods: Iterable[str] = (*FITTING, *APPLYING)) -> Requests:
    try:
        routing = get_routing_for_object(consumer)
    except Exception:  # it supports no routing, or its settings are invalid, as its fit will say
        return Requests()
    wanted = {method: own for method in methods if (own := _wanted(routing, method))}
    return Requests(wanted, bool(wanted) and isinstance(routing, MetadataRouter))


def _wanted(routing: Any, method: str) -> dict[str, str]:
    if isinstance(routing, MetadataRouter):
        return {
            name: name
            for _, route in routing
            for caller, callee in route.mapping
            if caller == method
            for name in _wanted(route.router, callee).values()
            if (callee, name) != ("split", GROUPS)  # nestfold draws those folds itself
        }
    stated = getattr(getattr(routing, method, None), "requests", {})
    return {key: key if to is True else to for key, to in stated.items() if to and to != WARN}


def parameters_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function).parameters
    except (TypeError, ValueError):  # some compiled functions have no signature
        return {}


def forgets_transform_requests(estimator: Estimator) -> bool:
    """Whether it has scikit-learn's own fit_transform, which passes values to `fit` alone."""
    own = getattr(type(estimator), "fit_transform", None)
    return own is not None and inspect.unwrap(own) is inspect.unwrap(TransformerMixin.fit_transform)


def refuse_unmet(
    names: Iterable[str],
    given: Collection[str],
    requester: str,
    arguments: Collection[str] = (GROUPS, TIME),
) -> None:
    """`arguments` are not passed in params. No weights are equal weights, so they never lack."""
    if unmet := sorted(set(names) - {*given, WEIGHT}):
        way: Message = Option(name := unmet[0])
        if name not in (*arguments, CONFOUNDS):
            way = InPython(f"params={{{name!r}: values}}", way if name == BATCH else "it in Python")
        raise NestfoldError(
            f"{requester} requests {listing(unmet)}, which was not given.", ("Pass ", way, ".")
        )
