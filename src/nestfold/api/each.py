"""One procedure, evaluated for each of several outcomes."""

import inspect
from collections.abc import Iterator, Mapping, Set
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.model_selection import PredefinedSplit

from nestfold.analyses.several.results import Results
from nestfold.analyses.subgroups.levels import checked_levels
from nestfold.api.evaluation import PER_ROW, Call, evaluate
from nestfold.api.result import Result, as_result, load
from nestfold.arrays import Array, Matrix, Positions
from nestfold.data import gather, is_survival, matrix
from nestfold.data.metadata import check_pairing
from nestfold.design import Design
from nestfold.design.whole import for_outcome
from nestfold.errors import CALL, NestfoldError, listing, suggest
from nestfold.paths import expanded
from nestfold.runs.several import Asked, carry_out_each, naming_outcome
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
    if isinstance(options["outer"], Iterator):  # which the first outcome would use up
        options["outer"] = list(options["outer"])
    given = gather(options["params"], **{name: options[name] for name in PER_ROW})
    labelled = [(f"Y[{name!r}]", y) for name, y in outcomes.items()]
    for column in labelled:
        check_pairing(X, X.shape[0], [*given.items(), labelled[0], column])
    asked: dict[str, Asked] = {}
    firsts: dict[bytes, tuple[Call, Design]] = {}
    for name, y in outcomes.items():
        with naming_outcome(name):
            rows = np.flatnonzero(_is_known(y))
            call, first = firsts.get(rows.tobytes(), (None, None))
            call = call or _on_rows(Call(procedure, X, y, options), rows)
            call = replace(call, y=y if len(rows) == len(y) else _known_part(y, rows))
            design = (first and for_outcome(first, call.y)) or _design(call, X, rows)
            firsts.setdefault(rows.tobytes(), (call, design))
            asked[name] = call.asked(replace(design, names=design.names | {"target": name}))
    _refuse_as_predictors(outcomes, _names_in(Y), X, asked[name])
    records = carry_out_each(asked, Call(procedure, X, Y, options).resources)
    return Results({name: as_result(record) for name, record in records.items()})


def load_each(run_dir: str | PathLike[str]) -> Results[Result]:
    """Read the results of a finished run of several outcomes."""
    folders = outcome_folders(expanded(run_dir))
    if waiting := [name for name, own in folders.items() if not own.exists()]:
        raise NestfoldError(
            f"The run in {run_dir} has not finished: it has nothing yet for {listing(waiting)}.",
            ("Repeat the ", CALL, " that began it to resume."),
        )
    return Results({name: load(own) for name, own in folders.items()})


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


def _on_rows(call: Call, rows: Positions) -> Call:
    """With only these rows of X, and of all that goes with it."""
    X, options = call.X, call.options
    if len(rows) == X.shape[0]:
        return call
    if options["by"] is not None:
        checked_levels(options["by"], X, call.y)  # once it is cut, a mismatch may not show

    def part(values: Any) -> Any:
        if isinstance(values, Mapping):
            return {name: part(own) for name, own in values.items()}
        if values is None:
            return None
        keeps_names = isinstance(values, pd.Series | pd.Categorical) or matrix.is_polars(values)
        return matrix.take_rows(values if keeps_names else matrix.as_matrix(values), rows)

    outer = options["outer"]
    if isinstance(outer, PredefinedSplit) and len(outer.test_fold) == X.shape[0]:
        outer = PredefinedSplit(outer.test_fold[rows])
    elif isinstance(outer, PredefinedSplit) or (
        hasattr(outer, "__iter__") and not hasattr(outer, "split")
    ):
        raise NestfoldError(
            "It is missing in some rows, which the list of outer splits counts.",
            "Give outer as a count, a splitter, or a PredefinedSplit of all rows.",
        )
    parts = {name: part(options[name]) for name in (*PER_ROW, "params", "by")}
    return replace(call, X=matrix.take_rows(X, rows), options={**options, **parts, "outer": outer})


def _design(call: Call, X: Matrix, rows: Positions) -> Design:
    """Where rows are left out, ids lead back to their positions in X."""
    design = call.design()
    if not (count := X.shape[0] - len(rows)):
        return design
    ids = rows if design.ids is None else design.ids
    return replace(design, left_out=((NO_OUTCOME, count),), ids=ids)


def _names_in(Y: Any) -> set[str]:
    """Those that the user gave. Two tables may both number their columns."""
    names = Y.columns if matrix.is_frame(Y) else Y if isinstance(Y, Mapping) else ()
    return {name for name in names if isinstance(name, str)}


def _refuse_as_predictors(
    outcomes: Mapping[str, Any], named: Set[str], X: Matrix, asked: Asked
) -> None:
    (design, extras), framed = asked, matrix.is_frame(X)
    if len(X.shape) != 2:
        return
    names, others = design.data.feature_names, (d for one in extras for d in one.designs.values())
    readers = [one for one in (design, *others) if one.data.X is design.data.X]
    used = np.zeros(len(names), bool)
    for columns in (own for one in readers for own in one.procedure.columns.values()):
        used[slice(None) if columns is None else list(columns)] = True
    places = np.flatnonzero(used)
    by_name = {names[place] for place in places} & named if framed else set()
    cells = X.tocsr() if sparse.issparse(X) else np.asarray(matrix.as_pandas(X) if framed else X)
    found = {name: name for name in outcomes if name in by_name}
    for name, y in outcomes.items():
        for place in () if is_survival(y) else _copies(cells, places, y)[:1]:
            found[name] = names[place]
    if found:
        raise NestfoldError(
            f"X holds the outcome {listing(found)}, which would then predict itself and the "
            "others.",
            f"Take every outcome out of X: {listing(found.values())}.",
        )


def _copies(cells: Matrix, places: Positions, y: Any) -> Positions:
    """The columns that equal an outcome wherever it is known, if only in single precision."""
    rows = np.flatnonzero(_is_known(y))
    for row, value in zip(rows, np.asarray(y)[rows], strict=True):
        own = (cells[[row]].toarray()[0] if sparse.issparse(cells) else cells[row])[places]
        places, own = places[known := pd.notna(own)], own[known]
        same = own == value
        if isinstance(value, float):
            with np.errstate(over="ignore"):
                same |= own == float(np.float32(value))
        if not len(places := places[same]):
            break
    return places
