"""Each workload beside scikit-learn's nested loop, on one thread, checking agreement."""

import tempfile

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_validate

import nestfold as nf
from benchmarks.timing import header, row, timed

# Paths solve more tightly than the plain fits, which stop early or unconverged.
AGREEMENT = {"exact": 1e-9, "all": 0.05}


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


def difference(workload, result, reference):
    """The largest difference in an inner score, or in an outer one with the same winner."""
    searches = reference["estimator"]
    expected = np.abs([search.cv_results_["mean_test_score"] for search in searches])
    inner = result.inner_scores["score"].to_numpy().reshape(expected.shape)
    winners = result.inner_scores["selected"].to_numpy().reshape(expected.shape).argmax(axis=1)
    same = winners == [search.best_index_ for search in searches]
    outer = result.folds["outer_score"] - np.abs(reference["test_score"])
    largest = np.abs([*(inner - expected).ravel(), *outer[same]]).max()
    if largest > AGREEMENT[workload.shortcuts] * max(1, expected.max()):
        raise SystemExit(f"{workload.name}: the scores differ from scikit-learn's by {largest}")
    return f"{largest:.0e}; {same.sum()} of 5"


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
    agreement = difference(workload, result, reference)
    cells = f"{slow:.2f}", f"{fast:.3f}", f"{slow / fast:.1f}", workload.target, agreement
    row(workload.name, *cells, best_effort(workload, X, y))
