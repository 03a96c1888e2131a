"""A regressor behind a standardised target, which is scaled once for the regressor's shortcut."""

from typing import ClassVar

from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.preprocessing import StandardScaler

from nestfold.arrays import Array, Estimator
from nestfold.design.identity import describe
from nestfold.design.private_api import parameter_fault
from nestfold.shortcuts.base import Answers, DeclinedError, Served, Shortcut
from nestfold.shortcuts.kernels.svm import SVMShortcut
from nestfold.shortcuts.linear.lasso_path import ElasticNetLinearPath, LassoPath
from nestfold.shortcuts.outcomes import numeric_target


class _ScaledTarget(Shortcut):
    classes = (TransformedTargetRegressor,)
    varies = frozenset({"regressor"})
    options = "check_inverse func inverse_func regressor transformer"
    inner: ClassVar[type[Shortcut]]

    @classmethod
    def handles(cls, estimator: Estimator, *, exactly: bool = False) -> bool:
        wraps = super().handles(estimator, exactly=exactly)
        return wraps and cls.inner.handles(estimator.regressor, exactly=exactly)

    @classmethod
    def declines(cls, estimator: Estimator) -> str | None:
        if type(estimator.transformer) is not StandardScaler:
            return "the target is not transformed by a StandardScaler"
        if estimator.func or estimator.inverse_func or parameter_fault(estimator.regressor):
            return "invalid settings"
        return super().declines(estimator) or cls.inner.declines(estimator.regressor)

    def prepare(self) -> None:
        regressors = [member.regressor for member in self.members]
        if len(set(map(self._fixed, regressors))) > 1:
            raise DeclinedError("the regressors differ in settings that cannot be shared")
        self.prepared = self.inner(regressors, self.fold)

    def solve(self, y: Array) -> Answers:
        scaler = clone(self.first.transformer).set_output(transform="default")
        numeric_target(y)
        scaled = scaler.fit_transform(y[:, None].copy())[:, 0]  # in the outcome's own precision
        answers = list(self.prepared.solve(scaled))
        for stack in (one.outputs["predict"] for one in answers if isinstance(one, Served)):
            stack *= scaler.scale_ if scaler.with_std else 1
            stack += scaler.mean_ if scaler.with_mean else 0
        return answers

    def _fixed(self, regressor: Estimator) -> str:
        fixed = {k: v for k, v in regressor.get_params().items() if k not in self.inner.varies}
        return repr(describe([type(regressor), fixed]))


class ScaledTargetLassoPath(_ScaledTarget):
    name = "lasso path, standardised target"
    guarantee = "tolerance"
    inner = LassoPath


class ScaledTargetElasticNetLinear(_ScaledTarget):
    name = "elastic-net linear path, standardised target"
    guarantee = "tolerance"
    inner = ElasticNetLinearPath


class ScaledTargetSVM(_ScaledTarget):
    name = "SVM kernel, standardised target"
    inner = SVMShortcut
