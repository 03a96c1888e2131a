"""Warm-started paths: the estimator's own objective, solved at least to its tolerance."""

from nestfold.shortcuts.base import ModelShortcut
from nestfold.shortcuts.paths.lasso import LassoPath
from nestfold.shortcuts.paths.logistic import ElasticNetLogisticPath, LogisticPath

PATH_SHORTCUTS: tuple[ModelShortcut, ...] = (LassoPath(), LogisticPath(), ElasticNetLogisticPath())
