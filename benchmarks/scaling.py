"""Peak memory on a 500 MB X, and time at ten times the rows, columns or candidates."""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
from sklearn.cross_decomposition import PLSRegression
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold
from sklearn.svm import SVR

import nestfold as nf
from benchmarks import workloads
from benchmarks.timing import header, row, timed


def ridge(n_penalties, sizes=()):
    params = {"model__alpha": np.logspace(-2, 5, n_penalties)}
    steps = {"filter": SelectKBest(f_regression)} if sizes else {}
    params |= {"filter__k": sizes} if sizes else {}
    return nf.Procedure(nf.grid(workloads.scaled(Ridge(), **steps), params), metric="mse")


def scaled(model, **params):
    params = {f"model__{name}": values for name, values in params.items()}
    return nf.Procedure(nf.grid(workloads.scaled(model), params), metric="mse")


def peak(shape, procedure, as_frame):
    """The most that this process held, the interpreter and X included, over the size of X."""
    X, y = workloads.regression(*shape)
    table = pd.DataFrame(X, copy=False) if as_frame else X
    nf.evaluate(procedure, table, y, outer=[next(KFold(5).split(X))], progress=False)
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / X.nbytes


def memory():
    header("500 MB X, one outer split of five", "peak over the data")
    wide, tall = (1_000, 62_500), (125_000, 500)
    svm, pls = scaled(SVR(), C=[0.1, 1, 10]), scaled(PLSRegression(), n_components=[1, 2, 5])
    for name, *arguments in [
        ("wide, ridge, 5 penalties", wide, ridge(5), False),
        ("wide, ridge, 500 penalties", wide, ridge(500), False),
        ("wide data frame, ridge, 50 penalties", wide, ridge(50), True),
        ("wide, filter with 4 sizes and ridge", wide, ridge(50, [10, 100, 1_000, 10_000]), False),
        ("tall, ridge, 5 penalties", tall, ridge(5), False),
        ("tall, ridge, 500 penalties", tall, ridge(500), False),
        ("tall, ridge, 5,000 penalties", tall, ridge(5_000), False),
        ("wide, SVM, 3 penalties", (500, 125_000), svm, False),
        ("wide, PLS, 3 sizes", wide, pls, False),
        ("tall, PLS, 3 sizes", tall, pls, False),
    ]:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            row(name, f"{process.submit(peak, *arguments).result():.2f}")


def seconds(shape, n_penalties):
    X, y = workloads.regression(*shape)
    return timed(lambda: nf.evaluate(ridge(n_penalties), X, y, progress=False), budget=1)[0]


def growth():
    header("scaler and ridge", "before, s", "after, s", "growth")
    tall, wide = seconds((10_000, 100), 50), seconds((200, 5_000), 50)
    for name, before, after in [
        ("10,000 to 100,000 rows", tall, seconds((100_000, 100), 50)),
        ("5,000 to 50,000 columns", wide, seconds((200, 50_000), 50)),
        ("50 to 500 penalties", wide, seconds((200, 5_000), 500)),
    ]:
        row(name, f"{before:.2f}", f"{after:.2f}", f"{after / before:.1f}")
