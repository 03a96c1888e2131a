"""Each workload beside scikit-learn's nested loop, on one thread, checking agreement."""

import tempfile

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_validate

import nestfold as nf
from benchmarks.timing import header, row, timed

# Paths solve more tightly than the plain fits, which stop early or unconverged.
# A path that is further from them than this must agree with fits that have converged.
AGREEMENT = {"exact": 1e-9, "all": 0.05, "converged": 1e-3}
CONVERGED = {"model__tol": 1e-10, "model__max_iter": 10_000}


def ours(workload, X, y, inner=None):
    procedure = nf.Procedure(
        nf.grid(workload.estimator, workload.params),
        metric=workload.scoring,
        inner=inner or workload.folds(workload.inner_seed),
        aggregate="mean",
        shortcuts=workload.shortcuts,
    )
    return nf.evaluate(procedure, X, y, outer=workload.folds(0), progress=False)


def theirs(workload, X, y, estimator, params):
    if params is not None:
        estimator = GridSearchCV(
            estimator, params, scoring=workload.scoring, cv=workload.folds(workload.inner_seed)
        )
    outer = workload.folds(0)
    return cross_validate(
        estimator, X, y, cv=outer, scoring=workload.scoring, return_estimator=True
    )


def inner_scores(reference):
    return np.abs([search.cv_results_["mean_test_score"] for search in reference["estimator"]])


def agreement(workload, X, y, result, reference):
    """The largest difference in an inner score, and the number of splits with the same winner."""
    expected = inner_scores(reference)
    inner, selected = (
        result.inner_scores[column].to_numpy().reshape(expected.shape)
        for column in ("score", "selected")
    )
    same = selected.argmax(axis=1) == [search.best_index_ for search in reference["estimator"]]
    outer = result.folds["outer_score"] - np.abs(reference["test_score"])
    size, largest = max(1, expected.max()), np.abs(inner - expected).max()
    cell, allowed = f"{largest:.1e}; {same.sum()} of 5", AGREEMENT[workload.shortcuts]
    if workload.shortcuts == "all" and largest > allowed * size:
        converged = clone(workload.estimator).set_params(**CONVERGED)
        largest = np.abs(
            inner - inner_scores(theirs(workload, X, y, converged, workload.params))
        ).max()
        cell, allowed = f"{cell} ({largest:.0e} from converged fits)", AGREEMENT["converged"]
    # Your own estimator refits the winner, so its outer score is exact at either level.
    if largest > allowed * size or (outer[same].abs() > AGREEMENT["exact"] * size).any():
        raise SystemExit(f"{workload.name}: the scores differ from scikit-learn's: {cell}")
    return cell


def best_effort(workload, X, y):
    if workload.built_in:
        estimator, params = workload.built_in(workload.folds(1))
        seconds, _ = timed(lambda: theirs(workload, X, y, estimator, params))
        return f"{seconds:.1f} ({type(estimator[-1]).__name__})"
    if workload.cached:
        with tempfile.TemporaryDirectory() as folder:
            estimator = clone(workload.estimator).set_params(memory=folder)
            seconds, _ = timed(lambda: theirs(workload, X, y, estimator, workload.params), most=1)
        return f"{seconds:.1f} (memory=)"
    return ""


def main(workloads):
    header("workload", "scikit-learn, s", "nestfold, s", "times faster", "target",
           "largest difference; same winner", "best effort, s")  # fmt: skip
    for workload in workloads:
        measure(workload)


def measure(workload):
    X, y = workload.data()
    if workload.shortcuts == "all" or workload.name == "iris":
        ours(workload, X, y)  # loads compiled code, once a process
    slow, reference = timed(lambda: theirs(workload, X, y, workload.estimator, workload.params))
    fast, result = timed(lambda: ours(workload, X, y))
    apart = agreement(workload, X, y, result, reference)
    cells = f"{slow:.2f}", f"{fast:.3f}", f"{slow / fast:.1f}", workload.target, apart
    row(workload.name, *cells, best_effort(workload, X, y))
