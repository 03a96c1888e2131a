"""What is run on each population."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from sklearn import ensemble
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sksurv.linear_model import CoxnetSurvivalAnalysis

import nestfold as nf
from validation.coverage import populations as draw
from validation.coverage.populations import BLOCKS

LOGISTIC = nf.grid(LogisticRegression(), {"C": [0.03, 0.3, 3]})
RIDGE = nf.grid(Ridge(), {"alpha": [0.3, 10, 300]})
TREE = nf.grid(DecisionTreeClassifier(), {"max_depth": [2, 5]})
FOREST = nf.grid(ensemble.ExtraTreesRegressor(8, max_features=0.5), {"min_samples_leaf": [1, 5]})
BOOSTING = nf.grid(
    ensemble.HistGradientBoostingClassifier(learning_rate=0.3, max_depth=2, min_samples_leaf=10),
    {"max_iter": [4, 15]},
)
FILTERED = nf.grid(make_pipeline(SelectKBest(), LogisticRegression()), {"selectkbest__k": [1, 4]})
COX = nf.grid(CoxnetSurvivalAnalysis(l1_ratio=0.5), {"alphas": [[0.02], [0.15]]})


@dataclass(frozen=True, eq=False)
class Setting:
    name: str
    draw: Callable
    n: int
    family: object
    metrics: str  # the first selects
    # The comparator: "block" and "seed" are exactly as good, and "fewer" has two columns.
    rival: str = ""
    figures: str = ""  # of calibration, and of a threshold
    subgroup: str = ""  # the metrics that are judged in it
    outer: object = None
    per_group: bool = False
    count: int = 200

    def procedures(self, seed):
        """Ours and any comparator."""
        ours = replace(self.family, columns=BLOCKS[0]) if self.rival == "block" else self.family
        others = {"block": replace(ours, columns=BLOCKS[1]), "fewer": replace(ours, columns=[0, 1])}
        options = {"metric": self.metrics.split()[0], "inner": 3, "per_group": self.per_group}
        rival = nf.Procedure(others.get(self.rival, ours), seed=seed + 1, **options)
        return nf.Procedure(ours, seed=seed, **options), rival if self.rival else None


CALIBRATION = "calibration_slope calibration_intercept observed_expected"
SETTINGS = (
    Setting(
        "two classes, logistic",
        draw.two_classes,
        250,
        LOGISTIC,
        "log_loss roc_auc average_precision",
        "fewer",
        f"{CALIBRATION} sensitivity specificity ppv net_benefit",
        "log_loss roc_auc calibration_slope",
    ),
    Setting(
        "three classes, logistic",
        draw.three_classes,
        120,
        LOGISTIC,
        "log_loss f1_macro roc_auc_ovr",
        "block",
    ),
    Setting("no signal, a filter", draw.no_signal, 80, FILTERED, "brier_score roc_auc", "block"),
    Setting(
        "one tree", draw.curved_classes, 150, TREE, "balanced_accuracy matthews_corrcoef", "block"
    ),
    Setting(
        "extra trees", draw.curved_numbers, 120, FOREST, "mean_absolute_error r2", "seed", count=150
    ),
    Setting(
        "boosting", draw.curved_classes, 200, BOOSTING, "roc_auc brier_score", "block", count=150
    ),
    Setting("survival, Cox", draw.survival, 150, COX, "c_index uno_c_index", "block", count=150),
    Setting(
        "leave-one-out",
        draw.curved_classes,
        50,
        LOGISTIC,
        "brier_score roc_auc",
        outer="loo",
        count=150,
    ),
    Setting(
        "50 patients' votes", draw.patients, 150, LOGISTIC, "brier_score accuracy", per_group=True
    ),
    Setting(
        "60 groups, weights",
        partial(draw.grouped, size=4, classes=False, weighted=True),
        240,
        RIDGE,
        "mean_absolute_error correlation",
        "block",
        subgroup="mean_absolute_error",
    ),
    Setting(
        "10 groups, classes",
        partial(draw.grouped, size=25, classes=True),
        250,
        LOGISTIC,
        "log_loss roc_auc",
    ),
    Setting(
        "10 groups, numbers",
        partial(draw.grouped, size=20, classes=False),
        200,
        RIDGE,
        "mean_squared_error mean_absolute_error",
        "block",
    ),
    Setting(
        "log-normal noise",
        draw.heavy_tails,
        200,
        RIDGE,
        "mean_squared_error mean_absolute_error",
        "block",
    ),
    Setting("diamonds, log price", draw.diamond_prices, 200, RIDGE, "root_mean_squared_error r2"),
    Setting("diamonds, three cuts", draw.diamond_cuts, 150, TREE, "accuracy f1_macro"),
    Setting(
        "CPS 1988, log wage",
        partial(draw.wages, transform=np.log),
        200,
        RIDGE,
        "mean_squared_error correlation",
        "fewer",
        subgroup="mean_squared_error",
    ),
    Setting(
        "CPS 1988, wage",
        partial(draw.wages, transform=np.asarray),
        200,
        RIDGE,
        "mean_squared_error mean_absolute_error",
    ),
    Setting(
        "flchain, death",
        draw.deaths,
        300,
        LOGISTIC,
        "roc_auc brier_score",
        "",
        "calibration_intercept sensitivity specificity",
        "roc_auc observed_expected",
    ),
    Setting("flchain, survival", partial(draw.deaths, timed=True), 200, COX, "c_index", count=150),
    Setting(
        "curved classes, logistic",
        draw.curved_classes,
        150,
        LOGISTIC,
        "brier_score",
        "",
        "sensitivity specificity ppv net_benefit",
    ),
)
