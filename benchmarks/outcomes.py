"""What 100 outcomes cost beside one."""

from statistics import median
from time import perf_counter

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import nestfold as nf


def _timed(function, *arguments):
    start = perf_counter()
    found = function(*arguments)
    return perf_counter() - start, found


def main():
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 5000))
    Y = X[:, :20] @ random.normal(size=(20, 100)) + random.normal(size=(200, 100))
    family = nf.grid(
        make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": np.logspace(-2, 5, 15)}
    )
    procedure, ones, alls, tables = nf.Procedure(family, metric="mse"), [], [], []
    for turn in range(3):
        alone = [_timed(nf.evaluate, procedure, X, Y[:, 3 * turn + at]) for at in range(3)]
        seconds, results = _timed(nf.evaluate_each, procedure, X, Y)
        for at, (_, result) in enumerate(alone):
            np.testing.assert_allclose(results[f"y{3 * turn + at}"].estimate, result.estimate)
        ones += [own for own, _ in alone]
        alls.append(seconds)
        tables.append(_timed(getattr, results, "table")[0])
    one, hundred = median(ones), median(alls)
    print(
        f"One outcome: {one:.2f} s. 100 outcomes: {hundred:.2f} s, or {hundred / one:.1f} times. "
        f"Their table of intervals and p-values: {median(tables):.2f} s more."
    )
