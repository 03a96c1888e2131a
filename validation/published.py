"""Two published designs in which the predictors are pure noise, so the true accuracy is 50%."""

import zlib
from dataclasses import dataclass

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import RFE, SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import nestfold as nf


class ShrunkenCentroids(ClassifierMixin, BaseEstimator):
    """Nearest shrunken centroids for the labels 0 and 1, with class shares as priors.

    scikit-learn's NearestCentroid takes many times longer on 6,000 columns.
    """

    def __init__(self, shrinkage=0.0):
        self.shrinkage = shrinkage

    def fit(self, X, y):
        self.classes_, counts = np.unique(y, return_counts=True)
        means = np.eye(2)[y].T @ X / counts[:, None]
        squares = np.einsum("ij,ij->j", X, X) - counts @ means**2
        spread = np.sqrt(squares / (len(y) - 2))
        spread += np.median(spread)
        centre, margin = counts @ means / len(y), np.sqrt(1 / counts - 1 / len(y))[:, None]
        shifts = (means - centre) / spread
        shifts = np.sign(shifts) * np.maximum(np.abs(shifts) - self.shrinkage * margin, 0)
        self.weights_ = shifts / spread
        self.offsets_ = np.log(counts) - (shifts**2).sum(axis=1) / 2 - self.weights_ @ centre
        return self

    def predict(self, X):
        return (X @ self.weights_.T + self.offsets_).argmax(axis=1)


@dataclass(frozen=True)
class Design:
    source: str
    learner: str
    n: int
    width: int
    count: int  # of data sets
    outer: object = 10

    @property
    def name(self):
        outer = ", outer leave-one-out" if self.outer == "loo" else ""
        return f"{self.source}: {self.learner}, {self.n} x {self.width:,}{outer}"


DESIGNS = (
    Design("Varma-Simon", "centroids", 40, 6000, 100, outer=5),
    Design("Varma-Simon", "centroids", 40, 6000, 25, outer="loo"),
    Design("Varma-Simon", "top 3 and SVM", 40, 6000, 50, outer=5),
    Design("Vabalas", "t test and logistic", 40, 50, 50),
    Design("Vabalas", "t test and logistic", 200, 50, 50),
    Design("Vabalas", "t test and logistic", 1000, 50, 50),
    Design("Vabalas", "SVM-RFE and SVM", 40, 50, 50),
)


def _parts(design):
    """The selector, the model and its grid."""
    svm = {"C": [2.0**-3, 2.0, 2.0**7], "gamma": [2.0**-7, 2.0**-3, 2.0]}
    return {
        "centroids": (None, ShrunkenCentroids(), {"shrinkage": [0.01, 0.25, 0.5, 0.75, 1.0]}),
        "top 3 and SVM": (SelectKBest(k=3), SVC(), svm),
        "t test and logistic": (SelectKBest(k=10), LogisticRegression(), {"C": [0.01, 1, 100]}),
        "SVM-RFE and SVM": (
            RFE(SVC(kernel="linear"), n_features_to_select=10, step=20),
            SVC(),
            svm,
        ),
    }[design.learner]


def simulate_design(design, number):
    """Accuracy with everything nested, with tuning not nested, and with selection leaked too."""
    random = np.random.default_rng([zlib.crc32(design.name.encode()), number])
    X, y = random.standard_normal((design.n, design.width)), np.arange(design.n) % 2
    selector, model, space = _parts(design)
    family = nf.grid(model, space)
    found = {"leaked": np.nan}
    if selector is not None:
        found["leaked"] = _flat(family, selector.fit_transform(X, y), y, number)
        prefix = type(model).__name__.lower()
        space = {f"{prefix}__{name}": values for name, values in space.items()}
        family = nf.grid(make_pipeline(_parts(design)[0], model), space)
    procedure = nf.Procedure(family, metric="accuracy", inner=3, seed=number)
    nested = nf.evaluate(procedure, X, y, outer=design.outer, seed=number, progress=False)
    return found | {"flat": _flat(family, X, y, number), "nested": nested.estimate}


def _flat(family, X, y, seed):
    procedure = nf.Procedure(family, metric="accuracy", inner=10, seed=seed).fit(X, y)
    return procedure.inner_scores_.query("selected")["score"].item()
