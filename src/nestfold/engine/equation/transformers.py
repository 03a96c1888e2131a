"""From the terms of a fitted transformer's outputs to those of its inputs."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from nestfold.arrays import Array, Estimator, Floats
from nestfold.design import flatten, is_chain, is_skipped, library_of
from nestfold.design.correction import Correction
from nestfold.design.private_api import input_positions
from nestfold.engine.equation.terms import Levels, NoEquationError, Terms
from nestfold.engine.features.transformers import encoded_widths, imputed_columns, known_name

_BLOCK = 256  # columns that are probed at once


def through_all(steps: Iterable[Estimator], terms: Terms) -> Terms:
    for step in reversed(list(steps)):
        terms = through(step, terms)
    return terms


def through(step: Estimator, terms: Terms) -> Terms:
    if _is_identity(step) or hasattr(step, "fit_resample"):
        return terms
    if is_chain(step):
        return through_all((part for _, part in flatten(step)), terms)
    if rule := _RULES.get(known_name(step)):
        return rule(step, terms)
    if hasattr(step, "get_support"):
        support = step.get_support()
        return terms.placed(np.flatnonzero(support), len(support))
    if isinstance(step, Correction):
        raise NoEquationError(step, "corrects each row by values that are not predictors")
    if library_of(step) == "chemotools" and type(step).__name__ == "SavitzkyGolay":
        return _mixing(step, terms)
    raise NoEquationError(step)


def _is_identity(step: Estimator) -> bool:
    return is_skipped(step) or (known_name(step) == "FunctionTransformer" and step.func is None)


def _transformed(step: Estimator, rows: Array) -> Floats:
    names = getattr(step, "feature_names_in_", None)
    output = step.transform(rows if names is None else pd.DataFrame(rows, None, names, rows.dtype))
    return np.asarray(output.toarray() if sparse.issparse(output) else output, np.float64)


def _scaler(step: Estimator, terms: Terms) -> Terms:
    if getattr(step, "clip", False):
        raise NoEquationError(step, "clips its values")
    scale = 1.0 if step.scale_ is None else step.scale_
    factor = scale if known_name(step) == "MinMaxScaler" else 1 / scale
    return terms.before_scaling(step, factor, _transformed(step, np.zeros((1, len(terms))))[0])


def _mixing(step: Estimator, terms: Terms) -> Terms:
    """Each output is a weighted sum of the inputs."""
    if terms.levels:
        raise NoEquationError(step, "changes the values that are then read as categories")
    width = step.n_features_in_
    shift = _transformed(step, np.zeros((1, width)))[0]
    if known_name(step) in ("PCA", "IncrementalPCA"):  # whose inputs may be very many
        spread = np.sqrt(step.explained_variance_) if step.whiten else np.ones(1)
        slope = terms.slope / spread.clip(min=np.finfo(spread.dtype).eps) @ step.components_
    else:
        units = (np.eye(min(_BLOCK, width - at), width, at) for at in range(0, width, _BLOCK))
        slope = np.concatenate([(_transformed(step, own) - shift) @ terms.slope for own in units])
    return Terms.of(terms.constant + float(shift @ terms.slope), np.asarray(slope, np.float64))


def _imputer(step: Estimator, terms: Terms) -> Terms:
    """One that imputes from the other columns leaves an equation for complete rows alone."""
    _check_marker(step)
    kept = imputed_columns(step)
    values = replace(terms.part(slice(len(kept))), constant=terms.constant)
    if hasattr(step, "statistics_"):
        filled = np.asarray(step.statistics_, object)[kept]
        gaps = np.array([values.added_by(*one) for one in enumerate(filled)], np.float64)
    else:
        filled, used = np.full(len(kept), None), values.slope != 0
        used[list(values.levels)] = True
        gaps = np.where(used, np.nan, 0.0)
    inputs = replace(values, gap=gaps, filled=filled).placed(kept, step.n_features_in_)
    if step.add_indicator:
        inputs += _indicator(step.indicator_, terms.part(slice(len(kept), None)))
    return inputs


def _indicator(step: Estimator, terms: Terms) -> Terms:
    _check_marker(step)
    absent, present = (
        np.array([terms.added_by(column, flag) for column in range(len(terms))]) for flag in (1, 0)
    )
    own = Terms.of(terms.constant + float(present.sum()), np.zeros(len(terms)))
    return replace(own, gap=absent - present).placed(step.features_, step.n_features_in_)


def _check_marker(step: Estimator) -> None:
    if not pd.isna(step.missing_values):
        raise NoEquationError(step, f"takes {step.missing_values!r} for a missing value")


def _encoder(step: Estimator, terms: Terms) -> Terms:
    """Each level goes through the encoder itself, and so does one that it has not seen."""
    known = [own.tolist() for own in step.categories_]
    longest = max(map(len, known))
    probes = np.array([[own[row % len(own)] for own in known] for row in range(longest)], object)
    outputs, unseen = _transformed(step, probes), None
    with suppress(ValueError):
        unseen = _transformed(step, np.array([[_unlike(own) for own in known]], object))
    ends = np.cumsum(encoded_widths(step))
    levels, gaps = {}, np.zeros(len(known))
    for column, own in enumerate(map(slice, [0, *ends], ends)):
        if (part := terms.part(own)).is_constant:
            continue
        adds = dict(zip(known[column], _sums(part, outputs[:, own]), strict=False))
        other = np.nan if unseen is None else _sums(part, unseen[:, own])[0]
        missing = [adds.pop(one) for one in known[column] if pd.isna(one) and one is not None]
        if missing and None in adds:
            raise NoEquationError(step, "was fitted on both None and NaN, and tells them apart")
        gaps[column] = missing[0] if missing else other
        ordered = sorted(adds, key=_rank_as_reference(step, column))
        levels[column] = Levels({level: adds[level] for level in ordered}, other)
    return replace(Terms.of(terms.constant, np.zeros(len(known))), gap=gaps, levels=levels)


def _sums(terms: Terms, rows: Floats) -> list[float]:
    if terms.levels or np.isnan(rows).any():
        return [sum(terms.added_by(*cell) for cell in enumerate(row)) for row in rows]
    return list((rows @ terms.slope).tolist())


def _unlike(levels: list[Any]) -> Any:
    present = [level for level in levels if not pd.isna(level)]
    if any(isinstance(level, str) for level in present):
        return "?" * (1 + max(len(str(level)) for level in present))
    return 2 * max(map(abs, present), default=0) + 2


def _rank_as_reference(step: Estimator, column: int) -> Callable[[Any], int]:
    """The level that the encoder drops comes first, and the rare ones last."""
    rare = getattr(step, "infrequent_categories_", None)
    rare = set() if rare is None or rare[column] is None else set(rare[column].tolist())
    places = getattr(step, "drop_idx_", None)
    dropped = [] if places is None or places[column] is None else [places[column]]
    first = step.categories_[column][dropped].tolist()
    return lambda level: (level in rare) - 2 * (level in first)


def _branch(parent: Estimator, name: str, step: Estimator, terms: Terms) -> Terms:
    if (weight := (parent.transformer_weights or {}).get(name)) is not None:
        terms = terms.before_scaling(parent, weight, 0.0)
    return through(step, terms)


def _by_column(step: Estimator, terms: Terms) -> Terms:
    inputs = Terms.of(terms.constant, np.zeros(step.n_features_in_))
    for name, part, _ in step.transformers_:
        if not (own := terms.part(step.output_indices_[name])).is_constant:
            columns = np.asarray(input_positions(step, name))
            inputs += _branch(step, name, part, own).placed(columns, len(inputs))
    return inputs


def _union(step: Estimator, terms: Terms) -> Terms:
    start, branches = 0, []
    for name, part in step.transformer_list:
        if part != "drop":
            stop = start + _output_width(part, step)
            branches.append(_branch(step, name, part, terms.part(slice(start, stop))))
            start = stop
    return sum(branches[1:], branches[0]).scaled(1, terms.constant)


def _output_width(step: Estimator, parent: Estimator) -> int:
    last = next((one for _, one in reversed([*flatten(step)]) if not _is_identity(one)), None)
    if last is None:
        parts = (one for _, own in parent.transformer_list for _, one in [*flatten(own)][:1])
        return int(next(one.n_features_in_ for one in parts if hasattr(one, "n_features_in_")))
    if not hasattr(last, "get_feature_names_out"):
        raise NoEquationError(last)
    return len(last.get_feature_names_out())


_MIXING = """PCA IncrementalPCA TruncatedSVD FactorAnalysis FastICA LinearDiscriminantAnalysis
    GaussianRandomProjection SparseRandomProjection PLSSVD"""
_RULES: dict[str, Callable[[Estimator, Terms], Terms]] = {
    "ColumnTransformer": _by_column,
    "FeatureUnion": _union,
    "FrozenEstimator": lambda step, terms: through(step.estimator, terms),
    "MissingIndicator": _indicator,
    **dict.fromkeys(("IterativeImputer", "KNNImputer", "SimpleImputer"), _imputer),
    **dict.fromkeys(("OneHotEncoder", "OrdinalEncoder", "TargetEncoder"), _encoder),
    **dict.fromkeys(("MaxAbsScaler", "MinMaxScaler", "RobustScaler", "StandardScaler"), _scaler),
    **dict.fromkeys(_MIXING.split(), _mixing),
}
