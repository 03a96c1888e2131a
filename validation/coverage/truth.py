"""A fitted procedure's figures on many fresh rows, by other libraries' functions."""

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sksurv.metrics import concordance_index_censored, concordance_index_ipcw

THRESHOLD = 0.3
_OF_PREDICTIONS = {
    "accuracy": metrics.accuracy_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "f1_macro": lambda *both, **weight: metrics.f1_score(*both, average="macro", **weight),
    "matthews_corrcoef": metrics.matthews_corrcoef,
    "mean_absolute_error": metrics.mean_absolute_error,
    "mean_squared_error": metrics.mean_squared_error,
    "root_mean_squared_error": metrics.root_mean_squared_error,
    "r2": metrics.r2_score,
}
_OF_RISKS = {
    "log_loss": metrics.log_loss,
    "brier_score": metrics.brier_score_loss,
    "roc_auc": metrics.roc_auc_score,
    "roc_auc_ovr": lambda y, p: metrics.roc_auc_score(y, p, multi_class="ovr"),
    "average_precision": metrics.average_precision_score,
    "calibration_slope": lambda y, p: (
        LogisticRegression(C=1e9).fit(logit(p)[:, None], y).coef_.item()
    ),
    "calibration_intercept": lambda y, p: brentq(lambda a: np.sum(y - expit(a + logit(p))), -9, 9),
    "observed_expected": lambda y, p: y.mean() / p.mean(),
    "sensitivity": lambda y, p: np.mean(p[y == 1] >= THRESHOLD),
    "specificity": lambda y, p: np.mean(p[y == 0] < THRESHOLD),
    "ppv": lambda y, p: np.mean(y[p >= THRESHOLD]),
    "net_benefit": lambda y, p: np.mean((p >= THRESHOLD) * (y - THRESHOLD) / (1 - THRESHOLD)),
}


def true_figure(name, fitted, fresh, training):
    y, X = fresh.y, fresh.X
    if name == "c_index":
        return concordance_index_censored(
            y["event"][:600], y["time"][:600], fitted.predict(X[:600])
        )[0]
    if name == "uno_c_index":
        last = np.quantile(training.y["time"][training.y["event"]], 0.9)
        return concordance_index_ipcw(y, y[:600], fitted.predict(X[:600]), last)[0]
    response = (
        fitted.predict_proba(X).clip(1e-12, 1 - 1e-12) if name in _OF_RISKS else fitted.predict(X)
    )
    if fitted.per_group:  # of three rows each, so the majority is the rounded mean
        y, response = (
            pd.DataFrame(one).groupby(fresh.groups).mean().to_numpy().squeeze()
            for one in (y, response)
        )
        response = response if name in _OF_RISKS else response.round()
    if name in _OF_RISKS:
        return _OF_RISKS[name](y, response[:, 1] if response.shape[1] == 2 else response)
    if name == "correlation":
        covariance = np.cov(y, response, aweights=fresh.weight)
        return covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1])
    return _OF_PREDICTIONS[name](y, response, sample_weight=fresh.weight)
