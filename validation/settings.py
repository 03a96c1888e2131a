"""The simulated populations, and the true performance of a linear model in each."""

import zlib
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr
from sklearn.feature_selection import SelectKBest, f_classif, f_regression
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.pipeline import Pipeline

import nestfold as nf

INFORMATIVE = 5
PENALTIES = [0.1, 3, 30, 100, 1000]
WITHIN_GROUP_CORRELATION = 0.5
_REGRESSION = ("mean_squared_error", "root_mean_squared_error", "r2")


@dataclass(frozen=True)
class Setting:
    """X has two blocks of `width` columns. They are equally informative, so that the same
    procedure on each block gives two procedures of exactly equal true performance."""

    metric: str
    n: int
    signal: float  # of a block: the distance between class means, or the coefficients' length
    width: int = 10
    prevalence: float = 0.5
    groups: int | None = None
    mixed: bool = False  # classes vary within groups
    tails: float | None = None  # degrees of freedom of Student noise
    leave_one_out: bool = False
    count: int = 300  # of data sets
    costly: tuple[str, ...] = ()  # of "intervals", "permutation" and "repeated rival"

    @property
    def name(self):
        words = [
            {"mean_squared_error": "MSE", "root_mean_squared_error": "RMSE", "roc_auc": "AUC"}.get(
                self.metric, self.metric if len(self.metric) > 2 else self.metric.upper()
            ),
            f"n={self.n}",
            "noise" if not self.signal else "strong signal" if self.signal > 2 else "signal",
            "wide" if self.width > 10 else "",
            f"{self.prevalence:.0%} cases" if self.prevalence != 0.5 else "",
            f"{self.groups} {'mixed ' * self.mixed}groups" if self.groups else "",
            f"t({self.tails:g}) tails" if self.tails else "",
            "leave-one-out" if self.leave_one_out else "",
        ]
        return ", ".join(filter(None, words))

    @property
    def regresses(self):
        return self.metric in _REGRESSION

    @property
    def repeats(self):
        """Folds that leave out one row or one group cannot be repeated."""
        return 1 if self.leave_one_out or self.groups == 5 else 5

    @property
    def effect(self):
        return np.where(np.arange(self.width) < INFORMATIVE, self.signal / np.sqrt(INFORMATIVE), 0)

    def procedure(self, block, seed):
        """Ridge with 5 penalties, which on wide data follows a filter with 3 sizes."""
        learner, space = Ridge() if self.regresses else RidgeClassifier(), {"alpha": PENALTIES}
        if self.width > 10:
            keep = SelectKBest(f_regression if self.regresses else f_classif)
            learner = Pipeline([("keep", keep), ("ridge", learner)])
            space = {"keep__k": [2, 5, 20], "ridge__alpha": PENALTIES}
        columns = list(range(block * self.width, (block + 1) * self.width))
        family = nf.grid(learner, space, columns=columns)
        return nf.Procedure(family, metric=self.metric, inner=3, seed=seed)

    def draw(self, number):
        """X, y and groups of one data set."""
        random = np.random.default_rng([zlib.crc32(self.name.encode()), number])
        groups = self._groups(random)
        X, effect = _normal(random, groups, self.n, 2 * self.width), np.tile(self.effect, 2)
        if self.regresses:
            noise = _normal(random, groups, self.n, 1)[:, 0]
            if self.tails:
                noise = random.standard_t(self.tails, self.n) * np.sqrt(1 - 2 / self.tails)
            return X, X @ effect + noise, groups
        if groups is None or self.mixed:
            y = ndtr(_normal(random, groups, self.n, 1)[:, 0]) < self.prevalence
        else:
            y = (random.random(self.groups) < self.prevalence)[groups]
        return X + np.outer(y, effect), y.astype(int), groups

    def _groups(self, random):
        """Groups of unequal size, each with a row at least."""
        if self.groups is None:
            return None
        shares = random.dirichlet(np.full(self.groups, 5.0))
        sizes = 1 + random.multinomial(self.n - self.groups, shares)
        return np.repeat(np.arange(self.groups), sizes)

    def truth(self, model):
        """The exact score, on new rows of new groups, of a model fitted on the first block."""
        ridge = model[-1] if self.width > 10 else model
        w, b = ridge.coef_.ravel(), np.ravel(ridge.intercept_)[0]
        if self.width > 10:
            w = model[0].inverse_transform(w[None])[0]
        if self.regresses:
            error = ((w - self.effect) ** 2).sum() + b**2 + self.signal**2 + 1
            scores = error, np.sqrt(error), 1 - error / (2 * self.signal**2 + 1)
            return scores[_REGRESSION.index(self.metric)]
        length, shift = np.linalg.norm(w), w @ self.effect
        hits = self.prevalence * ndtr((shift + b) / length)
        alarms = (1 - self.prevalence) * ndtr(b / length)
        return {
            "accuracy": hits + 1 - self.prevalence - alarms,
            "f1": 2 * hits / (hits + alarms + self.prevalence),
            "roc_auc": ndtr(shift / length / np.sqrt(2)),
        }[self.metric]


def _normal(random, groups, n, columns):
    """Standard normal values, which rows of one group partly share."""
    own = random.standard_normal((n, columns))
    if groups is None:
        return own
    shared = random.standard_normal((groups.max() + 1, columns))[groups]
    return np.sqrt(1 - WITHIN_GROUP_CORRELATION) * own + np.sqrt(WITHIN_GROUP_CORRELATION) * shared


MSE, RMSE, R2 = _REGRESSION
INTERVALS, PERMUTATION, RIVAL = "intervals", "permutation", "repeated rival"
SETTINGS = (
    Setting("accuracy", 50, 0, width=200),
    Setting("accuracy", 50, 1.5, costly=(INTERVALS,)),
    Setting("accuracy", 50, 0, leave_one_out=True, count=200, costly=(PERMUTATION,)),
    Setting("roc_auc", 50, 1.5, costly=(INTERVALS,)),
    Setting("roc_auc", 200, 0, costly=(RIVAL,)),
    Setting("accuracy", 200, 1.5, width=200),
    Setting("accuracy", 200, 1, prevalence=0.15, costly=(RIVAL,)),
    Setting("f1", 200, 1.5, prevalence=0.25),
    Setting("roc_auc", 200, 1.5, prevalence=0.05),
    Setting("roc_auc", 200, 4),
    Setting("accuracy", 200, 4),
    Setting("accuracy", 1000, 1),
    Setting(MSE, 50, 1, costly=(INTERVALS,)),
    Setting(MSE, 200, 0, costly=(PERMUTATION,)),
    Setting(R2, 200, 1),
    Setting(RMSE, 200, 0.3, tails=5),
    Setting(MSE, 200, 0.3, tails=3, costly=(INTERVALS,)),
    Setting(MSE, 1000, 0.3, tails=3),
    Setting(MSE, 200, 0.3, groups=5),
    Setting(MSE, 200, 0.3, groups=10),
    Setting(MSE, 200, 0, groups=20, costly=(PERMUTATION,)),
    Setting(MSE, 200, 0.3, groups=40, costly=(RIVAL,)),
    Setting("accuracy", 200, 1, groups=10, mixed=True),
    Setting("roc_auc", 200, 1.5, groups=20),
    Setting("accuracy", 200, 0, groups=40, costly=(PERMUTATION,)),
    Setting("accuracy", 400, 1, prevalence=0.25, groups=80),
)
