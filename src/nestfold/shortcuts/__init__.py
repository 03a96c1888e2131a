"""Computations that serve a whole group of candidates. The first that accepts a step is taken."""

from nestfold.shortcuts.base import Shortcut
from nestfold.shortcuts.boosting import BoostingShortcut, HistogramBoostingShortcut
from nestfold.shortcuts.elimination import EliminationShortcut
from nestfold.shortcuts.filters import FilterShortcut
from nestfold.shortcuts.forest import ForestShortcut
from nestfold.shortcuts.kernel_ridge import KernelRidgeShortcut
from nestfold.shortcuts.lbfgs import LbfgsShortcut
from nestfold.shortcuts.neighbours import NeighboursShortcut
from nestfold.shortcuts.paths import PATH_SHORTCUTS
from nestfold.shortcuts.pca import PCAShortcut
from nestfold.shortcuts.pls import PLSShortcut
from nestfold.shortcuts.ridge import RidgeClassifierShortcut, RidgeShortcut
from nestfold.shortcuts.rounds import LightGBMShortcut, XGBoostShortcut
from nestfold.shortcuts.scaled_target import ScaledTargetLassoPath, ScaledTargetSVM
from nestfold.shortcuts.scaler import ScalerShortcut
from nestfold.shortcuts.svm import SVMShortcut

SHORTCUTS: tuple[Shortcut, ...] = (
    ScalerShortcut(),
    FilterShortcut(),
    EliminationShortcut(),
    PCAShortcut(),
    RidgeShortcut(),
    RidgeClassifierShortcut(),
    KernelRidgeShortcut(),
    PLSShortcut(),
    NeighboursShortcut(),
    SVMShortcut(),
    ForestShortcut(),
    BoostingShortcut(),
    HistogramBoostingShortcut(),
    LightGBMShortcut(),
    XGBoostShortcut(),
    *PATH_SHORTCUTS,
    LbfgsShortcut(),
    ScaledTargetLassoPath(),
    ScaledTargetSVM(),
)
