"""One procedure, evaluated for each of several outcomes."""

import inspect
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import PredefinedSplit

from nestfold.analyses.several.results import Results
from nestfold.api.evaluation import PER_ROW, Call, evaluate
from nestfold.api.result import Result, as_result, load
from nestfold.arrays import Array, Matrix, Positions
from nestfold.data import gather, is_survival, matrix
from nestfold.data.metadata import check_pairing
from nestfold.design import Design
from nestfold.design.whole import for_outcome
from nestfold.errors import NestfoldError, listing, suggest
from nestfold.paths import expanded
from nestfold.runs.several import Asked, carry_out_each
from nestfold.store.outcomes import outcome_folders
from nestfold.tables.table import NO_OUTCOME


def evaluate_each(procedure: Any, X: Matrix, Y: Any, **options: Any) -> Results[Result]:
    """Select and evaluate for each of several outcomes, doing once the work that reads only X.

    Each result is what `evaluate` gives on the rows that have that outcome. Outcomes with the same
    rows have the same folds, unless those are stratified by classes or events.

    Parameters
    ----------
    procedure, X
        As for `evaluate`. X must hold none of the outcomes.
    Y : frame, two-dimensional array, or dict of arrays
        A column for each outcome, with NaN or None where a row lacks it.
    **options
        Those of `evaluate`. `run_dir` gets a run directory for each outcome, and `load_each`
        reads them.

    Returns
    -------
    Results
        A `Result` for each outcome by name. It has `table`, and `write_report` takes it.

    Examples
    --------
    >>> from sklearn.datasets import load_linnerud
    >>> from sklearn.linear_model import Ridge
    >>> X, Y = load_linnerud(return_X_y=True, as_frame=True)
    >>> evaluate_each(Ridge(), X, Y, metric="mae").table["outcome"].tolist()
    ['Weight', 'Waist', 'Pulse']
    """
    known = inspect.signature(evaluate).parameters
    defaults = {name: one.default for name, one in known.items() if one.kind is one.KEYWORD_ONLY}
    for name in options.keys() - defaults.keys():
        raise TypeError(f"evaluate_each has no argument {name!r}. {suggest(name, defaults)}")
    X, options, outcomes = matrix.as_matrix(X), defaults | options, _columns(Y)
    given = gather(options["params"], **{name: options[name] for name in PER_ROW})
    check_pairing(X, X.shape[0], list(given.items()))
    asked: dict[str, Asked] = {}
    firsts: dict[bytes, tuple[Call, Design]] = {}
    for name, y in outcomes.items():
        try:
            check_pairing(X, X.shape[0], [("y", y)])
            rows = np.flatnonzero(_is_known(y))
            y = y if len(rows) == len(y) else _known_part(y, rows)
            call, first = firsts.get(rows.tobytes(), (None, None))
            call = replace(call, y=y) if call else _call_on(rows, procedure, X, y, options)
            design = (first and for_outcome(first, y)) or _design(call, X, rows)
            firsts.setdefault(rows.tobytes(), (call, design))
            asked[name] = call.asked(replace(design, names=design.names | {"target": name}))
        except NestfoldError as error:
            raise NestfoldError((f"The outcome {name!r}: ", error.message)) from error
    _refuse_as_predictors(outcomes, X, design)
    records = carry_out_each(asked, Call(procedure, X, Y, options).resources)
    return Results({name: as_result(record) for name, record in records.items()})


def load_each(run_dir: str | PathLike[str]) -> Results[Result]:
    """Read the results of a finished run of several outcomes."""
    return Results({name: load(own) for name, own in outcome_folders(expanded(run_dir)).items()})


def _columns(Y: Any) -> dict[str, Any]:
    Y = matrix.at_hand(Y, "Y")
    if matrix.is_frame(Y) or isinstance(Y, Mapping):
        pairs = list((Y if isinstance(Y, Mapping) else matrix.as_pandas(Y)).items())
    else:
        array = matrix.as_array(Y)
        pairs = [(f"y{place}", own) for place, own in enumerate(array.T if array.ndim == 2 else ())]
    if not pairs:
        raise NestfoldError(
            "Y has no columns.", "Give a table with a column for each outcome, or use evaluate."
        )
    if len(columns := {str(name): _sliceable(own) for name, own in pairs}) < len(pairs):
        raise NestfoldError("Two outcomes have the same name.", "Give each its own.")
    return columns


def _sliceable(values: Any) -> Matrix:
    values = matrix.at_hand(values, "Y")
    return (
        values
        if isinstance(values, pd.Series) or hasattr(values, "columns")
        else matrix.as_array(values)
    )


def _is_known(y: Any) -> Array:
    known = np.asarray(pd.notna(y[y.dtype.names[1]] if is_survival(y) else y))
    if known.ndim != 1 or not known.any():
        raise NestfoldError("It has no values, or more than one a row.", "Leave it out of Y.")
    return known


def _known_part(y: Any, rows: Positions) -> Any:
    part = matrix.take_rows(y, rows)
    return part.infer_objects() if isinstance(part, pd.Series) else part


def _call_on(rows: Positions, procedure: Any, X: Matrix, y: Any, options: dict[str, Any]) -> Call:
    if len(rows) == X.shape[0]:
        return Call(procedure, X, y, options)

    def part(values: Any) -> Any:
        if isinstance(values, Mapping):
            return {name: part(own) for name, own in values.items()}
        if values is None or np.ndim(values) == 0 or len(values) != X.shape[0]:
            return values  # which its own check refuses
        return matrix.take_rows(_sliceable(values), rows)

    outer = options["outer"]
    if isinstance(outer, PredefinedSplit):
        outer = PredefinedSplit(outer.test_fold[rows])
    elif hasattr(outer, "__iter__") and not hasattr(outer, "split"):
        raise NestfoldError(
            "It is missing in some rows, which the list of outer splits counts.",
            "Give outer as a count or a splitter.",
        )
    parts = {name: part(options[name]) for name in (*PER_ROW, "params", "by")}
    return Call(procedure, matrix.take_rows(X, rows), y, options | parts | {"outer": outer})


def _design(call: Call, X: Matrix, rows: Positions) -> Design:
    """Where rows are left out, ids lead back to their positions in X."""
    design = call.design()
    if not (count := X.shape[0] - len(rows)):
        return design
    ids = rows if design.ids is None else design.ids
    return replace(design, left_out=((NO_OUTCOME, count),), ids=ids)


def _refuse_as_predictors(outcomes: Mapping[str, Any], X: Matrix, design: Design) -> None:
    sets, names = list(design.procedure.columns.values()), design.data.feature_names
    if hasattr(X, "tocsr") or len(X.shape) != 2:
        return
    places = (
        np.arange(len(names))
        if None in sets
        else np.unique([at for own in sets for at in own or ()])
    )
    cells = np.asarray(matrix.as_pandas(X) if matrix.is_frame(X) else X)
    used, found = {names[place] for place in places} if matrix.is_frame(X) else set(), []
    for name, y in outcomes.items():
        rows, alike = np.flatnonzero(_is_known(y)), places[: 0 if is_survival(y) else None]
        for row, value in zip(rows, np.asarray(y)[rows], strict=True):
            if len(alike):
                alike = alike[pd.notna(own := cells[row, alike])]
                alike = alike[own[pd.notna(own)] == value]
        found += [name] * bool(name in used or len(alike))
    if found:
        raise NestfoldError(
            f"X holds the outcome {listing(found)}, which would then predict itself and the "
            "others.",
            "Take every outcome out of X.",
        )
