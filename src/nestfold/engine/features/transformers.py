"""From the uses of a fitted transformer's outputs to those of its inputs."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import reduce

import numpy as np
import pandas as pd
from sklearn.base import OneToOneFeatureMixin

from nestfold.arrays import Array, Estimator
from nestfold.design import flatten, is_chain, is_skipped, library_of
from nestfold.design.private_api import input_positions
from nestfold.engine.features.uses import UntraceableError, Use, Uses, as_only, gathered, spread
from nestfold.estimators.combat import ComBat
from nestfold.estimators.confounds import RemoveConfounds

_SCALERS = ("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler", "Normalizer")
_INCREASING = (*_SCALERS, "PowerTransformer", "QuantileTransformer", "Binarizer")
_INCREASING_FUNCTIONS = (None, np.log, np.log1p, np.log2, np.log10, np.sqrt, np.cbrt, np.arcsinh)
_MIXING = """cluster cross_decomposition decomposition discriminant_analysis kernel_approximation
    manifold neighbors random_projection"""
_GAP = re.compile(r"[\W_]")
_MIXING_MODULES = tuple(f"sklearn.{module}" for module in _MIXING.split())


def known_name(step: Estimator) -> str:
    """The name of one of scikit-learn's own classes. A subclass may do anything, so it has none."""
    return type(step).__name__ if library_of(step) == "sklearn" else ""


def through_all(steps: Iterable[Estimator], uses: Uses) -> Uses:
    for step in reversed(list(steps)):
        uses = through(step, uses)
    return uses


def through(step: Estimator, uses: Uses) -> Uses:
    name = known_name(step)
    if not uses.any():
        return np.asarray(Use.UNUSED)
    unchanged = is_skipped(step) or hasattr(step, "fit_resample")
    if unchanged or name in _INCREASING or type(step) in (ComBat, RemoveConfounds):
        return uses
    if name in _RULES:
        return _RULES[name](step, uses)
    if is_chain(step):
        return through_all((part for _, part in flatten(step)), uses)
    if hasattr(step, "get_support"):
        support = step.get_support()
        return gathered(uses, np.flatnonzero(support), len(support))
    if type(step).__module__.startswith(_MIXING_MODULES):
        return np.asarray(Use.UNSIGNED)
    if isinstance(step, OneToOneFeatureMixin):
        return as_only(Use.UNSIGNED, uses)
    if hasattr(step, "get_feature_names_out"):
        return _by_names(step, uses)
    raise UntraceableError(step)


def keeps_columns(step: Estimator) -> bool:
    """Whether a foreign step, or a function, gives a column for each that it takes."""
    if known_name(step) == "FunctionTransformer":
        return (
            step.func is None
            or isinstance(step.func, np.ufunc)
            or step.feature_names_out == "one-to-one"
        )
    return not known_name(step) and isinstance(step, OneToOneFeatureMixin)


def _by_names(step: Estimator, uses: Uses) -> Uses:
    """An output comes from the input of its name, or else from those whose names it holds."""
    names = getattr(step, "feature_names_in_", None)
    if names is None and not hasattr(step, "n_features_in_"):
        raise UntraceableError(step)
    names = (
        np.array([f"x{i}" for i in range(step.n_features_in_)], object) if names is None else names
    )
    places, outputs = {name: at for at, name in enumerate(names)}, step.get_feature_names_out(names)
    inputs = np.zeros(len(names), np.uint8)
    for output in np.asarray(outputs)[spread(uses, len(outputs)) != Use.UNUSED]:
        if not (sources := [*_names_in(str(output), places)]):
            raise UntraceableError(step)
        inputs[sources] = Use.UNSIGNED
    return inputs


def _names_in(text: str, places: Mapping[str, int]) -> Iterator[int]:
    """The longest that run from one word's edge to another's."""
    edges = sorted({0, len(text), *(at for gap in _GAP.finditer(text) for at in gap.span())})
    reached = 0
    for start in edges:
        end = next((end for end in reversed(edges) if text[start:end] in places), start)
        if start >= reached and end > start:
            reached = end
            yield places[text[start:end]]


def _function(step: Estimator, uses: Uses) -> Uses:
    if step.func in _INCREASING_FUNCTIONS:
        return uses
    if keeps_columns(step):
        return as_only(Use.UNSIGNED, uses)
    if callable(step.feature_names_out):
        return _by_names(step, uses)
    raise UntraceableError(step)


def imputed_columns(step: Estimator) -> Array:
    """An imputer's outputs are these, which were not wholly missing, and then any indicators."""
    width = step.n_features_in_
    if step.keep_empty_features:
        return np.arange(width)
    if hasattr(step, "statistics_"):
        return np.flatnonzero(~pd.isna(step.statistics_))
    names = pd.Index(getattr(step, "feature_names_in_", [f"x{i}" for i in range(width)]))
    outputs = step.get_feature_names_out()
    indicated = len(step.indicator_.features_) if step.add_indicator else 0
    return np.asarray(names.get_indexer(outputs[: len(outputs) - indicated]))


def _imputer(step: Estimator, uses: Uses) -> Uses:
    width, indicated = step.n_features_in_, step.indicator_.features_ if step.add_indicator else ()
    kept = imputed_columns(step)
    values, indicators = np.split(spread(uses, len(kept) + len(indicated)), [len(kept)])
    inputs = gathered(values, kept, width)
    return inputs | _indicator(step.indicator_, indicators) if step.add_indicator else inputs


def _indicator(step: Estimator, uses: Uses) -> Uses:
    return gathered(as_only(Use.MISSINGNESS, uses), step.features_, step.n_features_in_)


def _expanded(step: Estimator, uses: Uses, counts: Array | int) -> Uses:
    """Each input became a run of outputs, so no single sign belongs to it."""
    width = step.n_features_in_
    return gathered(as_only(Use.UNSIGNED, uses), np.repeat(np.arange(width), counts), width)


def encoded_widths(step: Estimator) -> Array:
    """How many outputs each input of an encoder has."""
    if known_name(step) != "OneHotEncoder":
        several = getattr(step, "target_type_", "") == "multiclass"
        return np.full(step.n_features_in_, len(step.classes_) if several else 1)
    counts = np.array([len(categories) for categories in step.categories_])
    for column, rare in enumerate(getattr(step, "infrequent_categories_", ())):
        counts[column] -= 0 if rare is None else len(rare) - 1
    if step.drop_idx_ is not None:
        counts -= [dropped is not None for dropped in step.drop_idx_]
    return counts


def _encoder(step: Estimator, uses: Uses) -> Uses:
    return _expanded(step, uses, encoded_widths(step))


def _polynomial(step: Estimator, uses: Uses) -> Uses:
    if not uses.ndim or uses.all():  # spares building the powers, which can be many
        return np.asarray(Use.UNSIGNED)
    return as_only(Use.UNSIGNED, step.powers_[uses != Use.UNUSED].sum(axis=0))


def _branch(parent: Estimator, name: str, step: Estimator, uses: Uses) -> Uses:
    weight = (parent.transformer_weights or {}).get(name, 1)
    return through(
        step, uses if weight > 0 else as_only(Use.UNSIGNED if weight else Use.UNUSED, uses)
    )


def _by_column(step: Estimator, uses: Uses) -> Uses:
    places, width = step.output_indices_, step.n_features_in_
    uses = spread(uses, max(place.stop for place in places.values()))
    inputs = np.zeros(width, np.uint8)
    for name, part, _ in step.transformers_:
        own = uses[places[name]]
        if own.any():
            columns = np.asarray(input_positions(step, name))
            try:
                inputs |= gathered(_branch(step, name, part, own), columns, width)
            except UntraceableError:
                if len(columns) > 1:
                    raise
                inputs[columns] |= Use.UNSIGNED  # whatever it made, it made from this column
    return inputs


def _union(step: Estimator, uses: Uses) -> Uses:
    parts = {name: part for name, part in step.transformer_list if part != "drop"}
    shares = [uses] * len(parts)
    if uses.ndim:
        ends = np.cumsum([_output_width(part) for part in parts.values()])
        shares = np.split(spread(uses, ends[-1]), ends[:-1])
    branches = (_branch(step, *part, own) for part, own in zip(parts.items(), shares, strict=True))
    return np.asarray(reduce(np.bitwise_or, branches))


def _output_width(step: Estimator) -> int:
    *_, (_, last) = flatten(step)
    if known_name(last) == "FunctionTransformer":
        _function(last, np.asarray(Use.UNSIGNED))
        return int(last.n_features_in_)
    if not hasattr(last, "get_feature_names_out"):
        raise UntraceableError(last)
    return len(last.get_feature_names_out())


_RULES: dict[str, Callable[[Estimator, Uses], Uses]] = {
    "ColumnTransformer": _by_column,
    "FeatureAgglomeration": lambda step, uses: as_only(
        Use.UNSIGNED, spread(uses, step.n_clusters_)[step.labels_]
    ),
    "FeatureUnion": _union,
    "FrozenEstimator": lambda step, uses: through(step.estimator, uses),
    "FunctionTransformer": _function,
    "KBinsDiscretizer": lambda step, uses: (
        uses if step.encode == "ordinal" else _expanded(step, uses, step.n_bins_)
    ),
    "MissingIndicator": _indicator,
    **dict.fromkeys(("OneHotEncoder", "TargetEncoder"), _encoder),
    "PolynomialFeatures": _polynomial,
    **dict.fromkeys(("IterativeImputer", "KNNImputer", "SimpleImputer"), _imputer),
    "SplineTransformer": lambda step, uses: _expanded(
        step, uses, step.n_features_out_ // step.n_features_in_
    ),
}
