"""Computations that serve a whole group of candidates. The first that accepts a step is taken."""

from nestfold.shortcuts.base import Shortcut
from nestfold.shortcuts.ridge import RidgeClassifierShortcut, RidgeShortcut
from nestfold.shortcuts.scaler import ScalerShortcut

SHORTCUTS: tuple[Shortcut, ...] = (
    ScalerShortcut(),
    RidgeShortcut(),
    RidgeClassifierShortcut(),
)
