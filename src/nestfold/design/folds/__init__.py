"""Folds drawn from the data's structure, and checked from their real indices."""

from nestfold.design.folds.draw import FoldSpec, draw_folds
from nestfold.design.folds.forward import ForwardFolds
from nestfold.design.folds.split import Folds, Split

__all__ = ["FoldSpec", "Folds", "ForwardFolds", "Split", "draw_folds"]
