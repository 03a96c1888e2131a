"""A regressor behind a standardised target, which is scaled once for the regressor's shortcut."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.preprocessing import StandardScaler

from nestfold.arrays import Estimator
from nestfold.design.identity import describe
from nestfold.design.private_api import parameter_fault
from nestfold.shortcuts.base import DeclinedError, Fold, ModelShortcut, Predictions
from nestfold.shortcuts.guards import numeric_target, unknown_option
from nestfold.shortcuts.paths.lasso import LassoPath
from nestfold.shortcuts.svm import SVMShortcut


class _ScaledTarget(ModelShortcut):
    classes = (TransformedTargetRegressor,)
    varies = frozenset({"regressor"})
    inner: ClassVar[ModelShortcut]

    def handles(self, estimator: Estimator) -> bool:
        return super().handles(estimator) and self.inner.handles(estimator.regressor)

    def is_subclass(self, estimator: Estimator) -> bool:
        return super().is_subclass(estimator) or self.inner.is_subclass(estimator.regressor)

    def declines(self, estimator: Estimator) -> str | None:
        if type(estimator.transformer) is not StandardScaler:
            return "the target is not transformed by a StandardScaler"
        if estimator.func or estimator.inverse_func or parameter_fault(estimator.regressor):
            return "invalid settings"
        options = "check_inverse func inverse_func regressor transformer"
        return unknown_option(estimator, options) or self.inner.declines(estimator.regressor)

    def predict(
        self, members: Sequence[Estimator], fold: Fold, methods: frozenset[str]
    ) -> Predictions:
        regressors = [member.regressor for member in members]
        if len(set(map(self._fixed, regressors))) > 1:
            raise DeclinedError("the regressors differ in settings that cannot be shared")
        scaler = clone(members[0].transformer).set_output(transform="default")
        scaled = scaler.fit_transform(numeric_target(fold)[:, None].copy())[:, 0]
        answer = self.inner.predict(regressors, replace(fold, y_train=scaled), methods)
        stack = answer.outputs["predict"] * (scaler.scale_ if scaler.with_std else 1)
        stack += scaler.mean_ if scaler.with_mean else 0
        return Predictions({"predict": stack}, answer.declined)

    def _fixed(self, regressor: Estimator) -> str:
        fixed = {k: v for k, v in regressor.get_params().items() if k not in self.inner.varies}
        return repr(describe([type(regressor), fixed]))


class ScaledTargetLassoPath(_ScaledTarget):
    name = "lasso path, standardised target"
    guarantee = "tolerance"
    inner = LassoPath()


class ScaledTargetSVM(_ScaledTarget):
    name = "SVM kernel, standardised target"
    inner = SVMShortcut()
