"""Computations that serve a whole group of candidates. The first that accepts a step is taken."""

from nestfold.shortcuts import scaled_target
from nestfold.shortcuts.base import Shortcut
from nestfold.shortcuts.kernels import kernel_ridge, neighbours, svm
from nestfold.shortcuts.linear import (
    coxnet_path,
    lasso_path,
    lbfgs,
    liblinear,
    logistic_path,
    pls,
    pls_classes,
    ridge,
    svc_path,
)
from nestfold.shortcuts.steps import cleaning, elimination, encoders, filters, gram_pca, pca, scaler
from nestfold.shortcuts.trees import boosting, forest, rounds

SHORTCUTS: tuple[type[Shortcut], ...] = (
    scaler.ScalerShortcut,
    scaler.MinMaxShortcut,
    scaler.MaxAbsShortcut,
    scaler.RobustShortcut,
    cleaning.ImputerShortcut,
    cleaning.VarianceShortcut,
    encoders.OneHotShortcut,
    encoders.OrdinalShortcut,
    filters.FilterShortcut,
    elimination.EliminationShortcut,
    gram_pca.GramPCAShortcut,
    pca.PCAShortcut,
    ridge.RidgeShortcut,
    ridge.RidgeClassifierShortcut,
    kernel_ridge.KernelRidgeShortcut,
    pls.PLSShortcut,
    pls_classes.PLSClassifierShortcut,
    neighbours.NeighboursShortcut,
    svm.SVMShortcut,
    forest.ForestShortcut,
    boosting.BoostingShortcut,
    boosting.HistogramBoostingShortcut,
    rounds.LightGBMShortcut,
    rounds.XGBoostShortcut,
    lasso_path.LassoPath,
    lasso_path.ElasticNetLinearPath,
    logistic_path.LogisticPath,
    logistic_path.ElasticNetLogisticPath,
    coxnet_path.CoxnetPath,
    svc_path.LinearSVCPath,
    lbfgs.LbfgsShortcut,
    liblinear.LiblinearLogistic,
    liblinear.LinearSVCShortcut,
    scaled_target.ScaledTargetLassoPath,
    scaled_target.ScaledTargetElasticNetLinear,
    scaled_target.ScaledTargetSVM,
)
